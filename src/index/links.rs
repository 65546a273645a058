//! Finds the *links* that lead nowhere. A link is a component that names another entity, its
//! *target*.
//!
//! A version of a column of links is *sound* if every target is alive. Recent sound versions are
//! cached, so a check costs what differs from the most similar one. The links to an entity that has
//! gone are found in an index by target. But while many links change, *scanning* them all is
//! quicker than keeping that index up to date.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cache::most_similar;
use super::recent::RecentVersions;
use super::value::{Lookup, ValueIndex};
use crate::change::ColumnVersion;
use crate::component::Component;
use crate::id::{EntityId, PAGE_LEN};
use crate::world::World;

/// Bringing the index up to date for one page of links takes about as long as scanning this many.
const PAGE_COST: usize = 512;
/// So does looking up one target in it.
const LOOKUP_COST: usize = 64;

/// The links of type `T`, in any world. `F` gives the target of one.
pub struct Links<T, F> {
    target: Arc<F>,
    /// It is brought up to date only when it is used.
    by_target: ValueIndex<T, EntityId>,
    sound: RecentVersions<ColumnVersion<T>>,
    /// How many pages of links were written since entities last went. It decides only about speed.
    written_pages: AtomicUsize,
}

/// What a check of the links has found.
pub struct Broken {
    /// The entities whose link leads to no living entity, in ascending order.
    pub ids: Vec<EntityId>,
    /// Whether all links were scanned, so that the index is probably far behind.
    pub was_scanned: bool,
    /// The position in the cache of the version that the check has started from.
    cache_position: usize,
}

impl<T: Component, F: Fn(&T) -> EntityId + Send + Sync + 'static> Links<T, F> {
    pub fn new(target: F) -> Self {
        let target = Arc::new(target);
        let key = Arc::clone(&target);
        Self {
            target,
            by_target: ValueIndex::new(move |link| key(link)),
            sound: RecentVersions::new(),
            written_pages: AtomicUsize::new(0),
        }
    }

    /// Finds, for each entity, those whose link leads to it.
    pub fn by_target(&self, world: &World) -> Lookup<EntityId> {
        self.by_target.of(world)
    }

    /// Checks the links of `world`. If none is broken, that version is cached.
    pub fn broken(&self, world: &World) -> Broken {
        let cached = self.sound.versions();
        let version = ColumnVersion::of(world);
        let broken = match most_similar(cached.iter().map(|sound| &**sound), &version) {
            Some((0, 0)) => {
                return Broken { ids: Vec::new(), was_scanned: false, cache_position: 0 };
            }
            Some((cache_position, _)) => Broken {
                cache_position,
                ..self.broken_since(&cached[cache_position], &version, world)
            },
            None => self.scan(world),
        };
        if broken.ids.is_empty() {
            self.sound.insert(Arc::new(version), broken.cache_position);
        }
        broken
    }

    /// Caches the world after the clean-up of the links that were `broken`.
    pub fn note_sound(&self, world: &World, broken: &Broken) {
        self.sound.insert(Arc::new(ColumnVersion::of(world)), broken.cache_position);
    }

    /// Scans for the entities whose link leads to one of `gone`, in ascending order. No other link
    /// may be broken.
    pub fn scan_for(&self, world: &World, gone: &[EntityId]) -> Vec<EntityId> {
        // A table of hashes rules out most targets more quickly than the world can.
        let slot = |id: EntityId| (id.to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 50) as usize;
        let mut may_be_gone = vec![false; 1 << 14];
        gone.iter().for_each(|&id| may_be_gone[slot(id)] = true);
        self.owners(world, |target| may_be_gone[slot(target)] && !world.contains(target))
    }

    /// A link breaks if it is written, or if its target goes.
    fn broken_since(
        &self,
        sound: &ColumnVersion<T>,
        version: &ColumnVersion<T>,
        world: &World,
    ) -> Broken {
        let written = Vec::from_iter(version.written_since(sound));
        let pages = self.written_pages.fetch_add(written.len(), Relaxed) + written.len();
        let mut gone = sound.entities_not_in(version).peekable();
        let mut ids = Vec::new();
        if gone.peek().is_some() {
            self.written_pages.store(0, Relaxed);
            // An index is worth its look-ups only as long as they cost less than a scan would.
            let budget =
                version.len().saturating_sub(pages.saturating_mul(PAGE_COST)) / LOOKUP_COST;
            let gone = Vec::from_iter(gone.take(budget + 1));
            if gone.len() > budget {
                return self.scan(world);
            }
            let by_target = self.by_target(world);
            gone.iter().for_each(|target| ids.extend(by_target.get(target)));
        } else if written.len() * PAGE_LEN > version.len() / 2 {
            return self.scan(world);
        }
        for (number, offsets) in written {
            let links = offsets.offsets().filter_map(version.page(number));
            ids.extend(
                links.filter(|(_, link)| !world.contains((self.target)(link))).map(|(id, _)| id),
            );
        }
        ids.sort_unstable();
        ids.dedup();
        Broken { ids, was_scanned: false, cache_position: 0 }
    }

    fn scan(&self, world: &World) -> Broken {
        Broken {
            ids: self.owners(world, |target| !world.contains(target)),
            was_scanned: true,
            cache_position: 0,
        }
    }

    /// The entities whose target `is_wanted` accepts, in ascending order.
    fn owners(&self, world: &World, is_wanted: impl Fn(EntityId) -> bool) -> Vec<EntityId> {
        let mut ids = Vec::new();
        world.query::<(EntityId, &T)>().for_each(|(id, link)| {
            if is_wanted((self.target)(link)) {
                ids.push(id);
            }
        });
        ids
    }
}
