//! One run of the merge driver.

use twox_hash::XxHash3_128;

use super::choices::{choices, lossless_side, undecided};
use super::renumberings::Lineage;
use crate::change::Side;
use crate::files::{Delta, FileError};
use crate::merge::{IdMap, Merged};
use crate::reflect::reserved::{Choice, Unsettled};
use crate::reflect::{Registry, Result, invalid};
use crate::world::World;

/// One of the three files.
pub struct Version {
    /// `None` for an empty file, which git gives as the base of one that both sides
    /// have added.
    world: Option<World>,
    hash: String,
}

impl Version {
    pub fn read(registry: &Registry, bytes: &[u8]) -> Result<Self, FileError> {
        let world = (!bytes.is_empty()).then(|| registry.decode(bytes)).transpose()?;
        Ok(Self { world, hash: format!("{:032x}", XxHash3_128::oneshot(bytes)) })
    }
}

/// Gives the result, and how our side and theirs were renumbered. Unless a side is preferred, the
/// result has the conflicts as its [`Unsettled`].
pub fn merge(
    registry: &Registry,
    versions: [Version; 3],
    preferred: Option<Side>,
) -> Result<(World, [IdMap; 2])> {
    let [base, ours, theirs] = versions;
    let side = |world: Option<World>, whose| {
        world.ok_or_else(|| invalid(format!("{whose} file is empty")))
    };
    let sides = [side(ours.world, "our")?, side(theirs.world, "their")?];
    // Ours may have conflicts, which stay open. Git folds three bases by two merges, and would take
    // a refusal of the second for its result.
    if sides[1].resource::<Unsettled>().is_some() {
        return Err(invalid(
            "their file still has conflicts: settle them with `stillframe resolve`",
        ));
    }
    let empty = || World::builder().ids(sides[0].id_policy()).guids(sides[0].guid_policy()).build();
    let files = [base.world.unwrap_or_else(empty), sides[0].clone(), sides[1].clone()];
    let lineage = Lineage::of(registry, &files, [&base.hash, &ours.hash, &theirs.hash])?;
    let [start, ..] = files;
    // Files that were loaded separately share no pages. Made again from the base, the sides do, and
    // each diff of the merge then costs only what has changed.
    let rebuilt =
        |side| Delta::between(registry, &start, side)?.apply(registry, Some(start.clone()));
    let mut worlds = [undecided(registry, &start)?, rebuilt(&sides[0])?, rebuilt(&sides[1])?];
    lineage.align(registry, &mut worlds)?;
    let merged = Merged::of(registry, worlds, &mut |it| preferred.or(Some(lossless_side(it))))?;
    let (records, renumbered) = lineage.after(&merged.renumbered, [ours.hash, theirs.hash]);
    let open = if preferred.is_some() { Vec::new() } else { choices(&merged) };
    let world = merged.world.edit(|draft| {
        if !records.0.is_empty() {
            draft.set_resource(records);
        }
        let Unsettled(mut all) = draft.remove_resource().unwrap_or_default();
        let last = all.iter().map(|it| it.number).max().unwrap_or(0);
        all.extend(
            open.into_iter().map(|it| Choice { number: last.saturating_add(it.number), ..it }),
        );
        if !all.is_empty() {
            draft.set_resource(Unsettled(all));
        }
    });
    Ok((world, renumbered))
}
