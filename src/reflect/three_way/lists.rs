//! Decides which lists a merge takes item by item.
//!
//! In most lists an item's position changes when another item is inserted, so they are one field.
//! But the position of a *cell* of a `PagedVec` is its identity, as that of a tile in a map is.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::reflect::cbor::{Token, canonical, same};
use crate::reflect::fields::{MAX_SPREAD, is_within, key_path};
use crate::reflect::value::Value;

/// Where a value has lists of cells.
pub enum Cells {
    Nowhere,
    /// At these paths, where the value's type has a `PagedVec`.
    At(Vec<String>),
    /// The type is not known, and files store a `PagedVec` like any other list. So a list counts as
    /// one if it is longer than a matrix, no side has changed its length, and none has moved an
    /// item that the other has changed.
    InLongLists,
}

impl Cells {
    /// Finds the `PagedVec`s in a value that is encoded in
    /// [`Form::Marked`](crate::reflect::cbor::Form::Marked).
    pub fn of_marked(mut marked: &[u8]) -> Self {
        let mut paths = Vec::new();
        find_marked(&mut marked, "", &mut paths);
        Self::At(paths)
    }

    /// The items of the base's, our and their field, if those are lists that can be merged position
    /// by position. That includes a list which holds lists of cells, such as the layers of a map.
    pub(super) fn split<'a>(
        &self,
        path: &str,
        sides: [Option<&'a [u8]>; 3],
    ) -> Option<[Vec<&'a [u8]>; 3]> {
        let (holds_cells, is_paged) = match self {
            Self::Nowhere => return None,
            Self::At(paths) => (
                paths.iter().any(|paged| is_within(paged, path)),
                paths.iter().any(|paged| paged == path),
            ),
            Self::InLongLists => (has_long_list(sides[0]?), false),
        };
        let [base, ours, theirs] = sides.map(|list| items(list.filter(|_| holds_cells)?));
        let lists = [base?, ours?, theirs?];
        let [base, ours, theirs] = &lists;
        let fits = match is_paged {
            true => ends_fit(base, ours, theirs) || ends_fit(base, theirs, ours),
            false => {
                lists.iter().all(|list| list.len() == base.len())
                    && !self.moves_an_edit(base, ours, theirs)
                    && !self.moves_an_edit(base, theirs, ours)
            }
        };
        fits.then_some(lists)
    }

    /// Whether an item that both sides have changed may be merged by its own fields. In a list that
    /// only looks like one of cells, the two may be different items that have come to one position.
    pub(super) fn can_mix(&self, item: &[u8]) -> bool {
        !matches!(self, Self::InLongLists) || has_long_list(item)
    }

    /// Whether `mover` seems to have moved an item that `editor` has changed, so that the change
    /// would land on another item. All three lists have one length.
    fn moves_an_edit(&self, base: &[&[u8]], mover: &[&[u8]], editor: &[&[u8]]) -> bool {
        let [moved, edited] = [mover, editor]
            .map(|side| Vec::from_iter((0..base.len()).filter(|&at| !is_same(base[at], side[at]))));
        if let Some(shifted) = shifted_range(base, mover, &moved)
            && edited.iter().any(|at| shifted.contains(at) && !is_same(mover[*at], editor[*at]))
        {
            return true;
        }
        let disputed = Vec::from_iter(edited.iter().filter(|at| moved.binary_search(at).is_ok()));
        if disputed.is_empty() {
            return false;
        }

        // Otherwise an item has moved if it has left one position and has come to another. That
        // says nothing of a small item which the list has many of, such as a tile of grass.
        let mut counts = HashMap::<Vec<u8>, usize>::new();
        base.iter().for_each(|item| *counts.entry(canonical(item)).or_default() += 1);
        let only_in_mover = moved.iter().filter(|&&at| !is_same(mover[at], editor[at]));
        let arrived = HashSet::<_>::from_iter(only_in_mover.map(|&at| canonical(mover[at])));
        let left = HashSet::<_>::from_iter(moved.iter().map(|&at| canonical(base[at])));
        let has_moved = |item: &[u8]| {
            let key = canonical(item);
            left.contains(&key)
                && arrived.contains(&key)
                && (counts[&key] == 1 || self.can_mix(item))
        };
        disputed.into_iter().any(|&at| has_moved(base[at]) || has_moved(mover[at]))
    }
}

fn has_long_list(value: &[u8]) -> bool {
    Token::all(value).any(|token| matches!(token, Token::List(len) if len > MAX_SPREAD))
}

/// Splits a list into its items. `None` if the value is no list.
fn items(mut value: &[u8]) -> Option<Vec<&[u8]>> {
    let Token::List(len) = Token::take(&mut value) else { return None };
    Some((0..len).map(|_| Token::take_value(&mut value)).collect())
}

/// Whether the end of the list can be as `resized` has it: `other` has left the length alone and
/// has not changed a cell that is cut off, or it has the very same end.
fn ends_fit(base: &[&[u8]], resized: &[&[u8]], other: &[&[u8]]) -> bool {
    let kept = base.len().min(resized.len());
    let ends_like = |list: &[&[u8]]| {
        list.len() == other.len() && (kept..list.len()).all(|at| is_same(list[at], other[at]))
    };
    ends_like(base) || ends_like(resized)
}

/// The range of the `changed` positions, if `side` has each item of that range one place further or
/// back, as after an insertion and a removal. Two changes are too few to tell.
fn shifted_range(
    base: &[&[u8]],
    side: &[&[u8]],
    changed: &[usize],
) -> Option<RangeInclusive<usize>> {
    let &[first, _, .., last] = changed else { return None };
    let is_shifted =
        |from: &[&[u8]], to: &[&[u8]]| (first..last).all(|at| is_same(from[at], to[at + 1]));
    (is_shifted(base, side) || is_shifted(side, base)).then_some(first..=last)
}

fn is_same(first: &[u8], second: &[u8]) -> bool {
    same(Some(first), Some(second))
}

/// Reads the next value, whose path is `path`, and lists the paths of the marked lists in it. It
/// does not look into those.
fn find_marked(input: &mut &[u8], path: &str, paths: &mut Vec<String>) {
    match Token::take(input) {
        Token::Some if matches!(Token::take(&mut &**input), Token::List(_)) => {
            Token::take_value(input);
            paths.push(path.into());
        }
        Token::Some => find_marked(input, path, paths),
        Token::List(len) => {
            (0..len).for_each(|at| find_marked(input, &format!("{path}[{at}]"), paths));
        }
        Token::Map(len) => {
            for _ in 0..len {
                let key = Value::decode(Token::take_value(input));
                find_marked(input, &key_path(path, &key), paths);
            }
        }
        _ => {}
    }
}
