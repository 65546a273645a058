//! Hands serde the items of a list, the entries of a map, or the contents of a variant.

use serde::de::value::StringDeserializer;
use serde::de::{self, DeserializeSeed, MapAccess as _, Visitor};

use super::Decoder;
use crate::reflect::cbor::token::{F32, F64};
use crate::reflect::cbor::{Fault, Result, Token};
use crate::reflect::error::FileErrorKind;

/// The rest of a list or a map.
pub struct Items<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    pub left: usize,
    /// The input from the last key on, for the message of an error in its value.
    key: &'a [u8],
    /// The name of the type and the fields that it declares, if it is a struct.
    pub name: &'static str,
    pub fields: &'static [&'static str],
    /// Whether this may be a struct with a flattened field, whose keys are wanted.
    pub notes_buffered_values: bool,
}

impl<'d, 'a> Items<'d, 'a> {
    #[inline]
    pub fn new(decoder: &'d mut Decoder<'a>, len: usize) -> Self {
        Self { decoder, left: len, key: &[], name: "", fields: &[], notes_buffered_values: false }
    }
}

impl<'a> de::SeqAccess<'a> for Items<'_, 'a> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        // Lists within lists could each claim all the bytes that are left.
        const MAX_RESERVED: usize = 256;
        Some(self.left.min(MAX_RESERVED))
    }
}

impl<'a> de::MapAccess<'a> for Items<'_, 'a> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.key = self.decoder.input;
        if self.fields.is_empty() && self.left > 0 {
            return self.map_key(seed).map(Some);
        }
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        let start = self.decoder.input;
        let value = seed.deserialize(&mut *self.decoder).map_err(|fault| in_field(fault, self.key));
        if self.decoder.has_just_skipped {
            self.note_skipped(start);
        }
        if self.notes_buffered_values && self.decoder.last_buffered == Some(start.len()) {
            self.note_flattened();
        }
        value
    }
}

/// A variant with contents is a map of one entry.
impl<'a> de::EnumAccess<'a> for &mut Items<'_, 'a> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((self.next_key_seed(seed)?.expect("the map has an entry"), self))
    }
}

impl<'a> de::VariantAccess<'a> for &mut Items<'_, 'a> {
    type Error = Fault;

    fn unit_variant(self) -> Result<()> {
        self.next_value()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value> {
        let contents = seed.deserialize(&mut *self.decoder);
        contents.map_err(|fault| in_field(fault, self.key))
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.decoder.list(visitor).map_err(|fault| in_field(fault, self.key))
    }

    fn struct_variant<V: Visitor<'a>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let contents =
            de::Deserializer::deserialize_struct(&mut *self.decoder, "", fields, visitor);
        contents.map_err(|fault| in_field(fault, self.key))
    }
}

impl<'a> Items<'_, 'a> {
    /// The next key of a map that is no plain struct. There is one left.
    fn map_key<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        self.left -= 1;
        if let [F32 | F64, ..] = self.key {
            self.decoder.doubt().is_respelled = true;
        }
        let mut rest = self.key;
        if self.decoder.is_lenient
            && let Token::Id(id) = Token::read(&mut rest)?
        {
            self.decoder.input = rest;
            return seed.deserialize(StringDeserializer::new(id.to_string()));
        }
        seed.deserialize(&mut *self.decoder)
    }

    #[cold]
    fn note_flattened(&mut self) {
        if let Ok(Token::Text(key)) = Token::read(&mut { self.key }) {
            self.decoder.doubt().flattened_keys.insert(key.into());
        }
    }

    #[cold]
    fn note_skipped(&mut self, mut value: &[u8]) {
        self.decoder.has_just_skipped = false;
        // A struct under `#[serde(tag)]` writes its own name, and does not read it.
        let is_tag = Token::read(&mut value).is_ok_and(|value| value == Token::Text(self.name));
        match Token::read(&mut { self.key }) {
            Ok(Token::Text(key))
                if self.fields.contains(&key) || is_tag && !self.name.is_empty() => {}
            Ok(Token::Text(key)) => _ = self.decoder.doubt().unknown_keys.insert(key.into()),
            _ => self.decoder.doubt().is_buffered = true,
        }
    }
}

#[cold]
fn in_field(fault: Fault, mut key: &[u8]) -> Fault {
    match Token::read(&mut key) {
        Ok(Token::Text(name)) if fault.0.kind() != FileErrorKind::Limit => {
            Fault(fault.0.in_context(format_args!("in {name:?}")))
        }
        _ => fault,
    }
}
