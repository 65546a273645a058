//! A save that a command changes in place.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::unfinished::create_output;
use crate::files::{Format, read_file};
use crate::reflect::{Limits, Registry};
use crate::world::World;

/// A registry with only the built-in types. It loads all other components in encoded form.
pub fn registry_with(limits: Limits) -> Registry {
    let mut registry = Registry::new();
    registry.limits = limits;
    registry
}

/// Loads the save at `path`, and tells which format it is in.
pub fn read(registry: &Registry, path: &Path) -> Result<(World, Format)> {
    let name = || path.display().to_string();
    let bytes = read_file(registry, path).with_context(name)?;
    Ok((registry.decode(&bytes).with_context(name)?, Format::of_contents(&bytes)))
}

/// Atomically replaces the file at `path` with a save of `world`.
pub fn overwrite(registry: &Registry, world: &World, format: Format, path: &Path) -> Result<()> {
    let bytes = registry.encode(world, format).with_context(|| path.display().to_string())?;
    let mut file = create_output(path, true)?;
    file.write_all(&bytes).and_then(|()| file.commit()).with_context(|| path.display().to_string())
}
