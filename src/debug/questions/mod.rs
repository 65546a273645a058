//! Questions that take a pass over ticks. Each is given those, so its caller can show progress, or
//! stop and go on later.

mod condition;
mod field;
mod find;
mod pass;
mod runs;

#[cfg(feature = "cli")]
pub use condition::Condition;
pub use condition::literal;
pub use field::{Change, Field};
pub use find::{Match, Search};
#[cfg(feature = "cli")]
pub use pass::log;
pub use pass::{Moment, Position};
pub use runs::{Desync, desync};
#[cfg(feature = "cli")]
pub use runs::{Readable, readable};
