//! Joins two forks of a column, *ours* and *theirs*, which both come from a *base*.
//!
//! What only one side has written is found by its address, and is taken without a comparison. But
//! which values a write unshares depends on their layout, and the result must not. So it is defined
//! by the values alone:
//!
//! 1. A side whose value is unequal to the base's wins. If both are, they must equal each other.
//! 2. Otherwise the first side wins whose value prints unlike the base's, as `-0.0` does beside
//!    `0.0`.
//!
//! Only an edit that neither `==` nor `Debug` shows is outside this rule. It cannot be seen, so it
//! is lost wherever values have to be compared.

use std::fmt::Write;

use super::erased::{AnyColumn, AnyValue, Likeness};
use super::mask::Mask;
use crate::component::print_alike;
use crate::id::{BLOCK_PAGES, Key};

impl dyn AnyColumn {
    /// Makes the changes from `base` to `theirs` in this column. Fails, half done, with the lowest
    /// key to which the sides have given different values.
    pub fn join(&mut self, base: &Self, theirs: &Self) -> Result<(), Key> {
        let pages = Vec::from_iter(theirs.tree().unshared(base));
        let block_of = |page: u64| page / BLOCK_PAGES as u64;
        for pages in pages.chunk_by(|&a, &b| block_of(a) == block_of(b)) {
            if !self.take_block_if_unwritten(base, theirs, block_of(pages[0])) {
                for &number in pages {
                    let offsets = offsets_to_take([base, self, theirs], number)?;
                    self.take_values(theirs, number, offsets);
                }
            }
        }
        Ok(())
    }
}

/// The offsets of a page at which the result has their value.
fn offsets_to_take(sides: [&dyn AnyColumn; 3], number: u64) -> Result<Mask, Key> {
    let [base, ours, theirs] = sides;
    let unlike = |a: &dyn AnyColumn, b: &dyn AnyColumn, likeness| {
        (a.mask(number) ^ b.mask(number)) | a.offsets_unlike(b, number, likeness)
    };
    let we_unshared = unlike(base, ours, Likeness::Shared);
    let they_unshared = unlike(base, theirs, Likeness::Shared);
    let only_theirs = they_unshared & !we_unshared;
    let both = they_unshared & we_unshared;
    if both.is_empty() {
        return Ok(only_theirs);
    }
    let we_changed = both & unlike(base, ours, Likeness::Equal);
    let they_changed = both & unlike(base, theirs, Likeness::Equal);
    if !(we_changed & they_changed).is_empty() {
        let disputed = we_changed & they_changed & unlike(ours, theirs, Likeness::Equal);
        if !disputed.is_empty() {
            return Err(Key::new(number, disputed.lowest()));
        }
    }
    let all_equal = both & !we_changed & !they_changed;
    Ok(only_theirs | (they_changed & !we_changed) | their_ignored_edits(sides, number, all_equal))
}

/// Those `offsets`, at which all three sides have equal values, where their side alone has made an
/// edit that `==` ignores.
fn their_ignored_edits(sides: [&dyn AnyColumn; 3], number: u64, offsets: Mask) -> Mask {
    let [_, ours, theirs] = sides;
    // Such edits are rare, so the whole page is first printed in one go.
    let print = |side: &dyn AnyColumn| {
        let mut text = String::with_capacity(32 * offsets.len());
        offsets.keys(number).filter_map(|key| side.get_any(key)).for_each(|value| {
            _ = write!(text, "{value:?}\0");
        });
        text
    };
    if print(ours) == print(theirs) {
        return Mask::EMPTY;
    }
    Mask::from_fn(|offset| {
        offsets.contains(offset)
            && takes_theirs(sides.map(|side| side.get_any(Key::new(number, offset)))) == Some(true)
    })
}

/// The rule for a single value: whether the result has their value, or `None` if the sides have
/// different ones. The sides are the base, ours and theirs.
pub fn takes_theirs([base, ours, theirs]: [Option<&dyn AnyValue>; 3]) -> Option<bool> {
    let are_alike = |a: Option<&dyn AnyValue>, b: Option<&dyn AnyValue>, likeness: Likeness| {
        a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| likeness.holds_for(a, b))
    };
    if are_alike(base, theirs, Likeness::Shared) {
        return Some(false);
    }
    if are_alike(base, ours, Likeness::Shared) {
        return Some(true);
    }
    match [ours, theirs].map(|side| are_alike(base, side, Likeness::Equal)) {
        [true, true] => Some(print_alike(&base, &ours)),
        [false, false] => are_alike(ours, theirs, Likeness::Equal).then_some(false),
        [is_ours_unchanged, _] => Some(is_ours_unchanged),
    }
}
