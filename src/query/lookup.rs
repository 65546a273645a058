//! A query run on given entities.

use std::any::type_name;

use super::lane::Lane;
use super::source::Source;
use super::term::Term;
use super::{LaneOf, Query};
use crate::error::Error;
use crate::id::{EntityId, Key};
use crate::storage::Mask;

pub fn one<'w, Q: Query>(mut source: Source<'w>, id: EntityId) -> Option<Q::Item<'w>> {
    if !source.roster.contains(id) {
        return None;
    }
    let (mut term, key) = (Q::Term::new(&mut source), id.key());
    matches(&mut term, key)
        .then(|| open::<Q>(&mut term, key.page(), Mask::only(key.slot())).item::<false>(key.slot()))
}

pub fn pair<'w, Q: Query>(
    mut source: Source<'w>,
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
        matches(term, key).then_some(key).ok_or(Error::QueryMismatch { id, query })
    };

    // Cursors only go forward, and give each page out once.
    let low = require(&mut term, a.min(b))?;
    let mut lane;
    let (first, high);
    if a.key().page() == b.key().page() {
        high = require(&mut term, a.max(b))?;
        lane = open::<Q>(&mut term, low.page(), Mask::only(low.slot()) | Mask::only(high.slot()));
        first = lane.item::<false>(low.slot());
    } else {
        first = open::<Q>(&mut term, low.page(), Mask::only(low.slot())).item::<false>(low.slot());
        high = require(&mut term, a.max(b))?;
        lane = open::<Q>(&mut term, high.page(), Mask::only(high.slot()));
    }
    let second = lane.item::<false>(high.slot());
    Ok(if a < b { (first, second) } else { (second, first) })
}

fn matches<'w>(term: &mut impl Term<'w>, key: Key) -> bool {
    term.probe(key.page()).mask.contains(key.slot())
}

fn open<'w, Q: Query>(term: &mut Q::Term<'w>, number: u64, wanted: Mask) -> LaneOf<'w, Q> {
    Q::Term::open(term.take(number, wanted))
}
