//! The data of a world: its living entities, components, hierarchy, GUIDs and resources.
//!
//! Terms that all files here use:
//!
//! - A *key* is an entity id without its generation. Its *occupant* is the living entity there.
//! - A *block* is 4,096 consecutive keys, a *page* is 128, and an *offset* is a position in a page.
//! - A *column* is a copy-on-write map from keys to the values of one type.
//! - The *roster* is the set of living ids, together with the allocator of new ids.
//! - An entity's *signature* is the set of columns in which it may have a value.
//! - An *unknown* value was loaded from a file without its Rust type, and stays encoded.
//!
//! Other layers may read each part of a [`State`], but write only through its methods, which keep
//! the invariants listed in `docs/architecture.md`. So a new kind of edit is a method of `State`:
//! in `entities.rs` if it spawns or despawns, in `values.rs` if it handles a value of any type, in
//! `restore.rs` if it reproduces another world's ids, and otherwise here.

mod allocator;
mod claims;
mod columns;
mod entities;
mod free_list;
mod guids;
mod hierarchy;
mod join;
mod kinds;
mod loans;
mod occupants;
mod placement;
mod restore;
mod roster;
mod row;
mod signature;
mod stamp;
mod stretches;
mod type_map;
mod type_table;
mod unknown;
mod unmixed;
mod values;

use std::any::TypeId;

pub(crate) use claims::{Claims, Write, Writes};
pub(crate) use columns::Columns;
#[cfg(feature = "files")]
pub(crate) use columns::SharedColumn;
pub(crate) use hierarchy::Link;
#[cfg(feature = "files")]
pub(crate) use kinds::{Kind, KindType};
pub(crate) use kinds::{KindChanges, KindOf};
pub(crate) use loans::Lending;
pub(crate) use occupants::{BlockDetails, Occupants, PageOccupants};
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
use self::stamp::Stamp;
use crate::component::Component;
use crate::error::Error;
use crate::id::{EntityId, GuidPolicy, IdPolicy};
use crate::storage::{Likeness, Meter};

/// Everything that one version of a world holds. A clone copies one pointer for each column.
///
/// `==` compares the contents, and ignores which ids and GUIDs would be issued next.
#[derive(Clone, PartialEq)]
pub struct State {
    roster: Roster,
    columns: Columns,
    resources: TypeMap,
    hierarchy: Hierarchy,
    guids: Guids,
    stamp: Stamp,
}

impl State {
    pub fn new(ids: IdPolicy, guids: GuidPolicy) -> Self {
        Self {
            roster: Roster::new(ids),
            columns: Columns::default(),
            resources: TypeMap::default(),
            hierarchy: Hierarchy::default(),
            guids: Guids::new(guids),
            stamp: Stamp::default(),
        }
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

    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// Makes this count as another version. It must be called before any write.
    #[inline]
    pub fn clear_stamp(&mut self) {
        self.stamp = Stamp::default();
    }

    pub fn guids(&self) -> &Guids {
        &self.guids
    }

    pub fn resources(&self) -> &TypeMap {
        &self.resources
    }

    /// The components and resources that were loaded without their types.
    pub fn unknown(&self) -> &UnknownColumns {
        &self.columns.unknown
    }

    /// The unknown values, for writing. The caller may set values only at the key of a living
    /// entity, or for a resource at the key of `WORLD`, the id that stands for the world itself.
    pub fn unknown_mut(&mut self) -> &mut UnknownColumns {
        &mut self.columns.unknown
    }

    /// The resources, for writing. This is safe to hand out because no invariant involves them.
    #[inline]
    pub fn resources_mut(&mut self) -> &mut TypeMap {
        &mut self.resources
    }

    /// Borrows the roster for reading, and the columns for changing and removing values. Adding a
    /// value takes a [`Row`], which updates the entity's signature.
    #[inline]
    pub fn lend(&mut self) -> (&Roster, &mut Columns) {
        (&self.roster, &mut self.columns)
    }

    /// Returns an error unless `id` is alive.
    #[inline]
    pub fn require(&self, id: EntityId) -> Result<(), Error> {
        if self.roster.contains(id) { Ok(()) } else { Err(Error::NoSuchEntity { id }) }
    }

    /// Moves `child`, with its descendants, to the position that `link` names.
    ///
    /// Fails if the child or the parent is not alive, or if the move would make a cycle. Panics if
    /// `link.previous` is set to anything but another child of `link.parent`.
    pub fn attach(&mut self, child: EntityId, link: Link) -> Result<(), Error> {
        self.require(child)?;
        self.require(link.parent)?;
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

    /// Sets the GUID of an entity. Fails if the entity is not alive, or another entity has `guid`.
    pub fn set_guid(&mut self, id: EntityId, guid: Uuid) -> Result<(), Error> {
        self.require(id)?;
        self.guids.check_free(id, guid)?;
        self.guids.set(id, guid);
        Ok(())
    }

    /// Returns the entity's GUID, after generating one if it has none. `tick` is the simulation
    /// tick that is running, if any: see [`Guids::ensure`].
    pub fn ensure_guid(&mut self, id: EntityId, tick: Option<u64>) -> Result<Uuid, Error> {
        self.require(id)?;
        Ok(self.guids.ensure(id, tick))
    }

    /// A state with the same entities, GUIDs and hierarchy, but no components and no resources.
    /// Fingerprints and the comparison of two runs use it to look at the structure alone.
    pub fn without_values(&self) -> Self {
        Self {
            roster: self.roster.clone(),
            columns: Columns::default(),
            resources: TypeMap::default(),
            hierarchy: self.hierarchy.clone(),
            guids: self.guids.clone(),
            stamp: Stamp::default(),
        }
    }

    /// Saves memory by sharing with `older` the components and the resource of type `T`, wherever
    /// both states hold identical values in separate allocations.
    #[track_caller]
    pub fn share_equal<T: Component>(&mut self, older: &Self) {
        // No query can write unknown values, so they have not been copied needlessly.
        if UnknownComponents::is::<T>() {
            return;
        }
        if let (Some(theirs), Some(ours)) = (older.columns.get::<T>(), self.columns.get_mut()) {
            *ours = ours.rebuilt_from(theirs);
        }
        if let Some(ours) = self.resources.by_id(TypeId::of::<T>())
            && let Some(theirs) = older.resources.by_id(TypeId::of::<T>())
            && Likeness::Identical.holds_for(ours.as_dyn(), theirs.as_dyn())
        {
            self.resources.set(theirs.clone());
        }
    }

    /// Reports every allocation to `meter`, which counts a shared allocation only once.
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
        for key in self.unknown().keys().filter(|&key| key != crate::id::WORLD.key()) {
            assert!(self.roster.occupant(key).is_some(), "an unknown value outlived its entity");
        }
        for column in self.columns.iter() {
            let own = self.columns.types.get(column.component().1).unwrap().signature;
            for key in column.check() {
                let id = self.roster.occupant(key).expect("a value outlived its entity");
                let signature = self.roster.signature(id).unwrap();
                assert_eq!(signature | own, signature, "a signature leaves a column out");
            }
        }
    }
}
