//! The schema of a type: the names, order and widths that its values' fingerprints (the hashes that
//! detect a desync) depend on. A replay file stores schemas, to tell whether its fingerprints are
//! still comparable.
//!
//! A schema is found without a value, by watching what the type's `Deserialize` asks for. The type
//! is seen as a tree of *parts*, whose children are fields, items or variants. Each call of
//! `deserialize` follows one path from the root to a part, and is aborted there.

mod filler;
mod probe;

use std::collections::{BTreeSet, VecDeque};

use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

use self::probe::Probe;

/// The most parts that are explored, since each costs a call of `deserialize`. In a larger type,
/// the deepest parts are left out.
const MAX_PARTS: usize = 4096;

/// A set with one hash for each part of a type. Adding an enum variant adds hashes, and changes
/// none.
#[derive(Clone, Default)]
pub struct Schema(BTreeSet<u32>);

impl Schema {
    pub fn of<T: DeserializeOwned>() -> Self {
        // Every run ends in an error, on purpose.
        Self::explore(&|probe| _ = T::deserialize(probe))
    }

    /// Explores every part, breadth first. `run` deserializes the type from the probe that it is
    /// given. It is not generic, so that it is compiled only once.
    fn explore(run: &dyn Fn(&mut Probe)) -> Self {
        let mut schema = Self::default();
        // A path lists the index of the child to enter at each level.
        let mut paths = VecDeque::from([Vec::new()]);
        for _ in 0..MAX_PARTS {
            let Some(path) = paths.pop_front() else { break };
            let mut probe = Probe::new(&path);
            run(&mut probe);
            // The trail describes the path from the root to this part, and the part itself.
            schema = schema.with(&probe.trail);
            paths.extend((0..probe.children).map(|child| [&path[..], &[child]].concat()));
        }
        schema
    }

    /// Adds the hash of one more fact about the type.
    pub fn with(mut self, fact: &str) -> Self {
        self.0.insert(XxHash3_128::oneshot(fact.as_bytes()) as u32);
        self
    }

    /// Whether every part of `older` is unchanged in this schema. Values of the older type then
    /// still have the same fingerprints.
    pub fn extends(&self, older: &Self) -> bool {
        self.0.is_superset(&older.0)
    }

    /// The hashes in ascending order, as four little-endian bytes each.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|hash| hash.to_le_bytes()).collect()
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }
}
