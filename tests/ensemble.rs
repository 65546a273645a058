//! Studies, as programs.

#![cfg(feature = "ensemble")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use stillframe::{Draft, IdPolicy, Recording, Registry, Schedule, Seed, Study, World};
use tempfile::{TempDir, tempdir};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pace {
    step: u64,
    label: String,
}

#[derive(Serialize)]
struct Reading {
    distance: u64,
    ratio: f32,
    late: Option<i8>,
}

fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<u64>("distance").unwrap();
    registry.register::<Pace>("pace").unwrap();
    registry
}

fn start(distance: u64) -> World {
    World::new().edit(|draft| _ = draft.spawn((distance,)))
}

/// A walk that fails at tick 4 if its step is 13, and panics there if that is 14.
fn walk(name: &str, start: World, steps: &[u64], ticks_made: &Arc<AtomicU64>) -> Study {
    let ticks_made = ticks_made.clone();
    let schedule = Schedule::new().system("walk", move |draft, tick| {
        ticks_made.fetch_add(1, Relaxed);
        let step = draft.resource::<Pace>().map_or(0, |pace| pace.step);
        let noise = draft.resource::<Seed>().unwrap().at(tick.number).to_bits() % 100;
        draft.query_mut::<&mut u64>().for_each(|distance| *distance += 1000 * step + noise);
        assert_ne!((step, tick.number), (14, 4));
        if (step, tick.number) == (13, 4) { Err("it stumbles".into()) } else { Ok(()) }
    });
    let paces = steps.iter().map(|&step| Pace { step, label: format!("={step}") });
    let set_up = |draft: &mut Draft, pace: &Pace, seed| {
        assert_eq!(draft.resource(), Some(&seed));
        draft.set_resource(pace.clone());
        Ok(())
    };
    let study = Study::new(&registry(), name, schedule, start).scenarios(paces, set_up);
    study.warm_up(2).ticks(3).replicates(2).measure(|world| {
        let distance = *world.query::<&u64>().next().unwrap();
        Reading { distance, ratio: f32::NAN, late: (distance > 2000).then_some(-1) }
    })
}

fn study(steps: &[u64]) -> Study {
    walk("walk", start(0), steps, &Arc::default())
}

#[track_caller]
fn call(study: &Study, folder: &TempDir, line: &str, code: u8) {
    let first = ["walk", "--out", folder.path().to_str().unwrap()];
    assert_eq!(study.main(first.into_iter().chain(line.split_whitespace())), ExitCode::from(code));
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = [folder, &folder.join("runs")].map(|folder| fs::read_dir(folder).unwrap());
    let paths = paths
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    paths.map(|path| (path.strip_prefix(folder).unwrap().into(), fs::read(path).unwrap())).collect()
}

fn table(folder: &TempDir, name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(folder.path().join(name)).unwrap();
    text.lines().map(|line| line.split(',').map(String::from).collect()).collect()
}

#[test]
fn the_tables_have_each_run_and_tick_and_replicates_are_paired() {
    let folder = tempdir().unwrap();
    call(&study(&[1, 2]).seed(Seed::new(7)), &folder, "", 0);
    let runs = table(&folder, "runs.csv");
    let measures = table(&folder, "measures.csv");
    assert_eq!(runs[0].join(","), r#"run,scenario,replicate,seed,checksum,"step","label""#);
    assert_eq!(measures[0].join(","), r#"run,scenario,replicate,tick,"distance","ratio","late""#);

    let root = Seed::new(7);
    let mut rows = measures[1..].iter();
    let noise = |seed: Seed, tick| seed.at(tick).to_bits() % 100;
    for (run, (scenario, replicate)) in [(0, 0), (1, 0), (0, 1), (1, 1)].into_iter().enumerate() {
        let seed = root.child(replicate);
        let step = scenario + 1;
        let mut distance = noise(root, 1) + noise(root, 2);
        for tick in 2..=5 {
            distance += if tick > 2 { 1000 * step + noise(seed, tick) } else { 0 };
            let late = if distance > 2000 { "-1" } else { "" };
            let row = format!("{run},{scenario},{replicate},{tick},{distance},NaN,{late}");
            assert_eq!(rows.next().unwrap().join(","), row);
        }
        let mut last = start(distance).draft();
        last.set_resource(seed);
        last.set_resource(Pace { step, label: format!("={step}") });
        let checksum = registry().checksum(&last).unwrap();
        let seed = seed.to_bits();
        let row =
            format!(r#"{run},{scenario},{replicate},{seed},{checksum:032x},{step},"'={step}""#);
        assert_eq!(runs[1 + run].join(","), row);
    }
    assert_eq!(rows.next(), None);
}

#[test]
fn runs_one_by_one_give_the_files_of_all_at_once() {
    let [whole, split] = [(); 2].map(|()| tempdir().unwrap());
    let study = study(&[1, 2]);
    call(&study, &whole, "--threads 3 --format parquet", 0);
    // Like the jobs of an array, they all find the folder empty.
    std::thread::scope(|scope| {
        for line in ["run 3", "run 0 0 1", "run 2", "run 1"] {
            scope.spawn(|| call(&study, &split, line, 0));
        }
    });
    call(&study, &split, "tables --format parquet", 0);
    assert_eq!(files(whole.path()), files(split.path()));
}

#[test]
fn starting_again_does_only_what_is_missing() {
    let folder = tempdir().unwrap();
    let ticks = Arc::default();
    let ticks_for = |steps, replicates, line, code| {
        call(&walk("walk", start(0), steps, &ticks).replicates(replicates), &folder, line, code);
        ticks.swap(0, Relaxed)
    };
    assert_eq!((ticks_for(&[1, 2], 2, "list", 0), fs::read_dir(&folder).unwrap().count()), (0, 0));
    assert_eq!(ticks_for(&[1, 2], 2, "run 1", 0), 2 + 3);
    assert_eq!(ticks_for(&[1, 2], 2, "tables", 1), 0);
    // One finished run of each scenario is done again.
    assert_eq!(ticks_for(&[1, 2], 2, "", 0), (1 + 3) * 3);
    assert_eq!(ticks_for(&[1, 2], 2, "", 0), 2 * 3);
    assert_eq!(ticks_for(&[1, 2, 3], 3, "run 8 --no-check", 0), 3);
    assert_eq!(ticks_for(&[1, 2, 3], 3, "--format jsonl", 0), (3 + 4) * 3);
    assert_eq!(table(&folder, "measures.csv").len(), 1 + 9 * 4);
}

#[test]
fn a_run_that_fails_or_panics_stops_no_other_and_can_be_recorded() {
    let folder = tempdir().unwrap();
    let study = study(&[13, 14, 1]);
    call(&study, &folder, "--threads 1", 1);
    let are_done = table(&folder, "runs.csv").into_iter().skip(1).map(|row| !row[4].is_empty());
    assert!(are_done.eq([false, false, true, false, false, true]));
    assert_eq!(table(&folder, "measures.csv").len(), 1 + 2 * 4);
    call(&study, &folder, "run 0 2", 1);

    let path = folder.path().join("0.rec");
    call(&study, &folder, &format!("record 0 {}", path.display()), 1);
    call(&study, &folder, &format!("record 2 {}", path.display()), 2);
    call(&study, &folder, &format!("record 2 {}/x.rec", path.display()), 2);
    let mut recording = Recording::open(&registry(), path).unwrap();
    assert!(recording.frame_infos().map(|frame| frame.tick).eq([2, 3, 4]));
    assert_eq!(recording.frame(4).unwrap().unwrap().label, "failed in \"walk\"");
    assert_eq!(recording.frame(3).unwrap().unwrap().stages[0].name, "walk");

    let panics = self::study(&[1]).measure(|world| assert!(world.is_empty()));
    call(&panics, &tempdir().unwrap(), "", 1);
}

#[test]
fn results_of_another_study_are_refused_and_left_as_they_are() {
    let folder = tempdir().unwrap();
    call(&study(&[1, 2]), &folder, "run 1", 0);
    let others = [
        walk("run", start(0), &[1, 2], &Arc::default()),
        walk("walk", start(1), &[1, 2], &Arc::default()),
        study(&[1, 2]).version(2),
        study(&[1, 2]).seed(Seed::new(1)),
        study(&[1, 2]).warm_up(3),
        study(&[1, 2]).ticks(4),
        study(&[1, 3]),
    ];
    for has_manifest in [true, false] {
        if !has_manifest {
            fs::remove_file(folder.path().join("study.json")).unwrap();
        }
        let before = files(folder.path());
        others.iter().for_each(|other| call(other, &folder, "", 2));
        for line in ["list", "warm-up", "run 1", "tables"] {
            call(&others[2], &folder, line, 2);
        }
        assert_eq!(files(folder.path()), before);
    }
}

#[test]
fn a_model_that_has_changed_under_one_version_is_refused() {
    let folder = tempdir().unwrap();
    call(&study(&[1]), &folder, "run 0", 0);
    for line in ["", "warm-up"] {
        call(&study(&[1]).measure(World::len), &folder, line, 2);
    }
    assert_eq!(files(folder.path()).len(), 3);
}

#[test]
fn a_warm_up_that_fails_leaves_the_folder_free() {
    let folder = tempdir().unwrap();
    let stumbles =
        start(0).edit(|draft| draft.set_resource(Pace { step: 13, label: String::new() }));
    call(&walk("walk", stumbles, &[1], &Arc::default()).warm_up(9), &folder, "", 2);
    call(&study(&[1]), &folder, "", 0);
}

#[test]
fn a_result_that_is_cut_or_in_the_wrong_place_is_refused() {
    let folder = tempdir().unwrap();
    let study = study(&[1]);
    call(&study, &folder, "", 0);
    let [first, second] = ["0-0", "0-1"].map(|run| folder.path().join(format!("runs/{run}.save")));
    let bytes = fs::read(&second).unwrap();
    for wrong in [&bytes[..0], &bytes[..bytes.len() - 1], &fs::read(first).unwrap()] {
        fs::write(&second, wrong).unwrap();
        call(&study, &folder, "", 2);
    }
}

#[test]
fn a_table_that_no_study_wrote_is_not_replaced() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("runs.csv"), "mine").unwrap();
    call(&study(&[1]), &folder, "", 2);
    assert_eq!(table(&folder, "runs.csv"), [["mine"]]);
}

#[test]
fn wrong_arguments_and_empty_studies_are_trouble() {
    let folder = tempdir().unwrap();
    for line in ["run 2", "run", "--threads 0", "--format xls"] {
        call(&study(&[1]), &folder, line, 2);
    }
    let unregistered =
        walk("walk", start(0).edit(|draft| draft.set_resource('x')), &[1], &Arc::default());
    let unique = start(0).edit(|draft| draft.set_id_policy(IdPolicy::Unique).unwrap());
    let unrepeatable = walk("walk", unique, &[1], &Arc::default());
    let too_long = study(&[1]).ticks(u64::MAX);
    for wrong in [study(&[]), study(&[1]).replicates(0), too_long, unregistered, unrepeatable] {
        call(&wrong, &folder, "", 2);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn the_golden_folder_is_taken_up_where_it_stopped() {
    let folder = tempdir().unwrap();
    let ticks = Arc::default();
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/golden/v2.study");
    fs::create_dir(folder.path().join("runs")).unwrap();
    for (name, bytes) in files(&golden) {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    // It was begun under another default, which is part of the start's fingerprint.
    call(&walk("walk", start(0), &[1, 2], &ticks), &folder, "", 2);
    let old_start = start(0).edit(|draft| draft.set_id_policy(IdPolicy::Generational).unwrap());
    call(&walk("walk", old_start.clone(), &[1, 2], &ticks), &folder, "", 0);
    // Two runs are missing, and two are checked.
    assert_eq!(ticks.load(Relaxed), (2 + 2) * 3);

    let afresh = tempdir().unwrap();
    call(&walk("walk", old_start, &[1, 2], &Arc::default()), &afresh, "", 0);
    for name in ["runs.csv", "measures.csv"] {
        assert_eq!(table(&folder, name), table(&afresh, name));
    }
}

#[test]
fn a_model_that_has_changed_late_unmeasured_or_in_one_scenario_is_refused() {
    // From `tick` on, the scenario with this `step` walks otherwise.
    let model = |step: u64, tick: u64| {
        let schedule = Schedule::new().system("walk", move |draft, now| {
            let has_changed = draft.resource::<Pace>().unwrap().step == step && now.number >= tick;
            draft
                .query_mut::<&mut u64>()
                .for_each(|distance| *distance += 1 + u64::from(has_changed));
            Ok(())
        });
        let paces = [1, 2, 3].map(|step| Pace { step, label: String::new() });
        let set_up = |draft: &mut Draft, pace: &Pace, _| {
            draft.set_resource(pace.clone());
            Ok(())
        };
        Study::new(&registry(), "walk", schedule, start(0)).scenarios(paces, set_up).ticks(300)
    };
    let folder = tempdir().unwrap();
    call(&model(0, 0), &folder, "", 0);
    let before = files(folder.path());
    for (changed, line) in [(model(1, 16), ""), (model(2, 300), ""), (model(2, 16), "run 4")] {
        call(&changed.replicates(2), &folder, line, 2);
        assert_eq!(files(folder.path()), before);
    }
    call(&model(0, 0).replicates(2), &folder, "", 0);
}

#[test]
fn results_too_wide_for_the_tables_that_are_there_can_be_written_as_json_lines() {
    let folder = tempdir().unwrap();
    let study = study(&[1, 2000]).measure(|world| {
        let width = world.resource::<Pace>().unwrap().step;
        BTreeMap::from_iter((0..width).map(|column| (format!("c{column}"), column)))
    });
    call(&study, &folder, "run 0", 0);
    call(&study, &folder, "tables", 1);
    call(&study, &folder, "run 1", 0);
    // The CSV tables cannot be brought up to date, which is an error.
    call(&study, &folder, "tables --format jsonl", 2);
    assert!(fs::read_to_string(folder.path().join("measures.jsonl")).unwrap().contains("c1999"));
}

/// The ticks at which each run has a row in a table.
fn ticks_by_run(folder: &TempDir, name: &str) -> Vec<Vec<u64>> {
    let rows = table(folder, name).split_off(1);
    let runs = rows.chunk_by(|a, b| a[0] == b[0]);
    runs.map(|rows| rows.iter().map(|row| row[3].parse().unwrap()).collect()).collect()
}

fn has_arrived(world: &World) -> bool {
    world.query::<&u64>().any(|&distance| distance >= 8000)
}

#[test]
fn a_run_ends_on_its_condition_and_is_measured_at_the_chosen_ticks_and_its_last() {
    let ticks_made = Arc::default();
    let long = || walk("walk", start(0), &[0, 1, 4], &ticks_made).replicates(1).ticks(10);
    let cases = [
        (long().measure_every(4), [vec![2, 6, 10, 12], vec![2, 6, 10, 12], vec![2, 6, 10, 12]]),
        (
            long().measure_every(4).until(has_arrived),
            [vec![2, 6, 10, 12], vec![2, 6, 10], vec![2, 4]],
        ),
        (long().measure_last().until(has_arrived), [vec![12], vec![10], vec![4]]),
        (long().until(|_| true), [vec![2], vec![2], vec![2]]),
    ];
    for (study, expected) in cases {
        let folder = tempdir().unwrap();
        ticks_made.store(0, Relaxed);
        call(&study, &folder, "", 0);
        assert_eq!(ticks_by_run(&folder, "measures.csv"), expected);
        let simulated = expected.iter().map(|ticks| ticks.last().unwrap() - 2).sum::<u64>();
        assert_eq!(ticks_made.load(Relaxed), 2 + simulated);

        let path = folder.path().join("run.rec");
        call(&study, &folder, &format!("record 2 {}", path.display()), 0);
        let recording = Recording::open(&registry(), &path).unwrap();
        assert_eq!(
            recording.frame_infos().last().map(|frame| frame.tick),
            expected[2].last().copied()
        );
        // The folder is that of another study.
        call(&long(), &folder, "", 2);
    }
}

#[test]
fn the_table_of_agents_has_a_row_for_each_agent_at_each_measured_tick() {
    #[derive(Serialize)]
    struct Walker {
        id: stillframe::EntityId,
        laps: u64,
    }

    let two = start(0).edit(|draft| _ = draft.spawn((50_000_u64,)));
    let study = walk("walk", two, &[1], &Arc::default()).replicates(1).measure_every(2);
    let study = study.agents(|world| {
        let walkers = world.query::<(stillframe::EntityId, &u64)>();
        walkers.map(|(id, distance)| Walker { id, laps: distance / 1000 }).collect()
    });
    let folder = tempdir().unwrap();
    call(&study, &folder, "", 0);
    let rows = Vec::from_iter(table(&folder, "agents.csv").iter().map(|row| row[3..].join(" ")));
    let expected = [
        r#"tick "id" "laps""#,
        "2 0v0 0",
        "2 1v0 50",
        "4 0v0 2",
        "4 1v0 52",
        "5 0v0 3",
        "5 1v0 53",
    ];
    assert_eq!(rows, expected);
}
