//! A load drops nothing unasked, and all that is written is read back first.

use std::collections::BTreeMap;
use std::io::Cursor;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Invalid, Unregistered, Unsavable};
use stillframe::{
    Component, Draft, Embedded, EntityId, Format, History, HistoryRecorder, Recorder, Recording,
    Registry, Replay, Schedule, Value, World,
};

use crate::fixtures::{FORMATS, Target, assert_fails, holding, registry};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Door {
    opens: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct NewerDoor {
    opens: u32,
    locks: u32,
}

fn save_of(components: &str) -> Vec<u8> {
    let versions = r#""versions": {"it": 1}"#;
    let entities = format!(r#""entities": [{{"id": "0v0", "components": {components}}}]"#);
    format!(r#"{{"stillframe": 1, {versions}, {entities}}}"#).into()
}

#[test]
fn a_newer_programs_field_is_refused_in_every_kind_of_file() {
    let (newer, world) = holding(NewerDoor::default());
    let world = world.edit(|draft| _ = draft.spawn_batch(vec![(NewerDoor::default(),); 20]));
    let (older, _) = holding(Door::default());
    let cause = &["no field `locks`", "\"it\""];

    for format in FORMATS {
        let save = newer.encode(&world, format).unwrap();
        assert_fails(older.decode(&save), Unregistered, cause);
        let (loaded, warnings) = older.decode_with_warnings(&save).unwrap();
        assert_eq!((loaded.query::<&Door>().count(), warnings.len()), (21, 1));
    }
    assert_fails(older.extract(&newer.embed(&world).unwrap()), Unregistered, cause);
    let patch = newer.track(&World::new()).unwrap().patch_to(&world).unwrap();
    assert_fails(older.track(&World::new()).unwrap().apply(&patch), Unregistered, cause);

    let mut recorder = Recorder::new(&newer, Vec::new()).unwrap();
    recorder.record(0, world.clone()).unwrap();
    let mut recording = Recording::new(&older, Cursor::new(recorder.into_inner())).unwrap();
    assert_fails(recording.at(0), Unregistered, cause);

    let file = tempfile::NamedTempFile::new().unwrap();
    newer.save_history(&History::new(world), &file).unwrap();
    assert_fails(older.load_history::<()>(&file), Unregistered, cause);
}

#[derive(Deserialize)]
#[serde(tag = "kind")]
enum TaggedDoor {
    Plain { opens: u32 },
}

#[derive(Deserialize)]
struct DoorWithPaint {
    opens: u32,
    #[expect(dead_code, reason = "the migration drops it on purpose")]
    paint: IgnoredAny,
}

fn migrating<Old: DeserializeOwned + 'static>(opens: fn(Old) -> u32) -> Registry {
    let mut registry = Registry::new();
    registry.register("it").unwrap().version(2).migrate(1, move |old| Door { opens: opens(old) });
    registry
}

#[test]
fn a_migrated_value_may_drop_only_what_its_old_type_declares() {
    let plain = migrating(|old: Door| old.opens);
    let misspelled = save_of(r#"{"it": {"opens": 1, "opnes": 3}}"#);
    assert_fails(plain.decode(&misspelled), Unregistered, &["no field `opnes`"]);

    let tagged = migrating(|TaggedDoor::Plain { opens }| opens);
    assert!(tagged.decode(&save_of(r#"{"it": {"kind": "Plain", "opens": 1}}"#)).is_ok());
    let misspelled = save_of(r#"{"it": {"kind": "Plain", "opens": 1, "opnes": 3}}"#);
    assert_fails(tagged.decode(&misspelled), Unregistered, &["no field `opnes`"]);

    let painted = save_of(r#"{"it": {"opens": 4, "paint": {"red": 1}}}"#);
    let world = migrating(|old: DoorWithPaint| old.opens).decode(&painted).unwrap();
    assert!(world.query::<&Door>().eq([&Door { opens: 4 }]));
}

#[test]
fn a_file_that_states_no_version_of_a_migrated_type_is_refused() {
    let registry = migrating(|old: Door| 1000 * old.opens);
    let text = br#"{"stillframe": 1, "resources": {"it": {"opens": 3}}}"#;
    assert_fails(registry.decode(text), Invalid, &["\"it\": 2", "versions"]);
    assert_eq!(registry.decode_with_warnings(text).unwrap().1.len(), 1);
    let embedded: Embedded = serde_json::from_slice(text).unwrap();
    assert_fails(registry.extract(&embedded), Invalid, &["versions"]);
}

#[test]
fn a_misspelled_name_is_refused_but_one_that_a_program_saved_loads() {
    let registry = registry();
    for name in ["targt", "Target", "traget"] {
        let text = save_of(&format!(r#"{{"{name}": {{"$id": "0v0"}}}}"#));
        assert_fails(registry.decode(&text), Unregistered, &[name, "write \"target\""]);

        let (world, warnings) = registry.decode_with_warnings(&text).unwrap();
        assert_eq!((world.unknown_names(), warnings.len()), (vec![name], 1));
        let saved = registry.encode(&world, Format::Json).unwrap();
        assert_eq!(registry.decode(&saved).unwrap(), world);
    }
    assert!(registry.decode(&save_of(r#"{"fog": 1, "pot": 2}"#)).is_ok());
}

#[test]
fn two_spellings_of_one_key_are_refused() {
    let (numbers, _) = holding(BTreeMap::from([((1_u8, 1_u8), 1_u8)]));
    let text = save_of(r#"{"it": {"$map": [[[1, 2], 5], [[1.0, 2], 6]]}}"#);
    assert_fails(numbers.decode_with_warnings(&text), Invalid, &["appears twice"]);
    assert!(numbers.decode(&save_of(r#"{"it": {"$map": [[[1, 2], 5], [[2.0, 2], 6]]}}"#)).is_ok());

    let (ids, _) = holding(BTreeMap::from([(EntityId::DEAD, 1_u8)]));
    let text = save_of(r#"{"it": {"$map": [["0v0", 5], [{"$id": "0v0"}, 6]]}}"#);
    assert_fails(ids.decode(&text), Invalid, &["appears twice"]);
}

#[test]
fn an_id_that_a_file_holds_is_never_issued() {
    for reference in [r#"{"$id": "1v0"}"#, r#""1v0""#, r#"{"$id": "1v3"}"#] {
        let mut draft =
            registry().decode(&save_of(&format!(r#"{{"target": {reference}}}"#))).unwrap().draft();
        for _ in 0..9 {
            let id = draft.spawn(());
            assert!(draft.query::<&Target>().all(|target| target.0 != id));
            draft.despawn(id).unwrap();
        }
    }
}

#[test]
fn a_world_that_holds_an_id_which_it_has_yet_to_issue_comes_back_as_it_was() {
    let world = World::new().edit(|draft| _ = draft.spawn((Target("1v0".parse().unwrap()),)));
    for format in FORMATS {
        let loaded = registry().decode(&registry().encode(&world, format).unwrap()).unwrap();
        assert!(loaded == world && loaded.issues_same_ids(&world));
    }
}

#[test]
fn keys_that_a_copy_severs_keep_their_entries() {
    type Grudges = BTreeMap<EntityId, u8>;
    let (typed, _) = holding(Grudges::new());
    let mut source = Draft::new();
    let foes = source.spawn_batch([(); 3]);
    let holder = source.spawn((Grudges::from_iter(foes.into_iter().zip(1..)),));
    let untyped = Registry::new().decode(&typed.encode(&source, Format::Binary).unwrap()).unwrap();

    for (registry, source) in [(&typed, &*source), (&Registry::new(), &untyped)] {
        let mut draft = Draft::new();
        let copied = draft.copy_from(source, [holder], &registry.id_holders()).unwrap();
        assert_eq!(draft.dangling(&registry.id_holders()).unwrap(), []);
        let world = typed.decode(&registry.encode(&draft, Format::Json).unwrap()).unwrap();
        let grudges = world.get::<Grudges>(copied.ids[&holder]).unwrap();
        assert!(grudges.values().eq(&[1, 2, 3]) && grudges.keys().all(|&id| !world.contains(id)));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Button {
    Tap(u8),
    Hold(u8),
}

#[test]
fn an_input_that_would_not_come_back_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut replay = Replay::new(Schedule::new(), World::new());
    replay.start_saving(&registry(), &file).unwrap();
    _ = replay.advance(Button::Tap(5)).unwrap();
    assert!(replay.advance(Button::Hold(5)).unwrap_err().to_string().contains("as Tap(5)"));

    _ = replay.advance(Button::Hold(5)).unwrap();
    assert_fails(replay.save(&registry(), &file), Unsavable, &["input of tick 2", "Hold(5)"]);
    assert_fails(replay.save_inputs(&registry(), &file), Unsavable, &["Hold(5)"]);
}

#[test]
fn a_steps_value_that_would_not_come_back_is_refused() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Selection {
        #[serde(skip)]
        row: u8,
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut history = History::with_value(World::new(), Selection { row: 0 });
    let mut recorder = HistoryRecorder::create(&registry(), &history, &file).unwrap();
    history.value_mut().row = 3;
    assert_fails(recorder.record(&history), Unsavable, &["row: 3", "row: 0"]);
    drop(recorder);
    assert_fails(registry().save_history(&history, &file), Unsavable, &["row: 3"]);
}

#[test]
fn a_field_that_an_input_or_a_steps_value_lacks_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut replay = Replay::new(Schedule::new(), World::new());
    _ = replay.advance(NewerDoor::default()).unwrap();
    replay.save(&registry(), &file).unwrap();
    assert_fails(
        Replay::<Door>::load(&registry(), Schedule::new(), &file),
        Unregistered,
        &["`locks`"],
    );

    registry()
        .save_history(&History::with_value(World::new(), NewerDoor::default()), &file)
        .unwrap();
    assert_fails(registry().load_history::<Door>(&file), Unregistered, &["`locks`"]);
}

/// `first` comes back from its encoding by luck, and `other` does not.
#[track_caller]
fn assert_recorder_refuses<T: Component + Serialize + DeserializeOwned>(first: T, other: T) {
    let (registry, world) = holding(first);
    let world = world.edit(|draft| _ = draft.spawn_batch(vec![(other,); 8]));
    let mut recorder = Recorder::new(&registry, Vec::new()).unwrap();
    assert_fails(recorder.record(0, world), Unsavable, &["would come back"]);
}

#[test]
fn a_recording_refuses_fields_that_are_written_under_other_names() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Renamed {
        #[serde(rename(serialize = "health"), default)]
        hp: u32,
    }
    assert_recorder_refuses(Renamed { hp: 0 }, Renamed { hp: 7 });

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Swapped {
        At {
            #[serde(rename(serialize = "y"))]
            x: u32,
            #[serde(rename(serialize = "x"))]
            y: u32,
        },
    }
    assert_recorder_refuses(Swapped::At { x: 0, y: 0 }, Swapped::At { x: 1, y: 2 });
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flattened {
    name: String,
    #[serde(flatten)]
    by_id: BTreeMap<EntityId, u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Message {
    Point { id: EntityId },
    Say { value: Value },
    Share { world: Embedded },
    List { inner: Flattened },
}

#[test]
fn our_types_come_back_from_within_a_tagged_enum_or_a_flattened_map_in_any_format() {
    let flattened = Flattened { name: "a".into(), by_id: [(EntityId::custom(1), 2)].into() };
    let embedded = registry().embed(&crate::fixtures::points(2).0).unwrap();
    let messages = vec![
        Message::Point { id: EntityId::custom(3) },
        Message::Say { value: Value::Unsigned(7) },
        Message::Say { value: Value::Bytes(vec![7]) },
        Message::Share { world: embedded },
        Message::List { inner: flattened.clone() },
    ];
    let mut bytes = Vec::new();
    ciborium::into_writer(&messages, &mut bytes).unwrap();
    assert_eq!(ciborium::from_reader::<Vec<Message>, _>(&*bytes).unwrap(), messages);
    let text = serde_json::to_string(&messages).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Message>>(&text).unwrap(), messages);

    for (registry, world) in [holding(messages), holding(flattened)] {
        for format in FORMATS {
            assert_eq!(registry.decode(&registry.encode(&world, format).unwrap()).unwrap(), world);
        }
    }
}
