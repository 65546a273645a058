//! What each block of a recording builds on, and when it is time for a keyframe.

use crate::files::block::Role;
use crate::files::delta::Delta;
use crate::files::packing::{Packed, Packer};
use crate::reflect::{Registry, Result};
use crate::world::World;

/// A seek unpacks a keyframe, passes through the blocks after it, and then decodes each value, for
/// about 1.2 loads. So many hundredths of a load are left for those blocks.
const ALLOWANCE: usize = 115;

// What a reader takes, in about nanoseconds. The benchmark's seeks bear these estimates out.
const PER_LOAD: usize = 10_000;
const PER_BLOCK: usize = 2000;
const PER_ENTITY: usize = 30;
const PER_VALUE: usize = 50;
const PER_WORD: usize = 5;
const PER_BYTE: usize = 1;
const PER_LANE: usize = 300;

pub struct Chain {
    /// Whether the file's format version has packed values.
    packs: bool,
    /// The world of the last tick that was written.
    last: Option<World>,
    /// `None` if the next block must be a keyframe.
    packer: Option<Packer>,
    /// How much longer a seek may take, before it is.
    allowance: usize,
}

/// The blocks of a tick that is being encoded. If it fails, the next tick begins with a keyframe.
pub struct Links<'a> {
    chain: &'a mut Chain,
    last: Option<World>,
    packer: Option<Packer>,
}

impl Chain {
    pub fn new(packs: bool) -> Self {
        Self { packs, last: None, packer: None, allowance: 0 }
    }

    pub fn packs(&self) -> bool {
        self.packs
    }

    pub fn begin_tick(&mut self) -> Links<'_> {
        Links { last: self.last.clone(), packer: self.packer.take(), chain: self }
    }
}

impl Links<'_> {
    /// The body of the block that leads to `world`.
    pub fn advance(&mut self, registry: &Registry, world: World) -> Result<(Role, Vec<u8>)> {
        let (packs, is_in_step) = (self.chain.packs, self.packer.is_some());
        let packer = self.packer.get_or_insert_with(Packer::new);
        let plain = |delta| Packed { delta, ..Packed::default() };
        let mut block = match &self.last {
            Some(last) if packs && is_in_step => packer.between(registry, last, &world)?,
            Some(last) => plain(Delta::between(registry, last, &world)?),
            None if packs => packer.whole(registry, &world)?,
            None => plain(Delta::whole(registry, &world)?),
        };
        let changes = (block.delta.changes() + block.values).try_into().unwrap_or(u32::MAX);

        let passing = PER_BLOCK + PER_LANE * block.lanes + 2 * unpacked_cost(&block.delta);
        let is_due = block.delta.start.is_none() && passing > self.chain.allowance;
        let is_too_new = !packs && !block.delta.front.is_empty();
        if is_due || is_too_new || self.last.is_some() && !is_in_step {
            drop(block);
            block = if packs {
                packer.whole(registry, &world)?
            } else {
                plain(Delta::whole(registry, &world)?)
            };
        }
        let is_keyframe = block.delta.start.is_some();
        if is_keyframe {
            let packed = PER_VALUE * block.values + PER_WORD * block.words;
            self.chain.allowance =
                (PER_LOAD + packed + unpacked_cost(&block.delta)) / 100 * ALLOWANCE;
        } else {
            self.chain.allowance -= passing;
        }
        self.last = Some(world);
        Ok((Role { is_keyframe, changes, ..Role::default() }, block.delta.to_bytes()?))
    }

    /// The tick is in the file.
    pub fn commit(self) {
        (self.chain.last, self.chain.packer) = (self.last, self.packer);
    }
}

/// What loading takes for all but the packed values. Changing a world takes about twice as long.
fn unpacked_cost(delta: &Delta) -> usize {
    let entities = delta.spawned.len() + delta.despawned.len() + delta.latest.len();
    let values = delta.changes() - delta.spawned.len() - delta.despawned.len();
    PER_ENTITY * entities + PER_VALUE * values + PER_BYTE * delta.unpacked_bytes()
}
