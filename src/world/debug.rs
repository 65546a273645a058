//! A `Debug` form whose length does not grow with the world.

use std::fmt::{self, Debug};

use super::{Draft, World};

const ENTITIES_SHOWN: usize = 8;

impl Debug for World {
    /// Prints a count per component type, the resources, and the first few entities.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        summary(self, "World", f)
    }
}

impl Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        summary(self, "Draft", f)
    }
}

fn summary(world: &World, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.debug_struct(name)
        .field("len", &world.len())
        .field("id_policy", &world.id_policy())
        .field("components", &Counts(world))
        .field("resources", &Vec::from_iter(world.resources()))
        .field("entities", &FirstEntities(world))
        .finish()
}

struct Counts<'a>(&'a World);

impl Debug for Counts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.0.0.columns().iter();
        f.debug_map().entries(columns.map(|column| (column.component().0, column.count()))).finish()
    }
}

struct FirstEntities<'a>(&'a World);

impl Debug for FirstEntities<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        list.entries(self.0.entities().take(ENTITIES_SHOWN));
        if self.0.len() > ENTITIES_SHOWN {
            list.entry(&format_args!("and {} more", self.0.len() - ENTITIES_SHOWN));
        }
        list.finish()
    }
}
