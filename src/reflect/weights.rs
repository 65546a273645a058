//! Estimates the memory that the values of registered types own, for the byte limits of histories
//! and timelines.

use std::sync::Arc;

use super::registry::Registry;
use crate::world::Weights;

/// Gives each registered type a weight function that serializes a value, and counts its strings,
/// lists and maps. See [`Registry::weights`].
pub fn weights(registry: &Registry) -> Weights {
    let mut weights = Weights::new();
    for entry in registry.entries() {
        let codec = entry.codec.clone();
        let depth = registry.limits.depth;
        weights.0.insert(
            entry.component,
            Arc::new(move |value, meter| codec.weigh(value, depth, meter)),
        );
    }
    weights
}
