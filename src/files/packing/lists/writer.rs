//! Finds the paged lists in a value, and the pages of those that have changed.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use twox_hash::XxHash3_128;

use super::splice::{page_len, splice, write_edit};
use crate::files::delta::{Bytes, ListEdit, ListValue};
use crate::id::{Key, PAGE_LEN};
use crate::paged::exchange::{Edit, List, with_edits};
use crate::reflect::cbor::{EDIT_MARK, Form, Token};
use crate::reflect::{Encodable, FileErrorKind, RegisteredType, Registry, Result};
use crate::storage::AnyValue;

/// The values with lists that have been written since the keyframe, by name.
#[derive(Default)]
pub struct ListWriter(BTreeMap<String, Named>);

#[derive(Default)]
struct Named {
    version: u32,
    by_owner: BTreeMap<Key, Written>,
}

#[derive(Default)]
struct Written {
    pieces: Vec<Bytes<'static>>,
    /// Each with the hashes of its pages, which tell a page that was copied from one that changed.
    lists: Vec<(List, Vec<u128>)>,
}

/// A list that the encoder has met.
struct Met {
    list: List,
    /// The position of the list that it came from, in the value as it was last written.
    base: Option<usize>,
    /// Those that it does not share with that one.
    pages: Vec<usize>,
}

impl ListWriter {
    /// Lets go of the values of these owners, under one name or else under all.
    pub fn forget(
        &mut self,
        only: Option<&str>,
        owners: impl Iterator<Item = Key> + Clone,
        changed: &mut Vec<ListValue>,
    ) {
        for (name, Named { version, by_owner }) in &mut self.0 {
            if only.is_none_or(|only| only == name) {
                let held = owners.clone().filter(|owner| by_owner.remove(owner).is_some());
                changed
                    .extend(held.map(|it| (name.clone().into(), *version, it.0, vec![], vec![])));
            }
        }
    }

    /// Takes in a value, or its absence. One without paged lists is appended to `out`, and then
    /// this returns `true`.
    pub fn encode(
        &mut self,
        registry: &Registry,
        (name, version, owner): (&str, u32, Key),
        value: Option<Encodable>,
        out: &mut Vec<u8>,
        changed: &mut Vec<ListValue>,
    ) -> Result<bool> {
        let depth = registry.limits.depth;
        let start = out.len();
        let named = self.0.get_mut(name).filter(|it| it.version == version);
        let old = named.and_then(|it| it.by_owner.remove(&owner)).unwrap_or_default();
        let mut report = |pieces, lists| {
            changed.push((name.to_owned().into(), version, owner.0, pieces, lists));
        };
        if let Some(Encodable::Typed(entry, value)) = value {
            let met = old.encode(entry, value, out, depth)?;
            if !met.is_empty() {
                let encoded = out.split_off(start);
                let (pieces, pages) = cut(&encoded, &met)?;
                old.verify(entry, value, (&pieces, &pages), &met, depth)?;
                let (new, edits) = old.edit(pieces, met, pages);
                edits.into_iter().for_each(|edits| report(new.pieces.clone(), edits));
                let named = self.0.entry(name.into()).or_default();
                named.version = version;
                named.by_owner.insert(owner, new);
                return Ok(false);
            }
        } else if let Some(value) = value {
            value.encode(out, depth)?;
        }
        if !old.lists.is_empty() {
            report(Vec::new(), Vec::new());
        }
        Ok(true)
    }
}

impl Written {
    /// Appends the value that follows this one, with only the pages that it does not share.
    fn encode(
        &self,
        entry: &RegisteredType,
        value: &dyn AnyValue,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<Vec<Met>> {
        let state = RefCell::new((Vec::new(), Bases::of(self)));
        let pick = |list: List| {
            let (met, bases) = &mut *state.borrow_mut();
            let base = bases.take(&list);
            let pages = list.pages_not_in(base.map(|it| &self.lists[it].0));
            met.push(Met { list, base, pages: pages.clone() });
            pages
        };
        entry.codec.encode_as(&Form::Paged(&pick), value, out, depth)?;
        Ok(state.into_inner().0)
    }

    /// Fails unless the value comes back. That costs its changed pages, if its type reads its lists
    /// as it wrote them.
    fn verify(
        &self,
        entry: &RegisteredType,
        value: &dyn AnyValue,
        (pieces, pages): (&[Bytes], &[Vec<&[u8]>]),
        met: &[Met],
        depth: usize,
    ) -> Result<()> {
        let edits = Vec::from_iter(met.iter().map(|it| {
            Edit::new(
                it.base.map(|base| self.lists[base].0.clone()),
                it.list.item_count(),
                it.pages.clone(),
            )
        }));
        let bytes =
            splice(pieces, |at, out| write_edit(at, &edits[at], pages[at].iter().copied(), out));
        let verify = || entry.codec.verify(value, &bytes, depth.saturating_add(1));
        if let Some((Ok(()), _)) = with_edits(edits, verify) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        entry.codec.encode(value, &mut bytes, depth)?;
        entry.codec.verify(value, &bytes, depth)
    }

    /// What is written now, and the edits that lead there unless nothing has changed.
    fn edit(
        mut self,
        pieces: Vec<Bytes<'static>>,
        met: Vec<Met>,
        pages: Vec<Vec<&[u8]>>,
    ) -> (Self, Option<Vec<ListEdit<'static>>>) {
        let mut lists = Vec::new();
        let mut edits = Vec::new();
        let mut is_same = pieces == self.pieces;
        for (Met { list, base, pages: numbers }, pages) in met.into_iter().zip(pages) {
            let mut hashes =
                base.map_or(Vec::new(), |base| std::mem::take(&mut self.lists[base].1));
            let len = list.item_count();
            let mut changed = Vec::new();
            hashes.resize(len.div_ceil(PAGE_LEN), 0);
            for (number, items) in numbers.into_iter().zip(pages) {
                let hash = XxHash3_128::oneshot(items);
                if std::mem::replace(&mut hashes[number], hash) != hash {
                    changed.push((number, Bytes(items.to_vec().into())));
                }
            }
            is_same &= changed.is_empty()
                && base.is_some_and(|it| it == lists.len() && self.lists[it].0.item_count() == len);
            edits.push((len, base, changed));
            lists.push((list, hashes));
        }
        (Self { pieces, lists }, (!is_same).then_some(edits))
    }
}

/// Matches each list of a value with one that it had before, and none of those twice.
struct Bases {
    by_address: HashMap<usize, usize>,
    is_taken: Vec<bool>,
    next: usize,
}

impl Bases {
    fn of(old: &Written) -> Self {
        let by_address = old.lists.iter().zip(0..).map(|((list, _), at)| (list.address(), at));
        Self { by_address: by_address.collect(), is_taken: vec![false; old.lists.len()], next: 0 }
    }

    /// The same list wherever it was, or else the one after the last match.
    fn take(&mut self, list: &List) -> Option<usize> {
        let base = self.by_address.get(&list.address()).copied().unwrap_or(self.next);
        self.next = base + 1;
        (!std::mem::replace(self.is_taken.get_mut(base)?, true)).then_some(base)
    }
}

/// The pieces of an encoded value around its lists, and the pages of each list.
type Parts<'a> = (Vec<Bytes<'static>>, Vec<Vec<&'a [u8]>>);

fn cut<'a>(encoded: &'a [u8], met: &[Met]) -> Result<Parts<'a>> {
    let mut pieces = Vec::new();
    let mut lists = Vec::new();
    let mut left = encoded;
    let taken = |from: &'a [u8], left: &[u8]| &from[..from.len() - left.len()];
    for Met { list, pages, .. } in met {
        let from = left;
        while left.get(1) != Some(&EDIT_MARK) || Token::take(&mut &*left) != Token::Map(1) {
            Token::take(&mut left);
        }
        pieces.push(Bytes(taken(from, left).to_vec().into()));
        left = &left[2..];
        let lens = pages.iter().map(|&number| page_len(number, list.item_count()));
        if Token::take(&mut left) != Token::List(lens.clone().sum()) {
            return Err(FileErrorKind::Unsavable.because("its `Serialize` adds to a `PagedVec`"));
        }
        lists.push(Vec::from_iter(lens.map(|len| {
            let from = left;
            (0..len).for_each(|_| _ = Token::take_value(&mut left));
            taken(from, left)
        })));
    }
    pieces.push(Bytes(left.to_vec().into()));
    Ok((pieces, lists))
}
