//! [`Slots`]: numbered attachments, such as meshes or lights, that form a small hierarchy within
//! one entity.

use std::collections::BTreeMap;
use std::iter::successors;

use super::affine::Affine;
use super::references::HoldsIds;
use super::transform::Transform;
use crate::component::Component;
use crate::error::Error;
use crate::id::EntityId;
use crate::world::World;

/// A component that holds numbered attachments, such as meshes or lights, in a small hierarchy. `P`
/// is the type of their payloads.
///
/// A slot keeps its number until it is removed. Reads take O(log s) time for `s` slots.
///
/// ```
/// use stillframe::{Draft, Slots, Transform};
///
/// let mut slots = Slots::new();
/// let turret = slots.insert("turret.mesh", Transform::from_translation([0.0, 2.0, 0.0]));
/// let barrel = slots.insert("barrel.mesh", Transform::from_translation([0.0, 0.0, 3.0]));
/// slots.set_parent(barrel, Some(turret))?;
///
/// let mut draft = Draft::new();
/// let tank = draft.spawn((slots, Transform::from_translation([1.0, 0.0, 0.0])));
/// assert_eq!(draft.slot_transform::<&str>(tank, barrel).unwrap().translation(), [1.0, 2.0, 3.0]);
/// # Ok::<(), stillframe::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Slots<P>(BTreeMap<u32, Node<P>>);

/// The contents of one of an entity's [`Slots`].
///
/// ```
/// use stillframe::{Slots, Transform};
///
/// let mut meshes = Slots::new();
/// let wheel = meshes.insert("wheel", Transform::IDENTITY);
/// meshes.get_mut(wheel).unwrap().transform.translation[0] = 1.5;
/// assert_eq!(meshes.get(wheel).unwrap().payload, "wheel");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Slot<P> {
    /// What is attached.
    pub payload: P,
    /// The pose relative to the parent slot, or to the entity if there is none.
    pub transform: Transform,
}

/// A slot with the number of its parent. The parent is kept outside [`Slot`], to which users have
/// `&mut` access, so that swapping two slots cannot create a cycle.
#[derive(Clone, Debug, PartialEq)]
struct Node<P> {
    slot: Slot<P>,
    parent: Option<u32>,
}

impl<P> Slots<P> {
    /// An empty set of slots.
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// The number of slots.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no slots.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The slot with this number, if there is one.
    pub fn get(&self, number: u32) -> Option<&Slot<P>> {
        Some(&self.0.get(&number)?.slot)
    }

    /// The slot with this number, for writing, if there is one.
    pub fn get_mut(&mut self, number: u32) -> Option<&mut Slot<P>> {
        Some(&mut self.0.get_mut(&number)?.slot)
    }

    /// Each slot with its number, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Slot<P>)> {
        self.0.iter().map(|(&number, node)| (number, &node.slot))
    }

    /// The number of the slot's parent. `None` if the slot is attached directly to the entity, or
    /// does not exist.
    pub fn parent(&self, number: u32) -> Option<u32> {
        self.0.get(&number)?.parent
    }

    /// Adds a slot without a parent, under the lowest free number, and returns that number. O(s).
    pub fn insert(&mut self, payload: P, transform: Transform) -> u32 {
        // The keys are sorted, so the first gap is where a key differs from its position.
        let number =
            self.0.keys().zip(0..).take_while(|&(&used, next)| used == next).count() as u32;
        self.0.insert(number, Node { slot: Slot { payload, transform }, parent: None });
        number
    }

    /// Removes and returns a slot. Its children pass to its parent, and their transforms stay
    /// unchanged. O(s).
    pub fn remove(&mut self, number: u32) -> Option<Slot<P>> {
        let removed = self.0.remove(&number)?;
        for child in self.0.values_mut().filter(|node| node.parent == Some(number)) {
            child.parent = removed.parent;
        }
        Some(removed.slot)
    }

    /// Attaches a slot to another slot, or directly to the entity if `parent` is `None`. The slot's
    /// transform stays unchanged. The time is proportional to the parent's depth.
    ///
    /// ```
    /// use stillframe::{Slots, Transform};
    ///
    /// let mut meshes = Slots::new();
    /// let turret = meshes.insert("turret", Transform::IDENTITY);
    /// let barrel = meshes.insert("barrel", Transform::IDENTITY);
    /// meshes.set_parent(barrel, Some(turret))?;
    /// assert!(meshes.set_parent(turret, Some(barrel)).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchSlot`] if either slot does not exist, and [`Error::SlotCycle`] if the parent
    /// is the slot itself or one of its descendants.
    pub fn set_parent(&mut self, number: u32, parent: Option<u32>) -> Result<(), Error> {
        if let Some(parent) = parent {
            self.get(parent).ok_or(Error::NoSuchSlot { slot: parent })?;
            if self.lineage(parent).any(|above| above == number) {
                return Err(Error::SlotCycle { slot: number, parent });
            }
        }
        self.0.get_mut(&number).ok_or(Error::NoSuchSlot { slot: number })?.parent = parent;
        Ok(())
    }

    /// The slot's own number, and then those of its ancestors, nearest first.
    fn lineage(&self, number: u32) -> impl Iterator<Item = u32> {
        successors(Some(number), |&number| self.parent(number))
    }
}

impl<P> Default for Slots<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: HoldsIds> HoldsIds for Slots<P> {
    fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId)) {
        self.0.values_mut().for_each(|node| node.slot.payload.visit_ids(visit));
    }
}

impl World {
    /// The world pose of one of the entity's [`Slots<P>`]. `None` if there is no such slot. The
    /// time is proportional to the depth of the entity plus the depth of the slot.
    pub fn slot_transform<P: Component>(&self, id: EntityId, slot: u32) -> Option<Affine> {
        let slots = self.get::<Slots<P>>(id)?;
        let mut path = Vec::from_iter(slots.lineage(slot)).into_iter().rev();
        path.try_fold(self.world_transform(id)?, |parent, number| {
            Some(parent * slots.get(number)?.transform.into())
        })
    }
}

/// Slots in serde's data model: a list of entries, whose parents are validated on reading.
#[cfg(feature = "serde")]
mod list {
    use std::collections::BTreeMap;

    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Error, Node, Slot, Slots, Transform};

    /// One slot as it is stored.
    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Entry<P> {
        number: u32,
        parent: Option<u32>,
        #[serde(default)]
        transform: Transform,
        payload: P,
    }

    impl<P: Serialize> Serialize for Slots<P> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.iter().map(|(&number, Node { slot, parent })| Entry {
                number,
                parent: *parent,
                transform: slot.transform,
                payload: &slot.payload,
            }))
        }
    }

    impl<'de, P: Deserialize<'de>> Deserialize<'de> for Slots<P> {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let mut slots = Self::new();
            for Entry { number, parent, transform, payload } in Vec::deserialize(deserializer)? {
                let node = Node { slot: Slot { payload, transform }, parent };
                if slots.0.insert(number, node).is_some() {
                    return Err(D::Error::custom(format!("slot {number} is listed twice")));
                }
            }
            slots.check_parents().map_err(D::Error::custom)?;
            Ok(slots)
        }
    }

    impl<P> Slots<P> {
        /// Checks that every parent exists, and that the parents form no cycle.
        ///
        /// It climbs from each slot towards the root, and stops at a slot that an earlier climb has
        /// already checked. So each slot is passed only once.
        fn check_parents(&self) -> Result<(), Error> {
            // For each slot that has been passed, the start of the first climb that reached it.
            let mut climbed_from = BTreeMap::new();
            for &start in self.0.keys() {
                let mut slot = start;
                while *climbed_from.entry(slot).or_insert(start) == start
                    && let Some(parent) = self.parent(slot)
                {
                    self.get(parent).ok_or(Error::NoSuchSlot { slot: parent })?;
                    // A climb that meets its own trail has gone round a cycle.
                    if climbed_from.get(&parent) == Some(&start) {
                        return Err(Error::SlotCycle { slot, parent });
                    }
                    slot = parent;
                }
            }
            Ok(())
        }
    }
}
