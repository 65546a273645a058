//! The values that a side has changed, and the ids in them.

use std::iter;

use crate::change::{Diff, Difference, WORLD};
use crate::id::EntityId;
use crate::reflect::cbor::Token;
use crate::reflect::{EncodedValue, Registry, Result};

/// A value with its owner.
pub type Owned = (EntityId, EncodedValue);

/// Those of the newer world. With an unknown value come all the others of its owner.
pub fn changed_values(registry: &Registry, diff: &Diff) -> Result<Vec<Owned>> {
    let mut all = Vec::new();
    for difference in diff.differences() {
        if let Difference::Component { after: Some(value), .. }
        | Difference::Resource { after: Some(value), .. } = difference
        {
            let owner = difference.id().unwrap_or(WORLD);
            let values = registry.encode_values(owner, iter::once(value.0))?;
            all.extend(values.0.into_iter().map(|value| (owner, value)));
        }
    }
    Ok(all)
}

pub fn ids_in(value: &[u8]) -> impl Iterator<Item = EntityId> {
    Token::all(value).filter_map(|token| if let Token::Id(id) = token { Some(id) } else { None })
}
