//! The binary encoding of one value: a subset of CBOR (RFC 8949), with a serde serializer and
//! deserializer.
//!
//! The existing CBOR crates cannot tag the entity ids inside a user's types, read `Some(None)` back
//! as `None`, and refuse an integer where a float is expected. Hence this implementation.
//!
//! A new kind of scalar starts as a variant of [`Token`], and must be specified in
//! `docs/format.md`.

mod canonical;
mod de;
mod float;
mod ser;
mod token;

use std::fmt::Display;

pub use canonical::{canonical, canonicalize, same};
pub use de::{Decoder, Doubts, decode};
pub use float::widen;
pub use ser::{EDIT_MARK, Form, encode, encode_as, encode_raw, marks};
pub use token::Token;

use super::error::{FileErrorKind, RegistryError};

/// The name under which a [`Value`](crate::Value) serializes as a newtype struct. The newtype
/// contains bytes that are an encoded value already, which the encoder copies verbatim.
pub const RAW_NEWTYPE: &str = "StillframeValue";

type Result<T> = std::result::Result<T, CborError>;

/// A [`RegistryError`] that implements serde's error traits.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct CborError(RegistryError);

impl CborError {
    #[cold]
    fn malformed(what: &str) -> Self {
        Self(FileErrorKind::Invalid.because(format!("the encoding is malformed: {what}")))
    }

    #[cold]
    fn too_deep() -> Self {
        Self(FileErrorKind::Limit.because("the value nests deeper than the `depth` limit"))
    }
}

impl serde::ser::Error for CborError {
    fn custom<T: Display>(cause: T) -> Self {
        Self(FileErrorKind::Unsavable.because(cause))
    }
}

impl serde::de::Error for CborError {
    fn custom<T: Display>(cause: T) -> Self {
        Self(FileErrorKind::Invalid.because(cause))
    }
}

impl From<CborError> for RegistryError {
    fn from(fault: CborError) -> Self {
        fault.0
    }
}
