use serde_json::json;
use stillframe::{Registry, Replay, Schedule, World};

use crate::fixtures::Folder;

#[test]
fn a_saved_replay_shows_its_inputs_and_worlds_without_the_program() {
    let folder = Folder::new();
    let replay = include_bytes!("../files/golden/v2.replay");
    folder.write("bug.rec", replay);
    folder.assert_prints("info bug.rec", 0, "11 inputs up to tick 111, and one that failed");
    assert_eq!(folder.json("info a.rec", 0)[0]["inputs"], json!(null));
    folder.assert_prints("inputs bug.rec --from 105 --to 106", 0, "tick 105: -1\ntick 106: 99\n");
    assert_eq!(
        folder.json("inputs bug.rec --from 112", 0),
        [json!({"tick": 112, "input": -32768, "failed": true})]
    );
    folder.assert_prints("log bug.rec world", 0, "tick 103 [edit]");
    folder.assert_prints("verify bug.rec", 0, "all is readable");

    folder.assert_prints("inputs bug.rec --from 200", 2, "goes to 111");
    folder.assert_prints("inputs a.rec", 2, "has no inputs");
    folder.write("cut.rec", &replay[..replay.len() - 5]);
    for (line, warning) in [
        ("inputs cut.rec", "is cut after tick 111"),
        ("convert bug.rec part.rec --from 0", "not its inputs"),
    ] {
        let output = folder.command(line).output().unwrap();
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stderr).contains(warning)
        );
    }
}

#[test]
fn desync_finds_where_two_replays_part_between_their_worlds() {
    let folder = Folder::new();
    let mut registry = Registry::new();
    registry.register::<u32>("score").unwrap();
    for (name, odd_tick) in [("ours.rec", 0), ("theirs.rec", 17)] {
        let schedule = Schedule::<u32>::new().system("score", |draft, tick| {
            draft.set_resource(*tick.input);
            Ok(())
        });
        let mut replay = Replay::new(schedule, World::new());
        replay.start_saving(&registry, folder.0.path().join(name)).unwrap();
        (1..30).for_each(|tick| drop(replay.advance((tick == odd_tick).into()).unwrap()));
    }
    folder.assert_prints("desync ours.rec theirs.rec", 1, "first differ at tick 17, in score");
    folder.run("desync ours.rec ours.rec", 0);
}
