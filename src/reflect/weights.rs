//! Weights for the types of a registry.

use std::sync::Arc;

use super::registry::Registry;
use crate::world::Weights;

/// See [`Registry::weights`].
pub fn weights(registry: &Registry) -> Weights {
    let mut weights = Weights::new();
    for entry in registry.entries() {
        let codec = entry.codec.clone();
        let depth = registry.limits.depth;
        weights.0.insert(entry.component, Arc::new(move |it, meter| codec.weigh(it, depth, meter)));
    }
    weights
}
