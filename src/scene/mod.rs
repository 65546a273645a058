//! What editors and engines give an entity: a GUID, a place in a hierarchy, a pose, and slots.

mod affine;
mod guid;
mod hierarchy;
mod pose;
mod prefab;
mod slots;
mod transform;

pub use affine::Affine;
pub use hierarchy::Place;
pub use pose::Keep;
pub(crate) use prefab::VisitId;
pub use prefab::{Copied, HoldsIds, IdHolders, Severed};
pub use slots::{Slot, Slots};
pub use transform::Transform;
