//! The forms in which unknown values are handed out.

use std::any::{Any, TypeId};
use std::sync::Arc;

/// All of one entity's values whose names were not registered when they were loaded. The next save
/// writes them back. So a registry without your types reads any file, which is how tools do it.
///
/// A world keeps such values in a column for each name, and diffs, merges and copies them one by
/// one. This type shows them entity by entity. It can be read, queried, set and removed like a
/// component, and as a resource it has the unregistered resources. The first read of it in a loaded
/// world copies all unknown values. It cannot be borrowed mutably: to change one value, call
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

/// A component or a resource as a file holds it. Two are equal when their names and versions are,
/// and a checksum would take their values as the same.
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
    pub(crate) version: u32,
    /// One well-formed value, within the depth limit of the registry that read it.
    pub(crate) bytes: Arc<[u8]>,
}

/// A borrowed [`EncodedValue`].
///
/// Comparing and printing one takes the codec, so `reflect/unknown.rs` implements both. Without the
/// feature `files` no such value is ever made.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "files"), derive(Debug, PartialEq))]
pub struct EncodedRef<'a> {
    pub name: &'a Arc<str>,
    pub version: u32,
    pub bytes: &'a [u8],
}

impl UnknownComponents {
    /// Whether `T` is this type. The compiler works that out, so other types pay nothing for asking.
    #[inline(always)]
    pub(crate) fn is<T: Any>() -> bool {
        TypeId::of::<T>() == TypeId::of::<Self>()
    }

    /// Panics if `T` is this type, which has no column or slot that could be lent for writing.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn reject_mutable_borrow<T: Any>() {
        assert!(
            !Self::is::<T>(),
            "`UnknownComponents` cannot be borrowed mutably: call `Registry::set_component`"
        );
    }
}

impl EncodedValue {
    pub(crate) fn borrowed(&self) -> EncodedRef<'_> {
        EncodedRef { name: &self.name, version: self.version, bytes: &self.bytes }
    }
}

impl PartialEq for EncodedValue {
    fn eq(&self, other: &Self) -> bool {
        self.borrowed() == other.borrowed()
    }
}

impl From<EncodedRef<'_>> for EncodedValue {
    fn from(value: EncodedRef) -> Self {
        Self { name: value.name.clone(), version: value.version, bytes: value.bytes.into() }
    }
}
