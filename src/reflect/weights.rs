//! Weights for the types of a registry.

use std::any::TypeId;
use std::sync::Arc;

use super::columns::{Sheet, UnknownColumns};
use super::registry::Registry;
use super::unknown::{EncodedValue, UnknownComponents};
use crate::world::Weights;

impl Registry {
    /// A weight for each registered type, and for unknown values. Weighing a value serializes it.
    ///
    /// They are estimates from the texts, lists and maps that serde shows. They miss spare capacity
    /// and skipped fields, and count the contents of an `Arc` for each owner. Where that matters,
    /// give the type [a weight of your own](Weights::with).
    ///
    /// ```
    /// #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Image(Vec<u8>);
    ///
    /// let mut registry = stillframe::Registry::new();
    /// registry.register::<Image>("image")?;
    ///
    /// let world = stillframe::World::new().edit(|draft| draft.set_resource(Image(vec![0; 100_000])));
    /// assert!((100_000..101_000).contains(&registry.weights().heap_bytes([&world])));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    pub fn weights(&self) -> Weights {
        let mut weights = Weights::new().with(|UnknownComponents(values)| {
            let bytes = values.iter().map(|it| it.size() + size_of::<[usize; 2]>());
            values.capacity() * size_of::<EncodedValue>() + bytes.sum::<usize>()
        });
        if self.only_reads {
            weights = weights.with(Sheet::owned_bytes);
            weights.0.insert(TypeId::of::<UnknownColumns>(), Arc::new(UnknownColumns::measure));
        }
        for entry in self.entries() {
            let (codec, depth) = (entry.codec.clone(), self.limits.depth);
            weights
                .0
                .insert(entry.component, Arc::new(move |it, meter| codec.weigh(it, depth, meter)));
        }
        weights
    }
}
