//! Compares the order of siblings in two worlds.
//!
//! Each child stores a *link*: its parent and its previous sibling. The order can differ only next
//! to a link that differs, so the cost follows the number of such links, not the number of
//! children.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::{once, successors};

use crate::id::EntityId;
use crate::world::World;

/// For each parent, the entities whose links differ and that are its children in either world.
pub type Relinked = BTreeMap<EntityId, BTreeSet<EntityId>>;

/// The siblings after `id`, nearest first.
pub fn later_siblings(world: &World, id: EntityId) -> impl Iterator<Item = EntityId> {
    successors(Some(id), |&id| world.state().hierarchy().next_sibling(id)).skip(1)
}

/// The siblings before `id`, nearest first.
pub fn earlier_siblings(world: &World, id: EntityId) -> impl Iterator<Item = EntityId> {
    successors(Some(id), |&id| world.state().hierarchy().link(id)?.previous).skip(1)
}

/// Compares the order of some children of one parent, the *members*, in two worlds. Every member
/// must be a child of that parent in both worlds. All other children are ignored.
///
/// A *head* is a member whose previous member is not the same in both worlds. A *stretch* is a head
/// and the members after it, up to the next head, and is the same in both worlds. So `a b c d` and
/// `c d a b` have the heads `a` and `c`, and the stretches `a b` and `c d`.
pub struct SiblingOrders<'a, F> {
    worlds: [&'a World; 2],
    is_member: F,
    heads: BTreeSet<EntityId>,
}

impl<'a, F: Fn(EntityId) -> bool> SiblingOrders<'a, F> {
    /// Finds the heads. `relinked` must list every child whose link differs, and may list more.
    /// `is_member` says which children are members.
    pub fn new(
        worlds: [&'a World; 2],
        parent: EntityId,
        relinked: &Relinked,
        is_member: F,
    ) -> Self {
        let mut orders = Self { worlds, is_member, heads: BTreeSet::new() };
        let Some(relinked) = relinked.get(&parent) else { return orders };
        for &id in relinked.iter().filter(|&&id| worlds[1].parent(id) == Some(parent)) {
            // Only the first member at or after a changed link can be a head. The search stops at
            // the next changed link, which gets its own turn.
            let unchanged = later_siblings(worlds[1], id).take_while(|id| !relinked.contains(id));
            if let Some(member) = once(id).chain(unchanged).find(|&id| (orders.is_member)(id))
                && !orders.follows_same_member(member, &BTreeSet::new())
            {
                orders.heads.insert(member);
            }
        }
        orders
    }

    /// Whether the members are in a different order in the two worlds.
    pub fn differ(&self) -> bool {
        !self.heads.is_empty()
    }

    /// Members that must move to turn one order into the other: without them, the orders are the
    /// same. The set is small, but not always the smallest possible.
    pub fn displaced(&self) -> BTreeSet<EntityId> {
        let mut displaced = BTreeSet::new();
        let mut staying = Vec::from_iter(self.heads.iter().copied());
        // Each round displaces the stretches of up to `max_len` members. The limit doubles until
        // the rest are in order, so a long stretch that stays is never walked to its end.
        let mut max_len = 1;
        while !staying.iter().all(|&head| self.follows_same_member(head, &displaced)) {
            for head in std::mem::take(&mut staying) {
                let later = later_siblings(self.worlds[1], head).filter(|&id| (self.is_member)(id));
                let tail = later.take_while(|id| !self.heads.contains(id)).take(max_len);
                let stretch = Vec::from_iter(once(head).chain(tail));
                if stretch.len() > max_len { staying.push(head) } else { displaced.extend(stretch) }
            }
            max_len *= 2;
        }
        displaced
    }

    /// Whether the nearest member before `id` is the same in both worlds, not counting `skipped`.
    fn follows_same_member(&self, id: EntityId, skipped: &BTreeSet<EntityId>) -> bool {
        let counts = |sibling: &EntityId| (self.is_member)(*sibling) && !skipped.contains(sibling);
        let [a, b] = self.worlds.map(|world| earlier_siblings(world, id).find(counts));
        a == b
    }
}
