//! A query run on given entities.

use std::any::type_name;

use super::lane::Lane;
use super::term::Term;
use super::{BorrowsOf, Query};
use crate::error::Error;
use crate::id::{EntityId, Key};
use crate::storage::Mask;

#[inline]
pub fn one<'w, Q: Query>(mut source: BorrowsOf<'w, Q>, id: EntityId) -> Option<Q::Item<'w>> {
    let key = source.roster.key_of(id)?;
    if !Q::Term::REQUIRES_VALUE && !source.roster.contains(id) {
        return None;
    }
    Some(Q::Term::item(Q::Term::find(&mut source, key)?, key.offset()))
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
    let require = |term: &mut Q::Term<'w>, id: EntityId| {
        let (key, query) = (id.key(), type_name::<Q>());
        term.seek(key.page());
        let matches = term.mask(key.page()).contains(key.offset());
        matches.then_some(key).ok_or(Error::QueryMismatch { id, query })
    };
    let open = |term: &mut Q::Term<'w>, [low, high]: [Key; 2]| {
        Q::Term::open(term.take(low.page(), Mask::only(low.offset()) | Mask::only(high.offset())))
    };

    // Cursors only go forward, and give each page out once.
    let low = require(&mut term, a.min(b))?;
    let (first, second) = if a.key().page() == b.key().page() {
        let high = require(&mut term, a.max(b))?;
        let mut lane = open(&mut term, [low, high]);
        (lane.single(low.offset()), lane.single(high.offset()))
    } else {
        let first = open(&mut term, [low; 2]).single(low.offset());
        let high = require(&mut term, a.max(b))?;
        (first, open(&mut term, [high; 2]).single(high.offset()))
    };
    Ok(if a < b { (first, second) } else { (second, first) })
}
