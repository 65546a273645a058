//! The types through which callers see *unknown* values: components and resources that were loaded
//! from a file without their Rust types, and so stay encoded.

use std::any::{Any, TypeId};
use std::sync::Arc;

/// All components of one entity whose names were not registered when they were loaded. The next
/// save writes them back. So a registry without your types can read any file, which is what tools
/// do.
///
/// A world keeps such values in one column for each name, and diffs, merges and copies them one by
/// one. This type gathers them entity by entity. You can read, query, set and remove it like a
/// component. As a resource, it holds the resources whose names were not registered.
///
/// The first time that you read this type from a loaded world, all unknown values are copied into a
/// cache. The type cannot be borrowed mutably, and an attempt panics. To change one value, call
/// [`Registry::set_component`](crate::Registry::set_component).
///
/// ```
/// use stillframe::{Registry, UnknownComponents, Value};
///
/// let json = r#"{"stillframe": 1, "entities": [{"id": "0v0", "components": {"fog": 0.5}}]}"#;
/// let world = Registry::new().decode(json.as_bytes())?;
/// assert_eq!(world.unknown_names(), ["fog"]);
///
/// let unknown = world.query::<&UnknownComponents>().next().unwrap();
/// assert_eq!(unknown.get("fog").unwrap().value(), Value::Float(0.5));
/// # Ok::<(), stillframe::FileError>(())
/// ```
#[derive(Clone, PartialEq)]
#[cfg_attr(not(feature = "files"), derive(Debug))]
pub struct UnknownComponents(
    /// Sorted by name, and never empty.
    pub(crate) Vec<EncodedValue>,
);

/// A component or a resource in the encoded form that a file holds. Two are equal if they have the
/// same name and version, and a checksum would treat their contents as the same.
///
/// ```
/// use stillframe::Value;
///
/// # let mut registry = stillframe::Registry::new();
/// # registry.register::<u32>("hp")?;
/// # let mut draft = stillframe::Draft::new();
/// let imp = draft.spawn((7_u32,));
/// let values = registry.inspect_components(&draft, imp)?;
/// assert_eq!((values[0].name(), values[0].value()), ("hp", Value::Unsigned(7)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[cfg_attr(not(feature = "files"), derive(Debug))]
pub struct EncodedValue {
    pub(crate) name: Arc<str>,
    /// The version of the type's format in which `bytes` were written.
    pub(crate) version: u32,
    /// One well-formed CBOR value, nested no deeper than the limit of the registry that read it.
    pub(crate) bytes: Arc<[u8]>,
}

/// A borrowed [`EncodedValue`].
///
/// `PartialEq` and `Debug` need the CBOR decoder, so `reflect/unknown.rs` implements them. Without
/// the feature `files` no such value is ever made, and the derived impls only satisfy the compiler.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "files"), derive(Debug, PartialEq))]
pub struct EncodedRef<'a> {
    pub name: &'a Arc<str>,
    pub version: u32,
    pub bytes: &'a [u8],
}

impl UnknownComponents {
    /// Whether `T` is `UnknownComponents`. This folds to a constant, so it costs nothing at run
    /// time.
    #[inline(always)]
    pub(crate) fn is<T: Any>() -> bool {
        TypeId::of::<T>() == TypeId::of::<Self>()
    }

    /// Panics if `T` is `UnknownComponents`. It exists only as a copy of the stored values, so a
    /// write through a mutable borrow would be lost.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn reject_mutable_borrow<T: Any>() {
        assert!(
            !Self::is::<T>(),
            "`UnknownComponents` cannot be borrowed mutably: call `Registry::set_component`"
        );
    }
}

impl PartialEq for EncodedValue {
    fn eq(&self, other: &Self) -> bool {
        let ours = EncodedRef { name: &self.name, version: self.version, bytes: &self.bytes };
        ours == EncodedRef { name: &other.name, version: other.version, bytes: &other.bytes }
    }
}

impl From<EncodedRef<'_>> for EncodedValue {
    fn from(value: EncodedRef) -> Self {
        Self { name: value.name.clone(), version: value.version, bytes: value.bytes.into() }
    }
}
