//! The input as a JSON save.
#![no_main]

use stillframe_fuzz::{check, registry};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let registry = registry();
    if let Ok(world) = registry.decode(input) {
        check(&registry, &world);
    }
});
