//! What differs between two worlds, field by field.

use std::collections::{BTreeMap, BTreeSet};

use super::columns::UnknownColumns;
use super::error::Result;
use super::fields::fields;
use super::inspect::Subject;
use super::registry::Registry;
use super::streams::streams;
use super::unknown::EncodedValue;
use super::value::Value;
use crate::world::World;

pub struct FieldChange {
    pub subject: Subject,
    /// `spawned`, `despawned`, `guid`, `parent`, `order`, `version` or `value`.
    pub kind: &'static str,
    /// The name of the component and the path in it, for the last two kinds.
    pub field: Option<(String, String)>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Those that may have changes: entities in order, and then the world.
pub fn changed_subjects(older: &World, newer: &World) -> Vec<Subject> {
    let diff = older.diff(newer);
    let mut ids = Vec::from_iter(diff.differences().map(|it| it.id()));
    ids.extend(UnknownColumns::changes(&diff).flat_map(|(.., values)| values).map(|it| Some(it.0)));
    ids.sort_by_key(|id| (id.is_none(), *id));
    ids.dedup();
    ids.into_iter().map(|id| id.map_or(Subject::World, Subject::Id)).collect()
}

/// Those that have a value of a wanted name in the newer world, which may have changed. In order.
pub fn changed_owners(
    registry: &Registry,
    [older, newer]: [&World; 2],
    is_wanted: impl Fn(&str) -> bool,
) -> Result<BTreeSet<Subject>> {
    let diff = older.diff(newer);
    let wanted = streams(registry, &diff)?.into_iter().filter(|stream| is_wanted(stream.name));
    let present = wanted.flat_map(|stream| stream.values).filter(|(.., after)| after.is_some());
    Ok(present.map(|(owner, ..)| Subject::of(owner)).collect())
}

pub fn field_changes(
    registry: &Registry,
    [older, newer]: [&World; 2],
    subject: Subject,
) -> Result<Vec<FieldChange>> {
    let mut changes = Vec::new();
    let mut push = |kind, field, [before, after]: [Option<Value>; 2]| {
        changes.push(FieldChange { subject, kind, field, before, after });
    };
    let sides = [older, newer].map(|world| Some((world, subject.entity(world)?)));
    match sides {
        [None, Some(_)] => push("spawned", None, [None, None]),
        [Some(_), None] => push("despawned", None, [None, None]),
        [Some((_, a)), Some((_, b))] => {
            let stays = |&child: &_| older.parent(child) == newer.parent(child);
            if older.children(a).filter(stays).ne(newer.children(b).filter(stays)) {
                push("order", None, [None, None]);
            }
        }
        [None, None] => {}
    }
    let guids = sides.map(|it| it.and_then(|(world, id)| Some(world.guid(id)?.to_string())));
    let parents = sides.map(|it| it.and_then(|(world, id)| Some(world.parent(id)?.to_string())));
    for (kind, [a, b]) in [("guid", guids), ("parent", parents)] {
        if a != b {
            push(kind, None, [a, b].map(|text| text.map(Value::Text)));
        }
    }

    let values = [subject.values(registry, older)?, subject.values(registry, newer)?];
    for name in BTreeSet::from_iter(values.iter().flatten().map(EncodedValue::name)) {
        let field = |path| Some((name.to_owned(), path));
        match values.each_ref().map(|all| all.iter().find(|value| value.name() == name)) {
            [a, b] if a == b => {}
            [Some(a), Some(b)] => {
                if a.version() != b.version() {
                    let versions = [a, b].map(|it| Some(Value::Unsigned(it.version().into())));
                    push("version", field(String::new()), versions);
                }
                let [mut a, mut b] = [a, b].map(|it| BTreeMap::from_iter(fields(it.value())));
                for path in BTreeSet::from_iter(a.keys().chain(b.keys()).cloned()) {
                    let both = [a.remove(&path), b.remove(&path)];
                    // As text, since a NaN equals nothing and the two zeros equal each other.
                    if both[0].as_ref().map(Value::to_string)
                        != both[1].as_ref().map(Value::to_string)
                    {
                        push("value", field(path), both);
                    }
                }
            }
            both => push("value", field(String::new()), both.map(|it| it.map(EncodedValue::value))),
        }
    }
    Ok(changes)
}
