//! The manual is whole. Its Rust examples run as doctests.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

fn pages() -> BTreeMap<String, String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let paths =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "md");
    let name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().into();
    paths.map(|path| (name(&path), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_page_is_in_the_readme_and_in_the_reference() {
    assert!(!pages().is_empty());
    for page in pages().keys() {
        assert!(include_str!("../README.md").contains(&format!("](docs/{page}.md) |")), "{page}");
        assert!(include_str!("../src/manual/mod.rs").contains(&format!("\n    {page}")), "{page}");
    }
}

#[test]
fn every_link_leads_to_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let pages = pages();
    let mut count = 0;
    for (name, text) in &pages {
        let inline = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        assert!(
            inline.clone().all(|link| !link.contains(".md")),
            "{name}: write [text][page#anchor]"
        );
        let defined = text.lines().filter_map(|line| Some(line.split_once("]: ")?.1));
        for (page, wanted) in inline.chain(defined).filter_map(|link| link.split_once('#')) {
            let target = &pages[page.strip_suffix(".md").unwrap_or(name)];
            let mut headings = target.lines().filter(|line| line.starts_with("##"));
            assert!(headings.any(|heading| anchor(heading) == wanted), "{name}: {page}#{wanted}");
            count += 1;
        }
    }
    assert!(count > 50);
}

#[test]
fn the_tutorial_shows_the_program_that_its_tests_use() {
    let shown = include_str!("../docs/tutorial.md").lines().filter(|line| !line.starts_with("# "));
    let shown = Vec::from_iter(shown.map(str::trim)).join("\n");
    let (_, main) = include_str!("../examples/tutorial/main.rs").split_once("> {\n").unwrap();
    let model = include_str!("../examples/tutorial/model.rs");
    for paragraph in model.split("\n\n").chain(main.strip_suffix("}\n").unwrap().split("\n\n")) {
        let paragraph = Vec::from_iter(paragraph.lines().map(str::trim)).join("\n");
        assert!(shown.contains(&paragraph), "{paragraph}");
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
