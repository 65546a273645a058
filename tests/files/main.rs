//! Tests of saves, checksums, patches and recordings.
#![cfg(feature = "files")]

mod fixtures;
mod sample;

mod checksums;
mod damage;
mod golden;
mod json;
mod recordings;
mod registry;
mod saving;
mod values;
