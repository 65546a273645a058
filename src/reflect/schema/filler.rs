//! A deserializer that makes some value of nearly any type, to get past it in a tuple or a map.

use std::iter::{self, repeat_n};

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{self, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::id::{EntityId, SERDE_NEWTYPE};

type Result<T> = std::result::Result<T, Error>;

/// Only a type that has no values nests deeper without an option or a list on the way.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy)]
pub struct Filler {
    depth: usize,
}

impl Filler {
    pub fn new() -> Self {
        Self { depth: 0 }
    }

    fn deeper(self) -> Result<Self> {
        let deeper = Self { depth: self.depth + 1 };
        (deeper.depth <= MAX_DEPTH).then_some(deeper).ok_or_else(|| Error::custom("too deep"))
    }

    fn items<'de, V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(repeat_n(self.deeper()?, len)))
    }
}

impl IntoDeserializer<'_> for Filler {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! methods {
    ($this:ident, $visitor:ident: $($method:ident($($name:tt: $Type:ty),*) => $body:expr;)*) => {$(
        fn $method<V: Visitor<'de>>($this, $($name: $Type,)* $visitor: V) -> Result<V::Value> {
            $body
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Filler {
    type Error = Error;

    methods! { self, visitor:
        // Not zero, which some types refuse.
        deserialize_any() => visitor.visit_u8(1);
        deserialize_bool() => visitor.visit_bool(false);
        deserialize_char() => visitor.visit_char('a');
        deserialize_str() => visitor.visit_str("a");
        deserialize_string() => visitor.visit_str("a");
        deserialize_bytes() => visitor.visit_bytes(&[]);
        deserialize_byte_buf() => visitor.visit_bytes(&[]);
        deserialize_option() => visitor.visit_none();
        deserialize_unit() => visitor.visit_unit();
        deserialize_unit_struct(_: &str) => visitor.visit_unit();
        deserialize_newtype_struct(name: &str) => match name {
            SERDE_NEWTYPE => visitor.visit_u64(EntityId::DEAD.to_bits()),
            _ => visitor.visit_newtype_struct(self.deeper()?),
        };
        deserialize_seq() => self.items(0, visitor);
        deserialize_tuple(len: usize) => self.items(len, visitor);
        deserialize_tuple_struct(_: &str, len: usize) => self.items(len, visitor);
        deserialize_struct(_: &str, fields: &[&str]) => self.items(fields.len(), visitor);
        deserialize_map() => visitor.visit_map(MapDeserializer::new(iter::empty::<(Self, Self)>()));
        // The first variant. It has to be one without contents.
        deserialize_enum(_: &str, _: &[&str]) => visitor.visit_enum(0_u32.into_deserializer());
    }

    forward_to_deserialize_any! {
        u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 identifier ignored_any
    }
}
