//! What editors and engines give an entity: a GUID, a place in a hierarchy, a pose, and slots.

mod affine;
mod copy;
mod guid;
mod hierarchy;
#[cfg(feature = "files")]
mod instance;
mod pose;
mod references;
mod slots;
mod transform;

pub use affine::Affine;
pub use copy::{Copied, Severed};
pub use hierarchy::Place;
#[cfg(feature = "files")]
pub use instance::Instance;
#[cfg(feature = "files")]
pub(crate) use instance::{Part, Prefab, Prefabs, Save};
pub use pose::Keep;
#[cfg(feature = "files")]
pub(crate) use references::VisitId;
pub use references::{Dangling, HoldsIds, IdHolders};
pub use slots::{Slot, Slots};
pub use transform::Transform;
