use std::thread;

use serde_json::json;
use stillframe::{Draft, LiveReplay, Recording, Registry, Replay, Schedule};

use crate::fixtures::{Client, Program, registry, schedule};

#[test]
fn a_paused_program_makes_one_tick_for_each_step() {
    let mut program = Program::new();
    program.client.act("pause", json!({})).unwrap();
    assert_eq!(program.run(9, 1), 0);
    program.client.act("resume", json!({"ticks": "1"})).unwrap();
    assert_eq!((program.run(9, 1), program.client.n(0, 101)), (1, 101));
    program.client.act("resume", json!({})).unwrap();
    assert_eq!((program.run(9, 1), program.client.run_count()), (9, 1));
}

#[test]
fn waiting_ends_when_the_person_resumes() {
    let Program { mut replay, mut live, client, .. } = Program::new();
    live.pause();
    thread::scope(|scope| {
        scope.spawn(|| live.wait(&mut replay));
        assert_eq!(client.ask("runs")["program"]["paused"], true);
        client.act("resume", json!({"tick": "40"})).unwrap();
    });
    assert_eq!(replay.last_tick(), 40);
}

#[test]
fn an_edit_is_a_branch_and_the_first_run_stays() {
    let mut program = Program::new();
    let client = program.client.clone();
    assert_eq!(client.edit("0", "30", "1000"), Ok(json!("1")));
    assert_eq!((program.run(9, 1), client.n(0, 100), client.n(1, 100)), (0, 100, 1070));

    assert_eq!(client.edit("1", "31", "2000"), Ok(json!("1")));
    assert_eq!(client.act("resume", json!({"run": "1", "tick": "31"})), Ok(json!("1")));
    assert_eq!((program.run(4, 10), program.last()), (4, (35, 2040)));
    assert_eq!(
        [client.n(1, 29), client.n(1, 30), client.n(1, 35), client.n(0, 35)],
        [29, 1000, 2040, 35]
    );
    assert!(client.try_ask("entity?run=1&tick=36&entity=0v0").unwrap_err().contains("no tick 36"));
    let parting = &client.ask("parting?run=1&against=0")["found"][0];
    assert_eq!((&parting["tick"], &parting["entity"]), (&json!("30"), &json!("0v0")));

    assert!(client.act("delete", json!({"run": "1"})).unwrap_err().contains("is on that run"));
    client.act("resume", json!({"run": "0"})).unwrap();
    assert_eq!((program.run(1, 1), program.last(), client.n(1, 35)), (1, (101, 101), 2040));
    client.act("delete", json!({"run": "1"})).unwrap();
    assert_eq!(client.run_count(), 1);
}

#[test]
fn no_edit_and_no_tick_that_was_run_is_lost_to_another() {
    let mut program = Program::new();
    let client = program.client.clone();
    client.edit("0", "30", "1000").unwrap();
    assert_eq!(client.edit("1", "20", "500"), Ok(json!("2")));
    client.act("resume", json!({"run": "2", "tick": "20"})).unwrap();
    program.run(5, 1);
    assert_eq!(client.edit("2", "22", "0"), Ok(json!("3")));
    assert_eq!([client.n(1, 30), client.n(2, 25), client.n(3, 25)], [1000, 505, 3]);
    (4..8).for_each(|_| _ = client.edit("0", "1", "0").unwrap());
    assert!(client.edit("0", "1", "0").unwrap_err().contains("delete one"));
}

#[test]
fn a_wrong_edit_changes_nothing() {
    let mut program = Program::new();
    for (tick, value, part) in
        [("5", "1.5", "expected i64"), ("5", "[1,", "no value"), ("999", "1", "no tick 999")]
    {
        let error = program.client.edit("0", tick, value).unwrap_err();
        assert!(error.contains(part), "{error}");
    }
    assert_eq!((program.run(1, 1), program.client.run_count()), (1, 1));
}

#[test]
fn a_recording_stays_with_its_run_and_a_report_holds_a_branch() {
    let mut program = Program::new();
    let folder = tempfile::tempdir().unwrap();
    let client = program.client.clone();
    let [journal, report] = ["a", "b"].map(|name| folder.path().join(name));
    program.replay.start_saving(&registry(), &journal).unwrap();
    program.run(0, 1);
    client.edit("0", "30", "-3").unwrap();
    client.act("resume", json!({"run": "1", "tick": "30"})).unwrap();
    assert_eq!(program.run(9, 1), 1);
    assert_eq!(client.ask("runs")["program"]["failed"], true);
    std::fs::write(&report, client.call("GET", "report?run=1", "").1).unwrap();
    client.act("resume", json!({"run": "0"})).unwrap();
    program.run(5, 1);

    for (path, tick, n, failed) in [(journal, 105, 105, None), (report, 31, -2, Some(&1))] {
        let mut loaded = Replay::load(&registry(), schedule(), path).unwrap();
        assert_eq!((loaded.last_tick(), loaded.failed_input()), (tick, failed));
        assert_eq!(loaded.at(tick).unwrap().get(program.id), Some(&(n as i64)));
    }
}

#[test]
fn a_branch_whose_ticks_fail_is_not_handed_to_the_program() {
    let mut program = Program::new();
    program.client.edit("0", "50", "-10").unwrap();
    assert!(program.client.act("resume", json!({"run": "1"})).unwrap_err().contains("tick 59"));
    assert_eq!((program.run(1, 1), program.last()), (0, (100, 100)));
}

#[test]
fn the_recording_of_a_run_that_is_deleted_is_closed() {
    let mut program = Program::new();
    let folder = tempfile::tempdir().unwrap();
    program.replay.start_saving(&registry(), folder.path().join("a")).unwrap();
    program.client.act("resume", json!({"tick": "30"})).unwrap();
    program.run(1, 1);
    program.client.act("delete", json!({"run": "0"})).unwrap();
    assert!(Recording::open(&registry(), folder.path().join("a")).unwrap().is_closed());
}

#[test]
fn an_edit_of_one_field_lets_a_correction_reach_the_others_also_in_a_file() {
    let schedule = || {
        Schedule::<i64>::new().system("add", |draft, tick| {
            draft.query_mut::<&mut [i64; 2]>().for_each(|pair| pair[0] += tick.input);
            draft.retain(|_, _| *tick.input >= 0);
            Ok(())
        })
    };
    let mut registry = Registry::new();
    registry.register::<[i64; 2]>("pair").unwrap();
    let mut draft = Draft::new();
    let id = draft.spawn(([0_i64, 0],));
    let mut replay = Replay::new(schedule(), draft.finish());
    (0..10).for_each(|_| drop(replay.advance(1).unwrap()));
    let mut live = LiveReplay::serve(&registry, &replay, 0).unwrap();
    let client = Client::new(live.url());
    assert!(live.poll(&mut replay));

    let edit =
        json!({"tick": "10", "entity": "0v0", "component": "pair", "field": "[1]", "value": "7"});
    client.act("edit", edit).unwrap();
    replay.set_input(8, 100).unwrap();
    client.act("resume", json!({"run": "1"})).unwrap();
    assert!(live.poll(&mut replay));
    assert_eq!(replay.advance(1).unwrap().get(id), Some(&[110_i64, 7]));

    let file = tempfile::NamedTempFile::new().unwrap();
    replay.start_saving(&registry, &file).unwrap();
    for (input, expected) in [(-1, None), (200, Some(&[309_i64, 7]))] {
        replay.set_input(9, input).unwrap();
        assert_eq!(replay.at(11).unwrap().get(id), expected);
        let mut loaded = Replay::load(&registry, schedule(), &file).unwrap();
        loaded.verify().unwrap();
        assert_eq!(loaded.at(11).unwrap().get(id), expected);
    }
}
