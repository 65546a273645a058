//! Files and values that must not be taken for something else without a word.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Invalid, Registration, Unregistered, Unsavable};
use stillframe::{Draft, EntityId, Format, Registry, World};

use crate::fixtures::{FORMATS, assert_fails, holding, pos};

/// A save whose one entity has these components, on line 3.
fn scene(versions: &str, components: &str) -> Vec<u8> {
    let entity = format!("{{\"id\": \"0v0\",\n\"components\": {{{components}}}}}");
    format!("{{\"stillframe\": 1, \"versions\": {{{versions}}},\n\"entities\": [{entity}]}}").into()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Door {
    #[serde(alias = "code")]
    key: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    sign: Option<String>,
    #[serde(flatten)]
    size: Size,
    hinges: Vec<Size>,
    lock: Option<Lock>,
    notes: BTreeMap<String, f32>,
    visits: BTreeMap<EntityId, u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Size {
    width: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Lock {
    Bolt { turns: Option<u8> },
}

#[test]
fn a_field_that_a_type_ignores_is_refused_unless_warnings_are_asked_for() {
    let lenient = holding(Door::default()).0;
    let mut strict = lenient.clone();
    strict.set_strict(true);
    let visits = Vec::from_iter((0..100).map(|n| format!(r#""{n}v0": 1"#))).join(",");
    for (value, path) in [
        (&*format!(r#"{{"visits": {{{visits}}}, "kye": 1}}"#), "`kye`"),
        (r#"{"kye": 1}"#, "`kye`"),
        (r#"{"kye": {"inner": 1}}"#, "`kye`"),
        (r#"{"hinges": [{"width": 1}, {"key": 2}]}"#, "`hinges[].key`"),
        (r#"{"lock": {"kind": "Bolt", "turn": 2}}"#, "`lock.turn`"),
    ] {
        let file = scene("", &format!("\"it\": {value}"));
        let parts = ["line 3", "0v0", "\"it\"", path];
        assert_fails(strict.decode(&file), Unregistered, &parts);
        let (world, mut warnings) = lenient.decode_with_warnings(&file).unwrap();
        assert_fails(lenient.decode(&file), Unregistered, &parts);
        assert_eq!((world.len(), warnings.len()), (1, 1));
        assert_fails(Err::<(), _>(warnings.remove(0)), Unregistered, &parts);

        let embedded = serde_json::from_slice(&file).unwrap();
        assert_fails(strict.extract(&embedded), Unregistered, &parts[1..]);

        let binary =
            Registry::new().encode(&Registry::new().decode(&file).unwrap(), Format::Binary);
        assert_eq!(strict.decode_with_warnings(&binary.unwrap()).unwrap().1.len(), 1);
    }
    let sound = r#""it": {"code": 0, "sign": null, "width": 0.1, "notes": {"any": 1}}"#;
    assert_eq!(strict.decode(&scene("", sound)).unwrap().len(), 1);
}

#[test]
fn a_warning_stands_for_every_value_with_that_field_and_names_the_file() {
    let registry = holding(Size::default()).0;
    let file = tempfile::NamedTempFile::new().unwrap();
    let entity = |n| format!(r#"{{"id": "{n}v0", "components": {{"it": {{"with": 1}}}}}}"#);
    let entities = Vec::from_iter((0..100).map(entity)).join(",");
    std::fs::write(&file, format!(r#"{{"stillframe": 1, "entities": [{entities}]}}"#)).unwrap();
    let (_, warnings) = registry.load_with_warnings(&file).unwrap();
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(warning.path() == Some(file.path()) && warning.to_string().ends_with("in 99 more"));
}

#[test]
fn a_misspelled_name_among_the_versions_is_refused_and_a_leftover_one_is_not() {
    for registry in [holding(1_u32).0, Registry::new()] {
        let misspelled = registry.decode(&scene(r#""ti": 1"#, r#""it": 1"#));
        assert_fails(misspelled, Invalid, &["line 1", "\"ti\"", "\"it\""]);
        let leftover = registry.decode(&scene(r#""deleted": 1, "it": 1"#, r#""it": 1"#));
        assert_eq!(leftover.unwrap().len(), 1);
        assert_eq!(registry.decode(&scene(r#""deleted": 2"#, r#""it": 1"#)).unwrap().len(), 1);
    }
    let mut registry = Registry::new();
    registry.register::<u32>("health").unwrap().formerly("hp").unwrap().version(2);
    for (listed, held) in [("life", "health"), ("hp", "health"), ("health", "hp")] {
        let file = scene(&format!(r#""{listed}": 1"#), &format!(r#""{held}": 7"#));
        assert_fails(registry.decode(&file), Invalid, &[listed, held]);
    }
}

#[test]
fn a_long_integer_is_kept_exactly_or_refused() {
    let file = |digits: &str| scene("", &format!(r#""it": {digits}, "text": "\"{digits}\\""#));
    for digits in ["18446744073709551617", "-9223372036854775809", &u128::MAX.to_string()] {
        let world = Registry::new().decode(&file(digits)).unwrap();
        let values =
            Registry::new().inspect_components(&world, world.ids().next().unwrap()).unwrap();
        assert_eq!(values[0].value().to_string(), format!(r#"{{"$int": "{digits}"}}"#));
        assert_eq!(values[1].value().to_string(), format!(r#""\"{digits}\\""#));
    }
    let (registry, _) = holding((0_u128, 0.0_f64, 0.0_f32, 0.0_f64));
    let numbers = format!("[18446744073709551617, {0}, {0}, {1}]", 1e20, 1e60);
    let world = registry.decode(&scene("", &format!("\"it\": {numbers}"))).unwrap();
    assert!(world.query::<&(u128, f64, f32, f64)>().eq([&((1 << 64) + 1, 1e20, 1e20, 1e60)]));
    assert_fails(Registry::new().decode(&file(&"7".repeat(50))), Invalid, &["line 3", "128 bits"]);
}

#[test]
fn a_long_integer_is_a_float_to_any_type_that_wants_one() {
    let (registry, _) = holding((Door::default(), 0.0_f64, 0_u128));
    let big = "100000000000000000000";
    let huge = "7".repeat(50);
    let file = scene("", &format!(r#""it": [{{"width": {big}}}, {huge}, {big}]"#));
    let world = registry.decode(&file).unwrap();
    let (door, float, integer) = world.query::<&(Door, f64, u128)>().next().unwrap();
    assert_eq!((door.size.width, *float, *integer), (1e20, huge.parse().unwrap(), 10_u128.pow(20)));
    assert_fails(registry.decode(&scene("", &format!(r#""it": [{big}, x]"#))), Invalid, &["46"]);
}

#[test]
fn what_json_does_not_have_is_named_with_its_line() {
    let conflict = "\n<<<<<<< HEAD\n\"it\": 1\n=======\n\"it\": 2\n>>>>>>> theirs\n";
    let starting = |start: &str| [start.as_bytes(), &scene("", "")].concat();
    for (file, parts) in [
        (scene("", conflict), ["line 4", "conflict marker"]),
        (starting("<<<<<<< HEAD\n"), ["line 1", "conflict marker"]),
        (starting("\n// The first level\n"), ["line 2", "comments"]),
        (starting("\u{FEFF}# The first level\n"), ["line 1", "comments"]),
        (starting("version https://"), ["line 1", "Git LFS"]),
        (scene("", "\"it\": 1 // one\n"), ["line 3", "comments"]),
        (scene("", "/* none */"), ["line 3", "comments"]),
        ([scene("", ""), b"\n// The end".into()].concat(), ["line 4", "comments"]),
        (scene("", "'it': 1"), ["line 3", "double quotes"]),
        (scene("", "\"it\": “one”"), ["line 3", "double quotes"]),
        (scene("", "\"it\":\u{A0}1"), ["line 3", "plain space"]),
        (scene("", "\"it\": −1"), ["line 3", "minus"]),
    ] {
        assert_fails(Registry::new().read(&*file), Invalid, &parts);
    }
}

#[test]
fn a_value_loads_from_under_a_former_name_and_is_saved_under_the_present_one() {
    let mut registry = Registry::new();
    let health = registry.register::<u32>("health").unwrap().formerly("hp").unwrap();
    health.version(2).migrate(1, |old: u32| old * 10).formerly("life").unwrap();
    registry.set_strict(true);
    let world = registry.decode(&scene(r#""hp": 1"#, r#""hp": 7"#)).unwrap();
    assert!(world.query::<&u32>().eq([&70]));
    let saved = Registry::new().decode(&registry.encode(&world, Format::Binary).unwrap()).unwrap();
    assert_eq!(saved.unknown_names(), ["health"]);

    for both in [r#""hp": 1, "health": 2"#, r#""hp": 1, "life": 2"#] {
        assert_fails(registry.decode(&scene("", both)), Invalid, &["0v0", "\"hp\"", "keep one"]);
    }
    assert_fails(registry.register::<u8>("hp"), Registration, &["former name"]);
    assert_fails(registry.register::<u8>("mana").unwrap().formerly("health"), Registration, &[]);
}

#[test]
fn a_patch_that_gives_another_checksum_blames_the_component() {
    let (registry, world) = holding(pos(1.0));
    let patch = registry.track(&World::new()).unwrap().patch_to(&world).unwrap();
    let mut other = holding(Size::default()).0.track(&World::new()).unwrap();
    assert_fails(other.apply(&patch), Unregistered, &["0v0", "\"it\"", "no field `x`"]);

    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    struct InSpace {
        x: f32,
        y: f32,
        z: f32,
    }
    let mut other = holding(InSpace::default()).0.track(&World::new()).unwrap();
    assert_fails(other.apply(&patch), Invalid, &["0v0", "\"it\"", "types"]);
}

#[test]
fn severed_keys_of_an_unknown_map_are_reported_and_both_entries_stay() {
    let mut source = Draft::new();
    let ids = [1, 2].map(EntityId::custom);
    let holder = source.spawn((vec![BTreeMap::from([(ids[0], 1_u8), (ids[1], 2)])],));
    let typed = holding(Vec::<BTreeMap<EntityId, u8>>::new()).0;
    let tool = Registry::new();
    let source = tool.decode(&typed.encode(&source, Format::Json).unwrap()).unwrap();

    let mut draft = Draft::new();
    let copied = draft.copy_from(&source, [holder], &tool.id_holders()).unwrap();
    assert!(copied.severed.iter().map(|reference| reference.target).eq(ids));
    for format in FORMATS {
        let loaded = typed.decode(&tool.encode(&draft, format).unwrap()).unwrap();
        let maps: &Vec<BTreeMap<EntityId, u8>> = loaded.get(copied.ids[&holder]).unwrap();
        assert!(maps[0].values().eq(&[1, 2]));
        assert!(maps[0].keys().all(|key| !ids.contains(key) && !loaded.contains(*key)));
    }
}

#[test]
fn a_nan_does_not_let_a_wrong_value_be_saved_nor_stop_a_right_one() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Crossed<T> {
        #[serde(rename(serialize = "b", deserialize = "a"))]
        a: T,
        #[serde(rename(serialize = "a", deserialize = "b"))]
        b: T,
    }
    let crossed =
        |a: &str, b: &str| holding((f32::NAN, Crossed { a: a.to_owned(), b: b.to_owned() }));
    let keys = (0..50).map(|n| (format!("{{\"{n}, ["), ('\'', '{', f32::NAN)));
    let (registry, with_map) = holding(HashMap::<_, _>::from_iter(keys));
    for format in FORMATS {
        for (registry, world) in [crossed("1", "2"), crossed("{1, 2}", "{2, 1}")] {
            assert_fails(registry.encode(&world, format), Unsavable, &["would come back"]);
        }
        registry.encode(&with_map, format).unwrap();
    }
}
