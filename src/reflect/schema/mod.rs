//! The layout of a type, as far as a fingerprint depends on it: names, order and widths.
//!
//! It is found without a value, by letting the type's `Deserialize` ask for what it expects. Each
//! run follows one path into the type, and stops there.

mod filler;
mod probe;

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

use self::probe::Probe;

/// Of a type with more parts than this, the deeper ones are left out.
const MAX_PARTS: usize = 4096;

/// A hash for each part of a type. A new variant adds hashes, and changes none.
#[derive(Clone, Default)]
pub struct Schema(BTreeSet<u32>);

impl Schema {
    pub fn of<T: DeserializeOwned>() -> Self {
        // Every run ends in an error, on purpose.
        Self::explore(&|probe| _ = T::deserialize(probe))
    }

    fn explore(run: &dyn Fn(&mut Probe)) -> Self {
        let mut schema = Self::default();
        let mut paths = vec![Vec::new()];
        let mut next = 0;
        while let Some(path) = paths.get(next).filter(|_| next < MAX_PARTS).cloned() {
            let mut probe = Probe::new(&path);
            run(&mut probe);
            schema = schema.with(&probe.trail);
            paths.extend((0..probe.children).map(|child| [&path[..], &[child]].concat()));
            next += 1;
        }
        schema
    }

    /// Adds one more fact about the type.
    pub fn with(mut self, fact: &str) -> Self {
        self.0.insert(XxHash3_128::oneshot(fact.as_bytes()) as u32);
        self
    }

    /// Whether each part of `older` is the same here.
    pub fn extends(&self, older: &Self) -> bool {
        self.0.is_superset(&older.0)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|hash| hash.to_le_bytes()).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }
}
