//! Queries, views and resources of one draft, used at the same time.

use stillframe::{Draft, EntityId, Keep, Parts};

use crate::fixtures::{Frozen, Ledger, Pos, Tracked, Vel, movers, panic_message};

#[test]
fn a_query_runs_beside_views_resources_and_the_hierarchy() {
    let (world, ids) = movers(5000);
    let before = world.edit(|draft| {
        draft.attach(ids[4500], ids[7], Keep::Local).unwrap();
        draft.set(ids[4500], Frozen).unwrap();
        draft.set_resource(100_i32);
        draft.set_resource(0_usize);
    });
    let mut draft = before.draft();
    {
        let parts = draft.parts();
        let mut velocities = parts.view_mut::<Vel>();
        let [boost, again] = [(); 2].map(|()| parts.resource::<i32>().unwrap());
        let count = parts.resource_mut::<usize>().unwrap();
        for (id, pos) in parts.query_mut::<(EntityId, &mut Pos)>().with::<Pos>().with::<Frozen>() {
            let parent = parts.parent(id).unwrap();
            velocities.get_mut(parent).unwrap().0 += boost + again;
            pos.0 = -1;
            *count += parts.children(parent).count() + parts.query::<&Frozen>().count();
        }
        assert!(parts.view::<char>().get(ids[0]).is_none() && parts.resource::<char>().is_none());
    }
    let changes = before.diff(&draft).to_string();
    assert_eq!((draft.get(ids[7]), draft.get(ids[4500])), (Some(&Vel(201)), Some(&Pos(-1))));
    assert_eq!((draft.resource(), changes.lines().count()), (Some(&2_usize), 3));
    assert_eq!(before.get(ids[7]), Some(&Vel(1)));
}

#[test]
fn a_clash_of_loans_names_the_type_whether_or_not_the_world_has_it() {
    let clashes: [fn(&Parts); 7] = [
        |parts| _ = (parts.view_mut::<Pos>(), parts.view_mut::<Pos>()),
        |parts| _ = (parts.view::<Pos>(), parts.query_mut::<&mut Pos>()),
        |parts| _ = (parts.query_mut::<Option<&mut Pos>>(), parts.view::<Pos>()),
        |parts| _ = (parts.view_mut::<Pos>(), parts.query::<&Vel>().without::<Pos>()),
        |parts| _ = parts.query_mut::<(&mut Pos, &Pos)>(),
        |parts| _ = (parts.resource::<Pos>(), parts.resource_mut::<Pos>()),
        |parts| _ = (parts.resource_mut::<Pos>(), parts.resource::<Pos>()),
    ];
    let full = movers(3).0.edit(|draft| draft.set_resource(Pos(0)));
    for mut draft in [Draft::new(), full.draft()] {
        for clash in clashes {
            let message = panic_message(|| clash(&draft.parts()));
            assert!(message.contains("Pos` is lent"), "{message}");
        }
    }
}

#[test]
fn what_is_only_read_is_not_cloned() {
    let ledger = Ledger::new();
    let mut draft = Draft::new();
    let id = draft.spawn((ledger.value(1), Pos(0)));
    draft.set_resource(ledger.value(2));
    let _kept = draft.snapshot();
    let parts = draft.parts();
    let sum = parts.view::<Tracked>().get(id).unwrap().0 + parts.resource::<Tracked>().unwrap().0;
    parts.query_mut::<&mut Pos>().for_each(|pos| pos.0 += 1);
    assert_eq!((sum, ledger.clones()), (3, 0));
}
