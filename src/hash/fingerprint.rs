//! Fingerprints: hashes of a world that are cheap enough to take in every frame.
//!
//! Like a checksum, a fingerprint is a sum of hashes, and it treats everything but values in the
//! same way. Values are not encoded: their numbers are hashed as plain 32-bit words. The *short*
//! values of a page are hashed together. A *long* value (one of over 64 words, or with a map or a
//! long sequence) is hashed alone, so that its hash stays valid when its neighbours change.
//!
//! A *column* stores all components of one type, in *pages* of 128 entities. An entity's *key* is
//! its id without the generation, and gives its page and its *offset* in that page. Worlds share
//! pages, and a draft must copy a shared page before it writes to it.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::num::Wrapping;
use std::{mem, ptr};

use super::checksum::{StructureSum, Sum, hash};
use crate::id::{Key, PAGE_LEN, WORLD};
use crate::reflect::cbor::Token;
use crate::reflect::flat::Hasher;
use crate::reflect::{FileErrorKind, RegisteredType, Registry, RegistryError, Result, Selection};
use crate::state::SharedColumn;
use crate::storage::{AnyColumn, BoxedValue, Likeness, Mask};
use crate::world::World;

// The specification hashes 128 keys together, and this module does so page by page.
const _: () = assert!(PAGE_LEN == 128);

/// Hashes each frame of a simulation, to detect a desync. Create one with
/// [`Registry::fingerprinter`].
///
/// A fingerprint covers everything that a [checksum](Registry::checksum) does, and is as stable: it
/// is the same after a save and a load, on every platform and in every release. All NaNs hash
/// alike, and the order of a map's entries does not matter. A fingerprint is many times quicker to
/// compute than a checksum, but needs the Rust type of every value.
///
/// The fingerprinter is only a cache. It accepts any world at any time, so it need not be rolled
/// back with the simulation.
///
/// ```
/// use stillframe::{Draft, Registry, Transform};
///
/// let registry = Registry::new();
/// let mut fingerprinter = registry.fingerprinter();
/// let mut draft = Draft::new();
/// let ship = draft.spawn((Transform::IDENTITY,));
/// let before = draft.snapshot();
/// let first = fingerprinter.fingerprint(&draft)?;
///
/// draft.get_mut::<Transform>(ship).unwrap().translation[0] = 1.0;
/// assert_ne!(fingerprinter.fingerprint(&draft)?, first);
/// assert_eq!(fingerprinter.fingerprint(&before)?, first);
/// # Ok::<(), stillframe::FileError>(())
/// ```
#[derive(Clone)]
pub struct Fingerprinter {
    pub(crate) registry: Registry,
    hasher: Hasher,
    /// The last world that was hashed, without its values, and the sum for its entities, GUIDs,
    /// hierarchy and allocator. The next such sum is computed from the diff to this world.
    structure: (World, StructureSum),
    /// The cached hashes of each component type.
    columns: BTreeMap<TypeId, ColumnSums>,
    /// Each resource as it was last hashed, with its hash.
    resources: BTreeMap<TypeId, (BoxedValue, Sum)>,
}

/// The cached hashes of one type's column.
#[derive(Clone, Default)]
struct ColumnSums {
    /// The column as it was last hashed, so that the pages it shares with the next version can be
    /// skipped. Holding it forces a draft to copy each page that it writes. So this is `None` for a
    /// column that is mostly rewritten in place, where hashing every page costs less.
    held: Option<SharedColumn>,
    /// The last address of the column. If it stays the same, the column is being written in place.
    address: usize,
    /// The hashes of each page that has values, by page number.
    pages: BTreeMap<u64, PageSums>,
    /// The sum over all pages.
    total: Sum,
}

/// The cached hashes of one page.
#[derive(Clone, Default)]
struct PageSums {
    /// The hash of the short values, plus that of each long value.
    total: Sum,
    /// The offset and the hash of each long value.
    long: Vec<(usize, u128)>,
}

/// One type's column in one world, with all that is needed to hash it.
struct TypedColumn<'a> {
    entry: &'a RegisteredType,
    column: &'a dyn AnyColumn,
    /// Used only to name the entity in an error.
    world: &'a World,
    depth: usize,
}

impl Fingerprinter {
    pub(crate) fn new(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            hasher: Hasher::new(registry.limits.depth),
            structure: (World::new(), StructureSum::default()),
            columns: BTreeMap::new(),
            resources: BTreeMap::new(),
        }
    }

    /// The fingerprint of a world, or of a draft as it stands.
    ///
    /// It costs the pages that differ from those of the last world that was hashed. If most pages
    /// of a type have just been written in place, it hashes all pages of that type instead. That
    /// spares the draft from copying them.
    ///
    /// # Errors
    ///
    /// If a type is not registered, a value cannot be encoded, or the world has
    /// [`UnknownComponents`](crate::UnknownComponents).
    pub fn fingerprint(&mut self, world: &World) -> Result<u128> {
        self.fingerprint_by_names(world, |_, _| {})
    }

    /// Returns the fingerprint of a world, and calls `visit` with that of each component name.
    /// Replays store both, to tell in which component a rerun differs.
    pub(crate) fn fingerprint_by_names(
        &mut self,
        world: &World,
        mut visit: impl FnMut(&str, u128),
    ) -> Result<u128> {
        let mut total = Sum::default();
        self.visit_names(world, |name, hash| {
            total += hash;
            visit(name, hash.0);
        })?;
        // Keep the world without its values, so that a draft can still write those in place.
        let bare = world.without_values();
        let (older, older_sum) = &self.structure;
        let structure = older_sum.after(&older.diff(&bare))?;
        self.structure = (bare, structure);
        Ok((total + structure.0).0)
    }

    /// A fingerprint for each component name that has values, to find which component has caused a
    /// desync. If two differing worlds agree in all of these, the difference lies in their ids,
    /// GUIDs or hierarchy.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let [ours, theirs] = [1_u32, 2].map(|hp| World::new().edit(|draft| draft.set_resource(hp)));
    /// let mut fingerprinter = registry.fingerprinter();
    /// let ours = fingerprinter.component_fingerprints(&ours)?;
    /// assert_ne!(ours["hp"], fingerprinter.component_fingerprints(&theirs)?["hp"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`fingerprint`](Self::fingerprint). The cost is the same too.
    pub fn component_fingerprints(&mut self, world: &World) -> Result<BTreeMap<String, u128>> {
        let mut all = BTreeMap::new();
        self.visit_names(world, |name, hash| _ = all.insert(name.into(), hash.0))?;
        Ok(all)
    }

    /// Updates the cache for `world`, and calls `visit` with the fingerprint of each name in order.
    fn visit_names(&mut self, world: &World, mut visit: impl FnMut(&str, Sum)) -> Result<()> {
        let Self { registry, hasher, columns, resources, .. } = self;
        refuse_unknown(world)?;
        // Take the cache out while it is updated. An error or a panic then drops entries, and never
        // leaves a wrong one.
        let mut old_columns = mem::take(columns);
        let mut old_resources = mem::take(resources);
        let mut sums = BTreeMap::<&str, Sum>::new();
        let depth = registry.limits.depth;
        for shared in world.state().columns().shared() {
            // A transient type, which files leave out, has no entry and is not hashed.
            let Some(entry) = registry.by_type(shared.component())? else { continue };
            let mut known = old_columns.remove(&entry.component).unwrap_or_default();
            let values = TypedColumn { entry, column: &***shared, world, depth };
            known.update(shared, &values, hasher)?;
            sums.insert(&entry.name, known.total);
            columns.insert(entry.component, known);
        }
        for value in world.state().resources().sorted() {
            let Some(entry) = registry.by_type((value.type_name(), value.component_id()))? else {
                continue;
            };
            let sum = match old_resources.remove(&entry.component) {
                Some((old, sum)) if ptr::addr_eq(old.as_dyn(), value.as_dyn()) => sum,
                _ => {
                    // A resource is hashed as a column with one value, under the world's key.
                    let mut column = value.as_dyn().new_column();
                    let key = WORLD.key();
                    value.clone().store(&mut *column, key);
                    let values = TypedColumn { entry, column: &*column, world, depth };
                    values.hash(key.page(), &[], hasher)?.total
                }
            };
            *sums.entry(&entry.name).or_default() += sum;
            resources.insert(entry.component, (value.clone(), sum));
        }
        // A name's fingerprint is the hash of the name and its sum.
        let mut fact = Vec::new();
        for (name, sum) in sums {
            fact.clear();
            Token::Text(name).write(&mut fact);
            fact.extend(sum.0.to_le_bytes());
            visit(name, hash(&fact));
        }
        Ok(())
    }
}

impl ColumnSums {
    /// Rehashes the pages that may have changed, and decides whether to hold on to the column.
    /// `shared` is the reference-counted handle of the same column that `values` borrows.
    fn update(
        &mut self,
        shared: &SharedColumn,
        values: &TypedColumn,
        hasher: &mut Hasher,
    ) -> Result<()> {
        let column = values.column;
        let address = shared.heap_ptr().addr();
        // The pages to rehash, each with the offsets that may have changed.
        let stale = match &self.held {
            // Nobody can write to a column while it is held here.
            Some(_) if address == self.address => return Ok(()),
            Some(held) => Vec::from_iter(column.pages_unlike(&***held, Likeness::Shared)),
            None => {
                // There is no old column to compare with. Rehash every page, including the cached
                // pages that have no values any more.
                let gone = self.pages.keys().copied().filter(|&page| column.mask(page).is_empty());
                let numbers = column.tree().masks().map(|(number, _)| number).chain(gone);
                numbers.map(|number| (number, Mask::FULL)).collect()
            }
        };
        // How many pages turn out to have changed.
        let mut rewritten = 0;
        for &(number, unlike) in &stale {
            let page = self.pages.entry(number).or_default();
            page.long.retain(|&(offset, _)| !unlike.contains(offset));
            let new = values.hash(number, &page.long, hasher)?;
            rewritten += usize::from(new.total != page.total);
            self.total += new.total - page.total;
            // Only a page without values sums to zero.
            if new.total.0 == 0 { drop(self.pages.remove(&number)) } else { *page = new }
        }
        // Count the pages that were copied only because the old column was held here, which is so
        // if nobody else holds it. If it was not held and has been written in place, count the
        // pages that holding it would have forced a draft to copy. Release the column if they are
        // more than half of its pages. Copying a page of boxed values clones none of them, so such
        // a column is always held.
        let copied_for_us = match &self.held {
            Some(held) if held.is_unique() => stale.len(),
            None if address == self.address => rewritten,
            _ => 0,
        };
        let is_released = column.is_inline() && 2 * copied_for_us > self.pages.len();
        self.held = (!is_released).then(|| shared.clone());
        self.address = address;
        Ok(())
    }
}

impl TypedColumn<'_> {
    /// Hashes page `number`. `known` has the offsets and hashes of long values that have not
    /// changed.
    fn hash(&self, number: u64, known: &[(usize, u128)], hasher: &mut Hasher) -> Result<PageSums> {
        let mut unhashed = self.column.mask(number);
        known.iter().for_each(|&(offset, _)| unhashed.remove(offset));
        // Each hash also covers which keys its values belong to.
        let place = |offsets: Mask| [number, offsets.words()[0], offsets.words()[1]];
        // The hasher runs this closure again if its buffer turns out too small.
        let sums = hasher.run(|hasher| {
            let mut left = unhashed;
            let mut short = unhashed;
            let mut long = known.to_vec();
            // Each round gathers short values, until it stops at a long value or an error.
            while !left.is_empty() {
                let mut added = 0;
                let values = Selection { column: self.column, number, offsets: left };
                // `None` if all values were short and have been added. Otherwise `added` says how
                // many came before the long or failing one.
                let stop = self.entry.codec.hash(values, hasher, &mut added);
                let Some(stop) = stop.transpose() else { break };
                let offset = left.offsets().nth(added).expect("it stopped at a value");
                let value = stop.map_err(|_| Key::new(number, offset))?;
                long.push((offset, hasher.finish_long(value, place(Mask::only(offset)))));
                short.remove(offset);
                left = left & Mask::starting_at(offset + 1);
            }
            let together = if short.is_empty() { 0 } else { hasher.finish(place(short)) };
            let total = long.iter().fold(together, |sum, &(_, hash)| sum.wrapping_add(hash));
            Ok(PageSums { total: Wrapping(total), long })
        });
        sums.map_err(|key| self.explain(key))
    }

    /// The error for a value that could not be hashed. The hasher gives no reason, so this encodes
    /// the value to get one.
    #[cold]
    fn explain(&self, key: Key) -> RegistryError {
        let value = self.column.get_any(key).expect("it was being hashed");
        let error = self.entry.codec.encode(value, &mut Vec::new(), self.depth).err();
        let error =
            error.unwrap_or_else(|| FileErrorKind::Unsavable.because("it does not serialize"));
        let owner = self.world.state().roster().occupant(key).unwrap_or(WORLD);
        error.in_value(owner, &self.entry.name)
    }
}

/// Fails if the world has a value that was loaded without its type.
fn refuse_unknown(world: &World) -> Result<()> {
    let unknown = world.state().unknown();
    let Some(key) = unknown.keys().next() else { return Ok(()) };
    let owner = world.state().roster().occupant(key).unwrap_or(WORLD);
    let value = unknown.values(key).next().expect("the key has a value");
    let cause = "it was loaded without its type, which a fingerprint needs: register that before \
                 loading, or use a checksum";
    Err(FileErrorKind::Unregistered.because(cause).in_value(owner, value.name))
}

impl Debug for Fingerprinter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fingerprinter").field("registry", &self.registry).finish_non_exhaustive()
    }
}
