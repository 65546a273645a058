//! The fixed run, on this platform. `tests/platforms` takes it to others.
#![cfg(all(feature = "files", feature = "rayon"))]

mod run;

#[test]
fn a_fixed_run_gives_the_released_ids_order_sums_and_hashes() {
    run::check();
}
