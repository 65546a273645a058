//! Counts the bytes that versions hold, each shared allocation once.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::fmt::Debug;
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::estimate::Layout;
use super::measured_map::{HeldVersions, MeasuredMap};
use super::sampler::Sampler;

/// What an entry takes in a map whose nodes cannot be visited: its size, with room for half-empty
/// nodes and their headers.
pub const fn map_entry_bytes<K, V>() -> usize {
    size_of::<(K, V)>() * 3 / 2 + 8
}

/// What an entry takes in one of the meter's hash maps just after that has doubled. The real
/// capacity depends on addresses, so counting it would make evictions differ from run to run.
const HASH_ENTRY_BYTES: usize = 40;

/// Counts what a value of one type owns.
pub type Scale = dyn Fn(&dyn Any, &mut Meter) + Send + Sync;
pub type Scales = BTreeMap<TypeId, Arc<Scale>>;

/// Mirrors the reference counts of the allocations that it is shown, so it enters one only the
/// first time that it is held and the last time that it is released. Either costs what changed.
///
/// Addresses stay valid as keys, since what is held is alive and therefore never written. A value
/// with interior mutability may still weigh otherwise at its release, so nothing here asserts.
#[derive(Clone, Default)]
pub struct Meter {
    /// How often each allocation is held, by its address.
    holders: FxHashMap<usize, u32>,
    scales: Scales,
    samplers: BTreeMap<TypeId, Sampler>,
    /// The estimates of the values that are held, by their addresses. A release must take off just
    /// what was added, and sampling again would give another figure.
    remembered: FxHashMap<usize, usize>,
    map_versions: HeldVersions,
    bytes: usize,
    releasing: bool,
    /// Whether it is within [`apart`](Self::apart).
    is_apart: bool,
}

impl Meter {
    pub fn new(scales: Scales) -> Self {
        Self { scales, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.saturating_add(self.map_versions.bytes())
    }

    /// What it takes to keep the count.
    pub fn own_bytes(&self) -> usize {
        (self.holders.len() + self.remembered.len()) * HASH_ENTRY_BYTES
    }

    /// Gives one of the crate's own types a scale.
    pub fn set_scale<T: Any>(&mut self, scale: fn(&T, &mut Self)) {
        self.scales.entry(TypeId::of::<T>()).or_insert_with(|| {
            Arc::new(move |value, meter| {
                scale(value.downcast_ref().expect("a scale is found by its type"), meter);
            })
        });
    }

    /// Counts what `walk` visits.
    pub fn hold(&mut self, walk: impl FnOnce(&mut Self)) {
        self.releasing = false;
        walk(self);
        self.samplers.values_mut().for_each(Sampler::end_world);
    }

    /// Undoes a [`hold`](Self::hold) of the same.
    pub fn release(&mut self, walk: impl FnOnce(&mut Self)) {
        self.releasing = true;
        walk(self);
        shrink_if_sparse(&mut self.holders);
        shrink_if_sparse(&mut self.remembered);
    }

    /// For a walk that weighs what it enters by another rule. An allocation that both rules reach
    /// counts twice, since each must release what it has held. It must be over one byte long.
    #[cfg(feature = "files")]
    pub fn apart<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.is_apart = true;
        let result = walk(self);
        self.is_apart = false;
        result
    }

    /// Visits the contents of an `Arc`. If this returns `true`, visit what they point to.
    pub fn enter<T: ?Sized>(&mut self, contents: &T) -> bool {
        self.enter_at((&raw const *contents).addr(), size_of_val(contents))
    }

    /// Like [`enter`](Self::enter), by an address in the allocation and the size of the contents.
    pub fn enter_at(&mut self, address: usize, bytes: usize) -> bool {
        let crossed = match self.holders.entry(address + usize::from(self.is_apart)) {
            Entry::Vacant(_) if self.releasing => false,
            Entry::Vacant(entry) => {
                entry.insert(1);
                true
            }
            Entry::Occupied(entry) if self.releasing && *entry.get() == 1 => {
                entry.remove();
                true
            }
            Entry::Occupied(mut entry) => {
                *entry.get_mut() =
                    entry.get().wrapping_add_signed(if self.releasing { -1 } else { 1 });
                false
            }
        };
        if crossed {
            self.add(size_of::<usize>() + bytes);
        }
        crossed
    }

    /// Like [`enter`](Self::enter), for an `Arc` of the standard library, which has a weak count.
    pub fn enter_box<T: ?Sized>(&mut self, contents: &T) -> bool {
        let crossed = self.enter(contents);
        self.add(usize::from(crossed) * size_of::<usize>());
        crossed
    }

    /// Counts a map whose nodes cannot be visited.
    pub fn enter_map<V: Clone>(&mut self, map: &MeasuredMap<V>) {
        match map.version() {
            Some(version) if self.releasing => self.map_versions.release(version),
            Some(version) => self.map_versions.hold(version),
            None => {}
        }
    }

    /// Counts memory that belongs to the allocation last entered.
    pub fn add(&mut self, bytes: usize) {
        let sum = if self.releasing { usize::saturating_sub } else { usize::saturating_add };
        self.bytes = sum(self.bytes, bytes);
    }

    /// Counts what a user's value owns: by the scale of its type, or else by an estimate.
    pub fn weigh<T: Debug + 'static>(&mut self, value: &T) {
        if !mem::needs_drop::<T>() {
            return;
        }
        match self.scales.get(&TypeId::of::<T>()).cloned() {
            Some(scale) => scale(value, self),
            None => self.estimate(value, TypeId::of::<T>(), layout::<T>, true),
        }
    }

    /// Counts the `PagedVec`s in a value, and nothing else.
    pub fn visit_shared_parts<T: Debug + 'static>(&mut self, value: &T) {
        self.estimate(value, TypeId::of::<T>(), layout::<T>, false);
    }

    /// Counts the `PagedVec`s in a value, and if `adds` is set, an estimate of what else it owns.
    /// It is not generic, so that it is compiled once and not for each type.
    fn estimate(&mut self, value: &dyn Debug, of: TypeId, layout: fn() -> Layout, adds: bool) {
        let address = (&raw const *value).addr();
        let sampler = self.samplers.entry(of).or_insert_with(|| Sampler::new(layout()));
        if self.releasing {
            let remembered = self.remembered.remove(&address);
            if remembered.is_some() || !sampler.has_shared_parts() {
                return self.add(remembered.unwrap_or(0));
            }
        }
        let weight = sampler.weigh(value);
        let bytes = if adds { weight.bytes } else { 0 };
        if bytes > 0 && !sampler.has_shared_parts() {
            self.remembered.insert(address, bytes);
        }
        self.add(bytes);
        weight.shared_parts.into_iter().for_each(|visit| visit(self));
    }
}

/// Gives back the memory of a map that has lost most of its entries.
fn shrink_if_sparse<V>(map: &mut FxHashMap<usize, V>) {
    if map.len() < map.capacity() / 3 {
        map.shrink_to_fit();
    }
}

fn layout<T>() -> Layout {
    Layout::new(type_name::<T>(), size_of::<T>())
}
