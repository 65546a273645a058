//! The model of a small editor: a scene, a selection, a drag, and an undo tree.
//!
//!     cargo run --example editor

use stillframe::{EntityId, Error, History, Revision, Transform, World};

#[derive(Clone, Debug, PartialEq)]
struct Name(&'static str);

/// The selection rides along with each step, so undo brings it back.
struct Editor(History<Option<EntityId>>);

impl Editor {
    /// Adds an entity under the selected one, and selects it.
    fn add(&mut self, name: &'static str) -> Result<(), Error> {
        let mut draft = self.0.current().draft();
        let id = match *self.0.value() {
            Some(parent) => draft.spawn_child(parent, (Name(name),))?,
            None => draft.spawn((Name(name),)),
        };
        self.0.commit(format!("Add {name}"), draft.finish());
        *self.0.value_mut() = Some(id);
        Ok(())
    }

    /// Every frame of a drag is a commit, and all of them are one step.
    fn drag(&mut self, path: impl Iterator<Item = f32>) -> Result<(), Error> {
        let Some(id) = *self.0.value() else { return Ok(()) };
        self.0.begin_gesture("Drag");
        for x in path {
            let pose = Transform::from_translation([x, 0.0, 0.0]);
            let moved = self.0.try_edit("", |draft| draft.set_world_transform(id, pose));
            moved.inspect_err(|_| self.0.cancel_gesture())?;
        }
        self.0.end_gesture();
        Ok(())
    }

    fn delete(&mut self) -> Result<(), Error> {
        let Some(id) = *self.0.value() else { return Ok(()) };
        self.0.try_edit("Delete", |draft| draft.despawn(id))?;
        *self.0.value_mut() = None;
        Ok(())
    }

    fn print_scene(&self, title: &str) {
        println!("{title}{}", if self.0.is_modified() { " (modified)" } else { " (saved)" });
        let world = self.0.current();
        for (id, pose) in world.world_transforms() {
            let mark = if Some(id) == *self.0.value() { '>' } else { ' ' };
            let indent = "  ".repeat(world.ancestors(id).count());
            let name = world.get::<Name>(id).map_or("?", |name| name.0);
            println!("  {mark} {indent}{name} at x = {}", pose.translation()[0]);
        }
    }

    fn print_steps(&self, parent: Option<Revision>, depth: usize) {
        for step in self.0.steps().filter(|step| step.parent() == parent) {
            let mark = if step.revision() == self.0.revision() { '>' } else { ' ' };
            let label = if parent.is_some() { step.label() } else { "Start" };
            println!("  {mark} {}{label}", "  ".repeat(depth));
            self.print_steps(Some(step.revision()), depth + 1);
        }
    }
}

fn main() -> Result<(), Error> {
    let mut editor = Editor(History::with_value(World::new(), None));
    editor.add("table")?;
    editor.add("cup")?;
    editor.0.mark_saved(editor.0.revision());
    editor.drag((1..=100).map(|x| x as f32))?;
    let dragged = editor.0.revision();
    editor.print_scene("After a drag of 100 frames");

    editor.0.undo();
    editor.print_scene("After one undo");
    editor.delete()?;
    editor.print_scene("After deleting the cup instead");

    editor.0.jump(dragged);
    editor.print_scene("Back on the abandoned branch");
    println!("The undo tree");
    editor.print_steps(None, 0);
    Ok(())
}
