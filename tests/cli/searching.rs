use std::collections::BTreeSet;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::{Value, json};
use stillframe::{Draft, EntityId, Frame, Recorder, Recording, Registry, Stage};

use crate::fixtures::Folder;

/// The exit code, the lines of JSON, and standard error.
fn find(folder: &Folder, line: &str, condition: &str) -> (i32, Vec<Value>, String) {
    let mut command = folder.command(&format!("find {line} --json --where"));
    let output = command.arg(condition).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let lines = out.lines().map(|line| serde_json::from_str(line).unwrap());
    (output.status.code().unwrap(), lines.collect(), err)
}

#[test]
fn the_first_match_has_its_tick_entity_and_system() {
    let folder = Folder::new();
    let expected = json!({
        "tick": 100, "entity": "custom:1", "system": "fight", "since": null, "component": "health", "field": "hp", "value": 8,
    });
    assert_eq!(find(&folder, "a.rec", "health.hp < 9"), (1, vec![expected], String::new()));
    assert_eq!(find(&folder, "a.rec", "health.hp<0"), (0, vec![], String::new()));
    assert_eq!(find(&folder, "a.rec --from 120", "health.hp < 9").1[0]["tick"], 120);
    assert_eq!(find(&folder, "a.rec --all", "health.hp == 8").1.len(), 50);
    let dotted = find(&folder, "a.rec", "stillframe.transform.translation[0] >= 7.5").1;
    assert_eq!((&dotted[0]["tick"], &dotted[0]["system"]), (&json!(8), &json!("walk")));
    folder.assert_prints(
        "find a.rec --where health.hp=9",
        1,
        "tick 50 [fight]: custom:1 health.hp: 9",
    );
}

#[test]
fn values_compare_as_a_person_means_them() {
    let folder = Folder::new();
    folder.scene(
        "s.json",
        r#"{"big": 18446744073709551615, "low": -3, "x": 0.1, "at": [1.0, {"$float": "NaN"}], "pair": [1.0, 2.0],
            "state": "dead", "say": "a > b", "to": {"$id": "0v0"}, "on": true, "aim": null, "mood": {"Angry": 3}, "far": "Infinity", "bag": {"gold coin": 2}, "Slots<Mesh>": 2}"#,
    );
    for (condition, code) in [
        ("big > 18446744073709551614", 1),
        ("big == 18446744073709551614", 0),
        ("low < -2", 1),
        ("low >= -2.5", 0),
        ("x == 0.1", 1),
        ("x != 0.1", 0),
        ("x < inf", 1),
        ("at is not finite", 1),
        ("at[0] is not finite", 0),
        ("at[1] > 0", 0),
        ("pair == [1, 2]", 1),
        ("state == dead", 1),
        (r#"say == "a > b""#, 1),
        ("to == 0v0", 1),
        (r#"say=="a > b""#, 1),
        ("aim == None", 1),
        ("aim != None", 0),
        ("to != null", 1),
        ("mood == Angry", 1),
        ("mood != Angry", 0),
        ("far == Infinity", 1),
        (r#"bag["gold coin"] > 1"#, 1),
        ("  on = true ", 1),
        ("Slots<Mesh> > 1", 1),
    ] {
        assert_eq!(find(&folder, "s.json", condition).0, code, "{condition}");
    }
}

#[test]
fn a_condition_that_can_never_hold_is_an_error_that_says_why() {
    let folder = Folder::new();
    for (condition, part) in [
        ("helth.hp < 1", r#"["health", "name""#),
        ("health.hit < 1", "has hp, max"),
        ("health < 1", "never of the kind"),
        (r#"health.hp != "10""#, "never of the kind"),
        ("health.hp != max", "never of the kind"),
        ("name is not finite", "never of the kind"),
        ("health.hp != health.max", "one field and one value"),
        ("health.hp", "FIELD > VALUE"),
        ("health.hp >", "no value"),
        ("> 1", "no field"),
        ("health.hp > many", "not a number"),
        ("health.hp == NaN", "is not finite"),
        ("health.hp > 1 and health.max > 1", "is no value"),
    ] {
        let (code, _, message) = find(&folder, "a.rec", condition);
        assert!(code == 2 && message.contains(part), "{condition}: {message}");
    }
    let (code, _, message) = find(&folder, "a.rec", "burning appears");
    assert!(code == 0 && message.starts_with("warning"), "{message}");
}

/// Entities, short values and long ones come, change and go, in two stages of each tick.
fn churn(folder: &Folder, seed: u64) -> (Registry, Vec<Frame>) {
    let mut registry = Registry::new();
    registry.register::<u32>("n").unwrap();
    registry.register::<String>("text").unwrap();
    let mut draft = Draft::new();
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut below = |n: usize| random.next_u32() as usize % n;
    draft.spawn_batch((0..300).map(|n| (n % 10_u32,)));
    let mut recorder = Recorder::create(&registry, folder.0.path().join("churn.rec")).unwrap();
    let frames = (0..40).map(|tick| {
        let stages = ["first", "second"].map(|name| {
            for _ in 0..12 {
                let id = draft.ids().nth(below(draft.len())).unwrap();
                match below(6) {
                    0 => draft.despawn(id).unwrap(),
                    1 => _ = draft.spawn((below(10) as u32,)),
                    2 => _ = draft.remove::<u32>(id),
                    3 => draft.set(id, "x".repeat(below(500))).unwrap(),
                    _ => draft.set(id, below(10) as u32).unwrap(),
                }
            }
            Stage::new(name, draft.snapshot())
        });
        let mut frame = Frame::new(tick, draft.snapshot());
        frame.stages.extend(stages.into_iter().filter(|_| tick > 0));
        recorder.record_frame(frame.clone()).unwrap();
        frame
    });
    (registry.clone(), frames.collect())
}

#[test]
fn all_matches_are_those_of_a_search_of_every_stage() {
    let folder = Folder::new();
    for seed in 0..3 {
        let (_, frames) = churn(&folder, seed);
        let [mut high, mut appears, mut goes] = [(); 3].map(|()| BTreeSet::new());
        for pair in frames.windows(2) {
            let tick = pair[1].tick;
            let mut before = &pair[0].world;
            for world in pair[1].stages.iter().map(|stage| &stage.world) {
                for change in before.diff(world).changes::<u32>() {
                    let found = (tick, change.id.to_string());
                    appears.extend(change.before.is_none().then(|| found.clone()));
                    goes.extend(change.after.is_none().then(|| found.clone()));
                    high.extend(
                        (change.after > Some(&7) && change.before <= Some(&7)).then_some(found),
                    );
                }
                before = world;
            }
            let holding = before.query::<(EntityId, &u32)>().filter(|row| *row.1 > 7);
            high.extend(holding.map(|(id, _)| (tick, id.to_string())));
        }
        for (from, condition, expected) in
            [(1, "n > 7", high), (0, "n appears", appears), (0, "n goes", goes)]
        {
            let lines = find(&folder, &format!("churn.rec --all --from {from}"), condition).1;
            let found = |hit: &Value| {
                (hit["tick"].as_u64().unwrap(), hit["entity"].as_str().unwrap().into())
            };
            assert_eq!(lines.len(), expected.len(), "{condition}");
            assert_eq!(BTreeSet::from_iter(lines.iter().map(found)), expected, "{condition}");
        }
    }
}

#[test]
fn what_the_command_reads_without_types_is_what_was_recorded() {
    let folder = Folder::new();
    let (registry, frames) = churn(&folder, 7);
    folder.run("convert churn.rec copy.rec --from 0", 0);
    let mut copy = Recording::open(&registry, folder.0.path().join("copy.rec")).unwrap();
    assert!(frames.iter().all(|frame| copy.frame(frame.tick).unwrap().as_ref() == Some(frame)));
    folder.run("desync churn.rec copy.rec", 0);
    folder.run("convert churn.rec last.json --tick 39", 0);
    assert_eq!(registry.load(folder.0.path().join("last.json")).unwrap(), frames[39].world);
}

#[test]
fn why_gives_the_last_change_however_long_ago() {
    let folder = Folder::new();
    for (line, code, part) in [
        ("custom:1 health.hp --tick 149", 0, "tick 100 [fight]: custom:1 health.hp: 9 -> 8"),
        ("custom:1 health.hp --tick 150", 0, "tick 150 [fight]: custom:1 health.hp: 8 -> 7"),
        ("custom:1 health.max", 0, "tick 1: custom:1 health.max: (none) -> 10"),
        ("custom:1 health.hit", 2, "has hp, max"),
        ("custom:1 helth", 2, r#"["health""#),
        ("custom:9 health", 2, "no entity custom:9"),
    ] {
        folder.assert_prints(&format!("why a.rec {line}"), code, part);
    }
    let line = &folder.json("why a.rec custom:1 health.hp --tick 60", 0)[0];
    assert_eq!(
        [&line["tick"], &line["system"], &line["before"]],
        [&json!(50), &json!("fight"), &json!(10)]
    );
}

#[test]
fn a_change_in_ticks_that_the_file_lacks_is_blamed_on_no_system() {
    let folder = Folder::new();
    let registry = Registry::new();
    let mut whole = Recording::open(&registry, folder.0.path().join("a.rec")).unwrap();
    let mut recorder = Recorder::create(&registry, folder.0.path().join("gaps.rec")).unwrap();
    for tick in [40, 60] {
        recorder.record_frame(whole.frame(tick).unwrap().unwrap()).unwrap();
    }
    folder.assert_prints("why gaps.rec custom:1 health.hp", 0, "tick 60 (or any since 40): ");
    let found = &find(&folder, "gaps.rec", "health.hp < 10").1[0];
    assert_eq!([&found["system"], &found["since"]], [&Value::Null, &json!(40)]);
    folder.assert_prints("show gaps.rec --tick 50", 2, "with gaps, and the nearest are 40 and 60");
    let none = folder.command("find gaps.rec --where health.hp>99").output().unwrap();
    assert!(String::from_utf8_lossy(&none.stderr).contains("only 2 of the ticks from 40 to 60"));
    let answer =
        folder.serve("gaps.rec").ask("GET /api/entity?tick=60&entity=custom:1", "localhost");
    assert!(answer.contains("health.hp") && !answer.contains("walk"), "{answer}");
}
