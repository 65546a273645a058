//! Checksums. A world's checksum is the wrapping sum of one hash for each *fact* about the world,
//! such as "this entity exists" or "this entity has this value under this name".
//!
//! A sum does not depend on order, and a fact can be subtracted from it again. So a checksum is
//! updated at the cost of what changed, and the first checksum is an update from an empty world.
//!
//! Values are hashed in their encoding, so their Rust types are not needed. An id consists of an
//! *index* (its `Key`), which the allocator reuses after a despawn, and a *generation*, which tells
//! the entities of one index apart.

use std::collections::BTreeMap;
use std::num::Wrapping;

use twox_hash::XxHash3_128;

use crate::change::Diff;
use crate::id::EntityId;
use crate::reflect::cbor::{Decoder, Token, canonicalize};
use crate::reflect::{Policies, Registry, RegistryError, Result, Stream, streams};
use crate::state::Link;
use crate::world::World;

/// A hash, or a sum of hashes.
pub type Sum = Wrapping<u128>;

/// The kinds of fact other than values. The discriminant is the first byte that is hashed. A
/// value's fact cannot be confused with these, since it begins with CBOR text, and so with 0x60 or
/// more.
#[derive(Clone, Copy)]
enum Fact {
    /// An entity exists.
    Entity,
    /// An entity has a GUID.
    Guid,
    /// An entity has a parent and a previous sibling.
    Place,
    /// The allocator last issued this generation for an index.
    Latest,
    /// A free index comes right after another, or first, in the allocator's queue of indexes to
    /// reuse.
    Queued,
    /// The world has these id and GUID policies, and has generated this many GUIDs from its seed.
    Settings,
}

impl Fact {
    /// Hashes a fact of this kind that consists of up to three numbers.
    fn hash(self, numbers: &[u64]) -> Sum {
        // The first byte keeps the kind, and the numbers overwrite the bytes after it.
        let mut bytes = [self as u8; 1 + 3 * 8];
        for (chunk, number) in bytes[1..].as_chunks_mut().0.iter_mut().zip(numbers) {
            *chunk = number.to_le_bytes();
        }
        hash(&bytes[..1 + 8 * numbers.len()])
    }
}

/// XXH3-128 with the seed 0.
pub fn hash(bytes: &[u8]) -> Sum {
    Wrapping(XxHash3_128::oneshot(bytes))
}

/// What must be added to a sum when a fact changes from `before` to `after`.
fn difference<T>(before: Option<T>, after: Option<T>, hash: impl Fn(T) -> Sum) -> Sum {
    after.map(&hash).unwrap_or_default() - before.map(&hash).unwrap_or_default()
}

/// The sum of all facts about a world other than its values. Fingerprints, the quicker hashes in
/// `fingerprint.rs`, include it too.
#[derive(Clone, Copy, Debug)]
pub struct StructureSum(pub Sum);

impl Default for StructureSum {
    /// The sum of [`World::new`].
    fn default() -> Self {
        Self(settings_hash(&World::new()))
    }
}

impl StructureSum {
    /// The sum of the diff's newer world, given that `self` is the sum of its older world.
    pub fn after(self, diff: &Diff) -> Result<Self> {
        let older = diff.older();
        let newer = diff.newer();
        // Allocators of different policies cannot be compared, so start from an empty world.
        if older.id_policy() != newer.id_policy() {
            let empty = Policies::of(newer).empty_world()?;
            return Self(settings_hash(&empty)).after(&empty.diff(newer));
        }
        let entity = |id: EntityId| Fact::Entity.hash(&[id.to_bits()]);
        let mut sum = self.0 + settings_hash(newer) - settings_hash(older);
        sum += diff.spawned().map(entity).sum::<Sum>() - diff.despawned().map(entity).sum::<Sum>();
        for change in diff.guid_changes() {
            sum += difference(change.before, change.after, |guid| {
                let (high, low) = guid.as_u64_pair();
                Fact::Guid.hash(&[change.id.to_bits(), high, low])
            });
        }
        for change in diff.link_changes() {
            sum += difference(change.before, change.after, |Link { parent, previous }| {
                let previous = previous.map_or(0, EntityId::to_bits);
                Fact::Place.hash(&[change.id.to_bits(), parent.to_bits(), previous])
            });
        }
        let [older, newer] = [older, newer].map(|world| world.state().roster().allocator());
        for (key, before, after) in older.differences(newer) {
            sum += difference(before, after, |latest| Fact::Latest.hash(&[key.0, latest.into()]));
        }
        for (key, before, after) in older.free_list().queue_differences(newer.free_list()) {
            sum += difference(before, after, |ahead| {
                Fact::Queued.hash(&[key.0, ahead.map_or(0, |ahead| ahead.0)])
            });
        }
        Ok(Self(sum))
    }
}

/// A world's checksum, split into its structure and the values of each component name.
#[derive(Clone, Debug)]
pub struct Checksums {
    structure: StructureSum,
    /// Only the names that have values.
    by_name: BTreeMap<String, Sum>,
}

impl Checksums {
    /// Computes the sums of a world from scratch, which encodes every value.
    pub fn of(registry: &Registry, world: &World) -> Result<Self> {
        // With the same policies, the structure need not be compared a second time.
        let empty = Policies::of(world).empty_world()?;
        let sums =
            Self { structure: StructureSum(settings_hash(&empty)), by_name: BTreeMap::new() };
        sums.after(registry, &empty, world)
    }

    /// The sums of `newer`, given that `self` has the sums of `older`. Costs the pages that the two
    /// worlds do not share.
    pub fn after(&self, registry: &Registry, older: &World, newer: &World) -> Result<Self> {
        let diff = older.diff(newer);
        let structure = self.structure.after(&diff)?;
        let mut by_name = self.by_name.clone();
        for stream in streams(registry, &diff)? {
            let sum = by_name.entry(stream.name.into()).or_default();
            *sum += values_difference(stream, registry.limits.depth)?;
        }
        // A name's sum returns to zero when its last value is removed.
        by_name.retain(|_, sum| sum.0 != 0);
        Ok(Self { structure, by_name })
    }

    /// The checksum of the whole world.
    pub fn total(&self) -> u128 {
        (self.structure.0 + self.by_name.values().sum::<Sum>()).0
    }

    /// The checksum of each component name that has values, sorted by name.
    pub fn by_name(&self) -> impl Iterator<Item = (&str, u128)> {
        self.by_name.iter().map(|(name, sum)| (&**name, sum.0))
    }
}

/// Hashes the [`Fact::Settings`] of a world.
fn settings_hash(world: &World) -> Sum {
    let Policies { ids, guids } = Policies::of(world);
    let drawn = world.state().guids().drawn();
    hash(&[&[Fact::Settings as u8], format!("{ids} {guids} {drawn}").as_bytes()].concat())
}

/// What must be added to the sum of a component name for the changes to its values. The stream
/// gives each owner (an entity, or the world for a resource) with its older and its newer value.
///
/// A value's fact is its name, its owner's id and its encoding in canonical form, which hides the
/// order of a map's entries and the width of a float.
fn values_difference(Stream { name, values, .. }: Stream, depth: usize) -> Result<Sum> {
    // All facts begin with the name, so it is written to the buffer only once.
    let mut fact = Vec::new();
    Token::Text(name).write(&mut fact);
    let name_len = fact.len();
    let mut hash_value = |owner: EntityId, encoded: &[u8]| -> Result<Sum> {
        if encoded.is_empty() {
            return Ok(Sum::default());
        }
        fact.truncate(name_len);
        fact.extend(owner.to_bits().to_le_bytes());
        canonicalize(&mut Decoder::new(encoded, depth), &mut fact)?;
        Ok(hash(&fact))
    };
    let mut sum = Sum::default();
    // The encodings of one owner's older and newer value. An absent value leaves its buffer empty.
    let mut old = Vec::new();
    let mut new = Vec::new();
    for (owner, before, after) in values {
        let locate = |error: RegistryError| error.in_value(owner, name);
        for (value, bytes) in [(before, &mut old), (after, &mut new)] {
            bytes.clear();
            value.map_or(Ok(()), |value| value.encode(bytes, depth)).map_err(locate)?;
        }
        // A stream also has values that are unchanged, but lie in a page that was copied. Those
        // need no hashing.
        if old != new {
            sum -= hash_value(owner, &old).map_err(locate)?;
            sum += hash_value(owner, &new).map_err(locate)?;
        }
    }
    Ok(sum)
}
