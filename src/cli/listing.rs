//! `text` and `steps`: a file as lines.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::arguments::OneFile;
use super::output::{Output, Verdict, tell};
use crate::debug::Input;
use crate::files::FileError;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{Limits, Policies, Subject, Value};

/// Each line says whose it is, so that it can be understood alone in a diff.
pub fn text(arguments: &OneFile, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let mut source = match Input::new(&arguments.file, limits)?.open() {
        Ok(source) => source,
        Err(error) => return unreadable(&arguments.file, error.into(), out),
    };
    let Ok(tick) = source.or_last(None) else { return Ok(Verdict::Fine) };
    let world = match source.world(tick) {
        Ok(world) => world,
        Err(error) => return unreadable(&arguments.file, error, out),
    };
    let mut line = |subject: Subject, name: &str, text: &str| {
        let object = json!({"entity": subject.to_string(), "name": name, "text": text});
        out.either(format!("{subject} {name} {text}").trim_end(), &object)
    };
    let Policies { ids, guids } = Policies::of(&world);
    line(Subject::World, "issues", &format!("{ids} ids and {guids} GUIDs"))?;
    for subject in Subject::all(&world) {
        if let Some(id) = subject.entity(&world) {
            line(subject, "exists", "")?;
            world
                .guid(id)
                .map_or(Ok(()), |guid| line(subject, "has the GUID", &guid.to_string()))?;
            world
                .children(id)
                .try_for_each(|child| line(subject, "has the child", &child.to_string()))?;
        }
        for value in subject.values(&source.registry, &world)? {
            if value.version() > 1 {
                line(subject, value.name(), &format!("is at version {}", value.version()))?;
            }
            let mut all = fields(value.value());
            // The order of a map is no part of it.
            all.sort_by_cached_key(|(path, _)| {
                (path.split(char::is_numeric).collect::<String>(), path.len(), path.clone())
            });
            for (path, field) in all {
                let name = full_name(value.name(), &path);
                match field {
                    Value::List(items) if !items.is_empty() => {
                        items.iter().enumerate().try_for_each(|(at, item)| {
                            line(subject, &format!("{name}[{at}]"), &format!("= {item}"))
                        })?;
                    }
                    field => line(subject, &name, &format!("= {field}"))?,
                }
            }
        }
    }
    Ok(Verdict::Fine)
}

/// Prints why a file is broken, as its text. An error would end a `git log` at that revision.
fn unreadable(file: &Path, error: anyhow::Error, out: &mut Output) -> Result<Verdict> {
    if error.downcast_ref::<FileError>().is_some_and(|error| error.io_error().is_some()) {
        return Err(error);
    }
    let cause = format!("{error:#}").replacen(&*file.to_string_lossy(), "the file", 1);
    // Two broken revisions with one cause should still differ.
    let bytes = file.is_file().then(|| std::fs::read(file)).transpose()?;
    let hash =
        bytes.map_or(String::new(), |bytes| format!(" (CRC {:08x})", crc32fast::hash(&bytes)));
    out.either(&format!("unreadable: {cause}{hash}"), &json!({"unreadable": cause}))?;
    Ok(Verdict::Fine)
}

pub fn steps(arguments: &OneFile, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let source = Input::new(&arguments.file, limits)?.open()?;
    let history =
        source.reader.history().with_context(|| format!("{} is no saved history", source.name))?;
    let mut last = None;
    for (&number, step) in &history.steps {
        let current = history.current == number;
        let saved = history.saved == Some(number);
        let value = Value::decode(&step.value);
        let from = step
            .parent
            .filter(|&parent| Some(parent) != last)
            .map(|parent| format!("after step {parent}"));
        let remarks = from
            .into_iter()
            .chain(saved.then(|| "saved".into()))
            .chain(current.then(|| "current".into()));
        let label = if step.label.is_empty() && step.parent.is_none() {
            "(the start)"
        } else {
            &step.label
        };
        out.either(
            &format!("step {number}: {label}{}", String::from_iter(remarks.map(|it| format!(" [{it}]")))),
            &json!({"step": number, "parent": step.parent, "label": step.label, "value": value, "current": current, "saved": saved}),
        )?;
        last = Some(number);
    }
    if history.is_cut {
        tell("warning", &format!("{} is cut, so any later steps are missing", source.name));
    }
    Ok(Verdict::Fine)
}
