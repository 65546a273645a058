//! What editors and engines need of an entity: a GUID, a place in a hierarchy, a pose, slots, and
//! copies.
//!
//! Each file adds methods to `World` and `Draft`, and a new facility of this kind gets a file of
//! its own. The links of the hierarchy and the GUIDs are stored in `state`. Transforms and slots
//! are ordinary components.

mod affine;
mod copy;
mod guid;
mod hierarchy;
#[cfg(feature = "files")]
mod instance;
mod pose;
#[cfg(feature = "files")]
mod prefab_names;
#[cfg(feature = "files")]
mod prefabs;
mod projection;
mod references;
mod slots;
mod transform;

pub use affine::Affine;
pub use copy::{Copied, Severed};
pub use hierarchy::Place;
#[cfg(feature = "files")]
pub use instance::Instance;
#[cfg(feature = "files")]
pub(crate) use instance::{Overrides, Part, Recorded, Tie, bring_needed_versions, needed_versions};
pub use pose::Keep;
#[cfg(feature = "files")]
pub(crate) use prefabs::{Prefab, Prefabs, StoredWorld};
pub use projection::{Projection, Visible};
#[cfg(feature = "files")]
pub(crate) use references::VisitId;
pub use references::{Dangling, HoldsIds, IdHolders};
pub use slots::{Slot, Slots};
pub use transform::Transform;
