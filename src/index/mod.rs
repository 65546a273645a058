//! Indexes that find entities by a key of a component, or by position.
//!
//! Both kinds of index keep their entries in a persistent [`btree`]. A [`cache`] remembers the
//! trees of [`recent`] worlds, and makes the tree of any other world by updating the most similar
//! one. The key of a spatial index is the number of a cell in a [`grid`].
//!
//! A new kind of index goes in a file beside [`value`] and [`spatial`]. It implements
//! [`cache::Indexer`], and wraps a [`cache::TreeCache`].

mod btree;
mod buckets;
mod cache;
mod grid;
mod links;
mod neighbours;
mod recent;
mod spatial;
mod value;

pub(crate) use buckets::order_by_bucket;
pub(crate) use links::{LinkChecker, Links};
pub use neighbours::{Neighbour, Neighbours};
pub use spatial::SpatialIndex;
pub use value::{Lookup, ValueIndex};
