//! The answers for the map, which draws the entities as points in a plane.
//!
//! Each *axis* of the map is a numeric field, named by its component and its path. The empty
//! component name stands for the entity's position in the world, with the paths `x`, `y` and `z`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Parameters;
use super::viewed_tick::ViewedTick;
use crate::debug::fields::as_float;
use crate::id::{EntityId, WORLD};
use crate::reflect::cbor::{Token, widen};
use crate::reflect::fields::{fields, full_name};
use crate::reflect::path::locate;
use crate::reflect::{Registry, Subject, Value};
use crate::scene::Transform;
use crate::world::World;

/// About the most points that are sent for one world, so that a step stays quick. Of a larger
/// world, only every nth entity is drawn.
const MAX_POINTS: usize = 20_000;
/// How many entities are sampled for numeric fields. Encoding all of a large world would take too
/// long at each step.
const SAMPLE_SIZE: usize = 2000;
/// The paths of the world position.
const COORDINATES: [&str; 3] = ["x", "y", "z"];

/// Lists the fields that can be an axis. They are the numeric fields of an evenly spread sample of
/// the entities, and of the first entity that has each component.
pub fn axes(viewed: &ViewedTick) -> Result<Json> {
    let ViewedTick { registry, world, .. } = viewed;
    let mut axes = BTreeSet::new();
    if world.query::<&Transform>().next().is_some() {
        axes.extend(COORDINATES.map(|path| (String::new(), path.to_owned())));
    }
    let mut seen_shapes = HashSet::new();
    let sample = world.ids().step_by(stride(world.len(), SAMPLE_SIZE));
    // The sample may miss a rare component, so add one owner of each.
    for id in sample.chain(first_owners(world)) {
        for value in Subject::Id(id).values(registry, world)? {
            // Decoding is slow, so skip a value whose fields have been listed already.
            if seen_shapes.insert((value.name.clone(), shape(&value.bytes))) {
                let mut fields = fields(value.value());
                fields.retain(|(_, field)| as_float(field).is_some());
                axes.extend(fields.into_iter().map(|(path, _)| (value.name().to_owned(), path)));
            }
        }
    }
    let axes = axes.iter().map(|(component, path)| {
        let shown_name = if component.is_empty() { "world position" } else { component };
        json!({"component": component, "field": path, "title": full_name(shown_name, path)})
    });
    Ok(axes.collect())
}

/// For each component type and each unknown name, the first entity that has such a value.
fn first_owners(world: &World) -> impl Iterator<Item = EntityId> {
    let state = world.state();
    let typed = state.columns().iter().filter_map(|column| column.tree().keys().next());
    let mut by_unknown_name = BTreeMap::new();
    // Unknown resources lie in a page of their own, where no entity does.
    for number in state.unknown().page_numbers().filter(|&number| number != WORLD.key().page()) {
        for (name, sheet) in state.unknown().sheets(number) {
            by_unknown_name.entry(name).or_insert_with(|| sheet.mask().keys(number).next());
        }
    }
    let keys = typed.chain(by_unknown_name.into_values().flatten());
    keys.filter_map(|key| state.roster().occupant(key))
}

/// Copies an encoded value, with each number replaced by 0. Values of the same shape have the same
/// fields, unless they contain a map whose keys are numbers.
fn shape(value: &[u8]) -> Vec<u8> {
    let mut shape = Vec::with_capacity(value.len());
    for token in Token::all(value) {
        let blanked = if token.is_number() { Token::Unsigned(0) } else { token };
        blanked.write(&mut shape);
    }
    shape
}

/// The points of the map. They are serialized directly, since as a [`Json`] tree they would take
/// more memory than their world.
#[derive(Serialize)]
pub struct Points {
    points: Vec<Point>,
    /// The points of the run that is compared with this one, if there is one.
    others: Vec<Point>,
    /// `points` has one in this many of the entities.
    stride: usize,
}

/// An entity's id, and its coordinates on the horizontal and the vertical axis.
type Point = (String, f64, f64);

/// The entities that have a finite number on both of the chosen axes. The selected `entity` is
/// included even where the others are thinned out.
pub fn points(viewed: &ViewedTick, parameters: &Parameters) -> Result<Points> {
    let axes = [["xComponent", "xField"], ["yComponent", "yField"]]
        .map(|names| names.map(|name| parameters.text(name)));
    let registry = &viewed.registry;
    let selected = parameters.parse::<Subject>("entity").ok();
    let points_and_stride = |world: &World| {
        let candidates = candidates(registry, world, axes.map(|[component, _]| component));
        let stride = stride(candidates.len(), MAX_POINTS);
        let selected = selected.and_then(|subject| subject.entity(world));
        let mut points = Vec::new();
        for (index, (id, position)) in candidates.into_iter().enumerate() {
            if index % stride == 0 || selected == Some(id) {
                let [x, y] = axes.map(|axis| coordinate(registry, world, id, position, axis));
                points.extend(x?.zip(y?).map(|(x, y)| (id.to_string(), x, y)));
            }
        }
        anyhow::Ok((points, stride))
    };
    let (points, stride) = points_and_stride(&viewed.world)?;
    let (others, _) = viewed.other.as_ref().map(points_and_stride).transpose()?.unwrap_or_default();
    Ok(Points { points, others, stride })
}

/// The entities that have the components of both axes, each with its world position. If neither
/// axis is the world position, the positions are not computed, and are zero.
fn candidates(registry: &Registry, world: &World, [x, y]: [&str; 2]) -> Vec<(EntityId, [f32; 3])> {
    let has = |id, name: &str| name.is_empty() || registry.encodable(world, id, name).is_some();
    if !x.is_empty() && !y.is_empty() {
        let owners = registry.owners(world, x).into_iter().filter(|&id| x == y || has(id, y));
        return owners.map(|id| (id, [0.0; 3])).collect();
    }
    // An entity has a position only if it or an ancestor has a transform. Parents are visited
    // before their children, so it is enough to remember the parents that have a position.
    let transforms = world.view::<Transform>();
    let mut positioned_parents = HashSet::new();
    let mut candidates = Vec::new();
    for (id, pose) in world.world_transforms() {
        let inherits = || world.parent(id).is_some_and(|id| positioned_parents.contains(&id));
        if transforms.get(id).is_some() || inherits() {
            if world.children(id).next().is_some() {
                positioned_parents.insert(id);
            }
            if has(id, x) && has(id, y) {
                candidates.push((id, pose.translation()));
            }
        }
    }
    candidates
}

/// An entity's value on one axis, or `None` if that is missing or is not a finite number.
/// `position` is the entity's world position, which is used only if `component` is empty.
fn coordinate(
    registry: &Registry,
    world: &World,
    id: EntityId,
    position: [f32; 3],
    [component, path]: [&str; 2],
) -> Result<Option<f64>> {
    let number = if component.is_empty() {
        COORDINATES.iter().position(|&name| name == path).map(|index| widen(position[index]))
    } else {
        let bytes = Subject::Id(id).encoded(registry, world, component)?;
        bytes.and_then(|bytes| as_float(&Value::decode(&bytes[locate(&bytes, path).ok()?])))
    };
    Ok(number.filter(|number| number.is_finite()))
}

/// The smallest step that picks at most `most` out of `count` items.
fn stride(count: usize, most: usize) -> usize {
    count.div_ceil(most).max(1)
}
