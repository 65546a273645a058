use stillframe::{Draft, EntityId, Keep, Projection, Seed, Visible, World};

use crate::fixtures::{Frozen, Ledger, Pos, Tracked, Vel, movers};

fn is_seen(pos: &Pos, eye: i32) -> bool {
    (pos.0 - eye).abs() < 60
}

/// Shows the places near `eye`, the speeds of those that are frozen, and the resource `u32`.
fn show(world: &World, eye: i32, visible: &mut Visible) {
    let near = || world.query::<(EntityId, &Pos)>().filter(|(_, pos)| is_seen(pos, eye));
    visible.components::<(Pos,)>(near().map(|(id, _)| id).chain([EntityId::DEAD]));
    visible.components::<(Vel,)>(near().map(|(id, _)| id).filter(|&id| world.has::<Frozen>(id)));
    visible.resource::<u32>();
}

fn stir(draft: &mut Draft, seed: Seed) {
    let ids = Vec::from_iter(draft.ids());
    let [a, b] = [1, 2].map(|n| ids[seed.child(n).below(ids.len() as u64) as usize]);
    let number = seed.child(3).below(300) as i32;
    match seed.below(14) {
        0..=2 => _ = draft.spawn((Pos(number), Vel(number))),
        3 if draft.children(a).count() == 0 => draft.despawn(a).unwrap(),
        4 => draft.set(a, Pos(number)).unwrap(),
        5 => _ = draft.set_all(a, (Vel(number), Frozen)),
        6 => _ = draft.remove::<Frozen>(a).unwrap(),
        7 => _ = draft.remove::<Vel>(a).unwrap(),
        8 | 9 => _ = draft.attach(a, b, Keep::Local),
        10 => _ = draft.ensure_guid(a).unwrap(),
        11 => draft.set_resource(number as u32),
        12 => _ = draft.remove_resource::<u32>(),
        _ => draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 = (pos.0 + 7) % 300),
    }
}

#[test]
fn a_projection_has_what_is_shown_and_no_more_in_any_order_of_versions() {
    let mut worlds = vec![movers(300).0.edit(|draft| draft.set_resource("secret"))];
    let mut projection = Projection::new();
    for round in 0..800 {
        let seed = Seed::new(round);
        let back = if seed.below(8) == 0 { seed.child(0).below(30) as usize } else { 0 };
        let world = worlds[worlds.len().saturating_sub(1 + back)]
            .edit(|draft| (1..5).for_each(|step| stir(draft, seed.child(step))));
        let eye = (round / 10 * 13 % 300) as i32;
        let seen = projection.update(&world, |visible| show(&world, eye, visible));

        let near = world.query::<(EntityId, &Pos)>().filter(|(_, pos)| is_seen(pos, eye));
        assert!(seen.query::<(EntityId, &Pos)>().eq(near));
        assert_eq!(seen.query::<&Pos>().count(), seen.len());
        for id in seen.ids() {
            assert_eq!(seen.get::<Vel>(id), world.get(id).filter(|_| world.has::<Frozen>(id)));
            assert_eq!(seen.guid(id), world.guid(id));
            assert_eq!(seen.parent(id), world.parent(id).filter(|&parent| seen.contains(parent)));
            assert!(seen.children(id).eq(world.children(id).filter(|&child| seen.contains(child))));
        }
        assert_eq!(seen.query::<&Frozen>().count(), 0);
        assert_eq!((seen.resource::<u32>(), seen.resource::<&str>()), (world.resource(), None));
        assert_eq!(seen, Projection::new().update(&world, |visible| show(&world, eye, visible)));
        worlds.push(world);
    }
}

#[test]
fn an_update_clones_only_the_visible_values_that_were_written() {
    let ledger = Ledger::new();
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..20_000).map(|n| (ledger.value(n),)));
    let mut projection = Projection::new();
    let mut clones_of_update = |world: &World| {
        let before = ledger.clones();
        let shown = ids.iter().copied().step_by(20);
        drop(projection.update(world, |visible| visible.components::<(Tracked,)>(shown)));
        ledger.clones() - before
    };
    assert!(clones_of_update(&draft) <= 1000);
    assert_eq!(clones_of_update(&draft), 0);
    draft.set(ids[40], ledger.value(0)).unwrap();
    assert!(clones_of_update(&draft) < 20);
}
