//! A checksum as a sum of hashes, one for each fact about a world.
//!
//! A sum has no order, and a fact can be taken out of it again. So it follows a world at the cost
//! of what changes, and a first checksum is just the change from an empty world.

use std::collections::BTreeMap;
use std::num::Wrapping;

use twox_hash::XxHash3_128;

use crate::change::Diff;
use crate::id::EntityId;
use crate::reflect::cbor::{Decoder, Token, canonicalize};
use crate::reflect::{Encodable, Policies, Registry, Result, Stream, streams};
use crate::state::Link;
use crate::world::World;

pub type Sum = Wrapping<u128>;

/// The first byte of each kind of fact. That of a value is the head of its name, from 0x60 on.
#[derive(Clone, Copy)]
enum Fact {
    Entity,
    Guid,
    Place,
    Latest,
    Queued,
    Settings,
}

impl Fact {
    fn hash(self, numbers: &[u64]) -> Sum {
        let mut bytes = [self as u8; 25];
        for (chunk, number) in bytes[1..].as_chunks_mut().0.iter_mut().zip(numbers) {
            *chunk = number.to_le_bytes();
        }
        hash(&bytes[..1 + 8 * numbers.len()])
    }
}

pub fn hash(bytes: &[u8]) -> Sum {
    Wrapping(XxHash3_128::oneshot(bytes))
}

/// What a fact adds to a sum by going from `before` to `after`.
fn change<T>(before: Option<T>, after: Option<T>, hash: impl Fn(T) -> Sum) -> Sum {
    after.map(&hash).unwrap_or_default() - before.map(&hash).unwrap_or_default()
}

/// The sum of the facts about a world that are not values.
#[derive(Clone, Copy, Debug)]
pub struct Structure(pub Sum);

impl Structure {
    pub fn of(world: &World) -> Result<Self> {
        let empty = Policies::of(world).empty_world()?;
        Self(settings(&empty)).after(&empty.diff(world))
    }

    /// That of the newer world, where this is the older one's.
    pub fn after(self, diff: &Diff) -> Result<Self> {
        let older = diff.older();
        let newer = diff.newer();
        if older.id_policy() != newer.id_policy() {
            return Self::of(newer);
        }
        Ok(Self(self.0 + structure(diff) + settings(newer) - settings(older)))
    }
}

#[derive(Clone, Debug)]
pub struct Sums {
    structure: Structure,
    by_name: BTreeMap<String, Sum>,
}

impl Sums {
    pub fn of(registry: &Registry, world: &World) -> Result<Self> {
        let empty = Policies::of(world).empty_world()?;
        let sums = Self { structure: Structure(settings(&empty)), by_name: BTreeMap::new() };
        sums.after(registry, &empty, world)
    }

    /// The sums of `newer`, where these are those of `older`.
    pub fn after(&self, registry: &Registry, older: &World, newer: &World) -> Result<Self> {
        let diff = older.diff(newer);
        let mut sums = self.clone();
        sums.structure = self.structure.after(&diff)?;
        for stream in streams(registry, &diff)? {
            let sum = sums.by_name.entry(stream.name.into()).or_default();
            *sum += values(stream, registry.limits.depth)?;
        }
        sums.by_name.retain(|_, sum| sum.0 != 0);
        Ok(sums)
    }

    pub fn total(&self) -> u128 {
        (self.structure.0 + self.by_name.values().sum::<Sum>()).0
    }

    pub fn by_name(&self) -> impl Iterator<Item = (&str, u128)> {
        self.by_name.iter().map(|(name, sum)| (&**name, sum.0))
    }
}

fn settings(world: &World) -> Sum {
    let Policies { ids, guids } = Policies::of(world);
    let drawn = world.state().guids().drawn();
    hash(&[&[Fact::Settings as u8], format!("{ids} {guids} {drawn}").as_bytes()].concat())
}

fn structure(diff: &Diff) -> Sum {
    let entity = |id: EntityId| Fact::Entity.hash(&[id.to_bits()]);
    let mut sum =
        diff.spawned().map(entity).sum::<Sum>() - diff.despawned().map(entity).sum::<Sum>();
    for it in diff.guid_changes() {
        sum += change(it.before, it.after, |guid| {
            let (high, low) = guid.as_u64_pair();
            Fact::Guid.hash(&[it.id.to_bits(), high, low])
        });
    }
    for it in diff.link_changes() {
        sum += change(it.before, it.after, |Link { parent, previous }| {
            let previous = previous.map_or(0, EntityId::to_bits);
            Fact::Place.hash(&[it.id.to_bits(), parent.to_bits(), previous])
        });
    }
    let [older, newer] =
        [diff.older(), diff.newer()].map(|world| world.state().roster().allocator());
    for (key, before, after) in older.differences(newer) {
        sum += change(before, after, |latest| Fact::Latest.hash(&[key.0, latest.into()]));
    }
    for (key, before, after) in older.free_list().queue_differences(newer.free_list()) {
        sum +=
            change(before, after, |ahead| Fact::Queued.hash(&[key.0, ahead.map_or(0, |it| it.0)]));
    }
    sum
}

fn values(Stream { name, values, .. }: Stream, depth: usize) -> Result<Sum> {
    let mut sum = Sum::default();
    let mut fact = Vec::new();
    let mut encoded = [Vec::new(), Vec::new()];
    Token::Text(name).write(&mut fact);
    let name_len = fact.len();
    let mut add = |owner: EntityId, held: [Option<Encodable>; 2]| -> Result<()> {
        for (held, bytes) in held.into_iter().zip(&mut encoded) {
            bytes.clear();
            held.map(|held| held.encode(bytes, depth)).transpose()?;
        }
        if encoded[0] == encoded[1] {
            return Ok(());
        }
        for (bytes, is_newer) in encoded.iter().zip([false, true]).filter(|(it, _)| !it.is_empty())
        {
            fact.truncate(name_len);
            fact.extend(owner.to_bits().to_le_bytes());
            canonicalize(&mut Decoder::new(bytes, depth), &mut fact)?;
            sum += if is_newer { hash(&fact) } else { -hash(&fact) };
        }
        Ok(())
    };
    for (owner, before, after) in values {
        add(owner, [before, after]).map_err(|error| error.in_entity(owner).in_component(name))?;
    }
    Ok(sum)
}
