//! The manual is whole. Its Rust examples run as doctests.

use std::fs;

#[test]
fn every_page_is_in_the_readme_and_among_the_doctests() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let pages = Vec::from_iter(names.filter(|name| name.ends_with(".md")));
    assert!(!pages.is_empty());
    for page in pages {
        assert!(include_str!("../README.md").contains(&format!("](docs/{page}) |")), "{page}");
        assert!(include_str!("../src/lib.rs").contains(&format!("docs/{page}")), "{page}");
    }
}

#[cfg(feature = "files")]
#[test]
fn the_json_save_in_the_specification_loads() {
    let (_, rest) = include_str!("../docs/format.md").split_once("```json").unwrap();
    let (json, _) = rest.split_once("```").unwrap();
    let world = stillframe::Registry::new().decode(json.as_bytes()).unwrap();
    assert!(world.children("0v0".parse().unwrap()).map(|id| id.index()).eq([3, 1]));
}
