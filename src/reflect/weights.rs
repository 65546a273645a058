//! Weights for the types of a registry.

use std::any::TypeId;
use std::sync::Arc;

use super::columns::{Sheet, UnknownColumns};
use super::registry::Registry;
use super::unknown::{EncodedValue, UnknownComponents};
use crate::world::Weights;

/// See [`Registry::weights`].
pub fn weights(registry: &Registry) -> Weights {
    let mut weights = Weights::new().with(|UnknownComponents(values)| {
        let bytes = values.iter().map(|it| it.size() + size_of::<[usize; 2]>());
        values.capacity() * size_of::<EncodedValue>() + bytes.sum::<usize>()
    });
    if registry.only_reads {
        weights = weights.with(Sheet::owned_bytes);
        weights.0.insert(TypeId::of::<UnknownColumns>(), Arc::new(UnknownColumns::measure));
    }
    for entry in registry.entries() {
        let (codec, depth) = (entry.codec.clone(), registry.limits.depth);
        weights.0.insert(entry.component, Arc::new(move |it, meter| codec.weigh(it, depth, meter)));
    }
    weights
}
