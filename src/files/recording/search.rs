//! Searches through the ticks of a recording, to find where a fault or a change appears.

use std::io::{Read, Seek};
use std::ops::RangeBounds;

use super::reader::Recording;
use crate::change::Diff;
use crate::component::Component;
use crate::files::error::{FileError, Result};
use crate::files::tracker::checksums_differ;
use crate::time::search::{self, Bisection, Past};
use crate::world::World;

/// Searching. Each search holds one world at a time, so a recording of any length can be searched.
/// A range may extend beyond the recorded ticks.
impl<R: Read + Seek> Recording<R> {
    /// Finds the tick at which `is_bad` becomes true, assuming that it then stays true. Takes
    /// O(log t) seeks for `t` ticks.
    ///
    /// ```
    /// # use stillframe::{Recorder, Recording, World};
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let record = |values: &[u32]| {
    /// #     let mut recorder = Recorder::new(&registry, Vec::new())?;
    /// #     for (tick, &hp) in (0..).zip(values) {
    /// #         recorder.record(tick, World::new().edit(|draft| draft.set_resource(hp)))?;
    /// #     }
    /// #     Recording::new(&registry, std::io::Cursor::new(recorder.into_inner()))
    /// # };
    /// // `record` makes a recording whose resource `u32` has these values, from tick 0 on.
    /// let found = record(&[9, 7, 0, 0])?.bisect(.., |world| world.resource() == Some(&0_u32))?;
    /// assert_eq!(found, stillframe::Bisection::Found { last_good: 1, first_bad: 2 });
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn bisect(
        &mut self,
        ticks: impl RangeBounds<u64>,
        is_bad: impl FnMut(&World) -> bool,
    ) -> Result<Bisection> {
        let ticks = self.ticks_in(ticks);
        search::bisect(self, ticks.len(), |at| ticks[at], is_bad)
    }

    /// The first tick in a range at which `is_bad` holds. This reads every tick in turn, so unlike
    /// [`bisect`](Self::bisect) it also finds a fault that goes away again.
    ///
    /// ```
    /// # use stillframe::{Recorder, Recording, World};
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let record = |values: &[u32]| {
    /// #     let mut recorder = Recorder::new(&registry, Vec::new())?;
    /// #     for (tick, &hp) in (0..).zip(values) {
    /// #         recorder.record(tick, World::new().edit(|draft| draft.set_resource(hp)))?;
    /// #     }
    /// #     Recording::new(&registry, std::io::Cursor::new(recorder.into_inner()))
    /// # };
    /// // `record` makes a recording whose resource `u32` has these values, from tick 0 on.
    /// let found = record(&[9, 0, 9])?.find(.., |world| world.resource() == Some(&0_u32))?;
    /// assert_eq!(found, Some(1));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn find(
        &mut self,
        ticks: impl RangeBounds<u64>,
        is_bad: impl FnMut(&World) -> bool,
    ) -> Result<Option<u64>> {
        search::find(self, self.ticks_in(ticks), is_bad)
    }

    /// Lists what `value` returns at the first tick of a range, and at each tick where that
    /// changes. It may return anything: a component, a field, a resource, a parent or a sum.
    ///
    /// ```
    /// # use stillframe::{Recorder, Recording, World};
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let record = |values: &[u32]| {
    /// #     let mut recorder = Recorder::new(&registry, Vec::new())?;
    /// #     for (tick, &hp) in (0..).zip(values) {
    /// #         recorder.record(tick, World::new().edit(|draft| draft.set_resource(hp)))?;
    /// #     }
    /// #     Recording::new(&registry, std::io::Cursor::new(recorder.into_inner()))
    /// # };
    /// // `record` makes a recording whose resource `u32` has these values, from tick 0 on.
    /// let life = record(&[9, 9, 4])?.changes(.., |world| world.resource::<u32>().copied())?;
    /// assert_eq!(life, [(0, Some(9)), (2, Some(4))]);
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn changes<V: Component>(
        &mut self,
        ticks: impl RangeBounds<u64>,
        value: impl FnMut(&World) -> V,
    ) -> Result<Vec<(u64, V)>> {
        search::changes(self, self.ticks_in(ticks), value)
    }

    /// The first tick that both recordings have and at which their worlds differ. It comes with the
    /// diff from this recording's world to the other's.
    ///
    /// Worlds are compared by [checksum](crate::Registry::checksum), which is stricter than a diff.
    /// The diff is empty if the worlds differ only as `0.0` and `-0.0` do, or in
    /// [the ids that they will issue](World::issues_same_ids).
    ///
    /// ```
    /// # use stillframe::{Recorder, Recording, World};
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// # let record = |values: &[u32]| {
    /// #     let mut recorder = Recorder::new(&registry, Vec::new())?;
    /// #     for (tick, &hp) in (0..).zip(values) {
    /// #         recorder.record(tick, World::new().edit(|draft| draft.set_resource(hp)))?;
    /// #     }
    /// #     Recording::new(&registry, std::io::Cursor::new(recorder.into_inner()))
    /// # };
    /// // `record` makes a recording whose resource `u32` has these values, from tick 0 on.
    /// let (tick, diff) = record(&[9, 8, 7])?.divergence(&mut record(&[9, 8, 1])?)?.unwrap();
    /// assert_eq!((tick, &*diff.to_string()), (2, "resource u32: 7 -> 1\n"));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at), for either recording.
    pub fn divergence(
        &mut self,
        other: &mut Recording<impl Read + Seek>,
    ) -> Result<Option<(u64, Diff)>> {
        let mut common = self.ticks_in(..);
        common.retain(|&tick| other.index().blocks_of(tick).is_some());
        let mut differ = checksums_differ([&self.registry, &other.registry])?;
        search::divergence(self, other, common, |ours, theirs| Ok(differ(ours, theirs)?))
    }
}

impl<R: Read + Seek> Past for Recording<R> {
    type Error = FileError;

    fn world(&mut self, tick: u64) -> Result<World> {
        Ok(self.unshared_world(tick)?.expect("a search is given recorded ticks"))
    }
}
