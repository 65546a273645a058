//! The first phase of a query: finding the blocks that match.

use std::any::{TypeId, type_name};

use super::lane::ItemOf;
use super::opened::{Among, BlockIds, Opened, ReadValues};
use crate::component::Component;
use crate::id::Key;
use crate::state::{self, BlockDetails, Claims, Columns, Roster, Writes};
use crate::storage::{BlockMask, Cursor, CursorMut, MaskCursor, Masks, OpenValues, Values};
use crate::tuples::for_each_tuple;

pub type ItemIn<O> = ItemOf<<O as Opened>::Lane>;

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

/// A cursor over the columns of a query. The block numbers that it is given must never fall.
pub trait Term<'w>: Send + Sync + Sized {
    /// A block that matches and is still shared.
    type Block: Send;
    type Opened: Opened;
    type Writes: Writes<'w>;

    /// Whether a match implies a living entity. If not, the roster has to be joined in.
    const REQUIRES_VALUE: bool;

    fn accesses(visit: &mut impl FnMut(Access));
    fn writes(columns: &Columns) -> Self::Writes;

    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self;

    /// Moves each cursor on to block `number`. Returns the number of a block before which nothing
    /// matches. That is `number` if each required cursor has that block.
    fn seek(&mut self, number: u64) -> u64;

    /// Keeps those `keys` of the block that was sought which match. Copies nothing.
    fn restrict(&self, keys: &mut BlockMask);

    /// The cursor of `component`, if this term has it for writing. That is how a filter sees a
    /// column that it cannot borrow.
    fn written(&mut self, _component: TypeId) -> Option<&mut dyn MaskCursor> {
        None
    }

    /// Takes the block that was sought, for the `wanted` keys, which match and are not none.
    fn take(&mut self, wanted: &BlockMask) -> Self::Block;

    /// Copies what is both written and shared.
    fn open(block: Self::Block, wanted: &BlockMask) -> Self::Opened;

    /// For one entity, without a cursor: its block, if it matches.
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Block>;

    /// For one entity, without opening the block that was found: its item.
    fn item(block: Self::Block, key: Key) -> ItemIn<Self::Opened>;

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

/// The term of `EntityId`.
pub struct Ids<'w>(Cursor<'w, BlockDetails>);

impl<'w> Term<'w> for Ids<'w> {
    type Block = &'w BlockDetails;
    type Opened = BlockIds<'w>;
    type Writes = ();

    const REQUIRES_VALUE: bool = true;

    fn accesses(_: &mut impl FnMut(Access)) {}
    fn writes(_: &Columns) {}

    #[inline]
    fn new(source: &mut Borrows<'w, impl Writes<'w>>) -> Self {
        Self(Cursor::new(Some(source.roster.occupants())))
    }

    #[inline]
    fn seek(&mut self, number: u64) -> u64 {
        self.0.seek(number)
    }

    #[inline]
    fn restrict(&self, keys: &mut BlockMask) {
        keys.keep(self.0.masks());
    }

    #[inline]
    fn take(&mut self, _: &BlockMask) -> Self::Block {
        self.0.payload()
    }

    #[inline]
    fn open(block: Self::Block, _: &BlockMask) -> BlockIds<'w> {
        BlockIds::new(block)
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Block> {
        Some(&source.roster.occupants().block_containing(key)?.payload)
    }

    #[inline]
    fn item(block: Self::Block, key: Key) -> ItemIn<Self::Opened> {
        key.id(block.page(key.page()).generation(key.offset()))
    }
}

/// The term of `&T`.
pub struct Read<'w, T>(Cursor<'w, Values<T>>);

impl<'w, T: Component> Term<'w> for Read<'w, T> {
    type Block = &'w Values<T>;
    type Opened = ReadValues<'w, T>;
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
    fn seek(&mut self, number: u64) -> u64 {
        self.0.seek(number)
    }

    #[inline]
    fn restrict(&self, keys: &mut BlockMask) {
        keys.keep(self.0.masks());
    }

    #[inline]
    fn take(&mut self, _: &BlockMask) -> Self::Block {
        self.0.payload()
    }

    #[inline]
    fn open(block: Self::Block, _: &BlockMask) -> Self::Opened {
        ReadValues::new(block)
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Block> {
        Some(&source.claims.read()?.block_containing(key)?.payload)
    }

    #[inline]
    fn item(block: Self::Block, key: Key) -> &'w T {
        block.get(key)
    }
}

/// The term of `&mut T`.
pub struct Write<'w, T>(CursorMut<'w, Values<T>>);

impl<'w, T: Component> Term<'w> for Write<'w, T> {
    type Block = (&'w Masks, &'w mut Values<T>);
    type Opened = OpenValues<'w, T>;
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
    fn seek(&mut self, number: u64) -> u64 {
        self.0.seek(number)
    }

    #[inline]
    fn restrict(&self, keys: &mut BlockMask) {
        keys.keep(self.0.masks());
    }

    #[inline]
    fn written(&mut self, component: TypeId) -> Option<&mut dyn MaskCursor> {
        (component == TypeId::of::<T>()).then_some(&mut self.0)
    }

    #[inline]
    fn take(&mut self, _: &BlockMask) -> Self::Block {
        self.0.take()
    }

    #[inline]
    fn open((masks, values): Self::Block, wanted: &BlockMask) -> Self::Opened {
        values.open(masks, wanted)
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Block> {
        let block = source.claims.write()?.block_containing_mut(key)?;
        Some((&block.masks, &mut block.payload))
    }

    #[inline]
    fn item((masks, values): Self::Block, key: Key) -> &'w mut T {
        values.get_mut(masks, key)
    }
}

/// The term of `Option<Q>`.
pub struct Maybe<T> {
    pub term: T,
    /// Whether `term` may match in the block that was sought.
    pub is_near: bool,
}

impl<'w, T: Term<'w>> Maybe<T> {
    /// Which of the `wanted` keys of the block that was sought the inner term matches.
    #[inline]
    pub fn among(&self, wanted: &BlockMask) -> Option<Among> {
        let mut present = self.is_near.then(|| wanted.clone())?;
        self.term.restrict(&mut present);
        Among::of(&present, wanted)
    }

    /// Like `seek`, but returns what the inner term does.
    #[inline]
    pub fn seek_inner(&mut self, number: u64) -> u64 {
        let found = self.term.seek(number);
        self.is_near = found == number;
        found
    }
}

impl<'w, T: Term<'w>> Term<'w> for Maybe<T> {
    type Block = Option<(Among, T::Block)>;
    type Opened = Option<(Among, T::Opened)>;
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
        Self { term: T::new(source), is_near: false }
    }

    #[inline]
    fn seek(&mut self, number: u64) -> u64 {
        self.seek_inner(number);
        number
    }

    #[inline]
    fn restrict(&self, _: &mut BlockMask) {}

    #[inline]
    fn written(&mut self, component: TypeId) -> Option<&mut dyn MaskCursor> {
        self.term.written(component)
    }

    #[inline]
    fn take(&mut self, wanted: &BlockMask) -> Self::Block {
        let among = self.among(wanted)?;
        let block = self.term.take(among.keys(wanted));
        Some((among, block))
    }

    #[inline]
    fn open(block: Self::Block, wanted: &BlockMask) -> Self::Opened {
        let (among, block) = block?;
        let opened = T::open(block, among.keys(wanted));
        Some((among, opened))
    }

    #[inline]
    fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Block> {
        Some(T::find(source, key).map(|block| (Among::All, block)))
    }

    #[inline]
    fn item(block: Self::Block, key: Key) -> ItemIn<Self::Opened> {
        block.map(|(_, block)| T::item(block, key))
    }
}

macro_rules! term {
    ($($T:ident $t:ident),+) => {
        impl<'w, $($T: Term<'w>),+> Term<'w> for ($($T,)+) {
            type Block = ($($T::Block,)+);
            type Opened = ($($T::Opened,)+);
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
            fn seek(&mut self, number: u64) -> u64 {
                let ($($t,)+) = self;
                number$(.max($t.seek(number)))+
            }

            #[inline]
            fn restrict(&self, keys: &mut BlockMask) {
                let ($($t,)+) = self;
                $($t.restrict(keys);)+
            }

            #[inline]
            fn written(&mut self, component: TypeId) -> Option<&mut dyn MaskCursor> {
                let ($($t,)+) = self;
                None$(.or($t.written(component)))+
            }

            #[inline]
            fn take(&mut self, wanted: &BlockMask) -> Self::Block {
                let ($($t,)+) = self;
                ($($t.take(wanted),)+)
            }

            #[inline]
            fn open(($($t,)+): Self::Block, wanted: &BlockMask) -> Self::Opened {
                ($($T::open($t, wanted),)+)
            }

            #[inline]
            fn find(source: &mut Borrows<'w, impl Writes<'w>>, key: Key) -> Option<Self::Block> {
                Some(($($T::find(source, key)?,)+))
            }

            #[inline]
            fn item(($($t,)+): Self::Block, key: Key) -> ItemIn<Self::Opened> {
                ($($T::item($t, key),)+)
            }
        }
    };
}

for_each_tuple!(term);
