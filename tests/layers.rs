//! The imports of the source go one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// For each module in a folder, the others there that it uses.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n")
}

/// A file, or a folder with all that is in it.
fn tree(path: PathBuf) -> Vec<PathBuf> {
    let inside =
        fs::read_dir(&path).into_iter().flatten().flat_map(|entry| tree(entry.unwrap().path()));
    Vec::from_iter(inside).into_iter().chain([path]).collect()
}

/// The names that follow `prefix`, alone or in braces.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let name = |text: &'a str| {
        text.trim().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()
    };
    let starts = code.match_indices(prefix).filter(|(at, _)| !code[..*at].ends_with(':'));
    let lists = starts.map(|(at, _)| &code[at + prefix.len()..]).map(|rest| {
        rest.strip_prefix('{').map_or(name(rest).unwrap(), |list| list.split(';').next().unwrap())
    });
    lists.flat_map(|list| list.split(',')).filter_map(name).collect()
}

fn imports(folder: &Path) -> Imports {
    let parent = code(&folder.join(if folder == src() { "lib.rs" } else { "mod.rs" }));
    let declared =
        parent.lines().filter_map(|line| Some(line.split_once("mod ")?.1.split_once(';')?.0));
    let modules = Vec::from_iter(declared);
    // A module is also reached through the names that its parent takes from it.
    let mut homes = BTreeMap::from_iter(modules.iter().map(|&module| (module, module)));
    for module in &modules {
        for prefix in [format!("use {module}::"), format!("use self::{module}::")] {
            homes.extend(names_after(&parent, &prefix).into_iter().map(|name| (name, *module)));
        }
    }
    let steps = folder.strip_prefix(src()).unwrap().iter();
    let absolute = steps.fold("crate::".into(), |path, step| format!("{path}{}::", step.display()));

    let mut imports = Imports::new();
    for module in modules {
        let used = imports.entry(module.into()).or_default();
        let paths =
            tree(folder.join(module)).into_iter().chain([folder.join(format!("{module}.rs"))]);
        for file in paths.filter(|path| path.is_file() && path.extension() == Some("rs".as_ref())) {
            let depth = file.strip_prefix(folder).unwrap().iter().count();
            let relative = "super::".repeat(depth - usize::from(file.ends_with("mod.rs")));
            let code = code(&file);
            let names =
                [&absolute, &relative].into_iter().flat_map(|prefix| names_after(&code, prefix));
            used.extend(names.filter_map(|name| Some(homes.get(name)?.to_string())));
        }
        used.remove(module);
    }
    imports
}

#[test]
fn a_layer_imports_only_from_those_above_it() {
    let imports = imports(&src());
    let list = code(&src().join("lib.rs"));
    assert!(imports["world"].contains("state") && imports["files"].contains("reflect"));
    // The modules between two blank lines of `lib.rs` are one layer.
    let layer =
        |name: &str| list.split("\n\n").position(|group| group.contains(&format!("mod {name};")));
    for (module, used) in &imports {
        let later = Vec::from_iter(used.iter().filter(|other| layer(other) > layer(module)));
        assert!(later.is_empty(), "`{module}` imports from the later {later:?}");
    }
}

#[test]
fn the_modules_of_a_folder_import_each_other_in_no_circle() {
    assert!(imports(&src().join("storage"))["column"].contains("page"));
    let folders = tree(src()).into_iter().filter(|path| path.join("mod.rs").exists());
    for folder in folders.chain([src()]) {
        let mut left = imports(&folder);
        while let Some((free, _)) =
            left.iter().find(|(_, used)| used.iter().all(|other| !left.contains_key(other)))
        {
            left.remove(&free.clone());
        }
        assert!(left.is_empty(), "{} has a circle among {left:#?}", folder.display());
    }
}
