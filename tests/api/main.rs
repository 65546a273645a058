//! Tests of the public API, in one binary so that they link once.

mod fixtures;

mod costs;
mod diff;
mod entity;
mod events;
mod groups;
mod history;
mod identity;
mod ids;
mod ignored_by_equality;
mod index_costs;
mod indexes;
mod kinds;
mod limits_without_weights;
mod memory;
mod merge;
mod observers;
mod paged;
mod panics;
#[cfg(feature = "rayon")]
mod parallel;
mod parallel_sets;
mod parts;
mod projections;
mod query;
mod relations;
mod replay;
mod replay_edits;
mod reruns;
mod rollback_window;
mod scene;
mod seeds;
mod shared_history;
mod simulation;
mod slices;
mod store;
#[cfg(feature = "rayon")]
mod store_with_rayon;
mod terms;
mod timeline;
mod transforms;
mod views;
mod world;
