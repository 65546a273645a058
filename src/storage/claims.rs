//! Lends the columns of a world to the terms of one query.

use std::any::{TypeId, type_name};
use std::mem;

use super::column::Column;
use super::columns::{Columns, SharedColumn};
use super::cow::make_mut;
use super::places::Places;
use crate::component::{Component, reject_query_syntax};

/// Columns on loan: each to any number of readers, or to one writer.
pub enum Claims<'w> {
    Shared(&'w Columns),
    Exclusive(&'w Places, Vec<Claim<'w>>),
}

pub enum Claim<'w> {
    Free(&'w mut SharedColumn),
    Read(&'w SharedColumn),
    /// With the name of its type.
    Written(&'static str),
}

impl<'w> Claims<'w> {
    #[inline]
    pub fn exclusive(columns: &'w mut Columns) -> Self {
        Self::Exclusive(&columns.places, columns.list.iter_mut().map(Claim::Free).collect())
    }

    /// `None` if there is no such column, or if a writer has it.
    #[inline]
    #[track_caller]
    pub fn read<T: Component>(&mut self) -> Option<&'w Column<T>> {
        if let Self::Shared(columns) = *self {
            return columns.get();
        }
        let claim = self.claim::<T>()?;
        let column = match mem::replace(claim, Claim::Written(type_name::<T>())) {
            Claim::Free(column) => column,
            Claim::Read(column) => column,
            Claim::Written(_) => return None,
        };
        *claim = Claim::Read(column);
        column.downcast()
    }

    /// `None` if there is no such column. The caller has ruled out other claims to it.
    #[inline]
    pub fn write<T: Component>(&mut self) -> Option<&'w mut Column<T>> {
        match mem::replace(self.claim::<T>()?, Claim::Written(type_name::<T>())) {
            Claim::Free(column) => make_mut(column).downcast_mut(),
            Claim::Read(_) | Claim::Written(_) => unreachable!("a written column has one claim"),
        }
    }

    #[inline]
    #[track_caller]
    fn claim<T: Component>(&mut self) -> Option<&mut Claim<'w>> {
        let Self::Exclusive(places, claims) = self else { return None };
        let place = places.get(TypeId::of::<T>());
        if place.is_none() {
            reject_query_syntax::<T>(|name| claims.iter().any(|claim| claim.name() == name));
        }
        claims.get_mut(place?)
    }
}

impl Claim<'_> {
    fn name(&self) -> &'static str {
        match self {
            Self::Free(column) => column.component().0,
            Self::Read(column) => column.component().0,
            Self::Written(name) => name,
        }
    }
}
