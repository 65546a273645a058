//! Defining prefabs, and making instances of them.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use twox_hash::XxHash3_128;

use super::follow::Update;
use super::template::Template;
use crate::files::Format;
use crate::id::EntityId;
use crate::reflect::reserved::{Edit, Unsettled};
use crate::reflect::{FileErrorKind, Registry, Result, invalid};
use crate::scene::{Instance, Prefab, Prefabs, Save};
use crate::world::{Draft, World};

/// Each prefab has a copy of those within it.
const MOST_NESTING: usize = 32;

impl Registry {
    /// Gives a world a prefab under a name, or a new version of it. `prefab` is a world with one
    /// root. Its entities are told by their ids, or their GUIDs if those are random, so make each
    /// version by editing the one before.
    ///
    /// Each instance then takes every field, component and child that it has not
    /// [overridden](Self::overrides). So do the instances within the world's other prefabs, and
    /// theirs in turn. For each instance it costs a look-up per entity, and what has changed.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Transform};
    ///
    /// let (registry, mut lamp, mut level) = (Registry::new(), Draft::new(), Draft::new());
    /// let base = lamp.spawn((Transform::IDENTITY,));
    /// registry.set_prefab(&mut level, "lamp", &lamp)?;
    /// let placed = registry.instantiate(&mut level, "lamp")?;
    /// level.get_mut::<Transform>(placed).unwrap().translation = [5.0, 0.0, 0.0];
    ///
    /// lamp.get_mut::<Transform>(base).unwrap().scale = [2.0; 3];
    /// lamp.spawn_child(base, (Transform::IDENTITY,))?;
    /// registry.set_prefab(&mut level, "lamp", &lamp)?;
    ///
    /// let pose = level.get::<Transform>(placed).unwrap();
    /// assert_eq!((pose.translation[0], pose.scale[0], level.len()), (5.0, 2.0, 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`FileErrorKind::Invalid`] unless the prefab has one root, which is no new parent of its old
    /// one, if it would contain itself, or while a merge has left conflicts over prefabs. Those of
    /// [`encode`](Self::encode), and if the ids run out. Nothing changes then.
    pub fn set_prefab(&self, draft: &mut Draft, name: &str, prefab: &World) -> Result<()> {
        self.check_settled(draft)?;
        draft.try_edit(|draft| {
            self.define(draft, name, prefab)?;
            self.define_within_others(draft, name, prefab, 0)
        })
    }

    /// The latest version of a prefab, for editing it. It costs a load.
    ///
    /// # Errors
    ///
    /// [`FileErrorKind::Missing`] if there is none by that name, and those of
    /// [`decode`](Self::decode).
    pub fn prefab(&self, world: &World, name: &str) -> Result<World> {
        let instance = latest(world, name)?;
        let save = world.resource::<Prefabs>().and_then(|all| all.save(&instance));
        self.decode(
            &save
                .ok_or_else(|| invalid(format!("the prefab {name:?} lacks its latest version")))?
                .0,
        )
    }

    /// Spawns a copy of a prefab that will follow it, and returns its root. That has an
    /// [`Instance`]. It costs a load of the prefab, so for many, [`copy`](Draft::copy) the first.
    ///
    /// ```
    /// use stillframe::Draft;
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let (mut imp, mut level) = (Draft::new(), Draft::new());
    /// imp.spawn((7_u32,));
    /// registry.set_prefab(&mut level, "imp", &imp)?;
    /// let first = registry.instantiate(&mut level, "imp")?;
    /// assert_eq!(level.get(first), Some(&7_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`prefab`](Self::prefab), and if the ids run out. Nothing changes then.
    pub fn instantiate(&self, draft: &mut Draft, name: &str) -> Result<EntityId> {
        let instance = latest(draft, name)?;
        let template = Template::followed_by(self, draft, &instance)?;
        draft.try_edit(|draft| {
            let root = template.spawn_root(draft, instance)?;
            Update::new(self, &Template::empty(), &template).apply(draft, root).map(|()| root)
        })
    }

    /// Following forgets the older versions, which the other side of a conflict may still name.
    fn check_settled(&self, world: &World) -> Result<()> {
        let choices = world.resource::<Unsettled>().into_iter().flat_map(|it| &it.0);
        let is_of_a_prefab = |edit: &Edit| {
            let Edit::Set { component, .. } = edit else { return false };
            let ties = [TypeId::of::<Instance>(), TypeId::of::<Prefabs>()];
            self.entry(component).is_some_and(|entry| ties.contains(&entry.component))
        };
        if choices.flat_map(|it| it.ours.iter().chain(&it.theirs)).any(is_of_a_prefab) {
            return Err(invalid(
                "a merge has left conflicts over prefabs: settle them with `stillframe resolve` first",
            ));
        }
        Ok(())
    }

    /// Stores a version, and has the draft's own instances follow it.
    fn define(&self, draft: &mut Draft, name: &str, prefab: &World) -> Result<()> {
        let (prefab, holds) = without_unused_prefabs(prefab);
        if holds.contains(name) {
            return Err(invalid(format!("the prefab {name:?} would contain itself")));
        }
        let save = self.encode(&prefab, Format::Binary)?;
        let version = format!("{:016x}", XxHash3_128::oneshot(&save) as u64);
        // As it will be read later, without what is transient.
        let new = Template::new(self, name, &self.decode(&save)?)?;

        let mut all = draft.resource::<Prefabs>().cloned().unwrap_or_default();
        let mut behind = BTreeMap::<String, Vec<EntityId>>::new();
        // An instance follows a version that the world has, so a new prefab has none.
        if all.get(name).is_some() {
            for (id, it) in draft.query::<(EntityId, &Instance)>() {
                if it.prefab == name && it.version != version {
                    behind.entry(it.version.clone()).or_default().push(id);
                }
            }
        }
        let instance = |version: &str| Instance { prefab: name.into(), version: version.into() };
        for (old, roots) in behind {
            let old = Template::followed_by(self, draft, &instance(&old))?;
            if old.roles.get(&new.root).is_some_and(Option::is_some)
                || new.roles.get(&old.root).is_some_and(Option::is_some)
            {
                let cause = "has another root than its instances have followed: give it a new name";
                return Err(invalid(format!("the prefab {name:?} {cause}")));
            }
            let update = Update::new(self, &old, &new);
            for root in roots {
                update.apply(draft, root)?;
                draft.set(root, instance(&version)).map_err(invalid)?;
            }
        }
        let versions = [(version.clone(), Save(save.into()))].into();
        all.insert(name.into(), Prefab { latest: version, holds, versions });
        draft.set_resource(all);
        Ok(())
    }

    fn define_within_others(
        &self,
        draft: &mut Draft,
        name: &str,
        prefab: &World,
        depth: usize,
    ) -> Result<()> {
        if depth > MOST_NESTING {
            return Err(
                FileErrorKind::Limit.because(format!("prefabs nest over {MOST_NESTING} deep"))
            );
        }
        for outer in draft.resource::<Prefabs>().map_or(Vec::new(), |all| all.holders_of(name)) {
            let mut inner = self.prefab(draft, &outer)?.draft();
            if inner.prefab_names().any(|it| it == name) {
                self.define(&mut inner, name, prefab)?;
            }
            self.define_within_others(&mut inner, name, prefab, depth + 1)?;
            self.define(draft, &outer, &inner)?;
        }
        Ok(())
    }
}

/// What a new instance has.
fn latest(world: &World, name: &str) -> Result<Instance> {
    let prefab = world.resource::<Prefabs>().and_then(|all| all.get(name));
    let lacking = || {
        FileErrorKind::Missing
            .because(format!("there is no prefab {name:?}: call `set_prefab` first"))
    };
    Ok(Instance { prefab: name.into(), version: prefab.ok_or_else(lacking)?.latest.clone() })
}

/// Also gives the names of the prefabs that it does use, at any depth.
fn without_unused_prefabs(world: &World) -> (World, BTreeSet<String>) {
    let mut names = BTreeSet::from_iter(world.query::<&Instance>().map(|it| it.prefab.clone()));
    let world = world.edit(|draft| {
        if let Some(all) = draft.resource_mut::<Prefabs>() {
            let stored = |name: &String| Some((name.clone(), all.get(name)?.clone()));
            let used = Vec::from_iter(names.iter().filter_map(stored));
            names.extend(used.iter().flat_map(|(_, prefab)| prefab.holds.iter().cloned()));
            *all = used.into_iter().collect();
        }
    });
    (world, names)
}
