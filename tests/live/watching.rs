use std::sync::atomic::{AtomicI64, Ordering};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::json;
use stillframe::{Draft, LiveReplay, LiveStore, Replay, Schedule, Store};

use crate::fixtures::{Client, Program, registry};

#[test]
fn stages_are_worked_out_though_the_schedule_keeps_none() {
    let Program { client, live: _live, .. } = Program::new();
    let moment = client.ask("moment?tick=17");
    assert_eq!((&moment["stages"], &moment["label"]), (&json!(["idle", "add"]), &json!("input 1")));
    let why = &client.ask("change?tick=17&entity=0v0&component=n&which=last")["found"][0];
    assert_eq!((&why["when"], &why["text"]), (&json!("tick 17 [add]"), &json!("n: 16 → 17")));
    assert_eq!(client.ask("find?where=n%3E41")["found"][0]["tick"], "42");
}

#[test]
fn the_viewer_keeps_up_with_whatever_the_program_does_to_its_replay() {
    for seed in 0..6 {
        let mut program = Program::new();
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let client = program.client.clone();
        let mut spare = program.replay.fork();
        if seed % 2 == 0 {
            program.replay.check_with(&registry());
        }
        for _ in 0..40 {
            let choice = random.next_u32() % 6;
            let last = program.replay.last_tick();
            let [tick, asked] = [(); 2].map(|()| random.next_u64() % last);
            match choice {
                0 => program.replay.set_input(tick + 1, 7).unwrap(),
                1 => program
                    .replay
                    .edit(tick, |draft| draft.set(program.id, 5000_i64).unwrap())
                    .unwrap(),
                2 => std::mem::swap(&mut program.replay, &mut spare),
                _ => _ = program.run(tick as usize % 50, 2),
            }
            program.run(0, 0);
            let mut truth = program.replay.fork();
            let last = program.replay.last_tick();
            let mut n = |tick| *truth.at(tick).unwrap().get::<i64>(program.id).unwrap();
            for tick in [asked.min(last), last, 50] {
                assert_eq!(client.n(0, tick), n(tick));
                let series = client.ask(&format!("series?entity=0v0&component=n&from={tick}"));
                assert_eq!(series["points"][0]["number"], n(tick) as f64);
            }
        }
    }
}

#[test]
fn a_tick_that_comes_out_otherwise_is_an_error_and_not_a_value() {
    static CLOCK: AtomicI64 = AtomicI64::new(0);
    let schedule = Schedule::new().system("cheat", |draft, _| {
        draft.set_resource(CLOCK.fetch_add(1, Ordering::Relaxed));
        Ok(())
    });
    let mut replay = Replay::new(schedule, Draft::new().finish());
    (0..100).for_each(|_| _ = replay.advance(()).unwrap());
    let live = LiveReplay::serve(&registry(), &replay, 0).unwrap();
    for question in ["entity?tick=7&entity=world", "find?where=n%3C0"] {
        assert!(
            Client::new(live.url()).try_ask(question).unwrap_err().contains("came out otherwise")
        );
    }
}

#[test]
fn a_store_shows_the_versions_that_were_seen() {
    let store = Store::default();
    let live = LiveStore::serve(&registry(), &store, 0).unwrap();
    let client = Client::new(live.url());
    let first = store.update(|draft| _ = draft.spawn((1_i64,))).version();
    assert_eq!(client.n(0, first), 1);
    (0..2).for_each(|_| {
        _ = store.update(|draft| draft.query_mut::<&mut i64>().for_each(|n| *n *= 5));
    });
    assert_eq!((client.n(0, first + 2), client.n(0, first)), (25, 1));
    assert_eq!(client.ask("run")["count"], 2);
}
