//! Entities as values: taking one out, changing it, and putting it into a new version. And diffs.

use std::any::{Any, TypeId};
use std::hint::black_box;
use std::sync::Arc;

use rpds::HashTrieMapSync;
use stillframe::World;

use crate::contestants::{Ecs, Ours};
use crate::data::{Position, body, digest, shuffled};
use crate::race::Entrant;
use crate::report::{Report, at_most};

const EDITS: usize = 1000;

/// The plainest persistent store: a map from ids to maps from types to values.
type Maps = HashTrieMapSync<usize, HashTrieMapSync<TypeId, Arc<dyn Any + Send + Sync>>>;

pub fn run(report: &mut Report) {
    report.times("1,000 times `entity`, `set` and `replace`", at_most(1.0), |size| {
        vec![ours(size), maps(size)]
    });
    report.times("a diff, 1% changed at random", [None; 3], diffs);
}

fn moved(position: &Position) -> Position {
    Position(position.0.map(|coordinate| coordinate + 1.0))
}

/// The positions of the entities that are edited, in the order of their spawns.
fn chosen(size: usize, count: usize) -> Vec<usize> {
    shuffled(Vec::from_iter(0..size))[..count].to_vec()
}

fn ours(size: usize) -> Entrant {
    let (world, ids) = Ours::batched(size);
    let ids = Vec::from_iter(chosen(size, EDITS).into_iter().map(|at| ids[at]));
    let run = move |world: &mut World| {
        for &id in &ids {
            let entity = world.entity(id).unwrap();
            let position = moved(entity.get().unwrap());
            *world = world.replace(entity.set(position)).unwrap();
        }
    };
    Entrant::repeated(Ours::NAME, world.0.finish(), 1, run, |world| {
        digest(world.query::<&Position>())
    })
}

fn maps(size: usize) -> Entrant {
    const POSITION: TypeId = TypeId::of::<Position>();

    let world = Maps::from_iter((0..size).map(|id| {
        let (position, velocity, matrix) = body(id);
        let values: [Arc<dyn Any + Send + Sync>; 3] =
            [Arc::new(position), Arc::new(velocity), Arc::new(matrix)];
        (id, values.into_iter().map(|value| ((*value).type_id(), value)).collect())
    }));
    let ids = chosen(size, EDITS);
    let run = move |world: &mut Maps| {
        for id in &ids {
            let entity = world[id].clone();
            let position = moved(entity[&POSITION].downcast_ref().unwrap());
            *world = world.insert(*id, entity.insert(POSITION, Arc::new(position)));
        }
    };
    Entrant::repeated("`rpds` maps", world, 1, run, |world| {
        digest(world.values().map(|entity| entity[&POSITION].downcast_ref::<Position>().unwrap()))
    })
}

fn diffs(size: usize) -> Vec<Entrant> {
    let (world, ids) = Ours::batched(size);
    let older = world.0.finish();
    let newer = older.edit(|draft| {
        for at in chosen(size, size / 100) {
            draft.set(ids[at], moved(older.get(ids[at]).unwrap())).unwrap();
        }
    });
    let [before, after] =
        [&older, &newer].map(|world| Vec::from_iter(world.query::<&Position>().copied()));
    let by_diff = move |count: &mut usize| {
        *count = black_box(&older).diff(&newer).changes::<Position>().map(black_box).count();
    };
    let by_comparing = move |count: &mut usize| {
        *count = black_box(&before).iter().zip(&after).filter(|(old, new)| old != new).count();
    };
    vec![
        Entrant::repeated(Ours::NAME, 0, 10, by_diff, |count| *count as u64),
        Entrant::repeated("comparing two `Vec`s", 0, 10, by_comparing, |count| *count as u64),
    ]
}
