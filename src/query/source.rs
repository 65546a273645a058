//! The parts of a world that a query borrows.

use super::Query;
use super::term::Term;
use crate::storage::{Claims, Columns, Roster};

pub struct Source<'w> {
    pub(super) roster: &'w Roster,
    pub(super) claims: Claims<'w>,
}

impl<'w> Source<'w> {
    /// For a read-only query.
    #[inline]
    pub fn shared(roster: &'w Roster, columns: &'w Columns) -> Self {
        let claims = Claims::Shared(columns);
        Self { roster, claims }
    }

    /// For `Q`. Panics if it would alias a `&mut`, whether or not the world holds that type.
    #[inline]
    #[track_caller]
    pub fn exclusive<Q: Query>(roster: &'w Roster, columns: &'w mut Columns) -> Self {
        let mut aliased = None;
        Q::Term::accesses(&mut |access| {
            let mut terms = 0;
            Q::Term::accesses(&mut |other| terms += usize::from(other.id == access.id));
            if access.writes && terms > 1 {
                aliased = Some(access.name);
            }
        });
        if let Some(name) = aliased {
            panic!("the query has `&mut {name}`, so it cannot have `{name}` in another term");
        }
        let claims = Claims::exclusive(columns);
        Self { roster, claims }
    }
}
