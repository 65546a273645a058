//! The primitives of packed pages: varints, sets of offsets within a page, and bit-packed numbers.
//!
//! A *page* has room for the values of 128 entities, and an *offset* is a position in it. A `Mask`
//! is a set of offsets, and a `Lane` has one 32-bit number for each offset.

use crate::id::PAGE_LEN;
use crate::reflect::flat::Lane;
use crate::reflect::{RegistryError, Result, invalid};
use crate::storage::Mask;

/// The most offsets that a set lists, at a byte each. A larger set is shorter as a bitmap.
pub const MAX_LISTED: usize = PAGE_LEN / 8;
/// Stands in place of the count of a set that is written as a bitmap.
const BITMAP: u8 = u8::MAX;

/// The most bytes that a bit-packed lane takes. Positions are taken modulo this, which changes none
/// of them but lets the compiler drop the bounds checks.
const POSITIONS: usize = size_of::<Lane>();
/// The length of a buffer in which 8 bytes can be read or written at any position.
const BUFFER_LEN: usize = POSITIONS + 8;

/// Appends a number as unsigned LEB128: 7 bits in each byte, lowest first.
pub fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Appends a set of offsets, as a count and a list or as a bitmap.
pub fn write_set(set: Mask, out: &mut Vec<u8>) {
    if set.len() <= MAX_LISTED {
        out.push(set.len() as u8);
        out.extend(set.offsets().map(|offset| offset as u8));
    } else {
        out.push(BITMAP);
        out.extend(set.words().map(u64::to_le_bytes).as_flattened());
    }
}

/// Appends the low `width` bits of the number at each of `offsets`, padded to whole bytes.
pub fn write_bits(numbers: &Lane, offsets: &[u8], width: u32, out: &mut Vec<u8>) {
    match width {
        0 => {}
        // Take as many numbers at a time as fit into 56 bits.
        1..=14 => write_bits_by::<4>(numbers, offsets, width, out),
        15..=28 => write_bits_by::<2>(numbers, offsets, width, out),
        _ => write_bits_by::<1>(numbers, offsets, width, out),
    }
}

/// Like [`write_bits`], but takes `N` numbers at a time. They must fit into 56 bits, so that a
/// `u64` has room for them and for up to 7 bits that are left over from the previous group.
fn write_bits_by<const N: usize>(numbers: &Lane, offsets: &[u8], width: u32, out: &mut Vec<u8>) {
    let mut buffer = [0; BUFFER_LEN];
    let low = u32::MAX >> (u32::BITS - width);
    // `held` has `bits` bits that do not fill a byte yet, and that belong at byte `at`.
    let mut at = 0;
    let mut held = 0_u64;
    let mut bits = 0;
    let mut write = |offsets: &[u8]| {
        let number = |&offset: &u8| u64::from(numbers[usize::from(offset) % PAGE_LEN] & low);
        held |= offsets.iter().map(number).rfold(0, |group, next| group << width | next) << bits;
        buffer[at % POSITIONS..][..8].copy_from_slice(&held.to_le_bytes());
        bits += width * N as u32;
        // Move past the whole bytes, and keep the rest for the next group.
        at += bits as usize / 8;
        held >>= bits & !7;
        bits %= 8;
    };
    let (whole, rest) = offsets.as_chunks::<N>();
    whole.iter().for_each(|offsets| write(offsets));
    if !rest.is_empty() {
        write(rest);
    }
    out.extend_from_slice(&buffer[..(offsets.len() * width as usize).div_ceil(8)]);
}

/// The unread bytes of a block's packed pages. They are not trusted, so every read can fail.
pub struct PackedInput<'a>(pub &'a [u8]);

impl<'a> PackedInput<'a> {
    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(|| malformed("it ends early"))
    }

    /// Reads what [`write_varint`] wrote.
    #[inline]
    pub fn varint(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(malformed("a number is too long"))
    }

    /// Reads what [`write_set`] wrote.
    pub fn set(&mut self) -> Result<Mask> {
        let count = self.byte()?;
        if count == BITMAP {
            let (words, _) = self.take(PAGE_LEN / 8)?.as_chunks();
            return Ok(Mask::from_words([words[0], words[1]].map(u64::from_le_bytes)));
        }
        self.take(count.into())?.iter().try_fold(Mask::EMPTY, |set, &offset| match offset.into() {
            offset @ ..PAGE_LEN => Ok(set | Mask::only(offset)),
            _ => Err(malformed("an offset lies outside its page")),
        })
    }

    /// Reads what [`write_bits`] wrote, into `numbers` at `offsets`. `width` must be at most 32.
    pub fn bits(&mut self, numbers: &mut Lane, offsets: &[u8], width: u32) -> Result<()> {
        if width == 0 {
            return Ok(());
        }
        let mut buffer = [0; BUFFER_LEN];
        let low = u32::MAX >> (u32::BITS - width);
        let packed = self.take((offsets.len() * width as usize).div_ceil(8))?;
        buffer[..packed.len()].copy_from_slice(packed);
        for (&offset, bit) in offsets.iter().zip((0..).map(|rank| rank * width as usize)) {
            let held = buffer[bit / 8 % POSITIONS..].first_chunk().expect("there is room");
            numbers[usize::from(offset) % PAGE_LEN] =
                (u64::from_le_bytes(*held) >> (bit % 8)) as u32 & low;
        }
        Ok(())
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| malformed("it ends early"))
    }
}

/// An error for packed data that is invalid.
#[cold]
pub fn malformed(what: &str) -> RegistryError {
    invalid(format!("a packed value is malformed: {what}"))
}
