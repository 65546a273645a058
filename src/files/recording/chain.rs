//! What each block of a recording builds on, and when it is time for a keyframe.

use crate::files::block::Role;
use crate::files::delta::Delta;
use crate::files::packing::Packer;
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

#[derive(Default)]
pub struct Chain {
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
    pub fn begin_tick(&mut self) -> Links<'_> {
        Links { last: self.last.clone(), packer: self.packer.take(), chain: self }
    }
}

impl Links<'_> {
    /// The body of the block that leads to `world`.
    pub fn advance(&mut self, registry: &Registry, world: World) -> Result<(Role, Vec<u8>)> {
        // After a failed tick the packer has lost track of what readers can predict from.
        let is_in_step = self.packer.is_some();
        let packer = self.packer.get_or_insert_with(Packer::new);
        let mut block = match &self.last {
            Some(last) if is_in_step => packer.between(registry, last, &world)?,
            _ => packer.whole(registry, &world)?,
        };
        // The head counts the changes since the last tick, even if the block is a keyframe.
        let changes = match &self.last {
            Some(last) if !is_in_step => Delta::between(registry, last, &world)?.changes(),
            _ => block.delta.changes() + block.values,
        };
        let changes = changes.try_into().unwrap_or(u32::MAX);

        let passing = PER_BLOCK + PER_LANE * block.lanes + 2 * unpacked_cost(&block.delta);
        if block.delta.start.is_none() && passing > self.chain.allowance {
            drop(block);
            block = packer.whole(registry, &world)?;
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
