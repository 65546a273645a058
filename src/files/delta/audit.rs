//! Compares the values that a delta holds with what their types made of them.

use std::collections::BTreeMap;

use super::{Delta, Section};
use crate::change::{WORLD, value_of};
use crate::id::EntityId;
use crate::reflect::cbor::{Token, canonical};
use crate::reflect::{Entry, FileError, FileErrorKind, Registry, Result, invalid};
use crate::storage::AnyValue;
use crate::world::World;

/// A value of a registered type, as a delta gave it and as it was loaded.
struct Loaded<'a> {
    owner: EntityId,
    section: &'a Section<'a>,
    entry: &'a Entry,
    given: &'a [u8],
    value: &'a dyn AnyValue,
}

impl Delta<'_> {
    /// The world of a save. With `warns`, also a warning for each field that a type ignores.
    pub fn load(&self, registry: &Registry, warns: bool) -> Result<(World, Vec<FileError>)> {
        let (world, mut found) = (self.apply(registry, None)?, BTreeMap::new());
        // A migration drops fields on purpose.
        let audited = warns.then(|| self.loaded(registry, &world)).into_iter().flatten();
        for it in audited.filter(|it| it.entry.is_current(it.section.version)) {
            for path in it.entry.ignored_fields(it.given, it.value, registry.limits.depth) {
                found.entry((&*it.section.name, path)).or_insert((it.owner, 0)).1 += 1;
            }
        }
        let warnings = found.into_iter().map(|((name, path), (first, count))| {
            let more =
                if count > 1 { format!(", here and in {} more", count - 1) } else { String::new() };
            let cause = format!("its type has no field `{path}`{more}");
            FileErrorKind::Unregistered.because(cause).of(first).named(name)
        });
        let warnings = warnings.collect();
        Ok((world, warnings))
    }

    /// Why `world`, which this made, has another checksum than the sender's.
    pub fn blame(&self, registry: &Registry, world: &World) -> FileError {
        let culprit = self.loaded(registry, world).find_map(|it| {
            let mut again = Vec::new();
            it.entry.codec.encode(it.value, &mut again, registry.limits.depth).ok()?;
            if canonical(&again) == canonical(it.given) {
                return None;
            }
            let [again, given] = [again, it.given.to_vec()].map(|mut bytes| {
                bytes.sort_unstable();
                bytes
            });
            let cause = if again == given {
                "the value has its items in another order here, as a hash set does, and a checksum \
                 goes by that order: use a `BTreeSet`"
            } else {
                "the value is another one here: the two sides' types or versions differ"
            };
            Some(invalid(cause).of(it.owner).named(&it.section.name))
        });
        culprit.unwrap_or_else(|| invalid("the patch gives another world here than at its sender"))
    }

    /// `world` is what this has made, so the values are well formed and their owners are alive.
    fn loaded<'a>(
        &'a self,
        registry: &'a Registry,
        world: &'a World,
    ) -> impl Iterator<Item = Loaded<'a>> {
        let typed =
            self.values.iter().filter_map(|it| Some((it, registry.by_name(&it.name).ok()??)));
        typed.flat_map(move |(section, entry)| {
            let mut bytes = &*section.bytes;
            section.owners.iter().filter_map(move |&key| {
                let given = Token::take_value(&mut bytes);
                let owner = world.state().roster().occupant(key).unwrap_or(WORLD);
                let value = value_of(world.state(), owner, entry.component)?;
                Some(Loaded { owner, section, entry, given, value })
            })
        })
    }
}
