//! Folds opencode's stream into short lines, sums and a verdict.

use std::path::Path;

use super::opencode::Usage;
use super::opencode::run::{self, Refusal, StreamLine, Work};
use super::process::LONGEST_LINE;
use crate::mask::masked;
use crate::render::row::{Row, Tone};

/// Every line costs the calling model tokens. After this many, only errors and the model's last
/// message are shown.
const MOST_LINES: u64 = 60;
const MOST_ERRORS: u64 = 5;
const MOST_SUBAGENTS: usize = 1000;

#[derive(Default)]
pub struct Progress {
    /// Paths are shown relative to this, which ends in a slash.
    dir: String,
    pub usage: Usage,
    pub tool_calls: u64,
    pub warnings: u64,
    /// The sessions of subagents, whose usage is not in the stream.
    pub subagents: Vec<String>,
    /// What the model said last.
    pub message: String,
    /// Whether a tool that may change files has run since this was last reset.
    pub has_written: bool,
    lines: u64,
    errors: u64,
    message_hidden: bool,
    error: Option<String>,
    /// The call of the latest step that was refused a permission.
    refused: Option<String>,
    /// The latest call that was refused a permission, and that the run went on without.
    skipped: Option<String>,
    /// Why the latest step ended; `Ok` for a final stop.
    ended: Option<Result<(), String>>,
    /// The latest line that was not part of the stream.
    last_output: String,
}

/// One line of output, with its label in a column.
pub fn labelled(label: &str, tone: Tone, text: &str) -> Row {
    Row::of(&format!("[{label}]"), tone).padded(10).with(" ", Tone::Plain).with(text, Tone::Plain)
}

/// The start of a text, on one line and without credentials.
pub fn short(text: &str, limit: usize) -> String {
    let start = masked(text.trim(), limit + 1);
    let is_cut = start.chars().count() > limit;
    let start: String = start.chars().take(limit).collect();
    start.split_whitespace().collect::<Vec<_>>().join(" ") + if is_cut { "…" } else { "" }
}

/// A terminal line without its colours.
fn uncoloured(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let mut pieces = line.split("\x1b[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces
        .fold(first, |text, piece| text + piece.split_once(char::is_alphabetic).map_or("", |p| p.1))
}

impl Progress {
    pub fn new(dir: &Path) -> Self {
        Progress { dir: dir.join("").to_string_lossy().into_owned(), ..Progress::default() }
    }

    /// Takes in a line of stdout, `None` for one that was too long, and returns what to show.
    pub fn take(&mut self, line: Option<&[u8]>) -> Option<Row> {
        let Some(line) = line else {
            return self.warn(&format!("skipped a line of over {} MB", LONGEST_LINE >> 20));
        };
        match run::read(line) {
            StreamLine::StepStarted => (self.ended, self.refused) = (None, None),
            StreamLine::StepEnded { usage, is_last, reason } => {
                self.usage.add(usage);
                self.ended = Some(if is_last { Ok(()) } else { Err(short(&reason, 40)) });
            }
            StreamLine::Text(text) if !text.trim().is_empty() => {
                self.message = short(&text, 400);
                self.message_hidden = !self.has_room();
                return (!self.message_hidden).then(|| self.message_row());
            }
            StreamLine::Tool { name, work, subject } => return self.tool(&name, work, &subject),
            StreamLine::ToolFailed { name, subject, error, refusal } => {
                (self.tool_calls, self.has_written) = (self.tool_calls + 1, true);
                let call = short(&format!("{} {}", &*name, self.relative(&subject)), 100);
                let shown = self.warn(&format!("{call}: {}", short(&error, 120)));
                match refusal {
                    Some(Refusal::Stops) => self.refused = Some(call),
                    Some(Refusal::Skips) => self.skipped = Some(call),
                    None => {}
                }
                return shown;
            }
            StreamLine::Error(error) => {
                let error = self.error.insert(short(&error, 200));
                self.errors += 1;
                return (self.errors <= MOST_ERRORS).then(|| labelled("error", Tone::Error, error));
            }
            StreamLine::Other => return self.take_other_output(line),
            StreamLine::Text(_) | StreamLine::Nothing => {}
        }
        None
    }

    /// Takes in a line that is not part of the stream.
    pub fn take_other_output(&mut self, line: &[u8]) -> Option<Row> {
        self.last_output = short(&uncoloured(line), 200);
        (!self.last_output.is_empty() && self.has_room())
            .then(|| labelled("output", Tone::Dim, &self.last_output))
    }

    fn tool(&mut self, name: &str, work: Work, subject: &str) -> Option<Row> {
        self.tool_calls += 1;
        self.has_written |= !matches!(work, Work::Read | Work::Search);
        if let Work::Task(session) = &work
            && self.subagents.len() < MOST_SUBAGENTS
            && !self.subagents.contains(session)
        {
            self.subagents.push(session.clone());
        }
        if !self.has_room() {
            return None;
        }
        let subject = short(self.relative(subject), 100);
        let (label, text) = match work {
            Work::Read => ("read", subject),
            Work::Edit(Some((added, removed))) => {
                ("edit", format!("{subject} (+{added} -{removed})"))
            }
            Work::Edit(None) => ("edit", subject),
            Work::Write => ("write", subject),
            Work::Search => ("search", subject),
            Work::Shell(Some(exit)) => ("shell", format!("{subject} (exit {exit})")),
            Work::Shell(None) => ("shell", subject),
            Work::Task(_) | Work::Other => ("tool", short(&format!("{name} {subject}"), 100)),
        };
        Some(labelled(label, Tone::Dim, &text))
    }

    fn relative<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(&self.dir).unwrap_or(path)
    }

    pub fn warn(&mut self, text: &str) -> Option<Row> {
        self.warnings += 1;
        self.has_room().then(|| labelled("warn", Tone::Warn, text))
    }

    fn has_room(&mut self) -> bool {
        self.lines += 1;
        self.lines <= MOST_LINES
    }

    fn message_row(&self) -> Row {
        labelled("opencode", Tone::Skill, &self.message)
    }

    /// How many lines were left out, and the model's last message if that was one of them.
    pub fn rest(&self) -> Vec<Row> {
        let hidden = self.lines.saturating_sub(MOST_LINES + u64::from(self.message_hidden));
        let more =
            (hidden > 0).then(|| labelled("more", Tone::Dim, &format!("{hidden} not shown")));
        more.into_iter().chain(self.message_hidden.then(|| self.message_row())).collect()
    }

    /// Why the run failed, if it did. `bad_exit` is how opencode ended, if not with 0.
    pub fn failure(&self, bad_exit: Option<String>) -> Option<String> {
        let output = Some(&self.last_output).filter(|line| !line.is_empty());
        let output = output.map(|line| format!(": {line}")).unwrap_or_default();
        Some(match (&self.error, bad_exit, &self.ended, self.refusal()) {
            (Some(error), ..) => format!("opencode reported an error: {error}"),
            (_, Some(exit), ..) => format!("opencode ended with {exit}{output}"),
            (.., Some(call)) => format!("opencode was refused permission for {call}"),
            (_, _, Some(Ok(())), _) => return None,
            (_, _, Some(Err(reason)), _) => {
                format!("opencode ended on {reason:?}, with no final stop")
            }
            (_, _, None, _) => format!("opencode ended with no final stop{output}"),
        })
    }

    /// The call whose refusal left the task unfinished.
    pub fn refusal(&self) -> Option<&String> {
        self.refused.as_ref().filter(|_| self.ended != Some(Ok(()))).or(self.skipped.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::timeline::tests::seeded;

    const STREAM: &str = include_str!("../../tests/fixtures/handoff/run.jsonl");

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_mutated_stream_never_panics_and_stays_text(
            edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..60),
        ) {
            let mut stream = STREAM.as_bytes().to_vec();
            for (at, byte) in edits {
                *at.get_mut(&mut stream) = byte;
            }
            let mut progress = Progress::new(Path::new("/home/dev/proj"));
            for row in stream.split(|&byte| byte == b'\n').filter_map(|l| progress.take(Some(l))) {
                prop_assert!(!row.text().contains(char::is_control));
            }
            progress.failure(None);
        }
    }
}
