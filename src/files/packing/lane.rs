//! One word of each value of a page, from block to block: predicted, and its errors bit-packed.
//!
//! All arithmetic wraps, on the bits of a word. So it is exact for floats too, and a float that
//! moves steadily is, between two powers of two, an integer that does.

use super::bits::{Input, MAX_LISTED, malformed, write_bits, write_set, write_varint};
use crate::id::PAGE_LEN;
use crate::reflect::Result;
use crate::reflect::flat::Lane;
use crate::storage::{ByteList, Mask};

/// In place of a lane's first byte: nothing follows, and nothing about the lane changes.
pub const UNCHANGED: u8 = u8::MAX;
pub const ZEROS: Lane = [0; PAGE_LEN];
const WIDTH_BITS: u32 = 6;
const PLAN_USES: u8 = 8;
/// How many more errors may be wider than when a plan was made.
const MORE_WIDER: usize = 8;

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
    /// Only a writer has one.
    plan: Option<Plan>,
}

/// How to pack a lane. Choosing takes longer than packing, so a choice that comes out as it did
/// before serves for several blocks.
#[derive(Clone, Copy)]
struct Plan {
    predictor: Predictor,
    width: u32,
    /// If more errors than this are wider, it no longer suits.
    most_wider: usize,
    uses_left: u8,
}

impl Default for Track {
    fn default() -> Self {
        Self { words: ZEROS, motion: None, plan: None }
    }
}

impl Track {
    /// Writes and makes a change, which is zero wherever there is no value.
    pub fn pack(&mut self, change: &Lane, members: &Members, out: &mut Vec<u8>) {
        let mut errors = ZEROS;
        let mut follow = |plan: Plan| {
            self.errors(plan.predictor, change, members, &mut errors);
            (plan, Mask::from_fn(|at| errors[at] & u32::MAX.unbounded_shl(plan.width) != 0))
        };
        let kept = self.plan.filter(|plan| plan.uses_left > 0).map(&mut follow);
        let kept = kept.filter(|(plan, wider)| wider.len() <= plan.most_wider);
        let (plan, wider) = kept.unwrap_or_else(|| follow(self.choose(change, members)));
        self.plan = self.motion.is_some().then(|| Plan { uses_left: plan.uses_left - 1, ..plan });

        out.push((plan.predictor as u8) << WIDTH_BITS | plan.width as u8);
        write_bits(&errors, &members.offsets, plan.width, out);
        write_set(wider, out);
        wider.offsets().for_each(|at| write_varint((errors[at] >> plan.width).into(), out));
        self.advance(change, members);
    }

    fn choose(&self, change: &Lane, members: &Members) -> Plan {
        use Predictor::*;

        let rivals: &[_] =
            if self.motion.is_some() { &[None, Steady, Accelerating] } else { &[None, Neighbour] };
        let mut errors = ZEROS;
        let widths = rivals.iter().map(|&predictor| {
            self.errors(predictor, change, members, &mut errors);
            (predictor, Widths::of(&errors))
        });
        let (predictor, widths) = widths.min_by_key(|it| it.1.total()).expect("there are rivals");
        let width = widths.best(members.offsets.len());
        let is_settled = self.plan.is_some_and(|last| last.width.abs_diff(width.into()) <= 1);
        Plan {
            predictor,
            width: width.into(),
            most_wider: widths.over(width) + MORE_WIDER,
            uses_left: if is_settled { PLAN_USES } else { 1 },
        }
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
        let width = u32::from(first) % (1 << WIDTH_BITS);
        let mut numbers = ZEROS;
        if width > u32::BITS {
            return Err(malformed("a lane is wider than a word"));
        }
        input.bits(&mut numbers, &members.offsets, width)?;
        for &offset in (input.set()? & members.mask).to_list().iter() {
            numbers[usize::from(offset) % PAGE_LEN] |= (input.varint()? << width) as u32;
        }
        let error = |it: u32| it >> 1 ^ (it & 1).wrapping_neg();
        let mut change = ZEROS;
        self.predict(predictor, members, |at, it| change[at] = it.wrapping_add(error(numbers[at])));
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

    /// How far a prediction is off, with the sign in the lowest bit.
    fn errors(&self, predictor: Predictor, change: &Lane, members: &Members, errors: &mut Lane) {
        let error = |at: usize, expected: u32| {
            let error = change[at].wrapping_sub(expected);
            error << 1 ^ (error as i32 >> 31) as u32
        };
        self.predict(predictor, members, |at, expected| errors[at] = error(at, expected));
        if predictor == Predictor::Neighbour {
            let mut before = 0;
            for at in members.offsets.iter().map(|&offset| usize::from(offset) % PAGE_LEN) {
                (errors[at], before) = (error(at, before), change[at]);
            }
        }
    }

    /// Gives each offset the change that the lane's own past predicts.
    #[inline(always)]
    fn predict(&self, predictor: Predictor, members: &Members, mut give: impl FnMut(usize, u32)) {
        let all = 0..PAGE_LEN;
        let present = &members.present;
        match (predictor, self.motion.as_deref()) {
            (Predictor::Steady, Some([last, _])) => {
                all.for_each(|at| give(at, last[at] & present[at]));
            }
            (Predictor::Accelerating, Some([last, earlier])) => {
                all.for_each(|at| {
                    give(at, (last[at] << 1).wrapping_sub(earlier[at]) & present[at]);
                });
            }
            _ => all.for_each(|at| give(at, 0)),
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

/// How many bits each error needs. It may be one too many for a large one.
struct Widths([u8; PAGE_LEN]);

impl Widths {
    /// Reads the exponent of a float, since the default x86 target cannot count zeros in vectors.
    #[inline]
    fn of(errors: &Lane) -> Self {
        let exponent = |x: f32| x.to_bits() >> (f32::MANTISSA_DIGITS - 1);
        let mut widths = [0; PAGE_LEN];
        for (width, &error) in widths.iter_mut().zip(errors) {
            let half = (error >> 1) as i32 as f32 + if error == 0 { 0.25 } else { 0.5 };
            *width = (exponent(half) - exponent(0.25)) as u8;
        }
        Self(widths)
    }

    fn total(&self) -> u32 {
        self.0.iter().map(|&it| u32::from(it)).sum()
    }

    fn over(&self, width: u8) -> usize {
        self.0.iter().fold(0_u8, |count, &it| count + u8::from(it > width)).into()
    }

    /// The width at which so many take the fewest bytes, those that are wider included.
    fn best(&self, count: usize) -> u8 {
        let most = self.0.iter().fold(0, |most, &it| most.max(it)).min(u32::BITS as u8);
        let mut varint_bytes = [0; 40];
        let mut best = (count * usize::from(most), most);
        for width in (0..most).rev() {
            let at = usize::from(width);
            let wider = self.over(width);
            varint_bytes[at] = wider + varint_bytes[at + 7];
            best = best.min((count * at + 8 * (wider.min(MAX_LISTED) + varint_bytes[at]), width));
        }
        best.1
    }
}

/// All ones at the offsets of a mask.
fn spread(mask: Mask) -> Lane {
    let mut lane = [u32::MAX; PAGE_LEN];
    (!mask).offsets().for_each(|at| lane[at % PAGE_LEN] = 0);
    lane
}
