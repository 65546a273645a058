//! The body of one block of a history file, which is encoded as CBOR.
//!
//! A *step* is one entry of the undo tree. Its world is stored as a *delta*, which is the encoded
//! difference from another world.

use serde::{Deserialize, Serialize};

use crate::files::delta::Bytes;

/// The nesting limit for a record's own CBOR. Values and deltas are byte strings here.
pub const DEPTH: usize = 6;

/// One entry in the journal. Steps are referred to by their numbers in the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum HistoryRecord<'a> {
    /// Adds a step and makes it current, if its number is above all so far. Otherwise replaces the
    /// step that has the number.
    Step {
        number: u64,
        parent: Option<u64>,
        label: String,
        /// The number of the author who made the step. Authors count from 1 in each file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        author: Option<u64>,
        /// The step whose world `delta` applies to, or `None` if `delta` holds a whole world.
        from: Option<u64>,
        #[serde(borrow)]
        delta: Bytes<'a>,
        /// The user's value for the step, encoded.
        #[serde(borrow)]
        value: Bytes<'a>,
    },
    /// Updates everything other than the worlds of the steps.
    State {
        /// The steps that the history no longer keeps.
        dropped: Vec<u64>,
        /// The steps whose user value has changed, each with the new value.
        #[serde(borrow)]
        values: Vec<(u64, Bytes<'a>)>,
        /// Lists of siblings. Each in turn becomes its parent's last child, which is where a redo
        /// goes.
        orders: Vec<Vec<u64>>,
        current: u64,
        /// The step that is marked as saved, if the history still has it.
        saved: Option<u64>,
        /// The delta from the current step's world to the history's current world. The two are
        /// equal, except that the allocator of the latter has issued the ids of all steps.
        #[serde(borrow)]
        allocator: Bytes<'a>,
    },
}
