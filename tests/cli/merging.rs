//! The merge driver, under real git.

use std::collections::BTreeSet;

use stillframe::{Draft, EntityId, Format, History, Keep, Registry, Uuid, World};

use crate::fixtures::{Folder, Health};

struct Repository {
    folder: Folder,
    format: Format,
}

fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Health>("health").unwrap();
    registry.register::<String>("name").unwrap();
    registry.set_strict(true);
    registry
}

fn named(world: &World, name: &str) -> EntityId {
    world.query::<(EntityId, &String)>().find(|row| row.1 == name).unwrap().0
}

fn health<'a>(draft: &'a mut Draft, name: &str) -> &'a mut Health {
    draft.get_mut(named(draft, name)).unwrap()
}

fn spawn(draft: &mut Draft, name: &str) -> EntityId {
    draft.spawn((name.to_owned(), Health { hp: 10, max: 10 }))
}

/// Each entity's name, health, target and parent.
fn facts(world: &World) -> Vec<String> {
    let name = |id| world.get::<String>(id).map_or("?", String::as_str);
    let facts = world.query::<(EntityId, &Health)>().map(|(id, Health { hp, max })| {
        let target = world.get(id).map_or(String::new(), |&target| format!(" to {}", name(target)));
        let parent =
            world.parent(id).map_or(String::new(), |parent| format!(" in {}", name(parent)));
        format!("{} {hp}/{max}{target}{parent}", name(id))
    });
    BTreeSet::from_iter(facts).into_iter().collect()
}

impl Repository {
    /// Set up as the manual says. `main` is checked out, and has no level yet.
    fn new(format: Format) -> Self {
        let repository = Self { folder: Folder(tempfile::tempdir().unwrap()), format };
        let (_, set_up) = include_str!("../../docs/editors.md").split_once("```sh\n").unwrap();
        repository.run("git init -q -b main", 0);
        repository.run(set_up.split_once("```").unwrap().0, 0);
        repository.run("git add -A && git commit -qm start", 0);
        repository
    }

    /// With a knight and a door in a room, and a branch `other` there.
    fn with_level(format: Format) -> Self {
        let repository = Self::new(format);
        repository.commit("main", |draft| {
            let [_, door, room] = ["knight", "door", "room"].map(|name| spawn(draft, name));
            draft.attach(door, room, Keep::Local).unwrap();
        });
        repository.run("git branch other", 0);
        repository
    }

    #[track_caller]
    fn run(&self, script: &str, code: i32) -> String {
        let identity = ["AUTHOR", "COMMITTER"]
            .map(|role| format!("GIT_{role}_NAME=test GIT_{role}_EMAIL=test@localhost"))
            .join(" ");
        let (ended, out, err) = self.folder.shell(&format!(
            "export PATH=\"$(dirname \"$0\"):$PATH\" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_EDITOR=true {identity}\n{script}"
        ));
        assert_eq!(ended, code, "{script}\n{out}{err}");
        out + &err
    }

    fn level(&self) -> World {
        let bytes = self.folder.read("a.level");
        assert_eq!(bytes[0] == b'{', self.format == Format::Json);
        registry().decode(&bytes).unwrap()
    }

    fn commit(&self, branch: &str, edit: impl FnOnce(&mut Draft)) {
        self.run(&format!("git checkout -q {branch}"), 0);
        let old =
            if self.folder.0.path().join("a.level").exists() { self.level() } else { World::new() };
        self.folder.write("a.level", registry().encode(&old.edit(edit), self.format).unwrap());
        self.run("git add -A && git commit -qm edit", 0);
    }
}

const FORMATS: [Format; 2] = [Format::Json, Format::Binary];

fn add_target(draft: &mut Draft, holder: &str, name: &str) {
    let new = spawn(draft, name);
    draft.set(named(draft, holder), new).unwrap();
}

#[test]
fn fields_merge_and_what_both_have_spawned_keeps_its_references() {
    for format in FORMATS {
        let git = Repository::with_level(format);
        git.commit("other", |draft| {
            health(draft, "knight").max = 20;
            add_target(draft, "door", "key");
        });
        git.commit("main", |draft| {
            health(draft, "knight").hp = 5;
            add_target(draft, "knight", "dragon");
        });
        assert!(git.run("git merge other", 0).contains("a.level: their entity 3v0 is now 4v0"));
        let expected = [
            "door 10/10 to key in room",
            "dragon 10/10",
            "key 10/10",
            "knight 5/20 to dragon",
            "room 10/10",
        ];
        assert_eq!(facts(&git.level()), expected);
        let diff = git.run("git diff HEAD^", 0);
        assert!(diff.contains("\n-0v0 health.max = 10\n+0v0 health.max = 20\n"), "{diff}");
    }
}

#[test]
fn later_commits_find_the_entity_that_was_renumbered() {
    for (format, script) in FORMATS.into_iter().cycle().zip([
        "git checkout -q other && git rebase main",
        "git checkout -q other && git rebase main",
        "git merge other~2 && git merge other~1 && git merge other",
        "git merge other~2 && git checkout -q other && git merge main",
        "git cherry-pick other~2 other~1 other",
    ]) {
        let git = Repository::with_level(format);
        git.commit("other", |draft| add_target(draft, "door", "key"));
        git.commit("other", |draft| {
            health(draft, "key").hp = 1;
            add_target(draft, "key", "ring");
        });
        git.commit("other", |draft| (health(draft, "key").max, health(draft, "ring").hp) = (2, 3));
        git.commit("main", |draft| add_target(draft, "knight", "dragon"));
        git.run(script, 0);
        let expected = [
            "door 10/10 to key in room",
            "dragon 10/10",
            "key 1/2 to ring",
            "knight 10/10 to dragon",
            "ring 3/10",
            "room 10/10",
        ];
        assert_eq!(facts(&git.level()), expected, "{script}");
    }
}

#[test]
fn a_file_that_both_sides_have_added_has_the_entities_of_both() {
    let git = Repository::new(Format::Json);
    git.run("git branch other", 0);
    for (branch, name) in [("other", "key"), ("main", "dragon")] {
        git.commit(branch, |draft| _ = ["room", name].map(|name| spawn(draft, name)));
    }
    git.run("git merge other", 0);
    assert_eq!(facts(&git.level()), ["dragon 10/10", "key 10/10", "room 10/10"]);
}

#[test]
fn conflicts_stay_in_a_loadable_file_until_they_are_settled_one_by_one() {
    for format in FORMATS {
        let git = Repository::with_level(format);
        git.commit("other", |draft| {
            *health(draft, "knight") = Health { hp: 2, max: 20 };
            draft.set(named(draft, "knight"), named(draft, "door")).unwrap();
        });
        git.commit("main", |draft| {
            *health(draft, "knight") = Health { hp: 1, max: 30 };
            draft.despawn(named(draft, "door")).unwrap();
            spawn(draft, "lamp");
        });
        let printed = git.run("git merge other", 1);
        for part in [
            "conflict 1: both sides changed `health.hp` of entity 0v0: it was 10, ours is 1, and theirs is 2",
            "conflict 3: our side despawned entity 1v0, to which theirs refers in `stillframe.id` of entity 0v0",
        ] {
            assert!(printed.contains(part), "{printed}");
        }
        assert_eq!(
            facts(&git.level()),
            ["door 10/10 in room", "knight 1/30 to door", "lamp 10/10", "room 10/10"]
        );
        assert!(
            git.run("stillframe merge a.level a.level a.level", 2).contains("still has conflicts")
        );

        assert!(git.run("stillframe resolve a.level --theirs 7", 2).contains("no open conflict 7"));
        let left = git.run("stillframe resolve a.level --theirs 2", 1);
        assert!(left.contains("conflict 3") && !left.contains("conflict 2"), "{left}");
        git.run("stillframe resolve a.level --ours && git commit -qam merged", 0);
        assert_eq!(facts(&git.level()), ["knight 1/20 to ?", "lamp 10/10", "room 10/10"]);
    }
}

#[test]
fn settling_all_for_a_side_later_is_as_merging_for_it_at_once() {
    let folder = Folder(tempfile::tempdir().unwrap());
    let blind = Registry::new();
    let id = |n: u32| EntityId::custom(n);
    let base = World::new().edit(|draft| {
        for n in 0..20 {
            draft.insert(stillframe::Entity::with_id(id(n))).unwrap();
            blind
                .set_component(
                    draft,
                    id(n),
                    "it",
                    &serde_json::json!({"a": 0, "b": {"c": 0, "d": 0}}),
                )
                .unwrap();
        }
        [(1, 0), (2, 0), (3, 0), (11, 10), (12, 11), (13, 10)]
            .into_iter()
            .for_each(|(child, parent)| draft.attach(id(child), id(parent), Keep::Local).unwrap());
    });
    let side = |n: u32| {
        base.edit(|draft| {
            draft.attach(id(1 + n), id(0), Keep::Local).unwrap();
            draft.attach(id(4), id(5 + n), Keep::Local).unwrap();
            draft.attach(id(7 + n), id(8 - n), Keep::Local).unwrap();
            draft.set_guid(id(9), Uuid::from_u128(n.into())).unwrap();
            draft.set_guid(id(14 + n), Uuid::from_u128(9)).unwrap();
            blind.set_field(draft, id(16 + n), "it", "b.c", &1).unwrap();
            blind.set_field(draft, id(17 - n), "it", "b", &serde_json::json!({"d": n})).unwrap();
            match n {
                0 => draft.despawn(id(10)).unwrap(),
                _ => blind.set_field(draft, id(12), "it", "a", &1).unwrap(),
            }
            blind.set_field(draft, id(18 + n), "it", "a", &1).unwrap();
            blind.remove_component(draft, id(19 - n), "it").unwrap();
        })
    };
    for (ours, theirs, winner) in
        [(0, 1, "--ours"), (0, 1, "--theirs"), (1, 0, "--ours"), (1, 0, "--theirs")]
    {
        for (name, world) in [
            ("base", &base),
            ("now", &side(ours)),
            ("later", &side(ours)),
            ("theirs", &side(theirs)),
        ] {
            folder.write(name, blind.encode(world, Format::Json).unwrap());
        }
        folder.run(&format!("merge base now theirs {winner}"), 0);
        assert_eq!(folder.json("merge base later theirs", 1).len(), 12);
        folder.run(&format!("resolve later {winner}"), 0);
        assert_eq!(folder.run("diff now later", 0), "");
    }
}

#[test]
fn a_refusal_names_its_cause_and_leaves_our_file_alone() {
    let folder = Folder::new();
    let save = |more: &str| format!(r#"{{"stillframe": 1, "resources": {{"hp": 1}}{more}}}"#);
    folder.write("one", save(r#", "versions": {"hp": 1}"#));
    folder.write("two", save(r#", "versions": {"hp": 2}"#));
    folder.write("unique", save(r#", "policies": {"ids": "unique"}"#));
    folder.write("empty", "");
    let ours = folder.read("one");
    for (theirs, part) in [
        ("two", "theirs has version 2"),
        ("unique", "id policy"),
        ("empty", "their file is empty"),
        ("a.rec", "recording"),
        ("missing", "their side"),
    ] {
        folder.assert_prints(&format!("merge one one {theirs}"), 2, part);
        assert_eq!(folder.read("one"), ours);
    }
}

#[test]
fn the_steps_of_a_history_are_listed_and_each_follows_its_parent() {
    let folder = Folder::new();
    let mut history = History::with_value(World::new().edit(|draft| _ = spawn(draft, "knight")), 0);
    history.edit("Wound", |draft| health(draft, "knight").hp = 5);
    history.mark_saved(history.revision());
    history.undo();
    history.edit("Grow", |draft| health(draft, "knight").max = 20);
    registry().save_history(&history, folder.0.path().join("undo")).unwrap();

    let steps =
        "step 0: (the start)\nstep 1: Wound [saved]\nstep 2: Grow [after step 0] [current]\n";
    assert_eq!(folder.run("steps undo", 0), steps);
    assert_eq!(folder.run("diff undo", 1), "0v0 health.max: 10 -> 20\n");
    folder.assert_prints("why undo 0v0 health.hp", 0, "tick 0: ");
    assert_eq!(folder.json("find undo --all --where health.hp<9", 1).len(), 1);
    assert_eq!(folder.json("info undo", 0)[0]["kind"], "history");
    folder.assert_prints("steps a.rec", 2, "no saved history");

    let whole = folder.read("undo");
    folder.write("cut", &whole[..whole.len() - 1]);
    folder.assert_prints("desync undo undo", 0, "no difference");
    folder.assert_prints("desync undo cut", 1, "but cut is cut or damaged");
}

#[test]
fn an_edit_finds_its_entity_from_a_base_that_was_never_merged() {
    for (script, expected) in [
        ("git merge other~2 && git cherry-pick other", ["dragon 10/10", "key 10/2"]),
        ("git merge other && git revert other~1", ["dragon 10/10", "key 10/2"]),
        ("git cherry-pick other~2 && git merge other~2", ["dragon 10/10", "key 10/10"]),
    ] {
        let git = Repository::with_level(Format::Json);
        git.commit("other", |draft| _ = spawn(draft, "key"));
        git.commit("other", |draft| health(draft, "key").hp = 1);
        git.commit("other", |draft| health(draft, "key").max = 2);
        git.commit("main", |draft| _ = spawn(draft, "dragon"));
        git.run(script, 0);
        assert_eq!(facts(&git.level())[1..3], expected, "{script}");
        assert_eq!(git.level().len(), 5);
    }
}

#[test]
fn an_edit_of_an_entity_with_another_guid_is_a_conflict() {
    let git = Repository::with_level(Format::Json);
    for (branch, name) in [("other", "key"), ("main", "dragon")] {
        git.commit(branch, |draft| {
            let id = spawn(draft, name);
            draft.ensure_guid(id).unwrap();
        });
    }
    git.commit("other", |draft| health(draft, "key").hp = 1);
    git.run("git checkout -q main && git cherry-pick other", 1);
    assert_eq!(facts(&git.level())[1..3], ["dragon 10/10", "key 1/10"]);
}

#[test]
fn a_disagreement_that_each_side_has_settled_its_own_way_is_a_conflict_again() {
    let git = Repository::with_level(Format::Json);
    git.commit("other", |draft| health(draft, "knight").hp = 2);
    git.commit("main", |draft| health(draft, "knight").hp = 1);
    for (branch, other) in [("main", "other"), ("other", "main~")] {
        git.run(&format!("git checkout -q {branch} && git merge {other}"), 1);
        git.run("stillframe resolve a.level --ours && git commit -qam merged", 0);
    }
    git.run("git merge main", 1);
    assert!(git.run("stillframe resolve a.level", 1).contains("ours is 2, and theirs is 1"));
}

#[test]
fn a_conflict_between_two_of_three_bases_does_not_hide_the_third() {
    let git = Repository::with_level(Format::Json);
    git.run("git branch a && git branch b && git branch c", 0);
    git.commit("a", |draft| health(draft, "knight").hp = 1);
    git.commit("b", |draft| health(draft, "knight").hp = 2);
    git.commit("c", |draft| health(draft, "knight").max = 50);
    git.commit("other", |draft| {
        (health(draft, "knight").hp, health(draft, "knight").max) = (1, 50);
    });
    // Each order of the bases, which git takes by their dates.
    for order in ["a b c", "c a b", "b c a"] {
        git.run(
            &format!(
                "n=0; for base in {order}; do n=$((n+1)); parents=\"$parents -p $(
                     GIT_COMMITTER_DATE=\"2030-01-0$n 00:00\" git commit-tree $base^{{tree}} -p main -m $base)\"; done
                 for side in x y; do git checkout -qB $side $(git commit-tree other^{{tree}} $parents -m $side); done"
            ),
            0,
        );
        git.commit("x", |draft| health(draft, "knight").max = 10);
        git.commit("y", |draft| health(draft, "door").hp = 3);
        git.run("git merge x", 0);
        assert_eq!(health(&mut git.level().draft(), "knight").max, 10, "{order}");
    }
}

#[test]
fn the_driver_leaves_standard_output_to_git() {
    let git = Repository::with_level(Format::Json);
    git.commit("other", |draft| health(draft, "knight").hp = 1);
    git.commit("main", |draft| health(draft, "knight").hp = 2);
    git.run("git cat-file -e $(git merge-tree --write-tree main other 2>/dev/null | head -1)", 0);
}

#[test]
fn a_prefab_is_not_followed_while_its_versions_are_in_conflict() {
    let git = Repository::new(Format::Json);
    let imp = |name: &str| World::new().edit(|draft| _ = draft.spawn((name.to_owned(),)));
    git.commit("main", |draft| {
        registry().set_prefab(draft, "imp", &imp("a")).unwrap();
        registry().instantiate(draft, "imp").unwrap();
    });
    git.run("git branch other", 0);
    git.commit("other", |draft| registry().set_prefab(draft, "imp", &imp("b")).unwrap());
    git.commit("main", |draft| registry().set_prefab(draft, "imp", &imp("c")).unwrap());
    git.run("git merge other", 1);
    let follow = || registry().set_prefab(&mut git.level().draft(), "imp", &imp("d"));
    assert!(follow().unwrap_err().to_string().contains("stillframe resolve"));
    git.run("stillframe resolve a.level --theirs", 0);
    follow().unwrap();
}

#[test]
fn a_merged_file_of_version_2_still_lists_and_settles_its_conflicts() {
    let files: [&[u8]; 2] = [
        include_bytes!("../files/golden/v2.merged.json"),
        include_bytes!("../files/golden/v2.merged.save"),
    ];
    let common = ["chest 1/1", "orc 5/5 in room", "room 10/10"];
    let sides =
        [("ours", &["knight 4/12 to orc"][..]), ("theirs", &["door 3/10", "knight 7/12 to orc"])];
    let folder = Folder(tempfile::tempdir().unwrap());
    for bytes in files {
        for (side, own) in sides {
            folder.write("level", bytes);
            assert_eq!(folder.json("resolve level", 1).len(), 2);
            folder.run(&format!("resolve level --{side}"), 0);
            let settled = registry().decode(&folder.read("level")).unwrap();
            let expected = BTreeSet::from_iter(common.iter().chain(own).copied());
            assert_eq!(facts(&settled), Vec::from_iter(expected));
        }
    }
}
