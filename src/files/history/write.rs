//! Writes a history to a file, either all at once or step by step as it is edited.
//!
//! The file is a series of *records*. A step record holds the world of one step of the undo tree. A
//! state record holds the rest: which steps are current, saved or dropped, the order of siblings,
//! and changes to the user's values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::{DEPTH, HistoryRecord};
use crate::files::FORMAT_2;
use crate::files::appender::Appender;
use crate::files::block::{BlockRole, FileKind};
use crate::files::delta::{Bytes, Delta};
use crate::files::disk::{Replacement, open_exclusive};
use crate::files::error::{Result, with_path};
use crate::reflect::{Registry, Storable, cbor, encode_verified};
use crate::time::{AuthorId, History, Moment, Revision, Step};
use crate::world::World;

/// Replaces the file at `path` with a whole history. See [`Registry::save_history`].
pub fn save_history<T: Storable>(
    registry: &Registry,
    history: &History<T>,
    path: impl AsRef<Path>,
) -> Result<()> {
    // The journal is needed only to append to the file later.
    with_path(path.as_ref(), || Journal::save(registry, history, path.as_ref()).map(drop))
}

/// Keeps a file up to date with a [`History`], so that after a crash
/// [`load_history`](Registry::load_history) gives back every step that was recorded.
///
/// The file only grows: it keeps the records of steps that the history has since dropped. Creating
/// a new recorder rewrites the file without them. To survive a power cut as well, call `sync_data`
/// on [`get_ref`](Self::get_ref).
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("level.undo");
/// use stillframe::{History, HistoryRecorder, Registry, World};
///
/// let registry = Registry::new();
/// let mut history = History::new(World::new());
/// let mut recorder = HistoryRecorder::create(&registry, &history, &path)?;
/// history.edit("Add", |draft| _ = draft.spawn(()));
/// recorder.record(&history)?;
///
/// assert_eq!(registry.load_history::<()>(&path)?.current().len(), 1);
/// # Ok::<(), stillframe::FileError>(())
/// ```
pub struct HistoryRecorder {
    journal: Journal,
    output: Appender<File>,
    path: PathBuf,
}

impl HistoryRecorder {
    /// [Saves](Registry::save_history) the history, replacing any file at `path`, and keeps the
    /// file open for appending.
    ///
    /// # Errors
    ///
    /// As [`Registry::save_history`] and [`Recorder::create`](crate::Recorder::create).
    pub fn create<T: PartialEq + Debug + Serialize + DeserializeOwned>(
        registry: &Registry,
        history: &History<T>,
        path: impl AsRef<Path>,
    ) -> Result<Self> {
        let path = path.as_ref();
        with_path(path, || {
            let journal = Journal::save(registry, history, path)?;
            let mut file = open_exclusive(path)?;
            file.seek(SeekFrom::End(0))?;
            Ok(Self { journal, output: Appender::new(FileKind::History, file), path: path.into() })
        })
    }

    /// Appends whatever has changed in the history since the last call, if anything has. Call it
    /// after each step, undo or jump. The cost is proportional to what changed.
    ///
    /// # Errors
    ///
    /// If a step cannot be encoded, as in [`Registry::encode`], that step and the later ones are
    /// left out. After an I/O error the recorder refuses to write more, so continue with a new one.
    /// Either way the file stays loadable.
    pub fn record<T: PartialEq + Debug + Serialize + DeserializeOwned>(
        &mut self,
        history: &History<T>,
    ) -> Result<()> {
        let sink = &mut |block: &[u8]| self.output.append(block);
        with_path(&self.path, || self.journal.catch_up(history, sink))
    }

    /// The file that is being written.
    pub fn get_ref(&self) -> &File {
        &self.output.writer
    }
}

impl Debug for HistoryRecorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HistoryRecorder").field(&self.path).finish()
    }
}

/// Appends one whole block to the file.
type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// The history as a reader of the file would see it. Comparing this with the live history shows
/// which records to append. It is updated only after a record has been written.
#[derive(Default)]
struct Journal {
    registry: Registry,
    steps: BTreeMap<Revision, WrittenStep>,
    /// The number that the next new step gets in the file.
    next_number: u64,
    /// The number of each author in the file.
    authors: BTreeMap<AuthorId, u64>,
    /// The current step, the current world and the saved step, as the last record stated them.
    /// `None` if the last record was a step.
    state: Option<(Revision, World, Revision)>,
    /// The file has everything that happened to the history up to this moment.
    caught_up: Option<Moment>,
}

/// A step as the file has it.
struct WrittenStep {
    number: u64,
    world: World,
    /// The user's value, encoded.
    value: Vec<u8>,
    /// The children, in the order that a reader would give them.
    children: Vec<Revision>,
}

impl Journal {
    /// Atomically replaces the file at `path` with a whole history, and returns its journal.
    fn save<T: Storable>(registry: &Registry, history: &History<T>, path: &Path) -> Result<Self> {
        let mut journal = Self { registry: registry.clone(), ..Self::default() };
        let mut file = BufWriter::new(Replacement::begin(path)?);
        file.write_all(&FileKind::History.header(FORMAT_2))?;
        journal.catch_up(history, &mut |block| file.write_all(block))?;
        file.into_inner().map_err(io::IntoInnerError::into_error)?.commit()?;
        Ok(journal)
    }

    /// Appends the records that bring the file up to date with `history`.
    fn catch_up<T: Storable>(&mut self, history: &History<T>, sink: Sink) -> Result<()> {
        // A history remembers only its latest changes. If those do not reach back far enough,
        // examine every step of the history and of the file.
        let touched = self.caught_up.and_then(|moment| history.touches().since(moment));
        let touched = touched.unwrap_or_else(|| {
            let kept = history.steps().map(Step::revision);
            BTreeSet::from_iter(kept.chain(self.steps.keys().copied()))
        });

        // Write each step that has a new world. Gather the other changes for one state record.
        let mut values = Vec::new();
        let mut dropped = Vec::new();
        for &revision in &touched {
            let Some(step) = history.step(revision) else {
                dropped.extend(self.steps.contains_key(&revision).then_some(revision));
                continue;
            };
            let label = step.label();
            let mut value = Vec::new();
            encode_verified(step.value(), &mut value, self.registry.limits.depth)
                .map_err(|error| error.in_context(format!("the value of the step {label:?}")))?;
            let written = self.steps.get(&revision);
            if written.is_none_or(|written| written.world.address() != step.world().address()) {
                self.write_step(step, value, sink)?;
            } else if written.is_some_and(|written| written.value != value) {
                values.push((revision, value));
            }
        }
        let steps = touched.iter().filter_map(|&revision| history.step(revision));
        let orders = Vec::from_iter(steps.filter_map(|step| Some((step, self.reordered(step)?))));
        let current = history.revision();
        let world = history.current();
        let saved = history.saved();
        let is_written = self.state.as_ref().is_some_and(|(old_current, old_world, old_saved)| {
            *old_current == current && old_world.address() == world.address() && *old_saved == saved
        });

        if !(is_written && values.is_empty() && orders.is_empty() && dropped.is_empty()) {
            let number = |revision: &Revision| self.steps[revision].number;
            // The current world equals that of the current step, but has issued the ids of all
            // steps. So this delta changes only the id allocator.
            let allocator = Delta::between(&self.registry, &self.steps[&current].world, world)?;
            let new_values = values.iter().map(|(step, value)| (number(step), Bytes(value.into())));
            let record = HistoryRecord::State {
                dropped: dropped.iter().map(number).collect(),
                values: new_values.collect(),
                orders: orders.iter().map(|(_, list)| list.iter().map(number).collect()).collect(),
                current: number(&current),
                saved: history.step(saved).map(|_| number(&saved)),
                allocator: Bytes(allocator.to_bytes()?.into()),
            };
            self.write_record(&record, sink)?;
            self.state = Some((current, world.clone(), saved));
        }
        for (revision, value) in values {
            self.written(revision).value = value;
        }
        for (step, _) in orders {
            self.written(step.revision()).children = step.children().into();
        }
        for revision in dropped {
            self.steps.remove(&revision);
        }
        self.caught_up = history.touches().now();
        Ok(())
    }

    /// The children that a reader must move to the end, in turn, to get the order that `step` has.
    /// Returns `None` if the file has that order already.
    fn reordered<'a, T>(&self, step: &'a Step<T>) -> Option<&'a [Revision]> {
        // The first children need no move, as long as the file has them in the same relative order.
        let mut written = self.steps[&step.revision()].children.iter();
        let in_order = step.children().iter().take_while(|&child| written.any(|old| old == child));
        let moved = &step.children()[in_order.count()..];
        (step.children().len() > 1 && !moved.is_empty()).then_some(moved)
    }

    /// Appends a record that adds `step`, or replaces it if the file has it. `value` is its encoded
    /// user value.
    fn write_step<T>(&mut self, step: &Step<T>, value: Vec<u8>, sink: Sink) -> Result<()> {
        let unused = self.authors.len() as u64 + 1;
        let author = step.author().map(|author| *self.authors.entry(author).or_insert(unused));
        let old = self.steps.get(&step.revision());
        let parent = step.parent().map(|parent| &self.steps[&parent]);
        // Take the delta from the most similar world. If the parent was dropped before it could be
        // written, the latest step is still closer than an empty world.
        let from = old.or(parent).or(self.steps.values().next_back());
        let delta = match from {
            Some(from) => Delta::between(&self.registry, &from.world, step.world()),
            None => Delta::whole(&self.registry, step.world()),
        };
        let delta =
            delta.map_err(|error| error.in_context(format!("the step {:?}", step.label())))?;
        let number = old.map_or(self.next_number, |old| old.number);
        let record = HistoryRecord::Step {
            number,
            parent: parent.map(|parent| parent.number),
            label: step.label().into(),
            author,
            from: from.map(|from| from.number),
            delta: Bytes(delta.to_bytes()?.into()),
            value: Bytes((&value).into()),
        };
        self.write_record(&record, sink)?;

        self.next_number = self.next_number.max(number + 1);
        // A reader makes a new step the current one, so the state has to be written again.
        self.state = None;
        let replaced = self.steps.remove(&step.revision());
        if let (None, Some(parent)) = (&replaced, step.parent()) {
            self.written(parent).children.push(step.revision());
        }
        let children = replaced.map_or(Vec::new(), |old| old.children);
        let written = WrittenStep { number, world: step.world().clone(), value, children };
        self.steps.insert(step.revision(), written);
        Ok(())
    }

    /// Encodes a record as a block, and hands it to `sink`.
    fn write_record(&self, record: &HistoryRecord, sink: Sink) -> Result<()> {
        let mut body = Vec::new();
        cbor::encode(record, &mut body, DEPTH)?;
        let mut block = Vec::new();
        BlockRole::default().write(&[], &body, &self.registry.limits, &mut block)?;
        Ok(sink(&block)?)
    }

    fn written(&mut self, revision: Revision) -> &mut WrittenStep {
        self.steps.get_mut(&revision).expect("the step has been written")
    }
}
