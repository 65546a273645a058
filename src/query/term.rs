//! The first stage of a query: finding the pages that match.

use std::any::{TypeId, type_name};

use super::lane::{IdLane, Lane, MaybeLane, ValueLane};
use super::source::Source;
use crate::component::Component;
use crate::storage::{Cursor, CursorMut, Leaf, Mask, Page, Probe, Slice, SliceMut};
use crate::tuples::for_each_tuple;

/// A component type that a term borrows.
pub struct Access {
    pub id: TypeId,
    pub name: &'static str,
    pub writes: bool,
}

impl Access {
    #[inline]
    fn of<T: Component>(writes: bool) -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>(), writes }
    }
}

/// A cursor over the columns of a query. The page numbers that it is given must never fall.
pub trait Term<'w>: Send + Sync + Sized {
    /// A page that matches and is still shared.
    type Page: Send;
    type Lane: Lane;

    /// Whether a match implies a living entity. If not, the roster has to be joined in.
    const REQUIRES_VALUE: bool;

    fn accesses(visit: &mut impl FnMut(Access));

    fn new(source: &mut Source<'w>) -> Self;

    /// Finds the slots of a page that match. Copies nothing.
    fn probe(&mut self, number: u64) -> Probe;

    /// Probes the column of `component` alone, if this term has it for writing. That is how a
    /// filter sees a column that it cannot borrow.
    fn probe_written(&mut self, _component: TypeId, _number: u64) -> Option<Probe> {
        None
    }

    /// Takes a page for the slots in `wanted`, which a probe has found and which is not empty.
    fn take(&mut self, number: u64, wanted: Mask) -> Self::Page;

    /// Copies what is both written and shared.
    fn open(page: Self::Page) -> Self::Lane;
}

/// The term of `EntityId`.
pub struct Ids<'w>(Cursor<'w, Page<u32>>);

impl<'w> Term<'w> for Ids<'w> {
    type Page = IdLane<'w>;
    type Lane = IdLane<'w>;

    const REQUIRES_VALUE: bool = false;

    fn accesses(_: &mut impl FnMut(Access)) {}

    #[inline]
    fn new(source: &mut Source<'w>) -> Self {
        Self(Cursor::new(Some(source.roster.generations())))
    }

    #[inline]
    fn probe(&mut self, number: u64) -> Probe {
        Probe::at(number, Mask::FULL)
    }

    #[inline]
    fn take(&mut self, number: u64, _: Mask) -> IdLane<'w> {
        IdLane { number, generations: self.0.page(number) }
    }

    #[inline]
    fn open(page: IdLane<'w>) -> IdLane<'w> {
        page
    }
}

/// The term of `&T`.
pub struct Read<'w, T>(Cursor<'w, Page<T>>);

impl<'w, T: Component> Term<'w> for Read<'w, T> {
    type Page = &'w Page<T>;
    type Lane = ValueLane<Slice<'w, T>>;

    const REQUIRES_VALUE: bool = true;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        visit(Access::of::<T>(false));
    }

    #[inline]
    fn new(source: &mut Source<'w>) -> Self {
        Self(Cursor::new(source.claims.read()))
    }

    #[inline]
    fn probe(&mut self, number: u64) -> Probe {
        self.0.probe(number)
    }

    #[inline]
    fn take(&mut self, number: u64, _: Mask) -> Self::Page {
        self.0.page(number).expect("the page was probed")
    }

    #[inline]
    fn open(page: Self::Page) -> Self::Lane {
        ValueLane::new(*page.mask(), page.is_dense(), page.values())
    }
}

/// The term of `&mut T`.
pub struct Write<'w, T>(CursorMut<'w, Page<T>>);

impl<'w, T: Component> Term<'w> for Write<'w, T> {
    type Page = &'w mut Page<T>;
    type Lane = ValueLane<SliceMut<'w, T>>;

    const REQUIRES_VALUE: bool = true;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        visit(Access::of::<T>(true));
    }

    #[inline]
    fn new(source: &mut Source<'w>) -> Self {
        Self(CursorMut::new(source.claims.write()))
    }

    #[inline]
    fn probe(&mut self, number: u64) -> Probe {
        self.0.probe(number)
    }

    fn probe_written(&mut self, component: TypeId, number: u64) -> Option<Probe> {
        (component == TypeId::of::<T>()).then(|| self.probe(number))
    }

    #[inline]
    fn take(&mut self, number: u64, _: Mask) -> Self::Page {
        self.0.take(number)
    }

    #[inline]
    fn open(page: Self::Page) -> Self::Lane {
        ValueLane::new(*page.mask(), page.is_dense(), page.values_mut())
    }
}

/// The term of `Option<Q>`.
pub struct Maybe<T>(T);

impl<'w, T: Term<'w>> Term<'w> for Maybe<T> {
    type Page = Option<(Mask, T::Page)>;
    type Lane = MaybeLane<T::Lane>;

    const REQUIRES_VALUE: bool = false;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        T::accesses(visit);
    }

    #[inline]
    fn new(source: &mut Source<'w>) -> Self {
        Self(T::new(source))
    }

    #[inline]
    fn probe(&mut self, number: u64) -> Probe {
        Probe::at(number, Mask::FULL)
    }

    fn probe_written(&mut self, component: TypeId, number: u64) -> Option<Probe> {
        self.0.probe_written(component, number)
    }

    #[inline]
    fn take(&mut self, number: u64, wanted: Mask) -> Self::Page {
        let present = self.0.probe(number).mask & wanted;
        (!present.is_empty()).then(|| (present, self.0.take(number, present)))
    }

    #[inline]
    fn open(page: Self::Page) -> Self::Lane {
        MaybeLane(page.map(|(present, page)| (present, T::open(page))))
    }
}

macro_rules! term {
    ($($T:ident $t:ident),+) => {
        impl<'w, $($T: Term<'w>),+> Term<'w> for ($($T,)+) {
            type Page = ($($T::Page,)+);
            type Lane = ($($T::Lane,)+);

            const REQUIRES_VALUE: bool = $($T::REQUIRES_VALUE)||+;

            #[inline]
            fn accesses(visit: &mut impl FnMut(Access)) {
                $($T::accesses(visit);)+
            }

            #[inline]
            fn new(source: &mut Source<'w>) -> Self {
                ($($T::new(source),)+)
            }

            #[inline]
            fn probe(&mut self, number: u64) -> Probe {
                let ($($t,)+) = self;
                Probe::at(number, Mask::FULL)$(.and($t.probe(number)))+
            }

            fn probe_written(&mut self, component: TypeId, number: u64) -> Option<Probe> {
                let ($($t,)+) = self;
                None$(.or($t.probe_written(component, number)))+
            }

            #[inline]
            fn take(&mut self, number: u64, wanted: Mask) -> Self::Page {
                let ($($t,)+) = self;
                ($($t.take(number, wanted),)+)
            }

            #[inline]
            fn open(($($t,)+): Self::Page) -> Self::Lane {
                ($($T::open($t),)+)
            }
        }
    };
}

for_each_tuple!(term);
