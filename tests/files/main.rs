//! Tests of saves, checksums, patches and recordings.
#![cfg(feature = "files")]

mod fixtures;
mod sample;

mod checksums;
mod costs;
mod damage;
#[cfg(unix)]
mod disk;
mod events;
mod fields;
mod fingerprints;
mod golden;
mod golden_2;
mod golden_3;
mod golden_level;
mod golden_prefabs;
mod golden_replay;
mod growth;
mod hashed;
mod histories;
mod json;
mod kinds;
mod limits;
mod merged_cells;
mod merging;
mod migrated_fields;
mod misreads;
mod nothing_dropped;
mod open_conflicts;
mod packed_damage;
mod packing;
mod prefab_identity;
mod prefab_model;
mod prefab_names;
mod prefab_parts;
mod prefabs;
mod recordings;
mod registry;
mod replaced;
mod replay_checks;
mod replays;
mod replication;
mod saving;
mod unknown;
mod values;
