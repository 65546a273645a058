//! `Debug` for worlds and drafts: a summary whose length does not grow with the number of entities.

use std::fmt::{self, Debug};

use super::{Draft, World};

/// Enough entities to show a small world whole, and few enough for a failed assertion's message.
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

/// Writes the summary as a struct called `name`.
fn summary(world: &World, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let first = Vec::from_iter(world.entities().take(ENTITIES_SHOWN));
    let mut entities = Vec::from_iter(first.iter().map(|entity| entity as &dyn Debug));
    let omitted = world.len() - first.len();
    let more = format_args!("and {omitted} more");
    if omitted > 0 {
        entities.push(&more);
    }
    f.debug_struct(name)
        .field("len", &world.len())
        .field("id_policy", &world.id_policy())
        .field("components", &ComponentCounts(world))
        .field("resources", &Vec::from_iter(world.resources()))
        .field("entities", &entities)
        .finish()
}

/// Prints a map from the name of each component type to the number of its values.
struct ComponentCounts<'a>(&'a World);

impl Debug for ComponentCounts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.0.state().columns().iter();
        // A column holds the values of one type, and `component().0` is that type's name.
        f.debug_map().entries(columns.map(|column| (column.component().0, column.count()))).finish()
    }
}
