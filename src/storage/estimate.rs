//! Estimates what a value owns on the heap, from its `Debug` text.
//!
//! `Debug` is the only way that every component offers to see its strings and collections. It does
//! not show how wide a number is, so the estimate leans high, for the sake of limits.

use std::fmt::{self, Debug, Write};

/// What a number or a unit variant counts as, where the type does not tell. A list of `u64`s is
/// then underestimated by a quarter, and a list of bytes is overestimated six times.
const USUAL_NUMBER_BYTES: usize = 6;
/// What a `None` counts as. It takes the room of the value that it lacks, which is seldom small.
const USUAL_OPTION_BYTES: usize = 16;
/// However few entries a map or a set has, it has room for about so many.
const LEAST_TABLE_ENTRIES: usize = 8;
/// No number of 32 bits is printed longer than this, apart from floats with a sign or an exponent.
const LONGEST_NARROW_NUMBER: usize = 10;
/// Each item of a list is as large as the largest variant. One that is larger by more than this is
/// taken to lie in a `Box`.
const MOST_PADDING: usize = 256;
/// Formatting recurses, so it is stopped at this depth.
const MOST_NESTING: usize = 256;
/// So many bytes of a value's collections identify their contents.
const IDENTIFYING_BYTES: usize = 1024;
const HEADER_BYTES: usize = size_of::<Vec<u8>>();
const SLICE_POINTER_BYTES: usize = size_of::<&[u8]>();

/// What the compiler tells about a type.
#[derive(Clone, Copy)]
pub struct Layout {
    size: usize,
    number_bytes: usize,
    is_arc: bool,
    is_box: bool,
}

impl Layout {
    pub fn new(type_name: &str, size: usize) -> Self {
        let number_bytes = widest_number(type_name).unwrap_or(USUAL_NUMBER_BYTES);
        let is_arc = type_name.starts_with("alloc::sync::Arc<");
        let is_box = type_name.contains("alloc::boxed::Box<") && !type_name.contains("Arc<");
        Self { size, number_bytes, is_arc, is_box }
    }
}

/// The size of the widest number in a type such as `Vec<(u8, f32)>`. `None` if it has a type whose
/// name does not tell its fields.
fn widest_number(type_name: &str) -> Option<usize> {
    let names =
        type_name.split(|letter: char| !(letter.is_alphanumeric() || ":_".contains(letter)));
    let width = |name: &str| match name {
        "u8" | "i8" | "bool" | "str" | "" => Some(1),
        "u16" | "i16" => Some(2),
        "u32" | "i32" | "f32" | "char" => Some(4),
        "u64" | "i64" | "f64" | "usize" | "isize" => Some(8),
        "u128" | "i128" => Some(16),
        _ => (name.starts_with("alloc::") || name.starts_with("std::collections::")).then_some(1),
    };
    names.map(width).try_fold(1, |widest, width| Some(width?.max(widest)))
}

pub struct Estimate {
    /// The bytes that the value owns, beside its own size.
    pub bytes: usize,
    /// How much text was read. Reading takes a few nanoseconds for each byte of it.
    pub text_len: usize,
    /// Whether the text went on past the limit, so that `bytes` is too low.
    pub is_cut: bool,
    /// If the value is too small for what it shows, that lies behind a pointer, which is often an
    /// `Arc`. This is then a hash of how its collections begin.
    pub pointee: Option<u64>,
    /// A hash of all the text within its collections.
    pub contents: u64,
}

impl Estimate {
    /// Reads until the text is longer than `most_text`.
    pub fn of(value: &dyn Debug, layout: Layout, most_text: usize) -> Self {
        let mut reader =
            Reader { number_bytes: layout.number_bytes, most_text, ..Reader::default() };
        // An error only ends the text early.
        _ = write!(reader, "{value:?}");
        reader.end_word();
        while !reader.outer.is_empty() {
            reader.close();
        }
        Self {
            bytes: (reader.level.item + reader.owned).saturating_sub(layout.size),
            text_len: reader.text_len,
            is_cut: reader.text_len > most_text,
            pointee: (layout.is_arc || !layout.is_box && reader.least_size > layout.size)
                .then_some(reader.beginning),
            contents: reader.contents,
        }
    }
}

/// One step of the hash FNV-1a. It is quick for the pieces of a few bytes that `Debug` writes.
fn mix(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
}

/// What lies between two brackets.
#[derive(Clone, Copy, Default, PartialEq)]
enum Brackets {
    /// A struct or a tuple, whose fields lie in their parent.
    #[default]
    Fields,
    List,
    /// A map or a set.
    Table,
}

#[derive(Default)]
struct Level {
    brackets: Brackets,
    /// The size so far of the item that is being read, or of all the fields.
    item: usize,
    count: usize,
    total: usize,
    largest: usize,
}

#[derive(Default)]
struct Reader {
    number_bytes: usize,
    most_text: usize,
    text_len: usize,
    level: Level,
    outer: Vec<Level>,
    /// How many of the open brackets are those of collections.
    collections: usize,
    /// The bytes of the collections and strings that have ended.
    owned: usize,
    /// A lower bound on the size of all that lies outside collections.
    least_size: usize,
    /// A hash of the text within collections and strings.
    contents: u64,
    contents_len: usize,
    /// A hash of about the first [`IDENTIFYING_BYTES`] of that text.
    beginning: u64,
    /// The length of the number or the name that is being read.
    word_len: usize,
    word_is_number: bool,
    /// The mark that will end the string or the `char` that is being read.
    quote: Option<u8>,
    is_escaped: bool,
}

impl Write for Reader {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text_len += text.len();
        if self.text_len > self.most_text || self.outer.len() > MOST_NESTING {
            return Err(fmt::Error);
        }
        if self.collections > 0 || self.quote.is_some() {
            self.contents = text.bytes().fold(self.contents, mix);
            if self.contents_len < IDENTIFYING_BYTES {
                self.beginning = text.bytes().take(IDENTIFYING_BYTES).fold(self.beginning, mix);
            }
            self.contents_len += text.len();
        }
        if text == "None" && self.quote.is_none() && self.number_bytes == USUAL_NUMBER_BYTES {
            self.add_field(USUAL_OPTION_BYTES, 0);
            return Ok(());
        }
        text.bytes().for_each(|byte| self.read(byte));
        Ok(())
    }
}

impl Reader {
    #[inline]
    fn read(&mut self, byte: u8) {
        if let Some(quote) = self.quote {
            self.quote = (byte != quote || self.is_escaped).then_some(quote);
            self.is_escaped = byte == b'\\' && !self.is_escaped;
            self.owned += usize::from(self.quote.is_some() && !self.is_escaped);
            return;
        }
        match byte {
            b' ' => {}
            b',' => self.end_item(),
            // A number before a colon is a key. A name is that of a field, and takes no room.
            b':' if self.word_is_number => self.end_word(),
            b':' => self.word_len = 0,
            b'"' => {
                self.quote = Some(byte);
                self.add_field(HEADER_BYTES, SLICE_POINTER_BYTES);
            }
            b'\'' => {
                self.quote = Some(byte);
                self.add_field(size_of::<char>(), 1);
            }
            b'(' => self.open(Brackets::Fields),
            b'[' => self.open(Brackets::List),
            // A struct has its name before the brace.
            b'{' if self.word_len > 0 => self.open(Brackets::Fields),
            b'{' => self.open(Brackets::Table),
            b')' | b']' | b'}' => self.close(),
            _ => {
                if self.word_len == 0 {
                    self.word_is_number = byte.is_ascii_digit() || byte == b'-';
                }
                self.word_len += 1;
            }
        }
    }

    fn add_field(&mut self, likely_size: usize, least_size: usize) {
        self.level.item += likely_size;
        if self.collections == 0 {
            self.least_size += least_size;
        }
    }

    fn end_word(&mut self) {
        let len = std::mem::take(&mut self.word_len);
        let is_wide = self.word_is_number && len > LONGEST_NARROW_NUMBER;
        if is_wide && self.number_bytes == USUAL_NUMBER_BYTES {
            self.add_field(size_of::<u64>().max(len / 2), 1);
        } else if len > 0 {
            self.add_field(self.number_bytes, self.word_is_number.into());
        }
        self.word_is_number = false;
    }

    fn end_item(&mut self) {
        self.end_word();
        let level = &mut self.level;
        if level.brackets != Brackets::Fields && level.item > 0 {
            level.count += 1;
            level.total += level.item;
            level.largest = level.largest.max(std::mem::take(&mut level.item));
        }
    }

    fn open(&mut self, brackets: Brackets) {
        // The word before a bracket is the name of a type or a variant.
        self.word_len = 0;
        self.collections += usize::from(brackets != Brackets::Fields);
        let inner = Level { brackets, ..Level::default() };
        self.outer.push(std::mem::replace(&mut self.level, inner));
    }

    fn close(&mut self) {
        self.end_item();
        let Some(outer) = self.outer.pop() else { return };
        let inner = std::mem::replace(&mut self.level, outer);
        if inner.brackets == Brackets::Fields {
            self.level.item += inner.item;
            return;
        }
        self.collections -= 1;
        let padded = inner.total.saturating_add(inner.count.saturating_mul(MOST_PADDING));
        let items = inner.count.saturating_mul(inner.largest).min(padded);
        // Hash tables and B-trees are about half full.
        self.owned += match inner.brackets {
            Brackets::Table => (2 * items).max(LEAST_TABLE_ENTRIES * inner.largest),
            _ => items,
        };
        // A short list may be an array.
        self.add_field(HEADER_BYTES, inner.count.min(SLICE_POINTER_BYTES));
    }
}
