//! The `guids` command, which gives a GUID to each entity of a level that has a counted id.
//!
//! Each open branch runs it by itself. All must give one entity the same GUID, however they have
//! edited it, and two entities that share an id different GUIDs. No single file can tell those cases
//! apart, but its history can: an entity is known by its id and its *birth*, the commit that added it.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use twox_hash::XxHash3_128;
use uuid::{Builder, Uuid};

use super::output::{Output, report};
use super::save_file::{overwrite, read, registry_with};
use crate::id::{EntityId, GuidPolicy, Origin};
use crate::reflect::{Limits, Registry};

/// Rewrites the save at `path` with the new GUIDs, unless it needs none.
pub fn guids(path: &Path, replace_seeded: bool, limits: Limits, out: &mut Output) -> Result<()> {
    let registry = &registry_with(limits);
    let name = path.display().to_string();
    let (world, format) = read(registry, path)?;
    let counted = world.ids().filter(|id| id.origin() == Origin::Spawned);
    let unproven = counted.filter(|&id| world.identifying_guid(id).is_none());
    let (ids, seeded): (Vec<_>, Vec<_>) =
        unproven.partition(|&id| replace_seeded || world.guid(id).is_none());

    if !ids.is_empty() {
        let from_history =
            guids_from_history(registry, path, &ids).with_context(|| name.clone())?;
        let mut draft = world.draft();
        for &id in &ids {
            // An entity that no commit has yet is on no other branch.
            let guid = from_history.get(&id).copied();
            draft.set_guid(id, guid.unwrap_or_else(|| GuidPolicy::Random.draw(&mut 0)))?;
        }
        overwrite(registry, &draft, format, path)?;
    }
    if !seeded.is_empty() {
        let cause = "have a GUID from a seed, which proves nothing: add --replace-seeded";
        report("warning", &format!("{name}: {} entities {cause}", seeded.len()));
    }
    let count = ids.len();
    out.either(&format!("{name}: gave {count} entities a GUID"), &json!({"given": count}))
}

/// The GUID of each of `ids` that the file's last commit has.
fn guids_from_history(
    registry: &Registry,
    path: &Path,
    ids: &[EntityId],
) -> Result<HashMap<EntityId, Uuid>> {
    let path = path.canonicalize()?;
    let (folder, file) = path.parent().zip(path.file_name()).context("it is no file")?;
    let file = file.to_str().context("its name is not UTF-8")?;
    // Each line has a commit that changed the file, and then its nearest ancestors that did. A commit
    // comes before its ancestors.
    let log = git(folder, &["rev-list", "--topo-order", "--parents", "HEAD", "--", file])
        .context("the GUIDs come from the file's history in git, which cannot be read")?;
    let log = String::from_utf8(log)?;
    let last = log.split_whitespace().next().context("git has no commit of it: commit it first")?;
    // A commit that deleted the file, or left it unreadable, has no entities.
    let world_at = |commit: &str| {
        let bytes = git(folder, &["cat-file", "blob", &format!("{commit}:./{file}")]);
        bytes.ok().and_then(|bytes| registry.decode(&bytes).ok()).unwrap_or_default()
    };

    // Each id is handed from a commit to the first of its parents that has it, for as long as one
    // does.
    let latest = world_at(last);
    let committed = Vec::from_iter(ids.iter().copied().filter(|&id| latest.contains(id)));
    let mut traced = HashMap::from([(last, committed)]);
    let mut guids = HashMap::new();
    for line in log.lines() {
        let mut commits = line.split(' ');
        let commit = commits.next().expect("splitting gives at least one part");
        let mut ids = traced.remove(commit).unwrap_or_default();
        for parent in commits {
            if !ids.is_empty() {
                let world = world_at(parent);
                traced
                    .entry(parent)
                    .or_default()
                    .extend(ids.extract_if(.., |id| world.contains(*id)));
            }
        }
        for id in ids {
            let hash = XxHash3_128::oneshot(format!("{commit} {id}").as_bytes());
            guids.insert(id, Builder::from_random_bytes(hash.to_be_bytes()).into_uuid());
        }
    }
    Ok(guids)
}

/// Runs git in `folder`, and returns what it prints. A file's name is never taken as a pattern.
fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.arg("--literal-pathspecs").args(arguments).current_dir(folder);
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(output.stdout)
}
