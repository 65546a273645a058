//! The [`Host`] trait, through which the viewer gets its runs. A *run* is a series of worlds, one
//! for each tick. The *page* is the viewer's code in the browser.

use anyhow::{Result, bail};
use serde_json::Value as Json;

use super::Parameters;
use crate::debug::Source;

/// Provides the runs that a viewer shows: a list of files, or a running program. The default
/// methods suit files.
pub trait Host: Send + Sync + 'static {
    /// The number and the name of each run. The number of a deleted run is never reused.
    fn runs(&self) -> Vec<(usize, String)>;

    /// Opens a new reader of the run with this number.
    fn open(&self, run: usize, access: Access) -> Result<Source>;

    /// What the program is doing, as the `Program` of `assets/api.js`. Null if there is no program.
    fn program_state(&self) -> Json {
        Json::Null
    }

    /// A tick up to which two runs are known to be equal, without comparing their worlds. The
    /// search for their first difference starts there. They may be equal for longer.
    fn last_shared_tick(&self, _runs: [usize; 2]) -> Option<u64> {
        None
    }

    /// Whether the host supports [`act`](Self::act).
    fn is_steerable(&self) -> bool {
        false
    }

    /// Carries out an action that the page has posted, such as `pause`, and returns the answer.
    fn act(&self, _action: &str, _parameters: &Parameters) -> Result<Json> {
        bail!("it can only be read")
    }

    /// Encodes a run as a replay file, which a person can download as a bug report. It has
    /// the worlds of `tick` and of the tick before.
    fn encode_report(&self, _run: usize, _tick: Option<u64>) -> Result<Vec<u8>> {
        bail!("only a running replay makes a report")
    }
}

/// The order in which a reader will be asked for ticks.
#[derive(Clone, Copy)]
pub enum Access {
    /// Any order, as a person moves about in the run.
    Random,
    /// One tick after another and none twice, as in a search. There is no point in caching them.
    Sequential,
}
