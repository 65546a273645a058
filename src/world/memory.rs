//! How much memory worlds hold.

use std::fmt::{self, Debug};

use super::World;
use crate::storage::Meter;

impl World {
    /// The bytes that this world holds on the heap, shared with other versions or not. Linear in
    /// its pages and its boxed values.
    ///
    /// It leaves out what a component itself points to, such as the text of a `String`, and the
    /// allocator's own overhead. The GUID index and the map of resources are estimated.
    pub fn heap_bytes(&self) -> usize {
        meter([self]).bytes()
    }
}

fn meter<'a>(worlds: impl IntoIterator<Item = &'a World>) -> Meter {
    let mut meter = Meter::default();
    worlds.into_iter().for_each(|world| meter.hold(|meter| world.state().measure(meter)));
    meter
}

/// A limit on the bytes of a collection of worlds. Without a limit it keeps no count.
#[derive(Clone, Default)]
pub struct Budget(Option<(usize, Meter)>);

impl Budget {
    pub fn set<'a>(&mut self, limit: Option<usize>, held: impl IntoIterator<Item = &'a World>) {
        let running = self.0.take().map(|(_, meter)| meter);
        self.0 = limit.map(|limit| (limit, running.unwrap_or_else(|| meter(held))));
    }

    pub fn limit(&self) -> Option<usize> {
        self.0.as_ref().map(|&(limit, _)| limit)
    }

    pub fn hold(&mut self, world: &World) {
        if let Some((_, meter)) = &mut self.0 {
            meter.hold(|meter| world.state().measure(meter));
        }
    }

    pub fn release(&mut self, world: &World) {
        if let Some((_, meter)) = &mut self.0 {
            meter.release(|meter| world.state().measure(meter));
        }
    }

    /// The bytes of the worlds, which are walked only if no count is kept.
    pub fn bytes<'a>(&self, held: impl IntoIterator<Item = &'a World>) -> usize {
        self.0.as_ref().map_or_else(|| meter(held).bytes(), |(_, meter)| meter.bytes())
    }

    /// Whether the worlds and `overhead` bytes more are over the limit.
    pub fn is_exceeded(&self, overhead: usize) -> bool {
        self.0.as_ref().is_some_and(|(limit, meter)| meter.bytes() + overhead > *limit)
    }
}

impl Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.limit().fmt(f)
    }
}
