//! Numbers and sets of offsets, in few bytes.

use crate::id::PAGE_LEN;
use crate::reflect::flat::Lane;
use crate::reflect::{RegistryError, Result, invalid};
use crate::storage::Mask;

/// A set of more offsets is written as a bit for each.
pub const MAX_LISTED: usize = PAGE_LEN / 8;
const AS_BITS: u8 = u8::MAX;

/// Room for any packed lane, so long that no position in it needs a check.
type Buffer = [u8; POSITIONS + 8];
const POSITIONS: usize = size_of::<Lane>();

pub fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub fn write_set(set: Mask, out: &mut Vec<u8>) {
    if set.len() <= MAX_LISTED {
        out.push(set.len() as u8);
        out.extend(set.offsets().map(|offset| offset as u8));
    } else {
        out.push(AS_BITS);
        out.extend(set.words().map(u64::to_le_bytes).as_flattened());
    }
}

/// The low `width` bits of the numbers at these offsets, one after another.
pub fn write_bits(numbers: &Lane, offsets: &[u8], width: u32, out: &mut Vec<u8>) {
    match width {
        0 => {}
        1..=14 => write_bits_by::<4>(numbers, offsets, width, out),
        15..=28 => write_bits_by::<2>(numbers, offsets, width, out),
        _ => write_bits_by::<1>(numbers, offsets, width, out),
    }
}

/// `N` numbers must fit into 56 bits.
fn write_bits_by<const N: usize>(numbers: &Lane, offsets: &[u8], width: u32, out: &mut Vec<u8>) {
    let mut buffer = [0; size_of::<Buffer>()];
    let low = u32::MAX >> (u32::BITS - width);
    let mut at = 0;
    let mut held = 0_u64;
    let mut bits = 0;
    let mut write = |offsets: &[u8]| {
        let number = |&offset: &u8| u64::from(numbers[usize::from(offset) % PAGE_LEN] & low);
        held |= offsets.iter().map(number).rfold(0, |all, it| all << width | it) << bits;
        buffer[at % POSITIONS..][..8].copy_from_slice(&held.to_le_bytes());
        bits += width * N as u32;
        (at, held, bits) = (at + bits as usize / 8, held >> (bits & !7), bits % 8);
    };
    let (whole, rest) = offsets.as_chunks::<N>();
    whole.iter().for_each(|offsets| write(offsets));
    if !rest.is_empty() {
        write(rest);
    }
    out.extend_from_slice(&buffer[..(offsets.len() * width as usize).div_ceil(8)]);
}

/// The bytes that are still to be read.
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(|| malformed("it ends early"))
    }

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

    pub fn set(&mut self) -> Result<Mask> {
        let count = self.byte()?;
        if count == AS_BITS {
            let (words, _) = self.take(PAGE_LEN / 8)?.as_chunks();
            return Ok(Mask::from_words([words[0], words[1]].map(u64::from_le_bytes)));
        }
        self.take(count.into())?.iter().try_fold(Mask::EMPTY, |set, &offset| match offset.into() {
            offset @ ..PAGE_LEN => Ok(set | Mask::only(offset)),
            _ => Err(malformed("an offset lies outside its page")),
        })
    }

    /// The inverse of [`write_bits`]. `width` is at most 32.
    pub fn bits(&mut self, numbers: &mut Lane, offsets: &[u8], width: u32) -> Result<()> {
        if width == 0 {
            return Ok(());
        }
        let mut buffer = [0; size_of::<Buffer>()];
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

#[cold]
pub fn malformed(what: &str) -> RegistryError {
    invalid(format!("a packed value is malformed: {what}"))
}
