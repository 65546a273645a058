//! Stillframe's rollback game, shown through a headless Bevy `App`.
//!
//! The other player's input arrives some frames late, and is guessed until then. A wrong guess can
//! spawn shots that were never fired, and after the rollback other shots reuse their ids.

#[path = "../../../examples/rollback/game.rs"]
mod game;

use std::error::Error;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_transform::prelude::{GlobalTransform, TransformPlugin};
use stillframe::Replay;
use stillframe_bevy::{Mirror, MirrorPlugin, MirrorSystems, Mirrored};

const FRAMES: u64 = 1000;
const DELAY: u64 = 6;

#[derive(Resource)]
struct Game {
    replay: Replay<game::Inputs>,
    /// The last input that arrived from the other player.
    guess: game::Input,
    rollbacks: u32,
}

#[derive(Component, Debug, PartialEq)]
enum Look {
    Ship { player: usize },
    Shot { is_fading: bool },
}

/// A stand-in for data that exists only in Bevy, such as a real mesh.
#[derive(Component)]
struct Mesh;

/// Simulates one tick, after a rollback if a guess was wrong, and shows the result.
fn play(mut game: ResMut<Game>, mut mirror: ResMut<Mirror>) -> Result {
    let now = game.replay.last_tick() + 1;
    let press = |player, tick| game::press(player, tick as i32);
    // The other player's input for tick `now - DELAY` arrives now.
    if now > DELAY && press(1, now - DELAY) != game.guess {
        game.guess = press(1, now - DELAY);
        game.rollbacks += 1;
        for tick in now - DELAY..now {
            let inputs = [press(0, tick), game.guess];
            game.replay.set_input(tick, inputs)?;
        }
    }
    let inputs = [press(0, now), game.guess];
    mirror.show(game.replay.advance(inputs)?);
    Ok(())
}

/// Gives each newly mirrored entity a mesh.
fn dress(mut commands: Commands, new: Query<Entity, Added<Mirrored>>) {
    for entity in &new {
        commands.entity(entity).insert(Mesh);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut replay = Replay::new(game::schedule(false), game::first_world()?);
    replay.check_with(&game::registry()?);
    let plugin = MirrorPlugin::new()
        .component(|ship: &game::Ship| Look::Ship { player: ship.player })
        .component(|shot: &game::Shot| Look::Shot { is_fading: shot.life < 5 });
    let mut app = App::new();
    app.add_plugins((TransformPlugin, plugin))
        .insert_resource(Game { replay, guess: game::Input::default(), rollbacks: 0 })
        .add_systems(Update, (play.before(MirrorSystems), dress.after(MirrorSystems)));

    let mut drawn = app.world_mut().query_filtered::<(&Mirrored, &GlobalTransform), With<Mesh>>();
    for _ in 0..FRAMES {
        app.update();
        // Each Stillframe entity must have a Bevy entity with a mesh, at the same position.
        let world = app.world().resource::<Mirror>().world();
        assert_eq!(drawn.iter(app.world()).count(), world.len());
        for (mirrored, pose) in drawn.iter(app.world()) {
            let place = world.world_transform(mirrored.id()).ok_or("it is gone")?.translation();
            assert!(pose.translation().abs_diff_eq(place.into(), 1e-4));
        }
    }
    let rollbacks = app.world().resource::<Game>().rollbacks;
    println!("{FRAMES} frames with {rollbacks} rollbacks, and Bevy had every entity in its place");
    Ok(())
}
