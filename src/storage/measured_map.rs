//! A persistent map from `imbl`, with an estimate of the memory that its versions take.
//!
//! `imbl` does not show its nodes, so a meter cannot see which of them two versions share. The map
//! counts its writes instead: the more writes lie between two versions, the fewer nodes they share.
//! Writes to a version that was then dropped count too, so the estimate may be high. After many
//! removals the nodes are emptier than it assumes, so it may also be as low as half.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use imbl::OrdMap;
use uuid::Uuid;

/// The bytes of a node, and how many entries or children it has on average. Both were measured with
/// `imbl` 7.1 and random keys. `tests/api/memory.rs` compares the estimate with real allocations.
const NODE_BYTES: f64 = 420.0;
const NODE_FILL: f64 = 11.0;

/// Maps that were built separately start their clocks this far apart, and so count as sharing
/// nothing.
const CLOCK_SPACING: u64 = 1 << 40;
static NEXT_START: AtomicU64 = AtomicU64::new(0);

/// A map from UUIDs to values of one word. It is read as an [`OrdMap`].
#[derive(Clone)]
pub struct MeasuredMap<V> {
    map: OrdMap<Uuid, V>,
    /// Counts the writes to this map and to all its clones. They share the counter, so no two
    /// versions get the same time, even on different branches. `None` before the first write.
    clock: Option<Arc<AtomicU64>>,
    /// The time of this version's last write.
    time: u64,
}

impl<V: Clone> MeasuredMap<V> {
    pub fn insert(&mut self, key: Uuid, value: V) {
        self.map.insert(key, value);
        self.count_write();
    }

    pub fn remove(&mut self, key: Uuid) {
        self.map.remove(&key);
        self.count_write();
    }

    /// `None` if the map is empty.
    pub fn version(&self) -> Option<MapVersion> {
        (!self.map.is_empty()).then(|| MapVersion { time: self.time, len: self.map.len() })
    }

    fn count_write(&mut self) {
        let start = || Arc::new(NEXT_START.fetch_add(CLOCK_SPACING, Ordering::Relaxed).into());
        self.time = self.clock.get_or_insert_with(start).fetch_add(1, Ordering::Relaxed);
    }
}

impl<V> Default for MeasuredMap<V> {
    fn default() -> Self {
        Self { map: OrdMap::new(), clock: None, time: 0 }
    }
}

impl<V> Deref for MeasuredMap<V> {
    type Target = OrdMap<Uuid, V>;

    fn deref(&self) -> &Self::Target {
        &self.map
    }
}

/// One version of a map. Versions sort by the time of their last write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct MapVersion {
    time: u64,
    len: usize,
}

impl MapVersion {
    /// The expected bytes of the nodes that it does not share with an earlier version.
    fn bytes_beyond(self, earlier: Option<Self>) -> usize {
        let writes = earlier.map_or(CLOCK_SPACING, |earlier| self.time - earlier.time);
        let mut copied = 0.0;
        let mut nodes = self.len as f64;
        // On each level of the tree, each write copies one node at random.
        loop {
            nodes = (nodes / NODE_FILL).ceil();
            copied += nodes * (1.0 - (1.0 - 1.0 / nodes).powf(writes as f64));
            if nodes <= 1.0 {
                return (copied * NODE_BYTES) as usize;
            }
        }
    }
}

/// The versions that a meter holds, in order of time. Each adds to the total only the bytes that it
/// does not share with the version before it.
#[derive(Clone, Default)]
pub struct HeldVersions {
    holders: BTreeMap<MapVersion, u32>,
    bytes: usize,
}

impl HeldVersions {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn hold(&mut self, version: MapVersion) {
        let holders = self.holders.entry(version).or_default();
        *holders += 1;
        if *holders == 1 {
            let [with, without] = self.bytes_around(version);
            self.bytes = self.bytes + with - without;
        }
    }

    pub fn release(&mut self, version: MapVersion) {
        let Some(holders) = self.holders.get_mut(&version) else { return };
        *holders -= 1;
        if *holders == 0 {
            let [with, without] = self.bytes_around(version);
            self.bytes = self.bytes + without - with;
            self.holders.remove(&version);
        }
    }

    /// Holding a version changes only its own share of the total and that of the next version.
    /// Returns the sum of those shares, first with `version` held and then without it.
    fn bytes_around(&self, version: MapVersion) -> [usize; 2] {
        let before = self.holders.range(..version).next_back().map(|(&before, _)| before);
        let after = self.holders.range(version..).nth(1).map(|(&after, _)| after);
        let next_beyond = |earlier| after.map_or(0, |after| after.bytes_beyond(earlier));
        [version.bytes_beyond(before) + next_beyond(Some(version)), next_beyond(before)]
    }
}
