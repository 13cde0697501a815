//! Backfills the logs from the hosts' transcripts.

mod backfill;
mod in_order;
mod matching;
pub mod notes;

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use backfill::Backfill;
pub use backfill::global_keys;
use in_order::in_order;
use notes::{Cleared, Notes, version};

use crate::error::hinted;
use crate::event::Millis;
use crate::hosts::transcripts::{self, Reading, Transcript};
use crate::record::commands;
use crate::record::place::Places;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::rulebook::Rulebook;

/// What to scan. The default is everything that changed since the last scan.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// These transcripts, of any host, in place of all that are in the hosts' usual folders.
    pub files: Vec<PathBuf>,
    /// Only events from this time on.
    pub since: Option<Millis>,
    /// Reads unchanged files again, and brings back what was cleared.
    pub rescan: bool,
}

/// What a scan found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Scanned {
    /// Transcripts that were read.
    pub files: usize,
    /// Transcripts that had nothing new, and were not read.
    pub unchanged: usize,
    /// Skill events that were added.
    pub skills: usize,
    /// Edits that were added.
    pub edits: usize,
    /// Other events that were added, such as prompts and compactions.
    pub other: usize,
    /// Sessions that were added to.
    pub sessions: usize,
    /// Skills and edits that the logs held already.
    pub known: usize,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

/// A file that was left out, whole or in part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The file or folder.
    pub path: String,
    /// Why.
    pub reason: String,
}

/// Runs a scan, and tells `advance` how many bytes are done, of how many.
pub fn run(
    store: &Store,
    settings: &Settings,
    scan: &Scan,
    mut advance: impl FnMut(u64, u64),
) -> Result<Scanned> {
    let workers = concurrency(settings)?;
    let since = scan.since.unwrap_or(Millis::MIN);
    let (mut problems, mut all) = (Vec::new(), Vec::new());
    for file in &scan.files {
        all.extend(transcripts::named(file, &mut problems)?);
    }
    if scan.files.is_empty() {
        all = transcripts::find(settings, &mut problems);
    }
    let notes = Notes::lock(store)?;
    let mut versions = notes.read();
    let is_changed = |file: &&Transcript| {
        let read = versions.get(&version(file)).is_some_and(|&from| from <= since);
        file.modified >= since && (scan.rescan || !read)
    };
    let changed: Vec<&Transcript> = all.iter().filter(is_changed).collect();
    let mut scanned = Scanned::default();
    if !changed.is_empty() {
        let groups = transcripts::by_session(&changed, &all);
        let cleared = if scan.rescan { Cleared::default() } else { notes.cleared()? };
        let (learned, places, mut written) = (notes.learned(), Places::past(), Ok(()));
        let mut backfill =
            Backfill { store, settings, since, cleared, learned, places, held: None };
        let (mut done, total) = (0, groups.iter().flatten().map(|file| file.size).sum());
        let read =
            |group: &Vec<&Transcript>| with_commands_decided(transcripts::read(group, settings));
        in_order(&groups, workers, read, |group, reading| {
            problems.extend_from_slice(&reading.problems);
            let from_tracker = group.iter().any(|file| file.format.is_third_party);
            match backfill.take(&reading.steps, from_tracker, &mut scanned) {
                // If one log cannot be written, the others still are.
                Err(error) => written = Err(error),
                Ok(()) if reading.failed => {}
                Ok(()) => versions.extend(group.iter().map(|f| (version(f), since))),
            }
            scanned.files += group.len();
            done += group.iter().map(|file| file.size).sum::<u64>();
            advance(done, total);
        })?;

        if scan.files.is_empty() {
            let current: foldhash::HashSet<u64> = all.iter().map(version).collect();
            versions.retain(|version, _| current.contains(version));
        }
        notes.save_progress(&backfill.learned, &versions)?;
        written?;
    }
    scanned.unchanged = all.len() - scanned.files;
    let problem =
        |(path, reason): (PathBuf, _)| Problem { path: path.display().to_string(), reason };
    scanned.problems = problems.into_iter().map(problem).collect();
    Ok(scanned)
}

/// Reads the commands' outputs on the reader's own thread, and frees them.
fn with_commands_decided(mut reading: Reading) -> Reading {
    let mut sessions = foldhash::HashMap::<_, Vec<_>>::default();
    for run in reading.steps.chunk_by_mut(|a, b| a.step.session == b.step.session) {
        let steps = sessions.entry(run[0].step.session.clone()).or_default();
        steps.extend(run.iter_mut().map(|past| &mut past.step));
    }
    sessions.into_values().for_each(|steps| commands::decide(steps, "", Rulebook::default));
    reading
}

fn concurrency(settings: &Settings) -> Result<Option<NonZero<usize>>> {
    let parse = |text: &str| {
        text.trim().parse().map_err(|_| {
            hinted(
                format!("CC_SCAN_CONCURRENCY: {text:?} is not a number above 0"),
                "it is how many transcripts are read at once; unset it for one on each core",
            )
        })
    };
    settings.var("CC_SCAN_CONCURRENCY").map(parse).transpose()
}
