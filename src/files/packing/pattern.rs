//! Patterns: the CBOR encoding that all values of one shape have in common.
//!
//! Values have the same *shape* if they have the same fields, variants and lengths. A pattern has a
//! *hole* wherever the values have a number, a boolean or an id. A recording stores only the 32-bit
//! *words* of each value, and filling the holes from them gives the value's ordinary encoding.

use std::ops::Range;

use super::bits::malformed;
use crate::id::{EntityId, GENERATION_BITS};
use crate::reflect::Result;
use crate::reflect::cbor::{Decoder, Token, marks};
use crate::reflect::flat::MAX_WORDS;

/// The longest pattern that the file format allows.
const MAX_BYTES: usize = 2048;

/// A parsed pattern.
pub struct Pattern {
    /// One CBOR value, with a placeholder for each hole.
    bytes: Box<[u8]>,
    /// The holes in order, each with the range of `bytes` between the previous hole and itself.
    holes: Vec<(Range<usize>, Hole)>,
    /// Where the bytes after the last hole begin.
    rest: usize,
    /// How many words fill the holes.
    pub words: usize,
}

/// What a hole is filled with. The first four kinds take one word, and the others take two.
#[derive(Clone, Copy)]
enum Hole {
    Bool,
    Unsigned,
    Signed,
    F32,
    U64,
    I64,
    F64,
    Id,
}

impl Pattern {
    /// Finds the holes. Fails if `bytes` are malformed, nest deeper than `depth` or exceed a limit
    /// of the format.
    pub fn parse(bytes: &[u8], depth: usize) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(malformed("a shape is too long"));
        }
        // Check the bytes first, since `Token::take` panics on malformed input.
        let mut input = Decoder::new(bytes, depth);
        input.raw().and_then(|_| input.finish())?;

        let mut pattern = Self { bytes: bytes.into(), holes: Vec::new(), rest: 0, words: 0 };
        let mut left = bytes;
        while !left.is_empty() {
            let start = bytes.len() - left.len();
            // The value of an integer placeholder tells the type of the integer.
            let (hole, words) = match Token::take(&mut left) {
                Token::Bool(_) => (Hole::Bool, 1),
                Token::Unsigned(marks::UNSIGNED) => (Hole::Unsigned, 1),
                Token::Negative(marks::SIGNED) => (Hole::Signed, 1),
                Token::F32(_) => (Hole::F32, 1),
                Token::Unsigned(marks::U64) => (Hole::U64, 2),
                Token::Negative(marks::I64) => (Hole::I64, 2),
                Token::F64(_) => (Hole::F64, 2),
                Token::Id(_) => (Hole::Id, 2),
                _ => continue,
            };
            pattern.holes.push((pattern.rest..start, hole));
            pattern.rest = bytes.len() - left.len();
            pattern.words += words;
        }
        if pattern.words > MAX_WORDS {
            return Err(malformed("a shape has too many numbers"));
        }
        Ok(pattern)
    }

    /// What one value counts against the limit on decompressed bytes: the pattern's length, and for
    /// each word the word itself and its last two changes, which are kept for prediction. One extra
    /// word holds the number of the pattern.
    pub fn weight(&self) -> usize {
        self.bytes.len() + size_of::<[u32; 3]>() * (1 + self.words)
    }

    /// Appends the encoding of one value. Each call of `word` must give its next word.
    #[inline]
    pub fn fill(&self, mut word: impl FnMut() -> u32, out: &mut Vec<u8>) -> Result<()> {
        for (before, hole) in &self.holes {
            if !before.is_empty() {
                out.extend_from_slice(&self.bytes[before.clone()]);
            }
            let low = word();
            let mut wide = || u64::from(word()) << 32 | u64::from(low);
            match hole {
                Hole::Bool => Token::Bool(low != 0).write(out),
                Hole::Unsigned => Token::Unsigned(low.into()).write(out),
                Hole::Signed => Token::signed((low as i32).into()).write(out),
                Hole::F32 => Token::F32(f32::from_bits(low)).write(out),
                Hole::U64 => Token::Unsigned(wide().into()).write(out),
                Hole::I64 => Token::signed((wide() as i64).into()).write(out),
                Hole::F64 => Token::F64(f64::from_bits(wide())).write(out),
                Hole::Id => {
                    // An id is packed with its bits rotated, so that its index is the low word.
                    let id = EntityId::from_bits(wide().rotate_left(GENERATION_BITS));
                    Token::Id(id.ok_or_else(|| malformed("its bits are no id"))?).write(out);
                }
            }
        }
        if self.rest < self.bytes.len() {
            out.extend_from_slice(&self.bytes[self.rest..]);
        }
        Ok(())
    }
}
