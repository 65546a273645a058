//! The folder of a study's results. Any number of processes may work in it at once.
//!
//! | File | Holds |
//! |---|---|
//! | `study.json` | The *manifest*: the [`Identity`] of the study that owns the folder |
//! | `warm-HASH.save` | The *warm* world, from after the warm-up, with which every run starts |
//! | `runs/SCENARIO-REPLICATE.save` | The [`Outcome`] of a finished run |
//! | `runs.csv`, `measures.csv`, `agents.csv` | The tables, in these or other formats |
//!
//! A *study* is many runs of one model. A *run* is one *scenario* (a row of parameters) under one
//! *replicate* (a seed). A process *claims* the folder for its study by writing the manifest.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use twox_hash::XxHash3_128;

use super::outcome::{Identity, Outcome};
use super::run::StudyRun;
use super::study::Study;
use super::terminal::progress_bar;
use crate::component::Component;
use crate::reflect::Registry;
use crate::tables::TableFormat;
use crate::world::World;

const MANIFEST: &str = "study.json";
const RESULTS: &str = "runs";

/// A folder that either belongs to `study`, or to no study yet. It need not exist.
pub struct Folder<'a> {
    pub study: &'a Study,
    path: &'a Path,
    pub identity: Identity,
    /// The registry for the manifest and the results, which hold none of the user's types.
    registry: Registry,
    /// The warm world, once it has been loaded.
    warm: OnceLock<World>,
}

impl<'a> Folder<'a> {
    /// Fails if the folder belongs to another study, or has tables that no study wrote. It writes
    /// nothing.
    pub fn open(study: &'a Study, path: &'a Path) -> Result<Self> {
        let mut registry = Registry::new();
        registry.register::<Identity>("study")?;
        registry.register::<Outcome>("result")?;
        // The value that a study measures may nest as deep as the study's limit allows, and a
        // result wraps it in up to three more levels: a struct and two lists.
        registry.limits = study.registry.limits;
        registry.limits.depth = registry.limits.depth.saturating_add(3);
        let identity = Identity::of(study)?;
        let folder = Self { study, path, identity, registry, warm: OnceLock::new() };
        let advice = "Choose another folder with --out, or empty this one";
        folder.check_owner().map_err(|error| anyhow!("{error:#}. {advice}"))?;
        Ok(folder)
    }

    /// The paths of the tables of runs, of measures and, if the study has one, of agents, in one
    /// format.
    pub fn table_paths(&self, format: TableFormat) -> Vec<PathBuf> {
        let tables =
            ["runs", "measures"].into_iter().chain(self.study.agents.as_ref().map(|_| "agents"));
        tables.map(|table| self.path.join(table).with_extension(format.extension())).collect()
    }

    /// Creates the folder and writes the manifest, unless they exist.
    pub fn claim(&self) -> Result<()> {
        let results = self.path.join(RESULTS);
        fs::create_dir_all(&results).with_context(|| results.display().to_string())?;
        let manifest = self.path.join(MANIFEST);
        if manifest.exists() { Ok(()) } else { self.save(self.identity.clone(), &manifest) }
    }

    /// Returns the warm world, and claims the folder. If the world has no file yet, this simulates
    /// the warm-up and saves it. The world always comes from the file, so that it is the same in
    /// the process that simulated it and in all others.
    pub fn warm_world(&self) -> Result<&World> {
        if let Some(world) = self.warm.get() {
            return Ok(world);
        }
        // The name has a hash of the identity, so a file that another study left is never loaded.
        let identity = serde_json::to_vec(&self.identity).expect("it has only text and numbers");
        let name = format!("warm-{:016x}.save", XxHash3_128::oneshot(&identity) as u64);
        let path = self.path.join(name);
        let Study { registry, warm_up, .. } = self.study;
        if !path.exists() {
            let world = self.study.simulate_warm_up(&progress_bar(*warm_up))?;
            // Claim the folder only now. If the warm-up fails, the user may have to fix the
            // starting world, which changes the identity.
            self.claim()?;
            registry.save(&world, &path)?;
        }
        self.claim()?;
        let world =
            registry.load(&path).map_err(|error| anyhow!("{error}. Delete it to warm up again"))?;
        Ok(self.warm.get_or_init(|| world))
    }

    /// Whether a run has a result file. The file is not read, so it may be invalid.
    pub fn has_result(&self, run: &StudyRun) -> bool {
        self.path.join(result_file(run)).exists()
    }

    /// Loads a run's result, or returns `None` if the run is still to be done. Fails if the file is
    /// damaged, or is the result of another run.
    pub fn result(&self, run: &StudyRun) -> Result<Option<Outcome>> {
        let path = self.path.join(result_file(run));
        let advice = "Delete it to do the run again, or choose another folder with --out";
        self.load(&path, |outcome: &Outcome| outcome.check(&self.identity, run))
            .map_err(|error| anyhow!("{error:#}. {advice}"))
    }

    /// Writes the result of a run. The file appears whole or not at all.
    pub fn save_result(&self, run: &StudyRun, outcome: Outcome) -> Result<()> {
        self.save(outcome, &self.path.join(result_file(run)))
    }

    /// Fails if the manifest is another study's, or if there is a table but no manifest.
    fn check_owner(&self) -> Result<()> {
        // Another process of this study may be writing. It writes the manifest before any table,
        // so look for tables before the manifest.
        let formats = TableFormat::value_variants().iter();
        let table = formats.flat_map(|&format| self.table_paths(format)).find(|path| path.exists());
        let manifest = self.load(&self.path.join(MANIFEST), |found| self.identity.check(found))?;
        if let (None, Some(table)) = (manifest, table) {
            bail!("{} is no study's, and would be replaced", table.display());
        }
        Ok(())
    }

    /// Saves a value as the only resource of a world.
    fn save(&self, value: impl Component, path: &Path) -> Result<()> {
        Ok(self.registry.save(&World::new().edit(|draft| draft.set_resource(value)), path)?)
    }

    /// Loads a value that [`save`](Self::save) wrote, and validates it with `check`. Returns `None`
    /// if there is no such file. Every error names the file.
    fn load<T: Component>(
        &self,
        path: &Path,
        check: impl Fn(&T) -> Result<()>,
    ) -> Result<Option<T>> {
        let name = || path.display().to_string();
        if !path.try_exists().with_context(name)? {
            return Ok(None);
        }
        let world = self.registry.load(path)?;
        let value = world.resource().context("it is no file of a study").with_context(name)?;
        check(value).with_context(name)?;
        Ok(Some(value.clone()))
    }
}

/// The path of a run's result, relative to the folder.
pub fn result_file(run: &StudyRun) -> String {
    format!("{RESULTS}/{}-{}.save", run.scenario, run.replicate)
}
