//! From a row back to serde's data model, to see that nothing of a value was left out.
//!
//! It cannot say what comes next, so a type that has to ask fails here, and is checked otherwise.

use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::lanes::{Lanes, MAX_WORDS};
use super::walk::{Result, Stop};
use crate::id::{GENERATION_BITS, PAGE_LEN, SERDE_NEWTYPE};

pub struct Reread<'a> {
    lanes: &'a Lanes,
    offset: usize,
    /// How many words have been read.
    pub taken: usize,
    /// The variants, options and lengths, in order.
    choices: &'a [u32],
}

impl<'a> Reread<'a> {
    #[inline(always)]
    pub fn new(lanes: &'a Lanes, offset: usize, choices: &'a [u32]) -> Self {
        Self { lanes, offset, taken: 0, choices }
    }

    #[inline(always)]
    fn word(&mut self) -> Result<u32> {
        let word = self.lanes.get(self.taken).ok_or(Stop)?[self.offset % PAGE_LEN];
        self.taken += 1;
        Ok(word)
    }

    #[inline(always)]
    fn wide(&mut self) -> Result<u64> {
        Ok(u64::from(self.word()?) | u64::from(self.word()?) << 32)
    }

    #[inline(always)]
    fn choice(&mut self) -> Result<u32> {
        self.choices.split_off_first().copied().ok_or(Stop)
    }

    #[inline(always)]
    fn items(&mut self, left: usize) -> Result<Items<'_, 'a>> {
        if self.taken > MAX_WORDS { Err(Stop) } else { Ok(Items { row: self, left }) }
    }

    #[inline(always)]
    fn chosen_items(&mut self) -> Result<Items<'_, 'a>> {
        let len = self.choice()?;
        self.items(len as usize)
    }
}

macro_rules! methods {
    ($this:ident, $visitor:ident: $($method:ident($($name:tt: $Type:ty),*) => $body:expr;)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>($this, $($name: $Type,)* $visitor: V) -> Result<V::Value> {
            $body
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Reread<'_> {
    type Error = Stop;

    methods! { self, visitor:
        deserialize_bool() => visitor.visit_bool(self.word()? != 0);
        deserialize_u8() => self.deserialize_u32(visitor);
        deserialize_u16() => self.deserialize_u32(visitor);
        deserialize_u32() => visitor.visit_u64(self.word()?.into());
        deserialize_i8() => self.deserialize_i32(visitor);
        deserialize_i16() => self.deserialize_i32(visitor);
        deserialize_i32() => visitor.visit_i64((self.word()? as i32).into());
        deserialize_u64() => visitor.visit_u64(self.wide()?);
        deserialize_i64() => visitor.visit_i64(self.wide()? as i64);
        deserialize_f32() => visitor.visit_f32(f32::from_bits(self.word()?));
        deserialize_f64() => visitor.visit_f64(f64::from_bits(self.wide()?));
        deserialize_unit() => visitor.visit_unit();
        deserialize_unit_struct(_: &str) => visitor.visit_unit();
        deserialize_option() =>
            if self.choice()? == 0 { visitor.visit_none() } else { visitor.visit_some(self) };
        deserialize_newtype_struct(name: &str) => match name {
            SERDE_NEWTYPE => visitor.visit_u64(self.wide()?.rotate_left(GENERATION_BITS)),
            _ => visitor.visit_newtype_struct(self),
        };
        deserialize_seq() => visitor.visit_seq(self.chosen_items()?);
        deserialize_map() => visitor.visit_map(self.chosen_items()?);
        deserialize_tuple(len: usize) => visitor.visit_seq(self.items(len)?);
        deserialize_tuple_struct(_: &str, len: usize) => visitor.visit_seq(self.items(len)?);
        deserialize_struct(_: &str, fields: &[&str]) => visitor.visit_seq(self.items(fields.len())?);
        deserialize_enum(_: &str, _: &[&str]) => visitor.visit_enum(self);
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Stop)
    }

    forward_to_deserialize_any! { char str string bytes byte_buf identifier ignored_any }
}

impl<'de> de::EnumAccess<'de> for &mut Reread<'_> {
    type Error = Stop;
    type Variant = Self;

    #[inline(always)]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(self.choice()?.into_deserializer())?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Reread<'_> {
    type Error = Stop;

    #[inline(always)]
    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    methods! { self, visitor:
        tuple_variant(len: usize) => visitor.visit_seq(self.items(len)?);
        struct_variant(fields: &[&str]) => visitor.visit_seq(self.items(fields.len())?);
    }
}

struct Items<'r, 'a> {
    row: &'r mut Reread<'a>,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Stop;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.row).map(Some)
    }

    #[inline(always)]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, '_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.row)
    }
}
