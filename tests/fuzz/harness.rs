//! What the fuzz targets share. The golden files make a good first corpus.

#[path = "../files/sample.rs"]
mod sample;

use stillframe::{Format, PagedVec, Registry, Slots, World};

/// Knows some of the golden files' names, so that values are read both with types and without.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<String>("name").unwrap();
    registry.register::<Vec<sample::Sample>>("samples").unwrap().version(2);
    registry.register::<Slots<u8>>("slots").unwrap();
    registry.register::<(String, Vec<PagedVec<u16>>)>("layers").unwrap();
    registry.register::<PagedVec<u16>>("cells").unwrap();
    registry.limits_mut().decompressed_bytes = 1 << 20;
    registry
}

/// Panics unless a world that was loaded is sound, and saves and loads again as it is.
pub fn check(registry: &Registry, world: &World) {
    assert_eq!(world.world_transforms().count(), world.len());
    let again = registry.decode(&registry.encode(world, Format::Binary).unwrap()).unwrap();
    assert_eq!(&again, world);
    assert_eq!(registry.checksum(&again).unwrap(), registry.checksum(world).unwrap());
    let mut fingerprinter = registry.fingerprinter();
    let fingerprint = fingerprinter.fingerprint(world).ok();
    assert_eq!(fingerprinter.fingerprint(&again).ok(), fingerprint);
    // JSON refuses some worlds, such as one with a key twice in a map.
    if let Ok(text) = registry.encode(world, Format::Json) {
        assert_eq!(&registry.decode(&text).unwrap(), world);
    }
    let mut draft = world.draft();
    if let Ok(id) = draft.try_spawn(()) {
        assert!(!world.contains(id) && draft.len() == world.len() + 1);
    }
}

/// A file with a block for each body, whose checksums are right, so that the fuzzer gets past them.
pub fn seal<'a>(kind: u8, bodies: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut file = [&b"\x89STF\r\n\x1A\n\x02\x00"[..], &[kind]].concat();
    for (tick, body) in (0_u64..).zip(bodies) {
        let words = [0, body.len() as u32, body.len() as u32, crc32fast::hash(body)];
        let words = words.map(u32::to_le_bytes).concat();
        let head = [&[u8::from(tick == 0), 0, 0][..], &tick.to_le_bytes(), &words].concat();
        file.extend([&head, &crc32fast::hash(&head).to_le_bytes()[..], body].concat());
    }
    file
}
