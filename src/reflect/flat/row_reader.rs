//! A deserializer that reads a value back from its row of words, to verify that flattening has lost
//! nothing.
//!
//! A row is not self-describing, so a type that calls `deserialize_any` fails here. The round trip
//! of such a value has to be verified through its CBOR encoding.
//!
//! A *row* holds the numbers of one value as 32-bit *words*, without names or lengths. The rows of
//! a page of 128 values are stored by column: *lane* n has the nth word of each row.

use serde::de::{self, DeserializeSeed, IntoDeserializer};

use super::lanes::{Lanes, MAX_WORDS};
use super::walk::Result;
use crate::id::{GENERATION_BITS, PAGE_LEN, SERDE_NEWTYPE};
use crate::reflect::serde_support::{Abort, deserialize_methods};

/// Reads the row of the value at `offset` in a page.
pub struct RowReader<'a> {
    lanes: &'a Lanes,
    offset: usize,
    pub words_read: usize,
    /// The choices that are still to be read, in order: the index of a variant, 0 or 1 for an
    /// option, or the length of a collection.
    choices: &'a [u32],
}

impl<'a> RowReader<'a> {
    #[inline(always)]
    pub fn new(lanes: &'a Lanes, offset: usize, choices: &'a [u32]) -> Self {
        Self { lanes, offset, words_read: 0, choices }
    }

    /// Reads the row's next word. The remainder changes nothing, but removes a bounds check.
    #[inline(always)]
    fn word(&mut self) -> Result<u32> {
        let word = self.lanes.get(self.words_read).ok_or(Abort)?[self.offset % PAGE_LEN];
        self.words_read += 1;
        Ok(word)
    }

    /// Reads a 64-bit number from two words, the low one first.
    #[inline(always)]
    fn wide(&mut self) -> Result<u64> {
        Ok(u64::from(self.word()?) | u64::from(self.word()?) << 32)
    }

    #[inline(always)]
    fn choice(&mut self) -> Result<u32> {
        self.choices.split_off_first().copied().ok_or(Abort)
    }

    /// Begins a struct or a tuple of `left` fields. One check here lets the compiler drop the
    /// bounds check for each word.
    #[inline(always)]
    fn items(&mut self, left: usize) -> Result<RowItems<'_, 'a>> {
        if self.words_read > MAX_WORDS { Err(Abort) } else { Ok(RowItems { row: self, left }) }
    }

    /// Begins a sequence or a map, whose length is the next choice.
    #[inline(always)]
    fn chosen_items(&mut self) -> Result<RowItems<'_, 'a>> {
        let len = self.choice()?;
        self.items(len as usize)
    }
}

impl<'de> de::Deserializer<'de> for &mut RowReader<'_> {
    type Error = Abort;

    deserialize_methods! { #[inline(always)] self, visitor:
        deserialize_bool() => visitor.visit_bool(self.word()? != 0);
        deserialize_u8() | deserialize_u16() | deserialize_u32() =>
            visitor.visit_u64(self.word()?.into());
        deserialize_i8() | deserialize_i16() | deserialize_i32() =>
            visitor.visit_i64((self.word()? as i32).into());
        deserialize_u64() => visitor.visit_u64(self.wide()?);
        deserialize_i64() => visitor.visit_i64(self.wide()? as i64);
        deserialize_f32() => visitor.visit_f32(f32::from_bits(self.word()?));
        deserialize_f64() => visitor.visit_f64(f64::from_bits(self.wide()?));
        deserialize_unit() | deserialize_unit_struct(_: &str) => visitor.visit_unit();
        deserialize_option() =>
            if self.choice()? == 0 { visitor.visit_none() } else { visitor.visit_some(self) };
        deserialize_newtype_struct(name: &str) => match name {
            // An `EntityId`. It was rotated when written, to put its index into the first word and
            // its generation into the second. Undo that.
            SERDE_NEWTYPE => visitor.visit_u64(self.wide()?.rotate_left(GENERATION_BITS)),
            _ => visitor.visit_newtype_struct(self),
        };
        deserialize_seq() => visitor.visit_seq(self.chosen_items()?);
        deserialize_map() => visitor.visit_map(self.chosen_items()?);
        deserialize_tuple(len: usize) => visitor.visit_seq(self.items(len)?);
        deserialize_tuple_struct(_: &str, len: usize) => visitor.visit_seq(self.items(len)?);
        deserialize_struct(_: &str, fields: &[&str]) =>
            self.deserialize_tuple(fields.len(), visitor);
        deserialize_enum(_: &str, _: &[&str]) => visitor.visit_enum(self);
    }

    // A row holds no text or bytes, and cannot say what comes next.
    deserialize_methods! { #[inline] self, _:
        deserialize_any() | deserialize_ignored_any() | deserialize_identifier()
        | deserialize_char() | deserialize_str() | deserialize_string()
        | deserialize_bytes() | deserialize_byte_buf() => Err(Abort);
    }
}

impl<'de> de::EnumAccess<'de> for &mut RowReader<'_> {
    type Error = Abort;
    type Variant = Self;

    #[inline(always)]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(self.choice()?.into_deserializer())?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut RowReader<'_> {
    type Error = Abort;

    #[inline(always)]
    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    deserialize_methods! { #[inline(always)] self, visitor:
        tuple_variant(len: usize) => visitor.visit_seq(self.items(len)?);
        struct_variant(fields: &[&str]) => visitor.visit_seq(self.items(fields.len())?);
    }
}

/// Reads the `left` remaining fields, items or entries of a compound value.
struct RowItems<'r, 'a> {
    row: &'r mut RowReader<'a>,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for RowItems<'_, '_> {
    type Error = Abort;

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

impl<'de> de::MapAccess<'de> for RowItems<'_, '_> {
    type Error = Abort;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.row)
    }
}
