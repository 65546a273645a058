//! Entities found by what they hold: by a key, or by their place.
//!
//! Either index is a sorted [`table`], which a [`follower`] makes for any world from that of a
//! similar one. To a spatial index, the key is the number of a cell in a [`grid`].

mod buckets;
mod follower;
mod grid;
mod neighbours;
mod recent;
mod spatial;
mod table;
mod value;

pub(crate) use buckets::order_by_bucket;
pub use neighbours::{Neighbour, Neighbours};
pub use spatial::SpatialIndex;
pub use value::{Lookup, ValueIndex};
