//! Code that runs when values of one type have changed.

use std::any::TypeId;

use super::system::{StepError, SystemResult, Tick, guarded};
use crate::change::{ColumnVersion, Diff};
use crate::component::Component;
use crate::storage::Likeness;
use crate::world::{Draft, World};

/// How often the observers may go round after one system. A chain that ends is seldom this long.
const MAX_ROUNDS: usize = 1000;

pub(super) struct Observer<I: ?Sized> {
    pub name: String,
    run: Box<Run<I>>,
    watch: fn(&World) -> Box<Watch>,
}

type Run<I> = dyn Fn(&mut Draft, &Tick<I>, &Diff) -> SystemResult + Send + Sync;

/// Tells whether a type's values differ from those in the world that it was last shown.
type Watch = dyn FnMut(&World) -> bool;

impl<I: ?Sized> Observer<I> {
    #[track_caller]
    pub fn new<T: Component>(name: String, run: Box<Run<I>>) -> Self {
        // This panics for a query's syntax in place of a type.
        _ = World::new().view::<T>();
        Self { name, run, watch: watch::<T> }
    }
}

fn watch<T: Component>(world: &World) -> Box<Watch> {
    let values = |world: &World| {
        let resource = world.state().resources().by_id(TypeId::of::<T>()).cloned();
        (ColumnVersion::<T>::of(world), resource)
    };
    let mut last = values(world);
    Box::new(move |world| {
        let (column, resource) = std::mem::replace(&mut last, values(world));
        resource != last.1
            || column.pages_unlike(&last.0, Likeness::Equal).any(|(_, unlike)| !unlike.is_empty())
    })
}

/// An observer in the course of one tick.
pub(super) struct Observing<'s, I: ?Sized> {
    observer: &'s Observer<I>,
    /// The world as it last left it.
    left: World,
    watch: Box<Watch>,
}

impl<'s, I: ?Sized> Observing<'s, I> {
    pub fn new(observer: &'s Observer<I>, left: World) -> Self {
        Self { observer, watch: (observer.watch)(&left), left }
    }

    /// Runs the observer if its type has changed, and tells whether it did.
    fn catch_up(&mut self, draft: &mut Draft, tick: &Tick<I>) -> Result<bool, StepError> {
        let mut has_run = false;
        guarded(&self.observer.name, tick.number, &mut || {
            if (self.watch)(draft) {
                let diff = self.left.diff(draft);
                tick.run(draft, |draft| (self.observer.run)(draft, tick, &diff))?;
                (*self, has_run) = (Self::new(self.observer, draft.snapshot()), true);
            }
            Ok(())
        })?;
        Ok(has_run)
    }
}

/// Goes round the observers until none has anything left to see. `staged` is called after each run.
pub(super) fn settle<'s, I: ?Sized>(
    observers: &mut [Observing<'s, I>],
    draft: &mut Draft,
    tick: &Tick<I>,
    staged: &mut impl FnMut(&'s str, &World),
) -> Result<(), StepError> {
    // Those that run only early on, or only read, are no part of a circle.
    let mut restless = Vec::new();
    for round in 0..MAX_ROUNDS {
        let mut is_settled = true;
        for observing in &mut *observers {
            let late = (round >= MAX_ROUNDS / 2).then(|| draft.snapshot());
            if observing.catch_up(draft, tick)? {
                let name = observing.observer.name.as_str();
                staged(name, draft);
                is_settled = false;
                if late.is_some_and(|before| before != **draft) && !restless.contains(&name) {
                    restless.push(name);
                }
            }
        }
        if is_settled {
            return Ok(());
        }
    }
    let cause = format!(
        "the observers {restless:?} have not settled after {MAX_ROUNDS} rounds: \
         they keep changing what each other observes"
    );
    guarded(restless.first().unwrap_or(&""), tick.number, &mut || Err(cause.as_str().into()))
}
