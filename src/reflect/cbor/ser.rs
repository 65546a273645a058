//! From serde's data model to bytes.

use serde::ser::{self, Error as _, Serialize, SerializeMap as _};

use super::{Decoder, Fault, RAW_NEWTYPE, Result, Token};
use crate::id::{EntityId, SERDE_NEWTYPE};
use crate::paged::exchange::{List, accept, offered};
use crate::reflect::order::{exact_len, is_hashed, sorted};

/// Stands for the position of an [edit](crate::paged::exchange::Edit), in [`Form::Paged`]. No token
/// begins so.
pub const EDIT_MARK: u8 = 0xF7;

/// What an encoding is for.
pub enum Form<'a> {
    /// The value as a file has it.
    Plain,
    /// The contents of an id or of a raw value, which alone are not read by humans.
    Compact,
    /// A pattern for all values of this shape. Each integer is replaced by the mark of its type.
    Pattern,
    /// Each paged list is a map from [`EDIT_MARK`] to the items of the pages that this picks.
    Paged(&'a dyn Fn(List) -> Vec<usize>),
}

/// The marks of integers in a pattern.
pub mod marks {
    pub const UNSIGNED: u128 = 0;
    pub const U64: u128 = 1;
    pub const SIGNED: i128 = -1;
    pub const I64: i128 = -2;
}

/// Appends a value that nests at most `depth` levels.
#[inline]
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>, depth: usize) -> Result<()> {
    encode_as(&Form::Plain, value, out, depth)
}

#[inline]
pub fn encode_as<T: Serialize + ?Sized>(
    form: &Form,
    value: &T,
    out: &mut Vec<u8>,
    depth: usize,
) -> Result<()> {
    value.serialize(Encoder { out, depth, form })
}

/// Like [`encode`], for the contents of a newtype of the name [`RAW_NEWTYPE`].
pub fn encode_raw<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>, depth: usize) -> Result<()> {
    Encoder { out, depth, form: &Form::Plain }.id_or_raw(RAW_NEWTYPE, value)
}

struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
    form: &'a Form<'a>,
}

/// A list or a map that is being written.
struct Collection<'a> {
    inner: Encoder<'a>,
    is_map: bool,
    /// Where its head lies, and the length which that states.
    head: (std::ops::Range<usize>, usize),
    len: usize,
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    fn put(self, token: Token) -> Result<()> {
        token.write(self.out);
        Ok(())
    }

    #[inline(always)]
    fn unsigned(self, n: u64, mark: u128) -> Result<()> {
        let is_pattern = matches!(self.form, Form::Pattern);
        self.put(Token::Unsigned(if is_pattern { mark } else { n.into() }))
    }

    #[inline(always)]
    fn signed(self, n: i64, mark: i128) -> Result<()> {
        let is_pattern = matches!(self.form, Form::Pattern);
        self.put(Token::signed(if is_pattern { mark } else { n.into() }))
    }

    #[inline]
    fn sequence(self, len: Option<usize>) -> Result<Collection<'a>> {
        if let Form::Paged(pick) = self.form
            && let Some(list) = offered(len)
        {
            accept(pick(list));
            Token::Map(1).write(self.out);
            self.out.push(EDIT_MARK);
            return Self { form: &Form::Plain, ..self }.collection(false, 0);
        }
        self.collection(false, len.unwrap_or(0))
    }

    #[inline]
    fn deeper(self) -> Result<Self> {
        Ok(Self { depth: self.depth.checked_sub(1).ok_or_else(Fault::too_deep)?, ..self })
    }

    fn id_or_raw<T: Serialize + ?Sized>(self, name: &str, contents: &T) -> Result<()> {
        let start = self.out.len();
        encode_as(&Form::Compact, contents, self.out, self.depth)?;
        let impostor = || Fault::custom(format!("the name `{name}` is reserved"));
        match (name, Token::read(&mut &self.out[start..])?) {
            (SERDE_NEWTYPE, Token::Unsigned(bits)) => {
                let id = bits.try_into().ok().and_then(EntityId::from_bits).ok_or_else(impostor)?;
                self.out.truncate(start);
                Token::Id(id).write(self.out);
            }
            (RAW_NEWTYPE, Token::Bytes(raw)) => {
                let mut input = Decoder::new(raw, self.depth);
                input.raw().and_then(|_| input.finish())?;
                let head = start..self.out.len() - raw.len();
                self.out.drain(head);
            }
            _ => return Err(impostor()),
        }
        Ok(())
    }

    /// A variant with contents is a map of one entry.
    fn variant(self, name: &str) -> Result<Self> {
        Token::Map(1).write(self.out);
        Token::Text(name).write(self.out);
        self.deeper()
    }

    #[inline]
    fn collection(self, is_map: bool, stated: usize) -> Result<Collection<'a>> {
        let start = self.out.len();
        head(is_map, stated).write(self.out);
        let head = (start..self.out.len(), stated);
        Ok(Collection { inner: self.deeper()?, is_map, head, len: 0 })
    }
}

#[inline]
fn head(is_map: bool, len: usize) -> Token<'static> {
    if is_map { Token::Map(len) } else { Token::List(len) }
}

impl Collection<'_> {
    #[inline]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.len += 1;
        encode_as(self.inner.form, value, self.inner.out, self.inner.depth)
    }

    /// Corrects the head, if the length was not known at first.
    #[inline]
    fn finish(self) -> Result<()> {
        let (span, stated) = self.head;
        if self.len != stated {
            let mut bytes = Vec::new();
            head(self.is_map, self.len).write(&mut bytes);
            self.inner.out.splice(span, bytes);
        }
        Ok(())
    }
}

/// The methods of a serializer that take no type parameter, as one line each.
macro_rules! methods {
    ($this:ident -> $Out:ty: $($method:ident($($name:tt: $Type:ty),*) => $body:expr;)*) => {$(
        #[inline]
        fn $method($this, $($name: $Type),*) -> Result<$Out> {
            $body
        }
    )*};
}

impl<'a> ser::Serializer for Encoder<'a> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Collection<'a>;
    type SerializeTuple = Collection<'a>;
    type SerializeTupleStruct = Collection<'a>;
    type SerializeTupleVariant = Collection<'a>;
    type SerializeMap = Collection<'a>;
    type SerializeStruct = Collection<'a>;
    type SerializeStructVariant = Collection<'a>;

    methods! { self -> ():
        serialize_bool(value: bool) => self.put(Token::Bool(value));
        serialize_i8(n: i8) => self.signed(n.into(), marks::SIGNED);
        serialize_i16(n: i16) => self.signed(n.into(), marks::SIGNED);
        serialize_i32(n: i32) => self.signed(n.into(), marks::SIGNED);
        serialize_i64(n: i64) => self.signed(n, marks::I64);
        serialize_i128(n: i128) => self.put(Token::signed(n));
        serialize_u8(n: u8) => self.unsigned(n.into(), marks::UNSIGNED);
        serialize_u16(n: u16) => self.unsigned(n.into(), marks::UNSIGNED);
        serialize_u32(n: u32) => self.unsigned(n.into(), marks::UNSIGNED);
        serialize_u64(n: u64) => self.unsigned(n, marks::U64);
        serialize_u128(n: u128) => self.put(Token::Unsigned(n));
        serialize_f32(x: f32) => self.put(Token::F32(x));
        serialize_f64(x: f64) => self.put(Token::F64(x));
        serialize_char(letter: char) => self.put(Token::Text(letter.encode_utf8(&mut [0; 4])));
        serialize_str(text: &str) => self.put(Token::Text(text));
        serialize_bytes(bytes: &[u8]) => self.put(Token::Bytes(bytes));
        serialize_none() => self.put(Token::Null);
        serialize_unit() => self.put(Token::Null);
        serialize_unit_struct(_: &str) => self.put(Token::Null);
        serialize_unit_variant(_: &str, _: u32, variant: &str) => self.put(Token::Text(variant));
    }

    methods! { self -> Collection<'a>:
        serialize_seq(len: Option<usize>) => self.sequence(len);
        serialize_tuple(len: usize) => self.collection(false, len);
        serialize_tuple_struct(_: &str, len: usize) => self.collection(false, len);
        serialize_map(len: Option<usize>) => self.collection(true, len.unwrap_or(0));
        serialize_struct(_: &str, len: usize) => self.collection(true, len);
        serialize_tuple_variant(_: &str, _: u32, name: &str, len: usize) =>
            self.variant(name)?.collection(false, len);
        serialize_struct_variant(_: &str, _: u32, name: &str, len: usize) =>
            self.variant(name)?.collection(true, len);
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        let Self { out, depth, form } = self.deeper()?;
        let start = out.len();
        encode_as(form, value, out, depth)?;
        if matches!(Token::read(&mut &out[start..])?, Token::Null | Token::Some) {
            Token::Some.insert(out, start);
        }
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Result<()> {
        if name == SERDE_NEWTYPE || name == RAW_NEWTYPE {
            self.id_or_raw(name, value)
        } else {
            value.serialize(self.deeper()?)
        }
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<()> {
        let mut items = items.into_iter();
        let mut list = self.sequence(exact_len(&items))?;
        if is_hashed::<I>() {
            sorted(items, |item| item, list.inner.depth).try_for_each(|item| list.item(&item))?;
        } else {
            items.try_for_each(|item| list.item(&item))?;
        }
        list.finish()
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Result<()> {
        let mut entries = entries.into_iter();
        let mut map = self.serialize_map(exact_len(&entries))?;
        let depth = map.inner.depth;
        let write = |(key, value): (K, V)| map.serialize_entry(&key, &value);
        if is_hashed::<I>() {
            sorted(entries, |(key, _)| key, depth).try_for_each(write)?;
        } else {
            entries.try_for_each(write)?;
        }
        map.finish()
    }

    fn is_human_readable(&self) -> bool {
        !matches!(self.form, Form::Compact)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<()> {
        value.serialize(self.variant(variant)?)
    }
}

macro_rules! collections {
    ($($Trait:ident::$method:ident($($key:ident)?);)*) => {$(
        impl ser::$Trait for Collection<'_> {
            type Ok = ();
            type Error = Fault;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Result<()> {
                $(Token::Text($key).write(self.inner.out);)?
                self.item(value)
            }

            #[inline]
            fn end(self) -> Result<()> {
                self.finish()
            }
        }
    )*};
}

collections! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(key);
    SerializeStructVariant::serialize_field(key);
}

impl ser::SerializeMap for Collection<'_> {
    type Ok = ();
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        encode_as(self.inner.form, key, self.inner.out, self.inner.depth)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.item(value)
    }

    fn end(self) -> Result<()> {
        self.finish()
    }
}
