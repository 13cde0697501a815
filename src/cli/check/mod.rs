//! `check`: its arguments, and the rows that the checks of a session and of commits both print.

mod commits;
mod findings;
mod formats;
mod session;

use std::process::ExitCode;

use anyhow::Result;

use super::{Context, report};
use crate::event::{Millis, What};
use crate::render::clock::Clock;
use crate::render::row::{Row, Tone};
use crate::render::{Audit, counted};
use crate::store::Store;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    scope: report::Args,
    /// Check these commits, such as origin/main..HEAD
    #[arg(long, value_name = "A..B", value_parser = range, conflicts_with_all = ["id", "branch"])]
    range: Option<String>,
    /// In git's pre-push hook: check the commits that the remote does not have yet
    #[arg(long, value_name = "REMOTE", conflicts_with_all = ["id", "branch", "range"])]
    pre_push: Option<Option<String>>,
    /// Also fail on a change with no recorded edit, and on a possible edit that a rule covers
    #[arg(long)]
    require_record: bool,
    /// With --range: print for a pull request
    #[arg(long, requires = "range", conflicts_with_all = ["json", "id", "branch", "pre_push"])]
    format: Option<formats::Format>,
}

/// Git reads `..HEAD` as `HEAD..HEAD`. So if `BASE` is not set, `$BASE..HEAD` would always pass.
fn range(text: &str) -> Result<String, &'static str> {
    if text.starts_with("..") {
        Err("name its start, as in origin/main..HEAD")
    } else {
        Ok(text.into())
    }
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    match commits::report(args, context)? {
        Some(report) => commits::answer(&report, args, context),
        None => session::answer(args, context),
    }
}

/// A closed pipe must not turn a failed check into a pass.
fn exit_code(ok: bool, printed: Result<()>) -> Result<ExitCode> {
    if ok { printed.map(|()| ExitCode::SUCCESS) } else { Ok(ExitCode::FAILURE) }
}

/// The start of a finding's row: when, and in which session.
fn row_start(audit: &Audit, at: Millis, clock: &Clock) -> Row {
    let words = format!("{}  {:<8}  ", clock.date_and_time(at), audit.short_id());
    Row::of(&words, Tone::Dim)
}

/// The commands that may have made edits which are not in the log.
fn untracked_rows(audit: &Audit, clock: &Clock) -> Vec<Row> {
    let rows = audit.timeline.items().filter_map(|(_, entry)| {
        let What::Untracked(note) = &entry.what else { return None };
        let words = format!("changes untracked: {}", &audit.timeline[note.reason]);
        Some(row_start(audit, entry.at, clock).with(&words, Tone::Warn))
    });
    rows.collect()
}

fn damage_row(audit: &Audit, store: &Store) -> Option<Row> {
    let words = format!(
        "{}: {} skipped, so edits may be missing; \
         repair or delete what is not a whole line of JSON there",
        store.log_path(audit.id).display(),
        counted(audit.timeline.damaged, "damaged line")
    );
    (audit.timeline.damaged > 0).then(|| Row::of(&words, Tone::Error))
}

/// For the last line: `, 2 broken steps`, or nothing.
fn broken_steps(count: usize) -> String {
    if count == 0 { String::new() } else { format!(", {}", counted(count, "broken step")) }
}
