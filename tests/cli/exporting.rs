//! Tables. In `integrations/dask/tests`, other programs read those in Parquet.

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::json;
use stillframe::{Draft, Recorder, Registry};

use crate::fixtures::Folder;

fn parquet_rows(folder: &Folder, name: &str) -> Vec<String> {
    let file = std::fs::File::open(folder.0.path().join(name)).unwrap();
    let reader = SerializedFileReader::new(file).unwrap();
    reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()).collect()
}

#[test]
fn export_writes_a_row_per_tick_and_entity() {
    let folder = Folder::new();
    let expected = "tick,entity,\"hp\",\"max\"\n49,custom:1,10,10\n50,custom:1,9,10\n";
    assert_eq!(folder.run("export a.rec --component health --from 49 --to 50", 0), expected);
    let row = json!({"tick": 200, "entity": "0v0", "value": "sword"});
    assert_eq!(folder.json("export a.rec --component name", 0)[199], row);
    assert_eq!(folder.json("export a.rec --out tables", 0).len(), 3);
    folder.assert_prints("export a.rec --out tables --json", 2, "add --force");
}

#[test]
fn text_in_a_table_is_no_formula_and_a_name_is_no_path() {
    let folder = Folder::new();
    folder.scene(
        "s.json",
        r#"{"../Up": {"=a": " =1+1", "tick": -5, "b": "@x,\"y\"", "c": [true, null]}}"#,
    );
    folder.run("export s.json --out tables", 0);
    let expected = r#"tick,entity,"'=a","value.tick","b","c[0]","c[1]"
0,0v0,"' =1+1",-5,"'@x,""y""",true,
"#;
    assert_eq!(folder.read("tables/%2E.%2F%55p.csv"), expected.as_bytes());
}

#[test]
fn the_columns_of_a_table_have_distinct_names() {
    let folder = Folder::new();
    folder.scene("a.json", r#"{"it": {"value": {"tick": 2}, "tick": 1, "=a": 3, "'=a": 4}}"#);
    assert_eq!(
        folder.run("export a.json --component it", 0),
        "tick,entity,\"value.value.tick\",\"value.tick\",\"'=a\",\"value.'=a\"\n0,0v0,2,1,3,4\n"
    );
}

#[test]
fn fields_ticks_and_files_can_be_chosen() {
    let folder = Folder::new();
    let expected = "run,tick,entity,\"hp\"\n\
        \"a.rec\",70,custom:1,9\n\"a.rec\",140,custom:1,8\n\
        \"b.rec\",70,custom:1,9\n\"b.rec\",140,custom:1,7\n";
    for choice in ["--field health.hp", "--component health --field hp --field health.hp"] {
        assert_eq!(folder.run(&format!("export a.rec b.rec {choice} --every 70"), 0), expected);
    }
    assert_eq!(
        folder.json(
            "export a.rec b.rec --field health.max --field health.hp --from 7 --every 500",
            0
        )[1],
        json!({"run": "b.rec", "tick": 7, "entity": "custom:1", "value": {"max": 10, "hp": 10}})
    );
    let two = "export a.rec --field name --field stillframe.transform.translation --from 200";
    folder.assert_prints(two, 2, "2 tables: add --out");
    assert_eq!(folder.json(&format!("{two} --out t --format csv"), 0).len(), 2);
    assert!(
        folder.read("t/stillframe.transform.csv").ends_with(b"[2]\"\n200,custom:1,200.0,0.0,0.0\n")
    );

    for (line, cause) in [
        ("a.rec --field health.pp", "has hp, max"),
        ("a.rec --field helth.hp", "no such component"),
        ("a.rec --field health.hp --every 0", "--every"),
        ("a.rec --field health.hp --every 201", "no tick at steps of 201 from 0"),
        ("a.rec a.rec --field health.hp", "given twice"),
        ("a.rec c.rec --field health.hp", "c.rec"),
    ] {
        folder.assert_prints(&format!("export {line}"), 2, cause);
    }
}

#[test]
fn several_files_share_their_columns_and_a_chosen_field_may_lie_in_a_long_list() {
    let folder = Folder::new();
    folder.scene("=a.json", r#"{"it": {"run": 1}}"#);
    folder.scene(
        "b.json",
        &format!(r#"{{"it": {{"run": 0.5, "cells": {:?}}}}}"#, Vec::from_iter(0..99)),
    );
    let line = "export =a.json b.json --field it.run --field it.cells[50]";
    assert_eq!(
        folder.run(line, 0),
        "run,tick,entity,\"value.run\",\"cells[50]\"\n\"'=a.json\",0,0v0,1,\n\"b.json\",0,0v0,0.5,50\n"
    );
    folder.run(&format!("{line} --format parquet --out ."), 0);
    let rows = [
        r#"{run: "=a.json", tick: 0, entity: "0v0", value.run: 1.0, cells[50]: null}"#,
        r#"{run: "b.json", tick: 0, entity: "0v0", value.run: 0.5, cells[50]: 50}"#,
    ];
    assert_eq!(parquet_rows(&folder, "it.parquet"), rows);
}

#[test]
fn rows_follow_entities_that_come_go_and_change() {
    let folder = Folder::new();
    let mut registry = Registry::new();
    let mut draft = Draft::new();
    registry.register::<Option<f32>>("it").unwrap();
    let mut recorder = Recorder::create(&registry, folder.0.path().join("c.rec")).unwrap();
    let mut csv = String::from("tick,entity,\"value\"\n");
    let mut rows = Vec::new();
    for tick in 0..150_usize {
        let value =
            [None, Some(f32::NAN), Some(-f32::INFINITY), Some(0.1), Some(tick as f32)][tick % 5];
        draft.spawn_batch(vec![(value,); 3]);
        let ids = Vec::from_iter(draft.ids());
        let [a, b, c] = [7, 31, 59].map(|stride| ids[tick * stride % ids.len()]);
        draft.set(a, value).unwrap();
        draft.remove::<Option<f32>>(b).unwrap();
        draft.despawn(c).unwrap();
        recorder.record(tick as u64, draft.snapshot()).unwrap();
        for (id, value) in draft.query::<(stillframe::EntityId, &Option<f32>)>() {
            let text = value.map(|x| format!("{x:?}"));
            csv += &format!("{tick},{id},{}\n", text.as_deref().unwrap_or(""));
            let text = text.unwrap_or("null".into());
            rows.push((format!("{{tick: {tick}, entity: \"{id}\", value"), text));
        }
    }
    assert_eq!(folder.run("export c.rec --component it", 0), csv);
    folder.run("export c.rec --format parquet --out .", 0);
    let found = parquet_rows(&folder, "it.parquet");
    assert_eq!(found.len(), rows.len());
    for (found, (start, value)) in found.iter().zip(rows) {
        let number = |text: &str| text.parse::<f32>().ok().map(|x| format!("{x}"));
        let (keys, cell) = found.strip_suffix('}').unwrap().rsplit_once(": ").unwrap();
        assert_eq!((keys, number(cell)), (&*start, number(&value)));
    }
}

#[test]
fn names_that_differ_by_case_or_begin_alike_are_told_apart() {
    let folder = Folder::new();
    folder.scene("a.json", r#"{"a": {"x": 1, "X": 2}, "a.b": {"z": 3}}"#);
    assert!(folder.run("export a.json --field a.b.z", 0).ends_with("\"z\"\n0,0v0,3\n"));
    folder.run("export a.json --format parquet --out .", 0);
    assert!(parquet_rows(&folder, "a.parquet")[0].ends_with("x: 1, value.X: 2}"));
}

#[test]
fn a_field_has_one_layout_in_all_rows_and_a_variant_has_a_column() {
    let folder = Folder::new();
    let long = format!("{:?}", [0; 17]);
    let values = [
        r#"{"path": [], "bag": [], "mood": {"Angry": {"at": 3}}, "only": {"Some": 1}}"#.to_owned(),
        r#"{"path": [1, 2], "bag": [4], "mood": "Calm", "only": {"Some": 2}}"#.to_owned(),
        format!(
            r#"{{"path": {long}, "bag": [5, 6], "mood": {{"Sad": 7}}, "only": {{"Some": 3}}}}"#
        ),
    ];
    let entity = |(n, value)| format!(r#"{{"id": "{n}v0", "components": {{"it": {value}}}}}"#);
    let entities = Vec::from_iter(values.iter().enumerate().map(entity)).join(",");
    folder.write("s.json", format!(r#"{{"stillframe": 1, "entities": [{entities}]}}"#));
    let expected = format!(
        r#"tick,entity,"path","mood","mood.Angry.at","only","only.Some","bag[0]","bag[1]","mood.Sad"
0,0v0,"[]","Angry",3,"Some",1,,,
0,1v0,"[1, 2]","Calm",,"Some",2,4,,
0,2v0,"{long}","Sad",,"Some",3,5,6,7
"#
    );
    assert_eq!(folder.run("export s.json --component it", 0), expected);
}
