//! The body of one block. `docs/format.md` says what each field means.

use serde::{Deserialize, Serialize};

use crate::files::delta::Bytes;
use crate::reflect::{Result, cbor};

/// The record's own lists nest no deeper than this. Values and deltas are bytes to it.
const DEPTH: usize = 6;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Record<'a> {
    /// A new step, which becomes the current one, or a new world for one that is there.
    Step {
        number: u64,
        parent: Option<u64>,
        label: String,
        /// The step to whose world the delta applies. Without one, that is a whole world.
        from: Option<u64>,
        #[serde(borrow)]
        delta: Bytes<'a>,
        #[serde(borrow)]
        value: Bytes<'a>,
    },
    /// All else that has changed.
    State {
        dropped: Vec<u64>,
        #[serde(borrow)]
        values: Vec<(u64, Bytes<'a>)>,
        /// Lists of siblings. The last of each is where a redo goes.
        orders: Vec<Vec<u64>>,
        current: u64,
        saved: Option<u64>,
        /// From the world of the current step to the history's, which has seen the ids of all.
        #[serde(borrow)]
        allocator: Bytes<'a>,
    },
}

impl<'a> Record<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Ok(cbor::decode(bytes, DEPTH)?)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        cbor::encode(self, &mut bytes, DEPTH)?;
        Ok(bytes)
    }
}
