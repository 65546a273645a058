//! The encoding of one value: a subset of CBOR (RFC 8949), with serde on top.
//!
//! The CBOR crates cannot tag ids inside a user's types, read `Some(None)` back as `None`, and
//! refuse an integer for a float. So this module has a serializer and a deserializer of its own.

mod canonical;
mod de;
mod float;
mod ser;
mod token;

use std::fmt::{self, Display};

pub use canonical::{canonical, canonicalize, same};
pub use de::{Decoder, Doubts, decode};
pub use float::widen;
pub use ser::{EDIT_MARK, Form, encode, encode_as, encode_raw, marks};
pub use token::Token;

use super::error::{FileErrorKind, RegistryError};

/// The name of a newtype whose contents, as bytes, are a value that is encoded already.
pub const RAW_NEWTYPE: &str = "StillframeValue";

type Result<T> = std::result::Result<T, Fault>;

/// A [`RegistryError`] as serde wants it.
#[derive(Debug)]
pub struct Fault(RegistryError);

impl Fault {
    #[cold]
    fn malformed(what: &str) -> Self {
        Self(FileErrorKind::Invalid.because(format!("the encoding is malformed: {what}")))
    }

    #[cold]
    fn too_deep() -> Self {
        Self(FileErrorKind::Limit.because("the value nests deeper than the `depth` limit"))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl serde::ser::Error for Fault {
    fn custom<T: Display>(cause: T) -> Self {
        Self(FileErrorKind::Unsavable.because(cause))
    }
}

impl serde::de::Error for Fault {
    fn custom<T: Display>(cause: T) -> Self {
        Self(FileErrorKind::Invalid.because(cause))
    }
}

impl From<Fault> for RegistryError {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}
