//! Questions that take a pass over ticks. Each is given those, so its caller can show progress, or
//! stop and go on later.

mod condition;
mod field;
mod find;
mod pass;
mod runs;

pub use condition::{Condition, literal};
pub use field::{Change, Field};
pub use find::{Match, Search};
pub use pass::{Moment, Position, log};
pub use runs::{Desync, Readable, desync, readable};
