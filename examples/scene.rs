//! Builds a prefab, places it twice in a level, and prints the level's tree.
//!
//!     cargo run --example scene

use stillframe::{Draft, EntityId, Error, GuidPolicy, HoldsIds, IdHolders, Keep, Transform, World};

#[derive(Clone, Debug, PartialEq)]
struct Name(&'static str);

/// The lamp that a switch turns on.
#[derive(Clone, Debug, PartialEq)]
struct Controls(EntityId);

impl HoldsIds for Controls {
    fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId)) {
        visit(&mut self.0);
    }
}

fn at(x: f32, y: f32) -> Transform {
    Transform::from_translation([x, y, 0.0])
}

fn print(world: &World) {
    for (id, pose) in world.world_transforms() {
        let indent = "  ".repeat(world.ancestors(id).count() + 1);
        let name = world.get::<Name>(id).map_or("?", |name| name.0);
        print!("{indent}{name} {id} at {:?}", pose.translation());
        match world.get(id) {
            Some(Controls(lamp)) => println!(", controls {lamp}"),
            None => println!(),
        }
    }
}

fn main() -> Result<(), Error> {
    let mut prefab = Draft::new();
    let room = prefab.spawn((Name("room"),));
    let lamp = prefab.spawn_child(room, (Name("lamp"), at(0.0, 3.0)))?;
    prefab.spawn_child(room, (Name("switch"), at(1.0, 1.0), Controls(lamp)))?;

    // Listing `Controls` makes each copied switch refer to the lamp of its own copy.
    let holders = IdHolders::new().with::<Controls>();
    let mut level = World::builder().guids(GuidPolicy::Random).build().draft();
    let west = level.copy_from(&prefab, prefab.subtree(room), &holders)?.ids;
    let east = level.copy_from(&prefab, prefab.subtree(room), &holders)?.ids;
    level.set(east[&room], at(10.0, 0.0))?;
    let built = level.snapshot();

    // `Keep::World` adjusts the lamp's local transform, so that it stays where it is.
    level.attach(west[&lamp], east[&room], Keep::World)?;
    level.despawn(west[&room])?;
    println!("The west lamp changed rooms without moving, and its old room is gone:");
    print(&level);
    println!("The version from before is as it was:");
    print(&built);
    Ok(())
}
