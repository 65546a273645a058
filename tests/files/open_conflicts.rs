//! Merges of files, with and without the program's types, and the conflicts that they leave open.

use std::fs;

use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::Invalid;
use stillframe::{Choice, Entity, EntityId, Format, Registry, Value, World};

use crate::fixtures::assert_fails;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Size {
    width: u32,
    height: u32,
}

const IDS: [EntityId; 2] = [EntityId::custom(0), EntityId::custom(1)];

/// The first program, which measures in metres.
fn metres() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Size>("size").unwrap();
    registry
}

/// A later one, which measures in millimetres.
fn millimetres(name: &str) -> Registry {
    let mut registry = Registry::new();
    let convert = |old: Size| Size { width: old.width * 1000, height: old.height * 1000 };
    let registration = registry.register(name).unwrap().version(2).migrate(1, convert);
    if name != "size" {
        registration.formerly("size").unwrap();
    }
    registry
}

/// A later one, which has only renamed the component.
fn renamed() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Size>("extent").unwrap().formerly("size").unwrap();
    registry
}

fn base() -> Vec<u8> {
    let entities = IDS.map(|id| Entity::with_id(id).set(Size { width: 1, height: 1 }));
    metres().encode(&World::from_iter(entities), Format::Json).unwrap()
}

/// The base, as `program` saves it after setting these widths.
fn side(program: &Registry, widths: &[(usize, u32)]) -> Vec<u8> {
    let mut level = program.decode(&base()).unwrap().draft();
    widths.iter().for_each(|&(at, width)| level.get_mut::<Size>(IDS[at]).unwrap().width = width);
    program.encode(&level, Format::Json).unwrap()
}

/// Runs the driver, and returns the merged file with its number of conflicts.
fn drive(driver: &Registry, ours: &[u8], theirs: &[u8]) -> (Vec<u8>, usize) {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["base", "ours", "theirs"].map(|name| folder.path().join(name));
    for (path, bytes) in paths.iter().zip([&base(), ours, theirs]) {
        fs::write(path, bytes).unwrap();
    }
    let open = driver.merge_files(&paths[0], &paths[1], &paths[2]).unwrap();
    let merged = fs::read(&paths[1]).unwrap();
    assert!(
        merged.starts_with(b"{")
            && driver.decode(&merged).unwrap().open_conflicts().eq(open.clone())
    );
    (merged, open.len())
}

fn widths(program: &Registry, file: &[u8]) -> Vec<u32> {
    program.decode(file).unwrap().query::<&Size>().map(|size| size.width).collect()
}

fn settled(tool: &Registry, file: &[u8], choice: Choice) -> Result<Vec<u8>, stillframe::FileError> {
    let mut level = tool.decode(file)?.draft();
    let numbers = Vec::from_iter(level.open_conflicts().map(|conflict| conflict.number));
    tool.settle(&mut level, numbers, choice)?;
    tool.encode(&level, Format::Json)
}

#[test]
fn a_driver_with_the_programs_registry_merges_across_migrations_and_renames() {
    let newest = millimetres("extent");
    for (theirs, width) in [(newest.clone(), 3000), (metres(), 3), (renamed(), 3)] {
        let (merged, open) =
            drive(&newest, &side(&newest, &[(0, 2000)]), &side(&theirs, &[(1, width)]));
        assert_eq!((widths(&newest, &merged), open), (vec![2000, 3000], 0));
    }
}

#[test]
fn an_edit_under_a_name_that_the_other_side_has_replaced_settles_into_a_file_that_loads() {
    let blind = Registry::new();
    for (program, scale) in [(renamed(), 1), (millimetres("extent"), 1000)] {
        let renaming = side(&program, &[]);
        let editing = side(&metres(), &[(1, 3)]);
        for (ours, theirs, editor) in
            [(&renaming, &editing, Choice::Theirs), (&editing, &renaming, Choice::Ours)]
        {
            let (merged, open) = drive(&blind, ours, theirs);
            assert_eq!((widths(&program, &merged), open), (vec![scale; 2], 1));
            for choice in [Choice::Ours, Choice::Theirs] {
                let width = if choice == editor { 3 } else { 1 };
                let file = settled(&blind, &merged, choice).unwrap();
                assert_eq!(widths(&program, &file), [scale, width * scale]);
            }
        }
    }
}

#[test]
fn a_conflict_is_not_settled_with_a_value_from_before_a_migration() {
    let (merged, _) = drive(&metres(), &side(&metres(), &[(0, 2)]), &side(&metres(), &[(0, 3)]));
    // Format version 2 did not state the version of an edit.
    let unstated = String::from_utf8(merged.clone()).unwrap().replace(r#", "version": 1}"#, "}");
    assert_ne!(unstated.as_bytes(), merged);
    for file in [&*merged, unstated.as_bytes()] {
        for program in [millimetres("size"), millimetres("extent")] {
            let migrated = program.encode(&program.decode(file).unwrap(), Format::Json).unwrap();
            for tool in [&program, &Registry::new()] {
                let refusal = settled(tool, &migrated, Choice::Theirs);
                assert_fails(refusal, Invalid, &["conflict 1", "from version 1 to 2"]);
                assert_eq!(
                    widths(&program, &settled(tool, &migrated, Choice::Ours).unwrap()),
                    [2000, 1000]
                );
            }
        }
        let resaved = renamed().encode(&renamed().decode(file).unwrap(), Format::Json).unwrap();
        assert_eq!(
            widths(&renamed(), &settled(&Registry::new(), &resaved, Choice::Theirs).unwrap()),
            [3, 1]
        );
    }
}

#[test]
fn a_merge_drops_the_notes_of_renumberings_that_an_old_file_has() {
    let blind = Registry::new();
    let old = blind.decode(include_bytes!("golden/v2.merged.json")).unwrap();
    let notes = |world: &World| blind.resource_field(world, "stillframe.renumbered", "").ok();
    assert!(matches!(notes(&old), Some(Value::List(_))));
    let mut old = old.draft();
    blind.settle(&mut old, [1, 2], Choice::Ours).unwrap();
    assert_eq!(notes(&blind.merge_leaving_conflicts(&old, &old, &old).unwrap()), None);
}
