//! Random seeds that are derived from an agent's ancestry, and so do not depend on its entity id.

use crate::index::order_by_bucket;

/// The seed for a random number generator. Use it as a component or as a resource.
///
/// Give each agent a seed that is a [`child`](Self::child) of its parent's, and start a generator
/// from the seed [`at`](Self::at) each tick. An agent's random numbers then do not depend on ids,
/// iteration order or threads. So two runs that differ in one birth differ only in what the
/// newborn agent affects.
///
/// The bits are the same on every platform and in every release. They are not cryptographically
/// secure.
///
/// ```
/// use rand_chacha::ChaCha8Rng;
/// use rand_chacha::rand_core::{RngCore, SeedableRng};
/// use stillframe::{Draft, Seed};
///
/// let mut draft = Draft::new();
/// draft.spawn_batch((0..100).map(|n| (Seed::new(42).child(n),)));
///
/// let tick = 7;
/// let parents = draft.query::<&Seed>().filter(|seed| {
///     ChaCha8Rng::seed_from_u64(seed.at(tick).to_bits()).next_u32() % 10 == 0
/// });
/// let young = Vec::from_iter(parents.map(|seed| (seed.child(tick),)));
/// draft.spawn_batch(young);
/// assert!((101..125).contains(&draft.len()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Seed(u64);

/// A tag that is hashed into each derived seed, so that `seed.child(n)`, `seed.at(n)` and so on are
/// unrelated. Changing a number here would change every user's results.
#[derive(Clone, Copy)]
enum Purpose {
    Root = 1,
    Child = 2,
    Tick = 3,
    Order = 4,
    Mix = 5,
    Retry = 6,
}

impl Seed {
    /// The seed of a run. Consecutive numbers give unrelated seeds.
    pub const fn new(n: u64) -> Self {
        Self(0).derive(Purpose::Root, n)
    }

    /// The seed of child `n`. Siblings need different numbers: use the tick of the child's birth,
    /// or `at(tick).child(n)` for several births in one tick. You can also use this to give each
    /// system a seed of its own.
    ///
    /// ```
    /// use stillframe::Seed;
    ///
    /// let run = Seed::new(42);
    /// let mother = run.child(0);
    /// let aunt = run.child(1);
    /// assert_ne!(mother.child(0), aunt.child(0));
    /// assert_eq!(mother.child(0), Seed::new(42).child(0).child(0));
    /// ```
    #[inline]
    #[must_use]
    pub const fn child(self, n: u64) -> Self {
        self.derive(Purpose::Child, n)
    }

    /// The seed for the random numbers of one tick.
    #[inline]
    #[must_use]
    pub const fn at(self, tick: u64) -> Self {
        self.derive(Purpose::Tick, tick)
    }

    /// Combines two seeds into one, such as a run's seed and an agent's.
    ///
    /// ```
    /// use stillframe::Seed;
    ///
    /// let run = Seed::new(42);
    /// let agent = Seed::new(7);
    /// let tick = 100;
    /// let draw = |run: Seed| run.mix(agent).at(tick).fraction();
    /// assert!((0.0..1.0).contains(&draw(run)));
    /// assert_ne!(draw(run.child(0)), draw(run.child(1)));
    /// ```
    #[inline]
    #[must_use]
    pub const fn mix(self, other: Self) -> Self {
        self.derive(Purpose::Mix, other.0)
    }

    /// One random number, uniformly distributed in `0.0..1.0`. A seed always gives the same number,
    /// so take a [`child`](Self::child) to get another.
    #[inline]
    pub const fn fraction(self) -> f64 {
        // Take as many top bits as an `f64` holds exactly, so that rounding cannot give 1.0.
        const DIGITS: u32 = f64::MANTISSA_DIGITS;
        (self.0 >> (u64::BITS - DIGITS)) as f64 / (1_u64 << DIGITS) as f64
    }

    /// One random whole number in `0..bound`, each exactly as likely as any other. A seed always
    /// gives the same number for a bound, so take a [`child`](Self::child) to get another.
    ///
    /// ```
    /// let die = 1 + stillframe::Seed::new(42).at(7).below(6);
    /// assert!((1..=6).contains(&die));
    /// ```
    ///
    /// # Panics
    ///
    /// If `bound` is 0.
    #[inline]
    #[track_caller]
    pub const fn below(mut self, bound: u64) -> u64 {
        assert!(bound > 0, "there is no whole number below 0");
        // The high half of the product is the result. A few results would come from one seed more
        // than the others do, so those seeds, which have the lowest low halves, are drawn again.
        let mut tries = 0;
        loop {
            let product = self.0 as u128 * bound as u128;
            if product as u64 >= bound || product as u64 >= bound.wrapping_neg() % bound {
                return (product >> u64::BITS) as u64;
            }
            tries += 1;
            self = self.derive(Purpose::Retry, tries);
        }
    }

    /// The number to start a generator from. It is well mixed.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The seed that has these [bits](Self::to_bits). For a seed from any number, use
    /// [`new`](Self::new).
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Puts items in a random order, in about linear time.
    ///
    /// Which of two items comes first depends only on their seeds and on `self`, so adding or
    /// removing other items does not change it. Items with equal seeds keep their order.
    ///
    /// ```
    /// use stillframe::{Draft, Seed};
    ///
    /// let mut draft = Draft::new();
    /// draft.spawn_batch((0..5).map(|n| (Seed::new(n), 0_u32)));
    ///
    /// let tick = 7;
    /// let mut apples = 3..=9;
    /// for (_, eaten) in Seed::new(tick).shuffle(draft.query_mut::<(&Seed, &mut u32)>()) {
    ///     *eaten += apples.next_back().unwrap_or(0);
    /// }
    /// assert_eq!(draft.query::<&u32>().sum::<u32>(), 9 + 8 + 7 + 6 + 5);
    /// ```
    pub fn shuffle<'a, T>(
        self,
        items: impl IntoIterator<Item = (&'a Self, T)>,
    ) -> impl ExactSizeIterator<Item = (&'a Self, T)> {
        // Each slot is a random rank and an item. The item is in an `Option` so that it can be
        // moved out in the order of the ranks.
        let mut slots = Vec::new();
        let rank = |seed: &Self| seed.derive(Purpose::Order, self.0).0;
        items.into_iter().for_each(|item| slots.push((rank(item.0), Some(item))));
        let order = order_by_rank(&slots).into_iter();
        order.map(move |at| slots[at as usize].1.take().expect("each comes once"))
    }

    /// Hashes this seed, a purpose and a number into a new seed.
    #[inline]
    const fn derive(self, purpose: Purpose, n: u64) -> Self {
        /// 2⁶⁴ divided by the golden ratio. Its multiples lie far apart.
        const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;
        let salt = scramble(n.wrapping_add(SPREAD.wrapping_mul(purpose as u64)));
        Self(scramble(self.0.wrapping_add(salt)))
    }
}

/// A bijection in which each input bit affects every output bit. It is Stafford's variant 13 of the
/// `MurmurHash3` finaliser.
#[inline]
const fn scramble(mut x: u64) -> u64 {
    x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

/// Returns the indexes of `(rank, item)` pairs, stably sorted by rank. The ranks must be uniformly
/// distributed for this to take about linear time.
fn order_by_rank<T>(ranked: &[(u64, T)]) -> Vec<u32> {
    // Sort by the top bits first. With two to four buckets for each item, few items share one.
    let bits = ranked.len().max(1).ilog2() + 2;
    let bucket = |rank: u64| (rank >> (u64::BITS - bits)) as usize;
    let rank = |index: u32| ranked[index as usize].0;
    let mut order = order_by_bucket(1 << bits, ranked.iter().map(|&(rank, _)| bucket(rank)));
    // Two neighbours that are still out of order share a bucket. Sort that whole bucket.
    let mut at = 1;
    while at < order.len() {
        let earlier = rank(order[at - 1]);
        let later = rank(order[at]);
        if earlier > later {
            let shares_bucket = |&&other: &&u32| bucket(rank(other)) == bucket(later);
            let start = at - order[..at].iter().rev().take_while(shares_bucket).count();
            at += order[at..].iter().take_while(shares_bucket).count();
            order[start..at].sort_by_key(|&other| rank(other));
        }
        at += 1;
    }
    order
}
