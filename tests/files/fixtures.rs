//! Components and helpers that several test modules use.

use std::cell::Cell;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stillframe::{Component, Draft, EntityId, FileError, FileErrorKind, Format, Registry, World};

pub const FORMATS: [Format; 2] = [Format::Binary, Format::Json];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pos {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target(pub EntityId);

pub fn pos(x: f32) -> Pos {
    Pos { x, y: 0.5 }
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Pos>("pos").unwrap();
    registry.register::<Target>("target").unwrap();
    registry.register::<String>("name").unwrap();
    registry
}

/// A world whose `n`th entity has `pos(n)`, and the ids.
pub fn points(count: u32) -> (World, Vec<EntityId>) {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..count).map(|n| (pos(n as f32),)));
    (draft.finish(), ids)
}

/// A registry that knows `T` as "it", and a world whose one entity has `value`.
pub fn holding<T: Component + Serialize + DeserializeOwned>(value: T) -> (Registry, World) {
    let mut registry = Registry::new();
    registry.register::<T>("it").unwrap();
    (registry, World::new().edit(|draft| _ = draft.spawn((value,))))
}

#[track_caller]
pub fn assert_fails<T: Debug>(
    result: Result<T, impl Into<FileError>>,
    kind: FileErrorKind,
    parts: &[&str],
) {
    let error: FileError = result.map_err(Into::into).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}\nlacks {parts:?}");
}

/// A keyframe if its tick is 0, put together from `docs/format.md` alone.
fn block(tick: u64, stored: &[u8], body_len: usize) -> Vec<u8> {
    let words = [0, stored.len() as u32, body_len as u32, crc32fast::hash(stored)];
    let words = words.map(u32::to_le_bytes).concat();
    let head = [&[u8::from(tick == 0), 0, 0][..], &tick.to_le_bytes(), &words].concat();
    [&*head, &crc32fast::hash(&head).to_le_bytes(), stored].concat()
}

/// A save around a body.
pub fn seal(stored: &[u8], body_len: usize) -> Vec<u8> {
    [b"\x89STF\r\n\x1A\n\x01\x00W", &*block(0, stored, body_len)].concat()
}

/// A recording with a tick for each body.
pub fn seal_recording(bodies: &[Vec<u8>]) -> Vec<u8> {
    let blocks = (0..).zip(bodies).flat_map(|(tick, body)| block(tick, body, body.len()));
    b"\x89STF\r\n\x1A\n\x02\x00R".iter().copied().chain(blocks).collect()
}

/// The bodies in a file that has no notes.
pub fn bodies(file: &[u8]) -> Vec<Vec<u8>> {
    let mut left = &file[11..];
    let mut bodies = Vec::new();
    while let Some(head) = left.split_off(..31) {
        let [stored_len, body_len] =
            [15, 19].map(|at| u32::from_le_bytes(head[at..at + 4].try_into().unwrap()) as usize);
        let stored = left.split_off(..stored_len).unwrap();
        bodies.push(if body_len == stored_len {
            stored.into()
        } else {
            lz4_flex::decompress(stored, body_len).unwrap()
        });
    }
    bodies
}

/// The body of a save.
pub fn unseal(save: &[u8]) -> Vec<u8> {
    bodies(save).remove(0)
}

thread_local! {
    static SERDE_CALLS: Cell<usize> = const { Cell::new(0) };
}

/// A number that is counted each time it is serialized or deserialized.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "u32", into = "u32")]
pub struct Counted(pub u32);

impl From<u32> for Counted {
    fn from(n: u32) -> Self {
        SERDE_CALLS.set(SERDE_CALLS.get() + 1);
        Self(n)
    }
}

impl From<Counted> for u32 {
    fn from(Counted(n): Counted) -> Self {
        Counted::from(n).0
    }
}

/// What `run` returns, and how often it passed a [`Counted`] through serde.
pub fn serialized<R>(run: impl FnOnce() -> R) -> (R, usize) {
    SERDE_CALLS.set(0);
    (run(), SERDE_CALLS.get())
}

/// Numbers that look random, from a seed.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.0 ^ self.0 >> 32
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() >> 33) as usize % bound
    }
}

/// Changes, removes or adds up to three bytes.
pub fn mutate(bytes: &mut Vec<u8>, random: &mut Random) {
    for _ in 0..=random.below(3) {
        let at = random.below(bytes.len());
        let from = random.below(bytes.len());
        match random.below(4) {
            0 => bytes[at] = random.below(256) as u8,
            1 => bytes[at] ^= 1 << random.below(3),
            2 => drop(bytes.remove(at)),
            _ => bytes.insert(at, bytes[from]),
        }
    }
}
