//! The input as a whole history, and as the bodies of one with the byte `FE` between them.
#![no_main]

use stillframe::{History, Value};
use stillframe_fuzz::{check, registry, seal};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let registry = registry();
    let path = std::env::temp_dir().join(format!("stillframe-fuzz-{}", std::process::id()));
    for file in [input, &seal(b'H', input.split(|&byte| byte == 0xFE).take(8))] {
        std::fs::write(&path, file).unwrap();
        let Ok(mut history): Result<History<Value>, _> = registry.load_history(&path) else {
            continue;
        };
        for revision in Vec::from_iter(history.steps().map(|step| step.revision())) {
            check(&registry, history.jump(revision).unwrap());
        }
    }
    std::fs::remove_file(path).unwrap();
});
