//! The merge driver, under real git.

use std::collections::BTreeSet;

use stillframe::{
    Draft, EntityId, Format, History, IdPolicy, Keep, PagedVec, Registry, Uuid, World,
};

use crate::fixtures::{Folder, Health};
use crate::git::{FORMATS, Repository, add_target, facts, health, named, registry, spawn};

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
        git.run("git merge other", 0);
        let expected = [
            "door 10/10 to key in room",
            "dragon 10/10",
            "key 10/10",
            "knight 5/20 to dragon",
            "room 10/10",
        ];
        assert_eq!(facts(&git.level()), expected);
        let diff = git.run("git diff HEAD^", 0);
        let knight = named(&git.level(), "knight");
        let lines = format!("\n-{knight} health.max = 10\n+{knight} health.max = 20\n");
        assert!(diff.contains(&lines), "{diff}");
    }
}

#[test]
fn later_commits_find_the_entity_that_an_earlier_one_has_spawned() {
    for (format, script) in FORMATS.into_iter().cycle().zip([
        "git checkout -q other && git rebase main",
        "git checkout -q other && git rebase main",
        "git merge other~2 && git merge other~1 && git merge other",
        "git merge other~2 && git checkout -q other && git merge main",
        "git cherry-pick other~2 other~1 other",
        "git merge --squash other~2 && git commit -qm squash && git cherry-pick other~1 other",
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
    assert_eq!(facts(&git.level()), ["dragon 10/10", "key 10/10", "room 10/10", "room 10/10"]);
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
        let [knight, door] = ["knight", "door"].map(|name| named(&git.level(), name));
        for part in [
            format!(
                "conflict 1: both sides changed `health.hp` of entity {knight}: it was 10, ours is 1, and theirs is 2"
            ),
            format!(
                "conflict 3: our side despawned entity {door}, to which theirs refers in `stillframe.id` of entity {knight}"
            ),
        ] {
            assert!(printed.contains(&part), "{printed}");
        }
        assert_eq!(
            facts(&git.level()),
            ["door 10/10 in room", "knight 1/30 to door", "lamp 10/10", "room 10/10"]
        );
        assert!(
            git.run("stillframe merge a.level a.level a.level", 2).contains("still has conflicts")
        );

        assert!(git.run("stillframe verify a.level", 1).contains("has left open conflict 3"));
        assert!(
            git.run("stillframe resolve a.level --both 1", 2).contains("choose ours or theirs")
        );
        assert!(git.run("stillframe resolve a.level --theirs 7", 2).contains("no open conflict 7"));
        let left = git.run("stillframe resolve a.level --theirs 2", 1);
        assert!(left.contains("conflict 3") && !left.contains("conflict 2"), "{left}");
        git.run("stillframe resolve a.level --ours && stillframe verify a.level", 0);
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
    let git = Repository::with_counted_level(Format::Json);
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
fn a_prefab_that_only_the_level_holds_diffs_and_merges_by_field() {
    let git = Repository::new(Format::Json);
    git.commit("main", |draft| {
        registry()
            .set_prefab(draft, "imp", &World::new().edit(|imp| _ = spawn(imp, "imp")))
            .unwrap();
        let [_, boss] = [(); 2].map(|()| registry().instantiate(draft, "imp").unwrap());
        draft.set(boss, "boss".to_owned()).unwrap();
    });
    git.run("git branch other", 0);
    let edit_imp = |level: &mut Draft, edit: &dyn Fn(&mut Draft)| {
        let imp = registry().prefab(level, "imp").unwrap().edit(edit);
        registry().set_prefab(level, "imp", &imp).unwrap();
    };
    let add_part = |imp: &mut Draft, name| {
        let part = spawn(imp, name);
        imp.attach(part, named(imp, "imp"), Keep::Local).unwrap();
    };
    git.commit("other", |draft| {
        edit_imp(draft, &|imp| *health(imp, "imp") = Health { hp: 2, max: 20 });
        edit_imp(draft, &|imp| add_part(imp, "wing"));
    });
    let diff = git.run("git diff HEAD^", 0);
    let line = "\n+world stillframe.prefabs.imp.world.entities.0v0.components.health.max = 20\n";
    assert!(diff.contains(line) && !diff.contains("bytes"), "{diff}");
    git.commit("main", |draft| {
        edit_imp(draft, &|imp| health(imp, "imp").hp = 1);
        edit_imp(draft, &|imp| add_part(imp, "claw"));
        health(draft, "boss").max = 99;
    });

    let printed = git.run("git merge other", 1);
    let conflict =
        r#"conflict 1: in the prefab "imp", both sides changed `health.hp` of entity 0v0"#;
    assert!(printed.contains(conflict) && !printed.contains("conflict 2"), "{printed}");
    let follow = || {
        registry().set_prefab(
            &mut git.level().draft(),
            "imp",
            &World::new().edit(|imp| _ = imp.spawn(())),
        )
    };
    assert!(follow().unwrap_err().to_string().contains("stillframe resolve"));

    git.run("stillframe resolve a.level --theirs", 0);
    let expected = [
        "boss 2/99",
        "claw 10/10 in boss",
        "claw 10/10 in imp",
        "imp 2/20",
        "wing 10/10 in boss",
        "wing 10/10 in imp",
    ];
    let level = git.level();
    assert_eq!(facts(&level), expected);
    assert_eq!(registry().overrides(&level, named(&level, "imp")).unwrap(), []);
    follow().unwrap();
}

#[test]
fn a_rebased_branch_finds_the_part_that_both_sides_have_got_from_one_update() {
    let git = Repository::new(Format::Binary);
    let mut imp = Draft::new();
    let root = spawn(&mut imp, "imp");
    git.commit("main", |draft| {
        registry().set_prefab(draft, "imp", &imp).unwrap();
        registry().instantiate(draft, "imp").unwrap();
    });
    git.run("git branch other", 0);
    let wing = spawn(&mut imp, "wing");
    imp.attach(wing, root, Keep::Local).unwrap();
    for (branch, name) in [("main", "chest"), ("other", "orc")] {
        git.commit(branch, |draft| {
            spawn(draft, name);
            registry().set_prefab(draft, "imp", &imp).unwrap();
        });
    }
    git.commit("other", |draft| health(draft, "wing").hp = 1);
    git.run("git rebase main", 0);
    assert_eq!(facts(&git.level()), ["chest 10/10", "imp 10/10", "orc 10/10", "wing 1/10 in imp"]);
}

#[test]
fn our_side_wins_on_the_drivers_line_also_after_merges_both_ways() {
    for (first, second) in [("main", "other"), ("other", "main")] {
        let git = Repository::with_level(Format::Json);
        git.run(
            "git config merge.stillframe.driver \"$(git config merge.stillframe.driver) --ours\"",
            0,
        );
        git.commit("other", |draft| health(draft, "knight").hp = 2);
        git.commit("main", |draft| health(draft, "knight").hp = 1);
        git.run("git merge other && git checkout -q other && git merge main~", 0);
        git.run(&format!("git checkout -q {first} && git merge {second}"), 0);
        let hp = health(&mut git.level().draft(), "knight").hp;
        assert_eq!(hp, if first == "main" { 1 } else { 2 });
    }
}

#[test]
fn two_people_paint_different_cells_of_one_list() {
    let git = Repository::new(Format::Binary);
    let paint = |branch, cells: &[(usize, u16)]| {
        git.commit(branch, |draft| {
            let tiles = draft.resource_mut::<PagedVec<u16>>().unwrap();
            cells.iter().for_each(|&(at, tile)| tiles[at] = tile);
        });
    };
    git.commit("main", |draft| draft.set_resource(PagedVec::from_iter([0_u16; 1000])));
    git.run("git branch other", 0);
    paint("other", &[(3, 1), (500, 1), (900, 1)]);
    paint("main", &[(4, 2), (900, 2)]);
    assert!(
        git.run("git merge other", 1)
            .contains("conflict 1: both sides changed the resource `tiles[900]`")
    );
    git.run("stillframe resolve a.level --theirs", 0);
    let level = git.level();
    let tiles = level.resource::<PagedVec<u16>>().unwrap().iter().copied().enumerate();
    assert!(tiles.filter(|&(_, tile)| tile > 0).eq([(3, 1), (4, 2), (500, 1), (900, 1)]));
}

#[test]
fn sides_that_have_both_switched_their_id_policy_merge() {
    let git = Repository::with_counted_level(Format::Json);
    for (branch, name) in [("other", "key"), ("main", "dragon")] {
        git.commit(branch, |draft| {
            draft.set_id_policy(IdPolicy::Unique).unwrap();
            spawn(draft, name);
        });
    }
    git.run("git merge other", 0);
    assert_eq!(git.level().len(), 5);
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
