use std::io::{Cursor, Read, repeat};

use ciborium::cbor;
use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Damaged, Invalid, Limit, TooNew, WrongKind};
use stillframe::{Format, PatchReceiver, Recording, Registry, World};

use crate::fixtures::{
    FORMATS, Random, assert_fails, holding, mutate, points, registry, seal, unseal,
};
use crate::{golden, golden_3};

fn sealed(body: ciborium::Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&body, &mut bytes).unwrap();
    seal(&bytes, bytes.len())
}

#[test]
fn every_cut_and_every_flipped_bit_of_a_save_or_a_patch_is_an_error() {
    let registry = golden::registry();
    let mut tracker = registry.track(&golden::worlds()[0]).unwrap();
    for file in [golden::SAVE, golden::PATCH] {
        let mut fails =
            |bytes: &[u8]| registry.decode(bytes).is_err() && tracker.apply(bytes).is_err();
        assert!(fails(&[file, &[0]].concat()));
        for at in 0..file.len() {
            assert!(fails(&file[..at]), "cut at {at}");
            for bit in 0..8 {
                let mut bytes = file.to_vec();
                bytes[at] ^= 1 << bit;
                assert!(fails(&bytes), "bit {bit} of byte {at}");
            }
        }
    }
}

#[test]
fn every_cut_and_every_flipped_bit_of_a_senders_patch_is_an_error() {
    let [first, second] = golden_3::PATCHES;
    let mut receiver = PatchReceiver::new(&golden_3::registry());
    receiver.receive(first).unwrap();
    for at in 0..second.len() {
        assert!(receiver.receive(&second[..at]).is_err(), "cut at {at}");
        for bit in 0..8 {
            let mut bytes = second.to_vec();
            bytes[at] ^= 1 << bit;
            assert!(receiver.receive(&bytes).is_err(), "bit {bit} of byte {at}");
        }
    }
    assert!(receiver.receive(second).unwrap());
}

#[test]
fn a_flipped_bit_in_a_recording_never_gives_a_wrong_world() {
    let registry = golden::registry();
    let worlds = golden::worlds();
    for at in 0..golden::RECORDING.len() {
        let mut bytes = golden::RECORDING.to_vec();
        bytes[at] ^= 1 << (at % 8);
        let Ok(mut recording) = Recording::new(&registry, Cursor::new(bytes)) else { continue };
        let frames = [10, 11].map(|tick| recording.frame(tick).ok().flatten());
        assert!(frames.iter().flatten().all(|frame| worlds.contains(&frame.world)));
        assert_ne!(frames, golden::frames().map(Some), "byte {at}");
    }
}

/// The checksums are made right again, so that the damage reaches the decoder.
#[test]
fn a_mutated_body_gives_an_error_or_a_world_that_saves_again() {
    let mut random = Random(1);
    let mut loaded = 0;
    for round in 0..20_000 {
        let is_json = round % 2 == 0;
        let mut bytes = if is_json { golden::JSON.into() } else { unseal(golden::SAVE) };
        mutate(&mut bytes, &mut random);
        let file = if is_json { bytes } else { seal(&bytes, bytes.len()) };
        let registry = if round % 4 < 2 { golden::registry() } else { Registry::new() };
        if let Ok(world) = registry.decode(&file) {
            let again = registry.encode(&world, Format::Binary).unwrap();
            assert_eq!(registry.decode(&again).unwrap(), world);
            loaded += 1;
        }
    }
    assert!(loaded > 1000, "only {loaded} mutants got past the decoder");
}

#[test]
fn a_binary_file_that_is_whole_but_wrong_is_refused() {
    let body = cbor!({
        "start" => {}, "spawned" => [1_u64 << 32, 1], "generations" => [0, 0],
        "places" => [[1_u64 << 32, 1, null], [1, -1, null]],
    });
    assert_fails(registry().decode(&sealed(body.unwrap())), Invalid, &["1v0 under 0v0 under 1v0"]);
    let body = cbor!({ "start" => {}, "slots" => [[0, null], [0, 0]] });
    assert_fails(registry().decode(&sealed(body.unwrap())), Invalid, &["an index twice"]);
    let some_one = ciborium::Value::Bytes(b"\xD9\xC7\x3A\x01".into());
    let body = cbor!({ "start" => {}, "values" => [["other", 1, [], [u32::MAX], some_one]] });
    assert_fails(registry().decode(&sealed(body.unwrap())), Invalid, &["needs no tag"]);
    let mut newer = golden::SAVE.to_vec();
    newer[8] = 3;
    assert_fails(registry().decode(&newer), TooNew, &["version 3"]);
    assert_fails(registry().decode(golden::RECORDING), WrongKind, &["a Stillframe recording"]);
}

#[test]
fn no_number_in_a_file_allocates_more_than_its_bytes_justify() {
    let huge_list = b"\xA1\x67spawned\x9B\x00\x00\x00\xFF\xFF\xFF\xFF\xFF";
    let far_index = cbor!({ "start" => {}, "slots" => [[u32::MAX - 1, null], [u32::MAX, 5]] });
    let far_id = br#"{"stillframe": 1, "entities": [{"id": "4294967295v7"}]}"#;
    let mut huge_body = seal(&[0; 9], 9)[..11].to_vec();
    huge_body.extend(&seal(&vec![0; 1 << 20], 1 << 20)[11..60]);
    let registry = registry();
    let bytes = allocation_counter::measure(|| {
        assert_fails(
            registry.decode(&seal(huge_list, huge_list.len())),
            Invalid,
            &["past the end"],
        );
        assert_fails(registry.decode(&seal(&[0; 100], 1 << 30)), Invalid, &["claims more"]);
        assert_fails(registry.read(&*huge_body), Damaged, &["cut short"]);
        assert_fails(registry.read(repeat(0)), Invalid, &["not a Stillframe save"]);
        assert_eq!(registry.decode(&sealed(far_index.unwrap())).unwrap(), World::new());
        assert_eq!(registry.decode(far_id).unwrap().len(), 1);
    });
    assert!(bytes.bytes_max < 50_000, "{bytes:?}");
}

#[test]
fn the_limits_bind_saves_and_loads_alike() {
    let world = points(1000).0;
    let mut small = registry();
    let saves = FORMATS.map(|format| registry().encode(&world, format).unwrap());
    small.limits_mut().decompressed_bytes = 1000;
    assert_fails(small.decode(&saves[0]), Limit, &["`decompressed_bytes` limit of 1000"]);
    assert_fails(small.encode(&world, Format::Binary), Limit, &["decompressed_bytes"]);

    let mut small = registry();
    small.limits_mut().file_bytes = 1000;
    assert_fails(small.read(b"{".chain(repeat(b' '))), Limit, &["file_bytes"]);
    for (format, save) in FORMATS.into_iter().zip(saves) {
        assert_fails(small.read(&*save), Limit, &["file_bytes"]);
        assert_fails(small.encode(&world, format), Limit, &["file_bytes"]);
    }
}

#[test]
fn no_nesting_overflows_the_stack() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Chain(Option<Box<Chain>>);

    let chain = |len| (0..len).fold(Chain(None), |rest, _| Chain(Some(rest.into())));
    let (mut registry, world) = holding(chain(100));
    assert_fails(registry.encode(&world, Format::Binary), Limit, &["depth"]);
    registry.limits_mut().depth = 300;
    assert_eq!(registry.decode(&registry.encode(&world, Format::Binary).unwrap()).unwrap(), world);

    // This type recurses without reading a byte.
    let endless = br#"{"stillframe": 1, "resources": {"it": 1}}"#;
    assert_fails(registry.decode(endless), Limit, &["depth"]);
    let brackets = format!(r#"{{"stillframe": 1, "resources": {{"it": {}"#, "[".repeat(100_000));
    assert_fails(registry.decode(brackets.as_bytes()), Limit, &["127"]);
    let lists = ciborium::Value::Bytes(vec![0x81; 100_000]);
    let body = cbor!({ "start" => {}, "values" => [["other", 1, [], [u32::MAX], lists]] });
    assert_fails(registry.decode(&sealed(body.unwrap())), Limit, &["depth"]);
}
