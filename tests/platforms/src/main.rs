//! Checks the fixed run and the golden files on the platform that it is built for. It then prints
//! an id and a GUID, which `.ci/platforms` expects to differ from run to run.

#[path = "../../released/run.rs"]
mod run;

use std::io::Cursor;

use stillframe::{Draft, Entity, Format, IdPolicy, Recorder, Recording, Registry};

const PACKED_CHECKSUM: u128 = 0xabbdebfb_248fd182_1abba5be_101c2c7e;

#[cfg(target_family = "wasm")]
#[wasm_bindgen::prelude::wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = log)]
    fn print(line: &str);
}

#[cfg(not(target_family = "wasm"))]
fn print(line: &str) {
    println!("{line}");
}

fn main() {
    std::panic::set_hook(Box::new(|panic| print(&panic.to_string())));
    run::check();

    let registry = run::registry();
    let world = run::run(IdPolicy::Generational);
    for format in [Format::Binary, Format::Json] {
        let loaded = registry.decode(&registry.encode(&world, format).unwrap()).unwrap();
        assert_eq!(registry.checksum(&loaded).unwrap(), registry.checksum(&world).unwrap());
    }
    // A patch holds the checksums of the platform that wrote it, and is refused unless they agree.
    let golden = Cursor::new(include_bytes!("../../files/golden/v1.recording"));
    let golden = Recording::new(&Registry::new(), golden).unwrap().timeline(..).unwrap();
    let mut tracker = Registry::new().track(golden.range(..).next().unwrap().1).unwrap();
    tracker.apply(include_bytes!("../../files/golden/v1.patch")).unwrap();

    let packed = Cursor::new(include_bytes!("../../files/golden/v2.recording"));
    let packed = Recording::new(&Registry::new(), packed).unwrap().at(6).unwrap().unwrap();
    assert_eq!(Registry::new().checksum(&packed).unwrap(), PACKED_CHECKSUM);

    let mut recorder = Recorder::new(&registry, Vec::new()).unwrap();
    recorder.record(0, world.clone()).unwrap();
    let mut recording = Recording::new(&registry, Cursor::new(recorder.close().unwrap())).unwrap();
    assert_eq!(recording.at(0).unwrap(), Some(world));

    let mut draft = Draft::new();
    let id = draft.insert(Entity::new()).unwrap();
    print(&id.to_string());
    print(&draft.ensure_guid(id).unwrap().to_string());
}
