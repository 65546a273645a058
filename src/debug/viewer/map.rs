//! The entities in a plane. An axis is a numeric field, or with the empty name for its component, a
//! coordinate of the world transform.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::parameters::Parameters;
use super::sight::Sight;
use crate::debug::fields::{is_number, number};
use crate::id::{EntityId, WORLD};
use crate::reflect::cbor::{Token, widen};
use crate::reflect::fields::{fields, full_name};
use crate::reflect::path::locate;
use crate::reflect::{Registry, Subject, Value, streams};
use crate::scene::Transform;
use crate::world::World;

/// A larger world is drawn by every nth entity.
const MAX_POINTS: usize = 20_000;
/// The axes are the numeric fields of so many entities, spread over the world, and of the first
/// that has each component.
const FIELD_SAMPLE: usize = 2000;
const COORDINATES: [&str; 3] = ["x", "y", "z"];

pub fn axes(sight: &Sight) -> Result<Json> {
    let registry = &sight.registry;
    let world = sight.world();
    let mut found = BTreeSet::new();
    if world.query::<&Transform>().next().is_some() {
        found.extend(COORDINATES.map(|axis| (String::new(), axis.to_owned())));
    }
    let whole = World::new().diff(world);
    let firsts = streams(registry, &whole)?.into_iter().filter_map(|mut stream| {
        stream.values.find_map(|(owner, ..)| (owner != WORLD).then_some(owner))
    });
    let mut shapes = HashSet::new();
    for id in world.ids().step_by(stride(world.len(), FIELD_SAMPLE)).chain(firsts) {
        let values = Subject::Id(id).values(registry, world)?;
        for value in values.iter().filter(|it| shapes.insert((it.name.clone(), shape(&it.bytes)))) {
            let numeric = fields(value.value()).into_iter().filter(|(_, it)| is_number(it));
            found.extend(numeric.map(|(path, _)| (value.name().to_owned(), path)));
        }
    }
    let axes = found.iter().map(|(component, path)| {
        let title =
            full_name(if component.is_empty() { "world position" } else { component }, path);
        json!({"component": component, "field": path, "title": title})
    });
    Ok(axes.collect())
}

/// An encoded value with 0 for each number. Values that are then the same have the same fields,
/// unless numbers are the keys of a map.
fn shape(value: &[u8]) -> Vec<u8> {
    let mut shape = Vec::with_capacity(value.len());
    for token in Token::all(value) {
        if token.is_number() { Token::Unsigned(0) } else { token }.write(&mut shape);
    }
    shape
}

/// As a tree of JSON, the points would take more memory than their world.
#[derive(Serialize)]
pub struct Points {
    points: Vec<Point>,
    /// Those of the run that it is compared with.
    others: Vec<Point>,
    stride: usize,
}

type Point = (String, f64, f64);

pub fn points(sight: &Sight, asked: &Parameters) -> Result<Points> {
    let axes = [["xComponent", "xField"], ["yComponent", "yField"]]
        .map(|it| it.map(|key| asked.text(key)));
    let registry = &sight.registry;
    let selected = asked.parse::<Subject>("entity").ok();
    let draw = |world: &World| {
        let placed = placed(registry, world, axes.map(|[component, _]| component));
        let stride = stride(placed.len(), MAX_POINTS);
        let selected = selected.and_then(|it| it.entity(world));
        let mut points = Vec::new();
        for (at, (id, position)) in placed.into_iter().enumerate() {
            if at % stride == 0 || selected == Some(id) {
                let [x, y] = axes.map(|axis| coordinate(registry, world, (id, position), axis));
                points.extend(x?.zip(y?).map(|(x, y)| (id.to_string(), x, y)));
            }
        }
        anyhow::Ok((points, stride))
    };
    let (points, stride) = draw(sight.world())?;
    let others = sight.other.as_ref().map(draw).transpose()?.unwrap_or_default().0;
    Ok(Points { points, others, stride })
}

/// Those that have both components, each with its world position if that is one of them. An entity
/// has a position if it or an ancestor has a transform.
fn placed(registry: &Registry, world: &World, components: [&str; 2]) -> Vec<(EntityId, [f32; 3])> {
    let has = |id, name: &str| name.is_empty() || registry.encodable(world, id, name).is_some();
    let [x, y] = components;
    if !components.contains(&"") {
        let owners = registry.owners(world, x).into_iter().filter(|&id| x == y || has(id, y));
        return owners.map(|id| (id, [0.0; 3])).collect();
    }
    let transforms = world.view::<Transform>();
    let mut carriers = HashSet::new();
    let positions = world.world_transforms().filter(|&(id, _)| {
        let is_carried = || world.parent(id).is_some_and(|parent| carriers.contains(&parent));
        let has_position = transforms.get(id).is_some() || is_carried();
        carriers.extend((has_position && world.children(id).next().is_some()).then_some(id));
        has_position
    });
    let positions = positions.filter(|&(id, _)| components.iter().all(|name| has(id, name)));
    positions.map(|(id, pose)| (id, pose.translation())).collect()
}

fn coordinate(
    registry: &Registry,
    world: &World,
    (id, position): (EntityId, [f32; 3]),
    [component, path]: [&str; 2],
) -> Result<Option<f64>> {
    let value = if component.is_empty() {
        let at = COORDINATES.iter().position(|&axis| axis == path);
        at.map(|at| Value::Float(widen(position[at])))
    } else {
        let bytes = Subject::Id(id).encoded(registry, world, component)?;
        bytes.and_then(|bytes| Some(Value::decode(&bytes[locate(&bytes, path).ok()?])))
    };
    Ok(value.as_ref().and_then(number))
}

fn stride(count: usize, most: usize) -> usize {
    count.div_ceil(most).max(1)
}
