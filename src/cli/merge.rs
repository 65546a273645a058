//! The `merge` command, which git runs as a merge driver, and `resolve`, which settles the
//! conflicts that a merge has left in a file.
//!
//! The two sides of a merge are "ours" and "theirs". A file with conflicts still loads: it has a
//! provisional answer to each, and lists them in a resource.

use std::panic::resume_unwind;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{MergeArgs, ResolveArgs};
use super::output::{Output, Verdict};
use super::save_file::{overwrite, read, registry_with};
use crate::change::Side;
use crate::debug::{STACK_BYTES, shortened};
use crate::merge::{Choice, MergeInput, OpenConflict, Renumbered, merge_saves};
use crate::reflect::Limits;
use crate::world::World;

/// Merges three saves and overwrites our file with the result. Then prints the open conflicts.
pub fn merge(args: &MergeArgs, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let registry = &registry_with(limits);
    // Git passes temporary files, so `--name` gives the path that the user knows.
    let name = &args.name.clone().unwrap_or_else(|| args.ours.display().to_string());
    let files = [(&args.base, "the base"), (&args.ours, "our side"), (&args.theirs, "their side")];
    // Decode the three files in parallel.
    let [base, ours, theirs] = thread::scope(|scope| {
        let threads = files.map(|(path, role)| {
            let context = move || format!("{name}, {role} ({})", path.display());
            let read = move || MergeInput::read(registry, path).with_context(context);
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read)
        });
        threads.map(|thread| thread?.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let inputs = [base?, ours?, theirs?];
    let our_format = inputs[1].format;
    let merged = merge_saves(registry, inputs, args.winner.side());
    let (world, renumbered) = merged.with_context(|| name.clone())?;
    overwrite(registry, &world, our_format, &args.ours)?;

    // Standard output belongs to the git command that runs this driver.
    out.text_to_stderr = true;
    list_renumbered(&renumbered, name, out)?;
    list_conflicts(&world, name, out)
}

/// Settles conflicts if `--ours`, `--theirs` or `--both` is given, and lists those that remain
/// open.
pub fn resolve(args: &ResolveArgs, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let ResolveArgs { file, numbers, winner, both } = args;
    let registry = &registry_with(limits);
    let name = file.display().to_string();
    let (world, format) = read(registry, file)?;
    let mut draft = world.draft();
    if let Some(choice) = winner.side().map(Choice::from).or(both.then_some(Choice::Both)) {
        let mut numbers = numbers.clone();
        if numbers.is_empty() {
            let allows_it = |open: &OpenConflict| open.can_keep_both || choice != Choice::Both;
            numbers.extend(world.open_conflicts().filter(allows_it).map(|open| open.number));
        }
        // If there is nothing to settle, the file is not rewritten.
        if !numbers.is_empty() {
            let settled = registry.settle(&mut draft, numbers, choice);
            let renumbered = settled.with_context(|| name.clone())?;
            overwrite(registry, &draft, format, file)?;
            list_renumbered(&renumbered, &name, out)?;
        }
    } else {
        ensure!(numbers.is_empty(), "say which side wins, with --ours, --theirs or --both");
    }
    if draft.open_conflicts().next().is_none() {
        out.text(&format!("{name} has no open conflict"))?;
    }
    list_conflicts(&draft, &name, out)
}

/// Prints the entities that have a new id. `name` is what to call their file.
fn list_renumbered(all: &[Renumbered], name: &str, out: &mut Output) -> Result<()> {
    for Renumbered { side, before, after } in all {
        let (side, whose) = if *side == Side::Ours { ("ours", "our") } else { ("theirs", "their") };
        let object = json!({"kind": "renumbered", "side": side, "before": before, "after": after});
        out.either(&format!("{name}: {whose} entity {before} is now {after}"), &object)?;
    }
    Ok(())
}

/// Prints the open conflicts that are stored in `world`. `name` is what to call its file.
fn list_conflicts(world: &World, name: &str, out: &mut Output) -> Result<Verdict> {
    let mut verdict = Verdict::Fine;
    for OpenConflict { number, description, has, can_keep_both } in world.open_conflicts() {
        let has = format!("{has:?}").to_lowercase();
        let or_both = if can_keep_both { "; --both is possible" } else { "" };
        let summary = shortened(&description);
        let object = json!({
            "kind": "conflict", "number": number, "conflict": description, "has": has,
            "can_keep_both": can_keep_both,
        });
        out.either(
            &format!("{name}: conflict {number}: {summary} (the file has {has}{or_both})"),
            &object,
        )?;
        verdict = Verdict::Found;
    }
    if verdict == Verdict::Found {
        out.text(
            "Settle them with `stillframe resolve FILE --ours`, `--theirs` or `--both`, \
             and numbers for single ones.",
        )?;
    }
    Ok(verdict)
}
