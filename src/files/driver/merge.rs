//! One run of the merge driver.

use twox_hash::XxHash3_128;

use super::choices::{choices, lossless_side};
use super::renumberings::Lineage;
use crate::change::Side;
use crate::reflect::merge::{IdMap, Merged};
use crate::reflect::reserved::Unsettled;
use crate::reflect::{Registry, Result, UnknownComponents, invalid};
use crate::world::World;

/// One of the three files.
pub struct Version {
    /// `None` for an empty file, which git gives as the base of one that both sides have added.
    world: Option<World>,
    hash: String,
}

impl Version {
    pub fn read(registry: &Registry, bytes: &[u8]) -> Result<Self> {
        let world = (!bytes.is_empty()).then(|| registry.decode(bytes)).transpose()?;
        Ok(Self { world, hash: format!("{:032x}", XxHash3_128::oneshot(bytes)) })
    }
}

/// Gives the result, and how our side and theirs were renumbered. Unless a side is preferred, the result
/// has the conflicts as its [`Unsettled`].
pub fn merge(
    registry: &Registry,
    versions: [Version; 3],
    preferred: Option<Side>,
) -> Result<(World, [IdMap; 2])> {
    let [base, ours, theirs] = versions;
    let side = |world: Option<World>, whose| match world {
        None => Err(invalid(format!("{whose} file is empty"))),
        Some(world) if world.resource::<Unsettled>().is_some() => Err(invalid(format!(
            "{whose} file still has conflicts: settle them with `stillframe resolve`"
        ))),
        Some(world) => Ok(world),
    };
    let sides = [side(ours.world, "our")?, side(theirs.world, "their")?];
    let empty = || World::builder().ids(sides[0].id_policy()).guids(sides[0].guid_policy()).build();
    let start =
        base.world.unwrap_or_else(empty).edit(|draft| _ = draft.remove_resource::<Unsettled>());
    // Compared once, so that each later diff costs what differs.
    let [our_world, their_world] =
        sides.map(|side| side.edit(|it| it.share_equal::<UnknownComponents>(&start)));

    let mut worlds = [start, our_world, their_world];
    let lineage = Lineage::align(registry, &mut worlds, &base.hash)?;
    let merged = Merged::of(registry, worlds, &mut |it| preferred.or(Some(lossless_side(it))))?;
    let (records, renumbered) = lineage.after(&merged.renumbered, [ours.hash, theirs.hash]);
    let open = if preferred.is_some() { Vec::new() } else { choices(&merged) };
    let world = merged.world.edit(|draft| {
        if !records.0.is_empty() {
            draft.set_resource(records);
        }
        if !open.is_empty() {
            draft.set_resource(Unsettled(open));
        }
    });
    Ok((world, renumbered))
}
