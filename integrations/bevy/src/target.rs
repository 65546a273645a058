//! Keeps one type of Bevy component, the *target*, in sync with the Stillframe components that it
//! is converted from, its *sources*.

use std::any::Any;
use std::sync::Arc;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::{Component, DetectChangesMut, World as Bevy};
use stillframe::{Diff, EntityId, World};

use crate::mirror::Mirror;

/// A [`Target`] with its component type erased.
pub(crate) trait AnyTarget: Any + Send + Sync {
    /// Updates the component on the `spawned` entities, and wherever a source has changed.
    fn sync(&self, bevy: &mut Bevy, diff: &Diff, spawned: &[EntityId]);
}

/// How to compute the Bevy component `B` for an entity.
pub(crate) struct Target<B> {
    /// If an entity has several sources, the last in this list wins.
    sources: Vec<(ListChanges, Arc<Convert<B>>)>,
    /// Gives the value for an entity that has none of the sources.
    fallback: fn() -> Option<B>,
}

/// Appends the ids whose source component has changed.
type ListChanges = fn(&Diff, &mut Vec<EntityId>);
/// Converts an entity's source component, if the entity has one.
type Convert<B> = dyn Fn(&World, EntityId) -> Option<B> + Send + Sync;

impl<B> Target<B> {
    pub(crate) fn new(fallback: fn() -> Option<B>) -> Self {
        Self { sources: Vec::new(), fallback }
    }

    /// Returns a copy of this target, with `T` as one more source.
    pub(crate) fn with<T: stillframe::Component>(
        &self,
        convert: impl Fn(&T) -> B + Send + Sync + 'static,
    ) -> Self {
        let mut sources = self.sources.clone();
        sources.push((
            |diff, ids| diff.changes::<T>().for_each(|change| ids.push(change.id)),
            Arc::new(move |world, id| world.get(id).map(&convert)),
        ));
        Self { sources, fallback: self.fallback }
    }

    fn value(&self, world: &World, id: EntityId) -> Option<B> {
        self.sources.iter().rev().find_map(|(_, convert)| convert(world, id)).or_else(self.fallback)
    }
}

impl<B: Component<Mutability = Mutable> + PartialEq> AnyTarget for Target<B> {
    fn sync(&self, bevy: &mut Bevy, diff: &Diff, spawned: &[EntityId]) {
        let mut ids = spawned.to_vec();
        self.sources.iter().for_each(|(list_changes, _)| list_changes(diff, &mut ids));
        ids.sort();
        ids.dedup();
        let mirror = bevy.resource::<Mirror>();
        let write = |id| Some((mirror.entity(id)?, self.value(diff.newer(), id)));
        // Collect the values first, since `mirror` borrows the Bevy world that the loop edits.
        for (entity, value) in Vec::from_iter(ids.into_iter().filter_map(write)) {
            let Ok(mut entity) = bevy.get_entity_mut(entity) else { continue };
            match (entity.get_mut::<B>(), value) {
                (Some(mut old), Some(new)) => _ = old.set_if_neq(new),
                (None, Some(new)) => _ = entity.insert(new),
                (Some(_), None) => _ = entity.remove::<B>(),
                (None, None) => {}
            }
        }
    }
}
