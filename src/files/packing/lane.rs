//! One word of each value of a page, from block to block: predicted, and its errors bit-packed.
//!
//! All arithmetic wraps, on the bits of a word. So it is exact for floats too, and a float that
//! moves steadily is, between two powers of two, an integer that does.

use std::array;

use super::bits::{Input, MOST_LISTED, malformed, write_bits, write_set, write_varint};
use crate::id::PAGE_LEN;
use crate::reflect::Result;
use crate::reflect::flat::Lane;
use crate::storage::{ByteList, Mask};

/// In place of a lane's first byte: nothing follows, and nothing about the lane changes.
pub const UNCHANGED: u8 = u8::MAX;
pub const ZEROS: Lane = [0; PAGE_LEN];
const WIDTH_BITS: u32 = 6;

/// What the change of a word is expected to be.
#[derive(Clone, Copy, PartialEq)]
enum Predictor {
    None,
    /// The same as last time.
    Steady,
    /// Larger than last time by as much as that was larger than the time before.
    Accelerating,
    /// The same as that of the value before it in the page.
    Neighbour,
}

const PREDICTORS: [Predictor; 4] =
    [Predictor::None, Predictor::Steady, Predictor::Accelerating, Predictor::Neighbour];

/// The values that a page has in a block.
pub struct Members {
    mask: Mask,
    offsets: ByteList,
    /// All ones for each value.
    present: Lane,
    /// The same for those that were there before, unless there are none.
    settled: Option<Lane>,
}

impl Members {
    pub fn new(mask: Mask, fresh: Mask) -> Self {
        let settled = Some(mask & !fresh).filter(|it| !it.is_empty()).map(spread);
        Self { mask, offsets: mask.to_list(), present: spread(mask), settled }
    }
}

/// A lane as it stands, and how it got there.
pub struct Track {
    pub words: Lane,
    /// The last change of each word, and the one before it. `None` while all are zero.
    motion: Option<Box<[Lane; 2]>>,
}

impl Default for Track {
    fn default() -> Self {
        Self { words: ZEROS, motion: None }
    }
}

impl Track {
    /// Writes and makes a change, which is zero wherever there is no value.
    pub fn pack(&mut self, change: &Lane, members: &Members, out: &mut Vec<u8>) {
        use Predictor::*;

        let rivals: &[_] =
            if self.motion.is_some() { &[Steady, Accelerating] } else { &[Neighbour] };
        let mut best = (None, Errors::new(*change));
        for &predictor in rivals {
            let errors = Errors::new(self.errors(predictor, change, members));
            if errors.total_bits < best.1.total_bits {
                best = (predictor, errors);
            }
        }
        let (predictor, errors) = (best.0, &best.1);
        let width = errors.best_width(members.offsets.len());
        let numbers = each(|at| errors.words[at] << 1 ^ (errors.words[at] as i32 >> 31) as u32);
        let wider = if width == u32::BITS {
            Mask::EMPTY
        } else {
            nonzero(&each(|at| numbers[at] >> width))
        };

        out.push((predictor as u8) << WIDTH_BITS | width as u8);
        write_bits(&numbers, &members.offsets, width, out);
        write_set(wider, out);
        wider.offsets().for_each(|at| write_varint((numbers[at] >> width).into(), out));
        self.advance(change, members);
    }

    /// Reads and makes a change, and adds the bits that it sets to `changed`.
    pub fn unpack(
        &mut self,
        input: &mut Input,
        members: &Members,
        changed: &mut Lane,
    ) -> Result<()> {
        let first = input.byte()?;
        if first == UNCHANGED {
            return Ok(());
        }
        let predictor = PREDICTORS[usize::from(first >> WIDTH_BITS)];
        let (width, mut numbers) = (u32::from(first) % (1 << WIDTH_BITS), ZEROS);
        if width > u32::BITS {
            return Err(malformed("a lane is wider than a word"));
        }
        input.bits(&mut numbers, &members.offsets, width)?;
        for &offset in (input.set()? & members.mask).to_list().iter() {
            numbers[usize::from(offset) % PAGE_LEN] |= (input.varint()? << width) as u32;
        }
        let expected = self.expected(predictor, members);
        let error = |at: usize| numbers[at] >> 1 ^ (numbers[at] & 1).wrapping_neg();
        let mut change = each(|at| expected[at].wrapping_add(error(at)));
        if predictor == Predictor::Neighbour {
            let mut before = 0_u32;
            for &offset in members.offsets.iter() {
                before = before.wrapping_add(change[usize::from(offset) % PAGE_LEN]);
                change[usize::from(offset) % PAGE_LEN] = before;
            }
        }
        (0..PAGE_LEN).for_each(|at| changed[at] |= change[at]);
        self.advance(&change, members);
        Ok(())
    }

    #[inline]
    fn errors(&self, predictor: Predictor, change: &Lane, members: &Members) -> Lane {
        if predictor != Predictor::Neighbour {
            let expected = self.expected(predictor, members);
            return each(|at| change[at].wrapping_sub(expected[at]));
        }
        let (mut errors, mut before) = (ZEROS, 0);
        for at in members.offsets.iter().map(|&offset| usize::from(offset) % PAGE_LEN) {
            (errors[at], before) = (change[at].wrapping_sub(before), change[at]);
        }
        errors
    }

    /// What the lane's own past predicts.
    #[inline]
    fn expected(&self, predictor: Predictor, Members { present, .. }: &Members) -> Lane {
        match (predictor, self.motion.as_deref()) {
            (Predictor::Steady, Some([last, _])) => each(|at| last[at] & present[at]),
            (Predictor::Accelerating, Some([last, earlier])) => {
                each(|at| (last[at] << 1).wrapping_sub(earlier[at]) & present[at])
            }
            _ => ZEROS,
        }
    }

    /// The arrival of a value is no motion, and one that starts to move is taken to do so steadily.
    #[inline]
    fn advance(&mut self, change: &Lane, members: &Members) {
        (0..PAGE_LEN).for_each(|at| self.words[at] = self.words[at].wrapping_add(change[at]));
        let Some(settled) = &members.settled else { return self.motion = None };
        let [last, earlier] = &mut **self.motion.get_or_insert_with(|| Box::new([ZEROS; 2]));
        for at in 0..PAGE_LEN {
            earlier[at] = if last[at] == 0 { change[at] } else { last[at] } & settled[at];
            last[at] = change[at] & settled[at];
        }
    }
}

/// How far a prediction is off.
struct Errors {
    words: Lane,
    /// About how many bits they need together.
    total_bits: u32,
}

impl Errors {
    #[inline]
    fn new(words: Lane) -> Self {
        Self { total_bits: words.iter().map(|&it| bits_needed(it)).sum(), words }
    }

    /// The width at which so many take the fewest bytes, those that are wider included.
    fn best_width(&self, count: usize) -> u32 {
        let needed: [u8; PAGE_LEN] = array::from_fn(|at| bits_needed(self.words[at]) as u8);
        let most = needed.iter().fold(0, |most, &it| most.max(it)).min(u32::BITS as u8);
        let (mut varint_bytes, mut best) = ([0; 40], (count * usize::from(most), most));
        for width in (0..most).rev() {
            let wider = usize::from(needed.iter().fold(0_u8, |n, &it| n + u8::from(it > width)));
            let at = usize::from(width);
            varint_bytes[at] = wider + varint_bytes[at + 7];
            best = best.min((count * at + 8 * (wider.min(MOST_LISTED) + varint_bytes[at]), width));
        }
        best.1.into()
    }
}

/// Counts the bits of an error and its sign, but may say one too many for a large one. It reads the
/// exponent of a float, since the default x86 target cannot count zeros in vectors.
#[inline]
fn bits_needed(error: u32) -> u32 {
    let exponent = |x: f32| x.to_bits() >> (f32::MANTISSA_DIGITS - 1) & 0xFF;
    exponent(error as i32 as f32 + 0.25) - exponent(0.25)
}

#[inline(always)]
pub fn each(word: impl Fn(usize) -> u32) -> Lane {
    let mut lane = ZEROS;
    (0..PAGE_LEN).for_each(|at| lane[at] = word(at));
    lane
}

/// Each bit of a word by itself. Comparing with these vectorises, where shifting does not.
const BITS: [u32; 32] = {
    let (mut bits, mut at) = ([0; 32], 0);
    while at < 32 {
        (bits[at], at) = (1 << at, at + 1);
    }
    bits
};

/// All ones at the offsets of a mask.
pub fn spread(mask: Mask) -> Lane {
    let mut lane = ZEROS;
    for (quarter, words) in lane.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        let bits = (mask.words()[quarter / 2] >> (32 * (quarter % 2))) as u32;
        (0..32).for_each(|at| words[at] = if bits & BITS[at] == 0 { 0 } else { u32::MAX });
    }
    lane
}

/// The offsets at which a lane is not zero.
pub fn nonzero(lane: &Lane) -> Mask {
    let mut mask = [0; 2];
    for (quarter, words) in lane.as_chunks::<32>().0.iter().enumerate() {
        let bits = (0..32).fold(0, |bits, at| bits | if words[at] == 0 { 0 } else { BITS[at] });
        mask[quarter / 2] |= u64::from(bits) << (32 * (quarter % 2));
    }
    Mask::from_words(mask)
}
