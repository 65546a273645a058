//! Reassembles the encoding of a value from its paged lists and the pieces around them.
//!
//! A *paged list* is a long `PagedVec`, and the *pieces* are the bytes before, between and after
//! the lists. An *edit* makes a list from an earlier one by replacing some of its pages.

use crate::files::delta::Bytes;
use crate::paged::exchange::PageEdit;
use crate::paged::page_indexes;
use crate::reflect::cbor::Token;

/// Joins the pieces, of which there must be at least one. Between each two it calls `write_list`
/// with the position of the list that belongs there.
pub fn splice(pieces: &[Bytes], mut write_list: impl FnMut(usize, &mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = pieces[0].to_vec();
    for (position, piece) in pieces[1..].iter().enumerate() {
        write_list(position, &mut bytes);
        bytes.extend_from_slice(piece);
    }
    bytes
}

/// Begins the form in which a `PagedVec` deserializes an edit instead of all its items: a map from
/// the edit's position to a list. The caller must then append the items of the edit's pages.
pub fn begin_edit(position: usize, edit: &PageEdit, out: &mut Vec<u8>) {
    Token::Map(1).write(out);
    Token::Unsigned(position as u128).write(out);
    Token::List(edit.pages.iter().map(|&page| page_indexes(page, edit.item_count).len()).sum())
        .write(out);
}
