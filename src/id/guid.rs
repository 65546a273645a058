//! The policy by which a world gives GUIDs to its entities.

use twox_hash::XxHash3_128;
use uuid::{Builder, Uuid};

/// Decides which entities get a GUID: an identity that survives saving, and moving between worlds.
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
    /// An entity has no GUID until it is given one, for example by
    /// [`Draft::ensure_guid`](crate::Draft::ensure_guid).
    #[default]
    OnDemand,
    /// Every entity gets a random GUID (UUID version 4).
    Random,
    /// Every entity gets the next GUID of a sequence that depends only on this seed (UUID version
    /// 8). A replay gets the same GUIDs as the original run, and forks get the same as each other.
    Seeded(u128),
}

impl GuidPolicy {
    /// Generates a GUID. Under `Seeded`, `drawn` is the position in the sequence, and is advanced.
    /// The other policies return a random GUID and leave `drawn` unchanged.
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

/// Random bytes from the operating system. Panics if it has none to give.
///
/// The random keys of a `HashMap` are no substitute, because on the web they are always the same.
pub(super) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system gives random numbers");
    bytes
}
