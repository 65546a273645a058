use std::collections::{BTreeMap, HashMap};

use stillframe::FileErrorKind::Invalid;
use stillframe::{
    Draft, EntityId, GuidPolicy, IdPolicy, Keep, PagedVec, PatchReceiver, PatchSender, Projection,
    Registry, Seed, World,
};

use crate::fixtures::{
    Counted, Pos, Random, Target, assert_fails, bodies, holding, mutate, points, pos, registry,
    serialized,
};

fn link(registry: &Registry) -> (PatchSender, PatchReceiver) {
    (PatchSender::new(registry), PatchReceiver::new(registry))
}

#[test]
fn a_receiver_always_has_a_sent_world_whatever_the_link_does() {
    let registry = registry();
    // The chances in 100 that a patch and an acknowledgement arrive, and the longest delay.
    for (patches_kept, acknowledgements_kept, delay) in [(70, 70, 6), (10, 2, 3), (50, 50, 400)] {
        let (mut sender, mut receiver) = link(&registry);
        let mut draft = points(20).0.draft();
        let mut sent = vec![World::new()];
        let mut patches = BTreeMap::<u64, Vec<Vec<u8>>>::new();
        let mut acknowledgements = BTreeMap::<u64, Vec<u64>>::new();
        for tick in 0..1200 {
            let luck = |n, bound| Seed::new(tick).child(n).below(bound);
            let victim = draft.ids().nth(luck(0, 20) as usize).unwrap();
            draft.despawn(victim).unwrap();
            draft.spawn((pos(tick as f32),));
            sent.push(draft.snapshot());
            let patch = sender.send(&draft).unwrap();
            // A packet may also come twice.
            for copy in [1, 3].into_iter().filter(|&copy| luck(copy, 200) < patches_kept) {
                patches.entry(tick + luck(copy + 1, delay)).or_default().push(patch.clone());
            }
            for patch in patches.remove(&tick).into_iter().flatten() {
                let before = receiver.count();
                assert_eq!(receiver.receive(&patch).unwrap(), receiver.count() > before);
                assert_eq!(receiver.world(), &sent[receiver.count() as usize]);
            }
            if luck(5, 100) < acknowledgements_kept {
                let due = acknowledgements.entry(tick + luck(6, delay)).or_default();
                due.push(receiver.acknowledgement());
            }
            acknowledgements
                .remove(&tick)
                .into_iter()
                .flatten()
                .for_each(|n| sender.acknowledge(n));
        }
        sender.acknowledge(12_345);
        assert!(receiver.receive(&sender.send(&draft).unwrap()).unwrap());
        assert_eq!(receiver.world(), &*draft);
    }
}

#[test]
fn a_patch_after_a_loss_holds_only_what_changed_since_the_acknowledgement() {
    let (registry, _) = holding(Counted(0));
    let (mut sender, mut receiver) = link(&registry);
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..20_000).map(|n| (Counted(n),)));
    receiver.receive(&sender.send(&draft).unwrap()).unwrap();
    sender.acknowledge(receiver.acknowledgement());
    let (patch, calls) = serialized(|| {
        let patches = [7, 9000, 19_000].map(|n| {
            draft.set(ids[n], Counted(0)).unwrap();
            sender.send(&draft).unwrap()
        });
        patches.into_iter().next_back().unwrap()
    });
    assert!(patch.len() < 200 && calls < 2000, "{} bytes, {calls} calls", patch.len());
    receiver.receive(&patch).unwrap();
    assert_eq!(receiver.world(), &*draft);
}

#[test]
fn a_link_recovers_from_a_new_end_and_from_the_packets_of_an_old_one() {
    let registry = registry();
    let world = |n| points(n).0;
    // Makes a round trip without loss, and returns whether the world has arrived.
    let trip = |sender: &mut PatchSender, receiver: &mut PatchReceiver, n| {
        receiver.receive(&sender.send(&world(n)).unwrap()).unwrap();
        sender.acknowledge(receiver.acknowledgement());
        *receiver.world() == world(n)
    };
    let (mut old_sender, mut old_receiver) = link(&registry);
    let whole = (0..50).map(|_| old_sender.send(&world(1)).unwrap()).last().unwrap();
    assert!(trip(&mut old_sender, &mut old_receiver, 2));
    let partial = old_sender.send(&world(3)).unwrap();

    for trips_before in [0, 3] {
        for stray in [&whole, &partial] {
            let (mut sender, mut receiver) = link(&registry);
            assert!((0..trips_before).all(|n| trip(&mut sender, &mut receiver, 10 + n)));
            receiver.receive(stray).unwrap();
            sender.acknowledge(old_receiver.acknowledgement());
            trip(&mut sender, &mut receiver, 20);
            assert!((21..25).all(|n| trip(&mut sender, &mut receiver, n)));
        }
    }
    let (mut sender, mut receiver) = link(&registry);
    assert!(trip(&mut sender, &mut old_receiver, 30), "the server has restarted");
    assert!(!trip(&mut sender, &mut receiver, 31) && trip(&mut sender, &mut receiver, 32));

    let plain = registry.track(&World::new()).unwrap().patch_to(&world(3)).unwrap();
    assert_fails(receiver.receive(&plain), Invalid, &["Tracker::apply"]);
}

/// The patches that a player gets, who sees three entities and then two. `secret` decides all else.
fn patches_with_secret(policy: IdPolicy, secret: u32) -> Vec<Vec<u8>> {
    let world = World::builder().ids(policy).guids(GuidPolicy::Seeded(1)).build();
    let mut draft = world.draft();
    let ids = draft.spawn_batch((0..3000).map(|n| (pos(n as f32),)));
    let shown = [ids[1], ids[700], ids[2999]];
    let mut projection = Projection::new();
    let (mut sender, mut receiver) = link(&registry());
    let mut patches = Vec::new();
    for count in [3, 2] {
        let hidden = draft.spawn_batch((0..secret).map(|n| (n.to_string(), Target(ids[0]))));
        let doomed = hidden.iter().chain(&ids[1000 * count - 1200..][..secret as usize / 10]);
        doomed.step_by(3).for_each(|&id| draft.despawn(id).unwrap());
        draft.set(ids[1], secret.to_string()).unwrap();
        draft.set_resource(secret.to_string());
        draft.send(pos(secret as f32));
        if secret > 0 {
            draft.attach(shown[1], hidden[1], Keep::Local).unwrap();
            draft.attach(hidden[2], shown[0], Keep::Local).unwrap();
        }
        let ids = shown.into_iter().take(count);
        let view = projection.update(&draft, |visible| visible.components::<(Pos,)>(ids));
        let mut patch = sender.send(&view).unwrap();
        receiver.receive(&patch).unwrap();
        // Leave out the numbers, which have the sender's random session, and the note's checksum.
        patch.drain(11 + 31 + 32..11 + 31 + 52);
        patches.push(patch);
        sender.acknowledge(receiver.acknowledgement());
        assert!(receiver.world().ids().eq(shown.into_iter().take(count)));
    }
    patches
}

#[test]
fn a_players_patches_tell_nothing_of_the_rest() {
    for policy in [IdPolicy::ByKind, IdPolicy::Generational, IdPolicy::Packed24x8] {
        let patches = patches_with_secret(policy, 0);
        assert!(patches.iter().all(|patch| patch.len() < 300), "{policy:?}");
        for secret in [50, 6000] {
            assert_eq!(patches_with_secret(policy, secret), patches, "{policy:?}");
        }
    }
}

type Map = (HashMap<u32, String>, Vec<PagedVec<u16>>);

#[test]
fn one_changed_cell_of_a_million_takes_a_few_bytes() {
    let cells = PagedVec::from_iter((0..1_000_000).map(|n| Seed::new(n).below(1000) as u16));
    let (registry, world) = holding((String::from("ground"), cells));
    let id = world.ids().next().unwrap();
    let newer = world.edit(|draft| {
        draft.get_mut::<(String, PagedVec<u16>)>(id).unwrap().1[654_321] = 1000;
    });
    let patch = registry.track(&world).unwrap().patch_to(&newer).unwrap();
    assert!(patch.len() < 200, "{}", patch.len());
    assert_eq!(registry.track(&world).unwrap().apply(&patch).unwrap(), &newer);
}

/// Versions of a world with two large values, each a random edit after the one before.
fn edited_maps(count: u64) -> (Registry, Vec<World>) {
    let names = (0..200).map(|n| (n, format!("place {n}"))).collect();
    let map: Map = (names, vec![PagedVec::from_iter(0..700); 2]);
    let (registry, world) = holding(map.clone());
    let mut draft = world.draft();
    draft.set_resource(map);
    let id: EntityId = draft.ids().next().unwrap();
    let worlds = (0..count).map(|round| {
        let luck = |n, bound| Seed::new(round).child(n).below(bound as u64) as usize;
        let (names, layers) = match luck(0, 2) {
            0 => draft.resource_mut::<Map>().unwrap(),
            _ => draft.get_mut::<Map>(id).unwrap(),
        };
        let layer = &mut layers[luck(1, 2)];
        let len = layer.len();
        match luck(2, 6) {
            0 => layer.extend(0..luck(3, 300) as u16),
            1 => layer.truncate(len - luck(3, len / 4)),
            2 => _ = names.insert(luck(3, 220) as u32, round.to_string()),
            3 => _ = names.remove(&(luck(3, 220) as u32)),
            _ => layer[luck(3, len)] = round as u16,
        }
        draft.snapshot()
    });
    let worlds = worlds.collect();
    (registry, worlds)
}

#[test]
fn edits_of_large_values_arrive_with_the_type_and_without() {
    let (registry, worlds) = edited_maps(200);
    let mut sender = registry.track(&World::new()).unwrap();
    let mut typed = sender.clone();
    let mut untyped = Registry::new().track(&World::new()).unwrap();
    let mut small = 0;
    for world in &worlds {
        let patch = sender.patch_to(world).unwrap();
        assert_eq!(typed.apply(&patch).unwrap(), world);
        untyped.apply(&patch).unwrap();
        small += usize::from(patch.len() < 200);
    }
    assert!(small > 100, "{small}");
}

/// The block's checksums are made right again, so that the damage reaches the edits.
#[test]
fn a_mutated_edit_gives_an_error_or_the_right_world() {
    let (registry, worlds) = edited_maps(12);
    let mut random = Random(1);
    let mut refused = 0;
    for pair in worlds.windows(2) {
        let tracker = registry.track(&pair[0]).unwrap();
        let patch = tracker.clone().patch_to(&pair[1]).unwrap();
        // The header, the block's head, and the note with its own checksum.
        let (front, _) = patch.split_at(11 + 31 + 32 + 4);
        let without_note = [&front[..11 + 31], &patch[front.len()..]].concat();
        for _ in 0..100 {
            let mut body = bodies(&without_note).remove(0);
            mutate(&mut body, &mut random);
            let mut file = [front, &body].concat();
            let length = (body.len() as u32).to_le_bytes();
            let checksum = crc32fast::hash(&body).to_le_bytes();
            file[11 + 15..11 + 27].copy_from_slice(&[length, length, checksum].concat());
            let checksum = crc32fast::hash(&file[11..11 + 27]).to_le_bytes();
            file[11 + 27..11 + 31].copy_from_slice(&checksum);
            match tracker.clone().apply(&file) {
                Ok(world) => assert_eq!(world, &pair[1]),
                Err(error) => refused += usize::from(error.to_string().contains("does not fit")),
            }
        }
    }
    assert!(refused > 20, "only {refused} mutants reached the edits");
}
