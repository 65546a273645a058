//! Keeps replaced versions until their readers have let go, so that no reader frees one.

use std::sync::{Arc, Mutex, PoisonError};

use super::snapshot::Published;
use crate::world::World;

#[derive(Default)]
pub struct Replaced(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    /// Versions that a snapshot may still hold.
    versions: Vec<Arc<Published>>,
    /// Their worlds, which may have been cloned out of a snapshot. None is here twice.
    worlds: Vec<World>,
}

impl Replaced {
    pub fn push(&self, version: Arc<Published>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).versions.push(version);
    }

    /// Takes out the worlds that nobody else holds, for the caller to drop outside the lock.
    pub fn take_unused(&self) -> Vec<World> {
        let mut lists = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Lists { versions, worlds } = &mut *lists;
        let unused = versions.extract_if(.., |version| Arc::strong_count(version) == 1);
        for Published { world, .. } in unused.filter_map(Arc::into_inner) {
            if !worlds.iter().any(|other| other.ptr_eq(&world)) {
                worlds.push(world);
            }
        }
        worlds.extract_if(.., |world| world.is_last_handle()).collect()
    }
}
