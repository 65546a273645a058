//! How a world gives out GUIDs.

use twox_hash::XxHash3_128;
use uuid::{Builder, Uuid};

/// Which entities get a GUID, an identity that survives saving and moving between worlds.
///
/// ```
/// use stillframe::{GuidPolicy, World};
///
/// let world = World::builder().guids(GuidPolicy::Seeded(7)).build();
/// let mut first = world.draft();
/// let mut replay = world.draft();
/// let a = first.spawn(());
/// let b = replay.spawn(());
/// assert_eq!(first.guid(a).unwrap(), replay.guid(b).unwrap());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GuidPolicy {
    /// Only those that are given one, as by [`Draft::ensure_guid`](crate::Draft::ensure_guid).
    #[default]
    OnDemand,
    /// Every entity gets a random one (version 4).
    Random,
    /// Every entity gets the next of a sequence that depends only on this seed (version 8). A
    /// replay gets the same ones, and so do forks.
    Seeded(u128),
}

impl GuidPolicy {
    /// A new GUID. `drawn` counts those of a seeded sequence.
    pub(crate) fn draw(self, drawn: &mut u64) -> Uuid {
        let Self::Seeded(seed) = self else {
            return Builder::from_random_bytes(random()).into_uuid();
        };
        let input = [seed, u128::from(*drawn)].map(u128::to_le_bytes);
        *drawn = drawn.wrapping_add(1);
        let hash = XxHash3_128::oneshot(input.as_flattened());
        Builder::from_custom_bytes(hash.to_be_bytes()).into_uuid()
    }
}

/// From the system. The keys of a `HashMap` would not do: on the web they are always the same.
pub(super) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system gives random numbers");
    bytes
}
