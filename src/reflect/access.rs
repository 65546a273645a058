//! Reading and writing one field, by the name of its component and its path.

use std::any::TypeId;
use std::borrow::Cow;

use serde::Serialize;

use super::cbor::{self, Decoder};
use super::columns::UnknownColumns;
use super::error::{FileError, FileErrorKind, Result, invalid};
use super::inspect::Subject;
use super::path::locate;
use super::registry::{Entry, Registry};
use super::streams::Held;
use super::unknown::{EncodedValue, UnknownComponents};
use super::value::Value;
use crate::change::{put, value_of};
use crate::id::EntityId;
use crate::storage::BoxedValue;
use crate::world::{Draft, World};

impl Registry {
    /// One field of an entity's component, which may be an [unknown](UnknownComponents) one. It
    /// encodes the whole component.
    ///
    /// `path` is as the `stillframe` command prints it: `hp`, `stats.speed`, `velocity[0]`, or
    /// empty for the whole value. The contents of an enum lie under the name of the variant.
    ///
    /// ```
    /// use stillframe::{Transform, Value};
    ///
    /// # let registry = stillframe::Registry::new();
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn((Transform::from_translation([0.0, 2.5, 0.0]),));
    /// let height = registry.field(&draft, lamp, "stillframe.transform", "translation[1]")?;
    /// assert_eq!(height, Value::Float(2.5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`FileErrorKind::Missing`] if there is no such entity, component or field. Those of
    /// encoding the value.
    pub fn field(&self, world: &World, id: EntityId, component: &str, path: &str) -> Result<Value> {
        self.field_of(world, Subject::Id(id), component, path)
    }

    /// The same for a resource.
    ///
    /// # Errors
    ///
    /// As [`field`](Self::field).
    pub fn resource_field(&self, world: &World, resource: &str, path: &str) -> Result<Value> {
        self.field_of(world, Subject::World, resource, path)
    }

    fn field_of(
        &self,
        world: &World,
        subject: Subject,
        component: &str,
        path: &str,
    ) -> Result<Value> {
        let (owner, held) = self.require(world, subject, component)?;
        let read = || {
            let bytes = held.bytes(self.limits.depth)?;
            Ok(Value::decode(&bytes[locate(&bytes, path).map_err(|it| missing(it.explain()))?]))
        };
        read().map_err(|error: FileError| error.of(owner).named(component))
    }

    /// Replaces one [field](Self::field) that is there. `value` may be of any type that a file
    /// could have in its place, such as a [`Value`], or an integer for a float. All else keeps its
    /// bits.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Transform, Value};
    ///
    /// let (registry, mut draft) = (Registry::new(), Draft::new());
    /// let lamp = draft.spawn((Transform::IDENTITY,));
    /// registry.set_field(&mut draft, lamp, "stillframe.transform", "translation[1]", &2.5)?;
    /// assert_eq!(draft.get(lamp), Some(&Transform::from_translation([0.0, 2.5, 0.0])));
    ///
    /// let scale = registry.field(&draft, lamp, "stillframe.transform", "scale[0]")?;
    /// assert_eq!(scale, Value::Float(1.0));
    /// assert!(registry.set_field(&mut draft, lamp, "stillframe.transform", "scale", "big").is_err());
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`field`](Self::field). [`FileErrorKind::Invalid`] if the component's type refuses the
    /// value or ignores a field in it, and [`FileErrorKind::Unsavable`] if the component has a part
    /// that serde skips, which would be lost. Nothing changes then.
    pub fn set_field(
        &self,
        draft: &mut Draft,
        id: EntityId,
        component: &str,
        path: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<()> {
        self.set_field_of(draft, Subject::Id(id), component, path, value)
    }

    /// The same for a resource.
    ///
    /// ```
    /// use stillframe::{Draft, Registry, Value};
    ///
    /// let (mut registry, mut draft) = (Registry::new(), Draft::new());
    /// registry.register::<[f32; 2]>("gravity")?;
    /// draft.set_resource([0.0_f32, -9.8]);
    /// registry.set_resource_field(&mut draft, "gravity", "[1]", &-1.6)?;
    /// assert_eq!(registry.resource_field(&draft, "gravity", "[1]")?, Value::Float(-1.6));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`set_field`](Self::set_field).
    pub fn set_resource_field(
        &self,
        draft: &mut Draft,
        resource: &str,
        path: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<()> {
        self.set_field_of(draft, Subject::World, resource, path, value)
    }

    pub(crate) fn set_field_of(
        &self,
        draft: &mut Draft,
        subject: Subject,
        component: &str,
        path: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<()> {
        let ((owner, held), depth) = (self.require(draft, subject, component)?, self.limits.depth);
        let change = || {
            let old = held.bytes(depth)?;
            let field = locate(&old, path).map_err(|it| missing(it.explain()))?;
            let mut new = old[..field.start].to_vec();
            cbor::encode(value, &mut new, depth)?;
            new.extend_from_slice(&old[field.end..]);
            match held {
                Held::Typed(entry, value) => {
                    entry.codec.verify(value, &old, depth)?;
                    entry.decode_strictly(&new, depth)
                }
                Held::Encoded(_) => {
                    Decoder::new(&new, depth).raw()?;
                    let mut all = unknown(draft, owner).expect("the value came from there").clone();
                    let old = all.get(component).expect("it was found by that name").clone();
                    all.set(EncodedValue { bytes: new.into(), ..old });
                    Ok(BoxedValue::new(all))
                }
            }
        };
        let changed = change().map_err(|error: FileError| error.of(owner).named(component))?;
        put(draft.state_mut(), owner, changed.component_id(), Some(changed));
        Ok(())
    }

    /// One value of a living entity or of the world, typed or unknown.
    pub(crate) fn held<'a>(
        &'a self,
        world: &'a World,
        owner: EntityId,
        name: &str,
    ) -> Option<Held<'a>> {
        let typed = || {
            let entry = self.entry(name)?;
            Some(Held::Typed(entry, value_of(world.state(), owner, entry.component)?))
        };
        let in_columns = || world.resource::<UnknownColumns>()?.get(name, owner.key());
        let encoded = || in_columns().or_else(|| Some(&*unknown(world, owner)?.get(name)?.bytes));
        typed().or_else(|| encoded().map(Held::Encoded))
    }

    /// The entities that have a value of this name, in order.
    pub(crate) fn owners(&self, world: &World, name: &str) -> Vec<EntityId> {
        let (state, entry) = (world.state(), self.entry(name));
        let typed = entry.and_then(|entry| state.columns().by_id(entry.component));
        let typed = typed.into_iter().flat_map(|column| column.tree().keys());
        let columns = world.resource::<UnknownColumns>().into_iter().flat_map(|it| it.keys(name));
        let unknown = world.query::<(EntityId, &UnknownComponents)>();
        let mut ids = Vec::from_iter(unknown.filter_map(|(id, all)| all.get(name).and(Some(id))));
        typed.chain(columns).for_each(|key| ids.extend(state.roster().occupant(key)));
        ids.sort();
        ids.dedup();
        ids
    }

    /// What [`held`](Self::held) gives, as bytes and for any subject.
    pub(crate) fn encoded<'a>(
        &'a self,
        world: &'a World,
        subject: Subject,
        name: &str,
    ) -> Result<Option<Cow<'a, [u8]>>> {
        let Some(owner) = subject.owner(world) else { return Ok(None) };
        let bytes = self.held(world, owner, name).map(|it| it.bytes(self.limits.depth));
        bytes.transpose().map_err(|error| error.of(owner).named(name))
    }

    fn require<'a>(
        &'a self,
        world: &'a World,
        subject: Subject,
        name: &str,
    ) -> Result<(EntityId, Held<'a>)> {
        let owner = subject.require(world)?;
        let held = self.held(world, owner, name).ok_or_else(|| {
            let is_registered = self.entry(name).is_some();
            let remark =
                if is_registered { "" } else { ", and no type is registered by that name" };
            missing(format!("there is none{remark}")).of(owner).named(name)
        })?;
        Ok((owner, held))
    }
}

impl Entry {
    pub(crate) fn decode_strictly(&self, bytes: &[u8], depth: usize) -> Result<BoxedValue> {
        let mut input = Decoder::new(bytes, depth);
        let value = input.or_leniently(|input| self.codec.decode(input))?;
        let Some(doubts) = input.take_doubts() else { return Ok(value) };
        match self.ignored_fields((self.version, bytes), value.as_dyn(), &doubts, depth)?.first() {
            Some(path) => Err(invalid(format!("its type has no field `{path}`"))),
            None => Ok(value),
        }
    }
}

pub fn unknown(world: &World, owner: EntityId) -> Option<&UnknownComponents> {
    value_of(world.state(), owner, TypeId::of::<UnknownComponents>())?.downcast()
}

fn missing(cause: String) -> FileError {
    FileErrorKind::Missing.because(cause)
}
