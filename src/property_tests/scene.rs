//! Random edits of GUIDs and the hierarchy.

use std::iter::successors;

use proptest::prelude::*;
use proptest::sample::Index;

use super::plain::Model;
use super::session::Session;
use crate::{EntityId, IdHolders, Keep, Place, Uuid, World};

#[derive(Clone, Debug)]
pub enum SceneAction {
    /// Attaches so many entities in turn, at one of the four kinds of place.
    Attach(Index, usize, u8, Index),
    Detach(Index),
    DespawnAlone(Index),
    EnsureGuid(Index),
    SetGuid(Index, u8),
    CopySubtree(Index),
}

pub fn scene_action() -> impl Strategy<Value = SceneAction> {
    let pick = any::<Index>;
    let count = prop_oneof![1..4_usize, 1..150_usize];
    prop_oneof![
        6 => (pick(), count, 0..4_u8, pick()).prop_map(|(a, n, p, b)| SceneAction::Attach(a, n, p, b)),
        1 => pick().prop_map(SceneAction::Detach),
        1 => pick().prop_map(SceneAction::DespawnAlone),
        1 => pick().prop_map(SceneAction::EnsureGuid),
        2 => (pick(), 0..3_u8).prop_map(|(id, n)| SceneAction::SetGuid(id, n)),
        1 => pick().prop_map(SceneAction::CopySubtree),
    ]
}

impl Model {
    pub fn children(&self, id: EntityId) -> &[EntityId] {
        self.children.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn subtree(&self, id: EntityId) -> Vec<EntityId> {
        let below = self.children(id).iter().flat_map(|&child| self.subtree(child));
        [id].into_iter().chain(below).collect()
    }

    pub fn despawn(&mut self, id: EntityId) {
        for id in self.subtree(id) {
            self.unlink(id);
            self.rows.remove(&id);
            self.guids.remove(&id);
        }
    }

    pub fn assert_scene(&self, world: &World) {
        for &id in &self.seen {
            assert_eq!(world.guid(id), self.guids.get(&id).copied());
            assert!(world.children(id).eq(self.children(id).iter().copied()));
            assert!(world.ancestors(id).eq(self.lineage(id).skip(1)));
        }
        assert!(self.guids.iter().all(|(&id, &guid)| world.find_guid(guid) == Some(id)));
        let roots = self.rows.keys().filter(|id| !self.parents.contains_key(id));
        let walk = world.roots().flat_map(|root| world.subtree(root));
        assert!(walk.eq(roots.flat_map(|&root| self.subtree(root))));
    }

    fn lineage(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        successors(Some(id), |id| self.parents.get(id).copied())
    }

    /// The entity's parent, and its position among the children.
    fn place(&self, id: EntityId) -> Option<(EntityId, usize)> {
        let parent = *self.parents.get(&id)?;
        Some((parent, self.children(parent).iter().position(|&child| child == id)?))
    }

    fn link(&mut self, id: EntityId, (parent, at): (EntityId, usize)) {
        self.children.entry(parent).or_default().insert(at, id);
        self.parents.insert(id, parent);
    }

    fn unlink(&mut self, id: EntityId) {
        if let Some(parent) = self.parents.remove(&id) {
            let mut siblings = self.children.remove(&parent).unwrap();
            siblings.retain(|&child| child != id);
            self.children.extend((!siblings.is_empty()).then_some((parent, siblings)));
        }
    }

    /// Tells whether the move is allowed.
    fn attach(&mut self, id: EntityId, place: Place) -> bool {
        let resolve = |model: &Self| match place {
            Place::FirstIn(parent) => Some((parent, 0)),
            Place::LastIn(parent) => Some((parent, model.children(parent).len())),
            Place::Before(sibling) => model.place(sibling),
            Place::After(sibling) => model.place(sibling).map(|(parent, at)| (parent, at + 1)),
        };
        let allowed = resolve(self).is_some_and(|(parent, _)| {
            [id, parent].iter().all(|id| self.rows.contains_key(id))
                && self.lineage(parent).all(|above| above != id)
        });
        if allowed && ![Place::Before(id), Place::After(id)].contains(&place) {
            self.unlink(id);
            self.link(id, resolve(self).unwrap());
        }
        allowed
    }
}

impl Session {
    pub fn apply_to_scene(&mut self, action: &SceneAction) {
        match *action {
            SceneAction::Attach(first, count, kind, anchor) => {
                for step in 0..count {
                    let id = self.pick(first, step);
                    let anchor = self.pick(anchor, step / 5);
                    let places = [Place::FirstIn, Place::LastIn, Place::Before, Place::After];
                    let place = places[(usize::from(kind) + step) % 4](anchor);
                    let result = self.draft.attach_at(id, place, Keep::Local);
                    assert_eq!(result.is_ok(), self.model.attach(id, place));
                }
            }
            SceneAction::Detach(id) => {
                let id = self.pick(id, 0);
                assert_eq!(self.draft.detach(id, Keep::World), self.row(id).map(drop));
                self.model.unlink(id);
            }
            SceneAction::DespawnAlone(id) => {
                let id = self.pick(id, 0);
                assert_eq!(self.draft.despawn_keeping_children(id), self.row(id).map(drop));
                for child in self.model.children(id).to_vec() {
                    self.model.unlink(child);
                    self.model.attach(child, Place::Before(id));
                }
                self.model.despawn(id);
            }
            SceneAction::EnsureGuid(id) => {
                let id = self.pick(id, 0);
                if let Ok(guid) = self.draft.ensure_guid(id) {
                    assert_eq!(*self.model.guids.entry(id).or_insert(guid), guid);
                }
            }
            SceneAction::SetGuid(id, n) => {
                let id = self.pick(id, 0);
                let guid = Uuid::from_u128(n.into());
                let free =
                    self.model.guids.iter().all(|(&other, &held)| held != guid || other == id);
                assert_eq!(self.draft.set_guid(id, guid).is_ok(), free && self.row(id).is_ok());
                if free && self.row(id).is_ok() {
                    self.model.guids.insert(id, guid);
                }
            }
            SceneAction::CopySubtree(id) => self.copy_subtree(self.pick(id, 0)),
        }
    }

    fn copy_subtree(&mut self, root: EntityId) {
        let originals = self.model.subtree(root);
        let copied = self.draft.copy(originals.clone(), &IdHolders::new());
        assert_eq!(copied.is_ok(), self.row(root).is_ok());
        let Ok(copied) = copied else { return };
        for original in originals {
            let id = copied.ids[&original];
            self.model.enter(id, self.model.rows[&original]);
            if self.model.guids.contains_key(&original) {
                self.model.guids.insert(id, self.draft.guid(id).unwrap());
            }
            if let Some(parent) = self.model.parents.get(&original) {
                self.model.attach(id, Place::LastIn(*copied.ids.get(parent).unwrap_or(parent)));
            }
        }
    }
}
