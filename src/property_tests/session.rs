//! A draft and its model, which actions edit in step.

use proptest::sample::Index;

use super::plain::{Model, Row};
use crate::{Draft, EntityId, Error, World};

/// A draft, its model, and the versions kept so far.
pub struct Session {
    pub draft: Draft,
    pub model: Model,
    pub kept: Vec<(World, Model)>,
}

impl Session {
    pub fn new(world: World) -> Self {
        let model = Model::new(world.id_policy());
        Self { draft: world.draft(), model: model.clone(), kept: vec![(world, model)] }
    }

    pub fn keep(&mut self) {
        self.kept.push((self.draft.snapshot(), self.model.clone()));
    }

    /// An id that is alive or has been.
    pub fn pick(&self, index: Index, offset: usize) -> EntityId {
        match self.model.seen.len() {
            0 => EntityId::DEAD,
            len => self.model.seen[(index.index(len) + offset) % len],
        }
    }

    pub fn row(&mut self, id: EntityId) -> Result<&mut Row, Error> {
        self.model.rows.get_mut(&id).ok_or(Error::NoSuchEntity { id })
    }
}
