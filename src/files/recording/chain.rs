//! Encodes each block of a recording as a delta from the block before, and decides when to write a
//! *keyframe* instead, which is a block that holds a whole world.
//!
//! A seek reads the last keyframe and every block after it. So each keyframe grants a budget of
//! estimated reading time, and each delta spends some. A delta that does not fit becomes a
//! keyframe.
//!
//! The `Packer` stores most values as bit-packed differences, in *lanes*: a lane is the nth 32-bit
//! *word* of each of the 128 values of a page. The other values are stored as in a save.

use crate::files::block::BlockRole;
use crate::files::delta::Delta;
use crate::files::error::Result;
use crate::files::packing::Packer;
use crate::reflect::Registry;
use crate::time::{Frame, Stage};
use crate::world::World;

/// The budget for the deltas after a keyframe, in percent of the time to load the keyframe's world.
/// Reading the keyframe and finally decoding each value take about 1.2 loads more. That makes about
/// 2.4 loads for a seek, which leaves a margin below the three that `Recording` promises.
const BUDGET_PERCENT: usize = 115;

// A reader's time for each unit of work, in nanoseconds. The benchmark of seeks bears out these
// rough estimates. `PER_LOAD` is the fixed cost of loading any world, `PER_BYTE` is for a byte of a
// value that is not packed, and `PER_LANE` is for a lane that has changed.
const PER_LOAD: usize = 10_000;
const PER_BLOCK: usize = 2000;
const PER_ENTITY: usize = 30;
const PER_VALUE: usize = 50;
const PER_WORD: usize = 5;
const PER_BYTE: usize = 1;
const PER_LANE: usize = 300;

/// What the next block of a recording builds on.
#[derive(Default)]
pub struct Chain {
    /// The world of the last block.
    last: Option<World>,
    /// The state that readers predict values from. `None` if the next block must be a keyframe.
    packer: Option<Packer>,
    /// The reading time that deltas may still add before the next keyframe, in nanoseconds.
    budget: usize,
}

impl Chain {
    /// Appends the blocks of one tick to `out`: one for each stage (a world from partway through
    /// the tick), and one for the final world. After an error or a panic, `out` must be discarded,
    /// and the next tick begins with a keyframe.
    pub fn encode(&mut self, registry: &Registry, frame: Frame, out: &mut Vec<u8>) -> Result<()> {
        // Move the packer into a working copy. A failure then drops it, which is right, since it
        // would remember blocks that no reader sees.
        let mut chain = Self { last: self.last.clone(), packer: self.packer.take(), ..*self };
        let Frame { tick, world, label, stages } = frame;
        let stages = stages.into_iter().map(|stage| (stage, true));
        for (stage, is_stage) in stages.chain([(Stage::new(label, world), false)]) {
            let (role, body) = chain.advance(registry, stage.world)?;
            let role = BlockRole { is_stage, is_beside: stage.is_beside_previous, tick, ..role };
            role.write(stage.name.as_bytes(), &body, &registry.limits, out)?;
        }
        *self = chain;
        Ok(())
    }

    /// Encodes the body of the block that leads to `world`. The role that is returned with it says
    /// only whether the block is a keyframe, and how much has changed.
    fn advance(&mut self, registry: &Registry, world: World) -> Result<(BlockRole, Vec<u8>)> {
        let had_packer = self.packer.is_some();
        let packer = self.packer.get_or_insert_with(Packer::new);
        let mut block = match &self.last {
            Some(last) if had_packer => packer.between(registry, last, &world)?,
            _ => packer.whole(registry, &world)?,
        };
        // The block's head counts the changes since the last block, even if this is a keyframe.
        let changes = match &self.last {
            Some(last) if !had_packer => Delta::between(registry, last, &world)?.changes(),
            _ => block.delta.changes() + block.values,
        };
        let changes = changes.try_into().unwrap_or(u32::MAX);

        // The factor 2 is there because changing a world takes about twice as long as loading the
        // same data into a new one.
        let cost = PER_BLOCK + PER_LANE * block.lanes + 2 * cost_outside_pages(&block.delta);
        // A delta without `start` is not a keyframe. Its cost is known only once it is packed, so a
        // tick that turns out to need a keyframe is packed twice.
        if block.delta.start.is_none() && cost > self.budget {
            drop(block);
            block = packer.whole(registry, &world)?;
        }
        let is_keyframe = block.delta.start.is_some();
        if is_keyframe {
            let packed_cost = PER_VALUE * block.values + PER_WORD * block.words;
            self.budget =
                (PER_LOAD + packed_cost + cost_outside_pages(&block.delta)) / 100 * BUDGET_PERCENT;
        } else {
            self.budget -= cost;
        }
        self.last = Some(world);
        Ok((BlockRole { is_keyframe, changes, ..BlockRole::default() }, block.delta.to_bytes()?))
    }
}

/// Estimates the nanoseconds to load the parts of a delta that are not bit-packed.
fn cost_outside_pages(delta: &Delta) -> usize {
    // An entry of `latest` changes the generation of one index in the id allocator, and is counted
    // like an entity.
    let entities = delta.spawned.len() + delta.despawned.len() + delta.latest.len();
    let values = delta.changes() - delta.spawned.len() - delta.despawned.len();
    PER_ENTITY * entities + PER_VALUE * values + PER_BYTE * delta.unpacked_bytes()
}
