use std::fs;
use std::io::ErrorKind;

use stillframe::{Draft, Embedded, FileErrorKind, Format, GuidPolicy, IdPolicy, World};

use crate::fixtures::{FORMATS, assert_fails, points, pos, registry};

#[test]
fn the_extension_chooses_the_format_and_a_failed_save_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (world, ids) = points(3);
    for (name, format) in
        [("a.json", Format::Json), ("b.JSON", Format::Json), ("c", Format::Binary)]
    {
        let path = folder.path().join(name);
        registry().save(&World::new(), &path).unwrap();
        registry().save(&world, &path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), registry().encode(&world, format).unwrap());
        let unsavable = world.set(ids[0], 1_u8).unwrap();
        assert_fails(registry().save(&unsavable, &path), FileErrorKind::Unregistered, &[name]);
        assert_eq!(registry().load(&path).unwrap(), world);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    let missing = registry().load(folder.path().join("missing")).unwrap_err();
    assert_eq!(missing.io_error().unwrap().kind(), ErrorKind::NotFound);
    assert!(missing.to_string().starts_with(missing.path().unwrap().to_str().unwrap()));
}

/// Runs itself again under a limit on file sizes, which fails a write as a full disk does, or kills
/// the process in the middle of it.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_crash_leaves_the_old_file_whole() {
    if let Some(path) = std::env::var_os("STILLFRAME_TEST_SAVE") {
        return assert_fails(
            registry().save(&points(50_000).0, path),
            FileErrorKind::Io,
            &["large"],
        );
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("level");
    registry().save(&points(1).0, &path).unwrap();
    for (on_signal, survives) in [("trap '' XFSZ;", true), ("", false)] {
        let script =
            format!("{on_signal} ulimit -c 0; ulimit -f 16; exec \"$0\" a_full_disk_or_a_crash");
        let mut child = std::process::Command::new("sh");
        child.args(["-c", &script]).arg(std::env::current_exe().unwrap());
        let output = child.env("STILLFRAME_TEST_SAVE", &path).output().unwrap();
        assert_eq!(output.status.success(), survives, "{output:?}");
        assert_eq!(registry().load(&path).unwrap(), points(1).0);
        assert!(!survives || fs::read_dir(&folder).unwrap().count() == 1);
    }
}

#[test]
fn a_retired_index_stays_retired_after_a_load() {
    let last = IdPolicy::Salted16x16.id(1, 65_535).unwrap();
    let world = World::builder().ids(IdPolicy::Salted16x16).build();
    let world = world.insert(stillframe::Entity::with_id(last)).unwrap().despawn(last).unwrap();
    for format in FORMATS {
        let mut bytes = Vec::new();
        registry().write(&world, format, &mut bytes).unwrap();
        assert_eq!(Draft::from(registry().read(&*bytes).unwrap()).spawn(()).index(), 2);
    }
}

#[test]
fn an_entity_is_encoded_alone_with_its_guid() {
    let mut draft = World::builder().guids(GuidPolicy::Random).build().draft();
    let ids = draft.spawn_batch([(pos(1.0),), (pos(2.0),)]);
    let entity = draft.entity(ids[1]).unwrap();
    for format in FORMATS {
        let bytes = registry().encode_entity(&entity, format).unwrap();
        assert_eq!(registry().decode_entity(&bytes).unwrap(), entity);
        let both = registry().encode(&draft, format).unwrap();
        assert_fails(registry().decode_entity(&both), FileErrorKind::Invalid, &["found 2"]);
    }
}

#[test]
fn a_world_is_embedded_in_text_and_binary_formats_of_others() {
    let (world, ids) = points(3);
    let world = world.despawn(ids[0]).unwrap().set(ids[1], pos(f32::NEG_INFINITY)).unwrap();
    let project = ("title".to_owned(), registry().embed(&world).unwrap());
    let mut cbor = Vec::new();
    ciborium::into_writer(&project, &mut cbor).unwrap();
    let from_cbor: (String, Embedded) = ciborium::from_reader(&*cbor).unwrap();
    let from_json = serde_json::from_value(serde_json::to_value(&project).unwrap()).unwrap();
    for (_, embedded) in [from_cbor, from_json] {
        let back = registry().extract(&embedded).unwrap();
        assert_eq!(
            (&back, registry().checksum(&back).unwrap()),
            (&world, registry().checksum(&world).unwrap())
        );
    }
}

#[test]
fn ids_and_an_embedded_world_go_through_a_format_that_is_strict_about_names_and_structs() {
    let [_, world] = crate::golden::worlds();
    let registry = crate::golden::registry();
    let saved = (world.ids().next().unwrap(), registry.embed(&world).unwrap());
    let (id, embedded) = ron::from_str(&ron::to_string(&saved).unwrap()).unwrap();
    assert_eq!((id, registry.extract(&embedded).unwrap()), (saved.0, world));
}
