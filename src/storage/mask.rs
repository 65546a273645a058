//! A set of the slots of one page.

use std::ops::{BitAnd, BitOr, BitXor, Deref, Not};

use crate::id::{Key, PAGE_SLOTS};

const WORD: usize = u64::BITS as usize;
const _: () = assert!(PAGE_SLOTS == 2 * WORD);

/// One bit for each slot of a page. As two words, so that one slot is one instruction away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask([u64; 2]);

impl Mask {
    pub const EMPTY: Self = Self([0; 2]);
    pub const FULL: Self = Self([u64::MAX; 2]);

    #[inline]
    pub fn only(slot: usize) -> Self {
        Self::from_bits(1 << slot)
    }

    /// The slots from `slot` on, which may be one past the last.
    #[inline]
    pub fn starting_at(slot: usize) -> Self {
        Self::from_bits(u128::MAX.unbounded_shl(slot as u32))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0[0] | self.0[1] == 0
    }

    #[inline]
    pub fn is_full(self) -> bool {
        self.0[0] & self.0[1] == u64::MAX
    }

    #[inline]
    pub fn has_several(self) -> bool {
        self.bits() & self.bits().wrapping_sub(1) != 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.bits().count_ones() as usize
    }

    /// Whether the set surely has over four slots. The default x86 target has no instruction for
    /// counting, so this lays the two words over each other and drops the lowest bit four times.
    #[inline]
    pub fn surely_has_over_four(self) -> bool {
        (0..4).fold(self.0[0] | self.0[1], |bits, _| bits & bits.wrapping_sub(1)) != 0
    }

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.0[slot / WORD] >> (slot % WORD) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.0[slot / WORD] |= 1 << (slot % WORD);
    }

    #[inline]
    pub fn remove(&mut self, slot: usize) {
        self.0[slot / WORD] &= !(1 << (slot % WORD));
    }

    /// How many slots of the set lie below `slot`. It is long, and off the quickest paths.
    #[inline(never)]
    pub fn rank(self, slot: usize) -> usize {
        (self & !Self::starting_at(slot)).len()
    }

    /// The lowest slot, or [`PAGE_SLOTS`] if there is none.
    #[inline]
    pub fn lowest(self) -> usize {
        self.bits().trailing_zeros() as usize
    }

    /// The slots at which a run of the set begins, or has just ended.
    #[inline]
    pub fn edges(self) -> Self {
        Self::from_bits(self.bits() ^ self.bits() << 1)
    }

    /// The slots in ascending order.
    #[inline]
    pub fn slots(self) -> Slots {
        Slots(self.bits())
    }

    /// The slots as keys of page `number`, in ascending order.
    pub fn keys(self, number: u64) -> impl Iterator<Item = Key> {
        self.slots().map(move |slot| Key::new(number, slot))
    }

    /// The [`rank`](Self::rank) of every slot, worked out eight at a time.
    pub fn fill_ranks(&self, ranks: &mut [u8; PAGE_SLOTS]) {
        let mut below = 0;
        for (eight, byte) in ranks.as_chunks_mut().0.iter_mut().zip(self.bytes()) {
            *eight = (RANKS[byte] + below).to_le_bytes();
            below += LENS[byte];
        }
    }

    pub fn ranks(&self) -> [u8; PAGE_SLOTS] {
        let mut ranks = [0; PAGE_SLOTS];
        self.fill_ranks(&mut ranks);
        ranks
    }

    /// Lists the slots in ascending order, eight at a time and so without a branch to mispredict.
    pub fn list(&self, list: &mut Places) {
        let mut len = 0;
        for (at, byte) in self.bytes().enumerate() {
            let eight = SLOTS[byte] + 8 * at as u64 * EACH_BYTE;
            list.places[len % PAGE_SLOTS..][..8].copy_from_slice(&eight.to_le_bytes());
            len += usize::from(LENS[byte] as u8);
        }
        list.len = len;
    }

    /// The slots for which `test` holds. It is given their ranks in each of two supersets.
    pub fn select(self, supersets: [&Self; 2], test: &mut dyn FnMut([usize; 2]) -> bool) -> Self {
        let (ranks, mut selected) = (supersets.map(Self::ranks), Self::EMPTY);
        for slot in self.slots().filter(|&slot| test(ranks.each_ref().map(|it| it[slot].into()))) {
            selected.insert(slot);
        }
        selected
    }

    /// The ranks of the slots of `subset`.
    pub fn places_of(self, subset: Self) -> Places {
        let mut slots = subset.slots();
        let place = |slot| if self.is_full() { slot } else { self.rank(slot) };
        Places::new(subset.len(), |_| slots.next().map_or(0, place))
    }

    #[inline]
    fn bytes(&self) -> impl Iterator<Item = usize> {
        (0..PAGE_SLOTS / 8).map(|at| usize::from(self.0[at / 8].to_le_bytes()[at % 8]))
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

impl BitAnd for Mask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self::from_bits(self.bits() & other.bits())
    }
}

impl BitOr for Mask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self::from_bits(self.bits() | other.bits())
    }
}

impl BitXor for Mask {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        Self::from_bits(self.bits() ^ other.bits())
    }
}

impl Not for Mask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self::from_bits(!self.bits())
    }
}

/// The slots of a [`Mask`].
pub struct Slots(u128);

impl Iterator for Slots {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let slot = self.0.trailing_zeros() as usize;
        self.0 &= self.0.checked_sub(1)?;
        Some(slot)
    }
}

/// A short list of slots, or of places in a page.
pub struct Places {
    /// With room for [`Mask::list`] to write past the end.
    places: [u8; PAGE_SLOTS + 8],
    len: usize,
}

impl Places {
    pub const EMPTY: Self = Self { places: [0; PAGE_SLOTS + 8], len: 0 };

    pub fn new(len: usize, mut place: impl FnMut(usize) -> usize) -> Self {
        let mut list = Self { len, ..Self::EMPTY };
        (0..len).for_each(|at| list.places[at] = place(at) as u8);
        list
    }

    /// Like indexing. The remainders take the place of two checks.
    #[inline]
    pub fn slot(&self, at: usize) -> usize {
        usize::from(self.places[at % PAGE_SLOTS]) % PAGE_SLOTS
    }
}

impl Deref for Places {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.places[..self.len]
    }
}

/// A small number times this is that number in each byte.
const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);

// For each eight bits of a mask, a word of eight bytes.
/// The rank of each bit.
static RANKS: [u64; 256] = TABLES[0];
/// The bits that are set.
static SLOTS: [u64; 256] = TABLES[1];
/// How many are set, in each byte.
static LENS: [u64; 256] = TABLES[2];

const TABLES: [[u64; 256]; 3] = {
    let [mut ranks, mut slots, mut lens] = [[0; 256]; 3];
    let mut at = 0;
    while at < 256 * 8 {
        let (bits, slot) = (at / 8, at as u64 % 8);
        let len = lens[bits] & 0xFF;
        ranks[bits] |= len << (8 * slot);
        if bits >> slot & 1 != 0 {
            slots[bits] |= slot << (8 * len);
            lens[bits] += EACH_BYTE;
        }
        at += 1;
    }
    [ranks, slots, lens]
};
