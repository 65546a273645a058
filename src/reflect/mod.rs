//! Works with components by name, through serde: the [`Registry`] of types, the encoding of one
//! value, and values whose Rust type is not known. Nothing here knows the layout of a file.
//!
//! A value is *typed* if the world holds it as a Rust type. It is *unknown* if it was loaded under
//! a name that was not registered, and the world holds only its encoding. Its *owner* is an entity,
//! or the id `WORLD` for a resource.
//!
//! A new operation on values by name gets a function here, and a short public method in
//! `src/registry.rs`. If it needs the concrete Rust type, add a method to [`codec::Codec`].

mod access;
mod by_name;
pub(crate) mod cbor;
mod codec;
mod error;
mod events;
mod field_changes;
pub(crate) mod fields;
pub(crate) mod flat;
mod ignored_fields;
mod kinds;
mod limits;
mod order;
pub(crate) mod path;
mod policies;
mod registry;
mod remap;
pub(crate) mod reserved;
mod round_trip;
mod schema;
mod serde_support;
mod stored_world;
mod streams;
mod subject;
mod three_way;
mod unknown;
mod value;
mod weights;

pub(crate) use access::{add_component, field, remove_component, set_component, set_field};
pub(crate) use codec::Selection;
pub use error::{FileErrorKind, RegistryError};
pub(crate) use error::{Result, invalid};
#[cfg(feature = "live")]
pub(crate) use events::EVENT_PREFIXES;
#[cfg(feature = "cli")]
pub(crate) use field_changes::FieldChange;
pub use field_changes::FieldDifference;
pub(crate) use field_changes::field_differences;
#[cfg(feature = "live")]
pub(crate) use field_changes::{changed_subjects, field_changes};
pub(crate) use ignored_fields::no_such_field;
pub(crate) use kinds::{StoredKind, StoredKinds};
pub use limits::Limits;
pub(crate) use policies::Policies;
pub(crate) use registry::{PREFABS_NAME, RegisteredType, UNSTATED_VERSION};
pub use registry::{Registration, Registry};
pub(crate) use remap::{id_holders, ids_in};
pub(crate) use round_trip::{Storable, decode_strictly, encode_verified};
pub(crate) use schema::Schema;
pub(crate) use streams::{Encodable, Stream, streams, streams_except};
pub(crate) use subject::{Subject, inspect_components};
pub(crate) use three_way::{Ancestor, EncodedSides, ValueMerge};
pub(crate) use value::Plain;
pub use value::Value;
pub(crate) use weights::weights;
