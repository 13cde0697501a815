//! `delegate-runs.jsonl`: a line per hand-off, shared with other tools that hand work off.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::summary::{Outcome, Summary, rounded};
use super::switches::shared_dir;
use super::task::Task;
use crate::event::Millis;
use crate::render::cells::file_name;
use crate::settings::Settings;
use crate::store::files::{append_lines, open_locked, open_to_read};
use crate::store::records::{Records, first};
use crate::text::Text;

pub fn path(settings: &Settings) -> PathBuf {
    shared_dir(settings).join("delegate-runs.jsonl")
}

fn line(task: &Task, run: &Summary) -> Value {
    let (tokens, timeout) = (run.tokens, task.timeout);
    // Other tools read `cost_claude_eq` as this price, without cached and reasoning tokens.
    let at_claude = (3.0 * tokens.input as f64 + 15.0 * tokens.output as f64) / 1e6;
    let wrote_nothing = run.files.is_empty() && run.untracked.is_empty();
    json!({
        "ts": format!("{:.0}", Timestamp::now()),
        "delegate": "opencode",
        "workdir": run.dir,
        "project": file_name(&run.dir),
        "prompt_words": String::from_utf8_lossy(&task.prompt).split_whitespace().count(),
        "model": run.model,
        "timeout_secs": timeout.as_secs() + u64::from(timeout.subsec_nanos() > 0),
        "exit_code": run.exit_code,
        "timed_out": run.outcome == Outcome::Timeout,
        "files_changed": run.files.len(),
        "syntax_errors": run.syntax_errors,
        "duration_secs": run.duration_secs,
        "tool_calls": run.tool_calls,
        "tokens_in": tokens.input,
        "tokens_out": tokens.output,
        "tokens_total": tokens.total,
        "tokens_reasoning": tokens.reasoning,
        "tokens_cache_read": tokens.cache_read,
        "tokens_cache_write": tokens.cache_write,
        "cost_usd": run.cost_usd,
        "cost_claude_eq": rounded(at_claude, 6),
        "wrote_nothing": wrote_nothing && run.tool_calls >= 3 && run.outcome == Outcome::Ok,
        "warn_count": run.warnings,
    })
}

pub fn append(run_log: &Path, task: &Task, run: &Summary) -> Result<()> {
    let line = format!("{}\n", line(task, run));
    open_locked(run_log, File::options().read(true).append(true))
        .and_then(|(file, found)| append_lines(&file, found.len(), line.as_bytes()))
        .with_context(|| format!("cannot log the run in {}", run_log.display()))
}

/// A JSON value of any type, or none. The tools that share the log disagree on types, so a count
/// may be `3` or `"3"`.
#[derive(Clone, Copy, Default)]
pub struct AnyValue<'l>(&'l str);

impl<'de: 'l, 'l> Deserialize<'de> for AnyValue<'l> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| AnyValue(raw.get()))
    }
}

impl<'l> AnyValue<'l> {
    pub fn number(self) -> Option<f64> {
        self.0.trim_matches('"').trim().parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn count(self) -> u64 {
        self.number().unwrap_or(0.0) as u64
    }

    pub fn is_true(self) -> bool {
        self.0.trim_matches('"').eq_ignore_ascii_case("true") || self.count() > 0
    }

    pub fn text(self) -> Text<'l> {
        let text = self.0.starts_with('"').then(|| serde_json::from_str(self.0).ok());
        text.flatten().unwrap_or_default()
    }

    /// A time with no offset is in UTC.
    pub fn time(self) -> Option<Millis> {
        let text = self.text();
        let plain = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        text.parse().ok().or_else(plain).map(Timestamp::as_millisecond)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'l")]
pub struct Entry<'l> {
    pub ts: AnyValue<'l>,
    pub delegate: AnyValue<'l>,
    pub workdir: AnyValue<'l>,
    pub project: AnyValue<'l>,
    pub model: AnyValue<'l>,
    pub exit_code: AnyValue<'l>,
    pub timed_out: AnyValue<'l>,
    pub syntax_errors: AnyValue<'l>,
    pub duration_secs: AnyValue<'l>,
    pub tokens_in: AnyValue<'l>,
    pub tokens_out: AnyValue<'l>,
    pub tokens_total: AnyValue<'l>,
    pub tokens_reasoning: AnyValue<'l>,
    pub tokens_cache_read: AnyValue<'l>,
    pub tokens_cache_write: AnyValue<'l>,
    pub cost_usd: AnyValue<'l>,
    pub cost_estimated: AnyValue<'l>,
    pub wrote_nothing: AnyValue<'l>,
    pub warn_count: AnyValue<'l>,
    pub search_replace_fails: AnyValue<'l>,
}

/// Calls `each` with every entry, and returns how many lines were damaged. A missing file is empty.
pub fn read(run_log: &Path, mut each: impl FnMut(&Entry<'_>)) -> Result<u64> {
    let mut records = Records::default();
    let take = |text: &[u8]| first(text).inspect(|(entry, _)| each(entry)).map(|(_, used)| used);
    match open_to_read(run_log) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        opened => opened.and_then(|(file, found)| records.advance(&file, found.len(), take)),
    }
    .with_context(|| format!("cannot read {}", run_log.display()))?;
    Ok(records.damaged() as u64)
}
