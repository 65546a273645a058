//! Despawning, in worlds that hold more and more else.

use crate::contestants::{Ecs, everyone};
use crate::data::{Extra, shuffled, ten_types_for_each};
use crate::race::Entrant;
use crate::report::{Report, at_most};

#[derive(Clone, Copy, PartialEq)]
enum Case {
    InOrder,
    AtRandom,
    /// Each entity has one of 29 further types.
    Types32,
    /// The first entity has 500 further types.
    Types500,
    Hierarchy,
}

pub fn run(report: &mut Report) {
    for (work, case) in [("despawn in order", Case::InOrder), ("despawn at random", Case::AtRandom)]
    {
        report.times(work, at_most(1.25), |size| everyone!(despawn(size, case)));
    }
    for (work, case) in [
        ("despawn in order, 32 types", Case::Types32),
        ("despawn in order, 500 types", Case::Types500),
        ("despawn in order, beside a hierarchy", Case::Hierarchy),
    ] {
        report.time(work, 100_000, Some(1.5), |size| everyone!(despawn(size, case)));
    }
}

/// All but the first entity go, so that there is a result to compare.
fn despawn<E: Ecs>(size: usize, case: Case) -> Entrant {
    Entrant::fresh(
        E::NAME,
        move || world::<E>(size, case),
        |(world, ids)| ids[1..].iter().for_each(|&id| world.despawn(id)),
        |(world, _)| world.digest(),
    )
}

fn world<E: Ecs>(size: usize, case: Case) -> (E, Vec<E::Id>) {
    let (mut world, ids) = E::batched(size);
    match case {
        Case::InOrder => {}
        Case::AtRandom => return (world, shuffled(ids)),
        Case::Types32 => {
            let mut kinds = ids.chunks(size.div_ceil(29));
            macro_rules! mark {
                ($($kind:literal)*) => {$(
                    kinds.next().unwrap().iter().for_each(|&id| world.add(id, Extra::<$kind>(0.0)));
                )*};
            }
            mark!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28);
        }
        Case::Types500 => {
            macro_rules! add {
                ($value:expr) => {
                    world.add(ids[0], $value)
                };
            }
            ten_types_for_each!(add: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
                25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49);
        }
        Case::Hierarchy => (0..size / 10).for_each(|_| world.spawn_family()),
    }
    (world, ids)
}
