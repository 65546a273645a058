//! The file of a *patch*: the delta between two worlds, with the checksums of both.

use std::borrow::Cow;

use super::block::FileKind;
use super::delta::Delta;
use super::error::{Result, invalid};
use super::{FORMAT_2, FORMAT_3};
use crate::reflect::Registry;

/// A patch whose container has been checked.
pub struct Patch<'a> {
    /// Those of the older world and of the newer.
    pub checksums: [u128; 2],
    /// The numbers that a [`PatchSender`](super::PatchSender) has given to those worlds, if one
    /// made it.
    pub numbers: Option<[u64; 2]>,
    version: u16,
    body: Cow<'a, [u8]>,
}

impl<'a> Patch<'a> {
    pub fn encode(
        registry: &Registry,
        delta: Delta,
        checksums: [u128; 2],
        numbers: Option<[u64; 2]>,
    ) -> Result<Vec<u8>> {
        let mut note = checksums.map(u128::to_le_bytes).concat();
        note.extend(numbers.into_iter().flatten().flat_map(u64::to_le_bytes));
        let version = if needs_format_3(&delta, numbers) { FORMAT_3 } else { FORMAT_2 };
        FileKind::Patch.encode(version, &note, delta, registry)
    }

    pub fn decode(registry: &Registry, bytes: &'a [u8]) -> Result<Self> {
        let (note, body) = FileKind::Patch.decode(bytes, &registry.limits)?;
        let (checksums, numbers) = match note.as_chunks() {
            (&[base, result], []) => ([base, result], None),
            (&[base, result, numbers], []) => ([base, result], Some(u128::from_le_bytes(numbers))),
            _ => return Err(invalid("the patch lacks its checksums")),
        };
        Ok(Self {
            checksums: checksums.map(u128::from_le_bytes),
            numbers: numbers.map(|both| [both as u64, (both >> u64::BITS) as u64]),
            version: FileKind::Patch.check_header(bytes)?,
            body,
        })
    }

    pub fn delta(&self) -> Result<Delta<'_>> {
        let delta = Delta::from_bytes(&self.body)?;
        // The header has no checksum, so this is what shows a flipped bit in its version.
        if needs_format_3(&delta, self.numbers) != (self.version == FORMAT_3) {
            return Err(invalid("the patch is not of the format version that it states"));
        }
        Ok(delta)
    }
}

fn needs_format_3(delta: &Delta, numbers: Option<[u64; 2]>) -> bool {
    numbers.is_some() || !delta.edited.is_empty()
}
