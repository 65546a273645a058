//! Authors on several threads, who edit one shared history and undo their own edits.

use std::thread;
use std::time::{Duration, Instant};

use stillframe::{Draft, EntityId, History, Seed, SharedHistory, World};

use crate::{Failure, ensure, join};

const AUTHORS: usize = 3;
const MAX_NOTES: usize = 40;
const MAX_STEPS: usize = 300;

/// A note, with the number of its author.
#[derive(Clone, Debug, PartialEq)]
struct Note(usize);

/// Runs the authors until `end`. Returns how many edits they have undone.
pub fn write_together(end: Instant) -> Result<u64, Failure> {
    let mut history = History::new(World::new());
    history.set_step_limit(Some(MAX_STEPS));
    let shared = &SharedHistory::new(history);
    thread::scope(|scope| {
        let start = |number| scope.spawn(move || write(shared, number, end));
        std::array::from_fn::<_, AUTHORS, _>(start).into_iter().map(join).sum()
    })
}

/// Adds and deletes notes, and undoes and redoes that. After each move, the author's notes must be
/// those of a plain stack of lists, whatever the others have done meanwhile.
fn write(shared: &SharedHistory, number: usize, end: Instant) -> Result<u64, Failure> {
    let mut author = shared.author();
    let mut notes = Vec::new();
    let mut done = Vec::new();
    let mut undone = Vec::new();
    let mut undos = 0;
    for round in (0..).take_while(|_| Instant::now() < end) {
        let random = Seed::new(number as u64).at(round).fraction();
        if random < 0.3 {
            // It finds nothing once the limit has evicted the step.
            if author.undo()? {
                undone.push(std::mem::replace(&mut notes, done.pop().ok_or("an undo too many")?));
                undos += 1;
            }
        } else if random < 0.5 {
            if author.redo()? {
                done.push(std::mem::replace(&mut notes, undone.pop().ok_or("a redo too many")?));
            }
        } else {
            done.push(notes.clone());
            done.drain(..done.len().saturating_sub(MAX_STEPS));
            undone.clear();
            author.try_edit("Note", |draft| add_note(draft, number, &mut notes))?;
        }
        let snapshot = shared.snapshot();
        let own = snapshot.query::<(EntityId, &Note)>().filter(|(_, note)| note.0 == number);
        ensure(own.map(|(id, _)| id).eq(notes.iter().copied()), "an author has the wrong notes")?;
        thread::sleep(Duration::from_micros(500));
    }
    Ok(undos)
}

/// Adds a note, and deletes one if there are too many. `notes` stays sorted.
fn add_note(draft: &mut Draft, number: usize, notes: &mut Vec<EntityId>) -> Result<(), Failure> {
    if notes.len() == MAX_NOTES {
        draft.despawn(notes.remove(0))?;
    }
    notes.push(draft.spawn((Note(number),)));
    notes.sort();
    Ok(())
}
