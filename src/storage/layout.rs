//! When the inline values of a block change their layout.
//!
//! Nothing here knows the type of the values, so it is compiled once and not for each type.

use std::ops::Range;

use super::masks::Masks;
use super::slice::distance;
use crate::id::BLOCK_LEN;

/// Values are spread once they would fill one place in this many, and are at least [`MIN_SPREAD`].
const SPREADS_AT: usize = 4;
/// They stay so down to one in this many. The gap stops a block from converting back and forth.
pub const STAYS_SPREAD_AT: usize = 32;
/// But a list that has to be copied anyway is packed instead if it is emptier than this.
const IS_COPIED_AT: usize = 8;
/// A list takes more allocations than a packed page, so a few values are not worth one.
const MIN_SPREAD: usize = 8;
/// A shared list is copied once it has an edit beside it for every this many of its bytes,
/// whichever versions made them. That bounds the memory for each kept edit, and how much edits slow
/// down a query.
const BYTES_PER_EDIT: usize = 256;
/// An edit takes about as long as copying this many bytes. So a list is also copied once the edits
/// of one version have cost as much as the copy.
const BYTES_PER_RECENT_EDIT: usize = 768;
/// A list that is [busy](ListOutline::is_busy) is copied after this many edits in one version.
const RECENT_EDITS_IF_BUSY: usize = 2;
/// A shared list of up to this size takes no edits, and is copied at once.
const SMALL_BYTES: usize = 2048;

/// What the choice of a layout needs to know of a block's list.
pub struct ListOutline {
    pub keys: Range<u64>,
    /// The size of one value.
    pub width: usize,
    pub is_shared: bool,
    /// Whether the list was last copied because one version made many single writes to it.
    pub is_busy: bool,
    /// How many edits lie beside it, and how many of those this version has added.
    pub edits: [usize; 2],
}

/// The one layout that suits a block's values.
pub enum Layout {
    /// The list that they have, once it is unshared and the edits are in it.
    OldList {
        is_busy: bool,
    },
    /// A new list for these keys.
    NewList(Range<u64>),
    Packed,
}

impl ListOutline {
    /// How many more edits may be packed beside the list. It is 0 unless that is shared.
    pub fn room_for_edits(&self) -> usize {
        let [in_all, recently] = self.edit_allowances();
        if self.is_shared { in_all.min(recently) } else { 0 }
    }

    /// How many more edits the list takes in all, and how many more in this version.
    fn edit_allowances(&self) -> [usize; 2] {
        let bytes = (self.keys.end - self.keys.start) as usize * self.width;
        let bytes = if bytes > SMALL_BYTES { bytes } else { 0 };
        let recent =
            if self.is_busy { RECENT_EDITS_IF_BUSY } else { bytes / BYTES_PER_RECENT_EDIT };
        let [count, added] = self.edits;
        [(bytes / BYTES_PER_EDIT).saturating_sub(count), recent.saturating_sub(added)]
    }
}

impl Layout {
    /// For a block with these masks and this list, whose values have `width` bytes.
    pub fn choose(masks: &Masks, list: Option<ListOutline>, width: usize) -> Self {
        let count = masks.count();
        let emptiest = match &list {
            None if count < MIN_SPREAD && width > 0 => return Self::Packed,
            None => SPREADS_AT,
            Some(list) if list.is_shared => IS_COPIED_AT,
            Some(_) => STAYS_SPREAD_AT,
        };
        let keys = masks.extent();
        let fills = |first: u64, end: u64| fills_one_in(emptiest, count, first..end, width);
        if let Some(list) = list
            && list.keys.start <= keys.start
            && fills(list.keys.start, list.keys.end.max(keys.end))
        {
            // The list is busy if the edits of this version force the copy, and not if those of
            // many versions do. A copy for any other reason, such as a query, tells nothing.
            let is_busy = match list.edit_allowances() {
                [_, 0] => true,
                [0, _] => false,
                _ => list.is_busy,
            };
            return Self::OldList { is_busy };
        }
        // A list cannot grow downwards, so a new one begins with its block if it can.
        let starts = [keys.start - keys.start % BLOCK_LEN as u64, keys.start];
        let first = starts.into_iter().find(|&first| fills(first, keys.end));
        first.map_or(Self::Packed, |first| Self::NewList(first..keys.end))
    }
}

/// Whether `count` values of `width` bytes fill at least one place in `places` of a list for these
/// keys.
#[inline]
pub fn fills_one_in(places: usize, count: usize, keys: Range<u64>, width: usize) -> bool {
    width == 0 || distance(keys.start, keys.end) <= count * places
}
