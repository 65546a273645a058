//! Loads a history by replaying the records of its file.
//!
//! A *step* is one entry of the undo tree: a world, with a label and a value of the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek};
use std::iter::successors;
use std::path::Path;

use super::record::{DEPTH, HistoryRecord};
use crate::files::block::FileKind;
use crate::files::delta::Delta;
use crate::files::error::{Result, damaged, invalid, refuse_warnings, with_path};
use crate::files::prefabs::migrate_prefabs;
use crate::files::recording::{BlockIndex, Ending};
use crate::reflect::cbor::{self, Decoder};
use crate::reflect::{PREFABS_NAME, Registry, Storable, decode_strictly};
use crate::time::{History, LoadedHistory, LoadedStep};
use crate::world::World;

/// Loads the history at `path`. See [`Registry::load_history`].
pub fn load_history<T: Clone + Storable>(
    registry: &Registry,
    path: impl AsRef<Path>,
) -> Result<History<T>> {
    let path = path.as_ref();
    with_path(path, || SavedHistory::read(registry, File::open(path)?)?.into_history(registry))
}

/// A history as its file describes it, with the user's values still encoded. The debugging tools
/// read this form, since they do not have the type of those values.
#[derive(Default)]
pub struct SavedHistory {
    /// One tree of steps, by their numbers in the file. A parent's number is below its child's.
    pub steps: BTreeMap<u64, SavedStep>,
    /// The number of the current step.
    pub current: u64,
    /// The step that is marked as saved.
    pub saved: Option<u64>,
    /// Whether the file ends in an incomplete block, which was ignored.
    #[cfg_attr(not(feature = "live"), expect(dead_code, reason = "only debugging reports it"))]
    pub is_cut: bool,
    /// The world of the current step, with an allocator that has issued the ids of all steps.
    world: World,
    /// Steps that each become their parent's redo target, in this order.
    preferred: Vec<u64>,
}

/// One step of a [`SavedHistory`].
pub struct SavedStep {
    pub parent: Option<u64>,
    pub label: String,
    pub author: Option<u64>,
    pub world: World,
    /// The user's value, as well-formed CBOR.
    pub value: Vec<u8>,
}

impl SavedHistory {
    /// Whether `reader` begins with the header of a history.
    #[cfg(feature = "cli")]
    pub fn has_header(reader: impl Read) -> Result<bool> {
        let mut header = Vec::new();
        reader.take(crate::files::block::HEADER_LEN as u64).read_to_end(&mut header)?;
        Ok(FileKind::History.check_header(&header).is_ok())
    }

    /// Reads every complete record. Fails if the file is damaged or has no step.
    pub fn read(registry: &Registry, mut reader: impl Read + Seek) -> Result<Self> {
        let mut index = BlockIndex::of(FileKind::History);
        let ending = index.scan(&mut reader)?;
        if let Ending::Damaged { whole_bytes } = ending {
            return Err(damaged(format!(
                "the history is damaged after byte {whole_bytes}: \
                 cut it there to load the steps before"
            )));
        }
        let mut history = Self { is_cut: ending != Ending::Complete, ..Self::default() };
        for block in &index.blocks {
            let body = block.read_body(&mut reader, &registry.limits)?;
            history.apply(registry, cbor::decode(&body, DEPTH)?)?;
        }
        if history.steps.is_empty() {
            return Err(damaged("the file is cut short, before its first step"));
        }
        history.keep_one_tree();
        Ok(history)
    }

    /// The parent of a step, or `None` for the root or an unknown number.
    #[cfg(feature = "live")]
    pub fn parent(&self, number: u64) -> Option<u64> {
        self.steps.get(&number)?.parent
    }

    /// Applies the next record of the file.
    fn apply(&mut self, registry: &Registry, record: HistoryRecord) -> Result<()> {
        let apply_delta = |delta: &[u8], base| {
            let delta = Delta::from_bytes(delta)?;
            let mut world = delta.apply(registry, base)?;
            // Prefabs that the delta leaves alone were migrated with an earlier step.
            let has_prefabs = delta.values.iter().any(|section| section.name == PREFABS_NAME);
            let warnings = if has_prefabs { migrate_prefabs(registry, &mut world) } else { vec![] };
            refuse_warnings((world, warnings))
        };
        let mut current_world = match record {
            HistoryRecord::Step { number, parent, label, author, from, delta, value } => {
                let base = from.map(|from| self.step(from)).transpose()?;
                let world = apply_delta(&delta, base.map(|step| step.world.clone()))
                    .map_err(|error| error.in_context(format_args!("the step {label:?}")))?;
                let is_new = self.steps.last_key_value().is_none_or(|(&last, _)| last < number);
                if parent >= Some(number) || !is_new && !self.steps.contains_key(&number) {
                    return Err(invalid(format!("step {number} is out of order")));
                }
                if self.steps.is_empty() {
                    self.world = world.clone();
                }
                if is_new {
                    self.current = number;
                    self.preferred.push(number);
                }
                let value = well_formed(registry, &value)?;
                self.steps.insert(
                    number,
                    SavedStep { parent, label, author, world: world.clone(), value },
                );
                // If the record replaces a step other than the current one, the current world
                // stays. It only has to avoid issuing the ids that the replaced step uses.
                if self.current != number {
                    self.world.state_mut().skip_ids_of(world.state());
                    return Ok(());
                }
                world
            }
            HistoryRecord::State { dropped, values, orders, current, saved, allocator } => {
                for number in dropped {
                    self.steps.remove(&number);
                }
                for (number, value) in values {
                    self.step(number)?.value = well_formed(registry, &value)?;
                }
                self.preferred.extend(orders.into_iter().flatten());
                self.current = current;
                self.saved = saved;
                let step_world = &self.step(current)?.world;
                let world = apply_delta(&allocator, Some(step_world.clone()))?;
                if world != *step_world {
                    return Err(invalid("the current world is not that of the current step"));
                }
                world
            }
        };
        // Undo relies on the current world never reissuing an id of any step. Do not trust the file
        // to ensure that.
        current_world.state_mut().skip_ids_of(self.world.state());
        self.world = current_world;
        Ok(())
    }

    /// The step that a record refers to, or an error if there is none.
    fn step(&mut self, number: u64) -> Result<&mut SavedStep> {
        self.steps.get_mut(&number).ok_or_else(|| invalid(format!("there is no step {number}")))
    }

    /// Drops every step that is not in the same tree as the current step.
    ///
    /// There can be several trees if the file was truncated between a new root and the record that
    /// drops the old steps.
    fn keep_one_tree(&mut self) {
        let exists = |number: &u64| self.steps.contains_key(number);
        let lineage = successors(Some(self.current), |step| self.steps[step].parent.filter(exists));
        let mut kept = BTreeSet::from([lineage.last().unwrap_or(self.current)]);
        // Parents are visited before their children, so one pass finds all of the tree.
        self.steps.retain(|&number, step| {
            step.parent = step.parent.filter(|parent| kept.contains(parent));
            if step.parent.is_some() {
                kept.insert(number);
            }
            kept.contains(&number)
        });
    }

    /// Decodes the user's value of each step, and assembles the history.
    fn into_history<T: Clone + Storable>(self, registry: &Registry) -> Result<History<T>> {
        let Self { current, saved, world, preferred, .. } = self;
        let depth = registry.limits.depth;
        let mut steps = Vec::new();
        for (number, SavedStep { parent, label, author, world, value }) in self.steps {
            let value = decode_strictly(&mut Decoder::new(&value, depth), depth)
                .map_err(|error| error.in_context(format!("the value of the step {label:?}")))?;
            steps.push(LoadedStep { number, parent, label, author, world, value });
        }
        Ok(LoadedHistory { steps, preferred, current, world, saved }.into_history())
    }
}

/// Copies `value`, after checking that it is exactly one well-formed CBOR value.
fn well_formed(registry: &Registry, value: &[u8]) -> Result<Vec<u8>> {
    let mut input = Decoder::new(value, registry.limits.depth);
    input.raw().and_then(|_| input.finish())?;
    Ok(value.into())
}
