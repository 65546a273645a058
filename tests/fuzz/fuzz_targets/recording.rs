//! The input as a whole recording, and as the bodies of one with the byte `FE` between them.
#![no_main]

use std::io::Cursor;

use stillframe::Recording;
use stillframe_fuzz::{check, registry, seal};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let registry = registry();
    for file in [input, &seal(b'R', input.split(|&byte| byte == 0xFE).take(8))] {
        let Ok(mut recording) = Recording::new(&registry, Cursor::new(file)) else { continue };
        for tick in Vec::from_iter(recording.frame_infos().map(|frame| frame.tick)) {
            if let Ok(frame) = recording.frame(tick) {
                check(&registry, &frame.unwrap().world);
            }
        }
    }
});
