//! Joins the values of two forks of a state that have the same entities. This state is *ours*, the
//! other fork is *theirs*, and both come from a *base*. `storage/join.rs` has the rule.

use std::any::TypeId;

use triomphe::Arc;

use super::State;
use super::columns::{Columns, SharedColumn};
use super::signature::Signature;
use crate::id::{EntityId, WORLD};
use crate::storage::{AnyColumn, AnyTree, BoxedValue, make_mut, takes_theirs};

/// A place to which the sides have given different values: its entity, or [`WORLD`] for a resource,
/// and the name of its type.
pub type Disputed = (EntityId, &'static str);

impl State {
    /// Makes the changes to typed components and resources from `base` to `theirs` in this state. A
    /// column that only they have written costs a pointer. Fails half done.
    pub fn join_values(&mut self, base: &Self, theirs: &Self) -> Result<(), Disputed> {
        let has_base_signatures = |side: &Self| {
            <dyn AnyTree>::is_shared_with(base.roster.occupants(), side.roster.occupants())
        };
        let has_same_signatures = has_base_signatures(self) && has_base_signatures(theirs);
        for column in written_columns(&base.columns, &theirs.columns) {
            let (name, component) = column.component();
            let old = base.columns.shared_by_id(component);
            let mut signature = Signature::default();
            let number = self.columns.number_for(component, &mut signature, &|| column.emptied());
            let ours = &mut self.columns.list[number];
            if old.map_or(ours.is_empty(), |old| Arc::ptr_eq(old, ours)) {
                *ours = column.clone();
            } else {
                let old = old.cloned().unwrap_or_else(|| Arc::new(column.emptied()));
                make_mut(ours).join(&**old, &**column).map_err(|key| {
                    (self.roster.occupant(key).expect("a value has an entity"), name)
                })?;
            }
            // If no side wrote a signature, each entity with a value already lists this column.
            let their_number = theirs.columns.types.get(component).map(|slot| slot.number);
            if !has_same_signatures || their_number != Some(number) {
                self.add_to_signatures(old.map(|old| &***old), &**column, signature);
            }
        }
        self.join_resources(base, theirs)
    }

    /// Adds `signature` to that of each entity which has a value in `new` but not in `old`.
    fn add_to_signatures(
        &mut self,
        old: Option<&dyn AnyColumn>,
        new: &dyn AnyColumn,
        signature: Signature,
    ) {
        let empty = new.emptied();
        let old = old.unwrap_or(&*empty);
        for number in new.tree().unshared(old) {
            self.roster.widen_signatures(number, new.mask(number) & !old.mask(number), signature);
        }
    }

    fn join_resources(&mut self, base: &Self, theirs: &Self) -> Result<(), Disputed> {
        if base.resources.is_shared_with(&theirs.resources) {
            return Ok(());
        }
        // By name, so that the same place is reported in every build.
        for value in [theirs.resources.sorted(), base.resources.sorted()].concat() {
            let component = value.component_id();
            // No event waits as a set begins, so these are all theirs, and go after ours.
            if let Some(sent) = value.as_dyn().as_events().filter(|events| !events.is_heard()) {
                let all = sent.appender(false)(self.resources.put(component, None), value.clone());
                self.resources.set(all);
                continue;
            }
            let sides = [base, self, theirs].map(|side| side.resources.by_id(component));
            let is_taken = takes_theirs(sides.map(|value| value.map(BoxedValue::as_dyn)));
            if is_taken.ok_or((WORLD, value.type_name()))? {
                self.resources.put(component, theirs.resources.by_id(component).cloned());
            }
        }
        Ok(())
    }

    /// Whether the two have the same hierarchy, GUIDs and unknown values: all that is neither an
    /// entity nor a typed value.
    pub fn has_untyped_parts_of(&self, other: &Self) -> bool {
        self.hierarchy == other.hierarchy
            && self.guids == other.guids
            && self.unknown().unshared_pages(other.unknown()).is_empty()
    }

    /// Takes the hierarchy, the GUIDs and the unknown values of a state with the same entities.
    pub fn take_untyped_parts_of(&mut self, other: &Self) {
        self.hierarchy = other.hierarchy.clone();
        self.guids = other.guids.clone();
        self.columns.unknown = other.columns.unknown.clone();
    }
}

/// Their columns that are not those of the base, sorted by name.
fn written_columns(base: &Columns, theirs: &Columns) -> Vec<SharedColumn> {
    let mut written = Vec::new();
    let is_in = |columns: &Columns, number: usize, column: &SharedColumn| {
        columns.list.get(number).is_some_and(|other| Arc::ptr_eq(column, other))
    };
    for (number, column) in theirs.list.iter().enumerate() {
        if !is_in(base, number, column) {
            written.push(column.clone());
        }
    }
    // A fork lacks a column only if another world was put in its place.
    for (number, column) in base.list.iter().enumerate() {
        if !is_in(theirs, number, column) && theirs.by_id(column.component().1).is_none() {
            written.push(Arc::new(column.emptied()));
        }
    }
    written.sort_by_key(|column| -> (&str, TypeId) { column.component() });
    written
}
