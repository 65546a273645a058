//! Tests of the public API, in one binary so that they link once.

mod fixtures;

mod costs;
mod entity;
mod history;
mod ids;
mod panics;
#[cfg(feature = "rayon")]
mod parallel;
mod query;
mod scene;
mod slices;
mod store;
mod transforms;
mod world;
