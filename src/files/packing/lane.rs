//! Packs how a *lane* changes from one block to the next. A lane is the nth 32-bit word of each of
//! the 128 values of a page, such as the `x` of 128 positions.
//!
//! The change of each word is predicted, and only the prediction's error is stored. The errors are
//! bit-packed at one width. An *outlier* is an error that needs more bits, which follow as a
//! varint.
//!
//! All arithmetic wraps and works on the bits of a word, so it is exact for floats too. It also
//! predicts floats well: between two powers of two, their bits change linearly with their value.

use super::bits::{MAX_LISTED, PackedInput, malformed, write_bits, write_set, write_varint};
use crate::id::PAGE_LEN;
use crate::reflect::Result;
use crate::reflect::flat::Lane;
use crate::storage::{ByteList, Mask};

/// Stands in place of a lane's first byte. Nothing follows, and the lane's state stays as it is.
pub const UNCHANGED: u8 = u8::MAX;
pub const ZEROS: Lane = [0; PAGE_LEN];
/// A lane's first byte has the width in this many low bits, and the predictor above them.
const WIDTH_BITS: u32 = 6;
/// How many blocks a [`LanePlan`] serves if it has about the same width as the plan before. More
/// would save time, but adapt later to new data.
const PLAN_USES: u8 = 8;
/// How many outliers a plan may gain before it is replaced. Some slack keeps noise from forcing a
/// new choice in every block.
const EXTRA_OUTLIERS: usize = 8;

/// How the change of a word is predicted. The discriminants are part of the file format.
#[derive(Clone, Copy, PartialEq)]
enum Predictor {
    /// No change.
    None,
    /// The word's last change.
    Steady,
    /// The linear extrapolation of the word's last two changes.
    Accelerating,
    /// The change, in this same block, of the word at the previous offset that has a value.
    Neighbour,
}

/// The predictors by discriminant.
const PREDICTORS: [Predictor; 4] =
    [Predictor::None, Predictor::Steady, Predictor::Accelerating, Predictor::Neighbour];

/// The *members* of a page, which are the offsets that have a packed value. They are held in the
/// forms that the loops over a lane need.
pub struct Members {
    mask: Mask,
    offsets: ByteList,
    /// All ones at each member, and zero elsewhere.
    present: Lane,
    /// All ones at each member that is not new in this block. `None` if all members are new.
    settled: Option<Lane>,
}

impl Members {
    /// `mask` has all members, and `fresh` has those that are new in this block.
    pub fn new(mask: Mask, fresh: Mask) -> Self {
        let settled = mask & !fresh;
        let settled = (!settled.is_empty()).then(|| spread(settled));
        Self { mask, offsets: mask.to_list(), present: spread(mask), settled }
    }
}

/// A lane's current words, and the recent changes from which the next ones are predicted.
pub struct LaneState {
    pub words: Lane,
    /// The last change of each word, and the one before it. `None` while all are zero.
    motion: Option<Box<[Lane; 2]>>,
    /// The plan that the writer used last. A reader has none.
    plan: Option<LanePlan>,
}

/// How to pack a lane. Choosing a plan takes longer than packing, so a plan with about the same
/// width as the previous one is reused for several blocks.
#[derive(Clone, Copy)]
struct LanePlan {
    predictor: Predictor,
    /// How many bits of each error are bit-packed.
    width: u32,
    /// With more outliers than this, a new plan is chosen.
    max_outliers: usize,
    /// How many more blocks the plan may serve.
    uses_left: u8,
}

impl Default for LaneState {
    fn default() -> Self {
        Self { words: ZEROS, motion: None, plan: None }
    }
}

impl LaneState {
    /// Appends the packed form of `change` to `out`, and adds `change` to the words. `change` must
    /// be zero at each offset that is not a member.
    pub fn pack(&mut self, change: &Lane, members: &Members, out: &mut Vec<u8>) {
        let mut errors = ZEROS;
        // Fills `errors` by a plan, and returns the plan with its outliers.
        let mut try_plan = |plan: LanePlan| {
            self.errors(plan.predictor, change, members, &mut errors);
            (plan, Mask::from_fn(|at| errors[at] & u32::MAX.unbounded_shl(plan.width) != 0))
        };
        let kept = self.plan.filter(|plan| plan.uses_left > 0).map(&mut try_plan);
        let kept = kept.filter(|(plan, outliers)| outliers.len() <= plan.max_outliers);
        let (plan, outliers) = kept.unwrap_or_else(|| try_plan(self.choose(change, members)));
        // A plan that was chosen without past changes says nothing about the next block.
        self.plan =
            self.motion.is_some().then(|| LanePlan { uses_left: plan.uses_left - 1, ..plan });

        out.push((plan.predictor as u8) << WIDTH_BITS | plan.width as u8);
        write_bits(&errors, &members.offsets, plan.width, out);
        write_set(outliers, out);
        outliers.offsets().for_each(|at| write_varint((errors[at] >> plan.width).into(), out));
        self.advance(change, members);
    }

    /// Picks the predictor whose errors have the fewest bits in total, and then the best width.
    fn choose(&self, change: &Lane, members: &Members) -> LanePlan {
        use Predictor::*;

        let candidates: &[_] =
            if self.motion.is_some() { &[None, Steady, Accelerating] } else { &[None, Neighbour] };
        let mut errors = ZEROS;
        let widths = candidates.iter().map(|&predictor| {
            self.errors(predictor, change, members, &mut errors);
            (predictor, Widths::of(&errors))
        });
        let (predictor, widths) =
            widths.min_by_key(|(_, widths)| widths.total()).expect("two or more");
        let width = widths.best(members.offsets.len());
        let is_stable = self.plan.is_some_and(|last| last.width.abs_diff(width.into()) <= 1);
        LanePlan {
            predictor,
            width: width.into(),
            max_outliers: widths.outliers(width) + EXTRA_OUTLIERS,
            uses_left: if is_stable { PLAN_USES } else { 1 },
        }
    }

    /// Reads a packed change, and adds it to the words. Makes `changed` non-zero at each offset
    /// whose word has changed.
    pub fn unpack(
        &mut self,
        input: &mut PackedInput,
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
        // Add the high bits of the outliers.
        for &offset in (input.set()? & members.mask).to_list().iter() {
            numbers[usize::from(offset) % PAGE_LEN] |= (input.varint()? << width) as u32;
        }
        // Undo the zigzag encoding.
        let error = |at: usize| numbers[at] >> 1 ^ (numbers[at] & 1).wrapping_neg();
        let mut change = ZEROS;
        self.predict(predictor, members, |at, guess| change[at] = guess.wrapping_add(error(at)));
        // Here each error is relative to the previous member, so the changes are a running sum.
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

    /// Fills `errors` with how far the prediction misses each change. The errors are
    /// zigzag-encoded: the sign is in the lowest bit, so small negative errors have few bits too.
    fn errors(&self, predictor: Predictor, change: &Lane, members: &Members, errors: &mut Lane) {
        let error = |at: usize, expected: u32| {
            let error = change[at].wrapping_sub(expected);
            error << 1 ^ (error as i32 >> 31) as u32
        };
        self.predict(predictor, members, |at, expected| errors[at] = error(at, expected));
        if predictor == Predictor::Neighbour {
            let mut before = 0;
            for at in members.offsets.iter().map(|&offset| usize::from(offset) % PAGE_LEN) {
                errors[at] = error(at, before);
                before = change[at];
            }
        }
    }

    /// Calls `give` with each offset and the change that the lane's past predicts there. That is 0
    /// for [`Predictor::Neighbour`], which the callers handle themselves.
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

    /// Adds `change` to the words, and remembers it for later predictions.
    ///
    /// The first words of a new member do not count as a change. A word that starts to change is
    /// assumed to go on at a steady rate, not to accelerate.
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

/// How many bits each error of a lane needs. For a large error the count may be one too high.
struct Widths([u8; PAGE_LEN]);

impl Widths {
    /// Converts each error to a float and reads its exponent. That vectorises on the default x86
    /// target, whereas counting leading zeros does not.
    #[inline]
    fn of(errors: &Lane) -> Self {
        let exponent = |x: f32| x.to_bits() >> (f32::MANTISSA_DIGITS - 1);
        let mut widths = [0; PAGE_LEN];
        for (width, &error) in widths.iter_mut().zip(errors) {
            // Halving makes the error fit an `i32`. The fraction gives 0 and 1 distinct exponents.
            let half = (error >> 1) as i32 as f32 + if error == 0 { 0.25 } else { 0.5 };
            *width = (exponent(half) - exponent(0.25)) as u8;
        }
        Self(widths)
    }

    /// The sum of the widths, by which predictors are compared.
    fn total(&self) -> u32 {
        self.0.iter().map(|&bits| u32::from(bits)).sum()
    }

    /// How many errors would be outliers at this width.
    fn outliers(&self, width: u8) -> usize {
        self.0.iter().fold(0_u8, |count, &bits| count + u8::from(bits > width)).into()
    }

    /// The width at which `count` errors take the least space, including their outliers.
    fn best(&self, count: usize) -> u8 {
        let most = self.0.iter().fold(0, |most, &bits| most.max(bits)).min(u32::BITS as u8);
        // The total length of the outliers' varints at each width. A varint has one byte, plus what
        // it would have at a width of 7 more. So the array reaches 7 past the greatest width.
        let mut varint_bytes = [0; 40];
        // The smallest size in bits so far, and the width that gives it.
        let mut best = (count * usize::from(most), most);
        for width in (0..most).rev() {
            let at = usize::from(width);
            let wider = self.outliers(width);
            varint_bytes[at] = wider + varint_bytes[at + 7];
            // Each outlier also takes a byte in the set of outliers, until that becomes a bitmap.
            best = best.min((count * at + 8 * (wider.min(MAX_LISTED) + varint_bytes[at]), width));
        }
        best.1
    }
}

/// A lane with all ones at the offsets of `mask`, and zero elsewhere.
fn spread(mask: Mask) -> Lane {
    let mut lane = [u32::MAX; PAGE_LEN];
    (!mask).offsets().for_each(|at| lane[at % PAGE_LEN] = 0);
    lane
}
