//! A hash of a world that is cheap enough for every frame.
//!
//! Like a checksum it is a sum, and it has the same facts about entities. Values are hashed a page
//! at a time, as bare words.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::num::Wrapping;
use std::{mem, ptr};

use super::checksum::{Structure, Sum, hash};
use crate::id::{Key, PAGE_LEN, WORLD};
use crate::reflect::cbor::Token;
use crate::reflect::flat::Hasher;
use crate::reflect::{FileErrorKind, RegisteredType, Registry, RegistryError, Result, Selection};
use crate::state::SharedColumn;
use crate::storage::{AnyColumn, BoxedValue, Likeness, Mask};
use crate::world::World;

/// The specification hashes this many keys together, whatever a page holds.
const _: () = assert!(PAGE_LEN == 128);

/// Hashes each frame of a simulation, to find a desync. From [`Registry::fingerprinter`].
///
/// A fingerprint covers all that a [checksum](Registry::checksum) does, and is as stable: the same
/// after a save and a load, on every platform and in every release. All NaNs count as one, and the
/// order of a map does not count. It is many times quicker, but needs the types themselves.
///
/// The fingerprinter is only a cache. It takes any world at any time, so it needs no rollback.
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
    /// The last world without its values, and its sum.
    structure: Option<(World, Structure)>,
    columns: BTreeMap<TypeId, ColumnSums>,
    resources: BTreeMap<TypeId, (BoxedValue, Sum)>,
}

/// What is remembered of one column.
#[derive(Clone, Default)]
struct ColumnSums {
    /// The column, so that the pages which the next one shares with it can be skipped. Holding it
    /// makes a draft copy what it writes, so one that is mostly rewritten in place is let go.
    held: Option<SharedColumn>,
    /// Where the column was. That tells whether it is written in place.
    address: usize,
    pages: BTreeMap<u64, PageSums>,
    total: Sum,
}

#[derive(Clone, Default)]
struct PageSums {
    total: Sum,
    /// The values that are hashed alone, by offset.
    long: Vec<(usize, u128)>,
}

/// One type's values in one world.
struct Values<'a> {
    entry: &'a RegisteredType,
    column: &'a dyn AnyColumn,
    world: &'a World,
    depth: usize,
}

impl Fingerprinter {
    pub(crate) fn new(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            hasher: Hasher::new(registry.limits.depth),
            structure: None,
            columns: BTreeMap::new(),
            resources: BTreeMap::new(),
        }
    }

    /// The fingerprint of a world, or of a draft as it stands.
    ///
    /// It costs the pages that differ from the last world's. Where most pages of a type have just
    /// been written in place it costs all of that type, which spares the draft from copying them.
    ///
    /// # Errors
    ///
    /// If a type is not registered, a value cannot be encoded, or the world has
    /// [`UnknownComponents`](crate::UnknownComponents).
    pub fn fingerprint(&mut self, world: &World) -> Result<u128> {
        self.fingerprint_by_names(world, |_, _| {})
    }

    /// The fingerprint, and on the way that of each name.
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
        let bare = world.without_values();
        let structure = match &self.structure {
            Some((older, structure)) => structure.after(&older.diff(&bare))?,
            None => Structure::of(&bare)?,
        };
        self.structure = Some((bare, structure));
        Ok((total + structure.0).0)
    }

    /// A fingerprint for each name that has values: for narrowing a desync. If two worlds agree in
    /// all of these, they differ in their ids, GUIDs or hierarchy.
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
    /// As [`fingerprint`](Self::fingerprint), which it costs as much as.
    pub fn component_fingerprints(&mut self, world: &World) -> Result<BTreeMap<String, u128>> {
        let mut all = BTreeMap::new();
        self.visit_names(world, |name, hash| _ = all.insert(name.into(), hash.0))?;
        Ok(all)
    }

    /// What is remembered is taken out while it is updated, so an error or a panic only forgets it.
    fn visit_names(&mut self, world: &World, mut visit: impl FnMut(&str, Sum)) -> Result<()> {
        let Self { registry, hasher, columns, resources, .. } = self;
        refuse_unknown(world)?;
        let mut old_columns = mem::take(columns);
        let mut old_resources = mem::take(resources);
        let mut sums = BTreeMap::<&str, Sum>::new();
        let depth = registry.limits.depth;
        for shared in world.state().columns().shared() {
            let Some(entry) = registry.by_type(shared.component())? else { continue };
            let mut known = old_columns.remove(&entry.component).unwrap_or_default();
            known.update(shared, &Values { entry, column: &***shared, world, depth }, hasher)?;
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
                    let mut column = value.as_dyn().new_column();
                    let key = WORLD.key();
                    value.clone().store(&mut *column, key);
                    Values { entry, column: &*column, world, depth }
                        .hash(key.page(), &[], hasher)?
                        .total
                }
            };
            *sums.entry(&entry.name).or_default() += sum;
            resources.insert(entry.component, (value.clone(), sum));
        }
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
    fn update(
        &mut self,
        shared: &SharedColumn,
        values: &Values,
        hasher: &mut Hasher,
    ) -> Result<()> {
        let column = values.column;
        let address = shared.heap_ptr().addr();
        let stale = match &self.held {
            Some(_) if address == self.address => return Ok(()),
            Some(held) => Vec::from_iter(column.pages_unlike(&***held, Likeness::Shared)),
            None => {
                let gone = self.pages.keys().copied().filter(|&it| column.mask(it).is_empty());
                let numbers = column.tree().masks().map(|(number, _)| number).chain(gone);
                numbers.map(|number| (number, Mask::FULL)).collect()
            }
        };
        let mut rewritten = 0;
        for &(number, unlike) in &stale {
            let page = self.pages.entry(number).or_default();
            page.long.retain(|&(offset, _)| !unlike.contains(offset));
            let new = values.hash(number, &page.long, hasher)?;
            rewritten += usize::from(new.total != page.total);
            self.total += new.total - page.total;
            if new.total.0 == 0 { drop(self.pages.remove(&number)) } else { *page = new }
        }
        let copied_for_us = match &self.held {
            Some(held) if held.is_unique() => stale.len(),
            None if address == self.address => rewritten,
            _ => 0,
        };
        let lets_go = column.is_inline() && 2 * copied_for_us > self.pages.len();
        (self.held, self.address) = ((!lets_go).then(|| shared.clone()), address);
        Ok(())
    }
}

impl Values<'_> {
    /// Hashes a page, in which the `known` long values have not changed.
    fn hash(&self, number: u64, known: &[(usize, u128)], hasher: &mut Hasher) -> Result<PageSums> {
        let mut unknown = self.column.mask(number);
        known.iter().for_each(|&(offset, _)| unknown.remove(offset));
        let place = |offsets: Mask| [number, offsets.words()[0], offsets.words()[1]];
        let sums = hasher.run(|hasher| {
            let mut left = unknown;
            let mut short = unknown;
            let mut long = known.to_vec();
            while !left.is_empty() {
                let mut added = 0;
                let values = Selection { column: self.column, number, offsets: left };
                let stop = self.entry.codec.hash(values, hasher, &mut added);
                let Some(stop) = stop.transpose() else { break };
                let offset = left.offsets().nth(added).expect("it stopped at a value");
                let value = stop.map_err(|_| Key::new(number, offset))?;
                long.push((offset, hasher.finish_long(value, place(Mask::only(offset)))));
                short.remove(offset);
                left = left & Mask::starting_at(offset + 1);
            }
            let together = if short.is_empty() { 0 } else { hasher.finish(place(short)) };
            let total = long.iter().fold(together, |sum, it| sum.wrapping_add(it.1));
            Ok(PageSums { total: Wrapping(total), long })
        });
        sums.map_err(|key| self.explain(key))
    }

    #[cold]
    fn explain(&self, key: Key) -> RegistryError {
        let value = self.column.get_any(key).expect("it was being hashed");
        let error = self.entry.codec.encode(value, &mut Vec::new(), self.depth).err();
        let error =
            error.unwrap_or_else(|| FileErrorKind::Unsavable.because("it does not serialize"));
        error
            .in_entity(self.world.state().roster().occupant(key).unwrap_or(WORLD))
            .in_component(&self.entry.name)
    }
}

fn refuse_unknown(world: &World) -> Result<()> {
    let unknown = world.state().unknown();
    let Some(key) = unknown.keys().next() else { return Ok(()) };
    let owner = world.state().roster().occupant(key).unwrap_or(WORLD);
    let value = unknown.values(key).next().expect("the key has a value");
    let cause = "it was loaded without its type, which a fingerprint needs: register that before \
                 loading, or use a checksum";
    Err(FileErrorKind::Unregistered.because(cause).in_entity(owner).in_component(value.name))
}

impl Debug for Fingerprinter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fingerprinter").field("registry", &self.registry).finish_non_exhaustive()
    }
}
