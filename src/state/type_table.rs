//! Finds the number of a component type's column.

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::mem;

use triomphe::Arc;

use super::signature::Signature;
use crate::storage::{Array, Meter};

/// An immutable hash table with linear probing, at most an eighth full.
///
/// Every edit by id starts here. With the hash worked out at compile time a hit takes a mask and a
/// comparison, which is several times quicker than a `HashMap`. The array's header says which
/// bits of the hash it goes by: those with which the fewest types collide.
#[derive(Clone)]
pub struct TypeTable(Array<Entry>);

#[derive(Clone, Copy)]
pub struct Entry {
    id: TypeId,
    pub number: usize,
    /// That of this column alone.
    pub signature: Signature,
}

impl TypeTable {
    /// Numbers the types from 0.
    pub fn new(types: &[TypeId]) -> Self {
        let len = (8 * types.len()).next_power_of_two();
        let collisions = |&shift: &u64| {
            let mut is_taken = vec![false; len];
            let homes = types.iter().map(|&id| home(id, shift, len));
            homes.filter(|&at| mem::replace(&mut is_taken[at], true)).count()
        };
        let shifts = (0..48).step_by(3);
        let perfect = shifts.clone().find(|shift| collisions(shift) == 0);
        let shift = perfect.or_else(|| shifts.min_by_key(collisions)).unwrap_or(0);
        let mut table = vec![Entry::new(TypeId::of::<Vacant>(), 0); len];
        for (number, &id) in types.iter().enumerate() {
            let at = probe(&table, shift, id);
            table[at] = Entry::new(id, number);
        }
        Self(Arc::from_header_and_vec(shift, table))
    }

    pub fn measure(&self, meter: &mut Meter) {
        meter.enter(&*self.0);
    }

    #[inline]
    pub fn get(&self, id: TypeId) -> Option<&Entry> {
        let first = self.0.slice.get(home(id, self.0.header, self.0.slice.len()));
        first.filter(|entry| entry.id == id).or_else(|| self.search(id))
    }

    #[cold]
    fn search(&self, id: TypeId) -> Option<&Entry> {
        Some(&self.0.slice[probe(&self.0.slice, self.0.header, id)]).filter(|entry| entry.id == id)
    }
}

impl Entry {
    fn new(id: TypeId, number: usize) -> Self {
        Self { id, number, signature: Signature::of(number) }
    }
}

/// No component has this type.
struct Vacant;

/// Where `id` is, or else where it would go.
fn probe(table: &[Entry], shift: u64, id: TypeId) -> usize {
    let mut at = home(id, shift, table.len());
    while ![id, TypeId::of::<Vacant>()].contains(&table[at].id) {
        at = (at + 1) & (table.len() - 1);
    }
    at
}

impl Default for TypeTable {
    fn default() -> Self {
        Self::new(&[])
    }
}

/// Where the search for `id` begins, in a table of `len` entries.
#[inline]
fn home(id: TypeId, shift: u64, len: usize) -> usize {
    let mut hasher = PassThrough(0);
    id.hash(&mut hasher);
    (hasher.finish() >> shift) as usize & len.wrapping_sub(1)
}

/// A `TypeId` is a hash already.
struct PassThrough(u64);

impl Hasher for PassThrough {
    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 ^= hash;
    }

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
