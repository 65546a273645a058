//! The models for the peers. Each is written once, over a [`Store`](stores::Store) of agents, with
//! a grid that holds copies of all that is asked of a neighbour. So no agent is read by its id.

mod flocking;
mod schelling;
mod stores;
mod wolf_sheep;

pub use flocking::Flock;
pub use schelling::Town;
pub use stores::{OnBevy, OnDraft, OnHecs, OnVectors};
pub use wolf_sheep::Meadow;
