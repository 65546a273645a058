//! Writing a history: all at once, or as it is made.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::Record;
use crate::files::SECOND_VERSION;
use crate::files::block::{Kind, Role};
use crate::files::delta::{Bytes, Delta};
use crate::files::disk::{Replacement, open_exclusive};
use crate::files::error::{FileError, Result};
use crate::reflect::{Registry, Storable, encode_verified};
use crate::time::{History, Moment, Revision, Step};
use crate::world::World;

/// See [`Registry::save_history`].
pub fn save_history<T: PartialEq + Debug + Serialize + DeserializeOwned>(
    registry: &Registry,
    history: &History<T>,
    path: impl AsRef<Path>,
) -> Result<()> {
    let path = path.as_ref();
    Journal::replace_file(registry, history, path).map(drop).map_err(|error| error.in_file(path))
}

/// Keeps a file in step with a [`History`], so that after a crash
/// [`load_history`](Registry::load_history) gives back every step that was recorded.
///
/// The file only grows, also by steps that the history has since dropped. Creating a recorder again
/// writes it anew. To outlast a power cut as well, call `sync_data` on [`get_ref`](Self::get_ref).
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
    file: File,
    path: PathBuf,
}

impl HistoryRecorder {
    /// [Saves](Registry::save_history) the history, in place of any file that is there, and keeps
    /// it open.
    ///
    /// # Errors
    ///
    /// As that, and as [`Recorder::create`](crate::Recorder::create).
    pub fn create<T: PartialEq + Debug + Serialize + DeserializeOwned>(
        registry: &Registry,
        history: &History<T>,
        path: impl AsRef<Path>,
    ) -> Result<Self> {
        let path = path.as_ref();
        let create = || {
            let journal = Journal::replace_file(registry, history, path)?;
            let mut file = open_exclusive(path)?;
            file.seek(SeekFrom::End(0))?;
            Ok(Self { journal, file, path: path.into() })
        };
        create().map_err(|error: FileError| error.in_file(path))
    }

    /// Appends whatever has happened to the history since, if anything has. Call it after each
    /// step, undo or jump. It costs what changed.
    ///
    /// # Errors
    ///
    /// Those of [`Registry::encode`] leave out the steps from that one on. After one of the file
    /// system it refuses more: go on with a new recorder. Either way the file stays loadable.
    pub fn record<T: PartialEq + Debug + Serialize + DeserializeOwned>(
        &mut self,
        history: &History<T>,
    ) -> Result<()> {
        self.journal.catch_up(history, &mut self.file).map_err(|error| error.in_file(&self.path))
    }

    /// The file.
    pub fn get_ref(&self) -> &File {
        &self.file
    }
}

impl Debug for HistoryRecorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HistoryRecorder").field(&self.path).finish()
    }
}

/// What a file says so far.
struct Journal {
    registry: Registry,
    steps: BTreeMap<Revision, Written>,
    next_number: u64,
    /// The current step, its world in the history, and the saved step.
    state: Option<(Revision, World, Revision)>,
    /// The moment up to which the file has all that happened to the history.
    caught_up: Option<Moment>,
    /// A write has failed, and may have left part of a block.
    is_broken: bool,
}

struct Written {
    number: u64,
    world: World,
    value: Vec<u8>,
    /// In the order that a reader gives them.
    children: Vec<Revision>,
}

impl Journal {
    fn replace_file<T: Storable>(
        registry: &Registry,
        history: &History<T>,
        path: &Path,
    ) -> Result<Self> {
        let (steps, next_number, state, caught_up, is_broken) = Default::default();
        let registry = registry.clone();
        let mut journal = Self { registry, steps, next_number, state, caught_up, is_broken };
        let mut file = BufWriter::new(Replacement::begin(path)?);
        file.write_all(&Kind::History.header(SECOND_VERSION))?;
        journal.catch_up(history, &mut file)?;
        file.into_inner().map_err(io::IntoInnerError::into_error)?.commit()?;
        Ok(journal)
    }

    fn catch_up<T: Storable>(&mut self, history: &History<T>, out: &mut impl Write) -> Result<()> {
        let touched = self.caught_up.and_then(|moment| history.touches().since(moment));
        let touched = touched.unwrap_or_else(|| {
            let kept = history.steps().map(Step::revision);
            BTreeSet::from_iter(kept.chain(self.steps.keys().copied()))
        });
        self.write_changes(history, &touched, out)?;
        self.caught_up = history.touches().now();
        Ok(())
    }

    /// No step but the `touched` ones has been added, changed or dropped.
    fn write_changes<T: Storable>(
        &mut self,
        history: &History<T>,
        touched: &BTreeSet<Revision>,
        out: &mut impl Write,
    ) -> Result<()> {
        let touched_steps = || touched.iter().filter_map(|&revision| history.step(revision));
        let mut values = Vec::new();
        for step in touched_steps() {
            let mut value = Vec::new();
            encode_verified(step.value(), &mut value, self.registry.limits.depth).map_err(
                |error| error.in_context(format_args!("the value of the step {:?}", step.label())),
            )?;
            let written = self.steps.get(&step.revision());
            if written.is_none_or(|it| it.world.address() != step.world().address()) {
                self.write_step(step, value, out)?;
            } else if written.is_some_and(|it| it.value != value) {
                values.push((step.revision(), value));
            }
        }
        // A reader moves each sibling that is listed to the end, so the first ones can be left out.
        let mut orders = Vec::new();
        for step in touched_steps().filter(|step| step.children().len() > 1) {
            let mut written = self.steps[&step.revision()].children.iter();
            let in_order =
                step.children().iter().take_while(|&child| written.any(|it| it == child));
            let moved = &step.children()[in_order.count()..];
            orders.extend((!moved.is_empty()).then_some((step, moved)));
        }
        let is_dropped = |revision: &Revision| {
            history.step(*revision).is_none() && self.steps.contains_key(revision)
        };
        let dropped = Vec::from_iter(touched.iter().copied().filter(is_dropped));
        let current = history.revision();
        let world = history.current();
        let saved = history.saved();
        let is_known =
            |it: &(_, World, _)| (it.0, it.1.address(), it.2) == (current, world.address(), saved);
        if values.is_empty()
            && orders.is_empty()
            && dropped.is_empty()
            && self.state.as_ref().is_some_and(is_known)
        {
            return Ok(());
        }

        let number = |revision: &Revision| self.steps[revision].number;
        let record = Record::State {
            dropped: dropped.iter().map(number).collect(),
            values: values
                .iter()
                .map(|(step, value)| (number(step), Bytes(value.into())))
                .collect(),
            orders: orders.iter().map(|(_, moved)| moved.iter().map(number).collect()).collect(),
            current: number(&current),
            saved: history.step(saved).map(|_| number(&saved)),
            allocator: Bytes(
                Delta::between(&self.registry, &self.steps[&current].world, world)?
                    .to_bytes()?
                    .into(),
            ),
        };
        self.append(&record, out)?;
        self.state = Some((current, world.clone(), saved));
        for (step, value) in values {
            self.steps.entry(step).and_modify(|it| it.value = value);
        }
        for (step, _) in orders {
            self.steps.entry(step.revision()).and_modify(|it| it.children = step.children().into());
        }
        dropped.iter().for_each(|step| _ = self.steps.remove(step));
        Ok(())
    }

    fn write_step<T>(
        &mut self,
        step: &Step<T>,
        value: Vec<u8>,
        out: &mut impl Write,
    ) -> Result<()> {
        let old = self.steps.get(&step.revision());
        let parent = step.parent().map(|it| &self.steps[&it]);
        // A step whose parent was dropped unseen is still nearer to the last one than to nothing.
        let from = old.or(parent).or(self.steps.values().next_back());
        let delta = match from {
            Some(from) => Delta::between(&self.registry, &from.world, step.world()),
            None => Delta::whole(&self.registry, step.world()),
        };
        let delta =
            delta.map_err(|error| error.in_context(format_args!("the step {:?}", step.label())))?;
        let number = old.map_or(self.next_number, |it| it.number);
        let record = Record::Step {
            number,
            parent: parent.map(|it| it.number),
            label: step.label().into(),
            from: from.map(|it| it.number),
            delta: Bytes(delta.to_bytes()?.into()),
            value: Bytes((&value).into()),
        };
        self.append(&record, out)?;
        // A reader now takes a new step for the current one, so the state has to be told again.
        (self.next_number, self.state) = (self.next_number.max(number + 1), None);
        let replaced = self.steps.remove(&step.revision());
        if let Some(parent) = step.parent().filter(|_| replaced.is_none()) {
            self.steps.entry(parent).and_modify(|parent| parent.children.push(step.revision()));
        }
        let children = replaced.map_or(Vec::new(), |old| old.children);
        let written = Written { number, world: step.world().clone(), value, children };
        self.steps.insert(step.revision(), written);
        Ok(())
    }

    fn append(&mut self, record: &Record, out: &mut impl Write) -> Result<()> {
        let mut block = Vec::new();
        Role::default().write_block(&[], &record.to_bytes()?, &self.registry.limits, &mut block)?;
        if std::mem::replace(&mut self.is_broken, true) {
            return Err(io::Error::other("an earlier write to this history failed").into());
        }
        out.write_all(&block)?;
        self.is_broken = false;
        Ok(())
    }
}
