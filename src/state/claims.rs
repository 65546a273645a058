//! Lends the columns of a world to the terms of one query, such as the `&mut A` and the `&B` of
//! `(&mut A, &B)`. A *column* holds all values of one component type. It goes to any number of
//! readers, or to one writer, and such a loan is a *claim*.
//!
//! The query says in advance which types it writes, and the list of columns is split at those:
//!
//! ```text
//! column number   0   1   2      3   4       5
//!                 front   write  following   write
//! borrowed as     &       &mut   &           &mut
//! ```
//!
//! This needs no `unsafe` code and no allocation, and spends no time on the other columns. A query
//! that runs beside others gets its columns from a [`ColumnLender`] instead.

use std::any::{TypeId, type_name};
use std::mem;

use super::columns::{Columns, SharedColumn};
use super::type_table::TypeTable;
use super::unknown::{UnknownColumns, UnknownComponents};
use crate::component::Component;
use crate::storage::{Column, make_mut};
use crate::tuples::for_each_tuple;

/// The columns of a world, split into a `&mut` for each written column and a `&` for the slices in
/// between. `W` is the query's [`Writes`].
pub struct Claims<'w, W> {
    types: &'w TypeTable,
    /// The values that were loaded without their types. A query can only read them.
    unknown: &'w UnknownColumns,
    /// The columns before the first written column.
    front: &'w [SharedColumn],
    writes: W,
    /// If there is one, it has all the columns, and `front` and `writes` have none.
    lender: Option<&'w dyn ColumnLender>,
}

/// Lends columns by type, and panics with the type's `name` if a loan clashes with an earlier one.
pub trait ColumnLender: Sync {
    #[track_caller]
    fn read(&self, id: TypeId, name: &str) -> Option<&SharedColumn>;

    #[track_caller]
    #[expect(clippy::mut_from_ref, reason = "a column is lent for writing only once")]
    fn write(&self, id: TypeId, name: &str) -> Option<&mut SharedColumn>;
}

/// The claim on one written column, with the read-only columns that follow it in the list.
pub struct Write<'w> {
    /// The position of the column in the list, or `usize::MAX` if the world has no such column.
    number: usize,
    /// Set by [`Claims::exclusive`], and taken by [`Claims::write`].
    column: Option<&'w mut SharedColumn>,
    /// The columns after this one, up to the next written column.
    following: &'w [SharedColumn],
}

/// Any number of [`Write`]s. They are nested tuples rather than a list, so that the compiler keeps
/// them in registers.
pub trait Writes<'w>: Send + Sync {
    /// How many `Write`s there are in all.
    const COUNT: usize;
    /// Claims on no column.
    const NONE: Self;

    /// Calls `visit` with each `Write`.
    fn each(&mut self, visit: &mut impl FnMut(&mut Write<'w>));
}

impl Write<'_> {
    /// A claim on the column of `T`, which does not borrow the column yet.
    #[inline]
    #[track_caller]
    pub fn of<T: Component>(columns: &Columns) -> Self {
        let number = columns.types.number::<T>().unwrap_or(usize::MAX);
        Self { number, column: None, following: &[] }
    }
}

impl<'w, W: Writes<'w>> Claims<'w, W> {
    /// The claims of a read-only query, whose `writes` contains no `Write`.
    #[inline]
    pub fn shared(columns: &'w Columns, writes: W) -> Self {
        let Columns { types, unknown, list } = columns;
        Self { types, unknown, front: list, writes, lender: None }
    }

    /// The claims of a query that borrows each column from `lender`.
    #[inline]
    pub fn on_loan(
        types: &'w TypeTable,
        unknown: &'w UnknownColumns,
        lender: &'w dyn ColumnLender,
    ) -> Self {
        Self { types, unknown, front: &[], writes: W::NONE, lender: Some(lender) }
    }

    /// The claims of a query that may write. No two of `writes` may be for the same type.
    #[inline]
    pub fn exclusive(columns: &'w mut Columns, mut writes: W) -> Self {
        let mut front = &mut columns.list[..];
        // The writes are in the query's order, not sorted. So each round finds the highest written
        // column that is still in `front`, and splits it off.
        for _ in 0..W::COUNT {
            let mut highest = None;
            writes.each(&mut |write| {
                highest = highest.max((write.number < front.len()).then_some(write.number));
            });
            let Some(highest) = highest else { break };
            let (before, mut rest) = front.split_at_mut(highest);
            front = before;
            writes.each(&mut |write| {
                if write.number == highest {
                    write.column = rest.split_off_first_mut();
                    write.following = &*mem::take(&mut rest);
                }
            });
        }
        Self { types: &columns.types, unknown: &columns.unknown, front, writes, lender: None }
    }

    /// The column of `T`, for reading. Returns `None` if there is none, or if the query writes it.
    #[inline]
    #[track_caller]
    pub fn read<T: Component>(&mut self) -> Option<&'w Column<T>> {
        if UnknownComponents::is::<T>() {
            return self.unknown.as_column();
        }
        let number = self.types.number::<T>();
        if let Some(lender) = self.lender {
            return lender.read(TypeId::of::<T>(), type_name::<T>())?.downcast();
        }
        let number = number?;
        let mut found = self.front.get(number);
        self.writes.each(&mut |write| {
            // If the column is not after this write, the position wraps and is out of bounds.
            let position = number.wrapping_sub(write.number).wrapping_sub(1);
            found = found.or(write.following.get(position));
        });
        found?.downcast()
    }

    /// Takes the column of `T` for writing, after copying it if another version shares it. Returns
    /// `None` if there is none. `T` must be one of the types that the query said it writes.
    #[inline]
    #[track_caller]
    pub fn write<T: Component>(&mut self) -> Option<&'w mut Column<T>> {
        let number = self.types.number::<T>();
        if let Some(lender) = self.lender {
            return make_mut(lender.write(TypeId::of::<T>(), type_name::<T>())?).downcast_mut();
        }
        let number = number?;
        let mut found = None;
        self.writes.each(&mut |write| {
            if write.number == number {
                found = write.column.take();
            }
        });
        make_mut(found?).downcast_mut()
    }
}

impl<'w> Writes<'w> for Write<'w> {
    const COUNT: usize = 1;
    const NONE: Self = Self { number: usize::MAX, column: None, following: &[] };

    #[inline]
    fn each(&mut self, visit: &mut impl FnMut(&mut Write<'w>)) {
        visit(self);
    }
}

/// Implements [`Writes`] for a tuple of `Writes`. The empty tuple does not use `_visit`.
macro_rules! impl_writes {
    ($($W:ident $w:ident),*) => {
        impl<'w, $($W: Writes<'w>),*> Writes<'w> for ($($W,)*) {
            const COUNT: usize = 0 $(+ $W::COUNT)*;
            const NONE: Self = ($($W::NONE,)*);

            #[inline]
            fn each(&mut self, _visit: &mut impl FnMut(&mut Write<'w>)) {
                let ($($w,)*) = self;
                $($w.each(_visit);)*
            }
        }
    };
}

impl_writes!();
for_each_tuple!(impl_writes);
