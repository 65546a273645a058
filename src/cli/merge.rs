//! The `merge` command, which git runs as a merge driver, and `resolve`, which settles the
//! conflicts that a merge has left in a file.
//!
//! The two sides of a merge are "ours" and "theirs". A file with conflicts still loads: it has one
//! side's version of each, and lists them in its [`Unsettled`] resource. If both sides have spawned
//! an entity with the same id, one of the two is *renumbered*, which gives it a new id.

use std::io::Write;
use std::panic::resume_unwind;
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{MergeArgs, ResolveArgs};
use super::driver::{self, MergeInput};
use super::output::{Output, Verdict};
use super::unfinished::create_output;
use crate::debug::{STACK_BYTES, shortened};
use crate::files::{Format, read_file};
use crate::reflect::reserved::Unsettled;
use crate::reflect::{Limits, Registry};
use crate::world::World;

/// Merges three saves and overwrites our file with the result. Then prints the entities that were
/// renumbered, and the conflicts that are still open.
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
    let merged = driver::merge(registry, inputs, args.winner.side());
    let (world, [our_ids, their_ids]) = merged.with_context(|| name.clone())?;
    overwrite(registry, &world, our_format, &args.ours)?;

    // Standard output belongs to the git command that runs this driver.
    out.text_to_stderr = true;
    for (side, whose, ids) in [("ours", "our", our_ids), ("theirs", "their", their_ids)] {
        for (old, new) in ids.into_iter().filter(|&(_, new)| world.contains(new)) {
            let object = json!({"kind": "renumbered", "side": side, "before": old, "after": new});
            out.either(&format!("{name}: {whose} entity {old} is now {new}"), &object)?;
        }
    }
    list_conflicts(&world, name, out)
}

/// Settles conflicts if `--ours` or `--theirs` is given, and lists those that remain open.
pub fn resolve(args: &ResolveArgs, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let ResolveArgs { file, numbers, winner } = args;
    let registry = &registry_with(limits);
    let name = file.display().to_string();
    let bytes = read_file(registry, file).with_context(|| name.clone())?;
    let mut world = registry.decode(&bytes).with_context(|| name.clone())?;
    match winner.side() {
        None => ensure!(numbers.is_empty(), "say which side wins, with --ours or --theirs"),
        // There is nothing to settle, so the file is not rewritten.
        Some(_) if numbers.is_empty() && world.resource::<Unsettled>().is_none() => {}
        Some(side) => {
            world =
                driver::settle(registry, &world, side, numbers).with_context(|| name.clone())?;
            overwrite(registry, &world, Format::of_contents(&bytes), file)?;
        }
    }
    if world.resource::<Unsettled>().is_none() {
        out.text(&format!("{name} has no open conflict"))?;
    }
    list_conflicts(&world, &name, out)
}

/// A registry with only the built-in types. It loads all other components in encoded form.
fn registry_with(limits: Limits) -> Registry {
    let mut registry = Registry::new();
    registry.limits = limits;
    registry
}

/// Atomically replaces the file at `path` with a save of `world`.
fn overwrite(registry: &Registry, world: &World, format: Format, path: &Path) -> Result<()> {
    let bytes = registry.encode(world, format).with_context(|| path.display().to_string())?;
    let mut file = create_output(path, true)?;
    file.write_all(&bytes).and_then(|()| file.commit()).with_context(|| path.display().to_string())
}

/// Prints the open conflicts that are stored in `world`. `name` is what to call its file.
fn list_conflicts(world: &World, name: &str, out: &mut Output) -> Result<Verdict> {
    let Some(Unsettled(conflicts)) = world.resource() else { return Ok(Verdict::Fine) };
    for stored in conflicts {
        let number = stored.number;
        // `ours` and `theirs` are the edits that would switch the file to that side. The side that
        // the file already has needs none.
        let has = if stored.ours.is_empty() { "ours" } else { "theirs" };
        let summary = shortened(&stored.conflict);
        out.either(
            &format!("{name}: conflict {number}: {summary} (the file has {has})"),
            &json!({"kind": "conflict", "number": number, "conflict": stored.conflict, "has": has}),
        )?;
    }
    out.text(
        "Settle them with `stillframe resolve FILE --ours` or `--theirs`, \
         and numbers for single ones.",
    )?;
    Ok(Verdict::Found)
}
