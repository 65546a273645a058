//! Damage to a recording whose values are packed.

use std::io::Cursor;

use ciborium::{Value, cbor};
use stillframe::FileErrorKind::{Invalid, Limit};
use stillframe::{FileError, Format, Recording, Registry, World};

use crate::fixtures::{Random, assert_fails, bodies, mutate, seal, seal_recording};
use crate::golden_2::{RECORDING, registry, run};

fn encoded(body: Result<Value, ciborium::value::Error>) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&body.unwrap(), &mut bytes).unwrap();
    bytes
}

/// A keyframe of one entity, whose name "it" has one pattern.
fn keyframe(pattern: &[u8], pages: &[u8]) -> Vec<u8> {
    let [pattern, pages] = [pattern, pages].map(|bytes| Value::Bytes(bytes.into()));
    encoded(cbor!({
        "start" => {}, "spawned" => [1_u64 << 32], "generations" => [0],
        "shapes" => [["it", 1, pattern]], "pages" => pages,
    }))
}

/// The page of index 0, in the first table.
fn first_page(record: &[u8]) -> Vec<u8> {
    [&[0x80, 0x80, 0x80, 0x10, 0], record].concat()
}

fn read(registry: &Registry, body: Vec<u8>) -> Result<Option<World>, FileError> {
    Recording::new(registry, Cursor::new(seal_recording(&[body])))?.at(0)
}

#[test]
fn a_cut_or_a_flipped_bit_at_any_byte_keeps_the_ticks_before_it_and_gives_no_wrong_one() {
    let registry = registry();
    let run = run();
    let mut whole_ticks = 0;
    for at in 0..RECORDING.len() {
        let mut cut = Recording::new(&registry, Cursor::new(&RECORDING[..at])).unwrap();
        assert!(!cut.is_closed());
        if cut.frame_infos().len() != whole_ticks {
            assert_eq!(cut.at(whole_ticks as u64).unwrap().as_ref(), Some(&run[whole_ticks]));
            whole_ticks += 1;
        }

        let mut bytes = RECORDING.to_vec();
        bytes[at] ^= 1 << (at % 8);
        let Ok(mut flipped) = Recording::new(&registry, Cursor::new(bytes)) else { continue };
        assert!(flipped.check_blocks().is_err() || !flipped.is_closed(), "byte {at}");
        assert_eq!(flipped.at(whole_ticks as u64).ok().flatten(), None, "byte {at}");
        if let Some(last) = whole_ticks.checked_sub(1).filter(|_| at % 16 == 0) {
            assert_eq!(flipped.at(last as u64).unwrap().as_ref(), Some(&run[last]));
        }
    }
    assert_eq!(whole_ticks, run.len());
}

/// The checksums are made right again, so that the damage reaches the unpacker.
#[test]
fn a_mutated_block_gives_an_error_or_a_world_that_saves_again() {
    let mut random = Random(1);
    let mut loaded = 0;
    let whole = bodies(RECORDING);
    for round in 0..3000 {
        let mut bodies = whole[..8].to_vec();
        let tick = random.below(8);
        mutate(&mut bodies[tick], &mut random);
        let registry = if round % 2 == 0 { registry() } else { Registry::new() };
        let mut recording =
            Recording::new(&registry, Cursor::new(seal_recording(&bodies))).unwrap();
        if let Ok(Some(world)) = recording.at(tick as u64).and_then(|_| recording.at(7)) {
            let again = registry.encode(&world, Format::Binary).unwrap();
            assert_eq!(registry.decode(&again).unwrap(), world);
            loaded += 1;
        }
    }
    assert!(loaded > 300, "only {loaded} mutants got past the unpacker");
}

#[test]
fn a_block_that_is_whole_but_wrong_is_refused_with_its_cause() {
    let mut registry = Registry::new();
    registry.register::<u32>("it").unwrap();
    let seven = first_page(&[0, 1, 0, 2, 0xFF, 4, 14, 0]);
    assert!(read(&registry, keyframe(&[0], &seven)).unwrap().unwrap().query::<&u32>().eq(&[7]));

    for (pages, cause) in [
        (seven[..seven.len() - 1].to_vec(), "ends early"),
        (vec![0, 1], "no such page or table"),
        (vec![0xFF; 11], "too long"),
        (first_page(&[0, 1, 128]), "outside its page"),
        (first_page(&[0, 1, 0, 3]), "more lanes"),
        (first_page(&[0, 1, 0, 1, 33]), "wider than a word"),
        (first_page(&[0, 1, 0, 1, 2, 2, 0]), "no such shape"),
        (first_page(&[0, 1, 1, 0]), "no entity has the key"),
    ] {
        assert_fails(read(&registry, keyframe(&[0], &pages)), Invalid, &[cause]);
    }
    let sixty_five = [&[0x98, 65][..], &[0; 65]].concat();
    assert_fails(read(&registry, keyframe(&sixty_five, &[])), Invalid, &["too many numbers"]);
    let body = keyframe(&[0], &seven);
    assert_fails(registry.decode(&seal(&body, body.len())), Invalid, &["recording"]);
}

#[test]
fn a_few_bytes_cannot_unpack_to_more_than_the_limit() {
    let mut registry = Registry::new();
    registry.limits_mut().decompressed_bytes = 1 << 20;
    let widest = [&[0x98, 64][..], &[0; 64]].concat();
    let next_page = [&[1, 0, 0, 2, 0, 1, 65][..], &[0; 2 * 65]].concat();
    let many_pages = keyframe(&widest, &next_page.repeat(2000));
    let empty = Value::Bytes(Vec::new());
    let long_list = encoded(cbor!({
        "start" => {}, "lists" => [["it", 1, u32::MAX, [&empty, &empty], [[1_u64 << 40, null, []]]]],
    }));
    let bytes = allocation_counter::measure(|| {
        assert_fails(read(&registry, many_pages), Limit, &["decompressed_bytes"]);
        assert_fails(read(&registry, long_list), Invalid, &["pages of a list"]);
    });
    assert!(bytes.bytes_max < 2 << 20, "{bytes:?}");
}
