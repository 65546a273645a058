//! Levels whose ids are counted, under real git: whatever may mean two entities is a conflict.

use stillframe::{Draft, EntityId, Format, GuidPolicy, Keep, Place, World};

use crate::fixtures::Health;
use crate::git::{FORMATS, Repository, add_target, facts, health, named, registry, spawn};

const LEVEL: [&str; 3] = ["door 10/10 in room", "knight 10/10", "room 10/10"];

/// The facts of the level that are not those which it began with.
fn news(git: &Repository) -> Vec<String> {
    facts(&git.level()).into_iter().filter(|fact| !LEVEL.contains(&&**fact)).collect()
}

/// `other` has an orc as `3v0`, and `main`, which is checked out, has a chest as `3v0`.
fn orc_and_chest(format: Format) -> Repository {
    let git = Repository::with_counted_level(format);
    git.commit("other", |draft| _ = spawn(draft, "orc"));
    git.commit("main", |draft| _ = spawn(draft, "chest"));
    git
}

fn hang_axe(draft: &mut Draft, parent: &str) {
    let axe = spawn(draft, "axe");
    draft.attach(axe, named(draft, parent), Keep::Local).unwrap();
}

#[test]
fn a_picked_edit_reference_or_child_of_another_entity_is_a_conflict() {
    type Edit = fn(&mut Draft);
    let cases: [(Edit, &[&str], &[&str]); 4] = [
        (|draft| health(draft, "orc").hp = 1, &["chest 10/10"], &["orc 1/10"]),
        (
            |draft| draft.set(named(draft, "knight"), named(draft, "orc")).unwrap(),
            &["chest 10/10"],
            &["knight 10/10 to orc", "orc 10/10"],
        ),
        (
            |draft| hang_axe(draft, "orc"),
            &["axe 10/10", "chest 10/10"],
            &["axe 10/10 in orc", "orc 10/10"],
        ),
        (|draft| draft.despawn(named(draft, "orc")).unwrap(), &["chest 10/10"], &[]),
    ];
    for (format, (edit, for_ours, for_theirs)) in FORMATS.into_iter().cycle().zip(cases) {
        let git = orc_and_chest(format);
        git.commit("other", edit);
        git.run("git checkout -q main", 0);
        for (side, expected) in [("ours", for_ours), ("theirs", for_theirs)] {
            assert!(git.run("git cherry-pick other", 1).contains("`stillframe guids FILE`"));
            let open = news(&git);
            assert!(
                open.iter().all(|fact| !fact.contains("chest") || fact == "chest 10/10"),
                "{open:?}"
            );
            git.run(&format!("stillframe resolve a.level --{side}"), 0);
            assert_eq!(news(&git), expected);
            git.run("git cherry-pick --abort", 0);
        }
    }
}

#[test]
fn a_popped_stash_and_a_restored_file_do_not_edit_another_entity() {
    let git = orc_and_chest(Format::Json);
    git.run("git checkout -q other", 0);
    git.edit(|draft| health(draft, "orc").hp = 1);
    git.run("git stash -q && git checkout -q main && git stash pop", 1);
    assert_eq!(news(&git), ["chest 10/10"]);

    git.run("git reset -q --hard && git branch third && git checkout other -- a.level && git commit -qm restore", 0);
    git.commit("third", |draft| health(draft, "chest").hp = 1);
    git.run("git checkout -q main && git merge third", 1);
    assert_eq!(news(&git), ["orc 10/10"]);
}

#[test]
fn two_spawns_into_one_index_are_a_conflict_that_keeps_either_or_both() {
    let git = Repository::with_counted_level(Format::Json);
    git.commit("other", |draft| add_target(draft, "door", "orc"));
    git.commit("main", |draft| add_target(draft, "knight", "chest"));
    for (answer, expected) in [
        ("ours", &["chest 10/10", "door 10/10 to ? in room", "knight 10/10 to chest"][..]),
        ("theirs", &["door 10/10 to orc in room", "knight 10/10 to ?", "orc 10/10"]),
        (
            "both",
            &["chest 10/10", "door 10/10 to orc in room", "knight 10/10 to chest", "orc 10/10"],
        ),
    ] {
        assert!(git.run("git merge other", 1).contains("both sides spawned an entity as 3v0"));
        let printed = git.run(&format!("stillframe resolve a.level --{answer}"), 0);
        assert_eq!(news(&git), expected);
        let level = git.level();
        assert!(level.contains("3v0".parse().unwrap()));
        if answer == "both" {
            assert!(printed.contains(&format!("their entity 3v0 is now {}", named(&level, "orc"))));
        } else {
            assert!(!printed.contains("is now"), "{printed}");
        }
        git.run("git merge --abort || git reset -q --hard", 0);
    }
}

#[test]
fn identical_crates_are_two_or_a_conflict() {
    for (git, code) in [
        (Repository::with_level(Format::Json), 0),
        (Repository::with_counted_level(Format::Json), 1),
    ] {
        git.commit("other", |draft| _ = spawn(draft, "crate"));
        git.commit("main", |draft| (_, health(draft, "knight").hp) = (spawn(draft, "crate"), 1));
        git.run("git merge other", code);
        assert_eq!(news(&git), ["crate 10/10", "crate 10/10", "knight 1/10"]);
    }
}

#[test]
fn a_squashed_branch_that_goes_on_has_one_orc_or_a_conflict() {
    for (git, code) in [
        (Repository::with_level(Format::Json), 0),
        (Repository::with_counted_level(Format::Json), 1),
    ] {
        git.commit("other", |draft| _ = spawn(draft, "orc"));
        git.commit("main", |draft| health(draft, "knight").hp = 1);
        git.run("git merge --squash other && git commit -qm squash", 0);
        git.commit("other", |draft| _ = spawn(draft, "axe"));
        git.run("git checkout -q main && git merge other", code);
        git.run("stillframe resolve a.level --ours", 0);
        assert_eq!(news(&git), ["axe 10/10", "knight 1/10", "orc 10/10"]);
    }
}

#[test]
fn an_entity_that_gives_way_to_a_kept_one_gets_its_id_back_or_its_new_id_is_told() {
    let git = Repository::with_counted_level(Format::Json);
    git.commit("other", |draft| health(draft, "door").hp = 1);
    git.commit("main", |draft| {
        draft.despawn(named(draft, "door")).unwrap();
        add_target(draft, "knight", "lamp");
    });
    let ours = git.level();
    git.run("git merge other", 1);
    git.run("stillframe resolve a.level --ours", 0);
    assert_eq!(git.level(), ours);

    git.run("git reset -q --hard && git merge other", 1);
    assert!(git.run("stillframe resolve a.level --theirs", 0).contains("our entity 1v1 is now"));
    assert_eq!(news(&git), ["door 1/10 in room", "knight 10/10 to lamp", "lamp 10/10"]);
}

/// Each side changes the knight, and theirs also makes links to the room, which ours changes.
fn edit_on_both_sides(git: &Repository) {
    git.commit("other", |draft| {
        health(draft, "knight").max = 20;
        draft.set(named(draft, "door"), named(draft, "room")).unwrap();
        hang_axe(draft, "room");
    });
    git.commit("main", |draft| (health(draft, "knight").hp, health(draft, "room").hp) = (1, 2));
}

const BOTH_EDITS: [&str; 4] =
    ["axe 10/10 in room", "door 10/10 to room in room", "knight 1/20", "room 2/10"];

#[test]
fn a_person_can_say_that_it_is_one_entity() {
    let git = Repository::with_counted_level(Format::Json);
    edit_on_both_sides(&git);
    let printed = git.run("git merge other", 1);
    assert!(printed.contains("both sides changed entity 0v0"), "{printed}");
    assert!(
        printed.contains("our side changed entity 2v0, and theirs refers to it in"),
        "{printed}"
    );
    git.run("stillframe resolve a.level --both 2; stillframe resolve a.level --both", 0);
    assert_eq!(news(&git), BOTH_EDITS);
}

const GIVE_GUIDS: &str = "for branch in other main; do
    git checkout -q $branch && stillframe guids a.level && git commit -qam GUIDs || exit; done";

#[test]
fn guids_that_each_open_branch_gives_by_itself_let_them_merge() {
    for format in FORMATS {
        let git = Repository::with_counted_level(format);
        edit_on_both_sides(&git);
        assert!(git.run(GIVE_GUIDS, 0).contains("gave 3 entities a GUID"));
        git.run("git merge other", 0);
        assert_eq!(news(&git), BOTH_EDITS);
        assert_eq!(git.level().guid_policy(), GuidPolicy::OnDemand);
        assert!(git.run("stillframe guids a.level && git diff --quiet", 0).contains("gave 0"));
    }
}

#[test]
fn guids_tell_two_entities_with_one_id_apart() {
    let git = orc_and_chest(Format::Json);
    git.run(GIVE_GUIDS, 0);
    git.commit("other", |draft| health(draft, "orc").hp = 1);
    git.run("git checkout -q main && git cherry-pick other", 1);
    git.run("stillframe resolve a.level --both", 0);
    assert_eq!(news(&git), ["chest 10/10", "orc 1/10"]);
}

#[test]
fn guids_pass_over_a_commit_that_cannot_be_read() {
    let git = Repository::with_counted_level(Format::Json);
    edit_on_both_sides(&git);
    git.run("echo '<<<<<<<' >> a.level && git commit -qam broken && git revert --no-edit HEAD", 0);
    git.run(GIVE_GUIDS, 0);
    git.run("git merge other", 0);
    assert_eq!(news(&git), BOTH_EDITS);
}

#[test]
fn guids_that_differ_add_no_conflict_and_a_person_can_still_say_that_it_is_one_entity() {
    let git = Repository::with_counted_level(Format::Json);
    edit_on_both_sides(&git);
    git.run("git rm -q a.level && git commit -qm gone && git revert --no-edit HEAD", 0);
    git.run(GIVE_GUIDS, 0);
    assert!(git.run("git merge other", 1).contains("Its GUIDs differ"));
    assert_eq!(git.level().open_conflicts().count(), 2);
    git.run("stillframe resolve a.level --both", 0);
    assert_eq!(news(&git), BOTH_EDITS);
}

#[test]
fn guids_on_one_branch_alone_make_no_conflict() {
    for script in ["git merge other", "git checkout -q other && git rebase main"] {
        let git = Repository::with_counted_level(Format::Json);
        git.commit("other", |draft| health(draft, "knight").hp = 1);
        git.commit("other", |draft| draft.despawn(named(draft, "door")).unwrap());
        git.run("git checkout -q main && stillframe guids a.level && git commit -qam GUIDs", 0);
        git.run(script, 0);
        let level = git.level();
        assert_eq!(facts(&level), ["knight 1/10", "room 10/10"]);
        assert!(level.ids().all(|id| level.guid(id).is_some()));
    }
}

#[test]
fn guids_need_a_history_and_replace_seeded_ones_only_if_told_to() {
    let git = Repository::new(Format::Json).counting_ids();
    let seeded = World::builder().guids(GuidPolicy::Seeded(1)).build();
    git.edit(|draft| *draft = seeded.edit(|draft| _ = spawn(draft, "knight")).into());
    let before = git.level();
    assert!(git.run("stillframe guids a.level", 0).contains("add --replace-seeded"));
    assert!(git.run("stillframe guids a.level --replace-seeded", 2).contains("commit it first"));
    assert_eq!(git.level(), before);

    git.run("git add -A && git commit -qm level && stillframe guids a.level --replace-seeded", 0);
    let knight = named(&before, "knight");
    assert_ne!(git.level().guid(knight), before.guid(knight));
}

#[test]
fn guids_follow_the_winner_of_a_clash_and_a_renamed_file_and_differ_between_files() {
    let git = orc_and_chest(Format::Json);
    git.commit("main", |draft| health(draft, "knight").hp = 1);
    git.run("git branch third && git merge other", 1);
    git.run("stillframe resolve a.level --theirs && git commit -qam merged", 0);
    git.run("mkdir maps && git mv a.level 'maps/[b].level' && git commit -qm rename", 0);
    let guids = |branch: &str, file: &str| {
        git.run(&format!("git checkout -qf {branch} && stillframe guids '{file}'"), 0);
        let level = registry().decode(&git.folder.read(file)).unwrap();
        ["0v0", "3v0"].map(|id| level.guid(id.parse().unwrap()).unwrap())
    };
    let [knight, orc] = guids("main", "maps/[b].level");
    assert_eq!(guids("other", "a.level"), [knight, orc]);
    let [same_knight, chest] = guids("third", "a.level");
    assert!(same_knight == knight && chest != orc);

    git.run("git checkout -qf third && cp a.level b.level && cp a.level c.level && git add -A && git commit -qm two", 0);
    assert_ne!(guids("third", "b.level"), guids("third", "c.level"));
    let in_a_shallow_clone =
        "git clone -q --depth 1 file://$PWD clone && stillframe guids clone/a.level";
    assert!(git.run(in_a_shallow_clone, 2).contains("--unshallow"));
}

#[test]
fn their_entity_does_not_inherit_our_references_and_keeps_the_order_of_its_children() {
    let git = orc_and_chest(Format::Json);
    git.commit("main", |draft| draft.set(named(draft, "knight"), named(draft, "chest")).unwrap());
    git.commit("other", |draft| {
        let [orc, knight, door] = ["orc", "knight", "door"].map(|name| named(draft, name));
        for child in [knight, door] {
            draft.attach_at(child, Place::FirstIn(orc), Keep::Local).unwrap();
        }
    });
    let theirs = git.level();
    git.run("git checkout -q main && git cherry-pick other", 1);
    git.run("stillframe resolve a.level --theirs", 0);
    assert_eq!(git.level(), theirs);
}

#[test]
fn many_doubted_entities_in_one_list_make_a_file_of_linear_size() {
    let size = |count: usize| {
        let git = Repository::new(Format::Json).counting_ids();
        git.commit("main", |draft| (0..count).for_each(|_| _ = spawn(draft, "imp")));
        git.run("git branch other", 0);
        git.commit("other", |draft| draft.set_resource(Vec::from_iter(draft.ids())));
        git.commit("main", |draft| {
            draft.query_mut::<&mut Health>().for_each(|health| health.hp = 1);
        });
        git.run("git merge other", 1);
        let size = git.folder.read("a.level").len();
        git.run("stillframe resolve a.level --both", 0);
        assert!(git.level().ids().eq(git.level().resource::<Vec<EntityId>>().unwrap().clone()));
        size
    };
    assert!(size(200) < 11 * size(20));
}
