//! One run of git's merge driver, from the three input files to the merged one.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use super::doubt_conflicts::add_doubts;
use super::doubts::{remark_if_unproven, use_guids};
use crate::change::Side;
use crate::files::{Delta, FileError, Format, Replacement, decode, encode, read_save, with_path};
use crate::merge::open::{
    OpenConflict, OpenMerge, Renumbered, add_conflicts, blank_out_conflicts, settle,
};
use crate::reflect::{Registry, Result, invalid};
use crate::world::World;

/// One of the three files of a merge.
pub struct MergeInput {
    /// `None` for an empty file. Git passes an empty base if both sides have added the file.
    world: Option<World>,
    pub format: Format,
}

impl MergeInput {
    /// Reads and decodes the save at `path`, which may be empty.
    pub fn read(registry: &Registry, path: &Path) -> Result<Self, FileError> {
        let mut file = BufReader::new(File::open(path)?);
        let is_empty = file.fill_buf()?.is_empty();
        let bytes = if is_empty { Vec::new() } else { read_save(registry, file)? };
        let world = if is_empty { None } else { Some(decode(registry, &bytes)?) };
        Ok(Self { world, format: Format::of_contents(&bytes) })
    }
}

/// See [`Registry::merge_files`].
pub fn merge_files(registry: &Registry, paths: [&Path; 3]) -> Result<Vec<OpenConflict>, FileError> {
    let [base, ours, theirs] =
        paths.map(|path| with_path(path, || MergeInput::read(registry, path)));
    let inputs = [base?, ours?, theirs?];
    let format = inputs[1].format;
    let (world, _) = merge_saves(registry, inputs, None)?;
    with_path(paths[1], || {
        let bytes = encode(registry, &world, format)?;
        let mut file = Replacement::begin(paths[1])?;
        file.write_all(&bytes)?;
        Ok(file.commit()?)
    })?;
    Ok(world.open_conflicts().collect())
}

/// Merges the base, ours and theirs, and stores the conflicts in the result. If there is a
/// `winner`, it wins them all instead, and the entities that have thereby got a new id are
/// returned.
pub fn merge_saves(
    registry: &Registry,
    [base, ours, theirs]: [MergeInput; 3],
    winner: Option<Side>,
) -> Result<(World, Vec<Renumbered>)> {
    let ours = ours.world.ok_or_else(|| invalid("our file is empty"))?;
    let theirs = theirs.world.ok_or_else(|| invalid("their file is empty"))?;
    let empty = || World::builder().ids(ours.id_policy()).guids(ours.guid_policy()).build();
    let mut base = base.world.unwrap_or_else(empty);
    // An entity that has to leave its id gets a unique one, which can never clash again.
    base.prefer_unique_ids(true);

    // Worlds that were loaded separately share no memory, so each diff would compare everything.
    // Rebuilt as the base plus a delta, the sides share all that is unchanged, which diffs skip.
    let rebuild = |side| Delta::between(registry, &base, side)?.apply(registry, Some(base.clone()));
    let mut worlds = [blank_out_conflicts(registry, &base)?, rebuild(&ours)?, rebuild(&theirs)?];
    use_guids(registry, &mut worlds)?;

    let mut merge = OpenMerge::of(registry, worlds, winner, &remark_if_unproven)?;
    add_doubts(registry, &mut merge)?;
    let OpenMerge { mut draft, conflicts, outcome } = merge;
    let numbers = add_conflicts(&mut draft, conflicts);
    let mut renumbered = Vec::new();
    if let Some(winner) = winner {
        settle(registry, &mut draft, numbers, winner.into())?;
        renumbered.extend(outcome.displaced.iter().map(Renumbered::of));
    }
    Ok((draft.finish(), renumbered))
}
