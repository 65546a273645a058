//! Lists the differences between two worlds, down to single fields of components.
//!
//! A *subject* is what has values: an entity, or the world itself, whose values are its resources.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use super::error::Result;
use super::fields::{fields, full_name};
use super::registry::Registry;
use super::subject::Subject;
use super::value::Value;
use crate::id::{EntityId, WORLD};
use crate::state::EncodedValue;
use crate::storage::Likeness;
use crate::world::World;

/// One field that differs between two worlds, from [`Registry::diff`].
///
/// ```
/// use stillframe::{FieldDifference, Transform, Value};
///
/// # let registry = stillframe::Registry::new();
/// # let mut draft = stillframe::Draft::new();
/// let lamp = draft.spawn((Transform::IDENTITY,));
/// let lifted = draft.snapshot().set(lamp, Transform::from_translation([0.0, 2.0, 0.0]))?;
/// let FieldDifference { path, after, .. } = registry.diff(&draft, &lifted)?.remove(0);
/// assert_eq!((&*path, after), ("translation[1]", Some(Value::Float(2.0))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldDifference {
    /// The entity. `None` for a resource.
    pub id: Option<EntityId>,
    /// The name that the component or resource has in files.
    pub component: String,
    /// The path of the field, as for [`Registry::field`]. It is empty if the value has no fields,
    /// or if only one of the worlds has the component.
    pub path: String,
    /// The field in the older world, if it is there.
    pub before: Option<Value>,
    /// The field in the newer world, if it is there.
    pub after: Option<Value>,
}

impl Display for FieldDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] =
            [&self.before, &self.after].map(|value| Value::text_or_none(value.as_ref()));
        let owner = self.id.map_or(Subject::World, Subject::Id);
        let name = full_name(&self.component, &self.path);
        write!(f, "{owner} {name}: {before} -> {after}")
    }
}

/// The changes to values between two worlds, without the changes to entities, the hierarchy and
/// versions. See [`Registry::diff`].
pub fn field_differences(
    registry: &Registry,
    older: &World,
    newer: &World,
) -> Result<Vec<FieldDifference>> {
    let mut all = Vec::new();
    for subject in changed_subjects(older, newer) {
        let id = subject.entity(newer).or(subject.entity(older));
        for change in field_changes(registry, [older, newer], subject)? {
            let FieldChange { kind, field, before, after, .. } = change;
            if let ("value", Some((component, path))) = (kind, field) {
                all.push(FieldDifference { id, component, path, before, after });
            }
        }
    }
    Ok(all)
}

/// One change to an entity or to the world's resources, as the `stillframe` command and the viewer
/// show it.
pub struct FieldChange {
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command reads it"))]
    pub subject: Subject,
    /// What has changed: `spawned`, `despawned`, `guid`, `parent`, `order` (of the children),
    /// `version` or `value`.
    pub kind: &'static str,
    /// For `version` and `value`: the name of the component, and the path of the field in it.
    pub field: Option<(String, String)>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// The subjects that may differ between two worlds: entities by ascending id, and then the world
/// itself if a resource has changed.
pub fn changed_subjects(older: &World, newer: &World) -> Vec<Subject> {
    let diff = older.diff(newer);
    let mut ids = Vec::from_iter(diff.structural_differences().filter_map(|change| change.id()));
    ids.extend(diff.typed_values(Likeness::Equal).map(|(owner, ..)| owner));
    ids.extend(diff.unknown_values().map(|(owner, ..)| owner));
    ids.sort_by_key(|&id| (id == WORLD, id));
    ids.dedup();
    ids.into_iter().map(Subject::of).collect()
}

/// All changes to one subject: first to the entity itself, and then to its values, sorted by name
/// and path.
pub fn field_changes(
    registry: &Registry,
    [older, newer]: [&World; 2],
    subject: Subject,
) -> Result<Vec<FieldChange>> {
    let mut changes = Vec::new();
    let mut push = |kind, field, [before, after]: [Option<Value>; 2]| {
        changes.push(FieldChange { subject, kind, field, before, after });
    };
    // Each world with the subject's entity in it, or `None` if the subject is not a living entity
    // there.
    let sides = [older, newer].map(|world| Some((world, subject.entity(world)?)));
    match sides {
        [None, Some(_)] => push("spawned", None, [None, None]),
        [Some(_), None] => push("despawned", None, [None, None]),
        [Some((_, a)), Some((_, b))] => {
            // Only the children that have this parent in both worlds count towards a change of
            // order.
            let stays = |&child: &_| older.parent(child) == newer.parent(child);
            if older.children(a).filter(stays).ne(newer.children(b).filter(stays)) {
                push("order", None, [None, None]);
            }
        }
        [None, None] => {}
    }
    let guids = sides.map(|side| side.and_then(|(world, id)| Some(world.guid(id)?.to_string())));
    let parents =
        sides.map(|side| side.and_then(|(world, id)| Some(world.parent(id)?.to_string())));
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
                    let versions = [a, b].map(|side| Some(Value::Unsigned(side.version().into())));
                    push("version", field(String::new()), versions);
                }
                let [mut a, mut b] = [a, b].map(|side| BTreeMap::from_iter(fields(side.value())));
                for path in BTreeSet::from_iter(a.keys().chain(b.keys()).cloned()) {
                    let both = [a.remove(&path), b.remove(&path)];
                    // Compare as text: with `==`, a NaN would differ from itself, and 0.0 would
                    // equal -0.0.
                    let [old, new] =
                        both.each_ref().map(|side| side.as_ref().map(Value::to_string));
                    if old != new {
                        push("value", field(path), both);
                    }
                }
            }
            // The whole component was added or removed.
            both => push("value", field(String::new()), both.map(|side| Some(side?.value()))),
        }
    }
    Ok(changes)
}
