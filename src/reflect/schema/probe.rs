//! A deserializer that follows one path into a type, and records what the type asks for on the way.
//!
//! The type is seen as a tree of *parts*, whose children are fields, items or variants. No value is
//! ever produced: at the end of the path, the probe aborts the deserialization with an error.
//!
//! The records of all paths make up the type's *schema*, by which a replay file tells whether its
//! fingerprints (hashes of worlds) are still valid for the type.

use std::any::type_name;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, Visitor};

use super::filler::Filler;
use crate::id::SERDE_NEWTYPE;
use crate::reflect::cbor::RAW_NEWTYPE;
use crate::reflect::serde_support::deserialize_methods;

type Result<T> = std::result::Result<T, Error>;

/// One run along one path into a type.
pub struct Probe<'a> {
    /// The rest of the path: the index of the child to enter at each level.
    path: &'a [usize],
    /// The type names of the visitors on the way so far, so that a recursive type is entered only
    /// once.
    entered: Vec<&'static str>,
    /// Describes the path so far, with a word for each part and each child. Its hash is stored in
    /// files, so the words must not change. `docs/format.md` lists them.
    pub trail: String,
    /// How many children the part at the end of the path has.
    pub children: usize,
}

impl<'a> Probe<'a> {
    pub fn new(path: &'a [usize]) -> Self {
        Self { path, entered: Vec::new(), trail: String::new(), children: 0 }
    }

    /// Appends a word to the trail.
    fn note(&mut self, word: &str) {
        self.trail.extend([word, "/"]);
    }

    /// Records a part that has this many children, and returns the index of the child to enter.
    /// Aborts the run at the end of the path.
    fn part(&mut self, word: &str, children: usize) -> Result<usize> {
        self.note(word);
        let child = self.path.split_off_first().copied().filter(|&child| child < children);
        self.children = if child.is_none() { children } else { 0 };
        child.ok_or_else(|| Error::custom("the path ends here"))
    }

    /// Records a part that has no children, and aborts the run.
    fn leaf<T>(&mut self, word: &str) -> Result<T> {
        self.note(word);
        Err(Error::custom("the path ends here"))
    }

    /// Aborts the run if a visitor of this type has been entered before, which means that the type
    /// is recursive.
    fn enter<V>(&mut self, _visitor: &V) -> Result<()> {
        if self.entered.contains(&type_name::<V>()) {
            return self.leaf("again");
        }
        self.entered.push(type_name::<V>());
        Ok(())
    }

    /// Records a tuple, and leads the visitor to the item that is on the path.
    fn tuple<'de, V: Visitor<'de>>(&mut self, len: usize, visitor: V) -> Result<V::Value> {
        // The index of the item is also the number of made-up items that must precede it.
        let fillers = self.part(&format!("tuple {len}"), len)?;
        self.note(&fillers.to_string());
        visitor.visit_seq(ChildAccess { probe: self, fillers, name: None })
    }

    /// Records a struct, and leads the visitor to the field that is on the path.
    fn fields<'de, V: Visitor<'de>>(
        &mut self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let name = fields[self.part(&format!("struct {}", fields.join(",")), fields.len())?];
        self.note(name);
        visitor.visit_map(ChildAccess { probe: self, fillers: 0, name: Some(name) })
    }
}

impl<'de> de::Deserializer<'de> for &mut Probe<'_> {
    type Error = Error;

    // Types that a fingerprint does not tell apart share a word.
    deserialize_methods! { #[inline] self, _:
        deserialize_any() | deserialize_ignored_any() => self.leaf("any");
        deserialize_unit() | deserialize_unit_struct(_: &str) => self.leaf("unit");
        deserialize_bool() => self.leaf("bool");
        deserialize_u8() | deserialize_u16() | deserialize_u32() => self.leaf("u32");
        deserialize_i8() | deserialize_i16() | deserialize_i32() => self.leaf("i32");
        deserialize_u64() => self.leaf("u64");
        deserialize_i64() => self.leaf("i64");
        deserialize_u128() => self.leaf("u128");
        deserialize_i128() => self.leaf("i128");
        deserialize_f32() => self.leaf("f32");
        deserialize_f64() => self.leaf("f64");
        deserialize_char() | deserialize_str() | deserialize_string()
        | deserialize_identifier() => self.leaf("text");
        deserialize_bytes() | deserialize_byte_buf() => self.leaf("bytes");
    }

    deserialize_methods! { #[inline] self, visitor:
        deserialize_option() => {
            self.part("option", 1)?;
            visitor.visit_some(self)
        };
        deserialize_newtype_struct(name: &str) => match name {
            // These are the names of the newtypes of `EntityId` and `Value`.
            SERDE_NEWTYPE => self.leaf("id"),
            RAW_NEWTYPE => self.leaf("any"),
            _ => self.enter(&visitor).and_then(|()| visitor.visit_newtype_struct(self)),
        };
        deserialize_seq() => {
            self.enter(&visitor)?;
            self.part("sequence", 1)?;
            visitor.visit_seq(ChildAccess { probe: self, fillers: 0, name: None })
        };
        deserialize_map() => {
            self.enter(&visitor)?;
            // Child 0 is the key. Child 1 is the value, which comes after a made-up key.
            let fillers = self.part("map", 2)?;
            self.note(&fillers.to_string());
            visitor.visit_map(ChildAccess { probe: self, fillers, name: None })
        };
        deserialize_tuple(len: usize) => self.tuple(len, visitor);
        deserialize_tuple_struct(_: &str, len: usize) => {
            self.enter(&visitor)?;
            self.tuple(len, visitor)
        };
        deserialize_struct(_: &str, fields: &'static [&'static str]) => {
            self.enter(&visitor)?;
            self.fields(fields, visitor)
        };
        deserialize_enum(_: &str, variants: &'static [&'static str]) => {
            self.enter(&visitor)?;
            let name = variants[self.part("enum", variants.len())?];
            self.note(name);
            visitor.visit_enum(ChildAccess { probe: self, fillers: 0, name: Some(name) })
        };
    }
}

/// Leads a visitor to one child of a part: an item, a key, a value, a field or a variant.
struct ChildAccess<'p, 'a> {
    probe: &'p mut Probe<'a>,
    /// How many made-up values the visitor must be given before it reaches the child.
    fillers: usize,
    /// The name of the field or the variant, until the visitor has read it.
    name: Option<&'static str>,
}

impl ChildAccess<'_, '_> {
    /// Answers the visitor's next request: with the name, then with the fillers, then with the
    /// probe.
    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        if let Some(name) = self.name.take() {
            return seed.deserialize(StrDeserializer::new(name));
        }
        if self.fillers > 0 {
            self.fillers -= 1;
            return seed.deserialize(Filler::default());
        }
        // Fail even if the child succeeds. It may ask for nothing or swallow the probe's error, and
        // the visitor would then ask for more items for ever.
        seed.deserialize(&mut *self.probe).and(Err(Error::custom("the path ends here")))
    }
}

impl<'de> de::SeqAccess<'de> for ChildAccess<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next(seed).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for ChildAccess<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.next(seed)
    }
}

impl<'de> de::EnumAccess<'de> for ChildAccess<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<(S::Value, Self)> {
        Ok((self.next(seed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for ChildAccess<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        self.probe.leaf("unit")
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(mut self, seed: S) -> Result<S::Value> {
        self.probe.note("newtype");
        self.next(seed)
    }

    deserialize_methods! { #[inline] self, visitor:
        tuple_variant(len: usize) => self.probe.tuple(len, visitor);
        struct_variant(fields: &'static [&'static str]) => self.probe.fields(fields, visitor);
    }
}
