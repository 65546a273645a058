//! What a viewer is shown by.

use anyhow::{Result, bail};
use serde_json::Value as Json;

use super::parameters::Parameters;
use crate::debug::source::Source;

/// Some files, or a running program. The methods with defaults matter only to a program.
pub trait Host: Send + Sync + 'static {
    /// The number and the name of each run. A number is never used again.
    fn runs(&self) -> Vec<(usize, String)>;

    /// A new reader of one of those.
    fn open(&self, run: usize, reading: Reading) -> Result<Source>;

    /// What the program is doing.
    fn state(&self) -> Json {
        Json::Null
    }

    /// A tick up to which two runs are known to be the same.
    fn last_shared(&self, _runs: [usize; 2]) -> Option<u64> {
        None
    }

    /// Whether it can be told to [`act`](Self::act).
    fn is_steerable(&self) -> bool {
        false
    }

    fn act(&self, _action: &str, _asked: &Parameters) -> Result<Json> {
        bail!("it can only be read")
    }

    /// The file of a replay.
    fn report(&self, _run: usize) -> Result<Vec<u8>> {
        bail!("only a running replay makes a report")
    }
}

/// How a reader will be used.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// For any tick that a person goes to.
    Seeking,
    /// For one tick after another, none of them twice.
    Passing,
}
