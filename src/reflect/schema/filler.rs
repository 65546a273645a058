//! A deserializer that makes up a value of nearly any type. It serves the *probe*, which learns a
//! type's layout by watching what its `Deserialize` asks for. To reach a later item of a tuple, or
//! the value of a map's entry, the probe must first supply whatever comes before.

use std::iter::{self, repeat_n};

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{self, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::id::{EntityId, SERDE_NEWTYPE};
use crate::reflect::serde_support::deserialize_methods;

type Result<T> = std::result::Result<T, Error>;

/// Stops endless recursion. Options and lists are filled in as empty, so in practice only a type
/// that has no finite values nests deeper than this.
const MAX_DEPTH: usize = 32;

/// Supplies the simplest value of whatever kind is asked for.
#[derive(Clone, Copy, Default)]
pub struct Filler {
    /// How many levels have been entered.
    depth: usize,
}

impl Filler {
    fn deeper(self) -> Result<Self> {
        let depth = self.depth + 1;
        if depth <= MAX_DEPTH { Ok(Self { depth }) } else { Err(Error::custom("too deep")) }
    }

    /// Supplies a sequence of `len` made-up items.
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

impl<'de> de::Deserializer<'de> for Filler {
    type Error = Error;

    deserialize_methods! { #[inline] self, visitor:
        // Numbers are 1, since types such as `NonZeroU32` refuse 0.
        deserialize_any() => visitor.visit_u8(1);
        deserialize_bool() => visitor.visit_bool(false);
        deserialize_char() => visitor.visit_char('a');
        deserialize_str() | deserialize_string() => visitor.visit_str("a");
        deserialize_bytes() | deserialize_byte_buf() => visitor.visit_bytes(&[]);
        deserialize_option() => visitor.visit_none();
        deserialize_unit() | deserialize_unit_struct(_: &str) => visitor.visit_unit();
        deserialize_newtype_struct(name: &str) => match name {
            // An `EntityId`.
            SERDE_NEWTYPE => visitor.visit_u64(EntityId::DEAD.to_bits()),
            _ => visitor.visit_newtype_struct(self.deeper()?),
        };
        deserialize_seq() => self.items(0, visitor);
        deserialize_tuple(len: usize) => self.items(len, visitor);
        deserialize_tuple_struct(_: &str, len: usize) => self.items(len, visitor);
        deserialize_struct(_: &str, fields: &[&str]) => self.items(fields.len(), visitor);
        deserialize_map() => visitor.visit_map(MapDeserializer::new(iter::empty::<(Self, Self)>()));
        // This picks the first variant, and fails unless that is a unit variant.
        deserialize_enum(_: &str, _: &[&str]) => visitor.visit_enum(0_u32.into_deserializer());
    }

    forward_to_deserialize_any! {
        u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64 identifier ignored_any
    }
}
