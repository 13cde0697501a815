//! How a hand-off went, as one object and as its closing lines.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::checks::Syntax;
use super::opencode::Usage;
use super::progress::{Progress, labelled};
use super::task::Task;
use crate::event::Change;
use crate::render::files::add_lines;
use crate::render::row::{Row, Tone};
use crate::render::{counted, dollars, tilde};

use crate::text::{Text, relative};

/// How many files, commits or syntax errors the text lists. `--json` has them all.
const MOST_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    #[default]
    Failed,
    Timeout,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Ok => "ok",
            Outcome::Failed => "failed",
            Outcome::Timeout => "timeout",
        }
    }
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub exit_code: u8,
    pub model: String,
    pub dir: Text<'static>,
    pub timeout_secs: f64,
    pub duration_secs: f64,
    pub tool_calls: u64,
    pub warnings: u64,
    pub tokens: Usage,
    pub cost_usd: f64,
    /// What the model said last.
    pub text: String,
    pub files: Vec<FileChange>,
    pub syntax_errors: usize,
    pub commits: Vec<String>,
    /// The reasons why `files` may be incomplete.
    pub untracked: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct FileChange {
    pub path: Text<'static>,
    pub change: Change,
    pub added: Option<u32>,
    pub removed: Option<u32>,
    pub syntax: Option<Syntax>,
}

pub fn rounded(number: f64, digits: i32) -> f64 {
    // Adding zero turns -0 into 0.
    (number * 10_f64.powi(digits)).round() / 10_f64.powi(digits) + 0.0
}

/// A run's first line. `model` is the model's name, and the option or setting that chose it.
pub fn first_row(task: &Task, model: Option<(&str, &str)>, home: &Path) -> Row {
    let model = model
        .map_or("opencode's default model".into(), |(model, by)| format!("{model} (from {by})"));
    let dir = task.dir.to_string_lossy();
    let approved = if task.approve_all { ", all permissions approved" } else { "" };
    let limit = task.timeout.as_secs_f64();
    labelled(
        "handoff",
        Tone::Title,
        &format!("{model} in {}, {limit} s at most{approved}", tilde(&dir, home)),
    )
}

impl Summary {
    pub fn new(task: &Task, model: String, progress: &Progress, duration: Duration) -> Self {
        Summary {
            model,
            dir: task.dir.as_path().into(),
            timeout_secs: task.timeout.as_secs_f64(),
            duration_secs: rounded(duration.as_secs_f64(), 1),
            tool_calls: progress.tool_calls,
            warnings: progress.warnings,
            tokens: progress.usage,
            text: progress.message.clone(),
            ..Summary::default()
        }
    }

    pub fn rows(&self) -> Vec<Row> {
        let mut rows = self.syntax();
        rows.extend(first_rows(
            self.commits.iter().map(|commit| labelled("commit", Tone::Dim, commit)),
        ));
        rows.extend(self.diff_stat());
        let missed =
            self.untracked.iter().map(|why| format!("changes may have been missed: {why}"));
        rows.extend(missed.map(|missed| labelled("warn", Tone::Warn, &missed)));
        rows.extend(self.notes.iter().map(|note| labelled("note", Tone::Warn, note)));
        let Usage { input, output, reasoning, cache_read, cache_write, total, .. } = self.tokens;
        let used = format!(
            "{total} tokens ({input} in, {output} out, {reasoning} reasoning, {} cached), {}, {}, {} s",
            cache_read.saturating_add(cache_write),
            dollars(self.cost_usd),
            counted(self.tool_calls, "tool call"),
            self.duration_secs,
        );
        rows.push(labelled("used", Tone::Dim, &used));
        let tone = if self.outcome == Outcome::Ok { Tone::Added } else { Tone::Error };
        rows.push(labelled(
            self.outcome.name(),
            tone,
            self.reason.as_deref().unwrap_or("finished"),
        ));
        rows
    }

    fn path<'f>(&self, file: &'f FileChange) -> &'f str {
        relative(&file.path, &self.dir).unwrap_or(&file.path)
    }

    fn syntax(&self) -> Vec<Row> {
        let (mut errors, mut skipped, mut passed) = (Vec::new(), Vec::new(), 0);
        for file in &self.files {
            let about =
                |label, tone, why| labelled(label, tone, &format!("{}: {why}", self.path(file)));
            match &file.syntax {
                Some(Syntax::Error(why)) => errors.push(about("syntax", Tone::Error, why)),
                Some(Syntax::Skipped(why)) => skipped.push(about("skipped", Tone::Warn, why)),
                Some(Syntax::Ok) => passed += 1,
                None => {}
            }
        }
        let passed = (passed > 0).then(|| format!("{} ok", counted(passed, "file")));
        let passed = passed.map(|passed| labelled("syntax", Tone::Dim, &passed));
        first_rows(errors.into_iter())
            .chain(first_rows(skipped.into_iter()))
            .chain(passed)
            .collect()
    }

    fn diff_stat(&self) -> Vec<Row> {
        let lines = |file: &FileChange| file.added.zip(file.removed);
        let with_lines = |row: Row, lines: Option<(u32, u32)>| match lines {
            Some((added, removed)) => row
                .with(&format!(" +{added}"), Tone::Added)
                .with(&format!(" -{removed}"), Tone::Removed),
            None => row,
        };
        let row = |file: &FileChange| {
            let label = match file.change {
                Change::Create => "created",
                Change::Modify => "modified",
                Change::Delete => "deleted",
            };
            with_lines(labelled(label, Tone::Dim, self.path(file)), lines(file))
        };
        let total =
            labelled("diff", Tone::Dim, &format!("{} changed", counted(self.files.len(), "file")));
        let total = with_lines(total, self.files.iter().map(lines).fold(None, add_lines));
        first_rows(self.files.iter().map(row)).chain([total]).collect()
    }
}

/// The first rows, and how many more there are.
fn first_rows(rows: impl ExactSizeIterator<Item = Row>) -> impl Iterator<Item = Row> {
    let more = rows.len().checked_sub(MOST_LISTED).filter(|&more| more > 0);
    rows.take(MOST_LISTED)
        .chain(more.map(|more| labelled("more", Tone::Dim, &format!("{more} not shown"))))
}
