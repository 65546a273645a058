//! Single operations. Each module adds its rows to the report.

mod authors;
mod builds;
mod despawns;
mod edits;
mod events;
mod files;
mod indexes;
mod joins;
mod large;
mod lookups;
mod memory;
mod patches;
mod queries;
mod rollback;
mod scenes;
mod sets;
mod threads;
mod time;
mod values;
mod versions;

use crate::report::Report;

pub fn run(report: &mut Report) {
    queries::run(report);
    joins::run(report);
    lookups::run(report);
    edits::run(report);
    despawns::run(report);
    versions::run(report);
    values::run(report);
    rollback::run(report);
    scenes::run(report);
    time::run(report);
    indexes::run(report);
    files::run(report);
    large::run(report);
    memory::run(report);
    threads::run(report);
    sets::run(report);
    authors::run(report);
    events::run(report);
    patches::run(report);
    builds::run(report);
}
