//! A world's values without their types, for tools.

use super::error::FileError;
use super::registry::Registry;
use super::unknown::{EncodedValue, UnknownComponents};
use crate::change::WORLD;
use crate::id::EntityId;
use crate::storage::AnyValue;
use crate::world::World;

impl Registry {
    /// An entity's components as a file would hold them, typed and unknown alike, sorted by name.
    /// There are none if `id` is not alive. A look-up per component type in the world.
    ///
    /// # Errors
    ///
    /// If a type is not registered, or a value cannot be encoded.
    pub fn inspect_components(
        &self,
        world: &World,
        id: EntityId,
    ) -> Result<Vec<EncodedValue>, FileError> {
        let columns = world.state().columns().iter().filter(|_| world.contains(id));
        self.encode_values(id, columns.filter_map(|column| column.get_any(id.key())))
    }

    /// The same for the world's resources.
    ///
    /// # Errors
    ///
    /// As [`inspect_components`](Self::inspect_components).
    pub fn inspect_resources(&self, world: &World) -> Result<Vec<EncodedValue>, FileError> {
        self.encode_values(WORLD, world.state().resources().values().map(|value| value.as_dyn()))
    }

    fn encode_values<'a>(
        &self,
        owner: EntityId,
        values: impl Iterator<Item = &'a dyn AnyValue>,
    ) -> Result<Vec<EncodedValue>, FileError> {
        let (mut all, mut typed) = (UnknownComponents(Vec::new()), Vec::new());
        for value in values {
            if let Some(unknown) = value.downcast() {
                all.clone_from(unknown);
            } else if let Some(entry) =
                self.by_type((AnyValue::type_name(value), value.component_id()))?
            {
                let mut bytes = Vec::new();
                let encoded = entry.codec.encode(value, &mut bytes, self.limits.depth);
                encoded.map_err(|error| error.of(owner).named(&entry.name))?;
                typed.push(EncodedValue {
                    name: entry.name.clone(),
                    version: entry.version,
                    bytes: bytes.into(),
                });
            }
        }
        typed.into_iter().for_each(|value| all.set(value));
        Ok(all.0)
    }
}
