//! The `guids` command, which gives a GUID to each entity of a level that has a counted id.
//!
//! Each open branch runs it by itself. All must give one entity the same GUID, however they have
//! edited it, and two entities that share an id different GUIDs. No single file can tell those
//! cases apart, but its history can: an entity is known by its id and its *birth*, the commit that
//! added it.

use std::collections::HashMap;
use std::iter::successors;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use twox_hash::XxHash3_128;
use uuid::{Builder, Uuid};

use super::output::{Output, report};
use super::save_file::{overwrite, read, registry_with};
use crate::id::{EntityId, GuidPolicy, Origin};
use crate::merge::agree;
use crate::reflect::{Limits, Registry};
use crate::world::World;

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
    let (folder, name) = path.parent().zip(path.file_name()).context("it is no file")?;
    let answers =
        git(folder, &["rev-parse", "--is-shallow-repository", "--show-toplevel", "--show-prefix"])
            .context("the GUIDs come from the file's history in git, which cannot be read")?;
    let answers = String::from_utf8(answers)?;
    let [is_shallow, top, prefix] = Vec::from_iter(answers.lines())[..] else {
        bail!("git does not say where its repository is");
    };
    ensure!(is_shallow == "false", "the clone lacks its history: run `git fetch --unshallow`");
    let file = format!("{prefix}{}", name.to_str().context("its name is not UTF-8")?);

    let mut tracer =
        Tracer { registry, top: Path::new(top), guids: HashMap::new(), renamed: vec![] };
    let has_commits = tracer.trace("HEAD", &file, ids)?;
    ensure!(has_commits, "git has no commit of it: commit it first");
    while let Some((commit, file, ids)) = tracer.renamed.pop() {
        tracer.trace(&commit, &file, &ids)?;
    }
    Ok(tracer.guids)
}

/// Follows entities back through the history of a file, to their births.
struct Tracer<'a> {
    registry: &'a Registry,
    /// The top folder of the repository, to which all names of files are relative.
    top: &'a Path,
    guids: HashMap<EntityId, Uuid>,
    /// The entities that were there when the file got its name. Each list comes with the commit
    /// before that, and with the file's former name.
    renamed: Vec<(String, String, Vec<EntityId>)>,
}

impl Tracer<'_> {
    /// Finds the births of those `ids` that `file` has at the commit `start`. Returns whether the
    /// file has any commit.
    fn trace(&mut self, start: &str, file: &str, ids: &[EntityId]) -> Result<bool> {
        // Each line has a commit that changed the file, and then its nearest ancestors that did. A
        // commit comes before its ancestors.
        let log = git(self.top, &["rev-list", "--topo-order", "--parents", start, "--", file])?;
        let log = String::from_utf8(log)?;
        let Some(last) = log.split_whitespace().next() else { return Ok(false) };
        let lines = Vec::from_iter(log.lines().map(|line| Vec::from_iter(line.split(' '))));
        let first_parents = HashMap::<_, _>::from_iter(
            lines.iter().filter_map(|line| Some((line[0], *line.get(1)?))),
        );
        // A commit that has left the file unreadable, as by a stray conflict marker, is passed
        // over.
        let Self { registry, top, .. } = *self;
        let world_at = |commit| {
            let mut ancestors =
                successors(Some(commit), |commit| first_parents.get(commit).copied());
            ancestors.find_map(|commit| level_at(registry, top, commit, file)).unwrap_or_default()
        };

        let latest = world_at(last);
        let committed = Vec::from_iter(ids.iter().copied().filter(|&id| latest.contains(id)));
        let mut traced = HashMap::from([(last, committed)]);
        for line in &lines {
            let [commit, ref parents @ ..] = line[..] else { continue };
            let Some(mut ids) = traced.remove(commit).filter(|ids| !ids.is_empty()) else {
                continue;
            };
            let worlds = Vec::from_iter(parents.iter().copied().map(world_at));
            // If a merge has chosen between two entities with one id, the winner is unchanged.
            if parents.len() > 1 {
                let merged = world_at(commit);
                for (parent, world) in parents.iter().zip(&worlds) {
                    let is_kept = |&mut id: &mut _| {
                        world.contains(id)
                            && agree(self.registry, [world, &merged], id).unwrap_or(false)
                    };
                    traced.entry(parent).or_default().extend(ids.extract_if(.., is_kept));
                }
            }
            for (parent, world) in parents.iter().zip(&worlds) {
                traced
                    .entry(parent)
                    .or_default()
                    .extend(ids.extract_if(.., |id| world.contains(*id)));
            }
            if parents.is_empty()
                && let Some(former) = self.former_name(commit, file)?
            {
                self.renamed.push((format!("{commit}^"), former, ids.clone()));
            }
            // An entity that the file had under its former name gets an earlier birth later.
            for id in ids {
                let hash = XxHash3_128::oneshot(format!("{commit} {id} {file}").as_bytes());
                self.guids.insert(id, Builder::from_random_bytes(hash.to_be_bytes()).into_uuid());
            }
        }
        Ok(true)
    }

    /// The name that `file` had before `commit`, if that has renamed it.
    fn former_name(&self, commit: &str, file: &str) -> Result<Option<String>> {
        let renames = [
            "diff-tree",
            "-r",
            "-z",
            "-M",
            "--diff-filter=R",
            "--name-status",
            "--no-commit-id",
            commit,
        ];
        let renames = git(self.top, &renames)?;
        // Each rename has three fields: its status, the old name and the new name.
        let renames = String::from_utf8_lossy(&renames);
        let fields = Vec::from_iter(renames.split('\0'));
        let (renames, _) = fields.as_chunks();
        Ok(renames.iter().find(|[_, _, new]| *new == file).map(|[_, old, _]| old.to_string()))
    }
}

/// The level at a commit, or `None` if it cannot be read. Without the file there are no entities.
fn level_at(registry: &Registry, top: &Path, commit: &str, file: &str) -> Option<World> {
    match git(top, &["cat-file", "blob", &format!("{commit}:{file}")]) {
        Ok(bytes) => registry.decode(&bytes).ok(),
        Err(_) => Some(World::new()),
    }
}

/// Runs git in `folder`, and returns what it prints. A file's name is never taken as a pattern.
fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.arg("--literal-pathspecs").args(arguments).current_dir(folder);
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(output.stdout)
}
