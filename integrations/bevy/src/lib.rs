#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod mirror;
mod plugin;
mod structure;
mod target;

pub use mirror::{Mirror, Mirrored};
pub use plugin::{MirrorPlugin, MirrorSystems};
