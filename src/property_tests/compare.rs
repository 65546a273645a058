//! Reads a world in every way there is, and compares the answers with a model's.

use std::fmt::Debug;

use super::plain::{Heap, Kind, Large, Model, Row, Small, Tag, each_kind};
use crate::{EntityId, World};

impl Model {
    pub fn assert_matches(&self, world: &World) {
        world.state().check();
        assert_eq!(world.len(), self.rows.len());
        assert_eq!(world.resource::<Heap>().cloned(), self.resource.map(Heap::of));
        assert!(world.ids().eq(self.rows.keys().copied()));
        for &id in &self.seen {
            let row = self.rows.get(&id);
            assert_eq!(world.contains(id), row.is_some());
            each_kind!(K => assert_eq!(world.get(id).cloned(), row.and_then(|row| row.get::<K>())));
        }
        for &id in self.seen.iter().step_by(7) {
            assert_eq!(world.entity(id), self.entity(id));
        }
        self.assert_queries(world);
        self.assert_scene(world);
    }

    fn assert_queries(&self, world: &World) {
        each_kind!(K => self.assert_query(
            || world.query::<(EntityId, &K)>().map(|(id, value)| (id, K::clone(value))),
            |id, row| Some((id, row.get::<K>()?)),
        ));
        self.assert_query(
            || {
                let query = world.query::<(&Small, Option<&Heap>, EntityId)>().without::<Tag>();
                query.map(|(small, heap, id)| (*small, heap.cloned(), id))
            },
            |id, row| row.get::<Tag>().is_none().then_some((row.get()?, row.get(), id)),
        );
        self.assert_query(
            || {
                let query = world.query::<Option<(&Small, &Large)>>().with::<Heap>();
                query.map(|both| both.map(|(small, large)| (*small, large.clone())))
            },
            |_, row| row.get::<Heap>().map(|_| row.get().zip(row.get())),
        );
        let view = world.view::<Small>();
        assert!(self.seen.iter().all(|&id| view.get(id) == world.get(id)));
        assert!(world.query::<&Small>().slices().flatten().eq(world.query::<&Small>()));
        #[cfg(feature = "rayon")]
        {
            use rayon::prelude::*;

            let query = || world.query::<(EntityId, &Small, Option<&Heap>)>();
            assert!(query().eq(query().into_par_iter().collect::<Vec<_>>()));
        }
        let untagged = self.rows.values().filter(|row| row.get::<Tag>().is_none());
        assert_eq!(world.query::<EntityId>().without::<Tag>().count(), untagged.count());
    }

    /// Runs a query by `next`, by `fold`, and by one and then the other.
    fn assert_query<I: Iterator<Item: PartialEq + Debug>>(
        &self,
        query: impl Fn() -> I,
        select: impl Fn(EntityId, Row) -> Option<I::Item>,
    ) {
        let expected: Vec<_> = self.rows.iter().filter_map(|(&id, &row)| select(id, row)).collect();
        for by_next in [0, expected.len() / 3, expected.len() + 1] {
            let mut query = query();
            let mut found: Vec<_> = (0..by_next).map_while(|_| query.next()).collect();
            query.for_each(|item| found.push(item));
            assert_eq!(found, expected);
        }
    }
}
