//! Large values in a patch, sent as *edits* of the value that the receiver already has.
//!
//! An edit works on encodings, so neither side needs the type. It finds an item of a list by its
//! index and an entry of a map by its key, so the receiver's maps may be in another order. It is
//! one of:
//!
//! - `[value]`: this value replaces the old one.
//! - `[length, {index: edit}]`: a list gets this length, and these items change.
//! - `{key: edit}`: these entries of a map change.

use std::collections::HashMap;

use super::{Delta, Section};
use crate::id::{Key, WORLD};
use crate::reflect::cbor::{Decoder, Token};
use crate::reflect::{Registry, Result, invalid};
use crate::world::World;

/// A shorter value is always sent whole.
const LARGE_BYTES: usize = 1024;
/// A shorter part of a value is replaced whole.
const SMALL_BYTES: usize = 32;

impl Delta<'_> {
    /// Replaces each large value by its edit from the value in `older`, where that saves at least
    /// half.
    pub fn shrink(&mut self, registry: &Registry, older: &World) -> Result<()> {
        if self.start.is_some() {
            return Ok(());
        }
        for (position, section) in self.values.iter_mut().enumerate() {
            let mut rest = &*section.bytes;
            let mut bytes = Vec::new();
            // How many of the section's bytes `bytes` stands for.
            let mut copied = 0;
            for &key in &section.owners {
                let start = section.bytes.len() - rest.len();
                let new = Token::take_value(&mut rest);
                if new.len() < LARGE_BYTES {
                    continue;
                }
                let Some(old) = old_value(registry, older, section, key)? else { continue };
                let mut edit = Vec::new();
                write_edit(&old, new, &mut edit);
                if edit.len() <= new.len() / 2 {
                    bytes.extend_from_slice(&section.bytes[copied..start]);
                    bytes.append(&mut edit);
                    copied = start + new.len();
                    self.edited.push((position, key.0));
                }
            }
            if copied > 0 {
                bytes.extend_from_slice(&section.bytes[copied..]);
                section.bytes = bytes.into();
            }
        }
        Ok(())
    }

    /// Undoes [`shrink`](Self::shrink). The delta is not trusted.
    pub fn expand(&mut self, registry: &Registry, older: &World) -> Result<()> {
        let misfit = || invalid("an edit does not fit the value that it is for");
        let edited = std::mem::take(&mut self.edited);
        let mut edited = edited.into_iter().peekable();
        let mut total = 0;
        for (position, section) in self.values.iter_mut().enumerate() {
            if edited.peek().is_none_or(|&(next, _)| next != position) {
                continue;
            }
            // An edit nests twice as deep as its value, and then holds a new part of that.
            let depth = registry.limits.depth.saturating_mul(2).saturating_add(2);
            let mut input = Decoder::new(&section.bytes, depth);
            let mut bytes = Vec::new();
            for &key in &section.owners {
                let stored = input.raw()?;
                if edited.next_if_eq(&(position, key.0)).is_none() {
                    bytes.extend_from_slice(stored);
                    continue;
                }
                let old = old_value(registry, older, section, key)?.ok_or_else(misfit)?;
                total += old.len() as u64;
                registry.limits.check_decompressed(total)?;
                apply_edit(Some(&old), stored, &mut bytes).ok_or_else(misfit)?;
            }
            input.finish()?;
            section.bytes = bytes.into();
        }
        edited.next().map_or(Ok(()), |_| Err(misfit()))
    }
}

/// The encoding of the value that `older` has at `key`, under the name and the version of
/// `section`.
fn old_value(
    registry: &Registry,
    older: &World,
    section: &Section,
    key: Key,
) -> Result<Option<Vec<u8>>> {
    let owner = if key == WORLD.key() { Some(WORLD) } else { older.state().roster().occupant(key) };
    let Some(owner) = owner else { return Ok(None) };
    let value = registry.value(older, owner, &section.name)?;
    Ok(value.filter(|value| value.version == section.version).map(|value| value.bytes.to_vec()))
}

/// Appends the edit that turns `old` into `new`. It recurses as deep as they nest, which is
/// limited.
fn write_edit(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    if new.len() < SMALL_BYTES
        || write_changed_parts(old, new, out).is_none()
        || out.len() - start > new.len()
    {
        out.truncate(start);
        write_replacement(new, out);
    }
}

fn write_replacement(new: &[u8], out: &mut Vec<u8>) {
    Token::List(1).write(out);
    out.extend_from_slice(new);
}

/// `None` unless both are lists, or maps with the same keys in the same order.
fn write_changed_parts(mut old: &[u8], mut new: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut changes = Vec::new();
    let mut count = 0;
    match [Token::take(&mut old), Token::take(&mut new)] {
        [Token::List(old_len), Token::List(len)] => {
            Token::List(2).write(out);
            Token::Unsigned(len as u128).write(out);
            for index in 0..len {
                let before = (index < old_len).then(|| Token::take_value(&mut old));
                let after = Token::take_value(&mut new);
                if before != Some(after) {
                    count += 1;
                    Token::Unsigned(index as u128).write(&mut changes);
                    match before {
                        Some(before) => write_edit(before, after, &mut changes),
                        None => write_replacement(after, &mut changes),
                    }
                }
            }
        }
        [Token::Map(old_len), Token::Map(len)] if old_len == len => {
            for _ in 0..len {
                let (old_key, before) = Token::take_entry(&mut old);
                let (key, after) = Token::take_entry(&mut new);
                if key != old_key {
                    return None;
                }
                if before != after {
                    count += 1;
                    changes.extend_from_slice(key);
                    write_edit(before, after, &mut changes);
                }
            }
        }
        _ => return None,
    }
    Token::Map(count).write(out);
    out.append(&mut changes);
    Some(())
}

/// Appends the value that a well-formed `edit` makes of `old`. `None` if it does not fit.
fn apply_edit(old: Option<&[u8]>, mut edit: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let form = Token::take(&mut edit);
    if form == Token::List(1) {
        out.extend_from_slice(edit);
        return Some(());
    }
    let mut old = old?;
    let apply = |before: Option<&[u8]>, change: Option<&[u8]>, out: &mut Vec<u8>| match change {
        Some(change) => apply_edit(before, change, out),
        None => before.map(|before| out.extend_from_slice(before)),
    };
    let unused = match (form, Token::take(&mut old)) {
        (Token::List(2), Token::List(old_len)) => {
            let Token::Unsigned(len) = Token::take(&mut edit) else { return None };
            let Token::Map(count) = Token::take(&mut edit) else { return None };
            let len = usize::try_from(len).ok().filter(|&len| len <= old_len + count)?;
            let mut changes = (0..count).map(|_| Token::take_entry(&mut edit)).peekable();
            Token::List(len).write(out);
            for index in 0..len {
                let before = (index < old_len).then(|| Token::take_value(&mut old));
                let is_due = |(key, _): &(&[u8], _)| {
                    Token::take(&mut &**key) == Token::Unsigned(index as u128)
                };
                apply(before, changes.next_if(is_due).map(|(_, change)| change), out)?;
            }
            changes.count()
        }
        (Token::Map(count), Token::Map(len)) => {
            let mut changes: HashMap<_, _> =
                (0..count).map(|_| Token::take_entry(&mut edit)).collect();
            Token::Map(len).write(out);
            for _ in 0..len {
                let (key, before) = Token::take_entry(&mut old);
                out.extend_from_slice(key);
                apply(Some(before), changes.remove(key), out)?;
            }
            changes.len()
        }
        _ => return None,
    };
    (unused == 0).then_some(())
}
