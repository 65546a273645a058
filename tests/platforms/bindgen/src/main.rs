//! Does what `wasm-bindgen --target nodejs` does. As a member of this workspace, it is always of
//! the very version that the program was built with.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, wasm, folder] = &Vec::from_iter(std::env::args())[..] else {
        return Err("arguments: FILE.wasm FOLDER".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    Ok(bindgen.input_path(wasm).out_name("run").nodejs(true)?.generate(folder)?)
}
