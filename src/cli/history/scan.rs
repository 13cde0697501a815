//! `scan`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::Context;
use crate::history::scan::{self, Problem, Scan, Scanned};
use crate::render::cells::escaped;
use crate::render::{counted, tilde};
use crate::when::Edge;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Transcripts of any host, or an opencode export [default: all in the hosts' folders]
    files: Vec<PathBuf>,
    /// Only events from a local date, a time, or a span ago such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Read unchanged files again, and bring back what was cleared
    #[arg(long)]
    rescan: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { files, since, rescan, json }: Args, context: &Context) -> Result<()> {
    let since = Some(context.bound(since.as_deref(), Edge::Start)?);
    let scanned = with_bar(&Scan { files, since, rescan }, context)?;
    if json {
        context.json(&scanned).map(drop)
    } else {
        Ok(summarise(&scanned, context, io::stdout())?)
    }
}

/// The scan for `--scan`. It reports on stderr, since stdout is for the command's own output.
pub fn first(context: &Context) -> Result<()> {
    let scanned = with_bar(&Scan::default(), context)?;
    if scanned.sessions > 0 || !scanned.problems.is_empty() {
        summarise(&scanned, context, io::stderr())?;
    }
    Ok(())
}

/// The bar is drawn on stderr, and only if that is a terminal.
fn with_bar(scan: &Scan, context: &Context) -> Result<Scanned> {
    let style = ProgressStyle::with_template("Scanning [{wide_bar}] {bytes} of {total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style.progress_chars("=> "));
    let scanned = scan::run(&context.store, &context.settings, scan, |done, total| {
        bar.update(|state| state.set_len(total));
        bar.set_position(done);
    });
    bar.finish_and_clear();
    scanned
}

fn summarise(scanned: &Scanned, context: &Context, mut out: impl Write) -> io::Result<()> {
    let Scanned { files, unchanged, skills, edits, other, sessions, known, problems } = scanned;
    writeln!(out, "Read {} ({unchanged} unchanged).", counted(*files, "transcript"))?;
    let (skills, edits) = (counted(*skills, "skill invocation"), counted(*edits, "edit"));
    let to = counted(*sessions, "session");
    match (sessions, other) {
        (0, _) => write!(out, "Nothing new")?,
        (_, 0) => write!(out, "Added {skills} and {edits} to {to}")?,
        _ => write!(out, "Added {skills}, {edits} and {} to {to}", counted(*other, "other event"))?,
    }
    match known {
        0 => writeln!(out, ".")?,
        _ => writeln!(out, "; {} already recorded.", counted(*known, "event"))?,
    }
    for Problem { path, reason } in problems {
        let path = tilde(path, &context.settings.home);
        writeln!(out, "Could not read {}: {}", escaped(&path), escaped(reason))?;
    }
    Ok(())
}
