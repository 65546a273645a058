//! Reads and writes CBOR tokens. A *token* is a scalar, or the header of a list or a map.
//!
//! Every token begins with a *head*: a byte whose top three bits are the major type, and whose low
//! five bits are either a small number or the size of a number that follows.

use super::{CborError, Result};
use crate::id::EntityId;

// The major types.
const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const BYTES: u8 = 2;
const TEXT: u8 = 3;
const LIST: u8 = 4;
const MAP: u8 = 5;
const TAG: u8 = 6;

// The first bytes of simple values and floats, which have major type 7.
const FALSE: u8 = 0xF4;
const TRUE: u8 = 0xF5;
pub const NULL: u8 = 0xF6;
pub const F32: u8 = 0xFA;
pub const F64: u8 = 0xFB;

// CBOR's standard tags for integers of over 64 bits.
const BIG_UNSIGNED_TAG: u64 = 2;
const BIG_NEGATIVE_TAG: u64 = 3;
// Stillframe's own tags.
const ID_TAG: u64 = 51_001;
const SOME_TAG: u64 = 51_002;

/// A scalar, or the header of a value whose contents follow as further tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Null,
    Bool(bool),
    Unsigned(u128),
    /// An integer below zero.
    Negative(i128),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Id(EntityId),
    /// Wraps the next value in `Some`. It is only written before `Null` or another `Some`, where
    /// the option would otherwise be lost.
    Some,
    /// The header of a list with this many items.
    List(usize),
    /// The header of a map with this many entries, each a key followed by its value.
    Map(usize),
}

impl<'a> Token<'a> {
    /// The token for an integer of either sign.
    #[inline]
    pub fn signed(n: i128) -> Self {
        u128::try_from(n).map_or(Self::Negative(n), Self::Unsigned)
    }

    /// Appends the token's encoding to `out`.
    #[inline(always)]
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(NULL),
            Self::Bool(value) => out.push(if value { TRUE } else { FALSE }),
            Self::Unsigned(n) => write_integer(out, UNSIGNED, BIG_UNSIGNED_TAG, n),
            Self::Negative(n) => write_integer(out, NEGATIVE, BIG_NEGATIVE_TAG, !n as u128),
            Self::F32(x) => {
                let [a, b, c, d] = x.to_be_bytes();
                out.extend_from_slice(&[F32, a, b, c, d]);
            }
            Self::F64(x) => write_marked(out, F64, &x.to_be_bytes()),
            Self::Text(text) => write_string(out, TEXT, text.as_bytes()),
            Self::Bytes(bytes) => write_string(out, BYTES, bytes),
            Self::Id(id) => {
                write_head(out, TAG, ID_TAG);
                write_head(out, UNSIGNED, id.to_bits());
            }
            Self::Some => write_head(out, TAG, SOME_TAG),
            Self::List(len) => write_head(out, LIST, len as u64),
            Self::Map(len) => write_head(out, MAP, len as u64),
        }
    }

    /// Reads a token from the front of `input`. Fails if it is malformed, or states a length
    /// greater than the number of bytes left.
    #[inline(always)]
    pub fn read(input: &mut &'a [u8]) -> Result<Self> {
        let (first, argument) = read_head(input)?;
        Ok(match (first >> 5, first) {
            (UNSIGNED, _) => Self::Unsigned(argument.into()),
            (NEGATIVE, _) => Self::Negative(!i128::from(argument)),
            (BYTES, _) => Self::Bytes(take(input, argument)?),
            (TEXT, _) => match str::from_utf8(take(input, argument)?) {
                Ok(text) => Self::Text(text),
                Err(_) => return Err(CborError::malformed("text is not UTF-8")),
            },
            // Each item takes at least one byte. Check that against a copy of `input`, so that
            // nothing is consumed.
            (LIST, _) => Self::List(take(&mut &**input, argument)?.len()),
            (MAP, _) => Self::Map(take(&mut &**input, argument)?.len()),
            (TAG, _) => return Self::read_tagged(input, argument),
            (_, FALSE | TRUE) => Self::Bool(first == TRUE),
            (_, NULL) => Self::Null,
            (_, F32) => Self::F32(f32::from_bits(argument as u32)),
            (_, F64) => Self::F64(f64::from_bits(argument)),
            _ => return Err(CborError::malformed("an unknown simple value")),
        })
    }

    /// Like [`read`](Self::read), for bytes that are known to be well formed. Panics otherwise.
    #[inline]
    pub fn take(input: &mut &'a [u8]) -> Self {
        Self::read(input).expect("the value is well formed")
    }

    /// The tokens of bytes that are known to be well formed.
    pub fn all(mut input: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || (!input.is_empty()).then(|| Self::take(&mut input)))
    }

    /// Splits one whole value, with its contents, off the front of well-formed `input`.
    pub fn take_value(input: &mut &'a [u8]) -> &'a [u8] {
        let start = *input;
        let mut pending = 1;
        while pending > 0 {
            pending = pending - 1 + Self::take(input).parts();
        }
        &start[..start.len() - input.len()]
    }

    /// Splits one entry of a map off the front of well-formed `input`: the key, and then the value.
    pub fn take_entry(input: &mut &'a [u8]) -> (&'a [u8], &'a [u8]) {
        (Self::take_value(input), Self::take_value(input))
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Unsigned(_) | Self::Negative(_) | Self::F32(_) | Self::F64(_))
    }

    /// How many values follow this token as its contents. The keys of a map count as values.
    pub fn parts(self) -> usize {
        match self {
            Self::Some => 1,
            Self::List(len) => len,
            Self::Map(len) => 2 * len,
            _ => 0,
        }
    }

    /// Inserts the token at `start`, in front of contents that have already been written.
    pub fn insert(self, out: &mut Vec<u8>, start: usize) {
        let end = out.len();
        self.write(out);
        let len = out.len() - end;
        out[start..].rotate_right(len);
    }

    /// Reads the rest of a token whose tag has just been read.
    fn read_tagged(input: &mut &'a [u8], tag: u64) -> Result<Self> {
        if tag == SOME_TAG {
            return Ok(Self::Some);
        }
        let (first, argument) = read_head(input)?;
        let token = match (tag, first >> 5) {
            (ID_TAG, UNSIGNED) => EntityId::from_bits(argument).map(Self::Id),
            (BIG_UNSIGNED_TAG | BIG_NEGATIVE_TAG, BYTES) if argument <= 16 => {
                let n = take(input, argument)?.iter().fold(0, |n, &byte| n << 8 | u128::from(byte));
                match tag {
                    BIG_UNSIGNED_TAG => Some(Self::Unsigned(n)),
                    _ => i128::try_from(n).ok().map(|n| Self::Negative(!n)),
                }
            }
            _ => None,
        };
        token.ok_or_else(|| CborError::malformed("an unknown tag, or a wrong value in one"))
    }
}

/// Writes a head, with `argument` in the fewest bytes that hold it.
#[inline]
fn write_head(out: &mut Vec<u8>, major: u8, argument: u64) {
    let major = major << 5;
    let bytes = argument.to_be_bytes();
    match argument {
        0..24 => out.push(major | argument as u8),
        24..=0xFF => write_marked(out, major | 24, &bytes[7..]),
        0x100..=0xFFFF => write_marked(out, major | 25, &bytes[6..]),
        0x1_0000..=0xFFFF_FFFF => write_marked(out, major | 26, &bytes[4..]),
        _ => write_marked(out, major | 27, &bytes),
    }
}

/// Writes the byte `first`, which says what follows, and then `rest`.
#[inline(always)]
fn write_marked(out: &mut Vec<u8>, first: u8, rest: &[u8]) {
    out.push(first);
    out.extend_from_slice(rest);
}

/// Writes text or a byte string: a head with the length, and then the bytes.
#[inline]
fn write_string(out: &mut Vec<u8>, major: u8, bytes: &[u8]) {
    write_head(out, major, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Writes `n`, as a byte string under `big_tag` if it needs more than 64 bits. CBOR stores a
/// negative integer `x` as `-1 - x`, which is `!x`, so the caller passes that.
#[inline]
fn write_integer(out: &mut Vec<u8>, major: u8, big_tag: u64, n: u128) {
    if let Ok(n) = u64::try_from(n) {
        write_head(out, major, n);
    } else {
        write_head(out, TAG, big_tag);
        write_string(out, BYTES, &n.to_be_bytes()[n.leading_zeros() as usize / 8..]);
    }
}

/// Reads a head. Returns its first byte, and the number that is in that byte or follows it.
#[inline(always)]
fn read_head(input: &mut &[u8]) -> Result<(u8, u64)> {
    let [first] = take_array(input)?;
    let argument = match first & 31 {
        small @ 0..24 => small.into(),
        24 => u8::from_be_bytes(take_array(input)?).into(),
        25 => u16::from_be_bytes(take_array(input)?).into(),
        26 => u32::from_be_bytes(take_array(input)?).into(),
        27 => u64::from_be_bytes(take_array(input)?),
        _ => return Err(CborError::malformed("an indefinite length")),
    };
    Ok((first, argument))
}

#[inline(always)]
fn take_array<const N: usize>(input: &mut &[u8]) -> Result<[u8; N]> {
    let (front, rest) =
        input.split_first_chunk().ok_or_else(|| CborError::malformed("it ends early"))?;
    *input = rest;
    Ok(*front)
}

/// Splits `len` bytes off the front of `input`, or fails if there are fewer.
#[inline(always)]
fn take<'a>(input: &mut &'a [u8], len: u64) -> Result<&'a [u8]> {
    let front = usize::try_from(len).ok().and_then(|len| input.split_off(..len));
    front.ok_or_else(|| CborError::malformed("a length reaches past the end"))
}
