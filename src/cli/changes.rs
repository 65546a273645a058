//! What differs between two worlds, field by field.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;
use stillframe::{Difference, EncodedValue, Value, World};

use crate::fields::{fields, full_name};
use crate::output::{ADDED, NAME, Output, PLAIN, REMOVED};
use crate::subject::Subject;

pub struct Change {
    pub subject: Subject,
    /// `spawned`, `despawned`, `guid`, `parent`, `order`, `version` or `value`.
    pub kind: &'static str,
    /// The component and the field, of the last two kinds.
    pub place: Option<(String, String)>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Those that may have changes, in order.
pub fn changed_subjects(older: &World, newer: &World) -> Vec<Subject> {
    let mut ids = Vec::from_iter(older.diff(newer).differences().map(|it| Difference::id(&it)));
    ids.dedup();
    ids.into_iter().map(|id| id.map_or(Subject::World, Subject::Id)).collect()
}

pub fn changes(older: &World, newer: &World, subject: Subject) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    let mut push = |kind, place, [before, after]: [Option<Value>; 2]| {
        changes.push(Change { subject, kind, place, before, after });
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

    let values = [subject.values(older)?, subject.values(newer)?];
    for name in BTreeSet::from_iter(values.iter().flatten().map(EncodedValue::name)) {
        let place = |path| Some((name.to_owned(), path));
        match values.each_ref().map(|all| all.iter().find(|value| value.name() == name)) {
            [a, b] if a == b => {}
            [Some(a), Some(b)] => {
                if a.version() != b.version() {
                    let versions = [a, b].map(|it| Some(Value::Unsigned(it.version().into())));
                    push("version", place(String::new()), versions);
                }
                let [mut a, mut b] = [a, b].map(|it| BTreeMap::from_iter(fields(it.value())));
                for path in BTreeSet::from_iter(a.keys().chain(b.keys()).cloned()) {
                    let both = [a.remove(&path), b.remove(&path)];
                    // As text, since a NaN equals nothing and the two zeros equal each other.
                    if text(both[0].as_ref()) != text(both[1].as_ref()) {
                        push("value", place(path), both);
                    }
                }
            }
            both => push("value", place(String::new()), both.map(|it| it.map(EncodedValue::value))),
        }
    }
    Ok(changes)
}

fn text(value: Option<&Value>) -> String {
    value.map_or("(none)".into(), Value::to_string)
}

impl Change {
    /// Prints a line after `prefix`, or an object with the fields of `context`.
    pub fn print(
        &self,
        out: &mut Output,
        prefix: &str,
        mut context: serde_json::Value,
    ) -> Result<()> {
        let Self { subject, kind, place, before, after } = self;
        if out.json {
            (context["entity"], context["kind"]) = (json!(subject.to_string()), json!(kind));
            if let Some((component, field)) = place {
                (context["component"], context["field"]) = (json!(component), json!(field));
            }
            for (key, value) in [("before", before), ("after", after)] {
                if let Some(value) = value {
                    context[key] = json!(value);
                }
            }
            return out.object(&context);
        }
        let what = match (place, *kind) {
            (Some((component, field)), "value") => full_name(component, field),
            (Some((component, _)), kind) => format!("{kind} of {component}"),
            (None, "order") => "children reordered".into(),
            (None, kind) => kind.into(),
        };
        let start = [(PLAIN, prefix), (NAME, &subject.to_string()), (PLAIN, &format!(" {what}"))];
        if before.is_none() && after.is_none() {
            return out.line(&start);
        }
        let [before, after] = [before, after].map(|value| text(value.as_ref()));
        let rest = [(PLAIN, ": "), (REMOVED, &before), (PLAIN, " -> "), (ADDED, &after)];
        out.line(&[&start[..], &rest].concat())
    }
}
