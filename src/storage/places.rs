//! Finds the place of a type in a list.

use std::any::TypeId;
use std::hash::{Hash, Hasher};

use triomphe::Arc;

use super::meter::Meter;

/// An immutable hash table with linear probing, at most a quarter full.
///
/// Every edit by id starts here. With the hash worked out at compile time a hit takes a mask and a
/// comparison, which is several times quicker than a `HashMap`.
#[derive(Clone)]
pub struct Places(Arc<[Option<(TypeId, u32)>]>);

impl Places {
    pub fn new(types: impl ExactSizeIterator<Item = TypeId>) -> Self {
        let mut table = vec![None; (4 * types.len()).next_power_of_two()];
        let last = table.len() - 1;
        for (id, place) in types.zip(0..) {
            let mut at = hash(id) & last;
            while table[at].is_some() {
                at = (at + 1) & last;
            }
            table[at] = Some((id, place));
        }
        Self(table.into())
    }

    pub fn measure(&self, meter: &mut Meter) {
        meter.enter(&*self.0);
    }

    #[inline]
    pub fn get(&self, id: TypeId) -> Option<usize> {
        let mut at = hash(id);
        loop {
            let (found, place) = self.0[at & (self.0.len() - 1)]?;
            if found == id {
                return Some(place as usize);
            }
            at = at.wrapping_add(1);
        }
    }
}

impl Default for Places {
    fn default() -> Self {
        Self::new([].into_iter())
    }
}

#[inline]
fn hash(id: TypeId) -> usize {
    let mut hasher = PassThrough(0);
    id.hash(&mut hasher);
    hasher.finish() as usize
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
