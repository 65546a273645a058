//! The world that the store's writers edit: accounts that pay each other, are closed and opened,
//! and move in the hierarchy.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde::{Deserialize, Serialize};
use stillframe::{
    Draft, EntityId, Error, Group, GuidPolicy, IdPolicy, Keep, Registry, RegistryError, Transform,
    World,
};

pub const WRITERS: usize = 3;
const ACCOUNTS: usize = 500;
const ACCOUNT_GROUP: Group = Group::new(1);
const COINS_EACH: u64 = 1000;
/// Entities that never change, so that a recording has deltas as well as keyframes.
const SCENERY: usize = 3000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Coins(u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Memo(String);

/// How many updates each writer has made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Updates([u64; WRITERS]);

pub fn registry() -> Result<Registry, RegistryError> {
    let mut registry = Registry::new();
    registry.register::<Coins>("coins")?;
    registry.register::<Memo>("memo")?;
    registry.register::<Updates>("updates")?;
    Ok(registry)
}

pub fn first_world(policy: IdPolicy) -> World {
    World::builder().ids(policy).guids(GuidPolicy::Seeded(1)).build().edit(|draft| {
        draft.spawn_batch([(Transform::IDENTITY,); SCENERY]);
        draft.spawn_batch_in(ACCOUNT_GROUP, vec![(Coins(COINS_EACH),); ACCOUNTS]);
        draft.set_resource(Updates::default());
    })
}

pub fn updates(world: &World) -> [u64; WRITERS] {
    world.resource::<Updates>().expect("every version counts its updates").0
}

/// Makes one random update, which preserves the number of accounts and the sum of their coins.
pub fn churn(draft: &mut Draft, writer: usize) -> Result<(), Error> {
    let mut counts = updates(draft);
    let mut random = ChaCha8Rng::seed_from_u64(counts.iter().sum());
    counts[writer] += 1;
    draft.set_resource(Updates(counts));

    // Pick four different accounts.
    let mut accounts = Vec::from_iter(draft.query::<EntityId>().with::<Coins>());
    let [payer, payee, closed, moved] =
        [(); 4].map(|()| accounts.swap_remove(random.next_u32() as usize % accounts.len()));

    let (from, to) = draft.query_pair_mut::<&mut Coins>(payer, payee)?;
    let payment = from.0.div_ceil(2);
    from.0 -= payment;
    to.0 += payment;
    draft.set(payer, Memo(format!("paid {payee}")))?;
    draft.remove::<Memo>(payee)?;

    // Close one account, and open a new one with its coins.
    let coins = draft.remove::<Coins>(closed)?.expect("it is an account");
    draft.despawn_keeping_children(closed)?;
    draft.spawn_child_in(ACCOUNT_GROUP, payer, (coins,))?;

    // Move an account under the payee, or make it a root if that would form a cycle.
    match draft.attach(moved, payee, Keep::Local) {
        Err(Error::Cycle { .. }) => draft.detach(moved, Keep::Local),
        other => other,
    }
}

/// Fails if the world shows a half-finished update. Returns how many updates the world has had.
pub fn audit(world: &World) -> Result<u64, String> {
    let coins = world.query::<&Coins>().map(|coins| coins.0).sum();
    let reachable = world.roots().flat_map(|root| world.subtree(root)).count();
    let expected = (ACCOUNTS as u64 * COINS_EACH, ACCOUNTS + SCENERY, ACCOUNTS + SCENERY);
    match (coins, world.len(), reachable) {
        found if found == expected => Ok(updates(world).iter().sum()),
        found => Err(format!("(coins, entities, reachable) are {found:?}, not {expected:?}")),
    }
}
