use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use stillframe::{Registry, Value, World};

use crate::fixtures::Folder;

#[test]
fn info_counts_ticks_entities_and_types() {
    let folder = Folder::new();
    folder.assert_prints("info a.rec", 0, "200 ticks, from 1 to 200\n2 entities at tick 200");
    let info = &folder.json("info a.rec", 0)[0];
    assert_eq!((&info["format_version"], &info["complete"]), (&json!(2), &json!(true)));
    assert_eq!(
        info["components"][0],
        json!({"component": "health", "version": 1, "resource": false, "count": 1, "bytes": 10})
    );
}

#[test]
fn show_finds_an_entity_by_id_or_guid() {
    let folder = Folder::new();
    let knight = &folder.json("show a.rec custom:1 --tick 60", 0)[0];
    assert_eq!(
        (&knight["components"]["health"]["hp"], &knight["children"]),
        (&json!(9), &json!(["0v0"]))
    );
    let guid = knight["guid"].as_str().unwrap();
    folder.assert_prints(&format!("show a.rec {guid}"), 0, "  health: {\"hp\": 6, \"max\": 10}\n");
    assert_eq!(folder.json("show a.rec", 0).len(), 3);
}

#[test]
fn trouble_is_named_and_exits_with_2() {
    let folder = Folder::new();
    folder.write("notes", "hello");
    folder.write("patch", include_bytes!("../files/golden/v1.patch"));
    for (line, message) in [
        ("info missing", "missing: No such file"),
        ("info notes", "not a Stillframe save"),
        ("verify patch", "it is a Stillframe patch"),
        ("show a.rec --tick 999", "has no tick 999: its ticks go from 1 to 200"),
        ("show a.rec 9v9", "there is no entity 9v9 at tick 200"),
        ("log a.rec 0v0 --from 5 --to 4", "--from 5 comes after --to 4"),
        ("export a.rec", "--component <COMPONENT>|--out <OUT>"),
        ("show a.rec knight", "expected an id"),
        ("log a.rec custom:1 --component mana", "with a component \"mana\""),
        ("export a.rec --component mana", "no such component"),
    ] {
        folder.assert_prints(line, 2, message);
    }
}

#[test]
fn control_characters_never_reach_the_terminal_and_integers_keep_their_digits() {
    let folder = Folder::new();
    folder.scene(
        "s.json",
        r#"{"a\u001b[2J": "\u001b]0;x\u0007\u009b\u202e", "n": 18446744073709551615}"#,
    );
    folder.write("bad.json", r#"{"stillframe": 1, "\u001b[2J": 0}"#);
    for (line, code) in [
        ("show s.json", 0),
        ("show s.json --json", 0),
        ("info s.json", 0),
        ("diff s.json a.rec", 1),
        ("info bad.json", 2),
    ] {
        let text = folder.run(line, code);
        assert!(
            text.contains("\\u001b") && !text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{text}"
        );
    }
    assert_eq!(folder.json("show s.json 0v0", 0)[0]["components"]["n"], json!(u64::MAX));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::new();
    folder.scene("big.json", &format!(r#"{{"text": "{}"}}"#, "x".repeat(1 << 20)));
    for line in ["show big.json", "export big.json --component text"] {
        let mut child =
            folder.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(141), 0));
    }
}

#[test]
fn verify_says_how_much_is_readable() {
    let folder = Folder::new();
    folder.assert_prints("verify a.rec", 0, "all is readable: ticks 1 to 200");
    let mut bytes = folder.read("a.rec");
    folder.write("cut.rec", &bytes[..bytes.len() - 1]);
    folder.assert_prints("verify cut.rec", 1, "the file is cut");
    assert_eq!(folder.json("verify cut.rec", 1)[0]["ranges"], json!([[1, 199]]));

    // In the body of the first keyframe. The next one makes the rest readable again.
    bytes[80] ^= 1;
    folder.write("flipped.rec", bytes);
    let report = &folder.json("verify flipped.rec", 1)[0];
    assert!(report["ranges"][0][0].as_u64() > Some(1) && report["ranges"][0][1] == 200, "{report}");

    folder.run("convert a.rec one.save --tick 5", 0);
    folder.write("cut.save", &folder.read("one.save")[..60]);
    folder.assert_prints("verify cut.save", 1, "cut short\nno tick is readable");
}

#[test]
fn a_limit_names_the_flag_that_raises_it() {
    let folder = Folder::new();
    let mut registry = Registry::new();
    registry.register::<Value>("deep").unwrap();
    registry.limits_mut().depth = 200;
    let deep = (0..200).fold(Value::Null, |inner, _| Value::List(vec![inner]));
    let world = World::new().edit(|draft| draft.set_resource(deep));
    registry.save(&world, folder.0.path().join("deep.save")).unwrap();
    folder.assert_prints("show deep.save", 2, "raise it with --max-depth");
    folder.assert_prints("show deep.save --max-depth 200", 0, "deep: [[[");
    for flag in ["--max-file-bytes", "--max-decompressed-bytes"] {
        folder.assert_prints(&format!("show a.rec {flag} 10"), 2, &format!("raise it with {flag}"));
        folder.assert_prints(&format!("verify a.rec {flag} 10"), 1, flag);
    }
}

#[test]
fn a_long_value_is_shortened_for_people_around_what_differs() {
    let folder = Folder::new();
    let filler = "é".repeat(300_000);
    for name in ["old", "new"] {
        folder.scene(&format!("{name}.json"), &format!(r#"{{"map": "{filler}{name}{filler}"}}"#));
    }
    let [diff, log] =
        [("diff old.json new.json", 1), ("log old.json 0v0", 0)].map(|(line, code)| {
            assert!(folder.run(&format!("{line} --json"), code).contains(&filler));
            folder.run(line, code)
        });
    assert!(diff.len() < 1000 && diff.contains("éoldé") && diff.contains("énewé"), "{diff}");
    assert!(log.len() < 1000 && log.contains("characters left out"), "{log}");
}

#[test]
fn text_of_a_recording_with_a_damaged_tick_says_so_and_lets_git_go_on() {
    let folder = Folder::new();
    let mut damaged = folder.read("a.rec");
    *damaged.last_mut().unwrap() ^= 1;
    folder.write("damaged.rec", damaged);
    folder.assert_prints("text damaged.rec", 0, "unreadable: ");
    folder.run("text missing.rec", 2);
}
