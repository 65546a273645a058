//! The data model of a small level editor. It shows a selection, a drag, an undo tree that survives
//! a crash, a background job whose work outlasts the user's undo, a prefab that updates its
//! instances, a component from a missing plug-in, and a merge with a colleague's changes.
//!
//!     cargo run --example editor

use std::path::Path;
use std::thread;

use serde::{Deserialize, Serialize};
use stillframe::{
    Author, Draft, EntityId, History, HistoryRecorder, Override, Registry, Revision, SharedHistory,
    Side, Transform, World,
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Name(String);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Light {
    watts: u32,
    colour: String,
}

/// Each step stores the selected entity, so going back to a step restores its selection.
type Selection = Option<EntityId>;

struct Editor {
    registry: Registry,
    /// Any thread may edit the level, or read it without a lock.
    level: SharedHistory<Selection>,
    /// The user's undo takes back only the edits that are made through this.
    user: Author<Selection>,
    recorder: HistoryRecorder,
}

impl Editor {
    /// Continues the history in the file, if there is one, even if the last run crashed.
    fn open(path: &Path) -> Result<Self> {
        let mut registry = Registry::new();
        registry.register::<Name>("name")?;
        registry.register::<Light>("light")?;
        let history = if path.exists() {
            registry.load_history(path)?
        } else {
            History::with_value(World::new(), None)
        };
        let recorder = HistoryRecorder::create(&registry, &history, path)?;
        let level = SharedHistory::new(history);
        Ok(Self { registry, user: level.author(), level, recorder })
    }

    /// Writes the new steps of all authors to the history file.
    fn record(&mut self) -> Result {
        Ok(self.level.with_history(|history| self.recorder.record(history))?)
    }

    /// Makes one undo step, and writes it to the history file before returning.
    fn edit<R>(
        &mut self,
        label: &str,
        change: impl FnOnce(&Registry, &mut Draft) -> Result<R>,
    ) -> Result<R> {
        let result = self.user.try_edit(label, |draft| change(&self.registry, draft))?;
        self.record()?;
        Ok(result)
    }

    /// Moves an entity along x, and selects it. Each frame of the drag is an edit, and the gesture
    /// combines the edits into one undo step.
    fn drag(&mut self, id: EntityId, mut path: impl Iterator<Item = f32>) -> Result {
        self.user.begin_gesture("Drag");
        let moved = path.try_for_each(|x| {
            let pose = Transform::from_translation([x, 0.0, 0.0]);
            self.user.try_edit("", |draft| draft.set_world_transform(id, pose))
        });
        self.user.end_gesture();
        moved?;
        self.level.with_history(|history| *history.value_mut() = Some(id));
        self.record()
    }

    /// Starts a job that adds an entity when its slow work is done, as an author of its own.
    fn import(&self, name: &'static str) -> thread::JoinHandle<()> {
        let mut importer = self.level.author();
        thread::spawn(move || {
            importer.edit("Import", |level| _ = level.spawn((Name(name.into()),)));
        })
    }

    fn print_scene(&self, title: &str) {
        println!("{title}");
        let world = self.level.snapshot();
        let selection = self.level.with_history(|history| *history.value());
        for (id, pose) in world.world_transforms() {
            let mark = if Some(id) == selection { '>' } else { ' ' };
            let indent = "  ".repeat(world.ancestors(id).count());
            let name = world.get::<Name>(id).map_or("?", |name| &name.0);
            print!("  {mark} {indent}{name} at x = {}", pose.translation()[0]);
            match world.get(id) {
                Some(Light { watts, colour }) => println!(", {watts} W {colour}"),
                None => println!(),
            }
        }
    }
}

/// Prints the part of the undo tree below `parent`, and marks the current step.
fn print_steps(history: &History<Selection>, parent: Option<Revision>, depth: usize) {
    for step in history.steps().filter(|step| step.parent() == parent) {
        let mark = if step.revision() == history.revision() { '>' } else { ' ' };
        let label = if parent.is_some() { step.label() } else { "Start" };
        println!("  {mark} {}{label}", "  ".repeat(depth));
        print_steps(history, Some(step.revision()), depth + 1);
    }
}

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("level.undo");
    let mut editor = Editor::open(&path)?;

    // A prefab is edited under a history of its own, so that its parts have unique ids too.
    let mut lamp = History::new(World::new()).current().draft();
    let stand = lamp.spawn((Name("lamp".into()), Light { watts: 60, colour: "white".into() }));
    let [left, right] = editor.edit("Place two lamps", |registry, level| {
        registry.set_prefab(level, "lamp", &lamp)?;
        Ok([registry.instantiate(level, "lamp")?, registry.instantiate(level, "lamp")?])
    })?;
    // The user takes a deletion back, and the tree that has arrived meanwhile stays.
    editor.edit("Delete", |_, level| Ok(level.despawn(right)?))?;
    editor.import("tree").join().map_err(|_| "the import panicked")?;
    editor.user.undo()?;
    editor.drag(right, (1..=100).map(|x| x as f32))?;
    editor.edit("Dim", |registry, level| {
        Ok(registry.set_field(level, right, "light", "watts", &25)?)
    })?;

    // The right lamp has overridden its watts, so it takes only the new colour and the shade.
    lamp.set(stand, Light { watts: 100, colour: "amber".into() })?;
    lamp.spawn_child(stand, (Name("shade".into()),))?;
    editor.edit("Change the prefab", |registry, level| {
        Ok(registry.set_prefab(level, "lamp", &lamp)?)
    })?;
    editor.print_scene("The lamps follow their prefab, except where they were changed");
    for change in editor.registry.overrides(&editor.level.snapshot(), right)? {
        if let Override::Field(field) = change {
            println!("    the second overrides {} {}", field.component, field.path);
        }
    }

    // Meanwhile a colleague edits a copy of the level, with a plug-in that this program lacks.
    let base = editor.level.snapshot();
    let mut theirs = base.draft();
    theirs.set(left, Light { watts: 40, colour: "blue".into() })?;
    theirs.spawn((Name("rug".into()),));
    editor.registry.add_component(&mut theirs, left, "plugin.flicker", &0.5)?;
    editor.edit("Brighten, and add a chair", |registry, level| {
        level.spawn((Name("chair".into()),));
        Ok(registry.set_field(level, left, "light", "watts", &150)?)
    })?;
    editor.edit("Merge", |registry, level| {
        let merged = registry.merge_with(&base, level, &theirs, |conflict| {
            println!("Keeping ours, where {conflict}");
            Some(Side::Ours)
        });
        *level = merged?.into();
        Ok(())
    })?;

    // Simulate a crash: drop the editor without saving, and open the history file again.
    let before_the_crash = editor.level.snapshot();
    drop(editor);

    let mut editor = Editor::open(&path)?;
    assert_eq!(*editor.level.snapshot(), *before_the_crash);
    editor.edit("Revert the second lamp", |registry, level| {
        Ok(registry.revert(level, right, |_| true)?)
    })?;
    editor.print_scene("After the merge, a crash, and a revert");
    println!("The undo tree");
    editor.level.with_history(|history| print_steps(history, None, 0));
    Ok(())
}
