//! A set of the offsets of one page.

use std::array;
use std::ops::{BitAnd, BitOr, BitXor, Deref, Not, Range};

use crate::id::{Key, PAGE_LEN};

const WORD: usize = u64::BITS as usize;
const _: () = assert!(PAGE_LEN == 2 * WORD);

/// One bit for each offset of a page. As two words, so that one offset is one instruction away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask([u64; 2]);

impl Mask {
    pub const EMPTY: Self = Self([0; 2]);
    pub const FULL: Self = Self([u64::MAX; 2]);

    #[inline]
    pub fn only(offset: usize) -> Self {
        Self::from_bits(1 << offset)
    }

    /// The offsets from `offset` on, which may lie past the last.
    #[inline]
    pub fn starting_at(offset: usize) -> Self {
        Self::from_bits(u128::MAX.unbounded_shl(offset as u32))
    }

    /// The offsets for which `test` holds. A simple test is vectorised.
    #[inline(always)]
    pub fn from_fn(test: impl Fn(usize) -> bool) -> Self {
        let mut holds = [0; PAGE_LEN];
        let mut offset = 0;
        // A plain loop is the least code to compile for each type that is tested.
        while offset < PAGE_LEN {
            holds[offset] = test(offset).into();
            offset += 1;
        }
        Self::from_flags(&holds)
    }

    /// Those of these offsets for which `test` holds. It is not generic, so it is compiled only
    /// once.
    pub fn filter(self, test: &dyn Fn(usize) -> bool) -> Self {
        let mut kept = Self::EMPTY;
        self.offsets().filter(|&offset| test(offset)).for_each(|offset| kept.insert(offset));
        kept
    }

    /// The offsets whose byte is 1. All others must be 0.
    fn from_flags(holds: &[u8; PAGE_LEN]) -> Self {
        /// Multiplying by it moves the low bit of each byte into the highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;

        let byte = |at: usize| u64::from_le_bytes(holds.as_chunks().0[at]).wrapping_mul(GATHER);
        Self::from_bits(u128::from_le_bytes(array::from_fn(|at| (byte(at) >> 56) as u8)))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0[0] | self.0[1] == 0
    }

    #[inline]
    pub fn is_full(self) -> bool {
        self.0[0] & self.0[1] == u64::MAX
    }

    /// How many offsets the set has, if those are the lowest of the page.
    #[inline]
    pub fn prefix_len(self) -> Option<usize> {
        let is_prefix = self.bits() & self.bits().wrapping_add(1) == 0;
        is_prefix.then(|| self.bits().trailing_ones() as usize)
    }

    #[inline]
    pub fn has_several(self) -> bool {
        self.bits() & self.bits().wrapping_sub(1) != 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.bits().count_ones() as usize
    }

    #[inline]
    pub fn contains(&self, offset: usize) -> bool {
        self.0[offset / WORD] >> (offset % WORD) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, offset: usize) {
        self.0[offset / WORD] |= 1 << (offset % WORD);
    }

    #[inline]
    pub fn remove(&mut self, offset: usize) {
        self.0[offset / WORD] &= !(1 << (offset % WORD));
    }

    /// How many offsets of the set lie below `offset`. Not inlined, since the count is long.
    #[inline(never)]
    pub fn rank(self, offset: usize) -> usize {
        (self & !Self::starting_at(offset)).len()
    }

    /// The lowest offset, or [`PAGE_LEN`] if there is none.
    #[inline]
    pub fn lowest(self) -> usize {
        self.bits().trailing_zeros() as usize
    }

    /// The low offsets and the high ones.
    #[inline]
    pub fn words(self) -> [u64; 2] {
        self.0
    }

    #[inline]
    pub fn from_words(words: [u64; 2]) -> Self {
        Self(words)
    }

    pub fn highest(self) -> Option<usize> {
        Some(self.bits().checked_ilog2()? as usize)
    }

    /// The offsets at which a run of the set begins, or has just ended.
    #[inline]
    pub fn edges(self) -> Self {
        Self::from_bits(self.bits() ^ self.bits() << 1)
    }

    /// The first run of consecutive offsets, from `offset` on.
    pub fn run_from(self, offset: usize) -> Option<Range<usize>> {
        let left = self & Self::starting_at(offset);
        let start = left.lowest();
        (!left.is_empty()).then(|| start..(!left & Self::starting_at(start)).lowest())
    }

    /// The offsets in ascending order.
    #[inline]
    pub fn offsets(self) -> Offsets {
        Offsets(self.bits())
    }

    /// The offsets as keys of page `number`, in ascending order.
    pub fn keys(self, number: u64) -> impl Iterator<Item = Key> {
        self.offsets().map(move |offset| Key::new(number, offset))
    }

    /// The [`rank`](Self::rank) of every offset, worked out eight at a time.
    pub fn fill_ranks(&self, ranks: &mut [u8; PAGE_LEN]) {
        let mut below = 0;
        for (eight, byte) in ranks.as_chunks_mut().0.iter_mut().zip(self.bytes()) {
            *eight = (RANKS[byte] + below).to_le_bytes();
            below += LENS[byte];
        }
    }

    /// Lists the offsets in ascending order, eight at a time and so without a branch to mispredict.
    pub fn list(&self, list: &mut ByteList) {
        let mut len = 0;
        for (at, byte) in self.bytes().enumerate() {
            let eight = OFFSETS[byte] + 8 * at as u64 * EACH_BYTE;
            list.bytes[len % PAGE_LEN..][..8].copy_from_slice(&eight.to_le_bytes());
            len += usize::from(LENS[byte] as u8);
        }
        list.len = len;
    }

    pub fn to_list(self) -> ByteList {
        let mut list = ByteList::EMPTY;
        self.list(&mut list);
        list
    }

    #[inline]
    fn bytes(&self) -> impl Iterator<Item = usize> {
        (0..PAGE_LEN / 8).map(|at| usize::from(self.0[at / 8].to_le_bytes()[at % 8]))
    }

    #[inline]
    fn bits(self) -> u128 {
        u128::from(self.0[1]) << WORD | u128::from(self.0[0])
    }

    #[inline]
    fn from_bits(bits: u128) -> Self {
        Self([bits as u64, (bits >> WORD) as u64])
    }
}

macro_rules! operator {
    ($Trait:ident, $method:ident) => {
        impl $Trait for Mask {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self::from_bits(self.bits().$method(other.bits()))
            }
        }
    };
}

operator!(BitAnd, bitand);
operator!(BitOr, bitor);
operator!(BitXor, bitxor);

impl Not for Mask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self::from_bits(!self.bits())
    }
}

/// The offsets of a [`Mask`].
#[derive(Clone)]
pub struct Offsets(u128);

impl Iterator for Offsets {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let offset = self.0.trailing_zeros() as usize;
        self.0 &= self.0.checked_sub(1)?;
        Some(offset)
    }
}

/// A short list of offsets, or of ranks.
pub struct ByteList {
    /// With room for [`Mask::list`] to write past the end.
    bytes: [u8; PAGE_LEN + 8],
    len: usize,
}

impl ByteList {
    pub const EMPTY: Self = Self { bytes: [0; PAGE_LEN + 8], len: 0 };

    /// Replaces each offset by what `rank` returns for it.
    #[inline]
    pub fn map(&mut self, rank: impl Fn(usize) -> usize) {
        for byte in &mut self.bytes[..self.len] {
            *byte = rank(usize::from(*byte) % PAGE_LEN) as u8;
        }
    }

    /// Like indexing. The remainders spare a bounds check here, and one where the offset is used.
    #[inline]
    pub fn offset(&self, at: usize) -> usize {
        usize::from(self.bytes[at % PAGE_LEN]) % PAGE_LEN
    }
}

impl Deref for ByteList {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// A small number times this is that number in each byte.
const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);

// For each eight bits of a mask, a word of eight bytes.
/// The rank of each bit.
static RANKS: [u64; 256] = TABLES[0];
/// The bits that are set.
static OFFSETS: [u64; 256] = TABLES[1];
/// How many are set, in each byte.
static LENS: [u64; 256] = TABLES[2];

const TABLES: [[u64; 256]; 3] = {
    let [mut ranks, mut offsets, mut lens] = [[0; 256]; 3];
    let mut at = 0;
    while at < 256 * 8 {
        let (bits, offset) = (at / 8, at as u64 % 8);
        let len = lens[bits] & 0xFF;
        ranks[bits] |= len << (8 * offset);
        if bits >> offset & 1 != 0 {
            offsets[bits] |= offset << (8 * len);
            lens[bits] += EACH_BYTE;
        }
        at += 1;
    }
    [ranks, offsets, lens]
};
