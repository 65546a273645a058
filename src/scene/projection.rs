//! [`Projection`]: the part of a world that one player may see, as a world of its own.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};

use crate::component::Component;
use crate::entity::ComponentTuple;
use crate::id::{EntityId, Key, WORLD};
use crate::state::{Link, State};
use crate::storage::{AnyColumn, AnyTree, BoxedValue, Events, Heard, Likeness, Mask};
use crate::world::{Draft, World};

/// Makes, from each version of a world, a smaller world that has only what one player may see.
///
/// Nothing is in it unless you show it. It holds no trace of the rest: not its ids, its free
/// indexes, its kinds, or the seed of its GUIDs. So it can be sent to the player as it is, with a
/// `PatchSender`. Entities keep their ids, and an id that a visible component holds is not hidden.
///
/// Each result shares its unchanged values with the one before, so keep one projection for each
/// player. An update takes time for the ids that you show, and for their values that were written.
///
/// ```
/// use stillframe::{Draft, Projection};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Position(i32);
/// #[derive(Clone, Debug, PartialEq)]
/// struct Orders(&'static str);
///
/// let mut world = Draft::new();
/// let [own, near, far] = [0, 3, 50].map(|x| world.spawn((Position(x), Orders("attack"))));
///
/// let seen = Projection::new().update(&world, |visible| {
///     visible.components::<(Position,)>([own, near]);
///     visible.components::<(Orders,)>([own]);
/// });
/// assert!(seen.has::<Orders>(own) && !seen.has::<Orders>(near) && !seen.contains(far));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Projection {
    /// The last world that was given, and what was made of it.
    source: World,
    result: World,
}

/// What is to be seen of one world. See [`Projection::update`].
pub struct Visible<'w> {
    world: &'w World,
    entities: Pages,
    components: BTreeMap<TypeId, Pages>,
    resources: BTreeMap<TypeId, BoxedValue>,
}

/// A set of keys, as the mask of each page by its number.
type Pages = BTreeMap<u64, Mask>;

impl Projection {
    /// A projection that has seen no world yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The part of `world` that `show` names. `world` may be any world, and the result depends only
    /// on it and on `show`, except in the ids that the result would issue.
    ///
    /// A visible entity has its GUID, and its parent if that is visible too. Otherwise it is a
    /// root, and its local transform is not adjusted.
    pub fn update(&mut self, world: &World, show: impl FnOnce(&mut Visible<'_>)) -> World {
        let mut visible = Visible {
            world,
            entities: Pages::new(),
            components: BTreeMap::new(),
            resources: BTreeMap::new(),
        };
        show(&mut visible);
        let mut draft = match self.result.id_policy() == world.id_policy() {
            true => self.result.draft(),
            false => World::builder().ids(world.id_policy()).build().draft(),
        };
        let older = self.source.state();
        let entered = visible.update_entities(&mut draft);
        visible.update_components(draft.state_mut(), older);
        visible.update_guids(draft.state_mut(), older, &entered);
        visible.update_hierarchy(draft.state_mut(), older, &entered);
        visible.update_resources(draft.state_mut());
        *self = Self { source: world.clone(), result: draft.finish() };
        self.result.clone()
    }
}

/// Saying what is visible.
impl Visible<'_> {
    /// Shows these entities, with their components of the types in the tuple `C`. An id that is not
    /// alive is skipped. It is quickest if the ids ascend, as those of a query do.
    pub fn components<C: ComponentTuple>(&mut self, ids: impl IntoIterator<Item = EntityId>) {
        let mut pages: Vec<(u64, Mask)> = Vec::new();
        for key in ids.into_iter().filter(|&id| self.world.contains(id)).map(EntityId::key) {
            match pages.last_mut() {
                Some((number, mask)) if *number == key.page() => mask.insert(key.offset()),
                _ => pages.push((key.page(), Mask::only(key.offset()))),
            }
        }
        let add_to = |all: &mut Pages| {
            for &(number, added) in &pages {
                let mask = all.entry(number).or_default();
                *mask = *mask | added;
            }
        };
        add_to(&mut self.entities);
        for component in C::types() {
            add_to(self.components.entry(component).or_default());
        }
    }

    /// Shows the resource of type `T`, if there is one.
    #[track_caller]
    pub fn resource<T: Component>(&mut self) {
        // This panics with advice if `T` is a query's term.
        if self.world.resource::<T>().is_some() {
            let shared = self.world.state().resources().by_id(TypeId::of::<T>());
            self.resources.extend(shared.map(|value| (TypeId::of::<T>(), value.clone())));
        }
    }

    /// Shows those of the world's [events](World::events) of type `E` that `is_seen` accepts, in
    /// place of any that an earlier call has shown.
    pub fn events<E: Component>(&mut self, mut is_seen: impl FnMut(&E) -> bool) {
        let seen = Vec::from_iter(self.world.events::<E>().filter(|event| is_seen(event)).cloned());
        let component = TypeId::of::<Events<E, Heard>>();
        match seen.is_empty() {
            true => self.resources.remove(&component),
            false => self.resources.insert(component, Events::<E, Heard>::boxed(seen)),
        };
    }
}

/// Bringing the last result up to date. `older` is the world from which that was made.
impl Visible<'_> {
    /// Despawns and inserts entities, and returns those that it has inserted.
    fn update_entities(&self, draft: &mut Draft) -> Vec<EntityId> {
        let source = self.world.state().roster().occupants();
        let shown = draft.state().roster().occupants();
        let mut left = Vec::new();
        let mut entered = Vec::new();
        for number in page_numbers(Some(shown), &self.entities) {
            let wanted = self.entities.get(&number).copied().unwrap_or_default();
            let [source, shown] = [source, shown].map(|occupants| occupants.page(number));
            let kept = wanted & !source.offsets_unlike(&shown);
            left.extend((shown.mask & !kept).keys(number).map(|key| shown.id(key)));
            entered.extend((wanted & !kept).keys(number).map(|key| source.id(key)));
        }
        let state = draft.state_mut();
        left.into_iter().for_each(|id| state.despawn_alone(id));
        for &id in &entered {
            state.insert(id, None).expect("the policy is the same, and the key is vacant");
        }
        entered
    }

    fn update_components(&self, state: &mut State, older: &State) {
        let held = state.columns().iter().map(|column| column.component().1);
        for component in BTreeSet::from_iter(held.chain(self.components.keys().copied())) {
            let [source, older] =
                [self.world.state(), older].map(|state| state.columns().by_id(component));
            let none = Pages::new();
            let pages = self.components.get(&component).unwrap_or(&none);
            let shown = state.columns().by_id(component).map(<dyn AnyColumn>::tree);
            for number in page_numbers(shown, pages) {
                let mask = |column: Option<&dyn AnyColumn>| {
                    column.map_or(Mask::EMPTY, |all| all.mask(number))
                };
                let wanted = pages.get(&number).copied().unwrap_or_default() & mask(source);
                let held = mask(state.columns().by_id(component));
                for key in (held & !wanted).keys(number) {
                    state.remove_at(key, component);
                }
                if let Some(source) = source.filter(|_| !wanted.is_empty()) {
                    let written = older.map_or(Mask::FULL, |older| {
                        source.offsets_unlike(older, number, Likeness::Shared)
                    });
                    state.take_values(source, number, wanted & (written | !held));
                }
            }
        }
    }

    fn update_guids(&self, state: &mut State, older: &State, entered: &[EntityId]) {
        let source = self.world.state().guids();
        let changed = source.column().as_any().keys_unlike(older.guids().column());
        let keys = changed.chain(entered.iter().map(|id| id.key()));
        let guids = keys
            .filter(|&key| self.is_shown(key))
            .map(|key| (key, source.column().get(key).copied()));
        state.restore_entities(&[], &Vec::from_iter(guids), None).expect("the GUIDs differ");
    }

    /// Sets the children anew under each visible entity whose children may have changed.
    fn update_hierarchy(&self, state: &mut State, older: &State, entered: &[EntityId]) {
        let source = self.world.state().hierarchy();
        let moved = source.links().as_any().keys_unlike(older.hierarchy().links());
        let mut parents = BTreeSet::from_iter(entered.iter().copied());
        for key in moved.chain(entered.iter().map(|id| id.key())) {
            let links = [source, older.hierarchy()].map(|hierarchy| hierarchy.links().get(key));
            parents.extend(links.into_iter().flatten().map(|link| link.parent));
        }
        parents.retain(|&parent| state.roster().contains(parent));
        // All become roots first, so that no cycle arises halfway through.
        for &parent in &parents {
            while let Some(child) = state.hierarchy().last_child(parent) {
                state.detach(child);
            }
        }
        for parent in parents {
            let mut previous = None;
            for child in source.children(parent).filter(|child| self.is_shown(child.key())) {
                state.attach(child, Link { parent, previous }).expect("it is a part of a forest");
                previous = Some(child);
            }
        }
    }

    fn update_resources(self, state: &mut State) {
        let held = Vec::from_iter(state.resources().values().map(BoxedValue::component_id));
        for component in held.into_iter().filter(|held| !self.resources.contains_key(held)) {
            state.resources_mut().put(component, None);
        }
        self.resources.into_values().for_each(|value| state.set_value(WORLD, value));
    }

    fn is_shown(&self, key: Key) -> bool {
        self.entities.get(&key.page()).is_some_and(|mask| mask.contains(key.offset()))
    }
}

/// The numbers of the pages in which a tree or `pages` has a key, in ascending order.
fn page_numbers(tree: Option<&dyn AnyTree>, pages: &Pages) -> Vec<u64> {
    let held = tree.into_iter().flat_map(<dyn AnyTree>::masks).map(|(number, _)| number);
    let mut numbers = Vec::from_iter(held.chain(pages.keys().copied()));
    numbers.sort();
    numbers.dedup();
    numbers
}

impl Debug for Visible<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Visible").finish_non_exhaustive()
    }
}
