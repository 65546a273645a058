//! The arguments of the `stillframe` command, as clap parses them.
//!
//! Clap prints the doc comments on commands and fields as `--help`, so they are written for users.
//! Notes on the argument structs are plain comments, which clap does not see.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::change::Side;
use crate::debug::questions::Condition;
use crate::reflect::{Limits, Subject};
use crate::tables::TableFormat;

/// The highest value that `--max-depth` accepts. Values are decoded recursively, and this many
/// levels must fit into a stack of [`STACK_BYTES`](crate::debug::STACK_BYTES).
const MAX_DEPTH: u16 = 10_000;

/// The end of the top-level help.
const EXAMPLES: &str = "\
Examples:
  stillframe info run.rec
  stillframe show run.rec 7v0 --tick 120
  stillframe diff run.rec --from 119 --to 120
  stillframe log run.rec 7v0 --component health
  stillframe find run.rec --where 'health.hp <= 0'
  stillframe why run.rec 7v0 health.hp --tick 120
  stillframe desync alice.rec bob.rec
  stillframe convert run.rec level.json --tick 120
  stillframe export run.rec --component health > health.csv
  stillframe view run.rec
  git show HEAD:level.json | stillframe diff - level.json

Exit codes: 0 if all is well, 1 if differences, matches, conflicts or damage were found, 2 for trouble.";

/// The end of the help for `find`.
const FIND_EXAMPLES: &str = "\
Examples:
  stillframe find run.rec --where 'velocity[0] > 40'
  stillframe find run.rec --where 'brain.state == Fleeing' --all
  stillframe find run.rec --where 'position is not finite'
  stillframe find run.rec --where 'poisoned appears' --entity 7v0
  stillframe find run.rec --where 'shield goes' --from 100";

/// The end of the help for `merge` and `text`.
const GIT_SETUP: &str = "\
To set git up, in each clone:
  echo '*.level merge=stillframe diff=stillframe' >> .gitattributes
  git config merge.stillframe.driver 'stillframe merge %O %A %B --name=%P'
  git config merge.stillframe.recursive stillframe-base
  git config merge.stillframe-base.driver 'stillframe merge %O %A %B --name=%P'
  git config diff.stillframe.textconv 'stillframe text --'";

/// A time-travel debugger for Stillframe saves and recordings. A save counts as one tick, number 0
#[derive(Parser)]
#[command(name = "stillframe", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON, one object on each line
    #[arg(long, global = true)]
    pub json: bool,
    #[command(flatten)]
    pub limits: LimitFlags,
}

// The flags that override the default `Limits` on what is read from a file.
#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// The size of a save, of one block of a recording, or of all that is piped in
    #[arg(long, global = true, value_name = "BYTES", default_value_t = Limits::default().file_bytes)]
    max_file_bytes: usize,
    /// The size of a binary save or of a block, decompressed. The format ends at 4 GiB
    #[arg(long, global = true, value_name = "BYTES", default_value_t = Limits::default().decompressed_bytes)]
    max_decompressed_bytes: usize,
    /// How deep one value nests, up to 10000
    #[arg(long, global = true, value_name = "LEVELS", default_value_t = Limits::default().depth as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(..=i64::from(MAX_DEPTH)))]
    max_depth: u16,
}

impl From<LimitFlags> for Limits {
    fn from(flags: LimitFlags) -> Self {
        let file_bytes = flags.max_file_bytes;
        let decompressed_bytes = flags.max_decompressed_bytes;
        Self { file_bytes, decompressed_bytes, depth: flags.max_depth.into() }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Summarise a file: its ticks, entities and component types
    #[command(after_help = "Example: stillframe info run.rec --tick 0")]
    Info {
        /// A save or a recording
        file: PathBuf,
        /// The tick whose entities are counted [default: the last]
        #[arg(long)]
        tick: Option<u64>,
    },
    /// Print the world, or one entity, at a tick
    #[command(after_help = "Example: stillframe show run.rec 7v0 --tick 120")]
    Show(ShowArgs),
    /// Compare two ticks of one file, or two files
    #[command(
        after_help = "Examples:\n  stillframe diff run.rec --to 120\n  stillframe diff old.json new.json"
    )]
    Diff(DiffArgs),
    /// List every change of one entity, with the system that made it if stages were recorded
    #[command(after_help = "Example: stillframe log run.rec 7v0 --component health --from 100")]
    Log(LogArgs),
    /// Find the first tick, and system, at which a field meets a condition
    #[command(after_help = FIND_EXAMPLES)]
    Find(FindArgs),
    /// Tell why a value is what it is: the tick and system that last changed it, and the value
    /// before
    #[command(after_help = "Example: stillframe why run.rec 7v0 health.hp --tick 120")]
    Why(WhyArgs),
    /// List the input of each tick of a saved replay
    #[command(after_help = "Example: stillframe inputs bug.rec --from 100 --to 200")]
    Inputs {
        /// A recording that a `Replay` wrote
        file: PathBuf,
        #[command(flatten)]
        ticks: TickRange,
    },
    /// Find the first tick, and system, at which two recordings differ
    #[command(after_help = "Example: stillframe desync alice.rec bob.rec")]
    Desync {
        /// One recording
        first: PathBuf,
        /// The other. Only ticks that both have are compared
        second: PathBuf,
    },
    /// Check a whole file: how much of it is readable, and whether a merge has left conflicts in it
    #[command(after_help = "Example: stillframe verify run.rec")]
    Verify {
        /// A save or a recording
        file: PathBuf,
    },
    /// Convert between binary and JSON, or cut ticks out of a recording
    #[command(
        after_help = "Examples:\n  stillframe convert level.save level.json\n  stillframe convert run.rec part.rec --from 100 --to 200"
    )]
    Convert(ConvertArgs),
    /// Write a table per component, with a row per tick and entity
    #[command(
        after_help = "Examples:\n  stillframe export run.rec --component health\n  stillframe export run.rec --format parquet --out tables\n  stillframe export a.rec b.rec --field health.hp --every 10"
    )]
    Export(ExportArgs),
    /// Merge two saves field by field, as a merge driver for git
    #[command(after_help = GIT_SETUP)]
    Merge(MergeArgs),
    /// List the conflicts that a merge has left in a save, or settle them
    #[command(
        after_help = "Examples:\n  stillframe resolve level.json\n  stillframe resolve level.json --theirs 2 5\n  stillframe resolve level.json --both"
    )]
    Resolve(ResolveArgs),
    /// Give a GUID to each entity that has a counted id, so that a merge can tell which it is
    #[command(
        after_help = "The GUIDs come from the file's history in git. So run this on each open branch, and commit the\nresult: an entity gets the same GUID on all of them.\n\nExample: stillframe guids town.level"
    )]
    Guids {
        /// A save that git tracks
        file: PathBuf,
        /// Also replace the GUIDs that were drawn from a seed, which prove nothing
        #[arg(long)]
        replace_seeded: bool,
    },
    /// Print a line for each field, for `git diff`
    #[command(after_help = GIT_SETUP)]
    Text {
        /// The file to read
        file: PathBuf,
    },
    /// List the steps of a saved history. To the other commands, their numbers are ticks
    #[command(after_help = "Example: stillframe steps level.undo")]
    Steps {
        /// The file to read
        file: PathBuf,
    },
    /// Serve the viewer to a browser on this machine
    #[command(
        after_help = "Examples:\n  stillframe view run.rec --port 8080\n  stillframe view alice.rec bob.rec"
    )]
    View {
        /// A save or a recording, which may still be growing
        file: PathBuf,
        /// Another, to show beside it from their first difference
        other: Option<PathBuf>,
        /// The port on 127.0.0.1 [default: any that is free]
        #[arg(long)]
        port: Option<u16>,
    },
}

// The arguments of the commands that have too many to list in `Command` itself.

#[derive(Args)]
pub struct ShowArgs {
    /// A save or a recording
    pub file: PathBuf,
    /// An id, a GUID, or `world` for the resources [default: everything]
    pub entity: Option<Subject>,
    /// The tick to show [default: the last]
    #[arg(long)]
    pub tick: Option<u64>,
}

#[derive(Args)]
pub struct DiffArgs {
    /// The file of the older side
    pub file: PathBuf,
    /// The file of the newer side [default: the same]
    pub other: Option<PathBuf>,
    /// The older tick [default: in one file, the tick before the newer. In two, --to if the file
    /// has it, or else the last]
    #[arg(long)]
    pub from: Option<u64>,
    /// The newer tick [default: in two files, --from if the file has it. Otherwise the last]
    #[arg(long)]
    pub to: Option<u64>,
}

#[derive(Args)]
pub struct LogArgs {
    /// A recording
    pub file: PathBuf,
    /// An id, a GUID, or `world` for the resources
    pub entity: Subject,
    /// Only this component
    #[arg(long)]
    pub component: Option<String>,
    #[command(flatten)]
    pub ticks: TickRange,
}

#[derive(Args)]
pub struct FindArgs {
    /// A save or a recording
    pub file: PathBuf,
    /// A component or a field, then one of: < <= > >= == != and a value, `is not finite`,
    /// `appears`, `goes`
    #[arg(long = "where", value_name = "CONDITION")]
    pub condition: Condition,
    /// Only this id or GUID, or `world` for the resources
    #[arg(long)]
    pub entity: Option<Subject>,
    /// List every tick and entity that matches, and not just the first
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub ticks: TickRange,
}

#[derive(Args)]
pub struct WhyArgs {
    /// A recording
    pub file: PathBuf,
    /// An id, a GUID, or `world` for the resources
    pub entity: Subject,
    /// A component, or a field such as `health.hp` or `velocity[0]`
    pub field: String,
    /// The tick at which it has the value [default: the last]
    #[arg(long)]
    pub tick: Option<u64>,
}

#[derive(Args)]
pub struct ConvertArgs {
    /// A save or a recording
    pub input: PathBuf,
    /// A recording, with --from or --to. Otherwise a save: JSON if the name ends in .json
    pub output: PathBuf,
    /// The tick to write as a save [default: the only one]
    #[arg(long, conflicts_with_all = ["from", "to"])]
    pub tick: Option<u64>,
    #[command(flatten)]
    pub ticks: TickRange,
    /// Replace the output if it exists
    #[arg(long)]
    pub force: bool,
}

// At least one of `--component`, `--out` and `--field` must be given.
#[derive(Args)]
#[command(group = ArgGroup::new("target").args(["component", "out", "fields"]).required(true).multiple(true))]
pub struct ExportArgs {
    /// Saves or recordings. With several, a column `run` has the name of each row's file
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Only this component. Without --out its table goes to standard output
    #[arg(long)]
    pub component: Option<String>,
    /// Only this field, such as `health.hp` or `velocity[0]`. Repeat it for more
    #[arg(long = "field", value_name = "FIELD")]
    pub fields: Vec<String>,
    /// Only every Nth tick, counted from --from or else from 0
    #[arg(long, value_name = "N", default_value = "1")]
    pub every: NonZeroU64,
    /// The folder for the tables
    #[arg(long)]
    pub out: Option<PathBuf>,
    /// The form of the tables [default: csv, or jsonl with --json]
    #[arg(long)]
    pub format: Option<TableFormat>,
    #[command(flatten)]
    pub ticks: TickRange,
    /// Replace tables that exist
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct MergeArgs {
    /// The save that both sides began with. An empty file stands for an empty world
    pub base: PathBuf,
    /// Our save. The result replaces it, in the same format
    pub ours: PathBuf,
    /// Their save
    pub theirs: PathBuf,
    /// What to call the file in messages
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub winner: WinnerFlags,
}

#[derive(Args)]
pub struct ResolveArgs {
    /// A save that `merge` has written
    pub file: PathBuf,
    /// The conflicts to settle [default: all]
    pub numbers: Vec<usize>,
    #[command(flatten)]
    pub winner: WinnerFlags,
    /// Keep both entities that have one id, or both sides' changes to an entity without a GUID
    #[arg(long, conflicts_with = "WinnerFlags")]
    pub both: bool,
}

// The flags `--ours` and `--theirs`, which exclude each other.
#[derive(Args)]
#[group(multiple = false)]
pub struct WinnerFlags {
    /// Settle conflicts for our side
    #[arg(long = "ours")]
    for_ours: bool,
    /// Settle conflicts for their side
    #[arg(long = "theirs")]
    for_theirs: bool,
}

impl WinnerFlags {
    /// The side that is to win conflicts, or `None` if neither flag was given.
    pub fn side(&self) -> Option<Side> {
        self.for_ours.then_some(Side::Ours).or(self.for_theirs.then_some(Side::Theirs))
    }
}

// The flags `--from` and `--to`, which several commands share. Its methods are in `ticks.rs`.
#[derive(Args)]
pub struct TickRange {
    /// The first tick
    #[arg(long)]
    pub from: Option<u64>,
    /// The last tick, which is included
    #[arg(long)]
    pub to: Option<u64>,
}
