//! The order of the modules in `src/lib.rs` and `src/files/mod.rs` is that of their imports.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(module: &Path) -> Vec<PathBuf> {
    match fs::read_dir(module) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![module.with_extension("rs")],
    }
}

/// Modules between two blank lines are one layer. `paths` are the ways to name their parent.
fn assert_one_way(parent: &str, paths: &[&str]) {
    let parent = Path::new(env!("CARGO_MANIFEST_DIR")).join(parent);
    let list = fs::read_to_string(&parent).unwrap().replace('\r', "");
    let layers = Vec::from_iter(list.split("\n\n").map(|group| {
        Vec::from_iter(group.lines().filter_map(|it| it.strip_prefix("mod ")?.strip_suffix(';')))
    }));
    assert!(layers.iter().filter(|layer| !layer.is_empty()).count() > 5);

    for (at, layer) in layers.iter().enumerate() {
        for file in layer.iter().flat_map(|module| sources(&parent.with_file_name(module))) {
            let text = fs::read_to_string(&file).unwrap();
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                for later in layers[at + 1..].iter().flatten() {
                    let is_used = paths.iter().any(|it| line.contains(&format!("{it}::{later}::")));
                    assert!(!is_used, "{} imports from a later layer: {line}", file.display());
                }
            }
        }
    }
}

#[test]
fn no_layer_imports_from_a_later_one() {
    assert_one_way("src/lib.rs", &["crate"]);
    assert_one_way("src/files/mod.rs", &["crate::files", "super"]);
}
