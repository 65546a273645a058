//! One type of Bevy component, and the Stillframe components that it is made from.

use std::any::Any;
use std::sync::Arc;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::{Component, DetectChangesMut, World as Bevy};
use stillframe::{Diff, EntityId, World};

use crate::mirror::Mirror;

pub(crate) trait AnyTarget: Any + Send + Sync {
    /// Brings the component up to date where a source has changed, and on entities that are new.
    fn sync(&self, bevy: &mut Bevy, diff: &Diff, born: &[EntityId]);
}

pub(crate) struct Target<B> {
    /// The last that an entity has counts.
    sources: Vec<(ListChanges, Arc<Convert<B>>)>,
    /// For an entity that has none of them.
    fallback: fn() -> Option<B>,
}

type ListChanges = fn(&Diff, &mut Vec<EntityId>);
type Convert<B> = dyn Fn(&World, EntityId) -> Option<B> + Send + Sync;

impl<B> Target<B> {
    pub(crate) fn new(fallback: fn() -> Option<B>) -> Self {
        Self { sources: Vec::new(), fallback }
    }

    /// The same with one more source.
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
    fn sync(&self, bevy: &mut Bevy, diff: &Diff, born: &[EntityId]) {
        let mut ids = born.to_vec();
        self.sources.iter().for_each(|(list_changes, _)| list_changes(diff, &mut ids));
        ids.sort();
        ids.dedup();
        let mirror = bevy.resource::<Mirror>();
        let write = |id| Some((mirror.entity(id)?, self.value(diff.newer(), id)));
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
