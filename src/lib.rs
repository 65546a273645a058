//! An immutable, persistent entity store. Every version of a [`World`] is a value that is nearly
//! free to keep, so undo, rollback, forks and lock-free reads are one mechanism.
//!
//! ```
//! #[derive(Clone, Debug, PartialEq)]
//! struct Health(u32);
//!
//! let mut draft = stillframe::Draft::new();
//! let knight = draft.spawn((Health(10),));
//! let before = draft.finish();
//! let after = before.edit(|draft| draft.query_mut::<&mut Health>().for_each(|it| it.0 -= 3));
//!
//! assert_eq!(before.get(knight), Some(&Health(10)));
//! assert_eq!(after.get(knight), Some(&Health(7)));
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Hold data | [`Component`], [`Entity`], [`EntityId`], [`World`], [`PagedVec`] |
//! | Edit and query it | [`Draft`], [`Query`], [`Parts`] |
//! | Share it between threads | [`Store`], [`Reader`], [`SharedHistory`], [`Author`] |
//! | Build scenes | [`Draft::attach`], [`Transform`], [`Slots`], [`Draft::copy`] |
//! | Compare and join versions | [`World::diff`], [`World::merge`] |
//! | Undo, or keep a world for each tick | [`History`], [`Timeline`], [`Replay`] |
//! | Run systems | [`Schedule`], [`Schedule::parallel`], [`Schedule::on`], [`Schedule::relation`], [`Schedule::observe`], [`Behaviour`], [`Commands`], [`Seed`] |
//! | Find entities by key or by place | [`ValueIndex`], [`SpatialIndex`] |
#![cfg_attr(
    feature = "files",
    doc = "| Save, hash, replicate, record | [`Registry`], [`Fingerprinter`], [`Projection`], [`PatchSender`], [`Recorder`] |"
)]
#![cfg_attr(
    feature = "files",
    doc = "| Build an editor | [`Registry::merge`], [`Registry::set_prefab`], [`HistoryRecorder`], [`Registry::set_field`] |"
)]
#![cfg_attr(feature = "ensemble", doc = "| Run a model many times | [`Study`] |")]
#![cfg_attr(feature = "live", doc = "| Debug a running program | [`LiveReplay`], [`LiveStore`] |")]
//!
//! | Feature | Adds |
//! |---|---|
//! | `files`, the default | Saves, checksums, patches and recordings, and `serde` |
//! | `serde` | `Serialize` and `Deserialize` for ids, GUIDs, transforms and slots |
//! | `rayon` | Parallel queries, and threads for parallel sets of systems |
//! | `mint` | Conversions to and from the types of other maths crates |
//! | `live` | The viewer, served by a running program |
//! | `ensemble` | Studies: many runs of a model, with their tables |
//! | `cli` | The `stillframe` command and its viewer |
//!
//! Begin with the [tutorial](manual::tutorial), which is the first page of the [manual].

#![forbid(unsafe_code)]

// The layers, in order. Each imports only from those above it.
mod threads; // rayon's pools, and a store's writers
mod tuples; // a macro for each length of tuple

mod component; // what can be a component
mod id; // entity ids, and the policies that issue them

mod error; // why an edit was refused

mod storage; // the copy-on-write column

mod paged; // `PagedVec`
mod state; // what a world consists of

mod entity; // one entity as a value, and bundles

mod query; // joins of columns

mod world; // `World` and `Draft`

mod scene; // hierarchy, transforms, slots and copies
mod store; // publishing worlds to threads

mod change; // diff, and merge by component

mod index; // value and spatial indexes
mod time; // history, timeline, and the searches of any past

mod simulation; // schedules, observers, commands and seeds

#[cfg(feature = "files")]
mod reflect; // types and values by name

#[cfg(feature = "files")]
mod hash; // checksums and fingerprints

#[cfg(feature = "files")]
mod files; // saves, patches, recordings and saved histories

#[cfg(feature = "files")]
mod prefab; // prefabs that their instances follow

#[cfg(feature = "files")]
mod merge; // merge by field, its open conflicts, and git's driver
mod replay; // `Replay`, with its file

#[cfg(feature = "files")]
mod registry; // the registry's public methods

#[cfg(any(feature = "cli", feature = "ensemble"))]
mod tables; // CSV, JSON Lines and Parquet
#[cfg(any(feature = "cli", feature = "ensemble"))]
mod terminal; // printing untrusted text

#[cfg(feature = "live")]
mod debug; // questions about a run, and the viewer
#[cfg(feature = "ensemble")]
mod ensemble; // studies

#[cfg(feature = "cli")]
mod cli; // the command

#[cfg(test)]
mod property_tests;

pub use change::{Change, Conflict, Diff, Difference, MergeError, Side};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run_command;
pub use component::{Component, Opaque};
#[cfg(feature = "live")]
pub use debug::{LiveReplay, LiveStore};
#[cfg(feature = "ensemble")]
pub use ensemble::Study;
pub use entity::{Bundle, ComponentRef, ComponentTuple, Entity};
pub use error::Error;
#[cfg(feature = "files")]
pub use files::{
    BackgroundRecorder, Embedded, Ending, FileError, Format, FrameInfo, HistoryRecorder,
    PatchReceiver, PatchSender, Recorder, Recording, Tracker,
};
#[cfg(feature = "files")]
pub use hash::Fingerprinter;
pub use id::{EntityId, Group, GuidPolicy, IdPolicy, ParseIdError};
pub use index::{Lookup, Neighbour, Neighbours, SpatialIndex, ValueIndex};
#[cfg(feature = "files")]
pub use merge::{Choice, FieldConflict, FieldMergeError, FieldReference, OpenConflict, Renumbered};
pub use paged::{PagedIter, PagedVec};
#[cfg(feature = "files")]
pub use prefab::Override;
#[cfg(feature = "rayon")]
pub use query::ParQueryIter;
pub use query::{AnyOf, Has, Query, QueryIter, ReadOnlyQuery, SliceQuery};
#[cfg(feature = "files")]
pub use reflect::{
    FieldDifference, FileErrorKind, Limits, Registration, Registry, RegistryError, Value,
};
pub use replay::{LastChange, Replay, ReplayError};
#[cfg(feature = "files")]
pub use scene::Instance;
pub use scene::{
    Affine, Copied, Dangling, HoldsIds, IdHolders, Keep, Place, Projection, Severed, Slot, Slots,
    Transform, Visible,
};
pub use simulation::{
    Behaviour, Behaviours, Commands, CommandsBy, OnDespawn, Schedule, Seed, StepError,
    SystemResult, Tick,
};
#[cfg(feature = "files")]
pub use state::{EncodedValue, UnknownComponents};
pub use store::{Reader, Snapshot, StaleError, Store};
pub use time::{
    Author, Bisection, Frame, History, Revision, SharedHistory, Stage, Step, Timeline, UndoError,
};
pub use uuid::Uuid;
pub use world::{Draft, Parts, View, ViewMut, ViewQuery, Weights, World, WorldBuilder};

#[cfg(doc)]
pub mod manual;
