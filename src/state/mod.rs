//! What a world consists of: who is alive, their values, links and GUIDs, and the resources.
//!
//! Other layers read the parts, and write only through the methods of [`State`]. Those keep the
//! invariants that `docs/architecture.md` lists.

mod allocator;
mod claims;
mod columns;
mod entities;
mod free_list;
mod guids;
mod hierarchy;
mod occupants;
mod restore;
mod roster;
mod row;
mod signature;
mod type_map;
mod type_table;
mod unknown;
mod values;

use std::any::TypeId;

pub(crate) use claims::{Claims, Write, Writes};
pub(crate) use columns::Columns;
#[cfg(feature = "files")]
pub(crate) use columns::SharedColumn;
pub(crate) use hierarchy::Link;
pub(crate) use occupants::Occupants;
pub(crate) use roster::Roster;
pub(crate) use row::{Row, Rows};
pub(crate) use type_map::TypeMap;
#[cfg(feature = "files")]
pub use unknown::EncodedValue;
pub use unknown::UnknownComponents;
pub(crate) use unknown::{EncodedRef, Sheet, UnknownColumns};
use uuid::Uuid;
pub(crate) use values::{ComponentKey, OwnedValue, ValueRef};

use self::guids::Guids;
use self::hierarchy::Hierarchy;
use self::signature::Signature;
use crate::component::Component;
use crate::error::Error;
use crate::id::{EntityId, GuidPolicy, IdPolicy};
use crate::storage::{Likeness, Meter};

#[derive(Clone, PartialEq)]
pub struct State {
    roster: Roster,
    columns: Columns,
    resources: TypeMap,
    hierarchy: Hierarchy,
    guids: Guids,
}

impl State {
    pub fn new(ids: IdPolicy, guids: GuidPolicy) -> Self {
        let (columns, resources, hierarchy) = Default::default();
        Self { roster: Roster::new(ids), columns, resources, hierarchy, guids: Guids::new(guids) }
    }

    #[inline]
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    #[inline]
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    #[inline]
    pub fn hierarchy(&self) -> &Hierarchy {
        &self.hierarchy
    }

    pub fn guids(&self) -> &Guids {
        &self.guids
    }

    pub fn resources(&self) -> &TypeMap {
        &self.resources
    }

    pub fn unknown(&self) -> &UnknownColumns {
        &self.columns.unknown
    }

    /// Only a living entity and the world may be given values.
    pub fn unknown_mut(&mut self) -> &mut UnknownColumns {
        &mut self.columns.unknown
    }

    /// No invariant involves the resources.
    pub fn resources_mut(&mut self) -> &mut TypeMap {
        &mut self.resources
    }

    /// Lends the columns, for changing and removing values. Adding one takes a [`Row`].
    #[inline]
    pub fn lend(&mut self) -> (&Roster, &mut Columns) {
        (&self.roster, &mut self.columns)
    }

    #[inline]
    pub fn require(&self, id: EntityId) -> Result<(), Error> {
        if self.roster.contains(id) { Ok(()) } else { Err(Error::NoSuchEntity { id }) }
    }

    /// Moves an entity with its descendants. Panics unless `link.previous` is a sibling-to-be.
    pub fn attach(&mut self, child: EntityId, link: Link) -> Result<(), Error> {
        self.require(child).and(self.require(link.parent))?;
        let is_sibling = |id| id != child && self.hierarchy.parent(id) == Some(link.parent);
        assert!(link.previous.is_none_or(is_sibling), "a child is placed after a sibling");
        self.hierarchy.check_acyclic(child, link.parent)?;
        self.hierarchy.unlink(child);
        self.hierarchy.insert(child, link);
        Ok(())
    }

    /// Makes a living entity a root. It keeps its children.
    pub fn detach(&mut self, child: EntityId) {
        self.hierarchy.unlink(child);
    }

    pub fn set_guid(&mut self, id: EntityId, guid: Uuid) -> Result<(), Error> {
        self.require(id)?;
        self.guids.check_free(id, guid).map(|()| self.guids.set(id, guid))
    }

    /// `tick` is that of the step in which it is asked for, if there is one.
    pub fn ensure_guid(&mut self, id: EntityId, tick: Option<u64>) -> Result<Uuid, Error> {
        self.require(id)?;
        Ok(match tick {
            Some(tick) if self.guids.policy() == GuidPolicy::OnDemand => {
                self.guids.derive(id, tick)
            }
            _ => self.guids.ensure(id),
        })
    }

    /// Never issues an id or a GUID that `other` has issued. Costs the ids that differ.
    pub fn skip_ids_of(&mut self, other: &Self) {
        self.roster.skip_ids_of(&other.roster);
        self.guids.catch_up_with(&other.guids);
    }

    /// Goes on issuing ids where `later` stopped, which has seen all that this state has.
    pub fn resume_ids_after(&mut self, later: &Self) {
        self.roster.resume_ids_after(&later.roster);
        self.guids.catch_up_with(&later.guids);
    }

    /// Issues ids and GUIDs as `equal` does, which has the same entities and GUIDs.
    pub fn issue_ids_as(&mut self, equal: &Self) {
        debug_assert!(self.roster == equal.roster && self.guids == equal.guids);
        self.roster.allocator = equal.roster.allocator.clone();
        self.guids = equal.guids.clone();
    }

    /// The same entities, GUIDs and hierarchy, with no components and no resources.
    pub fn without_values(&self) -> Self {
        let roster = self.roster.clone();
        let hierarchy = self.hierarchy.clone();
        let guids = self.guids.clone();
        Self {
            roster,
            columns: Columns::default(),
            resources: TypeMap::default(),
            hierarchy,
            guids,
        }
    }

    /// Takes the `T`s of `older` in place of those here that are identical.
    #[track_caller]
    pub fn share_equal<T: Component>(&mut self, older: &Self) {
        if let (Some(theirs), Some(ours)) = (older.columns.get::<T>(), self.columns.get_mut()) {
            *ours = ours.rebuilt_from(theirs);
        }
        let [ours, theirs] = [&*self, older].map(|it| it.resources.by_id(TypeId::of::<T>()));
        if let Some((ours, theirs)) = ours.zip(theirs)
            && Likeness::Identical.holds_for(ours.as_dyn(), theirs.as_dyn())
        {
            self.resources.set(theirs.clone());
        }
    }

    pub fn measure(&self, meter: &mut Meter) {
        if meter.enter(self) {
            self.roster.measure(meter);
            self.columns.measure(meter);
            self.resources.measure(meter);
            self.hierarchy.measure(meter);
            self.guids.measure(meter);
        }
    }

    /// Panics unless every invariant holds.
    #[cfg(test)]
    pub fn check(&self) {
        self.roster.check();
        self.hierarchy.check(&self.roster);
        self.guids.check(&self.roster);
        for key in self.unknown().keys().filter(|&key| key != EntityId::DEAD.key()) {
            assert!(self.roster.occupant(key).is_some(), "an unknown value outlived its entity");
        }
        for column in self.columns.iter() {
            let own = Signature::of(self.columns.number_of(column.component().1).unwrap());
            for key in column.check() {
                let id = self.roster.occupant(key).expect("a value outlived its entity");
                let signature = self.roster.signature(id).unwrap();
                assert_eq!(signature | own, signature, "a signature leaves a column out");
            }
        }
    }
}
