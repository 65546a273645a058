//! What a fixed run gave when it was released. Replays and lockstep games rely on each of these
//! numbers, and no signature shows them. They are never written again.

use stillframe::{
    Commands, Draft, Entity, EntityId, GuidPolicy, IdPolicy, Registry, Schedule, SystemResult,
    Tick, Transform, World,
};

const TICKS: u64 = 60;

/// Numbers that look random, from no crate that might change them.
fn mix(a: u64, b: u64) -> u64 {
    let n = (a ^ b.wrapping_mul(0x9E37_79B9_7F4A_7C15)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    n ^ n >> 31
}

/// A hash that depends on the order.
fn digest(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(1, mix)
}

fn mass(seed: u64) -> f32 {
    1.0 / (seed % 1000 + 1) as f32
}

/// Adds entities in every way there is.
fn arrive(draft: &mut Draft, tick: &Tick) -> SystemResult {
    let seed = |n| mix(tick.number, n);
    let batch = draft.spawn_batch((0..seed(0) % 200).map(|n| (mass(seed(n)),)));
    for (n, &parent) in (0..).zip(&batch).step_by(9) {
        draft.set(parent, Transform::from_translation([mass(seed(n)), 0.1, 0.0]))?;
        let pose = Transform { rotation: [0.1, 0.2, 0.3, 0.9], ..Transform::IDENTITY };
        draft.spawn_child(parent, (pose, n))?;
        draft.spawn((mass(n), n, n.to_string()));
    }
    draft.insert(Entity::with_id(EntityId::custom(seed(1) as u32)).set(mass(seed(2))))?;
    Ok(())
}

fn leave_or_split(draft: &mut Draft, tick: &Tick) -> SystemResult {
    let commands = Commands::new();
    for (id, &mass) in draft.query::<(EntityId, &f32)>() {
        match mix(tick.number, id.to_bits()) % 100 {
            0..6 => commands.by(id).despawn(id),
            6 => commands.by(id).spawn((mass / 2.0,)).set(id, mass / 2.0),
            7 => commands.by(id).remove::<u64>(id),
            _ => continue,
        };
    }
    Ok(commands.apply(draft)?)
}

pub fn run(ids: IdPolicy) -> World {
    let schedule = Schedule::new().system("arrive", arrive).system("leave", leave_or_split);
    let empty = World::builder().ids(ids).guids(GuidPolicy::Seeded(3)).build();
    let mut world = empty.edit(|draft| _ = draft.spawn_batch((0..5000).map(|n| (mass(n),))));
    for tick in 1..=TICKS {
        world = schedule.step(tick, &world, &()).unwrap().world;
    }
    world
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<f32>("mass").unwrap();
    registry.register::<u64>("number").unwrap();
    registry.register::<String>("name").unwrap();
    registry
}

fn facts(world: &World) -> String {
    let ids = digest(world.ids().map(EntityId::to_bits));
    let next = digest(world.draft().spawn_batch([(); 3000]).into_iter().map(EntityId::to_bits));
    let guids = digest(world.ids().map(|id| world.guid(id).unwrap().as_u64_pair().1));
    let join = world.query::<(EntityId, &f32, Option<&u64>)>().without::<Transform>();
    let order = digest(join.map(|(id, _, n)| mix(id.to_bits(), n.map_or(0, |n| n + 1))));
    let poses = world.world_transforms().flat_map(|(_, pose)| pose.transform_point([1.0; 3]));
    let poses = digest(poses.map(|x| x.to_bits().into()));
    let sum = world.query::<&f32>().par_fold(|| 0.0, |sum, x| sum + x, |a, b| a + b).to_bits();
    let checksum = registry().checksum(world).unwrap();
    format!(
        "ids {ids:x}, next ids {next:x}, GUIDs {guids:x}, order {order:x}, poses {poses:x}, \
         par_fold {sum:x}, checksum {checksum:x}"
    )
}

/// Panics unless the run gives what it gave in the releases.
pub fn check() {
    for (policy, released, fingerprint) in [
        (
            IdPolicy::Generational,
            "ids 954d575e9f39df9a, next ids 4f1cffce1e93832d, GUIDs 93caa5ac5e8e0c1d, \
             order 1627c0a5c413b6b, poses b03a6a36184cbcda, par_fold 41fb76da, \
             checksum 30ec410a385da4871b1bd97aec43d541",
            0x0e45b656_96035fc4_dc536c35_d507eb8a,
        ),
        (
            IdPolicy::Packed24x8,
            "ids 3d21a0034eff6d35, next ids a0bf144383e92928, GUIDs 6662da2fda8b08d3, \
             order b5ad7842cef556ed, poses 64b09df3b87cfe31, par_fold 41e80a9f, \
             checksum 5ea88b3f792e20c1b61ad5c8c07ba7ce",
            0x3b5f75d2_b20b7423_65e5d4ba_3d9d0e51,
        ),
        (
            IdPolicy::Salted16x16,
            "ids 51abbd0b371ab3d0, next ids b374f34017ac52dc, GUIDs 8aff4e0f6e6e0d44, \
             order aa9f9753fb82547b, poses 4e65d80ce56af3a8, par_fold 42106a1d, \
             checksum 8091038f2852b911f494eaa46833ddf9",
            0x94483e69_c0981177_3dc37376_de1d4dda,
        ),
    ] {
        let world = run(policy);
        assert_eq!(facts(&world), released, "{policy:?}");
        assert_eq!(registry().fingerprinter().fingerprint(&world).unwrap(), fingerprint);
    }
}
