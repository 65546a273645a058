//! Lends the columns of a world to the terms of one query.

use std::any::TypeId;
use std::mem;

use super::column::Column;
use super::columns::{Columns, SharedColumn};
use super::cow::make_mut;
use super::places::Places;
use crate::component::Component;

/// Columns on loan: each to any number of readers, or to one writer.
pub enum Claims<'w> {
    Shared(&'w Columns),
    Exclusive(&'w Places, Vec<Claim<'w>>),
}

pub enum Claim<'w> {
    Free(&'w mut SharedColumn),
    Read(&'w SharedColumn),
    Written,
}

impl<'w> Claims<'w> {
    #[inline]
    pub fn exclusive(columns: &'w mut Columns) -> Self {
        Self::Exclusive(&columns.places, columns.list.iter_mut().map(Claim::Free).collect())
    }

    /// `None` if there is no such column, or if a writer has it.
    #[inline]
    pub fn read<T: Component>(&mut self) -> Option<&'w Column<T>> {
        if let Self::Shared(columns) = *self {
            return columns.get();
        }
        let claim = self.claim::<T>()?;
        let column = match mem::replace(claim, Claim::Written) {
            Claim::Free(column) => column,
            Claim::Read(column) => column,
            Claim::Written => return None,
        };
        *claim = Claim::Read(column);
        column.downcast()
    }

    /// `None` if there is no such column. The caller has ruled out other claims to it.
    #[inline]
    pub fn write<T: Component>(&mut self) -> Option<&'w mut Column<T>> {
        match mem::replace(self.claim::<T>()?, Claim::Written) {
            Claim::Free(column) => make_mut(column).downcast_mut(),
            Claim::Read(_) | Claim::Written => unreachable!("a written column has one claim"),
        }
    }

    #[inline]
    fn claim<T: Component>(&mut self) -> Option<&mut Claim<'w>> {
        match self {
            Self::Shared(_) => None,
            Self::Exclusive(places, claims) => claims.get_mut(places.get(TypeId::of::<T>())?),
        }
    }
}
