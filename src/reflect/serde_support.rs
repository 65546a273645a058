//! What the serializers and deserializers in this folder share: two macros that write serde's many
//! method signatures, and an error without a message.

use std::fmt::Display;

/// Writes methods of a `Serializer` that all return `Result<$Out, Self::Error>`.
///
/// The methods are listed like the arms of a `match`, and `|` joins methods that have the same
/// body. A type parameter gets the bound `Serialize + ?Sized`. Every method gets the `inline`
/// attribute at the top.
///
/// ```text
/// serialize_methods! { #[inline] self -> ():
///     serialize_u8(n: u8) | serialize_u16(n: u16) => self.serialize_u64(n.into());
///     serialize_some<T>(value: &T) => value.serialize(self);
/// }
/// ```
macro_rules! serialize_methods {
    (#[$inline:meta] $this:ident -> $Out:ty: $(
        $($method:ident $(<$T:ident>)? ($($argument:tt: $Type:ty),*))|+ => $body:expr;
    )*) => {$($(
        #[$inline]
        fn $method $(<$T: serde::Serialize + ?Sized>)? ($this, $($argument: $Type),*)
        -> std::result::Result<$Out, Self::Error> {
            $body
        }
    )+)*};
}

/// Like [`serialize_methods`], for the methods of a `Deserializer<'de>` or a `VariantAccess<'de>`
/// that take a visitor as their last argument. The visitor is named once, at the top.
macro_rules! deserialize_methods {
    (#[$inline:meta] $this:ident, $visitor:tt: $(
        $($method:ident($($argument:tt: $Type:ty),*))|+ => $body:expr;
    )*) => {$($(
        #[$inline]
        fn $method<V: serde::de::Visitor<'de>>($this, $($argument: $Type,)* $visitor: V)
        -> std::result::Result<V::Value, Self::Error> {
            $body
        }
    )+)*};
}

pub(super) use {deserialize_methods, serialize_methods};

/// A serde error that discards its message, so that failing costs nothing.
///
/// It means that a value does not suit a special-purpose serializer or deserializer, or cannot be
/// serialized at all. To learn the reason, encode the value as CBOR.
#[derive(Debug, thiserror::Error)]
#[error("the value does not suit this serializer")]
pub struct Abort;

impl serde::ser::Error for Abort {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}

impl serde::de::Error for Abort {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}
