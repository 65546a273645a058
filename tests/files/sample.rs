//! A type of the golden files with a variant for each awkward kind of value. The fuzzer has it too.

use std::collections::BTreeMap;
use std::ffi::CString;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sample {
    Unit,
    Integers(u128, i128, i8),
    Floats { single: [f32; 3], double: f64 },
    Options(Option<Option<bool>>),
    Grid(BTreeMap<(u8, u8), CString>),
}
