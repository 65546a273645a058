//! A deserializer that follows one path into a type, and notes what the type asks for on the way.

use std::any::type_name;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, Visitor};

use super::filler::Filler;
use crate::id::SERDE_NEWTYPE;
use crate::reflect::cbor::RAW_NEWTYPE;

type Result<T> = std::result::Result<T, Error>;

pub struct Probe<'a> {
    /// Which child to enter, at each of the parts that are still ahead.
    path: &'a [usize],
    /// The visitors of the named types on the way, so that a recursive type is entered only once.
    entered: Vec<&'static str>,
    /// A word for each part and each child on the way. `docs/format.md` lists them.
    pub trail: String,
    /// How many children the part at the end of the path has.
    pub children: usize,
}

impl<'a> Probe<'a> {
    pub fn new(path: &'a [usize]) -> Self {
        Self { path, entered: Vec::new(), trail: String::new(), children: 0 }
    }

    fn note(&mut self, word: &str) {
        self.trail.extend([word, "/"]);
    }

    /// Notes a part, and gives the child to enter. At the end of the path it stops the run.
    fn part(&mut self, word: &str, children: usize) -> Result<usize> {
        self.note(word);
        let child = self.path.split_off_first().copied().filter(|&child| child < children);
        self.children = if child.is_none() { children } else { 0 };
        child.ok_or_else(|| Error::custom("the path ends here"))
    }

    fn leaf<T>(&mut self, word: &str) -> Result<T> {
        self.note(word);
        Err(Error::custom("the path ends here"))
    }

    /// Stops the run if the type of this visitor lies within itself.
    fn enter<V>(&mut self) -> Result<()> {
        if self.entered.contains(&type_name::<V>()) {
            return self.leaf("again");
        }
        self.entered.push(type_name::<V>());
        Ok(())
    }

    fn tuple<'de, V: Visitor<'de>>(&mut self, len: usize, visitor: V) -> Result<V::Value> {
        let skipped = self.part(&format!("tuple {len}"), len)?;
        self.note(&skipped.to_string());
        visitor.visit_seq(Child { probe: self, skipped, name: None })
    }

    fn fields<'de, V: Visitor<'de>>(
        &mut self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let name = fields[self.part(&format!("struct {}", fields.join(",")), fields.len())?];
        self.note(name);
        visitor.visit_map(Child { probe: self, skipped: 0, name: Some(name) })
    }
}

macro_rules! leaves {
    ($($word:literal: $($method:ident($($Ignored:ty)?))*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $(_: $Ignored,)? _: V) -> Result<V::Value> {
            self.leaf($word)
        }
    )*)*};
}

impl<'de> de::Deserializer<'de> for &mut Probe<'_> {
    type Error = Error;

    // Types that a fingerprint takes alike have one word.
    leaves! {
        "any": deserialize_any() deserialize_ignored_any();
        "unit": deserialize_unit() deserialize_unit_struct(&str);
        "bool": deserialize_bool();
        "u32": deserialize_u8() deserialize_u16() deserialize_u32();
        "i32": deserialize_i8() deserialize_i16() deserialize_i32();
        "u64": deserialize_u64();
        "i64": deserialize_i64();
        "u128": deserialize_u128();
        "i128": deserialize_i128();
        "f32": deserialize_f32();
        "f64": deserialize_f64();
        "text": deserialize_char() deserialize_str() deserialize_string() deserialize_identifier();
        "bytes": deserialize_bytes() deserialize_byte_buf();
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.part("option", 1)?;
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value> {
        match name {
            SERDE_NEWTYPE => self.leaf("id"),
            RAW_NEWTYPE => self.leaf("any"),
            _ => self.enter::<V>().and_then(|()| visitor.visit_newtype_struct(self)),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.enter::<V>()?;
        self.part("sequence", 1)?;
        visitor.visit_seq(Child { probe: self, skipped: 0, name: None })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.enter::<V>()?;
        let skipped = self.part("map", 2)?;
        self.note(&skipped.to_string());
        visitor.visit_map(Child { probe: self, skipped, name: None })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.tuple(len, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.enter::<V>()?;
        self.tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.enter::<V>()?;
        self.fields(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.enter::<V>()?;
        let name = variants[self.part("enum", variants.len())?];
        self.note(name);
        visitor.visit_enum(Child { probe: self, skipped: 0, name: Some(name) })
    }
}

/// Leads a visitor to one item, entry, field or variant.
struct Child<'p, 'a> {
    probe: &'p mut Probe<'a>,
    /// How many values come before it, for which the visitor gets fillers.
    skipped: usize,
    /// That of the field or the variant.
    name: Option<&'static str>,
}

impl Child<'_, '_> {
    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        if let Some(name) = self.name.take() {
            return seed.deserialize(StrDeserializer::new(name));
        }
        if self.skipped > 0 {
            self.skipped -= 1;
            return seed.deserialize(Filler::new());
        }
        // A type that asks for nothing, or swallows the error, must not be offered more for ever.
        seed.deserialize(&mut *self.probe).and(Err(Error::custom("the path ends here")))
    }
}

impl<'de> de::SeqAccess<'de> for Child<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next(seed).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Child<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.next(seed)
    }
}

impl<'de> de::EnumAccess<'de> for Child<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Self)> {
        Ok((self.next(seed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Child<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        self.probe.leaf("unit")
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value> {
        self.probe.note("newtype");
        self.next(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.probe.tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.probe.fields(fields, visitor)
    }
}
