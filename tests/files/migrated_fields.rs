//! What the old type of a migration ignores is refused, and nothing else is.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use stillframe::FileErrorKind::Unregistered;
use stillframe::{FileError, Registry, Value, World};

use crate::fixtures::assert_fails;

#[derive(Deserialize)]
#[serde(tag = "kind")]
#[expect(dead_code, reason = "the migrations leave these fields behind")]
enum Mode {
    Idle,
    Walk { speed: u32, note: Option<String>, paint: Option<IgnoredAny> },
}

fn load<Old: DeserializeOwned>(
    value: &str,
    convert: impl Fn(Old) -> u64 + Send + Sync + 'static,
) -> Result<World, FileError> {
    let mut registry = Registry::new();
    registry.register("it")?.version(2).migrate(1, convert);
    let text = r#"{"stillframe": 1, "versions": {"it": 1}, "resources": {"it": VALUE}}"#;
    registry.decode(text.replace("VALUE", value).as_bytes())
}

#[test]
fn a_declared_field_may_take_any_value_and_the_migration_sees_only_the_files() {
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "the migration leaves these fields behind")]
    struct Old {
        size: Value,
        paint: IgnoredAny,
        mode: Mode,
    }
    let value = r#"{"size": 3, "paint": 1, "mode": {"kind": "Walk", "speed": 1, "paint": 2}}"#;
    let size = |old: Old| match old.size {
        Value::Unsigned(size) => size as u64,
        other => panic!("the migration was given {other}"),
    };
    assert_eq!(load(value, size).unwrap().resource(), Some(&3_u64));
}

#[test]
fn what_serde_reads_in_its_own_way_is_not_taken_for_ignored() {
    #[derive(Deserialize)]
    struct Flat<T> {
        size: u64,
        #[serde(flatten)]
        _rest: T,
    }
    #[derive(Deserialize)]
    #[serde(tag = "type")]
    struct Named {
        size: u64,
    }
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Area {
        Oblong { width: u64, height: u64 },
        Square { width: u64 },
    }
    let area = |area| match area {
        Area::Oblong { width, height } => width * height,
        Area::Square { width } => width * width,
    };
    let flat = r#"{"size": 6, "kind": "Walk", "speed": 1, "note": null}"#;
    for loaded in [
        load(flat, |old: Flat<Mode>| old.size),
        load(flat, |old: Flat<Option<Mode>>| old.size),
        load(flat, |old: Flat<BTreeMap<String, Value>>| old.size),
        load(r#"{"type": "Named", "size": 6}"#, |old: Named| old.size),
        load(r#"{"width": 2, "height": 3}"#, area),
    ] {
        assert_eq!(loaded.unwrap().resource(), Some(&6_u64));
    }
    let misspelled = load(&flat.replace("note", "ntoe"), |old: Flat<Mode>| old.size);
    assert_fails(misspelled, Unregistered, &["`ntoe`"]);
}

#[test]
fn an_unknown_field_is_found_after_any_number_of_sound_ones() {
    for count in [5, 50, 2000] {
        let sound = |n| format!(r#""{n}": {{"kind": "Walk", "speed": {n}, "note": "{n}"}},"#);
        let value = String::from_iter((0..count).map(sound));
        let value = format!(r#"{{{value} "last": {{"kind": "Idle", "speed": 1}}}}"#);
        let loaded = load(&value, |old: BTreeMap<String, Mode>| old.len() as u64);
        assert_fails(loaded, Unregistered, &["`last.speed`"]);
    }
}

#[test]
fn a_field_that_one_struct_has_is_still_unknown_to_another_that_looks_the_same() {
    #[derive(Deserialize)]
    struct Line {
        x: u64,
    }
    #[derive(Deserialize)]
    struct Plane {
        x: u64,
        y: u64,
    }
    #[derive(Deserialize)]
    struct Old {
        place: Plane,
        size: Line,
    }
    let value = r#"{"place": {"x": 1, "y": 2}, "size": {"x": 3, "y": 4}}"#;
    let loaded = load(value, |old: Old| old.place.x + old.place.y + old.size.x);
    assert_fails(loaded, Unregistered, &["`size.y`"]);
}
