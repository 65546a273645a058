//! Which columns may hold an entity's values.

use std::ops::BitOr;

const DIGITS: usize = u32::BITS as usize;
/// Up to so many columns, each has a branch of its own. Those are predicted, so the work on the
/// columns starts before the signature has been loaded.
const FEW: usize = 8;

/// A set of column numbers in one word. It may name more columns than were put in, but no fewer.
///
/// A number is two digits in base 32, and each digit sets a bit in a half of its own. So the set is
/// exact for the first 32 columns. Up to 1,024 columns, `k` numbers name at most `k²` of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signature(u64);

impl Signature {
    pub fn of(column: usize) -> Self {
        Self(1 << (column % DIGITS) | 1 << (DIGITS + column / DIGITS % DIGITS))
    }

    /// Visits the columns that it names, among the first `count`.
    #[inline(always)]
    pub fn for_each(self, count: usize, mut visit: impl FnMut(usize)) {
        let low = self.0 as u32;
        let high = (self.0 >> DIGITS) as u32;
        if count <= FEW {
            (0..count).filter(|column| low >> column & 1 != 0).for_each(visit);
        } else if high.is_power_of_two() && count <= DIGITS * DIGITS {
            // Most entities have their columns among one 32.
            let first = DIGITS * high.trailing_zeros() as usize;
            bits(low).for_each(|low| visit(first + low));
        } else {
            self.for_each_of_many(count, visit);
        }
    }

    #[inline(never)]
    fn for_each_of_many(self, count: usize, mut visit: impl FnMut(usize)) {
        for block in (0..count).step_by(DIGITS * DIGITS) {
            for high in bits((self.0 >> DIGITS) as u32) {
                let columns = bits(self.0 as u32).map(|low| block + DIGITS * high + low);
                columns.take_while(|&column| column < count).for_each(&mut visit);
            }
        }
    }
}

impl BitOr for Signature {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[inline]
fn bits(mut word: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = word.trailing_zeros() as usize;
        word &= word.checked_sub(1)?;
        Some(lowest)
    })
}

#[cfg(test)]
mod tests {
    use super::Signature;

    fn named(columns: &[usize], count: usize) -> Vec<usize> {
        let signatures = columns.iter().map(|&column| Signature::of(column));
        let mut named = Vec::new();
        signatures.fold(Signature::default(), |a, b| a | b).for_each(count, |it| named.push(it));
        named
    }

    #[test]
    fn a_signature_names_its_columns_and_few_others() {
        assert_eq!(named(&[], 5000), [0; 0]);
        assert_eq!(named(&[7, 2], 8), [2, 7]);
        assert_eq!(named(&[31, 0, 7], 32), [0, 7, 31]);
        assert_eq!(named(&[1, 34], 500), [1, 2, 33, 34]);
        assert_eq!(named(&[1, 32], 33), [0, 1, 32]);
        assert_eq!(named(&[2050], 3000), [2, 1026, 2050]);
    }
}
