use serde_json::json;

use crate::fixtures::Folder;

#[test]
fn desync_names_the_tick_the_entity_the_field_and_both_values() {
    let folder = Folder::new();
    let expected = "the first difference is at tick 137, after the system \"fight\"\nfrom a.rec to b.rec:\n  custom:1 health.hp: 8 -> 7\n";
    assert_eq!(folder.run("desync a.rec b.rec", 1), expected);
    let change = json!({"tick": 137, "entity": "custom:1", "kind": "value", "component": "health", "field": "hp", "before": 8, "after": 7});
    assert_eq!(folder.json("desync a.rec b.rec", 1)[1], change);
    folder.assert_prints("desync a.rec a.rec", 0, "no difference in the 200 ticks");
}

#[test]
fn desync_claims_no_more_than_the_files_show() {
    let folder = Folder::new();
    folder.write("cut.rec", &folder.read("b.rec")[..2000]);
    folder.assert_prints("desync a.rec cut.rec", 1, "but cut.rec is cut or damaged");
    folder.run("convert b.rec late.rec --from 150", 0);
    folder.assert_prints("desync a.rec late.rec", 1, "150, the first that both have");
    folder.run("convert b.rec one.save --tick 5", 0);
    folder.assert_prints("desync a.rec one.save", 2, "compare it with `diff`");
}

#[test]
fn desync_shortens_a_long_list_except_in_json() {
    let folder = Folder::new();
    for n in 0..2 {
        folder.scene(&format!("{n}.json"), &format!(r#"{{"x": {:?}}}"#, [[n; 5]; 5]));
    }
    folder.assert_prints("desync 0.json 1.json", 1, "x[3][4]: 0 -> 1\n  and 5 more");
    assert_eq!(folder.json("desync 0.json 1.json", 1).len(), 26);
}

#[test]
fn desync_sees_a_difference_in_the_ids_issued() {
    let folder = Folder::new();
    folder.write("a.json", r#"{"stillframe": 1}"#);
    folder.write("b.json", r#"{"stillframe": 1, "allocator": {"slots": [[0, 0]]}}"#);
    folder.assert_prints("desync a.json b.json", 1, "the ids issued so far");
}

#[test]
fn diff_compares_two_ticks_or_two_files() {
    let folder = Folder::new();
    let expected =
        "custom:1 health.hp: 10 -> 9\ncustom:1 stillframe.transform.translation[0]: 49.0 -> 50.0\n";
    assert_eq!(folder.run("diff a.rec --to 50", 1), expected);
    assert_eq!(folder.run("diff a.rec b.rec", 1), "custom:1 health.hp: 6 -> 5\n");
    for ticks in ["--from 9 --to 9", "--from 9", "--to 9"] {
        assert_eq!(folder.run(&format!("diff a.rec b.rec {ticks}"), 0), "");
    }

    folder.scene("a.json", r#"{"x": {"nan": {"$float": "NaN"}, "zero": 0.0}}"#);
    folder.scene("b.json", r#"{"x": {"zero": -0.0, "nan": {"$float": "NaN"}}}"#);
    assert_eq!(folder.run("diff a.json b.json", 1), "0v0 x.zero: 0.0 -> -0.0\n");
    folder.assert_prints("diff a.json a.rec", 1, "0v0 parent: (none) -> \"custom:1\"\n");
}

#[test]
fn log_names_the_system_behind_each_change() {
    let folder = Folder::new();
    let expected = "tick 1: custom:1 health: (none) -> {\"hp\": 10, \"max\": 10}\ntick 50 [fight]: custom:1 health.hp: 10 -> 9\n";
    assert_eq!(folder.run("log b.rec custom:1 --component health --to 99", 0), expected);
    let log = folder.json("log b.rec custom:1 --from 137 --to 137", 0);
    assert!(log.iter().map(|entry| &entry["system"]).eq(&[json!("walk"), json!("fight")]));
}

#[test]
fn a_change_in_a_long_list_names_its_item() {
    let folder = Folder::new();
    for (name, odd) in [("a.json", 0), ("b.json", 770)] {
        let tiles = Vec::from_iter((0..1000).map(|at| u8::from(at == odd && at > 0)));
        folder.scene(name, &format!(r#"{{"tiles": {tiles:?}}}"#));
    }
    folder.assert_prints("diff a.json b.json", 1, "(first at [770])");
}
