//! The input as a whole file, and as the body of a save.
#![no_main]

use stillframe_fuzz::{check, registry, seal};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let registry = registry();
    for world in [registry.read(input), registry.decode(&seal(b'W', [input]))].iter().flatten() {
        check(&registry, world);
    }
});
