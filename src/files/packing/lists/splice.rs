//! Puts a value together from its lists and the pieces around them.

use std::ops::Deref;

use crate::id::PAGE_LEN;
use crate::paged::exchange::Edit;
use crate::reflect::cbor::Token;

/// There is one more piece than there are lists, and `list` writes that of a position.
pub fn splice(
    pieces: &[impl Deref<Target = [u8]>],
    mut list: impl FnMut(usize, &mut Vec<u8>),
) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (position, piece) in pieces.iter().enumerate() {
        if let Some(before) = position.checked_sub(1) {
            list(before, &mut bytes);
        }
        bytes.extend_from_slice(piece);
    }
    bytes
}

/// Writes what stands for a list in the input of its edit. `pages` are the edit's, encoded.
pub fn write_edit<'a>(
    position: usize,
    edit: &Edit,
    pages: impl Iterator<Item = &'a [u8]>,
    out: &mut Vec<u8>,
) {
    Token::Map(1).write(out);
    Token::Unsigned(position as u128).write(out);
    Token::List(edit.pages.iter().map(|&it| page_len(it, edit.item_count)).sum()).write(out);
    pages.for_each(|items| out.extend_from_slice(items));
}

/// How many of a list's items lie in one of its pages.
pub fn page_len(number: usize, item_count: usize) -> usize {
    PAGE_LEN.min(item_count - number * PAGE_LEN)
}
