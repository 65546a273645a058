//! Serves the viewer for files, as the `stillframe` command does. Each file is one run.

use anyhow::{Context, Result};

use super::{Access, Api, Host, Server};
use crate::debug::{Input, Source};

impl Server {
    /// Starts a server for these files. It opens them all first, and fails if any does not open.
    pub fn for_files(inputs: Vec<Input>, port: u16) -> Result<Self> {
        let api = Api::new(inputs);
        for (run, _) in api.host.runs() {
            api.with_cached_run(run, |_| Ok(()))?;
        }
        Ok(Self::start(api, port)?)
    }

    /// Blocks, and serves until the process ends.
    pub fn wait(mut self) {
        self.join_thread();
    }
}

impl Host for Vec<Input> {
    /// A run is called by the name of its file, or by its whole path if two files share that name.
    fn runs(&self) -> Vec<(usize, String)> {
        let count = |name| self.iter().filter(|input| input.path().file_name() == name).count();
        let names = self.iter().map(Input::path).map(|path| match path.file_name() {
            Some(name) if count(Some(name)) == 1 => name.display().to_string(),
            _ => path.display().to_string(),
        });
        names.enumerate().collect()
    }

    /// A file is read in the same way whatever the order of access.
    fn open(&self, run: usize, _: Access) -> Result<Source> {
        Ok(self.get(run).context("there is no such run")?.open()?)
    }
}
