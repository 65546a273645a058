//! A query run on given entities.

use std::any::type_name;

use super::lane::Lane;
use super::opened::Opened;
use super::term::Term;
use super::{BorrowsOf, Query};
use crate::error::Error;
use crate::id::EntityId;
use crate::storage::BlockMask;

#[inline]
pub fn one<'w, Q: Query>(mut source: BorrowsOf<'w, Q>, id: EntityId) -> Option<Q::Item<'w>> {
    let key = source.roster.key_of(id)?;
    if !Q::Term::REQUIRES_VALUE && !source.roster.contains(id) {
        return None;
    }
    Some(Q::Term::item(Q::Term::find(&mut source, key)?, key))
}

pub fn pair<'w, Q: Query>(
    mut source: BorrowsOf<'w, Q>,
    a: EntityId,
    b: EntityId,
) -> Result<(Q::Item<'w>, Q::Item<'w>), Error> {
    if let Some(id) = [a, b].into_iter().find(|&id| !source.roster.contains(id)) {
        return Err(Error::NoSuchEntity { id });
    }
    if a == b {
        return Err(Error::SameEntity { id: a });
    }
    let mut term = Q::Term::new(&mut source);
    // Opens the block of some ids, which ascend. Cursors only go forward, and give each block out
    // once.
    let mut open = |ids: &[EntityId]| {
        let mut matches = BlockMask::of(ids.iter().map(|id| id.key()));
        term.seek(matches.block());
        term.restrict(&mut matches);
        match ids.iter().find(|id| !matches.contains(id.key())) {
            Some(&id) => Err(Error::QueryMismatch { id, query: type_name::<Q>() }),
            None => Ok(Q::Term::open(term.take(&matches), &matches)),
        }
    };
    let ids = [a.min(b), a.max(b)];
    let [low, high] = ids.map(EntityId::key);
    let is_one_block = low.block() == high.block();
    let mut block = open(if is_one_block { &ids } else { &ids[..1] })?;
    let mut lane = block.page(low.page());
    let first = lane.single(low.offset());
    if !is_one_block {
        block = open(&ids[1..])?;
    }
    if low.page() != high.page() {
        lane = block.page(high.page());
    }
    let second = lane.single(high.offset());
    Ok(if a < b { (first, second) } else { (second, first) })
}
