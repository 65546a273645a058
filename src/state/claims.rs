//! Lends the columns of a world to the terms of one query: each to readers, or to one writer.

use std::any::{TypeId, type_name};
use std::mem;

use super::columns::{Columns, SharedColumn};
use super::type_table::{Entry, TypeTable};
use super::unknown::{UnknownColumns, UnknownComponents};
use crate::component::{Component, reject_query_syntax};
use crate::storage::{Column, make_mut};
use crate::tuples::for_each_tuple;

/// The borrow of the list of columns, split into a `&mut` for each that is written and a `&` for
/// the stretches between. That takes no allocation, and no time for the other columns.
pub struct Claims<'w, W> {
    numbers: &'w TypeTable,
    unknown: &'w UnknownColumns,
    /// The columns before the first that is written.
    front: &'w [SharedColumn],
    writes: W,
}

/// A column that is written, and those after it up to the next such.
pub struct Write<'w> {
    name: &'static str,
    /// `usize::MAX` if the world has no such column.
    number: usize,
    /// Until the writer takes it.
    column: Option<&'w mut SharedColumn>,
    following: &'w [SharedColumn],
}

/// Any number of [`Write`]s. They are nested tuples rather than a list, so that the compiler keeps
/// them in registers.
pub trait Writes<'w>: Send + Sync {
    const COUNT: usize;

    fn each(&mut self, visit: &mut impl FnMut(&mut Write<'w>));
}

impl Write<'_> {
    #[inline]
    #[track_caller]
    pub fn of<T: Component>(columns: &Columns) -> Self {
        let number = columns.number::<T>().unwrap_or(usize::MAX);
        Self { name: type_name::<T>(), number, column: None, following: &[] }
    }
}

impl<'w, W: Writes<'w>> Claims<'w, W> {
    /// For readers alone. `writes` has none.
    #[inline]
    pub fn shared(columns: &'w Columns, writes: W) -> Self {
        Self { numbers: &columns.numbers, unknown: &columns.unknown, front: &columns.list, writes }
    }

    /// No two of `writes` are of one type.
    #[inline]
    pub fn exclusive(columns: &'w mut Columns, mut writes: W) -> Self {
        let mut front = &mut columns.list[..];
        for _ in 0..W::COUNT {
            let mut last = None;
            writes.each(&mut |it| last = last.max((it.number < front.len()).then_some(it.number)));
            let Some(last) = last else { break };
            let mut back;
            (front, back) = front.split_at_mut(last);
            writes.each(&mut |write| {
                if write.number == last {
                    write.column = back.split_off_first_mut();
                    write.following = &*mem::take(&mut back);
                }
            });
        }
        Self { numbers: &columns.numbers, unknown: &columns.unknown, front, writes }
    }

    /// `None` if there is no such column, or if it is written.
    #[inline]
    #[track_caller]
    pub fn read<T: Component>(&mut self) -> Option<&'w Column<T>> {
        if UnknownComponents::is::<T>() {
            return self.unknown.as_column();
        }
        let Some(&Entry { number, .. }) = self.numbers.get(TypeId::of::<T>()) else {
            reject_query_syntax::<T>(|| self.names());
            return None;
        };
        let mut found = self.front.get(number);
        self.writes.each(&mut |write| {
            found =
                found.or(write.following.get(number.wrapping_sub(write.number).wrapping_sub(1)));
        });
        found?.downcast()
    }

    /// `None` if there is no such column. It must be among the writes.
    #[inline]
    #[track_caller]
    pub fn write<T: Component>(&mut self) -> Option<&'w mut Column<T>> {
        let Some(&Entry { number, .. }) = self.numbers.get(TypeId::of::<T>()) else {
            reject_query_syntax::<T>(|| self.names());
            return None;
        };
        let mut found = None;
        self.writes.each(&mut |write| {
            if write.number == number {
                found = write.column.take();
            }
        });
        make_mut(found?).downcast_mut()
    }

    /// The names of the types that have a column.
    fn names(&mut self) -> Vec<&'static str> {
        let name = |column: &SharedColumn| column.component().0;
        let mut names = Vec::from_iter(self.front.iter().map(name));
        self.writes.each(&mut |write| {
            names.extend((write.number != usize::MAX).then_some(write.name));
            names.extend(write.following.iter().map(name));
        });
        names
    }
}

impl<'w> Writes<'w> for Write<'w> {
    const COUNT: usize = 1;

    #[inline]
    fn each(&mut self, visit: &mut impl FnMut(&mut Write<'w>)) {
        visit(self);
    }
}

impl<'w> Writes<'w> for () {
    const COUNT: usize = 0;

    #[inline]
    fn each(&mut self, _: &mut impl FnMut(&mut Write<'w>)) {}
}

macro_rules! writes {
    ($($W:ident $w:ident),+) => {
        impl<'w, $($W: Writes<'w>),+> Writes<'w> for ($($W,)+) {
            const COUNT: usize = 0 $(+ $W::COUNT)+;

            #[inline]
            fn each(&mut self, visit: &mut impl FnMut(&mut Write<'w>)) {
                let ($($w,)+) = self;
                $($w.each(visit);)+
            }
        }
    };
}

for_each_tuple!(writes);
