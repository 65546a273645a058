use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use stillframe::{
    Choice, Conflict, Draft, EntityId, FieldConflict, Format, GuidPolicy, History, IdPolicy, Keep,
    Registry, Side, Value, World,
};

use crate::fixtures::{Target, registry as plain_registry};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Unit {
    hp: u8,
    max: u8,
    bag: BTreeMap<String, u8>,
    path: Vec<u8>,
    mood: Mood,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Mood {
    #[default]
    Calm,
    Angry {
        at: u8,
        since: u8,
    },
    Hiding(u8),
    Fleeing(u8),
}

fn registry() -> Registry {
    let mut registry = plain_registry();
    registry.register::<Unit>("unit").unwrap();
    registry
}

fn untyped(world: &World) -> World {
    Registry::new().decode(&registry().encode(world, Format::Binary).unwrap()).unwrap()
}

fn typed(world: &World) -> World {
    registry().decode(&Registry::new().encode(world, Format::Json).unwrap()).unwrap()
}

/// The result or the conflicts, which are the same with the types and without.
#[track_caller]
fn merge(base: &World, ours: &World, theirs: &World) -> Result<World, Vec<String>> {
    let texts = |error: stillframe::FieldMergeError| {
        Vec::from_iter(error.conflicts().iter().map(ToString::to_string))
    };
    let merged = registry().merge(base, ours, theirs).map_err(texts);
    let blind = Registry::new().merge(&untyped(base), &untyped(ours), &untyped(theirs));
    assert_eq!(blind.map(|world| typed(&world)).map_err(texts), merged);
    merged
}

fn units(base: Unit, ours: fn(&mut Unit), theirs: fn(&mut Unit)) -> ([World; 3], EntityId) {
    let mut draft = Draft::new();
    let id = draft.spawn((base,));
    let sides = [|_: &mut Unit| {}, ours, theirs]
        .map(|edit| draft.snapshot().edit(|draft| edit(draft.get_mut(id).unwrap())));
    (sides, id)
}

fn name(world: &World, id: EntityId) -> &str {
    world.get::<String>(id).unwrap()
}

fn named(world: &World, name: &str) -> EntityId {
    world.query::<(EntityId, &String)>().find(|row| row.1 == name).unwrap().0
}

fn level(names: &[&str]) -> World {
    World::new().edit(|draft| _ = draft.spawn_batch(names.iter().map(|name| (name.to_string(),))))
}

#[test]
fn edits_to_different_fields_and_keys_all_land() {
    let start = Unit {
        bag: [("old".into(), 1)].into(),
        mood: Mood::Angry { at: 0, since: 0 },
        ..Unit::default()
    };
    let ([base, ours, theirs], id) = units(
        start,
        |unit| {
            (unit.hp, unit.mood, unit.bag) =
                (1, Mood::Angry { at: 1, since: 0 }, [("old".into(), 1), ("a".into(), 1)].into());
        },
        |unit| {
            (unit.max, unit.mood, unit.bag) =
                (2, Mood::Angry { at: 0, since: 2 }, [("old".into(), 2), ("b".into(), 2)].into());
        },
    );
    let bag = [("a", 1), ("b", 2), ("old", 2)].map(|(key, n)| (key.into(), n)).into();
    let expected = Unit { hp: 1, max: 2, bag, path: vec![], mood: Mood::Angry { at: 1, since: 2 } };
    assert_eq!(merge(&base, &ours, &theirs).unwrap().get(id), Some(&expected));
}

#[test]
fn a_conflict_has_the_field_and_three_values_and_the_rest_still_lands() {
    let ([base, ours, theirs], id) = units(
        Unit { path: vec![0, 0], ..Unit::default() },
        |unit| (unit.hp, unit.path[0]) = (1, 1),
        |unit| (unit.hp, unit.max, unit.path[1]) = (2, 9, 2),
    );
    let conflicts = [
        "both sides changed `unit.hp` of entity 0v0: it was 0, ours is 1, and theirs is 2",
        "both sides changed `unit.path` of entity 0v0: it was [0, 0], ours is [1, 0], and theirs is [0, 2]",
    ];
    assert_eq!(merge(&base, &ours, &theirs).unwrap_err(), conflicts);

    let merged = registry().merge_with(&base, &ours, &theirs, |conflict| match conflict {
        FieldConflict::Field { theirs: Some(Value::Unsigned(2)), .. } => Some(Side::Theirs),
        _ => Some(Side::Ours),
    });
    assert_eq!(
        merged.unwrap().get(id),
        Some(&Unit { hp: 2, max: 9, path: vec![1, 0], ..Unit::default() })
    );
}

#[test]
fn two_new_variants_are_a_conflict_and_never_one_value() {
    for start in [Mood::Calm, Mood::Angry { at: 0, since: 0 }, Mood::Hiding(7)] {
        let start = Unit { mood: start, ..Unit::default() };
        let ([base, ours, theirs], _) =
            units(start, |unit| unit.mood = Mood::Hiding(1), |unit| unit.mood = Mood::Fleeing(2));
        let conflicts = merge(&base, &ours, &theirs).unwrap_err();
        assert!(conflicts.len() == 1 && conflicts[0].contains("`unit.mood`"), "{conflicts:?}");
    }
    let save = |value| format!(r#"{{"stillframe": 1, "resources": {{"it": {value}}}}}"#);
    for values in [
        [r#"{"type": "A"}"#, r#"{"type": "B", "y": 1}"#, r#"{"type": "C", "z": 1}"#],
        [
            r#"{"t": "A", "c": {"r": 1}}"#,
            r#"{"t": "A", "c": {"r": 2}}"#,
            r#"{"t": "B", "c": {"w": 1}}"#,
        ],
        [r#"{"r": 1}"#, r#"{"r": 2}"#, r#"{"w": 1, "h": 1}"#],
        [r#"{"t": "A", "c": 1}"#, r#"{"t": "B"}"#, r#"{"t": "A", "c": 2}"#],
        [r#"{"x": 1, "w": 1}"#, r#"{"y": 1, "w": 1}"#, r#"{"z": 1, "w": 1}"#],
    ] {
        let [base, ours, theirs] =
            values.map(|value| Registry::new().decode(save(value).as_bytes()).unwrap());
        let error = Registry::new().merge(&base, &ours, &theirs).unwrap_err();
        assert!(
            matches!(error.conflicts(), [FieldConflict::Field { path, .. }] if path.is_empty()),
            "{error}"
        );
    }
}

#[test]
fn a_type_tells_a_map_of_one_key_from_an_enum() {
    let start = Unit { bag: [("a".into(), 1)].into(), ..Unit::default() };
    let ([base, ours, theirs], id) = units(
        start,
        |unit| unit.bag = [("b".into(), 1)].into(),
        |unit| unit.bag = [("c".into(), 1)].into(),
    );
    assert!(
        registry()
            .merge(&base, &ours, &theirs)
            .unwrap()
            .get::<Unit>(id)
            .unwrap()
            .bag
            .keys()
            .eq(["b", "c"])
    );
}

#[test]
fn what_its_type_would_refuse_or_lose_is_a_conflict_of_the_whole() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(try_from = "Bounds")]
    struct Span {
        low: u8,
        high: u8,
    }
    #[derive(Deserialize)]
    struct Bounds {
        low: u8,
        high: u8,
    }
    impl TryFrom<Bounds> for Span {
        type Error = &'static str;
        fn try_from(Bounds { low, high }: Bounds) -> Result<Self, Self::Error> {
            if low <= high { Ok(Self { low, high }) } else { Err("it is upside down") }
        }
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Cached {
        a: u8,
        b: u8,
        #[serde(skip)]
        cache: u8,
    }

    let mut registry = Registry::new();
    registry.register::<Span>("span").unwrap();
    registry.register::<Cached>("cached").unwrap();
    registry.register_transient::<u8>().unwrap();
    let [base, ours, theirs] = [(0, 9), (5, 9), (0, 4)].map(|(low, high)| {
        World::new().edit(|draft| {
            _ = draft.spawn((
                Span { low, high },
                Cached { a: low, b: high, cache: low + high },
                low + high,
            ));
        })
    });
    assert_eq!(registry.merge(&base, &ours, &theirs).unwrap_err().conflicts().len(), 2);
    let merged = registry.merge_with(&base, &ours, &theirs, |_| Some(Side::Theirs)).unwrap();
    assert_eq!(merged, theirs.edit(|draft| draft.query_mut::<&mut u8>().for_each(|n| *n = 14)));
}

#[test]
fn a_reference_to_what_the_other_side_despawned_is_reported_and_can_keep_it() {
    let base = level(&["door", "wall"]).edit(|draft| {
        draft.attach(named(draft, "door"), named(draft, "wall"), Keep::Local).unwrap();
    });
    let door = named(&base, "door");
    // The lamp takes the door's index.
    let ours = base.despawn(door).unwrap().edit(|draft| _ = draft.spawn(("lamp".to_owned(),)));
    let theirs = base.edit(|draft| _ = draft.spawn(("switch".to_owned(), Target(door))));
    let message = "our side despawned entity 0v0, to which theirs refers in `target` of entity 2v0";
    assert_eq!(merge(&base, &ours, &theirs).unwrap_err(), [message]);

    let settled = |side| registry().merge_with(&base, &ours, &theirs, |_| Some(side)).unwrap();
    assert!(!settled(Side::Ours).contains(door));
    let kept = settled(Side::Theirs);
    assert_eq!(
        (name(&kept, door), kept.parent(door), kept.len()),
        ("door", Some(named(&base, "wall")), 4)
    );
    assert_ne!(named(&kept, "lamp"), door);
}

#[test]
fn a_reference_that_dangles_on_one_side_or_is_cleared_there_is_no_conflict() {
    let base = level(&["door", "a", "b"]);
    let [door, a, b] = ["door", "a", "b"].map(|name| named(&base, name));
    let base = base.set(a, Target(door)).unwrap().set(b, Target(door)).unwrap();
    let ours = base.despawn(door).unwrap().remove::<Target>(b).unwrap();
    let theirs = base.set(a, Unit::default()).unwrap().set(b, Unit::default()).unwrap();
    assert_eq!(merge(&base, &ours, &theirs).unwrap().len(), 2);
}

/// The merge in which a person keeps both entities of each id clash, and there is no other
/// conflict.
fn keeping_both(base: &World, ours: &World, theirs: &World) -> World {
    let mut merged = registry().merge_leaving_conflicts(base, ours, theirs).unwrap().draft();
    let numbers = Vec::from_iter(merged.open_conflicts().map(|conflict| conflict.number));
    let renumbered = registry().settle(&mut merged, numbers.clone(), Choice::Both).unwrap();
    assert_eq!(renumbered.len(), numbers.len());
    for moved in renumbered {
        assert_eq!(merged.get::<String>(moved.after), theirs.get(moved.before));
    }
    merged.finish()
}

#[test]
fn both_sides_spawn_into_one_index_and_each_reference_keeps_its_own() {
    for (guids, new_names) in
        [(GuidPolicy::OnDemand, ["x", "x"]), (GuidPolicy::Seeded(1), ["x", "y"])]
    {
        let base = World::builder()
            .guids(guids)
            .build()
            .edit(|draft| _ = draft.spawn_batch(["a", "b"].map(|name| (name.to_owned(),))));
        let [ours, theirs] = [("a", new_names[0]), ("b", new_names[1])].map(|(holder, name)| {
            base.edit(|draft| {
                let new = draft.spawn_child(named(draft, holder), (name.to_owned(),)).unwrap();
                draft.spawn_child(new, (Target(new),)).unwrap();
                draft.set(named(draft, holder), Target(new)).unwrap();
            })
        });
        assert_eq!(merge(&base, &ours, &theirs).unwrap_err().len(), 2);
        let merged = keeping_both(&base, &ours, &theirs);
        for (holder, expected) in
            ["a", "b"].map(|name| named(&base, name)).into_iter().zip(new_names)
        {
            let Target(new) = *merged.get(holder).unwrap();
            assert_eq!((name(&merged, new), merged.parent(new)), (expected, Some(holder)));
            assert!(merged.children(new).map(|child| merged.get(child)).eq([Some(&Target(new))]));
        }
        assert_eq!(merged.get::<Target>(named(&base, "a")), ours.get(named(&base, "a")));

        for (side, loser) in [(Side::Ours, "b"), (Side::Theirs, "a")] {
            let merged = registry().merge_with(&base, &ours, &theirs, |_| Some(side)).unwrap();
            assert_eq!(merged.len(), 4);
            assert_eq!(merged.get(named(&base, loser)), Some(&Target(EntityId::DEAD)));
        }
    }
}

#[test]
fn two_spawns_are_one_entity_only_if_a_guid_proves_it() {
    let base = level(&["a"]);
    let picked = level(&["a", "picked"]);
    assert_eq!(
        merge(&base, &picked, &picked).unwrap_err(),
        ["both sides spawned an entity as 1v0"]
    );

    let id = named(&picked, "picked");
    let ours = picked.edit(|draft| _ = draft.ensure_guid(id));
    assert_eq!(merge(&base, &ours, &ours).as_ref(), Ok(&ours));
    let theirs = ours.set(id, "renamed".to_owned()).unwrap();
    assert!(merge(&base, &ours, &theirs).unwrap_err()[0].contains(r#"(none), ours is "picked""#));
}

#[test]
fn their_parent_can_be_chosen_later_though_it_forms_a_cycle_with_our_moves() {
    let base = level(&["a", "b", "c"]);
    let moved = |moves: &[[&str; 2]]| {
        base.edit(|draft| {
            for [child, parent] in moves {
                draft.attach(named(draft, child), named(draft, parent), Keep::Local).unwrap();
            }
        })
    };
    let theirs = moved(&[["b", "a"]]);
    let merged =
        registry().merge_leaving_conflicts(&base, &moved(&[["a", "b"], ["b", "c"]]), &theirs);
    let mut merged = merged.unwrap().draft();
    registry().settle(&mut merged, [1], Choice::Theirs).unwrap();
    assert_eq!(*merged, theirs);
}

#[test]
fn an_id_of_one_that_came_and_went_does_not_lead_to_a_stranger() {
    let base = level(&["a"]);
    let ours = level(&["a", "stranger"]);
    let theirs = base.edit(|draft| {
        let gone = draft.spawn(());
        draft.set(named(draft, "a"), Target(gone)).and(draft.despawn(gone)).unwrap();
    });
    assert!(merge(&base, &ours, &theirs).unwrap().query::<&Target>().eq([&Target(EntityId::DEAD)]));
}

#[test]
fn two_branches_of_a_history_merge_though_they_share_an_allocator() {
    let mut history = History::new(level(&["a"]));
    let base = history.current().clone();
    let [ours, theirs] = ["x", "y"].map(|name| {
        history.edit("", |draft| _ = draft.spawn((name.to_owned(),)));
        let world = history.current().clone();
        history.undo();
        world
    });
    assert!(merge(&base, &ours, &theirs).unwrap().query::<&String>().eq(["a", "x", "y"]));
    assert_eq!(merge(&base, history.current(), &theirs), Ok(theirs));
}

#[test]
fn sides_of_different_versions_are_refused_and_an_unstated_one_is_any() {
    let load = |versions, [hp, max]: [u8; 2]| {
        let entities = format!(
            r#"[{{"id": "0v0", "components": {{"unit": {{"hp": {hp}, "max": {max}}}}}}}, {{"id": "1v0", "components": {{"unit": {{}}}}}}]"#
        );
        let text =
            format!(r#"{{"stillframe": 1, "versions": {{{versions}}}, "entities": {entities}}}"#);
        Registry::new().decode(text.as_bytes()).unwrap()
    };
    let registry = Registry::new();
    let [one, two] = [r#""unit": 1"#, r#""unit": 2"#];
    let error =
        registry.merge(&load(one, [0, 0]), &load(two, [0, 0]), &load(one, [0, 1])).unwrap_err();
    assert!(
        error.conflicts().is_empty()
            && error.to_string().contains("version 2 of it and theirs has version 1"),
        "{error}"
    );

    let migrated = registry.merge(&load(one, [0, 0]), &load(two, [0, 0]), &load(two, [0, 1]));
    assert_eq!(migrated.unwrap_err().conflicts().len(), 1);

    let other = "1v0".parse().unwrap();
    let theirs = load("", [0, 1]).despawn(other).unwrap();
    let merged = registry.merge(&load("", [0, 0]), &load(two, [1, 0]), &theirs).unwrap();
    assert_eq!(merged, load(two, [1, 1]).despawn(other).unwrap());
}

/// Each entity gets a name of its own, by which worlds can be compared whatever their ids.
fn edited(world: &World, side: &str, edits: &[(u8, Index, Index, u8)]) -> World {
    world.edit(|draft| {
        for (count, (kind, a, b, n)) in edits.iter().enumerate() {
            let ids = Vec::from_iter(draft.ids());
            let Some([a, b]) = (*kind > 1 && !ids.is_empty()).then(|| [*a.get(&ids), *b.get(&ids)])
            else {
                draft.spawn((format!("{side}{count}"), Unit::default()));
                continue;
            };
            let unit = draft.get_mut::<Unit>(a).unwrap();
            match kind {
                2 => unit.hp = *n,
                3 => _ = unit.bag.insert(format!("key {n}"), *n),
                4 => {
                    unit.mood = [Mood::Calm, Mood::Hiding(*n), Mood::Fleeing(*n)]
                        [usize::from(*n % 3)]
                    .clone();
                }
                5 | 6 => draft.set(a, Target(b)).unwrap(),
                7 => _ = draft.attach(a, b, Keep::Local),
                _ => draft.despawn(a).unwrap(),
            }
        }
    })
}

fn by_names(world: &World) -> BTreeSet<String> {
    let name = |id: EntityId| world.get::<String>(id);
    let facts = |id| {
        (
            name(id),
            world.get::<Unit>(id),
            world.parent(id).map(name),
            world.get(id).map(|target: &Target| name(target.0)),
        )
    };
    world.ids().map(|id| format!("{:?}", facts(id))).collect()
}

fn edits(most: usize) -> impl Strategy<Value = Vec<(u8, Index, Index, u8)>> {
    vec((0..9_u8, any::<Index>(), any::<Index>(), 0..4_u8), 0..most)
}

fn forks() -> impl Strategy<Value = [World; 3]> {
    let ids = select(&[
        IdPolicy::Generational,
        IdPolicy::Unique,
        IdPolicy::Packed24x8,
        IdPolicy::Salted16x16,
    ]);
    let guids = select(&[GuidPolicy::OnDemand, GuidPolicy::Random, GuidPolicy::Seeded(1)]);
    (ids, guids, edits(40), edits(8), edits(8)).prop_map(|(ids, guids, base, ours, theirs)| {
        let base = edited(&World::builder().ids(ids).guids(guids).build(), "base", &base);
        [base.clone(), edited(&base, "ours", &ours), edited(&base, "theirs", &theirs)]
    })
}

/// Each entity's target, by their names.
fn links(world: &World) -> BTreeSet<(String, String)> {
    let all = world.query::<(&String, &Target)>();
    all.filter_map(|(from, to)| Some((from.clone(), world.get::<String>(to.0)?.clone()))).collect()
}

/// Panics if an entity of `merged` refers to one that it refers to on neither side.
fn assert_misleads_no_reference([base, ours, theirs]: [&World; 3], merged: &World) {
    // A side may still refer to an entity that it has despawned, and that an answer has kept.
    let is_to_a_kept_one = |(from, to): &(String, String)| {
        let refers = |side: &&World| {
            let mut all = side.query::<(&String, &Target)>();
            all.any(|(name, target)| name == from && target.0 == named(base, to))
        };
        to.starts_with("base") && [ours, theirs].iter().any(refers)
    };
    assert!(links(merged).difference(&(&links(ours) | &links(theirs))).all(is_to_a_kept_one));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_merge_with_an_unchanged_side_is_the_other_side([base, side, _] in forks()) {
        assert_eq!(merge(&base, &base, &side).as_ref(), Ok(&side));
        assert_eq!(merge(&base, &side, &base).as_ref(), Ok(&side));
        if base.diff(&side).spawned().next().is_none() || base.id_policy() == IdPolicy::Unique {
            assert_eq!(merge(&base, &side, &side).as_ref(), Ok(&side));
        }
    }

    #[test]
    fn swapping_the_sides_changes_only_ids_and_the_order_of_siblings([base, ours, theirs] in forks()) {
        let merged = |ours, theirs| registry().merge(&base, ours, theirs).ok().as_ref().map(by_names);
        assert_eq!(merged(&ours, &theirs), merged(&theirs, &ours));
    }

    #[test]
    fn any_answers_lose_only_the_losers_of_clashes_and_mislead_no_reference([base, ours, theirs] in forks(), mut answers: u64) {
        let mut clashes = 0;
        let merged = registry().merge_with(&base, &ours, &theirs, |conflict| {
            assert!(!matches!(conflict, FieldConflict::Structure(Conflict::Component { .. })));
            clashes += usize::from(matches!(conflict, FieldConflict::Structure(Conflict::IdClash { .. })));
            answers = answers.rotate_left(1);
            Some(if answers & 1 == 0 { Side::Ours } else { Side::Theirs })
        });
        let merged = merged.unwrap();
        let new = |world: &World| world.query::<&String>().filter(|name| !name.starts_with("base")).count();
        assert_eq!(new(&merged) + clashes, new(&ours) + new(&theirs));
        assert_misleads_no_reference([&base, &ours, &theirs], &merged);
    }

    #[test]
    fn open_conflicts_lose_nothing_and_can_be_settled_in_any_order([base, ours, theirs] in forks(), mut answers: u64) {
        let mut merged = registry().merge_leaving_conflicts(&base, &ours, &theirs).unwrap().draft();
        for side in [&ours, &theirs] {
            base.diff(side).spawned().for_each(|id| _ = named(&merged, name(side, id)));
        }
        let mut open = Vec::from_iter(merged.open_conflicts());
        while !open.is_empty() {
            answers = answers.rotate_left(5);
            let conflict = open.swap_remove(answers as usize % open.len());
            let choice = [Choice::Ours, Choice::Theirs, Choice::Both][(answers >> 8) as usize % (2 + usize::from(conflict.can_keep_both))];
            let before = merged.snapshot();
            // An earlier answer may have despawned the entity, or made the parent a descendant.
            if registry().settle(&mut merged, [conflict.number], choice).is_err() {
                assert_eq!(*merged, before);
            }
            assert_misleads_no_reference([&base, &ours, &theirs], &merged);
        }
    }
}
