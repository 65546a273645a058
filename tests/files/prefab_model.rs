//! Prefabs against a plain model, under random edits, copies, undos and merges.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use stillframe::{Draft, EntityId, Format, History, Registry, World};

/// Each entity has its number, and a point. The root is number 0, and all parts are its children.
type Number = u32;
type Point = BTreeMap<String, u8>;
type Points = BTreeMap<Number, Point>;

const AXES: [&str; 2] = ["x", "y"];

fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Number>("number").unwrap();
    registry.register::<Point>("point").unwrap();
    registry
}

fn origin() -> Point {
    AXES.map(|axis| (axis.to_owned(), 0)).into()
}

#[derive(Clone, Default)]
struct ModelInstance {
    overrides: BTreeMap<(Number, String), u8>,
    removed: BTreeSet<Number>,
    /// The last points of the parts that the prefab has lost, and that the instance has kept.
    orphans: Points,
    /// The points of the copies of its parts.
    additions: Vec<Point>,
}

impl ModelInstance {
    /// The points that it would have without its overrides.
    fn inherited(&self, prefab: &Points) -> Points {
        let mut points = self.orphans.clone();
        points.extend(prefab.clone());
        points.retain(|number, _| !self.removed.contains(number));
        points
    }

    fn points(&self, prefab: &Points) -> Points {
        let mut points = self.inherited(prefab);
        for ((number, axis), &value) in &self.overrides {
            points.get_mut(number).unwrap().insert(axis.clone(), value);
        }
        points
    }

    fn follow(&mut self, old: &Points, new: &Points) {
        self.orphans = self.inherited(old);
        let is_overridden = |number| self.overrides.keys().any(|(other, _)| *other == number);
        self.orphans.retain(|&number, _| !new.contains_key(&number) && is_overridden(number));
    }
}

/// A level with its model.
#[derive(Clone)]
struct Level {
    draft: Draft,
    prefab: Points,
    instances: BTreeMap<EntityId, ModelInstance>,
}

/// A random action: its kind, two choices, and a value.
type Action = (u8, Index, Index, u8);

/// The entities below `root`, and `root` itself, by their numbers. A copy of a part has none.
fn numbered(world: &World, root: EntityId) -> BTreeMap<Number, EntityId> {
    let all = Vec::from_iter(world.subtree(root).filter_map(|id| Some((*world.get(id)?, id))));
    let by_number = BTreeMap::from_iter(all.iter().copied());
    assert_eq!(by_number.len(), all.len(), "a part is doubled");
    by_number
}

fn points(world: &World, root: EntityId) -> Points {
    let point = |(number, id)| (number, world.get::<Point>(id).unwrap().clone());
    numbered(world, root).into_iter().map(point).collect()
}

fn root_of(prefab: &World) -> EntityId {
    prefab.roots().next().unwrap()
}

impl Level {
    fn new() -> Self {
        let mut prefab = Draft::new();
        let root = prefab.spawn((0 as Number, origin()));
        prefab.spawn_child(root, (1 as Number, origin())).unwrap();
        let draft = History::new(World::new()).current().draft();
        let mut level = Self { draft, prefab: Points::new(), instances: BTreeMap::new() };
        level.set_prefab(&prefab);
        level.instantiate();
        level
    }

    fn stored_prefab(&self) -> Draft {
        registry().prefab(&self.draft, "it").unwrap().draft()
    }

    fn set_prefab(&mut self, prefab: &World) {
        registry().set_prefab(&mut self.draft, "it", prefab).unwrap();
        self.expect_prefab(points(prefab, root_of(prefab)));
    }

    fn expect_prefab(&mut self, new: Points) {
        self.instances.values_mut().for_each(|instance| instance.follow(&self.prefab, &new));
        self.prefab = new;
    }

    fn instantiate(&mut self) {
        let root = registry().instantiate(&mut self.draft, "it").unwrap();
        self.instances.insert(root, ModelInstance::default());
    }

    /// Copies an instance from another state of the level, and lets it catch up.
    fn paste(&mut self, source: &Self, which: Index) {
        let (&root, model) = *which.get(&Vec::from_iter(&source.instances));
        let holders = registry().id_holders();
        let copied =
            self.draft.copy_from_version(&source.draft, source.draft.subtree(root), &holders);
        let mut model = model.clone();
        model.follow(&source.prefab, &self.prefab);
        self.instances.insert(copied.unwrap().ids[&root], model);
        self.set_prefab(&self.stored_prefab());
    }

    fn edit_instance(&mut self, (kind, which, part, value): Action) {
        let root = *which.get(&Vec::from_iter(self.instances.keys().copied()));
        let model = self.instances.get_mut(&root).unwrap();
        let (number, id) = *part.get(&Vec::from_iter(numbered(&self.draft, root)));
        match kind % 8 {
            0 if number > 0 => {
                self.draft.despawn(id).unwrap();
                model.overrides.retain(|(other, _), _| *other != number);
                // The prefab no longer has an orphan, so there is nothing to override.
                if model.orphans.remove(&number).is_none() {
                    model.removed.insert(number);
                }
            }
            1 if number > 0 => {
                let copy = self.draft.copy([id], &registry().id_holders()).unwrap().ids[&id];
                self.draft.remove::<Number>(copy).unwrap();
                model.additions.push(self.draft.get::<Point>(copy).unwrap().clone());
            }
            2 => {
                registry().revert(&mut self.draft, root, |_| true).unwrap();
                *model = ModelInstance::default();
            }
            3 => self.instantiate(),
            // To set a field to the value that it inherits is no override.
            _ => {
                let axis = AXES[usize::from(kind % 2)].to_owned();
                if model.inherited(&self.prefab)[&number][&axis] != value {
                    self.draft.get_mut::<Point>(id).unwrap().insert(axis.clone(), value);
                    model.overrides.insert((number, axis), value);
                }
            }
        }
    }

    /// Merges a fork in which the prefab has changed with one in which the instances have, and in
    /// which the prefab's root has moved along y.
    fn merge(&mut self, actions: &[Action], numbers: &mut Number, swaps_sides: bool) {
        let base = self.draft.snapshot();
        let mut prefab = self.stored_prefab();
        for &(kind, a, b, value) in actions {
            edit_prefab(&mut prefab, (kind & !1, a, b, value), numbers);
        }
        let updated = base.edit(|draft| registry().set_prefab(draft, "it", &prefab).unwrap());

        actions.iter().for_each(|&action| self.edit_instance(action));
        let mut moved = self.stored_prefab();
        for version in [&mut moved, &mut prefab] {
            version.get_mut::<Point>(root_of(version)).unwrap().insert("y".into(), actions[0].3);
        }
        self.set_prefab(&moved);

        let mut sides = [&updated, &*self.draft];
        if swaps_sides {
            sides.reverse();
        }
        self.draft = registry().merge(&base, sides[0], sides[1]).unwrap().draft();
        self.expect_prefab(points(&prefab, root_of(&prefab)));
    }

    fn check(&self) {
        let prefab = self.stored_prefab();
        assert_eq!(points(&prefab, root_of(&prefab)), self.prefab);
        assert!(self.draft.roots().eq(self.instances.keys().copied()));
        for (&root, model) in &self.instances {
            assert_eq!(points(&self.draft, root), model.points(&self.prefab));
            let copies = self.draft.children(root).filter(|&id| !self.draft.has::<Number>(id));
            let mut copies = Vec::from_iter(copies.map(|id| self.draft.get::<Point>(id).unwrap()));
            let mut additions = Vec::from_iter(&model.additions);
            copies.sort();
            additions.sort();
            assert_eq!(copies, additions);

            let is_in_prefab = |number: &&Number| self.prefab.contains_key(number);
            let fields =
                model.overrides.keys().map(|(number, _)| number).filter(is_in_prefab).count();
            let removed = model.removed.iter().filter(is_in_prefab).count();
            let listed = registry().overrides(&self.draft, root).unwrap();
            assert_eq!(
                listed.len(),
                fields + removed + model.orphans.len() + additions.len(),
                "{listed:?}"
            );
        }
    }
}

/// An even `kind` never changes y. `numbers` counts the parts that have been made.
fn edit_prefab(prefab: &mut Draft, (kind, _, part, value): Action, numbers: &mut Number) {
    let root = root_of(prefab);
    let id = *part.get(&Vec::from_iter(prefab.subtree(root)));
    match kind % 8 {
        0 => {
            *numbers += 1;
            prefab.spawn_child(root, (*numbers, origin())).unwrap();
        }
        2 if id != root => prefab.despawn(id).unwrap(),
        _ => {
            _ = prefab
                .get_mut::<Point>(id)
                .unwrap()
                .insert(AXES[usize::from(kind % 2)].into(), value);
        }
    }
}

fn action() -> impl Strategy<Value = Action> {
    // So few values that the prefab often passes through that of an override.
    (any::<u8>(), any::<Index>(), any::<Index>(), 0..3_u8)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(30),
        failure_persistence: None,
        cases: ProptestConfig::default().cases / 4,
        ..ProptestConfig::default()
    })]

    #[test]
    fn instances_match_a_plain_model(steps in vec((0..12_u8, vec(action(), 1..4)), 1..25)) {
        let mut level = Level::new();
        let mut past = vec![level.clone()];
        let mut numbers = 1;
        for (kind, actions) in steps {
            let (coin, which, other, _) = actions[0];
            let earlier = which.get(&past);
            match kind {
                0..3 => actions.iter().for_each(|&action| level.edit_instance(action)),
                3..6 => {
                    let mut prefab = level.stored_prefab();
                    actions.iter().for_each(|&action| edit_prefab(&mut prefab, action, &mut numbers));
                    level.set_prefab(&prefab);
                }
                // An undo or a redo of the prefab alone, and then of the whole level.
                6 | 7 => level.set_prefab(&earlier.stored_prefab()),
                8 => level = earlier.clone(),
                9 => level.paste(earlier, other),
                10 => level.merge(&actions, &mut numbers, coin > 127),
                _ => {
                    let file = registry().encode(&level.draft, Format::Json).unwrap();
                    level.draft = History::new(registry().decode(&file).unwrap()).current().draft();
                }
            }
            level.check();
            past.push(level.clone());
        }
    }
}
