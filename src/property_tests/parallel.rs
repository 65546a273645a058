//! Parallel sets of random systems, against a plain map that is joined place by place.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;

use super::config;
use crate::{Component, Draft, EntityId, Schedule, World};

/// Few, so that systems often write equal values, and ones that only `Debug` tells apart.
const VALUES: [f32; 4] = [0.0, -0.0, 1.0, 2.0];

/// The bits of each value, by the number of its type and its entity.
type Places = BTreeMap<(usize, EntityId), u32>;

/// One type of each layout, and one that the world lacks at first.
trait Cell: Component {
    fn new(value: f32) -> Self;
    fn value(&self) -> f32;
}

macro_rules! cells {
    ($($name:ident($inner:ty))*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        struct $name($inner);

        impl Cell for $name {
            fn new(value: f32) -> Self {
                Self([value].into())
            }

            fn value(&self) -> f32 {
                self.0[0]
            }
        }
    )*};
}
cells!(Inline([f32; 1]) Boxed(Vec<f32>) Late([f32; 1]));

/// Writes one type on every `stride`th of the entities from index `first` on.
#[derive(Clone, Debug)]
struct Write {
    cell: usize,
    first: usize,
    stride: usize,
    count: usize,
    /// `None` removes the component.
    value: Option<f32>,
    /// Whether it goes through a query over all values, which unshares them.
    is_query: bool,
}

impl Write {
    fn apply(&self, draft: &mut Draft) {
        [Self::apply_to::<Inline>, Self::apply_to::<Boxed>, Self::apply_to::<Late>][self.cell](
            self, draft,
        );
    }

    fn apply_to<T: Cell>(&self, draft: &mut Draft) {
        let ids =
            Vec::from_iter(draft.ids().skip(self.first).step_by(self.stride).take(self.count));
        if self.is_query {
            draft.query_mut::<&mut T>().for_each(|cell| *cell = cell.clone());
        }
        for id in ids {
            match self.value {
                Some(value) => draft.set(id, T::new(value)).unwrap(),
                None => draft.remove_all::<(T,)>(id).unwrap(),
            }
        }
    }
}

fn write() -> impl Strategy<Value = Write> {
    let first = prop_oneof![0..300_usize, 4000..4200_usize];
    let value = prop::option::weighted(0.8, select(&VALUES[..]));
    (0..3_usize, first, 1..9_usize, select(&[1, 2, 30, 600][..]), value, any::<bool>()).prop_map(
        |(cell, first, stride, count, value, is_query)| Write {
            cell,
            first,
            stride,
            count,
            value,
            is_query,
        },
    )
}

fn places(world: &World) -> Places {
    fn of<T: Cell>(world: &World, cell: usize) -> impl Iterator<Item = ((usize, EntityId), u32)> {
        world
            .query::<(EntityId, &T)>()
            .map(move |(id, value)| ((cell, id), value.value().to_bits()))
    }
    of::<Inline>(world, 0).chain(of::<Boxed>(world, 1)).chain(of::<Late>(world, 2)).collect()
}

/// The joined places, or the number of the first fork that is in conflict with those before it.
fn join(base: &Places, forks: &[Places]) -> Result<Places, usize> {
    let value = |bits: Option<&u32>| bits.map(|&bits| f32::from_bits(bits));
    let mut joined = base.clone();
    for (number, fork) in forks.iter().enumerate() {
        for place in base.keys().chain(fork.keys()) {
            let [old, ours, theirs] = [base, &joined, fork].map(|side| side.get(place));
            let they_changed = value(theirs) != value(old);
            if they_changed && value(ours) != value(old) && value(ours) != value(theirs) {
                return Err(number);
            }
            if ours == old || (they_changed && value(ours) == value(old)) {
                match theirs {
                    Some(&bits) => joined.insert(*place, bits),
                    None => joined.remove(place),
                };
            }
        }
    }
    Ok(joined)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases / 4, ..config() })]

    #[test]
    fn a_set_is_joined_as_its_places_are(
        earlier in prop::collection::vec(write(), 0..3),
        systems in prop::collection::vec(prop::collection::vec(write(), 0..3), 1..5),
    ) {
        let mut draft = Draft::new();
        draft.spawn_batch((0..4400).map(|_| (Inline::new(0.0),)));
        // A version is kept, so that the earlier writes may lie beside their blocks.
        let _kept = draft.snapshot();
        Write { cell: 1, first: 0, stride: 20, count: 220, value: Some(0.0), is_query: false }.apply(&mut draft);
        earlier.iter().for_each(|write| write.apply(&mut draft));
        let base = draft.finish();
        let before = places(&base);

        let mut set = Schedule::new();
        let mut forks = Vec::new();
        for (number, writes) in systems.into_iter().enumerate() {
            let run = move |draft: &mut Draft| writes.iter().for_each(|write| write.apply(draft));
            forks.push(places(&base.edit(&run)));
            set = set.system(number.to_string(), move |draft, _| {
                run(draft);
                Ok(())
            });
        }
        let result = Schedule::new().parallel(set).step(1, &base, &());
        result.iter().for_each(|frame| frame.world.state().check());
        let result = result.map(|frame| places(&frame.world));
        prop_assert!(result.map_err(|error| error.system.parse().unwrap()) == join(&before, &forks));
        prop_assert!(places(&base) == before);
    }
}
