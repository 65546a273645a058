//! One run of git's merge driver, from the three input files to the merged world.
//!
//! The files are the two sides, "ours" and "theirs", and their common ancestor, the *base*. If both
//! sides have spawned an entity with the same id, one of the two is *renumbered*, which gives it a
//! new id.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use twox_hash::XxHash3_128;

use super::choices::{blank_out_conflicts, lossless_side, store_conflicts};
use super::renumberings::IdAlignment;
use crate::change::Side;
use crate::files::{Delta, FileError, Format, read_piped};
use crate::merge::{IdMap, MergeOutcome};
use crate::reflect::reserved::Unsettled;
use crate::reflect::{Registry, Result, invalid};
use crate::world::World;

/// One of the three files of a merge.
pub struct MergeInput {
    /// `None` for an empty file. Git passes an empty base if both sides have added the file.
    world: Option<World>,
    /// A hash of the file's bytes, by which later merges recognise this version of the file.
    hash: String,
    pub format: Format,
}

impl MergeInput {
    /// Reads and decodes the save at `path`, which may be empty.
    pub fn read(registry: &Registry, path: &Path) -> Result<Self, FileError> {
        let mut file = BufReader::new(File::open(path)?);
        let is_empty = file.fill_buf()?.is_empty();
        let bytes = if is_empty { Vec::new() } else { read_piped(registry, file)? };
        let world = if is_empty { None } else { Some(registry.decode(&bytes)?) };
        let hash = format!("{:032x}", XxHash3_128::oneshot(&bytes));
        Ok(Self { world, hash, format: Format::of_contents(&bytes) })
    }
}

/// Merges the base, ours and theirs. Returns the merged world, and how our side and theirs were
/// renumbered.
///
/// If there is a `winner`, it wins every conflict. Otherwise the conflicts are stored in the
/// world's [`Unsettled`] resource.
pub fn merge(
    registry: &Registry,
    [base, ours, theirs]: [MergeInput; 3],
    winner: Option<Side>,
) -> Result<(World, [IdMap; 2])> {
    let hashes = [&*base.hash, &ours.hash, &theirs.hash];
    let ours = ours.world.ok_or_else(|| invalid("our file is empty"))?;
    let theirs = theirs.world.ok_or_else(|| invalid("their file is empty"))?;
    // Our side may have conflicts, and they stay open. Git combines three merge bases by merging
    // twice, and if the second merge were refused, git would take our file for its result.
    if theirs.resource::<Unsettled>().is_some() {
        let cause = "their file still has conflicts: settle them with `stillframe resolve`";
        return Err(invalid(cause));
    }
    let empty = || World::builder().ids(ours.id_policy()).guids(ours.guid_policy()).build();
    let loaded = [base.world.unwrap_or_else(empty), ours, theirs];
    // Earlier merges may have renumbered entities in only some of the files. The alignment
    // translates the ids, so that each means the same entity in all three.
    let alignment = IdAlignment::find(registry, &loaded, hashes)?;

    // Worlds that were loaded separately share no memory, so each diff would compare everything.
    // Rebuilt as the base plus a delta, the sides share all that is unchanged, which diffs skip.
    let [base, ours, theirs] = &loaded;
    let rebuild = |side| Delta::between(registry, base, side)?.apply(registry, Some(base.clone()));
    let mut worlds = [blank_out_conflicts(registry, base)?, rebuild(ours)?, rebuild(theirs)?];
    alignment.apply(registry, &mut worlds)?;

    let mut resolve = |conflict: &_| Some(winner.unwrap_or(lossless_side(conflict)));
    let mut outcome = MergeOutcome::of(registry, worlds, &mut resolve)?;
    // The outcome also lists the conflicts that were decided. With a winner, none stays open.
    if winner.is_some() {
        outcome.conflicts.clear();
    }
    let mut draft = outcome.world.draft();
    let renumbered = alignment.store(&mut draft, &outcome.renumbered, hashes);
    store_conflicts(&mut draft, &outcome);
    Ok((draft.finish(), renumbered))
}
