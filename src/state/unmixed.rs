//! A hasher for what is a hash already, such as a `TypeId`.

use std::hash::{BuildHasherDefault, Hasher};

pub type BuildUnmixed = BuildHasherDefault<Unmixed>;

#[derive(Default)]
pub struct Unmixed(u64);

impl Hasher for Unmixed {
    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 ^= hash;
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.0 = self.0.rotate_left(8) ^ u64::from(byte));
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
