//! Times merges beside loading their world, updating instances beside copying them, and queries of
//! a level with scattered ids beside a dense one.

#[path = "shared/crowd.rs"]
mod crowd;

use std::error::Error;
use std::fs;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use crowd::{Health, Position, Velocity};
use stillframe::{Draft, Entity, EntityId, Format, History, Instance, Registry, Seed, Side, World};

const ROUNDS: usize = 15;

/// In turns, and the medians. Results are dropped untimed.
fn row<A, B>(work: &str, beside: &str, mut ours: impl FnMut() -> A, mut other: impl FnMut() -> B) {
    fn time<T>(run: &mut impl FnMut() -> T) -> f64 {
        let start = Instant::now();
        let _result = run();
        start.elapsed().as_secs_f64() * 1e3
    }
    let times: (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (time(&mut ours), time(&mut other))).unzip();
    let [ours, other] =
        [times.0, times.1].map(|mut all| *all.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    println!("| {work} | {ours:.2} ms | {beside} {other:.2} ms | {:.3} |", ours / other);
}

/// Nine edits, spread over the world, and a spawn, as an editor makes them.
fn edited(base: &World, side: usize) -> World {
    History::new(base.clone()).current().edit(|draft| {
        for id in base.ids().skip(side * 3000).step_by(base.len() / 9).take(9) {
            draft.set(id, Health(0)).unwrap();
        }
        draft.spawn((Health(side as u32),));
    })
}

fn merges(registry: &Registry, base: &World) -> Result<(), Box<dyn Error>> {
    let sides = [1, 2].map(|side| edited(base, side));
    let save = registry.encode(base, Format::Binary)?;
    let merge = || registry.merge(base, &sides[0], &sides[1]).unwrap();
    row("merge in memory", "a load", merge, || registry.decode(&save).unwrap());
    let whole_values =
        || World::merge_with(base, &sides[0], &sides[1], |_| Some(Side::Ours)).unwrap();
    row("the same by `World::merge`", "a load", whole_values, || registry.decode(&save).unwrap());

    for (format, name) in [(Format::Binary, "binary"), (Format::Json, "JSON")] {
        let folder = tempfile::tempdir()?;
        let [base_file, ours, theirs, result] =
            ["base", "ours", "theirs", "result"].map(|name| folder.path().join(name));
        for (path, world) in [(&base_file, base), (&ours, &sides[0]), (&theirs, &sides[1])] {
            fs::write(path, registry.encode(world, format)?)?;
        }
        let merge = || {
            fs::copy(&ours, &result).unwrap();
            let mut command = Command::new(env!("CARGO_BIN_EXE_stillframe"));
            assert!(
                command
                    .arg("merge")
                    .args([&base_file, &result, &theirs])
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
        };
        let load = || Registry::new().load(&base_file).unwrap();
        row(&format!("`stillframe merge`, {name}"), "a load without types", merge, load);
    }
    Ok(())
}

fn prefabs(registry: &Registry, crowd: &World) -> Result<(), Box<dyn Error>> {
    let mut prefab = Draft::new();
    let root = prefab.spawn(());
    for n in 0..19 {
        prefab.spawn_child(root, (Position([n as f32; 3]), Velocity([0.0; 3]), Health(n), root))?;
    }
    let mut level = crowd.draft();
    let holders = registry.id_holders();
    registry.set_prefab(&mut level, "it", &prefab)?;
    (0..1000).try_for_each(|_| registry.instantiate(&mut level, "it").map(drop))?;
    let roots = level.query::<EntityId>().with::<Instance>();
    let ids = Vec::from_iter(roots.flat_map(|root| level.subtree(root)));

    let update = |work: &str, edit: fn(&mut Draft)| {
        let changed = prefab.snapshot().edit(edit);
        let update =
            || level.snapshot().edit(|draft| registry.set_prefab(draft, "it", &changed).unwrap());
        let copy = || {
            level.snapshot().edit(|draft| _ = draft.copy(ids.iter().copied(), &holders).unwrap())
        };
        row(&format!("update 1,000 instances of 20: {work}"), "copying them", update, copy);
    };
    update("one field", |draft| {
        draft.query_mut::<&mut Health>().take(1).for_each(|health| health.0 += 1);
    });
    update("two values of each, and a child", |draft| {
        draft
            .query_mut::<(&mut Health, &mut Position)>()
            .for_each(|row| (row.0.0, row.1.0[0]) = (99, -1.0));
        let root = draft.roots().next().unwrap();
        draft.spawn_child(root, (Health(0),)).unwrap();
    });
    Ok(())
}

/// The crowd as an editor would have made it in 2,000 sittings. The unique ids of each process are
/// a run that begins at a random block.
fn in_sittings(crowd: &World) -> Result<World, Box<dyn Error>> {
    let run_len = crowd.len() / 2000;
    let mut level = Draft::new();
    for (count, entity) in crowd.entities().enumerate() {
        let start = Seed::new((count / run_len) as u64).to_bits() >> 15 << 12;
        let id = format!("unique:{:016x}", start + (count % run_len) as u64).parse()?;
        level.insert(Entity::with_id(id).set_all(&entity))?;
    }
    Ok(level.finish())
}

fn sittings(registry: &Registry, crowd: &World) -> Result<(), Box<dyn Error>> {
    // Each is loaded from its file, as in the next sitting.
    let reload = |world: &World| registry.decode(&registry.encode(world, Format::Binary)?);
    let mut scattered = Draft::from(reload(&in_sittings(crowd)?)?);
    let mut dense = Draft::from(reload(crowd)?);
    let mut compare = |work: &str, query: fn(&mut Draft)| {
        let ten_times = |level: &mut Draft| (0..10).for_each(|_| query(black_box(level)));
        let work = format!("2,000 sittings: ten queries that {work}");
        row(&work, "a dense level", || ten_times(&mut scattered), || ten_times(&mut dense));
    };
    compare("read one component", |level| {
        black_box(level.query::<&Health>().map(|health| health.0).fold(0, u32::wrapping_add));
    });
    compare("move, by `for`", |level| {
        for (position, velocity) in level.query_mut::<(&mut Position, &Velocity)>() {
            (0..3).for_each(|axis| position.0[axis] += velocity.0[axis]);
        }
    });
    compare("move, by `for_each`", |level| {
        level.query_mut::<(&mut Position, &Velocity)>().for_each(|(position, velocity)| {
            (0..3).for_each(|axis| position.0[axis] += velocity.0[axis]);
        });
    });
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (registry, crowd) = crowd::crowd()?;
    println!("| Work | Stillframe | Beside | Ratio |\n|---|--:|---|--:|");
    merges(&registry, &crowd)?;
    prefabs(&registry, &crowd)?;
    sittings(&registry, &crowd)
}
