use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Invalid, Missing, Unsavable};
use stillframe::{Draft, EntityId, Format, Registry, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Unit {
    hp: u8,
    hp_max: u8,
    stats: Stats,
    cells: Vec<u16>,
    mood: Mood,
    notes: BTreeMap<String, u8>,
    trust: BTreeMap<EntityId, i8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stats {
    speed: f32,
    #[serde(default)]
    luck: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Mood {
    Calm,
    Angry { at: EntityId },
}

fn army() -> (Registry, Draft, EntityId) {
    let mut registry = Registry::new();
    let mut draft = Draft::new();
    registry.register::<Unit>("unit").unwrap();
    let id = draft.spawn((Unit {
        hp: 3,
        hp_max: 9,
        stats: Stats { speed: 0.1, luck: None },
        cells: Vec::from_iter(0..100),
        mood: Mood::Angry { at: EntityId::custom(1) },
        notes: [("a.b".into(), 1), (String::new(), 2)].into(),
        trust: [(EntityId::custom(1), -1)].into(),
    },));
    (registry, draft, id)
}

#[test]
fn each_path_reads_and_writes_its_field_alone_with_the_type_or_without() {
    let (typed, start, id) = army();
    let untyped = Registry::new();
    let unknown = untyped.decode(&typed.encode(&start, Format::Binary).unwrap()).unwrap();
    for (path, old, new) in [
        ("hp", Value::Unsigned(3), Value::Unsigned(4)),
        ("hp_max", Value::Unsigned(9), Value::Unsigned(200)),
        ("stats.speed", Value::Float(0.1), Value::Float(-2.5)),
        ("stats.luck", Value::Null, Value::Unsigned(7)),
        ("cells[99]", Value::Unsigned(99), Value::Unsigned(1000)),
        ("mood.Angry.at", Value::Id(EntityId::custom(1)), Value::Id(id)),
        (r#"notes["a.b"]"#, Value::Unsigned(1), Value::Unsigned(0)),
        (r#"notes[""]"#, Value::Unsigned(2), Value::Unsigned(0)),
        (r#"trust[{"$id": "custom:1"}]"#, Value::Negative(-1), Value::Negative(-9)),
    ] {
        for (registry, world) in [(&typed, &*start), (&untyped, &unknown)] {
            let mut draft = world.draft();
            let whole = registry.field(world, id, "unit", "").unwrap();
            assert_eq!(registry.field(&draft, id, "unit", path).unwrap(), old);
            registry.set_field(&mut draft, id, "unit", path, &new).unwrap();
            assert_eq!(registry.field(&draft, id, "unit", path).unwrap(), new);
            registry.set_field(&mut draft, id, "unit", path, &old).unwrap();
            assert_eq!(registry.field(&draft, id, "unit", "").unwrap(), whole);
        }
    }
}

#[test]
fn a_value_may_be_of_any_type_that_fits() {
    let (registry, mut draft, id) = army();
    registry.set_field(&mut draft, id, "unit", "stats.speed", &2).unwrap();
    registry.set_field(&mut draft, id, "unit", "mood", &"Calm").unwrap();
    registry.set_field(&mut draft, id, "unit", "cells", &[7_u64]).unwrap();
    let unit = draft.get::<Unit>(id).unwrap();
    assert_eq!((unit.stats.speed, &unit.mood, &*unit.cells), (2.0, &Mood::Calm, &[7][..]));
}

#[test]
fn the_other_fields_keep_their_bits() {
    let (registry, mut draft, id) = army();
    draft.get_mut::<Unit>(id).unwrap().stats.speed = f32::from_bits(0xFFC0_0123);
    registry.set_field(&mut draft, id, "unit", "hp", &1).unwrap();
    assert_eq!(draft.get::<Unit>(id).unwrap().stats.speed.to_bits(), 0xFFC0_0123);
}

#[test]
fn a_wrong_name_path_or_value_is_named_and_changes_nothing() {
    let (registry, mut draft, id) = army();
    let before = draft.snapshot();
    for (id, component, path, value, kind, part) in [
        (EntityId::DEAD, "unit", "hp", "1", Missing, "no entity dead"),
        (id, "unti", "hp", "1", Missing, "no type is registered"),
        (id, "stillframe.seed", "", "1", Missing, "there is none"),
        (id, "unit", "h", "1", Missing, "the value has hp, hp_max, stats"),
        (id, "unit", "stats.sped", "1", Missing, "`stats` has speed, luck"),
        (id, "unit", "stats.", "1", Missing, "no field `stats.`"),
        (id, "unit", "hp.x", "1", Missing, "`hp` has no fields"),
        (id, "unit", "cells[100]", "1", Missing, "a list of length 100"),
        (id, "unit", "cells[-1]", "1", Missing, "a list of length 100"),
        (id, "unit", "cells[1", "1", Missing, "a list of length 100"),
        (id, "unit", "hp", "256", Invalid, "256"),
        (id, "unit", "hp", "1.5", Invalid, "expected u8"),
        (id, "unit", "stats.speed", "1e300", Invalid, "too large"),
        (id, "unit", "mood", r#""Sad""#, Invalid, "Sad"),
        (id, "unit", "stats", r#"{"speed": 1, "lukc": 2}"#, Invalid, "stats.lukc"),
    ] {
        let value: Value = serde_json::from_str(value).unwrap();
        let error = registry.set_field(&mut draft, id, component, path, &value).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(part), "{error:?}");
        assert_eq!(registry.field(&draft, id, component, path).is_err(), kind == Missing);
    }
    assert_eq!(*draft, before);
}

#[test]
fn a_component_that_would_lose_a_skipped_part_is_refused() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Cached(u8, #[serde(skip)] u8);

    let (mut registry, mut draft, _) = army();
    registry.register::<Cached>("cached").unwrap();
    let id = draft.spawn((Cached(1, 2),));
    let error = registry.set_field(&mut draft, id, "cached", "[0]", &5).unwrap_err();
    assert_eq!((error.kind(), draft.get(id)), (Unsavable, Some(&Cached(1, 2))));
}

#[test]
fn components_come_and_go_by_name_with_a_type_or_without() {
    let (registry, mut draft, id) = army();
    let other = draft.spawn(());
    let unit = registry.field(&draft, id, "unit", "").unwrap();
    let bare = draft.snapshot();
    for (name, value) in [("unit", unit), ("a", Value::Unsigned(1)), ("b", Value::Id(id))] {
        registry.add_component(&mut draft, other, name, &value).unwrap();
        assert_eq!(
            registry.add_component(&mut draft, other, name, &value).unwrap_err().kind(),
            Invalid
        );
    }
    assert_eq!(draft.get::<Unit>(other), draft.get(id));

    let older = draft.snapshot();
    registry.set_component(&mut draft, other, "a", "text").unwrap();
    let differences = registry.diff(&older, &draft).unwrap();
    assert!(
        differences
            .iter()
            .map(|difference| (difference.id, &*difference.component))
            .eq([(Some(other), "a")])
    );
    for (name, was_there) in [("a", true), ("a", false), ("b", true), ("unit", true)] {
        assert_eq!(registry.remove_component(&mut draft, other, name).unwrap(), was_there);
    }
    for (id, name, kind) in [
        (other, "unit", Invalid),
        (other, "", Invalid),
        (other, "stillframe.mine", Invalid),
        (EntityId::DEAD, "a", Missing),
    ] {
        assert_eq!(registry.set_component(&mut draft, id, name, &1).unwrap_err().kind(), kind);
    }
    assert_eq!(*draft, bare);
}

#[test]
fn a_new_unknown_value_can_be_saved_beside_those_of_a_file() {
    let registry = Registry::new();
    let text = r#"{"stillframe": 1, "versions": {"a": 3}, "entities": [{"id": "0v0", "components": {"a": 1}}]}"#;
    let mut draft = registry.decode(text.as_bytes()).unwrap().draft();
    let id = draft.spawn(());
    registry.set_component(&mut draft, id, "a", &2).unwrap();
    let loaded = registry.decode(&registry.encode(&draft, Format::Json).unwrap()).unwrap();
    assert!(
        loaded
            .ids()
            .map(|id| registry.inspect_components(&loaded, id).unwrap()[0].version())
            .eq([3, 3])
    );
}

#[test]
fn a_value_is_read_from_the_text_that_it_prints() {
    for text in
        ["-7", "0.1", r#""a b""#, r#"{"at": {"$id": "7v0"}, "x": [{"$float": "inf"}, null]}"#]
    {
        assert_eq!(text.parse::<Value>().unwrap().to_string(), text);
    }
    assert_eq!("18446744073709551617".parse::<Value>().unwrap(), Value::Unsigned((1 << 64) + 1));
    for (text, cause) in [("Calm", "text in quotes"), ("“a”", "straight double"), ("", "no value")]
    {
        assert!(text.parse::<Value>().unwrap_err().to_string().contains(cause), "{text}");
    }
}
