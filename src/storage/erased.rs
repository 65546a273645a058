//! Values and columns with their component type erased.
//!
//! They share a file because each makes the other: a column hands out its values, and the first
//! value of a type makes its column.

use std::any::{Any, TypeId, type_name};
use std::fmt::{self, Debug};
use std::ptr;
use std::sync::Arc;

use super::any_tree::AnyTree;
use super::column::Column;
use super::mask::Mask;
use super::masks::Masks;
use super::meter::Meter;
use super::slice::is_inline;
use super::tree::{Block, Tree};
use crate::component::{Component, print_alike, same};
use crate::id::Key;

/// Up to this many values of a page are compared one by one, and more in one loop over the page.
const FEW_TO_COMPARE: usize = 16;

/// A shared value of any component type.
#[derive(Clone)]
pub struct BoxedValue(Arc<dyn AnyValue>);

/// A list of events of any type. See `events.rs`.
pub trait AnyEvents {
    fn is_heard(&self) -> bool;
    fn count(&self) -> usize;
    /// The event at a position below [`count`](Self::count).
    #[cfg(feature = "live")]
    fn get(&self, position: usize) -> &dyn AnyValue;
    /// The Rust name of the events' type, and its id.
    #[cfg(feature = "live")]
    fn event_type(&self) -> (&'static str, TypeId);
    /// The id of the resource that holds the heard events of this type.
    fn heard_type(&self) -> TypeId;
    /// A function that appends sent events of this type to the heard ones if `are_heard`, and
    /// otherwise to other sent ones.
    fn appender(&self, are_heard: bool) -> Append;
}

/// Takes the earlier events, if there are any, and the new ones. Returns all.
pub type Append = fn(Option<BoxedValue>, BoxedValue) -> BoxedValue;

/// A value of any component type, or a list of events.
pub trait AnyValue: Any + Debug + Send + Sync {
    fn type_name(&self) -> &'static str;
    fn same(&self, other: &dyn AnyValue) -> bool;
    fn weigh(&self, meter: &mut Meter);
    /// `None` unless this is a world's list of events.
    fn as_events(&self) -> Option<&dyn AnyEvents> {
        None
    }
    fn new_column(&self) -> Box<dyn AnyColumn>;
    fn store(self: Arc<Self>, column: &mut dyn AnyColumn, key: Key);
}

impl<T: Component> AnyValue for T {
    fn type_name(&self) -> &'static str {
        type_name::<T>()
    }

    fn same(&self, other: &dyn AnyValue) -> bool {
        other.downcast().is_some_and(|other| same(self, other))
    }

    fn weigh(&self, meter: &mut Meter) {
        meter.weigh(self);
    }

    fn new_column(&self) -> Box<dyn AnyColumn> {
        Box::new(Column::<T>::default())
    }

    fn store(self: Arc<Self>, column: &mut dyn AnyColumn, key: Key) {
        let column = column.downcast_mut::<T>().expect("a value goes into the column of its type");
        if const { is_inline::<T>() } {
            column.set_anywhere(key, T::clone(&self));
        } else {
            column.set_box(key, self);
        }
    }
}

impl dyn AnyValue {
    pub fn component_id(&self) -> TypeId {
        (self as &dyn Any).type_id()
    }

    pub fn downcast<T: Any>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

impl BoxedValue {
    pub fn new<T: Component>(value: T) -> Self {
        Self(Arc::new(value))
    }

    pub fn type_name(&self) -> &'static str {
        (*self.0).type_name()
    }

    pub fn component_id(&self) -> TypeId {
        self.as_dyn().component_id()
    }

    pub fn downcast<T: Component>(&self) -> Option<&T> {
        self.as_dyn().downcast()
    }

    pub fn as_dyn(&self) -> &dyn AnyValue {
        &*self.0
    }

    pub fn from_arc(value: Arc<dyn AnyValue>) -> Self {
        Self(value)
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        // No weak pointer is ever made, so this needs no `get_mut`, which is slower.
        Arc::strong_count(&self.0) > 1
    }

    /// The value for writing, if it is a `T` and is not shared.
    #[inline]
    pub fn in_place<T: Any>(&mut self) -> Option<&mut T> {
        (Arc::get_mut(&mut self.0)? as &mut dyn Any).downcast_mut()
    }

    /// Clones the value first if it is shared.
    pub fn downcast_mut<T: Component>(&mut self) -> Option<&mut T> {
        // `Arc::make_mut`, spelled out for an unsized pointee.
        if self.is_shared() {
            *self = Self::new(self.downcast::<T>()?.clone());
        }
        self.in_place()
    }

    /// Clones the value if it is shared.
    pub fn into_inner<T: Component>(self) -> Option<T> {
        let any: Arc<dyn Any + Send + Sync> = self.0;
        any.downcast().ok().map(Arc::unwrap_or_clone)
    }

    /// Puts the value into a column of its type, which shares the box if the type is a boxed one.
    pub fn store(self, column: &mut dyn AnyColumn, key: Key) {
        self.0.store(column, key);
    }
}

impl<T: Component> From<Arc<T>> for BoxedValue {
    fn from(value: Arc<T>) -> Self {
        Self(value)
    }
}

impl PartialEq for BoxedValue {
    fn eq(&self, other: &Self) -> bool {
        (*self.0).same(other.as_dyn())
    }
}

impl Debug for BoxedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// When two values count as alike.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// They are one in memory.
    Shared,
    /// They are the [`same`], and print alike. So `0.0` is unlike `-0.0`.
    Identical,
    /// They are the [`same`].
    Equal,
}

impl Likeness {
    pub fn holds_for(self, a: &dyn AnyValue, b: &dyn AnyValue) -> bool {
        ptr::addr_eq(a, b)
            || match self {
                Self::Shared => false,
                Self::Identical => a.same(b) && print_alike(a, b),
                Self::Equal => a.same(b),
            }
    }
}

/// A column of any component type.
///
/// Each method is compiled for every type in a user's crate. So they only reach single values and
/// pages, and the walks over whole columns are built on them once.
pub trait AnyColumn: Any + Send + Sync + AnyTree {
    /// The name and the id of the component type.
    fn component(&self) -> (&'static str, TypeId);
    fn clone_box(&self) -> Box<dyn AnyColumn>;
    /// An empty column of the same type.
    fn emptied(&self) -> Box<dyn AnyColumn>;
    fn is_empty(&self) -> bool;
    fn is_inline(&self) -> bool;
    fn mask(&self, number: u64) -> Mask;
    /// A value for an `Entity` to hold: the same box, or a clone of an inline value.
    fn value(&self, key: Key) -> Option<BoxedValue>;
    fn get_any(&self, key: Key) -> Option<&dyn AnyValue>;
    fn discard(&mut self, key: Key);
    /// The offsets of a page in which this column and `other`, which is of the same type, both have
    /// a value, but not alike.
    fn offsets_unlike(&self, other: &dyn AnyColumn, number: u64, likeness: Likeness) -> Mask;
    /// Makes these offsets of a page as they are in `from`, which is of the same type.
    fn take_values(&mut self, from: &dyn AnyColumn, number: u64, offsets: Mask);
    /// Makes a block as it is in `from`, if this column still shares it with `base`. Returns
    /// whether it did.
    fn take_block_if_unwritten(
        &mut self,
        base: &dyn AnyColumn,
        from: &dyn AnyColumn,
        number: u64,
    ) -> bool;
    /// Panics unless the column is well formed. Returns its keys.
    #[cfg(test)]
    fn check(&self) -> Vec<Key>;
}

impl<T: Component> AnyColumn for Column<T> {
    fn component(&self) -> (&'static str, TypeId) {
        (type_name::<T>(), TypeId::of::<T>())
    }

    fn clone_box(&self) -> Box<dyn AnyColumn> {
        Box::new(self.clone())
    }

    fn emptied(&self) -> Box<dyn AnyColumn> {
        Box::new(Self::default())
    }

    fn is_empty(&self) -> bool {
        Tree::is_empty(self)
    }

    fn is_inline(&self) -> bool {
        is_inline::<T>()
    }

    fn mask(&self, number: u64) -> Mask {
        Self::mask(self, number)
    }

    fn value(&self, key: Key) -> Option<BoxedValue> {
        if const { is_inline::<T>() } {
            self.get(key).cloned().map(BoxedValue::new)
        } else {
            self.get_box(key).map(|value| BoxedValue(value.clone()))
        }
    }

    fn get_any(&self, key: Key) -> Option<&dyn AnyValue> {
        Some(self.get(key)?)
    }

    fn discard(&mut self, key: Key) {
        self.remove(key);
    }

    fn offsets_unlike(&self, other: &dyn AnyColumn, number: u64, likeness: Likeness) -> Mask {
        let other = other.downcast::<T>().expect("columns are compared within one type");
        let ours = self.page(number);
        let theirs = other.page(number);
        let mut suspects = self.mask(number) & other.mask(number) & ours.unshared(&theirs);
        if const { is_inline::<T>() } && likeness == Likeness::Shared {
            return suspects;
        }
        if likeness == Likeness::Equal && suspects.len() > FEW_TO_COMPARE {
            suspects = suspects & ours.maybe_unequal(&theirs);
        }
        suspects.filter(&|offset| {
            let a = ours.value(offset);
            let b = theirs.value(offset);
            match likeness {
                Likeness::Equal => !same(a, b),
                _ => !likeness.holds_for(a, b),
            }
        })
    }

    fn take_values(&mut self, from: &dyn AnyColumn, number: u64, offsets: Mask) {
        let from = from.downcast::<T>().expect("values are taken within one type");
        for key in offsets.keys(number) {
            if const { is_inline::<T>() } {
                self.put(key, from.get(key).cloned());
            } else if let Some(value) = from.get_box(key) {
                self.set_box(key, value.clone());
            } else {
                self.remove(key);
            }
        }
    }

    fn take_block_if_unwritten(
        &mut self,
        base: &dyn AnyColumn,
        from: &dyn AnyColumn,
        number: u64,
    ) -> bool {
        let [base, from] = [base, from]
            .map(|side| side.downcast::<T>().expect("blocks are taken within one type"));
        let is_unwritten =
            self.block(number).map(Block::addresses) == base.block(number).map(Block::addresses);
        if is_unwritten {
            self.put_block(number, from.block(number).cloned());
        }
        is_unwritten
    }

    #[cfg(test)]
    fn check(&self) -> Vec<Key> {
        <dyn AnyTree>::check(self);
        for masks in <dyn AnyTree>::blocks(self) {
            self.candidate(masks.block()).expect("a look-up finds the block").payload.check(masks);
        }
        let keys = Vec::from_iter(<dyn AnyTree>::keys(self));
        assert!(keys.iter().all(|&key| self.contains(key)), "a look-up misses a key");
        keys
    }
}

impl<T: Component> Column<T> {
    /// This column with its type erased, which has the operations that walk all of it.
    pub fn as_any(&self) -> &dyn AnyColumn {
        self
    }

    /// This column, made from `older` by changing only what is not identical.
    pub fn rebuilt_from(&self, older: &Self) -> Self {
        let mut column = older.clone();
        for (number, unlike) in self.as_any().pages_unlike(older, Likeness::Identical) {
            column.take_values(self, number, unlike);
        }
        column
    }
}

impl dyn AnyColumn {
    #[inline]
    pub fn downcast<T: Component>(&self) -> Option<&Column<T>> {
        (self as &dyn Any).downcast_ref()
    }

    #[inline]
    pub fn downcast_mut<T: Component>(&mut self) -> Option<&mut Column<T>> {
        (self as &mut dyn Any).downcast_mut()
    }

    pub fn tree(&self) -> &dyn AnyTree {
        self
    }

    /// Counts the values, in time linear in the blocks.
    pub fn count(&self) -> usize {
        self.tree().blocks().map(Masks::count).sum()
    }

    /// The pages that this column does not share with another of its type, in ascending order, each
    /// with the offsets at which the two are unlike. Costs those pages.
    pub fn pages_unlike<'a>(
        &'a self,
        other: &'a Self,
        likeness: Likeness,
    ) -> impl Iterator<Item = (u64, Mask)> {
        self.tree().unshared(other).map(move |number| {
            let in_one = self.mask(number) ^ other.mask(number);
            (number, in_one | self.offsets_unlike(other, number, likeness))
        })
    }

    /// The keys at which the two do not have the [`same`] value, in ascending order.
    pub fn keys_unlike<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Key> {
        self.pages_unlike(other, Likeness::Equal).flat_map(|(number, unlike)| unlike.keys(number))
    }

    /// Whether `other` is a column of this type with the same values at the same keys.
    pub fn same(&self, other: &Self) -> bool {
        self.component() == other.component() && self.keys_unlike(other).next().is_none()
    }
}

impl Clone for Box<dyn AnyColumn> {
    fn clone(&self) -> Self {
        self.clone_box()
    }
}
