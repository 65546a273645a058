//! Gives a serde visitor access to the items of a list, the entries of a map, or the contents of an
//! enum variant.
//!
//! A *doubt* is a sign, which the decoder records, that the type may have dropped some of the
//! input. *Serde's buffer* is the intermediate tree into which derived code reads flattened fields
//! and tagged or untagged enums. The decoder cannot see what the type then takes from it.

use serde::de::value::StringDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer as _, MapAccess as _};

use super::Decoder;
use crate::reflect::cbor::token::{F32, F64};
use crate::reflect::cbor::{CborError, Result, Token};
use crate::reflect::error::FileErrorKind;
use crate::reflect::serde_support::deserialize_methods;

/// The unread part of a list or a map.
pub struct ItemAccess<'d, 'de> {
    decoder: &'d mut Decoder<'de>,
    /// How many items or entries are still to be read.
    pub left: usize,
    /// The input, starting at the latest key. It is parsed again only for an error or a doubt.
    key: &'de [u8],
    /// The name of the struct that is being read. Empty for anything else.
    pub name: &'static str,
    /// The fields that the struct declares. Empty for anything else.
    pub fields: &'static [&'static str],
    /// Whether to record the keys whose values go into serde's buffer. Only set for a map, which is
    /// how serde reads a struct that has a flattened field.
    pub notes_flattened_keys: bool,
}

impl<'d, 'de> ItemAccess<'d, 'de> {
    #[inline]
    pub fn new(decoder: &'d mut Decoder<'de>, len: usize) -> Self {
        Self { decoder, left: len, key: &[], name: "", fields: &[], notes_flattened_keys: false }
    }
}

impl<'de> de::SeqAccess<'de> for ItemAccess<'_, 'de> {
    type Error = CborError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        // Visitors allocate by this hint. Without a cap, each of many nested lists could claim as
        // many items as there are bytes left.
        const MAX_RESERVED: usize = 256;
        Some(self.left.min(MAX_RESERVED))
    }
}

impl<'de> de::MapAccess<'de> for ItemAccess<'_, 'de> {
    type Error = CborError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.key = self.decoder.input;
        if self.fields.is_empty() && self.left > 0 {
            return self.map_key(seed).map(Some);
        }
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let start = self.decoder.input;
        let value = seed.deserialize(&mut *self.decoder).map_err(|fault| in_field(fault, self.key));
        if self.decoder.has_just_skipped {
            self.note_skipped(start);
        }
        // A position is given as the number of bytes left. So this tests whether the value that was
        // just read went into the buffer as a whole.
        if self.notes_flattened_keys && self.decoder.last_buffered == Some(start.len()) {
            self.note_flattened();
        }
        value
    }
}

/// A variant with contents is a map of one entry.
impl<'de> de::EnumAccess<'de> for &mut ItemAccess<'_, 'de> {
    type Error = CborError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((self.next_key_seed(seed)?.expect("the map has an entry"), self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut ItemAccess<'_, 'de> {
    type Error = CborError;

    fn unit_variant(self) -> Result<()> {
        self.next_value()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        let contents = seed.deserialize(&mut *self.decoder);
        contents.map_err(|fault| in_field(fault, self.key))
    }

    deserialize_methods! { #[inline] self, visitor:
        tuple_variant(_: usize) =>
            self.decoder.deserialize_seq(visitor).map_err(|fault| in_field(fault, self.key));
        struct_variant(fields: &'static [&'static str]) => {
            let contents = self.decoder.deserialize_struct("", fields, visitor);
            contents.map_err(|fault| in_field(fault, self.key))
        };
    }
}

impl<'de> ItemAccess<'_, 'de> {
    /// Reads the next key of a map that is not an ordinary struct. At least one entry must be left.
    fn map_key<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.left -= 1;
        // `F32` and `F64` are the first bytes of encoded floats. Two different floats may round to
        // the same key, and an entry would then be lost.
        if let [F32 | F64, ..] = self.key {
            self.decoder.doubts_mut().is_respelled = true;
        }
        // On the lenient second try, an id is given as text, since serde's buffer cannot match an
        // id against field names. See `Decoder::or_leniently`.
        let mut rest = self.key;
        if self.decoder.is_lenient
            && let Token::Id(id) = Token::read(&mut rest)?
        {
            self.decoder.input = rest;
            return seed.deserialize(StringDeserializer::new(id.to_string()));
        }
        seed.deserialize(&mut *self.decoder)
    }

    /// Records that the value of the latest key went into serde's buffer.
    #[cold]
    fn note_flattened(&mut self) {
        if let Ok(Token::Text(key)) = Token::read(&mut { self.key }) {
            self.decoder.doubts_mut().flattened_keys.insert(key.into());
        }
    }

    /// Records a doubt because the type has skipped the value of the latest key, unless that is
    /// expected. `value` is the input, starting at the skipped value.
    #[cold]
    fn note_skipped(&mut self, mut value: &[u8]) {
        self.decoder.has_just_skipped = false;
        // A struct under `#[serde(tag)]` writes its own name, and does not read it.
        let is_tag = !self.name.is_empty()
            && Token::read(&mut value).is_ok_and(|value| value == Token::Text(self.name));
        match Token::read(&mut { self.key }) {
            Ok(Token::Text(key)) if self.fields.contains(&key) || is_tag => {}
            Ok(Token::Text(key)) => {
                self.decoder.doubts_mut().unknown_keys.insert(key.into());
            }
            // A key that is not text cannot be listed, so raise the general doubt.
            _ => self.decoder.doubts_mut().is_buffered = true,
        }
    }
}

/// Prefixes an error with the name of the field in which it occurred, if `key` begins with text. A
/// depth error is left alone, since it would get a prefix for every level.
#[cold]
fn in_field(fault: CborError, mut key: &[u8]) -> CborError {
    match Token::read(&mut key) {
        Ok(Token::Text(name)) if fault.0.kind() != FileErrorKind::Limit => {
            CborError(fault.0.in_context(format_args!("in {name:?}")))
        }
        _ => fault,
    }
}
