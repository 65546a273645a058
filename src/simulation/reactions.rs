//! What follows each system of a tick: the rules of relations, observers, and listeners.
//!
//! In one *round*, each observer in turn runs if it has a change to see. Then the events that wait
//! are heard, by each listener in turn. The relations are enforced before any of that code runs,
//! and after it.

use super::listener::Listener;
use super::observer::{ActiveObserver, Observer};
use super::relation::{ActiveRelation, Relation, enforce};
use super::system::{StepError, Tick, catch_failure};
use crate::world::{Draft, World};

/// How many rounds may follow one system, before the reactions are taken to be in an endless cycle.
/// A chain of reactions that does end is seldom this long.
const MAX_ROUNDS: usize = 1000;
/// Events that each cause several would fill the memory long before that. So a round may hear at
/// most this many for each entity and each event of the first round, or else [`MANY_EVENTS`].
const MAX_EVENTS_PER_CAUSE: usize = 16;
const MANY_EVENTS: usize = 1 << 20;
/// The name of the stage in which relations are enforced.
pub const RELATIONS: &str = "relations";

/// The reactions of a schedule, each list in the order in which it was added.
pub(super) struct Reactions<I: ?Sized> {
    pub relations: Vec<Relation>,
    pub observers: Vec<Observer<I>>,
    pub listeners: Vec<Listener<I>>,
}

/// The reactions during one tick.
pub(super) struct ActiveReactions<'s, I: ?Sized> {
    relations: Vec<ActiveRelation<'s>>,
    observers: Vec<ActiveObserver<'s, I>>,
    listeners: &'s [Listener<I>],
}

impl<I: ?Sized> Reactions<I> {
    pub fn new() -> Self {
        Self { relations: Vec::new(), observers: Vec::new(), listeners: Vec::new() }
    }

    pub fn append(&mut self, other: Self) {
        self.relations.extend(other.relations);
        self.observers.extend(other.observers);
        self.listeners.extend(other.listeners);
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        let observers = self.observers.iter().map(|observer| &observer.name);
        observers.chain(self.listeners.iter().map(|listener| &listener.name))
    }

    /// Begins tick `number`. `observed` is the world as the observers last saw it.
    pub fn activate(
        &self,
        number: u64,
        observed: &World,
    ) -> Result<ActiveReactions<'_, I>, StepError> {
        let mut observers = Vec::new();
        for observer in &self.observers {
            // This panics with advice if the observed type is a query's term, such as `&Pos`.
            let activate = || Ok(observer.activate(observed.clone()));
            observers.push(catch_failure(&observer.name, number, activate)?);
        }
        let relations = self.relations.iter().map(Relation::activate).collect();
        Ok(ActiveReactions { relations, observers, listeners: &self.listeners })
    }
}

impl<'s, I: ?Sized> ActiveReactions<'s, I> {
    /// Runs rounds until nothing is left to react to. Calls `on_stage` after each reaction, with
    /// its name and the world. Fails if a reaction does, or if they do not settle.
    ///
    /// Without `may_have_changed`, the observers are known to have seen the draft as it is.
    pub fn settle(
        &mut self,
        draft: &mut Draft,
        tick: &Tick<I>,
        mut may_have_changed: bool,
        on_stage: &mut impl FnMut(&'s str, &World),
    ) -> Result<(), StepError> {
        let mut stages =
            Stages { relations: &mut self.relations, on_stage, before: None, cycle: Vec::new() };
        may_have_changed |= stages.enforce_relations(draft, tick.number)?;
        let mut max_events = None;
        for round in 0..MAX_ROUNDS {
            let mut is_settled = true;
            // Only those that still change the world this late are part of a cycle.
            stages.before = (round >= MAX_ROUNDS / 2).then(|| draft.snapshot());
            for active in self.observers.iter_mut().filter(|_| may_have_changed) {
                if active.run_if_changed(draft, tick)? {
                    stages.end(&active.observer.name, draft, tick.number)?;
                    is_settled = false;
                }
            }
            let new_events = draft.hear_events();
            let count: usize = new_events.iter().map(|new| new.count).sum();
            let causes = (draft.len() + count) * MAX_EVENTS_PER_CAUSE;
            let is_flood = count > *max_events.get_or_insert(causes.max(MANY_EVENTS));
            stages.before = (is_flood || stages.before.is_some()).then(|| draft.snapshot());
            for listener in self.listeners {
                if listener.run_if_due(draft, tick, &new_events)? {
                    stages.end(&listener.name, draft, tick.number)?;
                    is_settled = false;
                }
            }
            if is_settled {
                return Ok(());
            }
            if is_flood && draft.has_waiting_events() {
                return Err(stages.failure(tick.number, &format!("a round of {count} events")));
            }
            may_have_changed = true;
        }
        Err(stages.failure(tick.number, &format!("{MAX_ROUNDS} rounds")))
    }

    /// Ends tick `number`. The relations cache their links and drop older ones, so this fails if
    /// the destructor of a link panics.
    pub fn finish(self, number: u64) -> Result<(), StepError> {
        catch_failure(RELATIONS, number, || {
            self.relations.into_iter().for_each(ActiveRelation::finish);
            Ok(())
        })
    }
}

/// What is done between the reactions that follow one system.
struct Stages<'s, 'a, F> {
    relations: &'a mut [ActiveRelation<'s>],
    on_stage: &'a mut F,
    /// The world before the present reaction, once a cycle is suspected.
    before: Option<World>,
    /// The reactions that have changed the world since then.
    cycle: Vec<&'s str>,
}

impl<'s, F: FnMut(&'s str, &World)> Stages<'s, '_, F> {
    /// Ends the stage of a reaction that has just run.
    fn end(&mut self, name: &'s str, draft: &mut Draft, number: u64) -> Result<(), StepError> {
        (self.on_stage)(name, draft);
        if self.before.as_ref().is_some_and(|before| *before != **draft)
            && !self.cycle.contains(&name)
        {
            self.cycle.push(name);
        }
        self.enforce_relations(draft, number)?;
        self.before = self.before.take().map(|_| draft.snapshot());
        Ok(())
    }

    /// Returns whether that has changed anything.
    fn enforce_relations(&mut self, draft: &mut Draft, number: u64) -> Result<bool, StepError> {
        let has_changed = catch_failure(RELATIONS, number, || enforce(self.relations, draft))?;
        if has_changed {
            (self.on_stage)(RELATIONS, draft);
        }
        Ok(has_changed)
    }

    fn failure(&self, number: u64, after: &str) -> StepError {
        let cause = format!(
            "the observers and listeners {:?} have not settled after {after}: \
             they keep giving each other changes or events",
            self.cycle
        );
        StepError::new(self.cycle.first().unwrap_or(&""), number, cause.into())
    }
}
