//! Random edits, applied to a draft and its model in step.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::plain::{Heap, Kind, Large, Model, Row, Small, Tag, each_kind};
use super::scene::{SceneAction, scene_action};
use super::session::Session;
use crate::{EntityId, Error, Group, GuidPolicy, IdPolicy, World};

#[derive(Clone, Debug)]
pub enum Action {
    Spawn(Group, Row, usize),
    SpawnBatch(Group, u8, usize),
    /// Inserts so many custom ids, from a number on.
    InsertCustom(u64, usize, Row),
    InsertSpawned(u32, u32, Row),
    /// Brings an entity back from a kept version.
    Revive(Index, Index),
    Replace(Index, Row),
    Despawn(Index),
    /// Keeps the entities whose scrambled index is at least this.
    Retain(u8),
    /// Edits one kind of component, on so many entities at a stride.
    Edit {
        verb: Verb,
        kind: usize,
        first: Index,
        stride: usize,
        count: usize,
        n: u8,
    },
    WriteQuery(u8),
    SwapPair(Index, Index),
    Resource(Option<u8>),
    Scene(SceneAction),
    Keep,
    Rewind(Index),
}

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Add,
    Set,
    Remove,
    Mutate,
}

/// An empty world under any policies.
pub fn empty_world() -> impl Strategy<Value = World> {
    use IdPolicy::*;
    let ids = select(&[ByKind, ByKind, Generational, Unique, Packed24x8, Salted16x16][..]);
    let guids = select(&[GuidPolicy::OnDemand, GuidPolicy::OnDemand, GuidPolicy::Seeded(1)][..]);
    (ids, guids).prop_map(|(ids, guids)| World::builder().ids(ids).guids(guids).build())
}

pub fn actions(most: usize) -> impl Strategy<Value = Vec<Action>> {
    let row = || any::<[Option<u8>; 4]>().prop_map(Row);
    let pick = any::<Index>;
    let count = || prop_oneof![3 => 1..4_usize, 1 => 1..200_usize];
    // The first 32 groups hang from one branch.
    let group = || select(&[0, 0, 0, 1, 31, 32, 255][..]).prop_map(Group::new);
    // Just below the end of a page, of a block, and of branches of several heights.
    let edge = |bits: &'static [u32]| (select(bits), 1..5_u64).prop_map(|(b, n)| (1 << b) - n);
    let verb = select(&[Verb::Add, Verb::Set, Verb::Remove, Verb::Mutate][..]);
    let edit = (verb, 0..4_usize, pick(), 1..6_usize, count(), any::<u8>()).prop_map(
        |(verb, kind, first, stride, count, n)| Action::Edit {
            verb,
            kind,
            first,
            stride,
            count,
            n,
        },
    );
    let action = prop_oneof![
        3 => (group(), row(), count()).prop_map(|(group, row, count)| Action::Spawn(group, row, count)),
        1 => (group(), any::<u8>(), 1..600_usize)
            .prop_map(|(group, n, count)| Action::SpawnBatch(group, n, count)),
        2 => (edge(&[2, 7, 12, 13, 17, 22, 32, 57, 62]), count(), row())
            .prop_map(|(first, count, row)| Action::InsertCustom(first, count, row)),
        1 => (edge(&[2, 7, 12, 16, 24, 32]), select(&[0, 1, 255, 65_535, (1 << 30) - 1][..]), row())
            .prop_map(|(index, generation, row)| Action::InsertSpawned(index as u32, generation, row)),
        1 => (pick(), pick()).prop_map(|(version, id)| Action::Revive(version, id)),
        1 => (pick(), row()).prop_map(|(id, row)| Action::Replace(id, row)),
        3 => pick().prop_map(Action::Despawn),
        1 => any::<u8>().prop_map(Action::Retain),
        8 => edit,
        1 => any::<u8>().prop_map(Action::WriteQuery),
        1 => (pick(), pick()).prop_map(|(a, b)| Action::SwapPair(a, b)),
        1 => any::<Option<u8>>().prop_map(Action::Resource),
        8 => scene_action().prop_map(Action::Scene),
        3 => Just(Action::Keep),
        1 => pick().prop_map(Action::Rewind),
    ];
    prop::collection::vec(action, 1..most)
}

impl Session {
    /// Keeps a version after each action, and returns all that are kept.
    pub fn run(mut self, actions: &[Action]) -> Vec<(World, Model)> {
        for action in actions {
            self.apply(action);
            self.keep();
        }
        self.kept
    }

    pub fn apply(&mut self, action: &Action) {
        match *action {
            Action::Spawn(group, row, count) => {
                let template = row.entity(EntityId::DEAD);
                let ids = (0..count).map(|_| self.draft.spawn_in(group, &template)).collect();
                self.spawned(group, ids, row);
            }
            Action::SpawnBatch(group, n, count) => {
                let ids =
                    self.draft.spawn_batch_in(group, vec![(Tag, Small(n), Heap::of(n)); count]);
                self.spawned(group, ids, Row([Some(n), Some(n), None, Some(n)]));
            }
            Action::InsertCustom(first, count, row) => {
                let ids = (first..).take(count).filter_map(EntityId::try_custom);
                ids.for_each(|id| self.insert(id, row));
            }
            Action::InsertSpawned(index, generation, row) => {
                self.insert(EntityId::spawned(index, generation), row);
            }
            Action::Revive(version, id) => {
                let id = self.pick(id, 0);
                if let Some(&row) = version.get(&self.kept).1.rows.get(&id) {
                    self.insert(id, row);
                }
            }
            Action::Replace(id, row) => {
                let id = self.pick(id, 0);
                let expected = self.row(id).map(|old| *old = row);
                assert_eq!(self.draft.replace(row.entity(id)), expected);
            }
            Action::Despawn(id) => {
                let id = self.pick(id, 0);
                assert_eq!(self.draft.despawn(id), self.row(id).map(drop));
                self.model.despawn(id);
            }
            Action::Retain(least) => {
                let keep = |id: EntityId| (id.index() as u8).wrapping_mul(167) >= least;
                self.draft.retain(|_, id| keep(id));
                let doomed =
                    Vec::from_iter(self.model.rows.keys().copied().filter(|&id| !keep(id)));
                doomed.into_iter().for_each(|id| self.model.despawn(id));
            }
            Action::Edit { verb, kind, first, stride, count, n } => {
                for step in 0..count {
                    let id = self.pick(first, step * stride);
                    each_kind!(K => if K::INDEX == kind {
                        self.edit::<K>(verb, id, n.wrapping_add(step as u8));
                    });
                }
            }
            Action::WriteQuery(n) => self.write_query(n),
            Action::SwapPair(a, b) => self.swap_pair(self.pick(a, 0), self.pick(b, 0)),
            Action::Resource(n) => {
                assert_eq!(self.draft.remove_resource(), self.model.resource.map(Heap::of));
                n.into_iter().for_each(|n| self.draft.set_resource(Heap::of(n)));
                self.model.resource = n;
            }
            Action::Scene(ref action) => self.apply_to_scene(action),
            Action::Keep => self.keep(),
            Action::Rewind(version) => {
                let (world, model) = version.get(&self.kept);
                (self.draft, self.model) = (world.draft(), model.clone());
            }
        }
    }

    fn spawned(&mut self, group: Group, ids: Vec<EntityId>, row: Row) {
        if matches!(self.model.policy, IdPolicy::Generational | IdPolicy::Salted16x16) {
            assert_eq!(ids, Vec::from_iter(self.model.lowest_free(group).take(ids.len())));
        }
        for id in ids {
            assert_eq!(self.model.occupant(id), None);
            self.entered(id, row);
        }
    }

    fn entered(&mut self, id: EntityId, row: Row) {
        self.model.enter(id, row);
        if self.draft.guid_policy() != GuidPolicy::OnDemand {
            self.model.guids.insert(id, self.draft.guid(id).unwrap());
        }
    }

    fn insert(&mut self, id: EntityId, row: Row) {
        let policy = self.model.policy;
        let expected = match self.model.occupant(id) {
            _ if !policy.admits(id) => Err(Error::InvalidId { id, policy }),
            Some(occupant) => Err(Error::IdTaken { id, occupant }),
            None => Ok(id),
        };
        assert_eq!(self.draft.insert(row.entity(id)), expected);
        if expected.is_ok() {
            self.entered(id, row);
        }
    }

    fn edit<K: Kind>(&mut self, verb: Verb, id: EntityId, n: u8) {
        let old = self.row(id).map(|row| row.get::<K>());
        let had = matches!(old, Ok(Some(_)));
        let new = match verb {
            Verb::Add => {
                assert_eq!(self.draft.add(id, K::of(n)).is_ok(), old == Ok(None));
                (!had).then_some(Some(n))
            }
            Verb::Set => {
                assert_eq!(self.draft.set(id, K::of(n)), old.map(drop));
                Some(Some(n))
            }
            Verb::Remove => {
                assert_eq!(self.draft.remove::<K>(id), old);
                Some(None)
            }
            Verb::Mutate => {
                let found = self.draft.get_mut(id).map(|value| std::mem::replace(value, K::of(n)));
                assert_eq!(found, old.ok().flatten());
                had.then_some(Some(n))
            }
        };
        if let (Ok(row), Some(new)) = (self.row(id), new) {
            row.0[K::INDEX] = new;
        }
    }

    fn write_query(&mut self, n: u8) {
        let write = |(id, small, large): (EntityId, &mut Small, Option<&mut Large>)| {
            small.0 ^= id.index() as u8;
            large.into_iter().for_each(|large| *large = Large::of(n));
        };
        let query = self.draft.query_mut::<(EntityId, &mut Small, Option<&mut Large>)>();
        let mut query = query.without::<Tag>();
        query.by_ref().take(n.into()).for_each(write);
        query.for_each(write);
        for (id, row) in &mut self.model.rows {
            if let [None, Some(small), large, _] = &mut row.0 {
                *small ^= id.index() as u8;
                *large = large.and(Some(n));
            }
        }
    }

    fn swap_pair(&mut self, a: EntityId, b: EntityId) {
        let [x, y] = [a, b].map(|id| self.model.rows.get(&id).and_then(|row| row.0[Small::INDEX]));
        let pair = self.draft.query_pair_mut::<&mut Small>(a, b);
        assert_eq!(pair.is_ok(), a != b && x.is_some() && y.is_some());
        if let Ok((first, second)) = pair {
            std::mem::swap(first, second);
            for (id, value) in [(a, y), (b, x)] {
                self.row(id).unwrap().0[Small::INDEX] = value;
            }
        }
    }
}

/// A version after each action, with its model. Rewinds make some go backwards.
pub fn versions(most: usize) -> impl Strategy<Value = Vec<(World, Model)>> {
    (empty_world(), actions(most)).prop_map(|(empty, actions)| Session::new(empty).run(&actions))
}
