//! Columns by name, for the components and resources whose types a registry did not know.
//!
//! Their values stay encoded. Resources lie at the key of [`WORLD`]. The columns are stored page by
//! page, with the names inside each page, so that work on one entity costs only the names that its
//! page has.

mod sheet;
mod value;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use sheet::Sheet;
pub use value::{EncodedRef, EncodedValue, UnknownComponents};

use crate::component::Component;
use crate::id::{Key, WORLD};
use crate::storage::{BoxedValue, Column, Likeness, Mask, Meter, map_entry_bytes};

/// `None` until a value is set, so that a world without any pays one test for each despawn.
#[derive(Clone, Default)]
pub struct UnknownColumns(Option<Arc<Contents>>);

#[derive(Clone, Default)]
struct Contents {
    /// Keyed by the number of the page. No page and no sheet is empty.
    pages: Column<Sheets>,
    /// A cache of the same values by entity, since `get` and queries must lend an
    /// [`UnknownComponents`]. It is filled when a user first asks for one.
    components: OnceLock<Column<UnknownComponents>>,
    /// The same cache for the resources.
    resources: OnceLock<Option<UnknownComponents>>,
}

/// One page of each name's column.
type Sheets = BTreeMap<Arc<str>, Arc<Sheet>>;

/// Reading.
impl UnknownColumns {
    #[cfg(feature = "files")]
    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|contents| contents.pages.is_empty())
    }

    pub fn get(&self, name: &str, key: Key) -> Option<EncodedRef<'_>> {
        let (name, sheet) = self.page(key.page())?.get_key_value(name)?;
        let (version, bytes) = sheet.get(key.offset())?;
        Some(EncodedRef { name, version, bytes })
    }

    /// The values of one entity, or of the world, in the order of their names.
    pub fn values(&self, key: Key) -> impl Iterator<Item = EncodedRef<'_>> {
        self.sheets(key.page()).filter_map(move |(name, sheet)| {
            let (version, bytes) = sheet.get(key.offset())?;
            Some(EncodedRef { name, version, bytes })
        })
    }

    /// Copies of those values, if there are any.
    pub fn gather(&self, key: Key) -> Option<UnknownComponents> {
        self.0.as_ref()?;
        let values = Vec::from_iter(self.values(key).map(EncodedValue::from));
        (!values.is_empty()).then_some(UnknownComponents(values))
    }

    /// The sheets of one page, in the order of their names.
    pub fn sheets(&self, number: u64) -> impl Iterator<Item = (&Arc<str>, &Sheet)> {
        self.page(number).into_iter().flatten().map(|(name, sheet)| (name, &**sheet))
    }

    /// The numbers of the pages that have values, ascending.
    pub fn page_numbers(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|contents| contents.pages.as_any().tree().keys()).map(|key| key.0)
    }

    /// The numbers of the pages that the two do not share, ascending.
    pub fn unshared_pages(&self, other: &Self) -> Vec<u64> {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else {
            return self.page_numbers().chain(other.page_numbers()).collect();
        };
        let unshared = ours.pages.as_any().pages_unlike(&theirs.pages, Likeness::Shared);
        unshared.flat_map(|(number, offsets)| offsets.keys(number)).map(|key| key.0).collect()
    }

    /// All components by entity, if `T` is [`UnknownComponents`]. The first call copies them.
    pub fn as_column<T: Component>(&self) -> Option<&Column<T>> {
        let column = self.0.as_ref()?.components.get_or_init(|| {
            let mut column = Column::default();
            for key in self.keys().filter(|&key| key != WORLD.key()) {
                column.put(key, self.gather(key));
            }
            column
        });
        column.as_any().downcast()
    }

    /// All resources as one, if there are any.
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

    /// The caches are not counted: they may be filled between a hold and its release.
    pub fn measure(&self, meter: &mut Meter) {
        if let Some(contents) = &self.0
            && meter.enter_box(&**contents)
        {
            meter.set_scale(measure_sheets);
            contents.pages.as_any().tree().measure(meter);
        }
    }

    fn page(&self, number: u64) -> Option<&Sheets> {
        self.0.as_ref()?.pages.get(Key(number))
    }
}

/// Writing. Only a living entity and the world may be given values.
impl UnknownColumns {
    pub fn set(&mut self, key: Key, EncodedValue { name, version, bytes }: EncodedValue) {
        let sheet = self.page_mut(key.page()).entry(name).or_default();
        Arc::make_mut(sheet).set(key.offset(), version, bytes);
        self.update_cache(key);
    }

    /// Sets many values of one name in one page, each with its offset there.
    #[cfg(feature = "files")]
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

    /// Replaces all values at a key, if `value` is an [`UnknownComponents`]. Tells whether it is.
    #[inline]
    pub fn try_replace_all(&mut self, key: Key, value: &dyn Any) -> bool {
        let Some(UnknownComponents(values)) = value.downcast_ref() else { return false };
        self.remove_all(key);
        values.iter().for_each(|value| self.set(key, value.clone()));
        true
    }

    pub fn remove(&mut self, name: &str, key: Key) {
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

    /// Removes all values at a key, and returns them if `T` is [`UnknownComponents`].
    pub fn take_all<T: Component>(&mut self, key: Key) -> Option<T> {
        let values = self.gather(key)?;
        self.remove_all(key);
        BoxedValue::new(values).into_inner()
    }

    /// Removes all values at a key.
    #[inline]
    pub fn remove_all(&mut self, key: Key) {
        if self.0.is_some() {
            self.remove_each(key);
        }
    }

    #[inline(never)]
    fn remove_each(&mut self, key: Key) {
        for name in Vec::from_iter(self.values(key).map(|value| value.name.clone())) {
            self.remove(&name, key);
        }
    }

    fn contents_mut(&mut self) -> &mut Contents {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// The page is added if it is missing, so the caller must leave a value in it.
    fn page_mut(&mut self, number: u64) -> &mut Sheets {
        let pages = &mut self.contents_mut().pages;
        if !pages.contains(Key(number)) {
            pages.set(Key(number), Sheets::new());
        }
        pages.get_mut(Key(number)).expect("the page was just added")
    }

    /// Keeps a filled cache filled, so that reading after each edit does not copy all values again.
    fn update_cache(&mut self, key: Key) {
        if key == WORLD.key() {
            self.contents_mut().resources.take();
        } else if let Some(mut column) = self.contents_mut().components.take() {
            column.put(key, self.gather(key));
            self.contents_mut().components = column.into();
        }
    }
}

impl PartialEq for UnknownColumns {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |key| self.values(key).eq(other.values(key));
        self.unshared_pages(other).into_iter().all(|number| Mask::FULL.keys(number).all(is_same))
    }
}

fn measure_sheets(sheets: &Sheets, meter: &mut Meter) {
    meter.add(sheets.len() * map_entry_bytes::<Arc<str>, Arc<Sheet>>());
    for sheet in sheets.values() {
        if meter.enter_box(&**sheet) {
            sheet.measure(meter);
        }
    }
}
