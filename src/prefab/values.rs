//! Compares one component of an instance with the prefab's, and writes it.

use super::members::Members;
use super::template::{Role, Template, TemplateValue, with_dead_ids};
use crate::change::Side;
use crate::id::EntityId;
use crate::reflect::cbor::same;
use crate::reflect::path::locate;
use crate::reflect::{Ancestor, Registry, Result, ValueMerge};
use crate::state::EncodedValue;
use crate::world::{Draft, World};

impl TemplateValue {
    /// The value as an instance has it. `member` gives the entity that has a role there, and an id
    /// that leads to none is dead.
    pub fn bytes(&self, template: &Template, member: impl Fn(Role) -> Option<EntityId>) -> Vec<u8> {
        let in_instance = |id| member(*template.roles.get(&id)?);
        self.encoded.with_ids(|id| in_instance(id).unwrap_or(EntityId::DEAD))
    }

    /// Whether the entity has exactly this value, as far as that can be told without encoding.
    pub fn is_plainly_in(&self, world: &World, id: EntityId) -> bool {
        self.shared.as_ref().is_some_and(|shared| {
            let own = world.state().typed_value(id, shared.component_id());
            own.is_some_and(|own| own.same(shared.as_dyn()))
        })
    }
}

/// One component of one entity of an instance.
pub struct ComponentOf<'a> {
    pub registry: &'a Registry,
    pub members: &'a Members,
    pub id: EntityId,
    pub name: &'a str,
}

impl ComponentOf<'_> {
    /// The instance's value, with a dead id for each that led nowhere before the current update.
    pub fn own(&self, world: &World) -> Result<Option<EncodedValue>> {
        let was_alive = |id| world.contains(id) && !self.members.spawned.contains(&id);
        let value = self.registry.value(world, self.id, self.name)?;
        Ok(value.map(|value| with_dead_ids(value, was_alive)))
    }

    /// Gives the entity the prefab's value, or removes the component if the prefab has none.
    pub fn reset(
        &self,
        draft: &mut Draft,
        template: &Template,
        value: Option<&TemplateValue>,
    ) -> Result<()> {
        if let Some(shared) = value.and_then(|value| value.shared.clone()) {
            draft.state_mut().set_value(self.id, shared);
            return Ok(());
        }
        let bytes = value.map(|value| value.bytes(template, |role| self.members.get(role)));
        let version = value.map(|value| value.encoded.version);
        self.registry.put_value(draft, self.id, self.name, version.zip(bytes.as_deref()))
    }

    /// Stores a value that was merged from `own`, which is [the instance's](Self::own). The fields
    /// that the merge has left alone get their real ids back, since their entities may return.
    pub fn put_merged(
        &self,
        draft: &mut Draft,
        version: u32,
        [own, merged]: [Option<&[u8]>; 2],
    ) -> Result<()> {
        let Self { registry, id, name, .. } = *self;
        if own == merged {
            return Ok(());
        }
        registry.check_round_trip(draft, id, name)?;
        let actual = registry.value(draft, id, name)?;
        let sides = [own, actual.as_ref().map(|value| &*value.bytes), merged];
        let value =
            ValueMerge::new(registry, name, Ancestor::Known).run(sides, &mut |_, _| Side::Theirs);
        registry.put_value(draft, id, name, value.as_deref().map(|bytes| (version, bytes)))
    }

    /// The paths of the fields in which two values differ.
    pub fn differing_paths(&self, own: Option<&[u8]>, original: Option<&[u8]>) -> Vec<String> {
        let mut paths = Vec::new();
        if !same(own, original) {
            let listing = ValueMerge::new(self.registry, self.name, Ancestor::Unknown);
            listing.run([None, own, original], &mut |path, _| {
                paths.push(path.to_owned());
                Side::Ours
            });
        }
        paths
    }
}

/// The paths among `recorded` that name a field of one of `values`. Any other record is *dormant*:
/// it has no effect until the prefab gets such a field again.
pub fn active_paths<'p>(recorded: &'p [String], values: [Option<&[u8]>; 2]) -> Vec<&'p str> {
    let exists = |path: &&str| values.iter().flatten().any(|value| locate(value, path).is_ok());
    recorded.iter().map(String::as_str).filter(exists).collect()
}
