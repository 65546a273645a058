//! Loops over values of several sizes, joins of scattered components, and scattered ids.

use std::ops::AddAssign;

use bevy_ecs::prelude::{Component, DetectChangesMut};
use stillframe::{Draft, Entity, EntityId, IdPolicy, World};

use crate::contestants::{Bevy, Ecs, Hecs, Ours};
use crate::data::{Data, Extra, Position, Velocity, advance, body, digest};
use crate::race::{Entrant, race, repetitions};
use crate::report::{Report, at_most, seconds};

/// Has each contestant run `$body` for each `$item`, by `for` and by `for_each`.
macro_rules! loops {
    ($size:expr, $by_for:expr, ($ours:expr, $hecs:expr, $bevy:expr), $Written:ty, $Read:ty, $step:expr, $sum:expr) => {{
        type Query<'a, W, R> = (&'a mut W, R);
        let ours: Ours = $ours;
        let hecs: Hecs = $hecs;
        let mut bevy: Bevy = $bevy;
        let query = bevy.world.query::<Query<$Written, $Read>>();
        let times = repetitions($size);
        let step = $step;
        let sum = $sum;
        vec![
            Entrant::repeated(
                Ours::NAME,
                ours.0,
                times,
                move |world| {
                    visit($by_for, world.query_mut::<Query<$Written, $Read>>(), |(a, b)| step(a, b))
                },
                move |world| world.query::<&$Written>().map(sum).fold(0, u64::wrapping_add),
            ),
            Entrant::repeated(
                Hecs::NAME,
                hecs.0,
                times,
                move |world| {
                    visit($by_for, world.query_mut::<Query<$Written, $Read>>(), |(a, b)| step(a, b))
                },
                move |world| world.query::<&$Written>().iter().map(sum).fold(0, u64::wrapping_add),
            ),
            Entrant::repeated(
                Bevy::NAME,
                (bevy.world, query),
                times,
                move |(world, query)| {
                    visit($by_for, query.iter_mut(world), |(mut a, b)| {
                        step(a.bypass_change_detection(), b)
                    })
                },
                move |(world, _)| {
                    world.query::<&$Written>().iter(world).map(sum).fold(0, u64::wrapping_add)
                },
            ),
        ]
    }};
}

#[inline(always)]
fn visit<I: IntoIterator>(by_for: bool, items: I, mut step: impl FnMut(I::Item)) {
    if by_for {
        for item in items {
            step(item);
        }
    } else {
        items.into_iter().for_each(step);
    }
}

pub fn run(report: &mut Report) {
    macro_rules! dense {
        ($($bytes:literal: $F:ty, $N:literal;)*) => {$(
            for size in [60_000, 800_000] {
                let work = concat!("dense, ", $bytes, " bytes, `for`");
                report.time(work, size, Some(1.1), dense::<$F, $N, true>);
                let work = concat!("dense, ", $bytes, " bytes, `for_each`");
                report.time(work, size, Some(1.1), dense::<$F, $N, false>);
            }
        )*};
    }
    dense! { 4: f32, 1; 8: f32, 2; 12: f32, 3; 16: f64, 2; 64: f64, 8; }

    report.times("scattered, 5 terms, `for`", at_most(3.0), five_terms::<true>);
    report.times("scattered, 5 terms, `for_each`", at_most(3.0), five_terms::<false>);

    let size = 100_000;
    let mut beside_dense = |work, make: fn(usize) -> Draft| {
        report.row(work, size, Some(5.0), seconds, || {
            let dense = Ours::one_by_one(size).0.0;
            race(vec![ticking("", make(size), size), ticking("dense ids", dense, size)])
        });
    };
    beside_dense("custom ids, 1 in 10 used", |size| custom(size, 10));
    beside_dense("custom ids, 1 in 10,000 used", |size| custom(size, 10_000));
    beside_dense("`Unique` ids after long churn", churned);
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Floats<F: Send + Sync + 'static, const N: usize, const IS_RATE: bool>([F; N]);

/// Adds one array of floats to another. The entities are spawned one by one.
fn dense<F, const N: usize, const BY_FOR: bool>(size: usize) -> Vec<Entrant>
where
    F: stillframe::Component + Copy + AddAssign + From<u16> + Into<f64>,
{
    fn world<E: Ecs, A: Data, B: Data>(size: usize, pair: impl Fn(u16) -> (A, B)) -> E {
        let mut world = E::default();
        (0..size).for_each(|n| world.spawn_pair(pair(n as u16)));
        world
    }
    let pair = |n| (Floats::<F, N, false>([F::from(n); N]), Floats::<F, N, true>([F::from(1); N]));
    loops!(
        size,
        BY_FOR,
        (world(size, pair), world(size, pair), world(size, pair)),
        Floats<F, N, false>,
        &Floats<F, N, true>,
        |a: &mut Floats<F, N, false>, b: &Floats<F, N, true>| (0..N).for_each(|at| a.0[at] += b.0[at]),
        |floats: &Floats<F, N, false>| floats.0[N - 1].into().to_bits()
    )
}

/// Of the four components that are read, one is on half of the entities and the others on nine
/// tenths, a third and a fifth. The rarer ones come with the commoner, as those of kinds do.
fn five_terms<const BY_FOR: bool>(size: usize) -> Vec<Entrant> {
    fn world<E: Ecs>(size: usize) -> E {
        let (mut world, ids) = E::one_by_one(size);
        let mut random = fastrand::Rng::with_seed(2);
        for id in ids {
            let rarity = random.f32();
            if rarity >= 0.5 {
                world.remove::<Velocity>(id);
            }
            macro_rules! add {
                ($($n:literal: $share:literal),*) => {$(
                    if rarity < $share {
                        world.add(id, Extra::<$n>(rarity));
                    }
                )*};
            }
            add!(0: 0.9, 1: 0.33, 2: 0.2);
        }
        world
    }
    type Read<'a> = (&'a Velocity, &'a Extra<0>, &'a Extra<1>, &'a Extra<2>);
    loops!(
        size,
        BY_FOR,
        (world(size), world(size), world(size)),
        Position,
        Read,
        |position: &mut Position, (velocity, a, b, c): Read| {
            advance(position, &Velocity(velocity.0.map(|speed| speed * (a.0 * b.0 + c.0))));
        },
        |position: &Position| digest([position])
    )
}

fn ticking(name: &'static str, draft: Draft, size: usize) -> Entrant {
    Entrant::repeated(
        name,
        Ours(draft),
        repetitions(size),
        |ours| ours.by_for(advance),
        Ours::digest,
    )
}

/// Each id lies at random within a stretch of `spacing`.
fn custom(size: usize, spacing: u32) -> Draft {
    let mut random = fastrand::Rng::with_seed(3);
    let id = |n| EntityId::custom(n as u32 * spacing + random.u32(..spacing));
    (0..size).map(id).enumerate().map(|(n, id)| Entity::with_id(id).set_all(body(n))).collect()
}

/// Entities have been replaced at random, 20 times as many as there are.
fn churned(size: usize) -> Draft {
    let mut draft = World::builder().ids(IdPolicy::Unique).build().draft();
    let mut ids = draft.spawn_batch((0..size).map(body));
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..20 * size {
        let n = random.usize(..size);
        draft.despawn(ids[n]).unwrap();
        ids[n] = draft.spawn(body(n));
    }
    draft
}
