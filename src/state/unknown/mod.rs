//! Storage for *unknown* values: the components and resources of a loaded file whose names the
//! registry did not have. They stay encoded, and are found by name and by *key*, which is an entity
//! id without its generation. Resources lie at the key of [`WORLD`].
//!
//! The values are grouped first by *page*, which is 128 consecutive keys, and then by name into
//! [`Sheet`]s. So the work on one entity grows only with the number of names in its page.

mod sheet;
mod value;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use sheet::Sheet;
pub use value::{EncodedRef, EncodedValue, UnknownComponents};

use crate::component::Component;
use crate::id::{Key, WORLD};
use crate::storage::{AnyColumn, Column, Likeness, Mask, Meter, map_entry_bytes};

/// All unknown values of a world. The pointer is `None` until a value is set, so that a world
/// without any pays only one test for each despawn.
#[derive(Clone, Default)]
pub struct UnknownColumns(Option<Arc<UnknownPages>>);

/// The contents of [`UnknownColumns`], which versions of a world share until one of them writes.
#[derive(Clone, Default)]
struct UnknownPages {
    /// The sheets of each page, with the page number as the key. No page and no sheet is empty.
    pages: Column<Sheets>,
    /// A cache of the components, gathered by entity, because `World::get` and queries must return
    /// a reference to an [`UnknownComponents`]. It is filled when a user first asks for that type.
    components: OnceLock<Column<UnknownComponents>>,
    /// A cache of the resources, for `World::resource`. The inner `None` means that there are none.
    resources: OnceLock<Option<UnknownComponents>>,
}

/// The sheets of one page, by name.
type Sheets = BTreeMap<Arc<str>, Arc<Sheet>>;

/// Reading.
impl UnknownColumns {
    /// The value of this name at `key`.
    pub fn get(&self, name: &str, key: Key) -> Option<EncodedRef<'_>> {
        let (name, sheet) = self.page(key.page())?.get_key_value(name)?;
        let (version, bytes) = sheet.get(key.offset())?;
        Some(EncodedRef { name, version, bytes })
    }

    /// The values at `key`, in the order of their names.
    pub fn values(&self, key: Key) -> impl Iterator<Item = EncodedRef<'_>> {
        self.sheets(key.page()).filter_map(move |(name, sheet)| {
            let (version, bytes) = sheet.get(key.offset())?;
            Some(EncodedRef { name, version, bytes })
        })
    }

    /// Copies the values at `key` into an [`UnknownComponents`]. Returns `None` if there are none.
    pub fn gather(&self, key: Key) -> Option<UnknownComponents> {
        // Fast path for a world without unknown values.
        self.0.as_ref()?;
        let values = Vec::from_iter(self.values(key).map(EncodedValue::from));
        (!values.is_empty()).then_some(UnknownComponents(values))
    }

    /// The sheets of one page, in the order of their names.
    pub fn sheets(&self, number: u64) -> impl Iterator<Item = (&Arc<str>, &Sheet)> {
        self.page(number).into_iter().flatten().map(|(name, sheet)| (name, &**sheet))
    }

    /// The sheet of this name in one page.
    #[cfg(feature = "files")]
    pub fn sheet(&self, number: u64, name: &str) -> Option<&Sheet> {
        self.page(number)?.get(name).map(|sheet| &**sheet)
    }

    /// The highest version of the values of this name in the page of `key`, or else in the first
    /// page that has any.
    #[cfg(feature = "files")]
    pub fn version_near(&self, name: &str, key: Key) -> Option<u32> {
        let mut numbers = [key.page()].into_iter().chain(self.page_numbers());
        numbers.find_map(|number| self.sheet(number, name)?.versions().max())
    }

    /// The numbers of the pages that have values, ascending.
    pub fn page_numbers(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|contents| contents.pages.as_any().tree().keys()).map(|key| key.0)
    }

    /// The numbers of the pages that `self` and `other` do not share in memory, ascending.
    pub fn unshared_pages(&self, other: &Self) -> Vec<u64> {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else {
            // At least one side has no pages, so the chain is in order.
            return self.page_numbers().chain(other.page_numbers()).collect();
        };
        let unshared = ours.pages.as_any().pages_unlike(&theirs.pages, Likeness::Shared);
        // `pages` is itself stored in pages. Its keys are the page numbers that are wanted here.
        unshared.flat_map(|(outer, offsets)| offsets.keys(outer)).map(|key| key.0).collect()
    }

    /// The components of all entities as a column of `T`, which must be [`UnknownComponents`]. The
    /// first call copies all of them into the cache.
    pub fn as_column<T: Component>(&self) -> Option<&Column<T>> {
        self.as_any_column()?.downcast()
    }

    /// The part of [`as_column`](Self::as_column) that is not compiled again for each type.
    fn as_any_column(&self) -> Option<&dyn AnyColumn> {
        let column = self.0.as_ref()?.components.get_or_init(|| {
            let mut column = Column::default();
            for key in self.keys().filter(|&key| key != WORLD.key()) {
                column.put(key, self.gather(key));
            }
            column
        });
        Some(column)
    }

    /// All unknown resources gathered into one value, if there are any.
    pub fn as_resource(&self) -> Option<&UnknownComponents> {
        self.0.as_ref()?.resources.get_or_init(|| self.gather(WORLD.key())).as_ref()
    }

    /// The keys that have any value, ascending.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.page_numbers().flat_map(|number| {
            let masks = self.sheets(number).map(|(_, sheet)| sheet.mask());
            masks.fold(Mask::EMPTY, |all, mask| all | mask).keys(number)
        })
    }

    /// Reports the allocations to `meter`, except for the caches. A cache may be filled after a
    /// world was counted, and the meter would then subtract more for that world than it had added.
    pub fn measure(&self, meter: &mut Meter) {
        if let Some(contents) = &self.0
            && meter.enter_box(&**contents)
        {
            // Tell the meter how to count each `Sheets` that it meets in the column.
            meter.set_scale(measure_sheets);
            contents.pages.as_any().tree().measure(meter);
        }
    }

    fn page(&self, number: u64) -> Option<&Sheets> {
        self.0.as_ref()?.pages.get(Key(number))
    }
}

/// Writing. Values may be set only at the key of a living entity, or of [`WORLD`].
impl UnknownColumns {
    /// Adds a value at `key`, or replaces the value of the same name.
    pub fn set(&mut self, key: Key, EncodedValue { name, version, bytes }: EncodedValue) {
        let sheet = self.page_mut(key.page()).entry(name).or_default();
        Arc::make_mut(sheet).set(key.offset(), version, bytes);
        self.update_cache(key);
    }

    /// If `value` is an [`UnknownComponents`], replaces all values at `key` with its contents and
    /// returns `true`. For any other type, does nothing and returns `false`.
    #[inline]
    pub fn try_replace_all(&mut self, key: Key, value: &dyn Any) -> bool {
        let Some(UnknownComponents(values)) = value.downcast_ref() else { return false };
        self.remove_all(key);
        values.iter().for_each(|value| self.set(key, value.clone()));
        true
    }

    /// Removes the value of this name at `key`, if there is one.
    pub fn remove(&mut self, name: &str, key: Key) {
        // Reading first avoids copying a shared page that would not change.
        if self.get(name, key).is_none() {
            return;
        }
        let sheets = self.page_mut(key.page());
        let sheet = Arc::make_mut(sheets.get_mut(name).expect("the value was just found"));
        sheet.remove(key.offset());
        if sheet.is_empty() {
            sheets.remove(name);
        }
        if sheets.is_empty() {
            self.contents_mut().pages.remove(Key(key.page()));
        }
        self.update_cache(key);
    }

    /// Removes all values at `key`, and returns them as a `T`, which must be [`UnknownComponents`].
    pub fn take_all<T: Component>(&mut self, key: Key) -> Option<T> {
        let mut taken = None;
        self.take_all_into(key, &mut taken);
        taken
    }

    /// The part of [`take_all`](Self::take_all) that is not compiled again for each type. `taken`
    /// is an `Option<UnknownComponents>`.
    fn take_all_into(&mut self, key: Key, taken: &mut dyn Any) {
        *taken.downcast_mut().expect("only that type is taken here") = self.gather(key);
        self.remove_all(key);
    }

    /// Removes all values at `key`.
    #[inline]
    pub fn remove_all(&mut self, key: Key) {
        if self.0.is_some() {
            self.remove_each(key);
        }
    }

    /// The slow path of `remove_all`, which is kept out of the inlined code of a despawn.
    #[inline(never)]
    fn remove_each(&mut self, key: Key) {
        for name in Vec::from_iter(self.values(key).map(|value| value.name.clone())) {
            self.remove(&name, key);
        }
    }

    /// The contents for writing. They are created if missing, and copied if shared.
    fn contents_mut(&mut self) -> &mut UnknownPages {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// The sheets of a page, for writing. A missing page is added, and no page may stay empty, so
    /// the caller must then put a value into it.
    fn page_mut(&mut self, number: u64) -> &mut Sheets {
        let pages = &mut self.contents_mut().pages;
        if !pages.contains(Key(number)) {
            pages.set(Key(number), Sheets::new());
        }
        pages.get_mut(Key(number)).expect("the page was just added")
    }

    /// Updates the caches after the values at `key` have changed. A filled cache of components is
    /// patched rather than cleared, so that reading after each edit does not copy all values again.
    fn update_cache(&mut self, key: Key) {
        if key == WORLD.key() {
            self.contents_mut().resources.take();
        } else if let Some(mut column) = self.contents_mut().components.take() {
            column.put(key, self.gather(key));
            self.contents_mut().components = column.into();
        }
    }
}

/// The methods that only the feature `files` needs: for loading, and for listing the values that
/// differ between two worlds.
#[cfg(feature = "files")]
impl UnknownColumns {
    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|contents| contents.pages.is_empty())
    }

    /// Sets many values of one name and format version in the page `number`. Each item of `values`
    /// is an offset in the page and the encoded bytes. There must be at least one. Clears the
    /// caches.
    pub fn set_in_page(
        &mut self,
        number: u64,
        name: &Arc<str>,
        version: u32,
        values: &[(usize, &[u8])],
    ) {
        let sheet = self.page_mut(number).entry(name.clone()).or_default();
        *sheet = Arc::new(sheet.with_values(version, values));
        let contents = self.contents_mut();
        contents.components.take();
        contents.resources.take();
    }
}

impl PartialEq for UnknownColumns {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |key| self.values(key).eq(other.values(key));
        self.unshared_pages(other).into_iter().all(|number| Mask::FULL.keys(number).all(is_same))
    }
}

/// Reports to `meter` what the sheets of one page own.
fn measure_sheets(sheets: &Sheets, meter: &mut Meter) {
    meter.add(sheets.len() * map_entry_bytes::<Arc<str>, Arc<Sheet>>());
    for sheet in sheets.values() {
        if meter.enter_box(&**sheet) {
            sheet.measure(meter);
        }
    }
}
