//! Questions that read many ticks of a run, such as "when did this field last change?".
//!
//! Each question takes the ticks to read as an iterator. The caller can therefore show progress, or
//! end the iterator early and continue in a later call.
//!
//! A new question that looks at the stages within ticks is a loop over
//! [`transitions`](transitions::transitions). If the viewer does not ask it, it goes in
//! `command_only.rs`.

#[cfg(feature = "cli")]
mod command_only;
mod condition;
mod desync;
mod field;
mod find;
mod transitions;

#[cfg(feature = "cli")]
pub use command_only::{Readable, log, readable};
pub use condition::{Condition, readings_of};
pub use desync::{Desync, desync};
pub use field::{Field, FieldTransition};
pub use find::{ConditionSearch, Match};
pub use transitions::{Moment, Position};
