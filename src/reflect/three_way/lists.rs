//! Decides which lists a merge takes item by item.
//!
//! In most lists an item's position changes when another item is inserted, so they are one field.
//! But the position of a *cell* of a `PagedVec` is its identity, as that of a tile in a map is.

use std::collections::HashMap;

use crate::reflect::cbor::{Token, canonical, same};
use crate::reflect::fields::{MAX_SPREAD, is_within, key_path};
use crate::reflect::value::Value;

/// Where a value has lists of cells.
pub enum Cells {
    Nowhere,
    /// At these paths, where the value's type has a `PagedVec`.
    At(Vec<String>),
    /// The type is not known, and files store a `PagedVec` like any other list. So a list counts as
    /// one if it is longer than a matrix, and no side has changed its length or moved its items.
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
        let is_in_place = |side: &Vec<_>| side.len() == base.len() && !has_moved_items(base, side);
        let fits = match is_paged {
            true => ends_fit(base, ours, theirs) || ends_fit(base, theirs, ours),
            false => is_in_place(ours) && is_in_place(theirs),
        };
        fits.then_some(lists)
    }

    /// Whether an item that both sides have changed may be merged by its own fields. In a list that
    /// only looks like one of cells, the two may be different items that have come to one position.
    pub(super) fn can_mix(&self, item: &[u8]) -> bool {
        !matches!(self, Self::InLongLists) || has_long_list(item)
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
        let is_same = |at: usize| same(Some(list[at]), Some(other[at]));
        list.len() == other.len() && (kept..list.len()).all(is_same)
    };
    ends_like(base) || ends_like(resized)
}

/// Whether `side` looks like `base` with its items in another order. Then the changed positions have
/// nearly the same items as before, apart from an item that was inserted and one that was edited.
fn has_moved_items(base: &[&[u8]], side: &[&[u8]]) -> bool {
    let changed = base.iter().zip(side).filter(|(old, new)| !same(Some(old), Some(new)));
    // For each item, how many more of it the changed positions had than they have.
    let mut balance = HashMap::<Vec<u8>, isize>::new();
    let mut count = 0;
    for (old, new) in changed {
        *balance.entry(canonical(old)).or_default() += 1;
        *balance.entry(canonical(new)).or_default() -= 1;
        count += 1;
    }
    let replaced = balance.into_values().filter(|&more| more > 0).sum::<isize>();
    replaced <= 2 && count > 2 * replaced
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
