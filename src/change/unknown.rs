//! Finds where the *unknown* values of two worlds differ: the components and resources that were
//! loaded without their Rust types, and so are still encoded and are identified by name.
//!
//! A [`Sheet`] holds the values of one name for one *page* of 128 entities. A value's *owner* is
//! its entity, or [`WORLD`] for a resource. In every array of two, the older world comes first.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

use super::walk::{Pair, pairs};
use crate::id::{PAGE_LEN, WORLD};
use crate::state::{EncodedRef, Sheet, State};
use crate::storage::Mask;

/// A *walk* over the differences of one name: the sheets that may differ between two worlds.
#[derive(Clone)]
pub struct UnknownWalk<'a> {
    pub name: &'a Arc<str>,
    /// The type that has been registered under `name` since the values were loaded, if any. An
    /// unknown value counts as absent wherever its owner also has a value of this type. It starts
    /// as `None`, and a caller that has a registry sets it.
    pub hidden_by: Option<TypeId>,
    states: [&'a State; 2],
    /// The sheet of each world, by page number.
    sheets: BTreeMap<u64, [Option<&'a Sheet>; 2]>,
}

impl<'a> UnknownWalk<'a> {
    /// A walk for each name that has values in any of these pages, in the order of the names.
    pub fn over(states: [&'a State; 2], pages: Vec<u64>) -> impl Iterator<Item = Self> {
        let mut walks = BTreeMap::new();
        for number in pages {
            for (side, state) in states.into_iter().enumerate() {
                for (name, sheet) in state.unknown().sheets(number) {
                    let new = || Self { name, hidden_by: None, states, sheets: BTreeMap::new() };
                    let walk = walks.entry(name).or_insert_with(new);
                    walk.sheets.entry(number).or_default()[side] = Some(sheet);
                }
            }
        }
        walks.into_values()
    }

    /// The format versions of the values in these sheets.
    #[cfg(feature = "files")]
    pub fn versions(&self) -> std::collections::BTreeSet<u32> {
        self.sheets.values().flatten().flatten().flat_map(|sheet| sheet.versions()).collect()
    }

    /// The values whose bytes, versions or owners differ, by ascending owner.
    pub fn values(mut self) -> impl Iterator<Item = Pair<EncodedRef<'a>>> {
        let sheets = std::mem::take(&mut self.sheets);
        sheets.into_iter().flat_map(move |(number, sheets)| self.values_in_page(number, sheets))
    }

    /// The part of [`values`](Self::values) that lies in the page `number`.
    fn values_in_page(
        &self,
        number: u64,
        sheets: [Option<&'a Sheet>; 2],
    ) -> Vec<Pair<EncodedRef<'a>>> {
        // A despawn rewrites the sheet, so a sheet that both worlds share has the same owners too.
        // It holds no change, unless a typed value may hide one of its values in just one world.
        if let [Some(older), Some(newer)] = sheets
            && ptr::eq(older, newer)
            && self.hidden_by.is_none()
        {
            return Vec::new();
        }
        let occupants = self.states.map(|state| state.roster().occupants().page(number));
        let values = sheets.map(|sheet| sheet.map_or([None; PAGE_LEN], Sheet::values));
        let offsets =
            sheets.into_iter().flatten().fold(Mask::EMPTY, |all, sheet| all | sheet.mask());
        let mut changes = Vec::with_capacity(offsets.len());
        for key in offsets.keys(number) {
            // The owner and the value at `key` in one world, unless a typed value hides it.
            let visible = |side: usize| {
                let value = values[side][key.offset()]?;
                let owner = if key == WORLD.key() { WORLD } else { occupants[side].id(key) };
                let typed = self.hidden_by.and_then(|id| self.states[side].typed_value(owner, id));
                typed.is_none().then_some((owner, value))
            };
            // This compares raw bytes, which is quicker and stricter than `==` on `EncodedRef`s.
            let held = [visible(0), visible(1)];
            if held[0] != held[1] {
                let named = |(version, bytes)| EncodedRef { name: self.name, version, bytes };
                changes.extend(pairs(held.map(|side| side.map(|(id, value)| (id, named(value))))));
            }
        }
        changes
    }
}
