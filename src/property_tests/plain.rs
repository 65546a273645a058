//! A world as plain maps, and the component types that the tests use.

use std::collections::BTreeMap;

use crate::id::Origin;
use crate::{Component, Entity, EntityId, Group, IdPolicy, Keep, Uuid, World};

/// A component type that stands for one of the ways in which values are stored.
pub trait Kind: Component {
    const INDEX: usize;

    fn of(n: u8) -> Self;
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Tag;
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Small(pub u8);
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Large(pub [[u64; 5]; 5]);
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Heap(pub Vec<u8>);

macro_rules! kinds {
    ($($index:literal $Kind:ident $make:expr;)*) => {$(
        impl Kind for $Kind {
            const INDEX: usize = $index;

            fn of(n: u8) -> Self {
                $make(n)
            }
        }
    )*};
}

kinds! {
    0 Tag |_| Tag;
    1 Small Small;
    2 Large |n: u8| Large([[u64::from(n); 5]; 5]);
    3 Heap |n| Heap(vec![n]);
}

/// Calls a generic function or method once for each kind.
macro_rules! each_kind {
    ($K:ident => $body:expr) => {
        each_kind!(@ $K, $body, Tag Small Large Heap)
    };
    (@ $K:ident, $body:expr, $($Kind:ident)*) => {{
        $({
            type $K = $crate::property_tests::plain::$Kind;
            $body;
        })*
    }};
}
pub(super) use each_kind;

/// An entity's components: for each kind, the number that the value was made of.
#[derive(Clone, Copy, Debug, Default)]
pub struct Row(pub [Option<u8>; 4]);

impl Row {
    pub fn get<K: Kind>(self) -> Option<K> {
        self.0[K::INDEX].map(K::of)
    }

    pub fn entity(self, id: EntityId) -> Entity {
        let mut entity = Entity::with_id(id);
        each_kind!(K => if let Some(value) = self.get::<K>() {
            entity = entity.set(value);
        });
        entity
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        self.get::<Tag>() == other.get::<Tag>() && self.0[1..] == other.0[1..]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub policy: IdPolicy,
    pub rows: BTreeMap<EntityId, Row>,
    pub resource: Option<u8>,
    pub guids: BTreeMap<EntityId, Uuid>,
    pub parents: BTreeMap<EntityId, EntityId>,
    /// No list is empty.
    pub children: BTreeMap<EntityId, Vec<EntityId>>,
    /// Every id that has been alive, in the order of arrival.
    pub seen: Vec<EntityId>,
    /// The latest generation that each spawned index has had.
    latest: BTreeMap<u64, u32>,
}

impl Model {
    pub fn new(policy: IdPolicy) -> Self {
        Self { policy, ..Self::default() }
    }

    /// What equality compares.
    pub fn content(&self) -> impl PartialEq {
        (&self.rows, self.resource, &self.guids, &self.children)
    }

    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        let bare = Entity::from_parts(id, self.guids.get(&id).copied(), Default::default());
        Some(bare.set_all(&self.rows.get(&id)?.entity(id)))
    }

    pub fn enter(&mut self, id: EntityId, row: Row) {
        assert!(self.rows.insert(id, row).is_none(), "{id} was alive already");
        self.seen.push(id);
        if id.origin() == Origin::Spawned {
            let latest = self.latest.entry(id.index()).or_default();
            *latest = id.generation().max(*latest);
        }
    }

    /// The living entity that has the id's place.
    pub fn occupant(&self, id: EntityId) -> Option<EntityId> {
        let (&first, _) = self.rows.range(id.key().id(0)..).next()?;
        (first.key() == id.key()).then_some(first)
    }

    /// The ids that the policy must issue next, if it takes the lowest free index.
    pub fn lowest_free(&self, group: Group) -> impl Iterator<Item = EntityId> {
        let (first, last) = self.policy.indexes().into_inner();
        let first = if self.policy == IdPolicy::Generational { group.first_index() } else { first };
        (first..=last).filter_map(|index| {
            let generation = self.latest.get(&index.into()).map_or(0, |latest| latest + 1);
            self.policy.id(index, generation).filter(|&id| self.occupant(id).is_none())
        })
    }

    /// An equal world that shares nothing with any other.
    pub fn rebuild(&self) -> World {
        World::builder().ids(self.policy).build().edit(|draft| {
            draft.extend(self.rows.keys().filter_map(|&id| self.entity(id)));
            for (&parent, children) in &self.children {
                children.iter().for_each(|&id| draft.attach(id, parent, Keep::Local).unwrap());
            }
            self.resource.into_iter().for_each(|n| draft.set_resource(Heap::of(n)));
        })
    }
}
