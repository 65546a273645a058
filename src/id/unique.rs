//! Issues unique ids, from counters that all worlds of a process share.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{BLOCK_LEN, EntityId, Group, MAX_INDEX, ORIGIN_SHIFT, Origin, guid};

/// The groups share 2⁶¹ indexes equally, which is how many are sure to follow [`START`]. In each
/// group, single ids count up from the start, and blocks from the middle.
const IDS_PER_GROUP: u64 = (1 << (ORIGIN_SHIFT - 1)) / Group::COUNT as u64;
/// A thread gives a kind blocks of its own after this many spawns, so that the few entities of one
/// short sitting in an editor stay together.
const SPAWNS_BEFORE_A_BLOCK: usize = 128;
/// A thread forgets its kinds when it has this many.
const MAX_KINDS: usize = 1024;

/// Random, so that different processes issue different ids. It is the start of a block.
static START: LazyLock<u64> = LazyLock::new(|| {
    let random = u64::from_le_bytes(guid::random()) & (MAX_INDEX >> 1);
    random - random % BLOCK_LEN as u64
});
/// How many single ids each group has issued.
static SINGLES: [AtomicU64; Group::COUNT] = [const { AtomicU64::new(0) }; Group::COUNT];
/// How many blocks each group has issued.
static BLOCKS: [AtomicU64; Group::COUNT] = [const { AtomicU64::new(0) }; Group::COUNT];

thread_local! {
    static KINDS: RefCell<HashMap<(Group, u64), KindOfThread>> = RefCell::default();
}

/// What one thread has spawned of one kind.
#[derive(Default)]
struct KindOfThread {
    /// How many single ids it has taken.
    singles: usize,
    /// The indexes that are left of its last block.
    left: Range<u64>,
}

impl EntityId {
    /// Issues the next unique id of `group`.
    pub(crate) fn unique(group: Group) -> Self {
        let issued = SINGLES[group.number()].fetch_add(1, Ordering::Relaxed);
        Self::from_parts(Origin::Unique, first_index(group) + issued)
    }

    /// Issues a unique id of `group` that lies beside the others of its kind. `kind` is any number
    /// that tells kinds apart.
    pub(crate) fn unique_of_kind(group: Group, kind: u64) -> Self {
        let in_block = KINDS.try_with(|kinds| {
            let mut kinds = kinds.borrow_mut();
            if kinds.len() >= MAX_KINDS {
                kinds.clear();
            }
            kinds.entry((group, kind)).or_default().next_in_block(group)
        });
        match in_block {
            Ok(Some(index)) => Self::from_parts(Origin::Unique, index),
            _ => Self::unique(group),
        }
    }
}

impl KindOfThread {
    /// The next index in the kind's own block, or `None` if it is to take a single id.
    fn next_in_block(&mut self, group: Group) -> Option<u64> {
        if self.singles < SPAWNS_BEFORE_A_BLOCK {
            self.singles += 1;
            return None;
        }
        if self.left.is_empty() {
            let issued = BLOCKS[group.number()].fetch_add(1, Ordering::Relaxed);
            let first = first_index(group) + IDS_PER_GROUP / 2 + issued * BLOCK_LEN as u64;
            self.left = first..first + BLOCK_LEN as u64;
        }
        self.left.next()
    }
}

fn first_index(group: Group) -> u64 {
    *START + group.number() as u64 * IDS_PER_GROUP
}
