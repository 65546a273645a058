//! Compares the order of siblings in two worlds, at the cost of the links that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use crate::id::EntityId;
use crate::world::World;

/// For each parent, the entities whose links differ and that are its children in either world.
pub type Relinked = BTreeMap<EntityId, BTreeSet<EntityId>>;

/// The siblings after `id`, nearest first.
pub fn later(world: &World, id: EntityId) -> impl Iterator<Item = EntityId> {
    successors(Some(id), |&id| world.state().hierarchy().next_sibling(id)).skip(1)
}

/// The siblings before `id`, nearest first.
pub fn earlier(world: &World, id: EntityId) -> impl Iterator<Item = EntityId> {
    successors(Some(id), |&id| world.state().hierarchy().link(id)?.previous).skip(1)
}

/// The order in two worlds of some children, the *members*, that have one parent in both.
pub struct Orders<'a, F> {
    worlds: [&'a World; 2],
    is_member: F,
    /// The members that follow another member in each world. From one of them up to the next, the
    /// members form a *stretch* that is the same in both.
    heads: BTreeSet<EntityId>,
}

impl<'a, F: Fn(EntityId) -> bool> Orders<'a, F> {
    /// `relinked` may list more entities than those whose links differ.
    pub fn new(
        worlds: [&'a World; 2],
        parent: EntityId,
        relinked: &Relinked,
        is_member: F,
    ) -> Self {
        let mut orders = Self { worlds, is_member, heads: BTreeSet::new() };
        let Some(relinked) = relinked.get(&parent) else { return orders };
        for &id in relinked.iter().filter(|&&id| worlds[1].parent(id) == Some(parent)) {
            let unchanged = later(worlds[1], id).take_while(|it| !relinked.contains(it));
            let member = [id].into_iter().chain(unchanged).find(|&it| (orders.is_member)(it));
            orders.heads.extend(member.filter(|&it| !orders.follows_same(it, &BTreeSet::new())));
        }
        orders
    }

    pub fn differ(&self) -> bool {
        !self.heads.is_empty()
    }

    /// Members without which the orders are the same: the shortest stretches, as many as it takes.
    pub fn displaced(&self) -> BTreeSet<EntityId> {
        let mut displaced = BTreeSet::new();
        let mut longest = 1;
        let mut staying = Vec::from_iter(self.heads.iter().copied());
        while !staying.iter().all(|&head| self.follows_same(head, &displaced)) {
            staying.retain(|&head| {
                let members = later(self.worlds[1], head).filter(|&it| (self.is_member)(it));
                let rest = members.take_while(|it| !self.heads.contains(it)).take(longest);
                let stretch = Vec::from_iter([head].into_iter().chain(rest));
                let stays = stretch.len() > longest;
                displaced.extend(stretch.into_iter().filter(|_| !stays));
                stays
            });
            longest *= 2;
        }
        displaced
    }

    /// Whether the member before `id`, apart from the `skipped` ones, is the same in both worlds.
    fn follows_same(&self, id: EntityId, skipped: &BTreeSet<EntityId>) -> bool {
        let counts = |it: &EntityId| (self.is_member)(*it) && !skipped.contains(it);
        let [a, b] = self.worlds.map(|world| earlier(world, id).find(counts));
        a == b
    }
}
