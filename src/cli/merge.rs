//! `merge` and `resolve`: the driver for git, and settling what it has left open.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::{Merge, Resolve};
use super::driver;
use super::output::{Output, Verdict};
use super::unfinished::create;
use crate::debug::{STACK_BYTES, shortened};
use crate::files::{Format, read_file, read_piped};
use crate::reflect::reserved::Unsettled;
use crate::reflect::{Limits, Registry};
use crate::world::World;

pub fn merge(arguments: &Merge, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let Merge { base, ours, theirs, name, side } = arguments;
    let registry = &registry(limits);
    let name = name.clone().unwrap_or_else(|| ours.display().to_string());
    let read = |path: &Path, role: &str| {
        let read = || {
            let mut file = BufReader::new(File::open(path)?);
            let is_empty = file.fill_buf()?.is_empty();
            let bytes = if is_empty { Vec::new() } else { read_piped(registry, file)? };
            anyhow::Ok((driver::Version::read(registry, &bytes)?, Format::of_contents(&bytes)))
        };
        read().with_context(|| format!("{name}, {role} ({})", path.display()))
    };
    let [base, ours_read, theirs] = thread::scope(|scope| {
        let threads =
            [(base, "the base"), (ours, "our side"), (theirs, "their side")].map(|(path, role)| {
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, move || read(path, role))
            });
        threads
            .map(|thread| thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let base = base?.0;
    let (our_version, format) = ours_read?;
    let theirs = theirs?.0;
    let merged = driver::merge(registry, [base, our_version, theirs], side.chosen());
    let (world, renumbered) = merged.with_context(|| name.clone())?;
    write(registry, &world, format, ours)?;
    // Standard output is git's own.
    out.talks_aside = !out.json;

    for ((side, whose), ids) in [("ours", "our"), ("theirs", "their")].into_iter().zip(renumbered) {
        for (old, new) in ids.into_iter().filter(|&(_, new)| world.contains(new)) {
            let object = json!({"kind": "renumbered", "side": side, "before": old.to_string(), "after": new.to_string()});
            out.either(&format!("{name}: {whose} entity {old} is now {new}"), &object)?;
        }
    }
    list(&world, &name, out)
}

pub fn resolve(arguments: &Resolve, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let Resolve { file, numbers, side } = arguments;
    let registry = &registry(limits);
    let name = file.display().to_string();
    let bytes = read_file(registry, file).with_context(|| name.clone())?;
    let mut world = registry.decode(&bytes).with_context(|| name.clone())?;
    ensure!(
        side.chosen().is_some() || numbers.is_empty(),
        "say which side wins, with --ours or --theirs"
    );
    if let Some(side) =
        side.chosen().filter(|_| world.resource::<Unsettled>().is_some() || !numbers.is_empty())
    {
        world = driver::settle(registry, &world, side, numbers).with_context(|| name.clone())?;
        write(registry, &world, Format::of_contents(&bytes), file)?;
    }
    if world.resource::<Unsettled>().is_none() && !out.json {
        out.text(&format!("{name} has no open conflict"))?;
    }
    list(&world, &name, out)
}

fn registry(limits: Limits) -> Registry {
    let mut registry = Registry::new();
    registry.limits = limits;
    registry
}

fn write(registry: &Registry, world: &World, format: Format, path: &Path) -> Result<()> {
    let bytes = registry.encode(world, format).with_context(|| path.display().to_string())?;
    let mut file = create(path, true)?;
    file.write_all(&bytes).and_then(|()| file.commit()).with_context(|| path.display().to_string())
}

fn list(world: &World, name: &str, out: &mut Output) -> Result<Verdict> {
    let Some(Unsettled(choices)) = world.resource() else { return Ok(Verdict::Fine) };
    for choice in choices {
        let number = choice.number;
        let has = if choice.ours.is_empty() { "ours" } else { "theirs" };
        out.either(
            &format!(
                "{name}: conflict {number}: {} (the file has {has})",
                shortened(&choice.conflict)
            ),
            &json!({"kind": "conflict", "number": number, "conflict": choice.conflict, "has": has}),
        )?;
    }
    if !out.json {
        out.text("Settle them with `stillframe resolve FILE --ours` or `--theirs`, and numbers for single ones.")?;
    }
    Ok(Verdict::Found)
}
