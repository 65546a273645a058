//! The commands that print a file as a list of lines: `text` lists the fields of a save for
//! `git diff`, `steps` the steps of a saved undo history, and `inputs` the inputs of a saved
//! replay.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::arguments::TickRange;
use super::output::{Output, report};
use crate::debug::{Input, Source};
use crate::files::FileError;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{Policies, Subject, Value};

/// Prints the last world of a file with one fact on each line, such as `7v0 health.hp = 30`.
///
/// Each line begins with its entity, so that it makes sense on its own in a diff.
pub fn text(input: &Input, out: &mut Output) -> Result<()> {
    let mut source = match input.open() {
        Ok(source) => source,
        Err(error) => return print_unreadable(input.path(), error.into(), out),
    };
    // A recording without a complete tick has no lines.
    let Ok(tick) = source.tick_or_last(None) else { return Ok(()) };
    let world = match source.world(tick) {
        Ok(world) => world,
        Err(error) => return print_unreadable(input.path(), error, out),
    };
    let mut print = |subject: Subject, name: &str, text: &str| {
        let object = json!({"entity": subject.to_string(), "name": name, "text": text});
        out.either(format!("{subject} {name} {text}").trim_end(), &object)
    };
    // The policies say how the world generates new ids and GUIDs.
    let Policies { ids, guids } = Policies::of(&world);
    print(Subject::World, "issues", &format!("{ids} ids and {guids} GUIDs"))?;
    for subject in Subject::all(&world) {
        if let Some(id) = subject.entity(&world) {
            print(subject, "exists", "")?;
            if let Some(guid) = world.guid(id) {
                print(subject, "has the GUID", &guid.to_string())?;
            }
            for child in world.children(id) {
                print(subject, "has the child", &child.to_string())?;
            }
        }
        for value in subject.values(&source.registry, &world)? {
            if value.version() > 1 {
                print(subject, value.name(), &format!("is at version {}", value.version()))?;
            }
            // Sort the fields, so that a map in another order does not show up as a change. Digits
            // are ignored at first, and then shorter paths win, which puts `[2]` before `[10]`.
            let mut fields = fields(value.value());
            fields.sort_by_cached_key(|(path, _)| {
                (path.replace(char::is_numeric, ""), path.len(), path.clone())
            });
            for (path, field) in fields {
                let name = full_name(value.name(), &path);
                match field {
                    // `fields` keeps a long list whole, but a diff needs a line for each item.
                    Value::List(items) if !items.is_empty() => {
                        for (index, item) in items.iter().enumerate() {
                            print(subject, &format!("{name}[{index}]"), &format!("= {item}"))?;
                        }
                    }
                    field => print(subject, &name, &format!("= {field}"))?,
                }
            }
        }
    }
    Ok(())
}

/// Prints why a file cannot be decoded, in place of its contents. Failing instead would abort a
/// `git log` at that revision. An I/O error is not the fault of the contents, and is returned.
fn print_unreadable(path: &Path, error: anyhow::Error, out: &mut Output) -> Result<()> {
    if error.downcast_ref::<FileError>().is_some_and(|error| error.io_error().is_some()) {
        return Err(error);
    }
    // Git passes a temporary file, whose random name must not show up in the diff.
    let cause = format!("{error:#}").replacen(&*path.to_string_lossy(), "the file", 1);
    let mut text = format!("unreadable: {cause}");
    // With a checksum, two revisions that are broken in the same way still differ.
    if path.is_file() {
        text += &format!(" (CRC {:08x})", crc32fast::hash(&std::fs::read(path)?));
    }
    out.either(&text, &json!({"unreadable": cause}))
}

/// Prints a line for each step of a saved history. Fails if the file is of another kind.
pub fn steps(source: &Source, out: &mut Output) -> Result<()> {
    let name = &source.name;
    let history = source.reader.history().with_context(|| format!("{name} is no saved history"))?;
    let mut previous = None;
    for (&number, step) in &history.steps {
        let is_start = step.label.is_empty() && step.parent.is_none();
        let is_saved = history.saved == Some(number);
        let is_current = history.current == number;
        let mut text = format!("step {number}: ");
        text += if is_start { "(the start)" } else { &step.label };
        // The steps form a tree. A parent is named only if it is not on the line above.
        if let Some(parent) = step.parent.filter(|&parent| Some(parent) != previous) {
            text += &format!(" [after step {parent}]");
        }
        if let Some(author) = step.author {
            text += &format!(" [author {author}]");
        }
        text += if is_saved { " [saved]" } else { "" };
        text += if is_current { " [current]" } else { "" };
        let mut object = json!({
            "step": number, "parent": step.parent, "label": step.label,
            "value": Value::decode(&step.value), "current": is_current, "saved": is_saved,
        });
        if let Some(author) = step.author {
            object["author"] = author.into();
        }
        out.either(&text, &object)?;
        previous = Some(number);
    }
    if let Some(fault) = source.ending_problem() {
        report("warning", &format!("{name} {fault}, so any later steps are missing"));
    }
    Ok(())
}

/// Prints the input of each tick in `range`. Fails if the file is no replay, or has no such input.
pub fn inputs(mut source: Source, range: &TickRange, out: &mut Output) -> Result<()> {
    let range = range.bounds()?;
    let name = &source.name;
    let log = source.reader.log().with_context(|| name.clone())?;
    let log = log.with_context(|| format!("{name} has no inputs: only a saved `Replay` has"))?;
    let first = log.first_tick;
    let last = log.last_tick();

    // The first input produces the tick after `first`. If a tick failed, its input comes last.
    let ticks = (first..=u64::MAX).skip(1);
    let inputs = ticks.zip(log.inputs.iter().chain(&log.failed));
    let mut selected = inputs.filter(|(tick, _)| range.contains(tick)).peekable();
    ensure!(
        selected.peek().is_some(),
        "{name} has no input in that range: it starts from tick {first}, and goes to {last}"
    );
    for (tick, input) in selected {
        let failed = tick > last;
        let text = format!("tick {tick}{}: {input}", if failed { " (failed)" } else { "" });
        out.either(&text, &json!({"tick": tick, "input": input, "failed": failed}))?;
    }
    if let Some(fault) = source.ending_problem() {
        let message = format!("{name} {fault} after tick {last}, so any later inputs are missing");
        report("warning", &message);
    }
    Ok(())
}
