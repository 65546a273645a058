//! Reading a history.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::fs::File;
use std::io::{Read, Seek};
use std::iter::successors;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::Record;
#[cfg(feature = "cli")]
use crate::files::block::HEADER_LEN;
use crate::files::block::Kind;
use crate::files::delta::Delta;
use crate::files::error::{FileError, Result, invalid};
use crate::files::recording::{Ending, Index, read_body};
use crate::reflect::cbor::Decoder;
use crate::reflect::{FileErrorKind, Registry, RegistryError, Storable, decode_whole};
use crate::time::{History, Parts};
use crate::world::World;

/// See [`Registry::load_history`].
pub fn load_history<T: Clone + PartialEq + Debug + Serialize + DeserializeOwned>(
    registry: &Registry,
    path: impl AsRef<Path>,
) -> Result<History<T>> {
    let load = || SavedHistory::read(registry, File::open(&path)?)?.into_history(registry);
    load().map_err(|error| error.in_file(path.as_ref()))
}

/// One tree of steps, by the numbers that the file gives them. A parent's is lower than its
/// child's.
#[derive(Default)]
pub struct SavedHistory {
    pub steps: BTreeMap<u64, SavedStep>,
    pub current: u64,
    pub saved: Option<u64>,
    pub is_cut: bool,
    /// The world of the current step, with an allocator that has seen all steps.
    world: World,
    /// Each becomes the one to redo, in turn.
    preferred: Vec<u64>,
}

pub struct SavedStep {
    pub parent: Option<u64>,
    pub label: String,
    pub world: World,
    pub value: Vec<u8>,
}

impl SavedHistory {
    /// Whether a file begins as a history does.
    #[cfg(feature = "cli")]
    pub fn is_in(reader: impl Read) -> Result<bool> {
        let mut header = Vec::new();
        reader.take(HEADER_LEN as u64).read_to_end(&mut header)?;
        Ok(Kind::History.check_header(&header).is_ok())
    }

    pub fn read(registry: &Registry, mut reader: impl Read + Seek) -> Result<Self> {
        let mut index = Index::of(Kind::History);
        let mut history = Self::default();
        match index.scan(&mut reader)? {
            Ending::Complete => {}
            Ending::Cut { .. } => history.is_cut = true,
            Ending::Damaged { whole_bytes } => {
                return Err(FileError::new(
                    FileErrorKind::Damaged,
                    format!(
                        "the history is damaged after byte {whole_bytes}: cut it there to load the steps before"
                    ),
                ));
            }
        }
        for block in &index.blocks {
            read_body(registry, &mut reader, block, |body| {
                history.take(registry, Record::from_bytes(body)?)
            })?;
        }
        if history.steps.is_empty() {
            return Err(FileError::new(
                FileErrorKind::Damaged,
                "the file is cut short, before its first step",
            ));
        }
        history.keep_one_tree();
        Ok(history)
    }

    #[cfg(feature = "live")]
    pub fn parent(&self, number: u64) -> Option<u64> {
        self.steps.get(&number)?.parent
    }

    fn take(&mut self, registry: &Registry, record: Record) -> Result<()> {
        let apply = |delta: &[u8], base| Delta::from_bytes(delta)?.apply(registry, base);
        let mut world = match record {
            Record::Step { number, parent, label, from, delta, value } => {
                let base =
                    from.map(|it| self.step(it).map(|step| step.world.clone())).transpose()?;
                let world = apply(&delta, base)
                    .map_err(|it| it.in_context(format_args!("the step {label:?}")))?;
                let is_new = self.steps.last_key_value().is_none_or(|(&last, _)| last < number);
                if parent >= Some(number) || !is_new && !self.steps.contains_key(&number) {
                    return Err(invalid(format!("step {number} is out of order")));
                }
                if self.steps.is_empty() {
                    self.world = world.clone();
                }
                self.current = if is_new { number } else { self.current };
                self.preferred.extend(is_new.then_some(number));
                let value = well_formed(registry, &value)?;
                self.steps.insert(number, SavedStep { parent, label, world: world.clone(), value });
                if self.current != number {
                    self.world.state_mut().skip_ids_of(world.state());
                    return Ok(());
                }
                world
            }
            Record::State { dropped, values, orders, current, saved, allocator } => {
                dropped.iter().for_each(|number| _ = self.steps.remove(number));
                for (number, value) in values {
                    self.step(number)?.value = well_formed(registry, &value)?;
                }
                self.preferred.extend(orders.into_iter().flatten());
                (self.current, self.saved) = (current, saved);
                let step = self.step(current)?.world.clone();
                let world = apply(&allocator, Some(step.clone()))?;
                if world != step {
                    return Err(invalid("the current world is not that of the current step"));
                }
                world
            }
        };
        // Whatever the file says, undo relies on it.
        world.state_mut().skip_ids_of(self.world.state());
        self.world = world;
        Ok(())
    }

    fn step(&mut self, number: u64) -> Result<&mut SavedStep> {
        self.steps.get_mut(&number).ok_or_else(|| invalid(format!("there is no step {number}")))
    }

    /// A cut may fall between a new root and the record that drops the old steps.
    fn keep_one_tree(&mut self) {
        let parent =
            |number: &u64| self.steps[number].parent.filter(|it| self.steps.contains_key(it));
        let root = successors(Some(self.current), parent).last().unwrap_or(self.current);
        let mut kept = BTreeSet::from([root]);
        self.steps.retain(|&number, step| {
            step.parent = step.parent.filter(|parent| kept.contains(parent));
            kept.extend(step.parent.map(|_| number));
            kept.contains(&number)
        });
    }

    fn into_history<T: Clone + Storable>(self, registry: &Registry) -> Result<History<T>> {
        let Self { steps, current, saved, world, preferred, .. } = self;
        let steps = steps.into_iter().map(|(number, SavedStep { parent, label, world, value })| {
            let within = |error: RegistryError| {
                error.in_context(format_args!("the value of the step {label:?}"))
            };
            let depth = registry.limits.depth;
            let value = decode_whole(&mut Decoder::new(&value, depth), depth).map_err(within)?;
            Ok((number, parent, label, world, value))
        });
        Ok(Parts { steps: steps.collect::<Result<_>>()?, preferred, current, world, saved }
            .into_history())
    }
}

fn well_formed(registry: &Registry, value: &[u8]) -> Result<Vec<u8>> {
    let mut input = Decoder::new(value, registry.limits.depth);
    input.raw().and_then(|_| input.finish())?;
    Ok(value.into())
}
