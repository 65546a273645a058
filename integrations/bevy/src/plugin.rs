//! What is mirrored, and the system that does it.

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

/// The set of the system that syncs, in `Update`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, SystemSet)]
pub struct MirrorSystems;

/// Adds the resource [`Mirror`], and keeps an entity for each of its world's.
#[derive(Clone)]
#[must_use]
pub struct MirrorPlugin {
    targets: Vec<Arc<dyn AnyTarget>>,
    identities: Vec<Arc<ListStrangers>>,
}

type ListStrangers = dyn Fn(&Diff, &mut Vec<EntityId>) + Send + Sync;

impl MirrorPlugin {
    /// Mirrors the entities, their hierarchy and their transforms. One that has no transform gets
    /// the identity.
    pub fn new() -> Self {
        let transforms = Target::new(|| Some(Transform::IDENTITY)).with(transform);
        Self { targets: vec![Arc::new(transforms)], identities: Vec::new() }
    }

    /// Gives an entity a `B` for as long as it has a `T`. The `B` counts as changed only when it
    /// comes out unequal.
    ///
    /// Several types may lead to one `B`, which may also be Bevy's `Transform`. Of those that an
    /// entity has, the last that was named here counts.
    pub fn component<T, B>(mut self, convert: impl Fn(&T) -> B + Send + Sync + 'static) -> Self
    where
        T: stillframe::Component,
        B: Component<Mutability = Mutable> + PartialEq,
    {
        let known = self.targets.iter().enumerate().find_map(|(at, target)| {
            Some((at, (&**target as &dyn Any).downcast_ref::<Target<B>>()?))
        });
        match known {
            Some((at, target)) => self.targets[at] = Arc::new(target.with(convert)),
            None => self.targets.push(Arc::new(Target::new(|| None).with(convert))),
        }
        self
    }

    /// Tells how to see that an id names another entity than before, as it may after a rollback:
    /// its `T` has come or gone, or has another `key`. Its Bevy entity is then despawned, with all
    /// that you gave it, and a new one takes its place. Trading one GUID for another does so too.
    pub fn identity<T, K>(mut self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self
    where
        T: stillframe::Component,
        K: PartialEq,
    {
        self.identities.push(Arc::new(move |diff, ids| {
            let others = diff.changes().filter(|it| it.before.map(&key) != it.after.map(&key));
            ids.extend(others.map(|change| change.id));
        }));
        self
    }

    fn sync(&self, bevy: &mut Bevy) {
        let Mirror { next, lost, .. } = bevy.resource();
        if next.is_none() && lost.is_empty() {
            return;
        }
        let Mirror { shown, next, lost, .. } = bevy.resource_mut::<Mirror>().into_inner();
        let diff = shown.diff(next.as_ref().unwrap_or(shown));
        (*shown, *next) = (diff.newer().clone(), None);
        let mut strangers = mem::take(lost);
        self.identities.iter().for_each(|list| list(&diff, &mut strangers));

        let born = structure::sync(bevy, &diff, strangers);
        self.targets.iter().for_each(|target| target.sync(bevy, &diff, &born));
        for id in born {
            let entity = bevy.resource::<Mirror>().entities[&id];
            match bevy.get_entity_mut(entity) {
                Ok(mut entity) => _ = entity.insert(Mirrored(id)),
                // An observer has despawned it already.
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

/// Stillframe ignores the length of a rotation, and Bevy needs it to be 1.
fn transform(local: &stillframe::Transform) -> Transform {
    let rotation = DVec4::from(local.rotation.map(f64::from)).normalize_or(DVec4::W);
    let rotation = Quat::from_vec4(rotation.as_vec4());
    Transform { translation: local.translation.into(), rotation, scale: local.scale.into() }
}
