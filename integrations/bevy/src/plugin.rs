//! The plugin: its configuration, and the system that syncs Bevy with the Stillframe world.

use std::any::Any;
use std::fmt::{self, Debug};
use std::mem;
use std::sync::Arc;

use bevy_app::{App, Plugin, Update};
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::{Component, IntoScheduleConfigs, SystemSet, World as Bevy};
use bevy_math::{DVec4, Quat};
use bevy_transform::prelude::Transform;
use stillframe::{Diff, EntityId};

use crate::mirror::{Mirror, Mirrored};
use crate::structure;
use crate::target::{AnyTarget, Target};

/// The system set that holds the sync. It runs in `Update`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, SystemSet)]
pub struct MirrorSystems;

/// Adds the resource [`Mirror`], and keeps a Bevy entity for each entity of the shown world.
#[derive(Clone)]
#[must_use]
pub struct MirrorPlugin {
    /// One for each type of Bevy component that the plugin writes.
    targets: Vec<Arc<dyn AnyTarget>>,
    /// One for each call of `identity`.
    identities: Vec<Arc<ListReusedIds>>,
}

/// Appends the ids that mean a different entity in the newer world than in the older.
type ListReusedIds = dyn Fn(&Diff, &mut Vec<EntityId>) + Send + Sync;

impl MirrorPlugin {
    /// Mirrors the entities, their hierarchy and their transforms. An entity without a transform
    /// gets the identity transform.
    pub fn new() -> Self {
        let transforms = Target::new(|| Some(Transform::IDENTITY)).with(transform);
        Self { targets: vec![Arc::new(transforms)], identities: Vec::new() }
    }

    /// Gives a Bevy entity a `B` for as long as its Stillframe entity has a `T`. Bevy's change
    /// detection fires only if the converted value differs from the old `B`.
    ///
    /// Several types may convert to the same `B`, which may also be Bevy's `Transform`. If an
    /// entity has several of those types, the type that was passed to this method last wins.
    pub fn component<T, B>(mut self, convert: impl Fn(&T) -> B + Send + Sync + 'static) -> Self
    where
        T: stillframe::Component,
        B: Component<Mutability = Mutable> + PartialEq,
    {
        let known = self.targets.iter().enumerate().find_map(|(index, target)| {
            Some((index, (&**target as &dyn Any).downcast_ref::<Target<B>>()?))
        });
        match known {
            Some((index, target)) => self.targets[index] = Arc::new(target.with(convert)),
            None => self.targets.push(Arc::new(Target::new(|| None).with(convert))),
        }
        self
    }

    /// Sets how to detect that an id now means a different entity, as it may after a rollback.
    ///
    /// An id counts as reused if its `T` was added or removed, or has a different `key`. Its Bevy
    /// entity is then despawned, with everything that you added to it, and replaced by a new one.
    /// The same happens when an entity's GUID is replaced by a different GUID.
    pub fn identity<T, K>(mut self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self
    where
        T: stillframe::Component,
        K: PartialEq,
    {
        self.identities.push(Arc::new(move |diff, ids| {
            let reused =
                diff.changes().filter(|change| change.before.map(&key) != change.after.map(&key));
            ids.extend(reused.map(|change| change.id));
        }));
        self
    }

    /// Applies the differences between the last synced world and the next one to Bevy.
    fn sync(&self, bevy: &mut Bevy) {
        // Check without a mutable borrow, which Bevy would count as a change of the resource.
        let Mirror { next, lost, .. } = bevy.resource();
        if next.is_none() && lost.is_empty() {
            return;
        }
        let Mirror { shown, next, lost, .. } = bevy.resource_mut::<Mirror>().into_inner();
        let diff = shown.diff(next.as_ref().unwrap_or(shown));
        (*shown, *next) = (diff.newer().clone(), None);
        let mut to_replace = mem::take(lost);
        self.identities.iter().for_each(|list| list(&diff, &mut to_replace));

        let spawned = structure::sync(bevy, &diff, to_replace);
        self.targets.iter().for_each(|target| target.sync(bevy, &diff, &spawned));
        // `Mirrored` is added last, so that its observers see a complete entity.
        for id in spawned {
            let entity = bevy.resource::<Mirror>().entities[&id];
            match bevy.get_entity_mut(entity) {
                Ok(mut entity) => _ = entity.insert(Mirrored(id)),
                // A Bevy observer has already despawned the entity.
                Err(_) => bevy.resource_mut::<Mirror>().lost.push(id),
            }
        }
    }
}

impl Default for MirrorPlugin {
    fn default() -> Self {
        Self::new()
    }
}

impl Debug for MirrorPlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MirrorPlugin").finish_non_exhaustive()
    }
}

impl Plugin for MirrorPlugin {
    fn build(&self, app: &mut App) {
        let plugin = self.clone();
        let sync = move |bevy: &mut Bevy| plugin.sync(bevy);
        app.init_resource::<Mirror>().add_systems(Update, sync.in_set(MirrorSystems));
    }
}

/// Converts a transform. Stillframe accepts a rotation quaternion of any length, but Bevy needs it
/// normalised.
fn transform(local: &stillframe::Transform) -> Transform {
    let rotation = DVec4::from(local.rotation.map(f64::from)).normalize_or(DVec4::W);
    let rotation = Quat::from_vec4(rotation.as_vec4());
    Transform { translation: local.translation.into(), rotation, scale: local.scale.into() }
}
