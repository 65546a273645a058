//! A number that names one version of a [`State`](super::State), for as long as that is not
//! written.
//!
//! An entity that is taken out of a world remembers the stamp. If it is put back into a state with
//! the same stamp, the components that are known to be unchanged need not be written.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

/// It is 0 until someone asks for it, and again after each write and in each clone.
#[derive(Default)]
pub struct Stamp(AtomicU64);

impl Stamp {
    /// The number, which no other state of this process has ever had.
    pub fn get_or_assign(&self) -> Option<NonZeroU64> {
        static NEXT: AtomicU64 = AtomicU64::new(1);

        if self.get().is_none() {
            let new = NEXT.fetch_add(1, Ordering::Relaxed);
            // If another reader was quicker, its number stays.
            _ = self.0.compare_exchange(0, new, Ordering::Relaxed, Ordering::Relaxed);
        }
        self.get()
    }

    pub fn get(&self) -> Option<NonZeroU64> {
        NonZeroU64::new(self.0.load(Ordering::Relaxed))
    }
}

impl Clone for Stamp {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// A stamp is no part of a state's contents.
impl PartialEq for Stamp {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
