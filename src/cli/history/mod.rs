//! The commands that look across sessions.

mod blame;
mod clear;
mod dashboard;
mod export;
mod query;
pub(super) mod scan;
mod show;
mod skills;
mod stats;

use std::process::ExitCode;

use anyhow::Result;

use super::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add the skills and edits in the hosts' transcripts to the logs, back to before the install
    Scan(scan::Args),
    /// Show which skills fired across sessions, and what triggered them
    Show(show::Args),
    /// List skills with their counts, also those that never fired; or report on one
    #[command(visible_aliases = ["ls", "list-skills"])]
    Skills(skills::Args),
    /// Show activity by day, the top sessions, and the share of edits outside any skill
    Stats(stats::Args),
    /// Show which sessions changed a file or folder, under which skill and after which prompt
    Blame(blame::Args),
    /// Write the history as one self-contained HTML page, and open it
    Dashboard(dashboard::Args),
    /// Write skill invocations as JSON or CSV, or every event as NDJSON
    Export(export::Args),
    /// Delete whole sessions, never one that is running
    Clear(clear::Args),
}

pub fn run(command: Command, context: &Context) -> Result<ExitCode> {
    match command {
        Command::Scan(args) => scan::run(args, context),
        Command::Show(args) => show::run(&args, context),
        Command::Skills(args) => skills::run(&args, context),
        Command::Stats(args) => stats::run(&args, context),
        Command::Blame(args) => blame::run(&args, context),
        Command::Dashboard(args) => dashboard::run(&args, context),
        Command::Export(args) => export::run(&args, context),
        Command::Clear(args) => clear::run(&args, context),
    }
    .map(|()| ExitCode::SUCCESS)
}
