//! Saves and recordings as the runs of a viewer.

use anyhow::{Context, Result};

use super::api::Api;
use super::host::{Host, Reading};
use super::server::Server;
use crate::debug::input::Input;
use crate::debug::source::Source;

impl Server {
    /// A file that does not open is an error at once.
    pub fn for_files(inputs: Vec<Input>, port: u16) -> Result<Self> {
        let api = Api::new(inputs);
        api.open_all()?;
        Ok(Self::start(api, port)?)
    }
}

impl Host for Vec<Input> {
    fn runs(&self) -> Vec<(usize, String)> {
        let paths = || self.iter().map(Input::path);
        let is_clear = |name| paths().filter(|path| path.file_name() == Some(name)).count() == 1;
        let names = paths().map(|path| path.file_name().filter(|&name| is_clear(name)));
        let names = names.zip(paths()).map(|(name, path)| name.unwrap_or(path.as_os_str()));
        names.map(|name| name.to_string_lossy().into()).enumerate().collect()
    }

    fn open(&self, run: usize, _: Reading) -> Result<Source> {
        Ok(self.get(run).context("there is no such run")?.open()?)
    }
}
