//! Reads people's NDJSON exports back as sessions.
//!
//! Nothing is judged again: the rules and skills that judged a session are on another disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Deserialize;

use super::export::Logged;
use super::findings::Findings;
use crate::error::hinted;
use crate::event::{Event, Millis, SessionId};
use crate::steps::JudgedStep;
use crate::timeline::{Attribution, Timeline};

const WRITE_AGAIN: &str = "write the file again with skill-audit export --format ndjson";

/// The sessions of some exports.
pub struct Pool(pub BTreeMap<SessionId, Exported>);

#[derive(Default)]
pub struct Exported {
    pub timeline: Timeline,
    pub user: String,
    /// The repository's main worktree, on that user's disk.
    pub repo: String,
    /// How many events the whole log had, at least. A filter may have left some out.
    pub events: usize,
    pub rule_errors: Vec<String>,
    /// Both by the event's place in its log.
    pub steps: HashMap<u32, Vec<JudgedStep>>,
    pub findings: HashMap<u32, Findings>,
}

/// The columns that are read back.
#[derive(Deserialize)]
struct Row {
    session: SessionId,
    seq: u32,
    user: String,
    repo: String,
    run: u32,
    skill: Option<String>,
    invocation: bool,
    outside: bool,
    follow_up: bool,
    undone: bool,
    steps: Vec<JudgedStep>,
    #[serde(flatten)]
    findings: Findings,
    events: usize,
    damaged: usize,
    rule_errors: Vec<String>,
    trigger: Option<String>,
    log: String,
}

/// A row, with its file and line.
type Placed<'f> = (Row, &'f Path, usize);

impl Pool {
    pub fn read(files: &[PathBuf], idle: Millis) -> Result<Self> {
        let mut sessions: BTreeMap<SessionId, Vec<Placed>> = BTreeMap::new();
        for rows in files.par_iter().map(|file| rows_of(file)).collect::<Vec<_>>() {
            for placed in rows? {
                sessions.entry(placed.0.session.clone()).or_default().push(placed);
            }
        }
        let merged = sessions.into_par_iter().map(|(id, rows)| Ok((id, merge(rows, idle)?)));
        Ok(Pool(merged.collect::<Result<_>>()?))
    }
}

fn rows_of(file: &Path) -> Result<Vec<Placed<'_>>> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    // This also reads the UTF-16 that PowerShell's `>` writes.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(hinted(format!("{} is not UTF-8 text", file.display()), WRITE_AGAIN));
    }
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        // Files that were joined have a byte-order mark each.
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        if !line.is_empty() {
            let refused = |error| refusal(file, number, &fault(number, line, &error));
            rows.push((serde_json::from_str(line).map_err(refused)?, file, number));
        }
    }
    Ok(rows)
}

fn refusal(file: &Path, number: usize, fault: &str) -> anyhow::Error {
    hinted(format!("{}: line {number} {fault}", file.display()), WRITE_AGAIN)
}

/// What is wrong with a line that does not parse as a row.
fn fault(number: usize, line: &str, error: &serde_json::Error) -> String {
    let row: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    let has = |column| row.get(column).is_some();
    if has("seq") && has("invocation") && !has("log") {
        "is from an older version, whose exports have no verdicts".into()
    } else if has("seq") || (row.is_null() && (number > 1 || line.starts_with("{\"ts\""))) {
        damage(error)
    } else {
        "is not a row of an NDJSON export".into()
    }
}

fn damage(error: &serde_json::Error) -> String {
    // The parser saw only one line, so its own line number would mislead.
    format!("is damaged: {}", error.to_string().replace("line 1 column", "column"))
}

/// One session from all its rows. Where files have the same event, the one that was exported when
/// the log was longest counts, because its verdicts are the latest.
fn merge(mut rows: Vec<Placed<'_>>, idle: Millis) -> Result<Exported> {
    rows.sort_by_key(|(row, ..)| (row.events, row.trigger.is_some()));
    let mut session = Exported::default();
    let mut events: BTreeMap<u32, (Event, Option<Attribution>)> = BTreeMap::new();
    for (row, file, number) in &rows {
        let logged: Vec<Logged> = serde_json::from_str(&row.log)
            .map_err(|error| refusal(file, *number, &damage(&error)))?;
        for Logged(seq, mut event, findings) in logged {
            let is_own = seq == row.seq;
            let Row { run, invocation, outside, follow_up, undone, .. } = *row;
            let skill = row.skill.as_deref().unwrap_or_default();
            let given = Attribution { run, skill, invocation, outside, follow_up, undone };
            // Only one of two exports may have been written with `--prompts`.
            if let Some((earlier, _)) = events.remove(&seq).filter(|_| event.trigger.is_empty()) {
                event.trigger = earlier.trigger;
            }
            events.insert(seq, (event, is_own.then_some(given)));
            let findings = if is_own { Some(row.findings.clone()) } else { findings };
            match findings.filter(|findings| *findings != Findings::default()) {
                Some(findings) => session.findings.insert(seq, findings),
                None => session.findings.remove(&seq),
            };
        }
        session.steps.extend(row.invocation.then(|| (row.seq, row.steps.clone())));
    }
    session.timeline = Timeline::attributed(events, idle);
    if let Some((latest, ..)) = rows.pop() {
        (session.user, session.repo, session.events) = (latest.user, latest.repo, latest.events);
        (session.timeline.damaged, session.rule_errors) = (latest.damaged, latest.rule_errors);
    }
    Ok(session)
}
