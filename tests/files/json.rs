use stillframe::FileErrorKind::{Damaged, Invalid, TooNew};
use stillframe::{EntityId, Format, Uuid, World};

use crate::fixtures::{Target, assert_fails, points, pos, registry};

const SCENE: &str = r#"{
  "stillframe": 1,
  "entities": [
    {"id": "5v0", "guid": "0000000a-0000-0000-0000-00000000000b", "components": {"name": "täble"}},
    {"id": "custom:9", "parent": "5v0"},
    {
      "id": "0v0",
      "parent": "5v0",
      "components": {
        "pos": {"x": 1.0, "y": 0.5},
        "target": {"$id": "5v0"}
      }
    }
  ]
}"#;

fn scene() -> World {
    registry().decode(SCENE.as_bytes()).unwrap()
}

fn id(text: &str) -> EntityId {
    text.parse().unwrap()
}

#[test]
fn a_hand_written_scene_needs_no_allocator_and_keeps_the_order_of_the_file() {
    let mut draft = scene().draft();
    assert!(draft.children(id("5v0")).eq([id("custom:9"), id("0v0")]));
    assert_eq!(draft.query_one::<(&_, &_)>(id("0v0")), Some((&pos(1.0), &Target(id("5v0")))));
    assert_eq!(draft.find_guid(Uuid::from_u128(10 << 96 | 11)), Some(id("5v0")));
    assert!(draft.spawn_batch([(); 5]).into_iter().map(EntityId::index).eq([1, 2, 3, 4, 6]));
}

/// The scene in UTF-16, little-endian and big-endian, after `mark`.
fn utf16(mark: &str) -> [Vec<u8>; 2] {
    let text = format!("{mark}{SCENE}");
    [u16::to_le_bytes, u16::to_be_bytes].map(|unit| text.encode_utf16().flat_map(unit).collect())
}

#[test]
fn utf16_without_a_byte_order_mark_or_cut_within_a_character_is_refused_by_name() {
    for bytes in utf16("") {
        assert_fails(registry().read(&*bytes), Invalid, &["save it as UTF-8"]);
    }
    for ascii in [b"{\0}\0", b"\0{\0}"] {
        assert_fails(registry().decode(ascii), Invalid, &["UTF-16 without a byte-order mark"]);
    }
    for bytes in utf16("\u{FEFF}") {
        assert_fails(registry().decode(&bytes[..bytes.len() - 1]), Invalid, &["is not UTF-16"]);
    }
}

#[test]
fn a_file_as_people_type_it_loads_as_the_clean_one() {
    let sorted_keys = serde_json::from_str::<serde_json::Value>(SCENE).unwrap().to_string();
    let texts = [
        format!("\u{FEFF}{SCENE}"),
        format!("{}{}\r\n", " ".repeat(99), SCENE.replace('\n', "\r\n\t")),
        sorted_keys,
        SCENE.replace("1.0", "1").replace("0.5", "5e-1"),
        SCENE.replace(": 1,", r#": 1.0, "versions": {"pos": 1.0},"#),
        SCENE.replace("0a-", "0A-").replace("0b\"", "0B\""),
        SCENE.replace(r#"{"$id": "5v0"}"#, r#""5v0""#),
        SCENE.replace(r#""id": "0v0","#, r#""id": "0v0", "guid": null, "children": [],"#),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain(utf16("\u{FEFF}")) {
        assert_eq!(registry().read(&*bytes).unwrap(), scene());
    }
}

#[test]
fn a_mistake_is_named_with_its_line_entity_and_component() {
    let guid = r#""guid": "0000000a-0000-0000-0000-00000000000b""#;
    let custom = r#""id": "custom:9", "parent": "5v0""#;
    for (from, to, message) in [
        (
            "\"id\": \"0v0\"",
            "\"id\": \"custom:9\"",
            "line 6, entity custom:9: the id appears twice",
        ),
        (
            "\"id\": \"0v0\"",
            "\"id\": \"5v1\"",
            "line 6, entity 5v1: it has the same id or the same index",
        ),
        ("\"id\": \"0v0\"", "\"id\": \"zero\"", "line 7: \"zero\" is not an entity id"),
        (
            custom,
            &format!("{custom}, {guid}"),
            "line 5, entity custom:9: cannot give entity custom:9 the GUID",
        ),
        (
            custom,
            &format!("{custom}, \"guid\": \"x\""),
            "line 5, entity custom:9: \"x\" is not a GUID",
        ),
        (
            custom,
            &format!("{custom}, \"parent\": null"),
            "line 5, entity custom:9: duplicate field `parent`",
        ),
        (
            custom,
            &format!("{custom}, \"parnet\": 1"),
            "line 5, entity custom:9: unknown field `parnet`",
        ),
        (
            custom,
            &custom.replace("5v0", "5v1"),
            "line 5, entity custom:9: its parent 5v1 is not in the file",
        ),
        (
            custom,
            &format!("{custom}, \"children\": [\"0v0\"]"),
            "its child 0v0 names 5v0 as its parent",
        ),
        (
            guid,
            "\"children\": [\"0v0\", \"0v0\"]",
            "line 4, entity 5v0: its child 0v0 is listed twice",
        ),
        (
            guid,
            "\"parent\": \"0v0\"",
            "line 6, entity 0v0: the parents would form a cycle: 0v0 under 5v0 under 0v0",
        ),
        (
            "1.0",
            "\"one\"",
            "line 10, entity 0v0, component \"pos\": in \"x\": invalid type: string",
        ),
        (
            "1.0",
            "1e40",
            "line 10, entity 0v0, component \"pos\": in \"x\": 1e40 is too large for an f32",
        ),
        ("\"y\"", "\"x\"", "line 10, entity 0v0, component \"pos\": the key \"x\" appears twice"),
        ("\"target\"", "\"pos\"", "line 11, entity 0v0, component \"pos\": the key appears twice"),
        ("$id", "$di", "line 11, entity 0v0, component \"target\": \"$di\" is not a valid escape"),
        ("1.0", "NaN", "line 10: expected a value at column 22: text needs double quotes"),
        ("0.5}", "0.5,}", "line 10: trailing comma"),
        ("\"stillframe\": 1,", "", "missing field `stillframe`"),
    ] {
        assert_fails(registry().decode(SCENE.replace(from, to).as_bytes()), Invalid, &[message]);
    }
    for newer in ["\"stillframe\": 2,", "\"novelty\": 0, \"stillframe\": 2,"] {
        let text = SCENE.replace("\"stillframe\": 1,", newer);
        assert_fails(registry().decode(text.as_bytes()), TooNew, &["version 2"]);
    }
    assert_fails(registry().decode(&SCENE.as_bytes()[..60]), Damaged, &["cut short"]);
    let latin1 = Vec::from_iter(SCENE.chars().map(|letter| letter as u8));
    assert_fails(registry().decode(&latin1), Invalid, &["line 4", "not UTF-8"]);
    let after_a_replacement_character = ["{\"\u{FFFD}\":\n\n\"".as_bytes(), b"\xE9\"}"].concat();
    assert_fails(registry().decode(&after_a_replacement_character), Invalid, &["line 3", "UTF-8"]);
    assert_fails(registry().decode(b""), Invalid, &["empty"]);
}

#[test]
fn a_small_edit_changes_one_line() {
    let (world, ids) = points(300);
    let edited = world.set(ids[150], pos(0.1)).unwrap();
    let [a, b] = [world, edited]
        .map(|world| String::from_utf8(registry().encode(&world, Format::Json).unwrap()).unwrap());
    let changed = a.lines().zip(b.lines()).filter(|(a, b)| a != b).map(|(_, line)| line.trim());
    assert!(changed.eq([r#"{"id": "150v0", "components": {"pos": {"x": 0.1, "y": 0.5}}},"#]));
}
