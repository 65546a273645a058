//! What the page asks for. `assets/api.js` has the shapes of the answers.
//!
//! Ticks and values travel as text, since a number in JavaScript has only 53 bits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use serde_json::{Value as Json, json};

use super::worlds::{Around, Worlds};
use crate::debug::{Source, questions};
use crate::files::Ending;
use crate::id::EntityId;
use crate::reflect::fields::{field, fields, full_name, number};
use crate::reflect::{Registry, Subject, Value};
use crate::scene::Transform;
use crate::world::World;

/// A larger world is drawn by every nth entity.
const MAX_POINTS: usize = 20_000;
/// The map offers the numeric fields of so many entities, spread over the world.
const FIELD_SAMPLE: usize = 2000;
const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(serde::Deserialize)]
#[serde(transparent)]
pub struct Parameters(HashMap<String, String>);

impl Parameters {
    fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn parse<T: FromStr>(&self, name: &str) -> Result<T> {
        self.text(name)
            .parse()
            .ok()
            .with_context(|| format!("{:?} is not a valid {name}", self.text(name)))
    }
}

type Open = dyn Fn() -> Result<Source> + Send + Sync;

pub struct Api {
    open: Box<Open>,
    registry: Registry,
    worlds: Mutex<Worlds>,
}

impl Api {
    pub fn new(open: Box<Open>) -> Result<Self> {
        let source = open()?;
        Ok(Self { open, registry: source.registry.clone(), worlds: Worlds::new(source).into() })
    }

    pub fn answer(&self, question: &str, asked: &Parameters) -> Result<Json> {
        let around = || self.worlds().around(asked.parse("tick")?);
        match question {
            "ticks" => self.ticks(),
            "history" => self.history(asked),
            "entities" => entities(&self.registry, around()?, asked),
            "entity" => entity(&self.registry, around()?, asked.parse("entity")?),
            "axes" => axes(&self.registry, &around()?.1),
            "map" => map(&self.registry, &around()?.1, asked),
            _ => bail!("there is no such question"),
        }
    }

    fn worlds(&self) -> MutexGuard<'_, Worlds> {
        self.worlds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ticks(&self) -> Result<Json> {
        let mut worlds = self.worlds();
        worlds.refresh(&self.open)?;
        let Source { name, past, .. } = &worlds.source;
        let frames = past.frame_infos().into_iter().map(
            |it| json!({"tick": it.tick.to_string(), "label": it.label, "changes": it.changes}),
        );
        let damaged = matches!(past.ending(), Some(Ending::Damaged { .. }));
        let name = Path::new(name).file_name().map(|name| name.to_string_lossy());
        Ok(
            json!({"name": name, "frames": Vec::from_iter(frames), "damaged": damaged, "run": worlds.run}),
        )
    }

    /// With a reader of its own, so as not to hold up the other questions.
    fn history(&self, asked: &Parameters) -> Result<Json> {
        let (mut source, subject) = ((self.open)()?, asked.parse("entity")?);
        let [component, path] = ["component", "field"].map(|key| asked.text(key));
        let points = questions::field_history(&mut source, subject, component, path)?.into_iter();
        let point = |(tick, value): (u64, Option<Value>)| json!({"tick": tick.to_string(), "number": value.as_ref().and_then(number)});
        Ok(points.map(point).collect())
    }
}

/// The first of the roots, of one entity's children, or of the matches of a search.
fn entities(registry: &Registry, (before, world): Around, asked: &Parameters) -> Result<Json> {
    let (search, limit) =
        (asked.text("search").trim().to_lowercase(), asked.parse::<usize>("limit")?);
    let listed: Box<dyn Iterator<Item = EntityId>> = match asked.parse("parent") {
        Ok(parent) => Box::new(world.children(parent)),
        Err(_) if search.is_empty() => Box::new(world.roots()),
        Err(_) => Box::new(world.ids().filter(|&id| matches(registry, &world, id, &search))),
    };
    let mut rows = Vec::new();
    for id in listed.take(limit.saturating_add(1)) {
        let values = Subject::Id(id).values(registry, &world)?;
        let name = values
            .iter()
            .filter(|it| it.name().to_lowercase().ends_with("name"))
            .find_map(|it| if let Value::Text(text) = it.value() { Some(text) } else { None });
        let before = before.as_ref().unwrap_or(&world);
        let changed = !before.contains(id) || Subject::Id(id).values(registry, before)? != values;
        rows.push(json!({
            "id": id.to_string(), "name": name, "changed": changed,
            "components": Vec::from_iter(values.iter().map(|it| it.name())),
            "hasChildren": world.children(id).next().is_some(),
        }));
    }
    let more = rows.len() > limit;
    rows.truncate(limit);
    Ok(json!({"rows": rows, "more": more, "total": world.len()}))
}

fn matches(registry: &Registry, world: &World, id: EntityId, search: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(search);
    let texts = |value| {
        fields(value).into_iter().any(|(_, it)| matches!(it, Value::Text(text) if has(&text)))
    };
    id.to_string().starts_with(search)
        || world.guid(id).is_some_and(|guid| guid.to_string().starts_with(search))
        || Subject::Id(id)
            .values(registry, world)
            .into_iter()
            .flatten()
            .any(|it| has(it.name()) || texts(it.value()))
}

fn entity(registry: &Registry, (before, world): Around, subject: Subject) -> Result<Json> {
    // For each component and field, its value at the tick before and now.
    let mut components = BTreeMap::<String, Vec<(String, [Option<Value>; 2])>>::new();
    for (side, world) in [(1, &world), (0, before.as_ref().unwrap_or(&world))] {
        for value in subject.values(registry, world)? {
            let rows = components.entry(value.name().into()).or_default();
            let known: HashMap<_, _> = rows.iter().map(|(path, _)| path.clone()).zip(0..).collect();
            for (path, value) in fields(value.value()) {
                let at = known.get(&path).copied().unwrap_or_else(|| {
                    rows.push((path, [None, None]));
                    rows.len() - 1
                });
                rows[at].1[side] = Some(value);
            }
        }
    }
    let components = components.iter().map(|(name, rows)| {
        let rows = rows.iter().map(|(path, both)| {
            let [before, text] = both.each_ref().map(|it| it.as_ref().map(Value::to_string));
            let link = if let Some(Value::Id(id)) = both[1] { Some(id.to_string()) } else { None };
            let numeric = both.iter().flatten().any(|it| number(it).is_some());
            json!({"path": path, "title": full_name(name, path), "text": text, "before": before, "numeric": numeric, "link": link})
        });
        json!({"name": name, "fields": Vec::from_iter(rows)})
    });
    let id = subject.entity(&world);
    Ok(json!({
        "alive": subject.exists(&world),
        "guid": id.and_then(|id| Some(world.guid(id)?.to_string())),
        "parent": id.and_then(|id| Some(world.parent(id)?.to_string())),
        "components": Vec::from_iter(components),
    }))
}

fn sample(world: &World, most: usize) -> usize {
    world.len().div_ceil(most).max(1)
}

/// What the map can go by. The component with the empty name is the world transform.
fn axes(registry: &Registry, world: &World) -> Result<Json> {
    let mut found = BTreeSet::new();
    if world.query::<&Transform>().next().is_some() {
        found.extend(AXES.map(|axis| (String::new(), axis.to_owned())));
    }
    for id in world.ids().step_by(sample(world, FIELD_SAMPLE)) {
        for value in Subject::Id(id).values(registry, world)? {
            let numeric = fields(value.value()).into_iter().filter(|(_, it)| number(it).is_some());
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

fn map(registry: &Registry, world: &World, asked: &Parameters) -> Result<Json> {
    let axes = [["xComponent", "xField"], ["yComponent", "yField"]]
        .map(|it| it.map(|key| asked.text(key)));
    let (stride, selected) = (sample(world, MAX_POINTS), asked.parse("entity").ok());
    let mut points = Vec::new();
    for (at, (id, pose)) in world.world_transforms().enumerate() {
        if at % stride != 0 && selected != Some(id) {
            continue;
        }
        let values = Subject::Id(id).values(registry, world)?;
        let coordinates = axes.map(|[component, path]| match component {
            "" => Some(pose.translation()[AXES.iter().position(|&axis| axis == path)?].into()),
            _ => number(&field(values.iter().find(|it| it.name() == component)?.value(), path)?),
        });
        if let [Some(x), Some(y)] = coordinates.map(|it| it.filter(|x| x.is_finite())) {
            points.push(json!([id.to_string(), x, y]));
        }
    }
    Ok(json!({"points": points, "stride": stride}))
}
