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
//! | Edit and query it | [`Draft`], [`Query`], [`Group`] |
//! | Share it between threads | [`Store`], [`Reader`] |
//! | Build scenes | [`Draft::attach`], [`Transform`], [`Slots`], [`Draft::copy`] |
//! | Compare and join versions | [`World::diff`], [`World::merge`] |
//! | Undo, or keep a world for each tick | [`History`], [`Timeline`], [`Replay`] |
//! | Run systems | [`Schedule`], [`Schedule::observe`], [`Behaviour`], [`Commands`], [`Seed`] |
//! | Find entities by key or by place | [`ValueIndex`], [`SpatialIndex`] |
#![cfg_attr(
    feature = "files",
    doc = "| Save, hash, replicate, record | [`Registry`], [`Fingerprinter`], [`Tracker`], [`Recorder`] |"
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
//! | `rayon` | Parallel queries |
//! | `mint` | Conversions to and from the types of other maths crates |
//! | `live` | The viewer, served by a running program |
//! | `ensemble` | Studies: many runs of a model, with their tables |
//! | `cli` | The `stillframe` command and its viewer |
//!
//! Begin with the [tutorial](manual::tutorial), which is the first page of the [manual].

#![forbid(unsafe_code)]

// The layers, in order. Each imports only from those above it.
mod threads;
mod tuples;

mod component;
mod id;

mod error;

mod storage;

mod paged;
mod state;

mod entity;

mod query;

mod world;

mod scene;
mod store;

mod change;

mod index;
mod time;

mod simulation;

#[cfg(feature = "files")]
mod reflect;

#[cfg(feature = "files")]
mod hash;

#[cfg(feature = "files")]
mod files;

#[cfg(feature = "files")]
mod merge;
#[cfg(feature = "files")]
mod prefab;
mod replay;

#[cfg(feature = "files")]
mod registry;

#[cfg(any(feature = "cli", feature = "ensemble"))]
mod tables;
#[cfg(any(feature = "cli", feature = "ensemble"))]
mod terminal;

#[cfg(feature = "live")]
mod debug;
#[cfg(feature = "ensemble")]
mod ensemble;

#[cfg(feature = "cli")]
mod cli;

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
    BackgroundRecorder, Embedded, Ending, FileError, Format, FrameInfo, HistoryRecorder, Recorder,
    Recording, Tracker,
};
#[cfg(feature = "files")]
pub use hash::Fingerprinter;
pub use id::{EntityId, Group, GuidPolicy, IdPolicy, ParseIdError};
pub use index::{Lookup, Neighbour, Neighbours, SpatialIndex, ValueIndex};
#[cfg(feature = "files")]
pub use merge::{FieldConflict, FieldMergeError, FieldReference};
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
    Affine, Copied, Dangling, HoldsIds, IdHolders, Keep, Place, Severed, Slot, Slots, Transform,
};
pub use simulation::{
    Behaviour, Behaviours, Commands, CommandsBy, Schedule, Seed, StepError, SystemResult, Tick,
};
#[cfg(feature = "files")]
pub use state::{EncodedValue, UnknownComponents};
pub use store::{Reader, Snapshot, StaleError, Store};
pub use time::{Bisection, Frame, History, Revision, Stage, Step, Timeline};
pub use uuid::Uuid;
pub use world::{Draft, View, ViewMut, ViewQuery, Weights, World, WorldBuilder};

#[cfg(doc)]
pub mod manual;
