//! A persistent map from GUIDs to entities, whose nodes a [`Meter`] can visit.

use std::mem;

use triomphe::Arc;
use twox_hash::XxHash3_128;
use uuid::Uuid;

use crate::id::EntityId;
use crate::storage::{Meter, make_mut};

const DIGIT_BITS: u32 = 4;
const FANOUT: usize = 1 << DIGIT_BITS;
/// A longer list is split. Its parts then have two entries on average, which outweigh their nodes.
const MOST_LISTED: usize = 32;

/// A trie over the digits of a hash, since users' own GUIDs may differ only in their last bits.
#[derive(Clone, Default)]
pub enum GuidIndex {
    #[default]
    Empty,
    List(Arc<Vec<(Uuid, EntityId)>>),
    Branch(Arc<[GuidIndex; FANOUT]>),
}

/// What is left of a GUID's hash, at some depth.
#[derive(Clone, Copy)]
struct Path {
    hash: u128,
    shift: u32,
}

impl Path {
    fn of(guid: Uuid, shift: u32) -> Self {
        Self { hash: XxHash3_128::oneshot(guid.as_bytes()), shift }
    }

    fn step(&mut self) -> usize {
        let shift = self.shift;
        self.shift += DIGIT_BITS;
        (self.hash >> shift) as usize % FANOUT
    }
}

impl GuidIndex {
    pub fn get(&self, guid: Uuid) -> Option<EntityId> {
        let (mut node, mut path) = (self, Path::of(guid, 0));
        loop {
            match node {
                Self::Empty => return None,
                Self::List(list) => return Some(list.iter().find(|it| it.0 == guid)?.1),
                Self::Branch(children) => node = &children[path.step()],
            }
        }
    }

    /// Adds a GUID that is not there.
    pub fn insert(&mut self, guid: Uuid, id: EntityId) {
        self.insert_along(Path::of(guid, 0), (guid, id));
    }

    /// Removes a GUID that is there.
    pub fn remove(&mut self, guid: Uuid) {
        self.remove_along(Path::of(guid, 0), guid);
    }

    pub fn measure(&self, meter: &mut Meter) {
        match self {
            Self::List(list) if meter.enter(&**list) => {
                meter.add(list.capacity() * size_of::<(Uuid, EntityId)>());
            }
            Self::Branch(children) if meter.enter(&**children) => {
                children.iter().for_each(|child| child.measure(meter));
            }
            _ => {}
        }
    }

    fn insert_along(&mut self, mut path: Path, entry: (Uuid, EntityId)) {
        match self {
            Self::Empty => *self = Self::List(Arc::new(vec![entry])),
            Self::List(list) if list.len() < MOST_LISTED || path.shift == u128::BITS => {
                let list = make_mut(list);
                list.reserve_exact(1);
                list.push(entry);
            }
            Self::List(list) => {
                let list = mem::take(make_mut(list));
                *self = Self::Branch(Arc::default());
                for entry in list.into_iter().chain([entry]) {
                    self.insert_along(Path::of(entry.0, path.shift), entry);
                }
            }
            Self::Branch(children) => make_mut(children)[path.step()].insert_along(path, entry),
        }
    }

    fn remove_along(&mut self, mut path: Path, guid: Uuid) {
        let is_empty = match self {
            Self::Empty => true,
            Self::List(list) => {
                make_mut(list).retain(|it| it.0 != guid);
                list.is_empty()
            }
            Self::Branch(children) => {
                make_mut(children)[path.step()].remove_along(path, guid);
                children.iter().all(|child| matches!(child, Self::Empty))
            }
        };
        if is_empty {
            *self = Self::Empty;
        }
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::List(list) => list.len(),
            Self::Branch(children) => children.iter().map(Self::len).sum(),
        }
    }
}
