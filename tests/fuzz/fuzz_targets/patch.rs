//! The input as a whole patch, and as the body of a sender's patch that follows a golden one.
#![no_main]

use stillframe::PatchReceiver;
use stillframe_fuzz::{check, registry};

const FIRST: &[u8] = include_bytes!("../../files/golden/v3.first.patch");
const SECOND: &[u8] = include_bytes!("../../files/golden/v3.second.patch");

/// The second patch with another body, and with checksums that are right for it.
fn with_body(body: &[u8]) -> Vec<u8> {
    // The header has 11 bytes and the block's head 31. The note has 52 with its checksum.
    let mut file = [&SECOND[..11 + 31 + 52], body].concat();
    let words = [body.len() as u32, body.len() as u32, crc32fast::hash(body)];
    file[11 + 15..11 + 27].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    let checksum = crc32fast::hash(&file[11..11 + 27]);
    file[11 + 27..11 + 31].copy_from_slice(&checksum.to_le_bytes());
    file
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let registry = registry();
    let mut receiver = PatchReceiver::new(&registry);
    receiver.receive(FIRST).unwrap();
    for patch in [input, &with_body(input)] {
        if receiver.receive(patch).is_ok_and(|is_new| is_new) {
            check(&registry, receiver.world());
        }
    }
});
