//! Types by name: the registry, the encoding of one value, and values whose type is not known.
//!
//! Nothing here knows the layout of a file.

mod access;
pub(crate) mod cbor;
mod codec;
mod error;
mod field_changes;
pub(crate) mod fields;
pub(crate) mod flat;
mod ignored;
mod inspect;
mod limits;
mod named;
mod order;
pub(crate) mod path;
mod policies;
mod registry;
mod remap;
pub(crate) mod reserved;
mod round_trip;
mod schema;
mod streams;
mod unknown;
mod value;
mod values;
mod weights;

pub(crate) use access::{field, set_field};
pub(crate) use codec::Selection;
pub use error::{FileErrorKind, RegistryError};
pub(crate) use error::{Result, invalid};
#[cfg(feature = "cli")]
pub(crate) use field_changes::FieldChange;
pub use field_changes::FieldDifference;
pub(crate) use field_changes::field_differences;
#[cfg(feature = "live")]
pub(crate) use field_changes::{changed_subjects, field_changes};
pub(crate) use ignored::no_such_field;
pub(crate) use inspect::Subject;
pub(crate) use inspect::{inspect_components, inspect_resources};
pub use limits::Limits;
pub(crate) use named::{add_component, remove_component, set_component};
pub(crate) use policies::Policies;
pub(crate) use registry::{RegisteredType, UNSTATED};
pub use registry::{Registration, Registry};
pub(crate) use remap::{id_holders, ids_in};
pub(crate) use round_trip::{Storable, decode_whole, encode_verified};
pub(crate) use schema::Schema;
pub(crate) use streams::{Encodable, Stream, streams, streams_except};
pub(crate) use value::Plain;
pub use value::Value;
pub(crate) use weights::weights;
