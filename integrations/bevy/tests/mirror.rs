//! The mirror in a headless `App`.

use std::collections::BTreeMap;

use bevy_app::{App, Last};
use bevy_ecs::prelude::*;
use bevy_transform::prelude::{GlobalTransform, Transform, TransformPlugin};
use fastrand::Rng;
use stillframe::{Draft, EntityId, Keep, Place, Uuid};
use stillframe_bevy::{Mirror, MirrorPlugin, Mirrored};

#[derive(Clone, Debug, PartialEq)]
struct Kind(u8);
#[derive(Clone, Debug, PartialEq)]
struct Health(u8);
#[derive(Clone, Debug, PartialEq)]
struct Armour(u8);

#[derive(Clone, Component, Debug, PartialEq)]
struct Bar(u8);
/// It was given to an entity of this kind.
#[derive(Component, Debug, PartialEq)]
struct Mesh(u8);

/// The entities whose `Transform`, `Bar`, `ChildOf` and `Children` Bevy took for changed.
#[derive(Default, Resource)]
struct Noticed([Vec<Entity>; 4]);

fn notice<T: Component, const AT: usize>(
    changed: Query<Entity, Changed<T>>,
    mut all: ResMut<Noticed>,
) {
    all.0[AT] = changed.iter().collect();
}

fn dress(
    added: On<Add<Mirrored>>,
    all: Query<(&Mirrored, &Transform)>,
    mirror: Res<Mirror>,
    mut commands: Commands,
) {
    let id = all.get(added.entity).unwrap().0.id();
    commands
        .entity(added.entity)
        .insert(Mesh(mirror.world().get::<Kind>(id).map_or(0, |kind| kind.0)));
}

fn app() -> App {
    let plugin = MirrorPlugin::new()
        .component(|health: &Health| Bar(health.0 / 2))
        .component(|armour: &Armour| Bar(100 + armour.0))
        .identity(|kind: &Kind| kind.0);
    let mut app = App::new();
    app.add_plugins((TransformPlugin, plugin)).init_resource::<Noticed>().add_observer(dress);
    app.add_systems(
        Last,
        (notice::<Transform, 0>, notice::<Bar, 1>, notice::<ChildOf, 2>, notice::<Children, 3>),
    );
    app
}

fn show(app: &mut App, world: &stillframe::World) {
    app.world_mut().resource_mut::<Mirror>().show(world.clone());
    app.update();
}

fn entity(app: &App, id: EntityId) -> Entity {
    app.world().resource::<Mirror>().entity(id).unwrap()
}

#[derive(Debug, PartialEq)]
struct Seen {
    local: Transform,
    bar: Option<Bar>,
    mesh: u8,
    parent: Option<EntityId>,
    children: Vec<EntityId>,
}

fn look(app: &mut App) -> BTreeMap<EntityId, Seen> {
    let mut query = app.world_mut().query::<(EntityRef, &Mirrored)>();
    let id = |entity: Entity| app.world().get::<Mirrored>(entity).map(Mirrored::id);
    let all = query.iter(app.world()).map(|(shown, mirrored)| {
        assert_eq!(entity(app, mirrored.id()), shown.id());
        let seen = Seen {
            local: *shown.get().unwrap(),
            bar: shown.get().cloned(),
            mesh: shown.get::<Mesh>().unwrap().0,
            parent: shown.get::<ChildOf>().map(|child_of| id(child_of.0).unwrap()),
            children: shown
                .get::<Children>()
                .into_iter()
                .flatten()
                .filter_map(|&child| id(child))
                .collect(),
        };
        (mirrored.id(), seen)
    });
    all.collect()
}

/// An edit that is refused, such as one that makes a cycle, changes nothing.
fn edit(draft: &mut Draft, random: &mut Rng) {
    let ids = Vec::from_iter(draft.ids());
    let [a, b] = [(); 2].map(|()| random.choice(&ids).copied().unwrap_or(EntityId::DEAD));
    let n = random.u8(0..4);
    let pose = stillframe::Transform {
        translation: [n.into(), 1.0, 0.0],
        rotation: [0.0, 0.0, random.u8(0..3).into(), random.u8(0..2).into()],
        scale: [1.0, if random.bool() { 1.0 } else { -1.0 }, 1.0],
    };
    _ = match random.u8(0..16) {
        0..=2 => Ok(_ = draft.spawn((Kind(n), Health(n)))),
        3 | 4 => draft.spawn_child(a, (Kind(n), pose)).map(drop),
        5 => draft.despawn(a).map(drop),
        6 => draft.despawn_keeping_children(a),
        7 => draft.attach(a, b, Keep::Local),
        8 => draft.attach_at(a, Place::Before(b), Keep::Local),
        9 => draft.detach(a, Keep::Local),
        10 => draft.set(a, pose),
        11 => draft.set(a, Health(n)),
        12 => draft.set(a, Armour(n)),
        13 => draft.remove::<Armour>(a).map(drop),
        14 => draft.remove::<Health>(a).map(drop),
        _ => draft.remove::<stillframe::Transform>(a).map(drop),
    };
}

#[test]
fn over_random_histories_the_mirror_is_as_one_built_afresh() {
    let mut strangers = 0;
    let mut survivors = 0;
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let mut app = app();
        let mut history = vec![stillframe::World::new()];
        for _ in 0..50 {
            let older = history.last().unwrap().clone();
            let before = look(&mut app);
            let entities = BTreeMap::from_iter(older.ids().map(|id| (id, entity(&app, id))));
            let back = if random.u8(0..4) == 0 { random.usize(..history.len().min(6)) } else { 0 };
            let base = &history[history.len() - 1 - back];
            let world = base.edit(|draft| (0..random.u8(0..12)).for_each(|_| edit(draft, random)));
            show(&mut app, &world);

            let after = look(&mut app);
            let mut afresh = self::app();
            show(&mut afresh, &world);
            assert_eq!(after, look(&mut afresh), "seed {seed}");
            assert!(after.keys().copied().eq(world.ids()));
            let count = |app: &mut App| app.world_mut().query::<&Mesh>().iter(app.world()).count();
            assert_eq!(count(&mut app), world.len());

            for (&id, seen) in &after {
                assert!(
                    seen.parent == world.parent(id) && world.children(id).eq(seen.children.clone())
                );
                let entity = entity(&app, id);
                let pose = app.world().get::<GlobalTransform>(entity).unwrap();
                let point = world.world_transform(id).unwrap().transform_point([1.0; 3]);
                assert!(pose.transform_point([1.0; 3].into()).abs_diff_eq(point.into(), 1e-3));

                let Some(old) = before.get(&id) else { continue };
                let is_same = older.get::<Kind>(id) == world.get(id);
                assert_eq!(entities[&id] == entity, is_same);
                if !is_same {
                    strangers += 1;
                    continue;
                }
                survivors += 1;
                let now = |id| app.world().resource::<Mirror>().entity(id);
                let then = |id| entities.get(&id).copied();
                let has_new_children = !seen
                    .children
                    .iter()
                    .map(|&child| now(child))
                    .eq(old.children.iter().map(|&child| then(child)));
                let changed = [
                    seen.local != old.local,
                    seen.bar.is_some() && seen.bar != old.bar,
                    seen.parent.is_some() && seen.parent.map(now) != old.parent.map(then),
                    !seen.children.is_empty() && has_new_children,
                ];
                let noticed = app
                    .world()
                    .resource::<Noticed>()
                    .0
                    .each_ref()
                    .map(|noticed| noticed.contains(&entity));
                assert_eq!(noticed, changed, "seed {seed}, {id}");
            }
            history.push(world);
        }
    }
    assert!(strangers > 100 && survivors > 10_000, "{strangers}, {survivors}");
}

#[test]
fn an_id_with_another_guid_is_another_entity_and_its_children_live_on() {
    let mut app = app();
    let mut draft = Draft::new();
    let parent = draft.spawn(());
    let child = draft.spawn_child(parent, ()).unwrap();
    let mut entities = Vec::new();
    for guid in [None, Some(1), Some(2)] {
        guid.inspect(|&n| draft.set_guid(parent, Uuid::from_u128(n)).unwrap());
        show(&mut app, &draft);
        entities.push([parent, child].map(|id| entity(&app, id)));
    }
    assert_eq!(entities[0], entities[1], "it has only gained a GUID");
    assert!(entities[1][0] != entities[2][0] && entities[1][1] == entities[2][1]);
    assert_eq!(look(&mut app)[&child].parent, Some(parent));
}

#[test]
fn children_of_bevys_own_stay_with_their_parent_and_go_with_it() {
    let mut app = app();
    let mut draft = Draft::new();
    let ship = draft.spawn(());
    let [a, b] = [(); 2].map(|()| draft.spawn_child(ship, ()).unwrap());
    show(&mut app, &draft);
    let parent = entity(&app, ship);
    let light = app.world_mut().spawn(ChildOf(parent)).id();

    draft.attach_at(b, Place::Before(a), Keep::Local).unwrap();
    show(&mut app, &draft);
    assert_eq!(
        **app.world().get::<Children>(parent).unwrap(),
        [entity(&app, b), entity(&app, a), light]
    );

    show(&mut app, &stillframe::World::new());
    assert!(app.world().get_entity(light).is_err());
    assert_eq!(app.world().resource::<Mirror>().entity(ship), None);
}

#[test]
fn an_entity_that_bevy_despawns_comes_back() {
    let mut app = app();
    let mut draft = Draft::new();
    let root = draft.spawn(());
    let arm = draft.spawn_child(root, (Health(8),)).unwrap();
    draft.spawn_child(root, ()).unwrap();
    draft.spawn_child(arm, (Armour(1),)).unwrap();
    show(&mut app, &draft);
    let before = look(&mut app);
    let old = entity(&app, arm);
    app.world_mut().despawn(old);
    app.update();
    assert_eq!(look(&mut app), before);
    assert_eq!(before[&arm].bar, Some(Bar(4)));
}

#[test]
fn a_component_of_your_own_can_give_the_transform() {
    let mut app = App::new();
    let mut draft = Draft::new();
    app.add_plugins(
        MirrorPlugin::new().component(|&[x, y]: &[f32; 2]| Transform::from_xyz(x, y, 0.0)),
    );
    let id = draft.spawn(([3.0_f32, 4.0],));
    show(&mut app, &draft);
    assert_eq!(app.world().get(entity(&app, id)), Some(&Transform::from_xyz(3.0, 4.0, 0.0)));
    draft.remove::<[f32; 2]>(id).unwrap();
    show(&mut app, &draft);
    assert_eq!(app.world().get(entity(&app, id)), Some(&Transform::IDENTITY));
}
