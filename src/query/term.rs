//! The first phase of a query: finding the pages that match.

use std::any::{TypeId, type_name};
use std::ops::Range;

use super::lane::{ItemOf, Lane, MaybeLane, ReadLane, WriteLane};
use super::run::IdPage;
use crate::component::Component;
use crate::id::{Key, PageIds};
use crate::state::{self, Claims, Columns, Occupants, Roster, Writes};
use crate::storage::{Cursor, CursorMut, END, Mask, Masks, Page};
use crate::tuples::for_each_tuple;

/// The parts of a world that a query borrows. `W` is the [`Writes`] of the query.
pub struct Borrows<'w, W> {
    pub roster: &'w Roster,
    pub claims: Claims<'w, W>,
}

/// A component type that a term borrows.
pub struct Access {
    id: TypeId,
    name: &'static str,
    writes: bool,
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
    type Writes: Writes<'w>;

    /// Whether a match implies a living entity. If not, the roster has to be joined in.
    const REQUIRES_VALUE: bool;

    fn accesses(visit: &mut impl FnMut(Access));
    fn writes(columns: &Columns) -> Self::Writes;

    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self;

    /// Moves each cursor on to page `number`. Returns the pages that the twigs of the required
    /// ones have in common, before which nothing matches.
    fn seek(&mut self, number: u64) -> Range<u64>;

    /// The offsets that match, in a page of the twigs that were sought. Copies nothing.
    fn mask(&self, number: u64) -> Mask;

    /// The cursor of `component`, if this term has it for writing. That is how a filter sees a
    /// column that it cannot borrow.
    fn written(&mut self, _component: TypeId) -> Option<&mut dyn Masks> {
        None
    }

    /// Takes a page for the offsets in `wanted`, which match and are not none.
    fn take(&mut self, number: u64, wanted: Mask) -> Self::Page;

    /// Copies what is both written and shared.
    fn open(page: Self::Page) -> Self::Lane;

    /// For one entity, without a cursor: its page, if it matches.
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Page>;

    /// For one entity, without a lane: its item, in the page that was found.
    fn item(page: Self::Page, offset: usize) -> ItemOf<Self::Lane>;

    /// Borrows a world for a term that writes nothing.
    #[inline]
    fn share(roster: &'w Roster, columns: &'w Columns) -> Borrows<'w, Self::Writes> {
        Borrows { roster, claims: Claims::shared(columns, Self::writes(columns)) }
    }

    /// Panics if the term would alias a `&mut`, whether or not the world holds that type.
    #[inline]
    #[track_caller]
    fn borrow(roster: &'w Roster, columns: &'w mut Columns) -> Borrows<'w, Self::Writes> {
        let mut aliased = None;
        Self::accesses(&mut |access| {
            let mut terms = 0;
            Self::accesses(&mut |other| terms += usize::from(other.id == access.id));
            if access.writes && terms > 1 {
                aliased = Some(access.name);
            }
        });
        if let Some(name) = aliased {
            panic!("the query has `&mut {name}`, so it cannot have `{name}` in another term");
        }
        let writes = Self::writes(columns);
        Borrows { roster, claims: Claims::exclusive(columns, writes) }
    }
}

/// The span of a term that requires nothing.
pub const ANYWHERE: Range<u64> = 0..END.end;

#[inline]
pub fn overlap(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// The term of `EntityId`.
pub struct Ids<'w>(Cursor<'w, Occupants>);

impl<'w> Term<'w> for Ids<'w> {
    type Page = IdPage<'w>;
    type Lane = IdPage<'w>;
    type Writes = ();

    const REQUIRES_VALUE: bool = true;

    fn accesses(_: &mut impl FnMut(Access)) {}
    fn writes(_: &Columns) {}

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(Cursor::new(Some(source.roster.occupants())))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        self.0.seek(number)
    }

    #[inline]
    fn mask(&self, number: u64) -> Mask {
        self.0.mask(number)
    }

    #[inline]
    fn take(&mut self, number: u64, _: Mask) -> IdPage<'w> {
        id_page(number, self.0.page(number).expect("the page matches"))
    }

    #[inline]
    fn open(page: IdPage<'w>) -> IdPage<'w> {
        page
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<IdPage<'w>> {
        Some(id_page(key.page(), source.roster.occupants().page_containing(key)?))
    }

    #[inline]
    fn item(page: IdPage<'w>, offset: usize) -> ItemOf<Self::Lane> {
        page.id(offset)
    }
}

#[inline]
fn id_page(number: u64, occupants: &Occupants) -> IdPage<'_> {
    IdPage { ids: PageIds::new(number), generations: occupants.generations() }
}

/// The term of `&T`.
pub struct Read<'w, T>(Cursor<'w, Page<T>>);

impl<'w, T: Component> Term<'w> for Read<'w, T> {
    type Page = &'w Page<T>;
    type Lane = ReadLane<'w, T>;
    type Writes = ();

    const REQUIRES_VALUE: bool = true;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        visit(Access::of::<T>(false));
    }

    fn writes(_: &Columns) {}

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(Cursor::new(source.claims.read()))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        self.0.seek(number)
    }

    #[inline]
    fn mask(&self, number: u64) -> Mask {
        self.0.mask(number)
    }

    #[inline]
    fn take(&mut self, number: u64, _: Mask) -> Self::Page {
        self.0.page(number).expect("the page matches")
    }

    #[inline]
    fn open(page: Self::Page) -> Self::Lane {
        ReadLane::new(page)
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Page> {
        source.claims.read()?.page_containing(key)
    }

    #[inline]
    fn item(page: Self::Page, offset: usize) -> &'w T {
        page.value(offset)
    }
}

/// The term of `&mut T`.
pub struct Write<'w, T>(CursorMut<'w, Page<T>>);

impl<'w, T: Component> Term<'w> for Write<'w, T> {
    type Page = &'w mut Page<T>;
    type Lane = WriteLane<'w, T>;
    type Writes = state::Write<'w>;

    const REQUIRES_VALUE: bool = true;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        visit(Access::of::<T>(true));
    }

    #[inline]
    fn writes(columns: &Columns) -> Self::Writes {
        state::Write::of::<T>(columns)
    }

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(CursorMut::new(source.claims.write()))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        self.0.seek(number)
    }

    #[inline]
    fn mask(&self, number: u64) -> Mask {
        self.0.mask(number)
    }

    #[inline]
    fn written(&mut self, component: TypeId) -> Option<&mut dyn Masks> {
        (component == TypeId::of::<T>()).then_some(&mut self.0)
    }

    #[inline]
    fn take(&mut self, number: u64, _: Mask) -> Self::Page {
        self.0.take(number)
    }

    #[inline]
    fn open(page: Self::Page) -> Self::Lane {
        WriteLane::new(page)
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Page> {
        source.claims.write()?.page_containing_mut(key)
    }

    #[inline]
    fn item(page: Self::Page, offset: usize) -> &'w mut T {
        page.value_mut(offset)
    }
}

/// The term of `Option<Q>`.
pub struct Maybe<T>(pub T);

impl<'w, T: Term<'w>> Term<'w> for Maybe<T> {
    type Page = Option<(Mask, T::Page)>;
    type Lane = MaybeLane<T::Lane>;
    type Writes = T::Writes;

    const REQUIRES_VALUE: bool = false;

    #[inline]
    fn accesses(visit: &mut impl FnMut(Access)) {
        T::accesses(visit);
    }

    #[inline]
    fn writes(columns: &Columns) -> Self::Writes {
        T::writes(columns)
    }

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(T::new(source))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> Range<u64> {
        self.0.seek(number);
        ANYWHERE
    }

    #[inline]
    fn mask(&self, _: u64) -> Mask {
        Mask::FULL
    }

    #[inline]
    fn written(&mut self, component: TypeId) -> Option<&mut dyn Masks> {
        self.0.written(component)
    }

    #[inline]
    fn take(&mut self, number: u64, wanted: Mask) -> Self::Page {
        let present = self.0.mask(number) & wanted;
        (!present.is_empty()).then(|| (present, self.0.take(number, present)))
    }

    #[inline]
    fn open(page: Self::Page) -> Self::Lane {
        let (present, lane) =
            page.map(|(present, page)| (present, T::open(page))).unwrap_or_default();
        MaybeLane { present, lane }
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Page> {
        Some(T::find(source, key).map(|page| (Mask::only(key.offset()), page)))
    }

    #[inline]
    fn item(page: Self::Page, offset: usize) -> ItemOf<Self::Lane> {
        page.map(|(_, page)| T::item(page, offset))
    }
}

macro_rules! term {
    ($($T:ident $t:ident),+) => {
        impl<'w, $($T: Term<'w>),+> Term<'w> for ($($T,)+) {
            type Page = ($($T::Page,)+);
            type Lane = ($($T::Lane,)+);
            type Writes = ($($T::Writes,)+);

            const REQUIRES_VALUE: bool = $($T::REQUIRES_VALUE)||+;

            #[inline]
            fn accesses(visit: &mut impl FnMut(Access)) {
                $($T::accesses(visit);)+
            }

            #[inline]
            fn writes(columns: &Columns) -> Self::Writes {
                ($($T::writes(columns),)+)
            }

            #[inline]
            fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
                ($($T::new(source),)+)
            }

            #[inline]
            fn seek(&mut self, number: u64) -> Range<u64> {
                let (($($t,)+), mut span) = (self, ANYWHERE);
                $(span = overlap(span, $t.seek(number));)+
                span
            }

            #[inline]
            fn mask(&self, number: u64) -> Mask {
                let ($($t,)+) = self;
                $($t.mask(number))&+
            }

            #[inline]
            fn written(&mut self, component: TypeId) -> Option<&mut dyn Masks> {
                let ($($t,)+) = self;
                None$(.or($t.written(component)))+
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

            #[inline]
            fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Page> {
                Some(($($T::find(source, key)?,)+))
            }

            #[inline]
            fn item(($($t,)+): Self::Page, offset: usize) -> ItemOf<Self::Lane> {
                ($($T::item($t, offset),)+)
            }
        }
    };
}

for_each_tuple!(term);
