//! Saving, hashing and restoring the battle on hecs, as a rollback game would write it by hand.

use std::any::Any;
use std::slice;

use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType, Component, Entity, World};
use twox_hash::XxHash3_128;

use super::army::Army;
use super::hecs::{Child, Hecs, Parent};
use super::rules::*;
use super::{Battle, KEPT};

/// A copy of a world, in buffers that are reused.
#[derive(Default)]
pub struct Saved {
    /// Archetype by archetype.
    entities: Vec<Entity>,
    free: Vec<Entity>,
    archetypes: Vec<(usize, Vec<Box<dyn Column>>)>,
}

trait Column: Any {
    fn copy_from(&mut self, archetype: &Archetype);
    fn hash(&self) -> u128;
    fn declare(&self, types: &mut ColumnBatchType);
    fn copy_to(&self, batch: &ColumnBatchBuilder);
}

impl<T: Component + Copy> Column for Vec<T> {
    fn copy_from(&mut self, archetype: &Archetype) {
        self.clear();
        self.extend_from_slice(&archetype.get::<&T>().unwrap());
    }

    fn hash(&self) -> u128 {
        hash(self)
    }

    fn declare(&self, types: &mut ColumnBatchType) {
        types.add::<T>();
    }

    fn copy_to(&self, batch: &ColumnBatchBuilder) {
        let mut writer = batch.writer::<T>().unwrap();
        self.iter().for_each(|&value| _ = writer.push(value));
    }
}

fn hash<T: Copy>(values: &[T]) -> u128 {
    // SAFETY: no type of the battle has padding, so all of these bytes are initialised.
    XxHash3_128::oneshot(unsafe {
        slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values))
    })
}

fn columns_of(archetype: &Archetype) -> Vec<Box<dyn Column>> {
    let mut columns = Vec::<Box<dyn Column>>::new();
    macro_rules! add {
        ($($Type:ty),*) => {
            $(if archetype.has::<$Type>() { columns.push(Box::new(Vec::<$Type>::new())) })*
        };
    }
    with_components!(add, Entity, Parent, Child);
    columns
}

impl Saved {
    /// Returns a hash of the copy if `hashes` is set, and otherwise 0.
    pub fn save(&mut self, world: &mut World, hashes: bool) -> u128 {
        self.entities.clear();
        world.query_mut::<Entity>().into_iter().for_each(|id| self.entities.push(id));
        self.free.clear();
        self.free.extend(world.freelist());
        let mut sum = if hashes { hash(&self.entities).wrapping_add(hash(&self.free)) } else { 0 };
        for (at, archetype) in world.archetypes().enumerate() {
            if at == self.archetypes.len() {
                self.archetypes.push((0, columns_of(archetype)));
            }
            let (len, columns) = &mut self.archetypes[at];
            *len = archetype.len() as usize;
            for column in columns {
                column.copy_from(archetype);
                sum = sum.wrapping_add(if hashes { column.hash() } else { 0 });
            }
        }
        sum
    }

    pub fn restore(&self, world: &mut World) {
        // Taking a free id searches the free list, so all are first given to empty entities.
        world.clear();
        world.spawn_batch((0..self.entities.len() + self.free.len()).map(|_| ())).for_each(drop);
        let mut entities = &self.entities[..];
        for (len, columns) in self.archetypes.iter().filter(|(len, _)| *len > 0) {
            let mut types = ColumnBatchType::new();
            columns.iter().for_each(|column| column.declare(&mut types));
            let batch = types.into_batch(*len as u32);
            columns.iter().for_each(|column| column.copy_to(&batch));
            world
                .spawn_column_batch_at(entities.split_off(..*len).unwrap(), batch.build().unwrap());
        }
        for &id in &self.free {
            world.spawn_at(id, ());
        }
        self.free.iter().for_each(|&id| world.despawn(id).unwrap());
        world.set_freelist(&self.free);
    }
}

/// The battle on hecs, copying its columns after each frame.
#[derive(Default)]
pub struct Copying {
    battle: Hecs,
    kept: [Saved; KEPT],
}

impl Battle for Copying {
    const NAME: &'static str = "hecs, copied";
    type Id = Entity;

    fn spawn(&mut self, army: &Army<Entity>, seat: u32) -> Entity {
        self.battle.spawn(army, seat)
    }

    fn frame(&mut self, army: &mut Army<Entity>) {
        self.battle.frame(army);
        self.kept.rotate_left(1);
        self.kept[0].save(&mut self.battle.0, false);
    }

    fn digest(&mut self) -> u64 {
        self.battle.digest()
    }
}
