//! Maps each component type of a world to its *column number*: the position of the type's column in
//! the world's list of columns.

use std::any::TypeId;
use std::hash::{Hash, Hasher};

use triomphe::Arc;

use super::signature::Signature;
use super::unknown::UnknownComponents;
use crate::component::{Component, reject_query_syntax};
use crate::storage::{Array, Meter};

/// The table has at least this many slots for each type. In so sparse a table there is usually a
/// shift of the hash with which no two types collide.
const SLOTS_PER_TYPE: usize = 8;

/// An immutable map from types to column numbers. It is rebuilt when a world first sees a type, and
/// shared between versions otherwise.
///
/// Every edit by id starts with a look-up here. The hash of a `TypeId` is known at compile time, so
/// a hit takes one mask and one comparison, which is several times quicker than a `HashMap`.
#[derive(Clone)]
pub struct TypeTable {
    /// A hash table with linear probing, whose length is a power of two. The array's header is the
    /// *shift*: how many low bits of each hash to drop.
    slots: Array<u64, TypeSlot>,
    /// The name and the column number of each type, sorted by name.
    by_name: Arc<Vec<(&'static str, usize)>>,
}

/// One entry of the hash table: a type and its column number.
#[derive(Clone, Copy)]
pub struct TypeSlot {
    id: TypeId,
    pub number: usize,
    /// The set of columns that contains just this one. It is stored here, ready to be added to an
    /// entity's set.
    pub signature: Signature,
}

/// The type in an empty slot. It is private, so no component has it.
struct Vacant;

impl TypeTable {
    /// Takes the name and the id of each type, in the order of the column numbers.
    pub fn new(types: &[(&'static str, TypeId)]) -> Self {
        let len = (SLOTS_PER_TYPE * types.len()).next_power_of_two();
        let collisions = |&shift: &u64| {
            let mut is_taken = vec![false; len];
            // A type's home is the slot at which the search for it begins.
            let homes = types.iter().map(|&(_, id)| home(id, shift, len));
            // Marks each home as taken, and counts those that were taken already.
            homes.filter(|&position| std::mem::replace(&mut is_taken[position], true)).count()
        };
        // Try 16 shifts, each of which leaves at least 16 bits of the hash. Stop at the first with
        // no collision, or else take the best.
        let shifts = (0..48).step_by(3);
        let perfect = shifts.clone().find(|shift| collisions(shift) == 0);
        let shift = perfect.or_else(|| shifts.min_by_key(collisions)).unwrap_or(0);

        let slot = |id, number| TypeSlot { id, number, signature: Signature::of(number) };
        let mut slots = vec![slot(TypeId::of::<Vacant>(), 0); len];
        let mut by_name = Vec::with_capacity(types.len());
        for (number, &(name, id)) in types.iter().enumerate() {
            let position = probe(&slots, shift, id);
            slots[position] = slot(id, number);
            by_name.push((name, number));
        }
        // Two types can have the same name, and then their ids decide.
        by_name.sort_unstable_by_key(|&(_, number)| types[number]);
        Self { slots: Arc::from_header_and_vec(shift, slots), by_name: Arc::new(by_name) }
    }

    #[inline]
    pub fn get(&self, id: TypeId) -> Option<&TypeSlot> {
        let first = self.slots.slice.get(home(id, self.slots.header, self.slots.slice.len()));
        first.filter(|slot| slot.id == id).or_else(|| self.search(id))
    }

    /// The slow path of `get`, for a type that is absent or has collided.
    #[cold]
    fn search(&self, id: TypeId) -> Option<&TypeSlot> {
        let slot = &self.slots.slice[probe(&self.slots.slice, self.slots.header, id)];
        (slot.id == id).then_some(slot)
    }

    /// The column number of `T`, if it has a column.
    ///
    /// Panics with advice if `T` is query syntax such as `&Pos`, written in place of a type that
    /// has a column. Also panics for [`UnknownComponents`], the values that were loaded without
    /// their types, which have no column: readers handle that type before they get here, so the
    /// caller must be a writer.
    #[inline]
    #[track_caller]
    pub fn number<T: Component>(&self) -> Option<usize> {
        UnknownComponents::reject_mutable_borrow::<T>();
        let slot = self.get(TypeId::of::<T>());
        if slot.is_none() {
            reject_query_syntax::<T>(|| self.names());
        }
        Some(slot?.number)
    }

    /// The column numbers in the order of the type names. Column numbers depend on a world's past,
    /// so this is the only order that users may see.
    pub fn numbers_by_name(&self) -> impl Iterator<Item = usize> {
        self.by_name.iter().map(|&(_, number)| number)
    }

    /// The name of each type that has a column, even an empty column.
    pub fn names(&self) -> Vec<&'static str> {
        self.by_name.iter().map(|&(name, _)| name).collect()
    }

    pub fn measure(&self, meter: &mut Meter) {
        meter.enter(&*self.slots);
        if meter.enter(&*self.by_name) {
            meter.add(size_of_val(self.by_name.as_slice()));
        }
    }
}

impl Default for TypeTable {
    fn default() -> Self {
        Self::new(&[])
    }
}

/// The position of the slot that holds `id`, or else of the empty slot where it would go.
fn probe(slots: &[TypeSlot], shift: u64, id: TypeId) -> usize {
    let mut position = home(id, shift, slots.len());
    while ![id, TypeId::of::<Vacant>()].contains(&slots[position].id) {
        position = (position + 1) & (slots.len() - 1);
    }
    position
}

/// The position at which the search for `id` begins, in a table of `len` slots.
#[inline]
fn home(id: TypeId, shift: u64, len: usize) -> usize {
    let mut hasher = PassThrough(0);
    id.hash(&mut hasher);
    (hasher.finish() >> shift) as usize & len.wrapping_sub(1)
}

/// A hasher that extracts the bits of a `TypeId`, which is a hash already.
struct PassThrough(u64);

impl Hasher for PassThrough {
    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 ^= hash;
    }

    /// A fallback, since the standard library does not promise that a `TypeId` calls `write_u64`.
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = self.0.rotate_left(8) ^ u64::from(byte);
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
