//! Finds the *links* that lead nowhere. A link is a component that names another entity, its
//! *target*.
//!
//! A version of a column of links is *sound* if every target is alive. A check costs what differs
//! from the sound version that the check before has left. The first check of a tick starts from the
//! most similar version that a recent tick ended with.
//!
//! The links to an entity that has gone are found in an index by target. But while many links
//! change, *scanning* them all is quicker than keeping that index up to date.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cache::most_similar;
use super::recent::RecentVersions;
use super::value::{Lookup, ValueIndex};
use crate::change::ColumnVersion;
use crate::component::Component;
use crate::id::{EntityId, Key, PAGE_LEN};
use crate::storage::Mask;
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
    /// The versions that recent ticks ended with.
    recent: RecentVersions<Sound<T>>,
    /// How many pages of links were written since targets last went. It decides only about speed.
    written_pages: AtomicUsize,
}

/// A version of the links in which every target is alive.
struct Sound<T> {
    version: ColumnVersion<T>,
    targets: BlockFilter,
}

/// A set of blocks of ids. It has each block in which a target lies, and perhaps some others.
///
/// A block usually holds entities of one kind, and most kinds are never targets. So the despawn of
/// a shot, for example, needs no search for links to it.
#[derive(Clone, Copy, Default)]
struct BlockFilter(Mask);

impl BlockFilter {
    #[inline]
    fn add(&mut self, key: Key) {
        self.0.insert(slot(key.block(), PAGE_LEN));
    }

    #[inline]
    fn covers(&self, key: Key) -> bool {
        self.0.contains(slot(key.block(), PAGE_LEN))
    }
}

/// Hashes a number to a slot in a table whose length is a power of two.
#[inline]
fn slot(number: u64, len: usize) -> usize {
    (number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - len.ilog2())) as usize
}

/// Checks the links of one type again and again, during one tick.
///
/// If a check finds [`broken`](Self::broken) links of any type, a *clean-up* follows. It may
/// despawn entities and remove links, but adds no link. [`note_sound`](Self::note_sound) ends it.
pub struct LinkChecker<'a, T, F> {
    links: &'a Links<T, F>,
    /// The last version that was sound. `None` before the first check, and while links are broken.
    sound: Option<Arc<Sound<T>>>,
    /// The position among the recent versions of the one that the tick has started from.
    cache_position: usize,
    /// The targets of the links as they were last checked.
    targets: BlockFilter,
    /// The written pages of links that this tick has counted, and not yet put into the index.
    unindexed_pages: usize,
    /// How many links this tick has scanned since it last used the index.
    scanned_links: usize,
    /// The index, if the last check or its clean-up has used it.
    by_target: Option<Lookup<EntityId>>,
}

impl<T: Component, F: Fn(&T) -> EntityId + Send + Sync + 'static> Links<T, F> {
    pub fn new(target: F) -> Self {
        let target = Arc::new(target);
        let key = Arc::clone(&target);
        Self {
            target,
            by_target: ValueIndex::new(move |link| key(link)),
            recent: RecentVersions::new(),
            written_pages: AtomicUsize::new(0),
        }
    }

    /// Begins a tick.
    pub fn checker(&self) -> LinkChecker<'_, T, F> {
        LinkChecker {
            links: self,
            sound: None,
            cache_position: 0,
            targets: BlockFilter::default(),
            unindexed_pages: 0,
            scanned_links: 0,
            by_target: None,
        }
    }

    /// Scans for the entities whose link leads to one of `gone`, in ascending order. Some other
    /// broken links may be found too.
    fn scan_for(&self, world: &World, gone: &[EntityId]) -> Vec<EntityId> {
        // A table of hashes rules out most targets more quickly than the world can.
        const SLOTS: usize = 1 << 14;
        let slot_of = |id: EntityId| slot(id.to_bits(), SLOTS);
        let mut may_be_gone = vec![false; SLOTS];
        gone.iter().for_each(|&id| may_be_gone[slot_of(id)] = true);
        self.owners(world, |target| may_be_gone[slot_of(target)] && !world.contains(target))
    }

    /// The entities whose target `is_wanted` accepts, in ascending order.
    fn owners(&self, world: &World, mut is_wanted: impl FnMut(EntityId) -> bool) -> Vec<EntityId> {
        let mut ids = Vec::new();
        world.query::<(EntityId, &T)>().for_each(|(id, link)| {
            if is_wanted((self.target)(link)) {
                ids.push(id);
            }
        });
        ids
    }
}

impl<T: Component, F: Fn(&T) -> EntityId + Send + Sync + 'static> LinkChecker<'_, T, F> {
    /// The entities whose link leads to no living entity, in ascending order.
    pub fn broken(&mut self, world: &World) -> Vec<EntityId> {
        self.by_target = None;
        let version = ColumnVersion::of(world);
        let ids = match self.sound.take().or_else(|| self.most_similar_recent(&version)) {
            Some(sound) if sound.version.unshared(&version).next().is_none() => {
                self.targets = sound.targets;
                self.sound = Some(sound);
                return Vec::new();
            }
            Some(sound) => self.broken_since(&sound, &version, world),
            None => self.check_all(world),
        };
        if ids.is_empty() {
            self.note_sound(world);
        }
        ids
    }

    /// During a clean-up: the entities whose link leads to one of `gone`, in ascending order.
    pub fn leading_to(&mut self, gone: &[EntityId], world: &World) -> Vec<EntityId> {
        let gone = Vec::from_iter(gone.iter().copied().filter(|id| self.targets.covers(id.key())));
        if gone.is_empty() {
            return Vec::new();
        }
        if self.by_target.is_none() && self.chooses_scan(gone.len(), world) {
            return self.links.scan_for(world, &gone);
        }
        // A clean-up adds no link, so one index serves to its end.
        let by_target = self.by_target.get_or_insert_with(|| self.links.by_target.of(world));
        let found = gone.iter().flat_map(|target| by_target.get(target));
        let mut ids = Vec::from_iter(found.filter(|&id| world.has::<T>(id)));
        ids.sort_unstable();
        ids
    }

    /// Notes that no link of `world` is broken. Links may have been removed since the last check,
    /// but not added or changed.
    pub fn note_sound(&mut self, world: &World) {
        let version = ColumnVersion::of(world);
        self.sound = Some(Arc::new(Sound { version, targets: self.targets }));
    }

    /// Ends the tick, and caches its last version for the tick that will follow it.
    pub fn finish(&mut self) {
        if let Some(sound) = self.sound.take() {
            self.links.recent.insert(sound, self.cache_position);
        }
    }

    /// Whether to search for the links to `targets` entities by a scan, and not in the index.
    ///
    /// Scans go on only until they have together cost as much as the index would. Otherwise a long
    /// chain of links would take quadratic time.
    fn chooses_scan(&mut self, targets: usize, world: &World) -> bool {
        self.unindexed_pages += self.links.written_pages.swap(0, Relaxed);
        self.scanned_links += ColumnVersion::<T>::of(world).len();
        let update_cost = self.unindexed_pages.saturating_mul(PAGE_COST);
        let is_cheaper = self.scanned_links < update_cost.saturating_add(targets * LOOKUP_COST);
        if !is_cheaper {
            self.unindexed_pages = 0;
            self.scanned_links = 0;
        }
        is_cheaper
    }

    fn most_similar_recent(&mut self, version: &ColumnVersion<T>) -> Option<Arc<Sound<T>>> {
        let mut recent = self.links.recent.versions();
        (self.cache_position, _) = most_similar(recent.iter().map(|old| &old.version), version)?;
        Some(recent.swap_remove(self.cache_position))
    }

    /// A link breaks if it is written, or if its target goes.
    fn broken_since(
        &mut self,
        sound: &Sound<T>,
        version: &ColumnVersion<T>,
        world: &World,
    ) -> Vec<EntityId> {
        let written = Vec::from_iter(version.written_since(&sound.version));
        self.links.written_pages.fetch_add(written.len(), Relaxed);
        if written.iter().map(|(_, offsets)| offsets.len()).sum::<usize>() > version.len() / 2 {
            return self.check_all(world);
        }
        self.targets = sound.targets;
        let may_have_targets = |page| sound.targets.covers(Key::new(page, 0));
        let gone = Vec::from_iter(sound.version.entities_not_in(version, may_have_targets));
        let mut ids = self.leading_to(&gone, world);
        for (number, offsets) in written {
            for (id, link) in offsets.offsets().filter_map(version.page(number)) {
                let target = (self.links.target)(link);
                self.targets.add(target.key());
                if !world.contains(target) {
                    ids.push(id);
                }
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Looks up the target of every link.
    fn check_all(&mut self, world: &World) -> Vec<EntityId> {
        let mut targets = BlockFilter::default();
        let ids = self.links.owners(world, |target| {
            targets.add(target.key());
            !world.contains(target)
        });
        self.targets = targets;
        ids
    }
}
