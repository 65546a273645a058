//! What editors and engines give an entity: a GUID, a place in a hierarchy, a pose, and slots.

mod affine;
mod guid;
mod hierarchy;
mod pose;
mod prefab;
mod references;
mod slots;
mod transform;

pub use affine::Affine;
pub use hierarchy::Place;
pub use pose::Keep;
pub use prefab::{Copied, Severed};
pub(crate) use references::VisitId;
pub use references::{Dangling, HoldsIds, IdHolders};
pub use slots::{Slot, Slots};
pub use transform::Transform;
