//! The *kinds* of entity that a world has spawned, and the blocks of indexes that each owns.
//!
//! A kind is the set of types in a bundle, within one [`Group`]. It decides where an entity is
//! placed, and nothing else. Which ids a world issues next depends on this table, so it is saved.

use std::any::TypeId;
use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::sync::Arc as Shared;

use triomphe::Arc;
use twox_hash::XxHash3_128;

use super::stretches::Owner;
use super::type_map::TypeMap;
use super::unmixed::BuildUnmixed;
use crate::id::{EntityId, Group};
use crate::storage::{Meter, make_mut, map_entry_bytes};

/// The most kinds in one group. Any further ones stay in the blocks that nobody owns.
const MAX_KINDS: usize = 1024;
/// Copies of different entities count as different kinds only while their group has fewer than
/// this.
const MAX_KINDS_WITH_COPIES: usize = MAX_KINDS / 4;
/// The cache of look-ups is emptied when it has this many.
const MAX_CACHED: usize = 4 * MAX_KINDS;

/// What a spawn knows of its kind.
#[derive(Clone, Copy)]
pub enum KindOf<'a> {
    /// That of a tuple.
    Types {
        /// The sum of the [`digest`](Self::digest)s of the types.
        digest: u64,
        /// Lists the Rust names of the types. It is called once for each world and digest.
        names: fn() -> Vec<&'static str>,
    },
    /// That of an entity with these components.
    Values(&'a TypeMap),
    /// That of a copy of the entity with this id, which goes by where the original lies. The
    /// original's types would not do: transient ones are missing after a load, which would then
    /// issue other ids.
    CopyOf(EntityId),
}

/// A kind, as it is saved.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    pub group: Group,
    pub types: Shared<BTreeSet<KindType>>,
    /// How often it was spawned into the blocks that nobody owns.
    pub spawns: u32,
    /// The blocks that it owns, in the order in which it got them. Block `n` begins at index 4,096
    /// × `n`.
    pub blocks: Vec<u32>,
}

/// One type of a [`Kind`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KindType {
    /// The name of the Rust type. Files have its registered name instead, if there is one. For the
    /// copies of an entity, it is a text that names that entity.
    Rust(String),
    /// A registered name that the loader did not know. No bundle has such a type.
    Unknown(String),
}

/// What turns one table of kinds into another.
#[derive(Clone, Default, PartialEq)]
pub struct KindChanges {
    /// How many kinds there are afterwards.
    pub len: usize,
    /// The kinds that are new or different, with their numbers, in ascending order.
    pub changed: Vec<(Owner, Kind)>,
}

impl KindChanges {
    /// Whether every kind is listed, so that the result does not depend on the older table.
    pub fn is_complete(&self) -> bool {
        self.changed.len() >= self.len
    }
}

/// The kinds, numbered from 1 in the order of their first spawns.
#[derive(Clone, Default)]
pub struct Kinds {
    /// `None` until there is a kind.
    list: Option<Arc<Vec<Kind>>>,
    /// The results of [`number`](Self::number), by digest. A cache, which is not saved.
    numbers: Option<Arc<HashMap<u64, Option<Owner>, BuildUnmixed>>>,
}

impl KindOf<'_> {
    /// The kind of an entity that is spawned without components.
    pub const BARE: Self = Self::Types { digest: 0, names: Vec::new };

    /// A number for a type. It is only compared within one process, so it never shows.
    #[inline]
    pub fn digest(component: TypeId) -> u64 {
        BuildUnmixed::default().hash_one(component)
    }

    /// A number that is the same for all spawns of one kind, and differs between kinds.
    #[inline]
    pub fn total_digest(self) -> u64 {
        match self {
            Self::Types { digest, .. } => digest,
            Self::Values(values) => {
                let digests = values.values().map(|value| Self::digest(value.component_id()));
                digests.fold(0, u64::wrapping_add)
            }
            Self::CopyOf(original) => {
                XxHash3_128::oneshot(&original.to_bits().to_le_bytes()) as u64
            }
        }
    }

    fn types(self) -> Shared<BTreeSet<KindType>> {
        let names = match self {
            Self::Types { names, .. } => names(),
            Self::Values(values) => values.type_names(),
            Self::CopyOf(original) => {
                return Shared::new([KindType::Rust(format!("a copy of {original}"))].into());
            }
        };
        Shared::new(names.into_iter().map(|name| KindType::Rust(name.into())).collect())
    }
}

impl Kind {
    fn measure(&self, meter: &mut Meter) {
        meter.add(self.blocks.capacity() * size_of::<u32>());
        if meter.enter_box(&*self.types) {
            for KindType::Rust(name) | KindType::Unknown(name) in &*self.types {
                meter.add(name.len() + map_entry_bytes::<KindType, ()>());
            }
        }
    }
}

impl Kinds {
    #[inline]
    pub fn get(&self, number: Owner) -> Option<&Kind> {
        self.all().get((number as usize).checked_sub(1)?)
    }

    pub fn get_mut(&mut self, number: Owner) -> &mut Kind {
        &mut make_mut(self.list.get_or_insert_default())[number as usize - 1]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Owner, &Kind)> {
        (1..).zip(self.all())
    }

    pub fn count_in(&self, group: Group) -> usize {
        self.all().iter().filter(|kind| kind.group == group).count()
    }

    #[inline]
    fn all(&self) -> &[Kind] {
        self.list.as_deref().map_or(&[], Vec::as_slice)
    }

    /// The number of a kind, which is added if it is new. `None` if its group is full. `owner_of`
    /// gives the kind that owns the block of an entity.
    #[inline]
    pub fn number(
        &mut self,
        group: Group,
        kind: &KindOf,
        owner_of: impl FnOnce(EntityId) -> Owner,
    ) -> Option<Owner> {
        // The copies of an entity in a common block are a kind of their own.
        if let KindOf::CopyOf(original) = *kind
            && let owner @ 1.. = owner_of(original)
        {
            let like = self.get(owner)?;
            return match like.group == group {
                true => Some(owner),
                false => self.find_or_add(group, like.types.clone(), MAX_KINDS),
            };
        }
        let digest = kind.total_digest().wrapping_add(group.number() as u64);
        match self.numbers.as_ref().and_then(|numbers| numbers.get(&digest)) {
            Some(&number) => number,
            None => self.look_up(group, kind, digest),
        }
    }

    #[cold]
    fn look_up(&mut self, group: Group, kind: &KindOf, digest: u64) -> Option<Owner> {
        let is_copy = matches!(kind, KindOf::CopyOf(_));
        let most = if is_copy { MAX_KINDS_WITH_COPIES } else { MAX_KINDS };
        let number = self.find_or_add(group, kind.types(), most);
        // There is no end of originals, so those that found no room would flood the cache.
        if is_copy && number.is_none() {
            return None;
        }
        let numbers = make_mut(self.numbers.get_or_insert_default());
        if numbers.len() >= MAX_CACHED {
            numbers.clear();
        }
        numbers.insert(digest, number);
        number
    }

    /// The number of a kind. A new one is added, unless its group has `most` already.
    fn find_or_add(
        &mut self,
        group: Group,
        types: Shared<BTreeSet<KindType>>,
        most: usize,
    ) -> Option<Owner> {
        // A type that was registered after a load gives a second kind of the same name. That one is
        // in use.
        let found = self.all().iter().rposition(|kind| kind.group == group && kind.types == types);
        found.map(|at| at as Owner + 1).or_else(|| {
            (self.count_in(group) < most).then(|| {
                let list = make_mut(self.list.get_or_insert_default());
                list.push(Kind { group, types, spawns: 0, blocks: Vec::new() });
                list.len() as Owner
            })
        })
    }

    /// The changes that turn `older` into this table, unless the two are equal.
    pub fn changes_since(&self, older: &Self) -> Option<KindChanges> {
        if std::ptr::eq(self.all(), older.all()) {
            return None;
        }
        let differing = self.iter().filter(|&(number, kind)| older.get(number) != Some(kind));
        let changed = Vec::from_iter(differing.map(|(number, kind)| (number, kind.clone())));
        let len = self.all().len();
        (!changed.is_empty() || len != older.all().len()).then_some(KindChanges { len, changed })
    }

    /// Whether the table is as `changes` would leave it.
    pub fn is_as(&self, changes: &KindChanges) -> bool {
        self.all().len() == changes.len
            && changes.changed.iter().all(|(number, kind)| self.get(*number) == Some(kind))
    }

    /// This table with `changes`, which may come from a damaged file. `None` if they leave a gap.
    pub fn with(&self, changes: &KindChanges) -> Option<Self> {
        let mut list = Vec::from_iter(self.all().iter().take(changes.len).cloned());
        for (number, kind) in &changes.changed {
            let at = (*number as usize).checked_sub(1)?;
            if at == list.len() {
                list.push(kind.clone());
            } else {
                *list.get_mut(at)? = kind.clone();
            }
        }
        let mut in_groups = [0; Group::COUNT];
        list.iter().for_each(|kind| in_groups[kind.group.number()] += 1);
        let is_whole = list.len() == changes.len && in_groups.iter().all(|&len| len <= MAX_KINDS);
        is_whole.then(|| Self { list: Some(Arc::new(list)), numbers: None })
    }

    pub fn measure(&self, meter: &mut Meter) {
        if let Some(list) = self.list.as_deref()
            && meter.enter(list)
        {
            meter.add(list.capacity() * size_of::<Kind>());
            list.iter().for_each(|kind| kind.measure(meter));
        }
        if let Some(numbers) = self.numbers.as_deref()
            && meter.enter(numbers)
        {
            meter.add(numbers.capacity() * size_of::<(u64, u64)>());
        }
    }
}
