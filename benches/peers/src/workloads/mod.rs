//! What is measured. Each module adds its rows to the report.

mod edits;
mod files;
mod lookups;
mod memory;
mod queries;
mod rollback;
mod scenes;
mod threads;
mod time;
mod versions;

use crate::report::Report;

pub fn run(report: &mut Report) {
    queries::run(report);
    lookups::run(report);
    edits::run(report);
    versions::run(report);
    rollback::run(report);
    scenes::run(report);
    time::run(report);
    files::run(report);
    memory::run(report);
    threads::run(report);
}
