//! The folder of a study's results. Any number of processes may work in it at once.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use twox_hash::XxHash3_128;

use super::outcome::{Identity, Outcome};
use super::run::Run;
use super::study::Study;
use crate::component::Component;
use crate::reflect::{Registry, Value};
use crate::tables::TableFormat;
use crate::world::World;

const MANIFEST: &str = "study.json";
const RESULTS: &str = "runs";
pub const TABLES: [&str; 2] = ["runs", "measures"];

pub struct Folder<'a> {
    pub study: &'a Study,
    path: &'a Path,
    identity: Identity,
    /// For our own files, which hold nothing of the user's types.
    registry: Registry,
}

impl<'a> Folder<'a> {
    /// Refuses a folder that is another's. It writes nothing.
    pub fn open(study: &'a Study, path: &'a Path) -> Result<Self> {
        let mut registry = Registry::new();
        registry.register::<Identity>("study")?;
        registry.register::<Outcome>("result")?;
        // A measure lies two levels deep in a result.
        registry.limits = study.registry.limits;
        registry.limits.depth = registry.limits.depth.saturating_add(2);
        let folder = Self { study, path, identity: Identity::of(study)?, registry };
        folder.check().map_err(|error| {
            anyhow!("{error:#}. Choose another folder with --out, or empty this one")
        })?;
        Ok(folder)
    }

    pub fn table_file(&self, table: &str, format: TableFormat) -> PathBuf {
        self.path.join(table).with_extension(format.extension())
    }

    /// Makes the folder this study's.
    pub fn claim(&self) -> Result<()> {
        let results = self.path.join(RESULTS);
        fs::create_dir_all(&results).with_context(|| results.display().to_string())?;
        let manifest = self.path.join(MANIFEST);
        if manifest.exists() { Ok(()) } else { self.save(self.identity.clone(), &manifest) }
    }

    /// The world after the warm-up. It always comes from the file, so that it is the same for all.
    pub fn warm(&self, on_tick: impl FnMut()) -> Result<World> {
        // Named after the study, so that one which was left behind cannot be taken for ours.
        let identity = serde_json::to_vec(&self.identity).expect("it has only text and numbers");
        let name = format!("warm-{:016x}.save", XxHash3_128::oneshot(&identity) as u64);
        let Study { registry, .. } = self.study;
        let path = self.path.join(name);
        let new = (!path.exists()).then(|| self.study.warmed_up(on_tick)).transpose()?;
        // Only now, so that a start that fails can be mended.
        self.claim()?;
        new.map_or(Ok(()), |world| registry.save(&world, &path))?;
        registry.load(&path).map_err(|error| anyhow!("{error}. Delete it to warm up again"))
    }

    /// Whether there is a file for its result, which is not read.
    pub fn has_result(&self, run: &Run) -> bool {
        self.path.join(result_file(run)).exists()
    }

    /// `None` if the run is still to be done.
    pub fn result(&self, run: &Run) -> Result<Option<Outcome>> {
        let advice = "Delete it to do the run again, or choose another folder with --out";
        let found = self
            .load(&self.path.join(result_file(run)), |it: &Outcome| it.check(&self.identity, run));
        found.map_err(|error| anyhow!("{error:#}. {advice}"))
    }

    pub fn keep(&self, run: &Run, measures: Vec<Value>, checksum: u128) -> Result<()> {
        self.save(
            Outcome::new(&self.identity, run, measures, checksum),
            &self.path.join(result_file(run)),
        )
    }

    fn check(&self) -> Result<()> {
        let formats = TableFormat::value_variants().iter();
        let mut tables = formats.flat_map(|&it| TABLES.map(|table| self.table_file(table, it)));
        // A study writes its manifest first, so it has to be looked for last.
        let table = tables.find(|path| path.exists());
        match (self.load(&self.path.join(MANIFEST), |it| self.identity.check(it))?, table) {
            (None, Some(table)) => {
                bail!("{} is no study's, and would be replaced", table.display())
            }
            _ => Ok(()),
        }
    }

    fn save(&self, value: impl Component, path: &Path) -> Result<()> {
        Ok(self.registry.save(&World::new().edit(|draft| draft.set_resource(value)), path)?)
    }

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

/// Its path within the folder.
pub fn result_file(run: &Run) -> String {
    format!("{RESULTS}/{}-{}.save", run.scenario, run.replicate)
}
