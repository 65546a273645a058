//! Writes the values that contain paged lists. It finds the lists while it encodes a value, and
//! encodes only the pages that have changed.
//!
//! A *paged list* is a long `PagedVec`, whose items lie in pages of 128. For each list, a block of
//! a recording gets an *edit*: the list of the value's previous state to start from (the *base*),
//! and the pages to replace. The *owner* of a value is its entity, or the world for a resource.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use twox_hash::XxHash3_128;

use super::splice::{begin_edit, splice};
use crate::files::delta::{Bytes, ListEdit, ListValue};
use crate::id::{Key, PAGE_LEN};
use crate::paged::exchange::{List, PageEdit, with_edits};
use crate::paged::page_indexes;
use crate::reflect::cbor::{EDIT_MARK, Form, Token};
use crate::reflect::{Encodable, FileErrorKind, RegisteredType, Result};
use crate::storage::AnyValue;

/// The values with paged lists that have been written since the last keyframe.
#[derive(Default)]
pub struct ListWriter {
    /// For each component name, its version and its values by owner.
    by_name: BTreeMap<String, (u32, BTreeMap<Key, WrittenValue>)>,
    /// What the current block has to say about these values. The caller takes it after each block.
    pub changes: Vec<ListValue<'static>>,
}

/// A value as it was last written.
#[derive(Default)]
struct WrittenValue {
    /// The encoding before, between and after the lists.
    pieces: Vec<Bytes<'static>>,
    lists: Vec<List>,
    /// For each list, the hash of each encoded page. The hashes tell a page that has changed from
    /// one that was merely copied.
    hashes: Vec<Vec<u128>>,
}

/// A paged list that the encoder has found in a value.
struct FoundList {
    list: List,
    /// The position of the list that this one derives from, in the value as it was last written.
    base: Option<usize>,
    /// The numbers of the pages that the list does not share with its base.
    pages: Vec<usize>,
}

/// The new encoding of a value, split at its paged lists.
struct NewValue<'a> {
    /// The encoding before, between and after the lists.
    pieces: Vec<Bytes<'static>>,
    lists: Vec<FoundList>,
    /// For each list, the encoded items of each of its unshared pages.
    items: Vec<Vec<&'a [u8]>>,
}

impl ListWriter {
    /// Forgets the values of `owners`, and tells readers to do the same. With `only`, it forgets
    /// just the values of that component name.
    pub fn forget(&mut self, only: Option<&str>, owners: impl Iterator<Item = Key> + Clone) {
        for (name, (version, by_owner)) in &mut self.by_name {
            if only.is_none_or(|only| only == name) {
                for owner in owners.clone().filter(|owner| by_owner.remove(owner).is_some()) {
                    self.changes.push((name.clone().into(), *version, owner.0, vec![], vec![]));
                }
            }
        }
    }

    /// Encodes an owner's new value, which is `None` if the value was removed.
    ///
    /// If the value has paged lists, this adds to `changes` and returns `false`. Otherwise it
    /// appends the value, if any, to `out` and returns `true`: the change belongs in an ordinary
    /// section of the block's delta.
    pub fn encode(
        &mut self,
        (name, version, owner): (&str, u32, Key),
        value: Option<Encodable>,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<bool> {
        let mut old = match self.by_name.get_mut(name) {
            Some((known, by_owner)) if *known == version => {
                by_owner.remove(&owner).unwrap_or_default()
            }
            _ => WrittenValue::default(),
        };
        let change = |pieces, edits| (name.to_owned().into(), version, owner.0, pieces, edits);
        if let Some(Encodable::Typed(entry, value)) = value {
            let start = out.len();
            let finder = RefCell::new(ListFinder::new(&old));
            let pick_pages = |list| finder.borrow_mut().add(list);
            entry.codec.encode_as(&Form::Paged(&pick_pages), value, out, depth)?;
            let found = finder.into_inner().found;
            if !found.is_empty() {
                let encoded = out.split_off(start);
                let new = NewValue::split(&encoded, found)?;
                new.verify(&old, entry, value, depth)?;
                // From here on, `old` holds the new value.
                if let Some(edits) = old.update(new) {
                    self.changes.push(change(old.pieces.clone(), edits));
                }
                let (_, by_owner) = self.by_name.entry(name.into()).or_insert((version, [].into()));
                by_owner.insert(owner, old);
                return Ok(false);
            }
        } else if let Some(value) = value {
            value.encode(out, depth)?;
        }
        // The value no longer has paged lists, so readers must forget the old ones.
        if !old.lists.is_empty() {
            self.changes.push(change(Vec::new(), Vec::new()));
        }
        Ok(true)
    }
}

impl WrittenValue {
    /// Replaces this value by `new`. Returns an edit for each list, or `None` if nothing has
    /// changed.
    fn update(&mut self, new: NewValue) -> Option<Vec<ListEdit<'static>>> {
        let mut old = mem::replace(self, Self { pieces: new.pieces, ..Self::default() });
        let mut edits = Vec::new();
        let mut is_same = self.pieces == old.pieces;
        for (position, FoundList { list, base, pages }) in new.lists.into_iter().enumerate() {
            let len = list.item_count();
            let mut hashes = base.map_or(Vec::new(), |base| mem::take(&mut old.hashes[base]));
            hashes.resize(len.div_ceil(PAGE_LEN), 0);
            let mut changed = Vec::new();
            for (number, items) in pages.into_iter().zip(&new.items[position]) {
                let hash = XxHash3_128::oneshot(items);
                if mem::replace(&mut hashes[number], hash) != hash {
                    changed.push((number, Bytes(items.to_vec().into())));
                }
            }
            is_same &= changed.is_empty()
                && base == Some(position)
                && old.lists[position].item_count() == len;
            edits.push((len, base, changed));
            self.lists.push(list);
            self.hashes.push(hashes);
        }
        (!is_same).then_some(edits)
    }
}

/// Collects the lists of a value as the encoder finds them, and matches each with a *base*: a list
/// that the value had when it was last written. No base is used twice.
struct ListFinder<'a> {
    old: &'a WrittenValue,
    /// The position of each old list, by its address in memory.
    by_address: HashMap<usize, usize>,
    /// The positions that have been used as a base.
    taken: HashSet<usize>,
    /// The position after that of the last match.
    next: usize,
    found: Vec<FoundList>,
}

impl<'a> ListFinder<'a> {
    fn new(old: &'a WrittenValue) -> Self {
        let by_address = old.lists.iter().map(|list| list.address()).zip(0..).collect();
        Self { old, by_address, taken: HashSet::new(), next: 0, found: Vec::new() }
    }

    /// Notes a list, and returns the numbers of the pages that have to be encoded.
    fn add(&mut self, list: List) -> Vec<usize> {
        // An untouched list is recognised by its address, even if it has moved within the value.
        // Any other list probably derives from the old list after the last match.
        let position = self.by_address.get(&list.address()).copied().unwrap_or(self.next);
        self.next = position + 1;
        let is_free = position < self.old.lists.len() && self.taken.insert(position);
        let base = is_free.then_some(position);
        let pages = list.pages_not_in(base.map(|base| &self.old.lists[base]));
        self.found.push(FoundList { list, base, pages: pages.clone() });
        pages
    }
}

impl<'a> NewValue<'a> {
    /// Splits an encoding in [`Form::Paged`], in which each of the `lists` is a map from
    /// [`EDIT_MARK`] to the items of its unshared pages.
    fn split(encoded: &'a [u8], lists: Vec<FoundList>) -> Result<Self> {
        let mut pieces = Vec::new();
        let mut items = Vec::new();
        let mut rest = encoded;
        let consumed = |start: &'a [u8], rest: &[u8]| &start[..start.len() - rest.len()];
        for found in &lists {
            // Go token by token, since the mark's byte may also occur inside a number or a string.
            let start = rest;
            while rest.get(1) != Some(&EDIT_MARK) || Token::take(&mut &*rest) != Token::Map(1) {
                Token::take(&mut rest);
            }
            pieces.push(Bytes(consumed(start, rest).to_vec().into()));
            // Skip the head of the map, and the mark.
            rest = &rest[2..];
            let lens =
                found.pages.iter().map(|&page| page_indexes(page, found.list.item_count()).len());
            if Token::take(&mut rest) != Token::List(lens.clone().sum()) {
                let cause = "its `Serialize` adds to a `PagedVec`";
                return Err(FileErrorKind::Unsavable.because(cause));
            }
            let mut pages = Vec::new();
            for len in lens {
                let start = rest;
                for _ in 0..len {
                    Token::take_value(&mut rest);
                }
                pages.push(consumed(start, rest));
            }
            items.push(pages);
        }
        pieces.push(Bytes(rest.to_vec().into()));
        Ok(Self { pieces, lists, items })
    }

    /// Fails unless `value`, which this is the encoding of, survives a round trip. That costs only
    /// the unshared pages if the type reads each list as a `PagedVec`, and otherwise all of them.
    fn verify(
        &self,
        old: &WrittenValue,
        entry: &RegisteredType,
        value: &dyn AnyValue,
        depth: usize,
    ) -> Result<()> {
        let edits = Vec::from_iter(self.lists.iter().map(|FoundList { list, base, pages }| {
            PageEdit::new(
                base.map(|base| old.lists[base].clone()),
                list.item_count(),
                pages.clone(),
            )
        }));
        let bytes = splice(&self.pieces, |at, out| {
            begin_edit(at, &edits[at], out);
            self.items[at].iter().for_each(|items| out.extend_from_slice(items));
        });
        // An edit nests one level deeper than the list that it stands for.
        let verify = || entry.codec.verify(value, &bytes, depth.saturating_add(1));
        if let Some((Ok(()), _)) = with_edits(edits, verify) {
            return Ok(());
        }
        // A reader would fall back on the ordinary encoding, so check that.
        entry.codec.verify(value, &Encodable::Typed(entry, value).bytes(depth)?, depth)
    }
}
