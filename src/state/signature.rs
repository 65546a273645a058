//! An entity's *signature*: the set of columns in which it may have a component.
//!
//! A despawn visits only those columns, however many component types the world has. A column is
//! identified by its *number*, which is its position in the world's list of columns.

use std::ops::BitOr;

/// The base in which column numbers are written: one digit value for each bit of half a signature.
const BASE: usize = u32::BITS as usize;

/// In a world with at most this many columns, each column's bit is tested by a branch of its own.
/// The CPU predicts those branches, so it starts on the columns before the signature has loaded.
const FEW_COLUMNS: usize = 8;

/// A set of column numbers in one word. Like a Bloom filter, it may contain numbers that were never
/// added, but it never loses one.
///
/// A number is written as two digits in base 32. The low digit sets a bit in the low half of the
/// word, and the high digit a bit in the high half. The set contains every combination of such
/// digits. So it is exact for the first 32 columns, and among the first 1,024 columns, adding `k`
/// numbers gives at most `k²`. Beyond that, numbers that are equal modulo 1,024 are not told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signature(u64);

impl Signature {
    pub const EMPTY: Self = Self(0);

    /// The signature that contains this column.
    pub fn of(column: usize) -> Self {
        Self(1 << (column % BASE) | 1 << (BASE + column / BASE % BASE))
    }

    /// Calls `visit` with each column number in the set. `count` is how many columns the world has.
    #[inline(always)]
    pub fn for_each(self, count: usize, mut visit: impl FnMut(usize)) {
        let low = self.0 as u32;
        let high = (self.0 >> BASE) as u32;
        if count <= FEW_COLUMNS {
            (0..count).filter(|column| low >> column & 1 != 0).for_each(visit);
        } else if high.is_power_of_two() && count <= BASE * BASE {
            // Most entities have only one high digit, so their columns lie in one block of 32.
            let first = BASE * high.trailing_zeros() as usize;
            set_bits(low).for_each(|digit| visit(first + digit));
        } else {
            self.for_each_of_many(count, visit);
        }
    }

    /// The general case of `for_each`: every combination of digits, in every block of 1,024
    /// columns.
    #[inline(never)]
    fn for_each_of_many(self, count: usize, mut visit: impl FnMut(usize)) {
        for block in (0..count).step_by(BASE * BASE) {
            for high in set_bits((self.0 >> BASE) as u32) {
                let columns = set_bits(self.0 as u32).map(|low| block + BASE * high + low);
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

/// The positions of the bits that are set in `word`, in ascending order.
#[inline]
fn set_bits(mut word: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = word.trailing_zeros() as usize;
        // Clears the lowest bit, or ends the iteration if there is none.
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
        let union = signatures.fold(Signature::default(), |a, b| a | b);
        union.for_each(count, |column| named.push(column));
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
