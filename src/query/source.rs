//! The parts of a world that a query borrows.

use crate::state::{Claims, Roster};

/// `W` is the [`Writes`](crate::state::Writes) of the query.
pub struct Source<'w, W> {
    pub roster: &'w Roster,
    pub claims: Claims<'w, W>,
}
