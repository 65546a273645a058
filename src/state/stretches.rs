//! Which indexes have been used, in a few numbers, and which kind of entity they are kept for.
//!
//! The indexes are divided into *stretches*: blocks under [`IdPolicy::ByKind`], and otherwise
//! groups. Each is used from its start, so its *used prefix*, the indexes before the lowest that
//! has never been used, is nearly all that there is to know of it.

use std::ops::Range;

use triomphe::Arc;

use crate::id::{BLOCK_LEN, Group, IdPolicy};
use crate::storage::{Meter, make_mut};

/// The number of a kind that owns blocks, counted from 1, or [`NO_OWNER`].
pub type Owner = u32;
pub const NO_OWNER: Owner = 0;

#[derive(Clone)]
pub struct Stretches {
    /// A stretch has 2 to the power of this many indexes.
    bits: u32,
    /// The lowest index that the policy issues. Those below it belong to no prefix.
    lowest: u32,
    /// The stretches of each group. Those past the end of a list are unused, and have no owner.
    by_group: Vec<Arc<Vec<Stretch>>>,
}

#[derive(Clone, Copy, Default)]
pub struct Stretch {
    /// The length of the used prefix.
    pub used: u32,
    pub owner: Owner,
}

impl Stretches {
    pub fn new(policy: IdPolicy) -> Self {
        let bits = if policy == IdPolicy::ByKind { BLOCK_LEN.ilog2() } else { Group::INDEX_BITS };
        Self { bits, lowest: *policy.indexes().start(), by_group: Vec::new() }
    }

    /// The stretch that contains an index.
    #[inline]
    pub fn get(&self, index: u32) -> Stretch {
        let in_group = self.by_group.get(Group::of(index).number());
        in_group.and_then(|list| list.get(self.position(index))).copied().unwrap_or_default()
    }

    #[inline]
    pub fn get_mut(&mut self, index: u32) -> &mut Stretch {
        let group = Group::of(index).number();
        let position = self.position(index);
        if self.by_group.len() <= group {
            self.by_group.resize(group + 1, Arc::default());
        }
        let list = make_mut(&mut self.by_group[group]);
        if list.len() <= position {
            list.resize(position + 1, Stretch::default());
        }
        &mut list[position]
    }

    /// The indexes of the stretch that contains `index`. The end may be 2³², hence the `u64`.
    #[inline]
    pub fn range(&self, index: u32) -> Range<u64> {
        let first = index >> self.bits << self.bits;
        first.max(self.lowest).into()..u64::from(first) + (1 << self.bits)
    }

    /// The used prefix of the stretch that contains `index`.
    #[inline]
    pub fn prefix(&self, index: u32) -> Range<u64> {
        let first = self.range(index).start;
        first..first + u64::from(self.get(index).used)
    }

    /// The first index of the stretch that contains `index`, and that of each later stretch.
    pub fn from(&self, index: u32) -> impl Iterator<Item = u32> + use<> {
        (index >> self.bits << self.bits..=u32::MAX).step_by(1 << self.bits)
    }

    /// Whether nothing has been noted of a group or of any later one.
    pub fn ends_before(&self, group: Group) -> bool {
        self.by_group.len() <= group.number()
    }

    /// The indexes that are in the used prefixes of just one of the two, which have the same
    /// policy.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u32> {
        let groups = (0..=u8::MAX).take(self.by_group.len().max(other.by_group.len()));
        let stretches = groups.map(Group::new).flat_map(move |group| {
            let lists = [self, other].map(|all| all.by_group.get(group.number()));
            let count = match lists {
                [Some(ours), Some(theirs)] if Arc::ptr_eq(ours, theirs) => 0,
                _ => lists.into_iter().flatten().map(|list| list.len()).max().unwrap_or(0),
            };
            self.from(group.first_index()).take(count)
        });
        stretches.flat_map(move |first| {
            let [ours, theirs] = [self, other].map(|all| all.prefix(first).end);
            (ours.min(theirs)..ours.max(theirs)).map(|index| index as u32)
        })
    }

    pub fn measure(&self, meter: &mut Meter) {
        meter.add(self.by_group.capacity() * size_of::<usize>());
        for list in &self.by_group {
            if meter.enter(&**list) {
                meter.add(list.capacity() * size_of::<Stretch>());
            }
        }
    }

    #[cfg(test)]
    pub fn count_owned(&self) -> usize {
        let all = self.by_group.iter().flat_map(|list| list.iter());
        all.filter(|stretch| stretch.owner != NO_OWNER).count()
    }

    /// Where the stretch of an index lies in the list of its group.
    #[inline]
    fn position(&self, index: u32) -> usize {
        ((index - Group::of(index).first_index()) >> self.bits) as usize
    }
}
