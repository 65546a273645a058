use crate::fixtures::Folder;

#[test]
fn convert_goes_to_json_and_back_and_cuts_a_range() {
    let folder = Folder::new();
    folder.run("convert a.rec one.json --tick 70", 0);
    folder.run("convert one.json one.save", 0);
    folder.run("convert one.save again.json", 0);
    assert_eq!(folder.read("again.json"), folder.read("one.json"));
    folder.run("diff one.save a.rec --to 70", 0);

    folder.run("convert b.rec part.rec --from 130 --to 140", 0);
    folder.assert_prints("desync part.rec b.rec", 0, "the 11 ticks");
    folder.assert_prints("log part.rec custom:1 --component health", 0, "tick 137 [fight]");
}

#[test]
fn a_converted_recording_is_finished_if_its_source_is() {
    let folder = Folder::new();
    folder.run("convert a.rec one.save --tick 70", 0);
    for (source, finished) in [("a.rec", false), ("one.save", true)] {
        folder.run(&format!("convert {source} part.rec --from 0 --force"), 0);
        assert_eq!(folder.json("info part.rec", 0)[0]["finished"], finished);
    }
    folder.assert_prints("info part.rec", 0, "where the run finished");
}

#[test]
fn no_output_is_overwritten_by_accident_or_left_half_written() {
    let folder = Folder::new();
    let a = folder.read("a.rec");
    let b = folder.read("b.rec");
    folder.assert_prints("convert a.rec b.rec", 2, "add --force");
    folder.assert_prints("convert a.rec all.json", 2, "choose one with --tick");
    folder.assert_prints("convert a.rec all.save", 2, "or write a recording with --from");
    folder.assert_prints("convert a.rec all.json --from 7", 2, "not a range");
    let mut damaged = a.clone();
    *damaged.last_mut().unwrap() ^= 1;
    folder.write("damaged.rec", damaged);
    folder.assert_prints("convert damaged.rec b.rec --from 0 --force", 2, "tick 200");
    assert_eq!((folder.read("b.rec"), std::fs::read_dir(&folder.0).unwrap().count()), (b, 3));
    folder.run("convert a.rec b.rec --from 0 --force", 0);
    folder.run("desync a.rec b.rec", 0);
}
