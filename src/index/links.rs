//! Finds the *links* that lead nowhere. A link is a component that names another entity, its
//! *target*.
//!
//! A version of a column of links is *sound* if every target is alive. Recent sound versions are
//! cached, so a check costs what differs from the most similar one.

use std::sync::Arc;

use super::cache::most_similar;
use super::recent::RecentVersions;
use super::value::{Lookup, ValueIndex};
use crate::change::ColumnVersion;
use crate::component::Component;
use crate::id::EntityId;
use crate::storage::Likeness;
use crate::world::World;

/// The links of type `T`, in any world.
pub struct Links<T> {
    target: Arc<dyn Fn(&T) -> EntityId + Send + Sync>,
    /// It is brought up to date only when entities have gone.
    by_target: ValueIndex<T, EntityId>,
    sound: RecentVersions<ColumnVersion<T>>,
}

impl<T: Component> Links<T> {
    pub fn new(target: impl Fn(&T) -> EntityId + Send + Sync + 'static) -> Self {
        let target = Arc::new(target);
        let key = Arc::clone(&target);
        Self {
            target,
            by_target: ValueIndex::new(move |link| key(link)),
            sound: RecentVersions::new(),
        }
    }

    /// Finds, for each entity, those whose link leads to it.
    pub fn by_target(&self, world: &World) -> Lookup<EntityId> {
        self.by_target.of(world)
    }

    /// The entities whose link leads to no living entity, in ascending order.
    pub fn broken(&self, world: &World) -> Vec<EntityId> {
        let cached = self.sound.versions();
        let version = ColumnVersion::of(world);
        let is_broken = |link: &T| !world.contains((self.target)(link));
        let mut broken = Vec::new();
        let similar = most_similar(cached.iter().map(|sound| &**sound), &version);
        match similar {
            Some((0, 0)) => return broken,
            Some((depth, _)) => {
                // A link breaks if it is written, or if its target goes.
                for (number, offsets) in cached[depth].pages_unlike(&version, Likeness::Shared) {
                    let written = offsets.offsets().filter_map(version.page(number));
                    broken.extend(written.filter(|(_, link)| is_broken(link)).map(|(id, _)| id));
                }
                let gone = Vec::from_iter(cached[depth].entities_not_in(&version));
                if !gone.is_empty() {
                    let by_target = self.by_target(world);
                    gone.iter().for_each(|target| broken.extend(by_target.get(target)));
                    broken.sort_unstable();
                    broken.dedup();
                }
            }
            None => {
                let all = world.query::<(EntityId, &T)>();
                broken.extend(all.filter(|(_, link)| is_broken(link)).map(|(id, _)| id));
            }
        }
        if broken.is_empty() {
            self.sound.insert(Arc::new(version), similar.map_or(0, |(depth, _)| depth));
        }
        broken
    }
}
