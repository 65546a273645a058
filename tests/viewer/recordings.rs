//! Writes the recordings and the history that the viewer's tests open, into the folder that it is
//! given.

use std::error::Error;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stillframe::{Draft, EntityId, History, Keep, Recorder, Registry, Schedule, SharedHistory};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health {
    hp: u32,
}

/// The knight, 0v0, walks all the time. The input is what the poison takes.
fn schedule([knight, sword, chest]: [EntityId; 3]) -> Schedule<u32> {
    fn hp(draft: &mut Draft, knight: EntityId) -> &mut u32 {
        &mut draft.get_mut::<Health>(knight).unwrap().hp
    }
    Schedule::new()
        .system("walk", move |draft, tick| {
            let speed = match tick.number {
                30..33 => f32::INFINITY,
                33..35 => f32::NAN,
                number => number as f32,
            };
            if tick.number == 12 {
                draft.attach(sword, chest, Keep::Local)?;
            }
            Ok(draft.set_all(knight, ([tick.number as f32, 0.0], speed))?)
        })
        .system("poison", move |draft, tick| {
            *hp(draft, knight) -= tick.input + 5 * u32::from(tick.number == 23);
            Ok(())
        })
        .system("heal", move |draft, tick| {
            *hp(draft, knight) += 5 * u32::from(tick.number == 23);
            Ok(())
        })
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder")?);
    let mut registry = Registry::new();
    registry.register::<Health>("health")?;
    registry.register::<[f32; 2]>("position")?;
    registry.register::<f32>("speed")?;
    let mut draft = Draft::new();
    let knight = draft.spawn((Health { hp: 100 },));
    let ids = [knight, draft.spawn_child(knight, ())?, draft.spawn(())];
    draft.spawn_batch((0..150).map(|n| ([n as f32, 9.0],)));

    let mut history = History::new(draft.snapshot());
    history.try_edit("Wound", |draft| draft.set(knight, Health { hp: 50 }))?;
    history.undo();
    history.try_edit("Hurry", |draft| draft.set(knight, 2.0_f32))?;
    registry.save_history(&history, folder.join("level.undo"))?;

    // Steps 1 and 2 are one branch, and 3 and 4 another. Each has an author of its own.
    let shared = SharedHistory::new(History::new(draft.snapshot()));
    let long_label = "Move the whole of the north wing a little to the left, with its furniture";
    for steps in [[("Wound", 50), ("Kill", 0)], [(long_label, 90), ("", 80)]] {
        while shared.undo() {}
        let mut author = shared.author();
        for (label, hp) in steps {
            author.try_edit(label, |draft| draft.set(knight, Health { hp }))?;
        }
    }
    shared.with_history(|history| registry.save_history(history, folder.join("tree.undo")))?;
    for hp in 0..1000 {
        history.try_edit(format!("Set the health to {hp}"), |draft| {
            draft.set(knight, Health { hp })
        })?;
    }
    registry.save_history(&history, folder.join("long.undo"))?;

    // After 40 ticks, each file goes on with its own. So it begins with the bytes of `poison.rec`.
    for (name, dose, more) in [
        ("poison", 30, vec![]),
        ("stronger", 31, vec![]),
        ("plain", 30, vec![]),
        ("longer", 30, Vec::from_iter((41..=60).map(|tick| (tick, u32::from(tick == 50))))),
        ("rolled_back", 30, vec![(36, 63), (37, 0)]),
    ] {
        let mut recorder = Recorder::create(&registry, folder.join(format!("{name}.rec")))?;
        let mut worlds = vec![draft.snapshot()];
        for (tick, input) in (1..=40).map(|tick| (tick, dose * u32::from(tick == 17))).chain(more) {
            worlds.truncate(tick as usize);
            let frame = schedule(ids).keep_stages(name != "plain").step(
                tick,
                &worlds[tick as usize - 1],
                &input,
            )?;
            worlds.push(frame.world.clone());
            recorder.record_frame(frame)?;
        }
    }
    Ok(())
}
