//! The hosts' own records of past sessions, read as the steps that their hooks would have sent.

mod claude;
mod codex;
mod find;
mod lines;
mod opencode;
#[cfg(test)]
mod tests;
mod tracker;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

pub use find::{Transcript, families, find, named};

use crate::action::{Action, Process, Step};
use crate::event::{Millis, SessionId};
use crate::host::Host;
use crate::render::counted;
use crate::settings::Settings;

/// Far more of a prompt than is stored, so that a credential at the cut is still seen whole.
const LONGEST_PROMPT: usize = 8 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Claude,
    Codex,
    OpencodeDatabase,
    OpencodeExport,
    /// The store of cc-skill-trace.
    Tracker,
}

/// A step of the past.
#[derive(Clone, Debug)]
pub struct Moment {
    pub at: Millis,
    /// When a call that started `at` reported back; another logger may have noted either time.
    pub until: Millis,
    pub branch: Option<String>,
    /// About how many tokens a skill put into the context.
    pub tokens: Option<u32>,
    /// For a typed skill, the id of its row: a copy keeps that, but may get another turn.
    pub row: Option<String>,
    pub step: Step,
}

/// What the files of one session, or one database of many, hold.
#[derive(Debug, Default)]
pub struct Reading {
    /// In time order.
    pub moments: Vec<Moment>,
    /// What was left out, and why.
    pub problems: Vec<(PathBuf, String)>,
    /// Whether a file could not be read to its end, so that another try may find more.
    pub failed: bool,
}

/// Reads a family of transcripts.
pub fn read(family: &[&Transcript], settings: &Settings) -> Reading {
    let mut reading = Reading::default();
    let mut forks = claude::Forks::default();
    for Transcript { path, format, .. } in family {
        let moments = &mut reading.moments;
        let damaged = match format {
            Format::Claude => claude::read(path, settings, &mut forks, moments),
            Format::Codex => codex::read(path, settings, moments),
            Format::OpencodeDatabase => opencode::read_database(path, moments),
            Format::OpencodeExport => opencode::read_export(path, moments),
            Format::Tracker => tracker::read(path, moments),
        };
        reading.note(path, damaged);
    }
    reading.moments.extend(forks.typed());
    reading.moments.sort_by_key(|moment| moment.at);
    reading
}

impl Reading {
    fn note(&mut self, path: &Path, damaged: Result<usize>) {
        self.failed |= damaged.is_err();
        let problem = match damaged {
            Ok(0) => return,
            Ok(rows) => format!("skipped {}", counted(rows, "damaged row")),
            Err(error) => format!("{error:#}"),
        };
        self.problems.push((path.to_owned(), problem));
    }
}

impl Moment {
    /// A moment of a session's main agent in which nothing has happened yet.
    fn new(host: Host, session: &str, cwd: &str, at: Millis) -> Self {
        let step = Step {
            host,
            session: SessionId::new(session),
            agent: None,
            cwd: cwd.into(),
            start_dir: None,
            turn: None,
            process: Process::default(),
            actions: Vec::new(),
        };
        Moment { at, until: at, branch: None, tokens: None, row: None, step }
    }

    fn with(mut self, action: Action) -> Self {
        // Most have one action, and a vector's first growth is to four.
        self.step.actions.reserve_exact(1);
        self.step.actions.push(action);
        self
    }

    fn with_prompt(self, text: &str) -> Self {
        let text = text[..text.floor_char_boundary(LONGEST_PROMPT)].trim().to_owned();
        self.with(Action::Prompt { text })
    }

    /// The same agent in the same place, at another time.
    fn again(&self, at: Millis) -> Self {
        let step = Step { actions: Vec::new(), ..self.step.clone() };
        Moment { at, until: at, branch: self.branch.clone(), tokens: None, row: None, step }
    }
}

fn time(text: &str) -> Option<Millis> {
    text.parse().ok().map(Timestamp::as_millisecond)
}

/// The usual estimate of four characters to a token.
fn tokens(text: &str) -> Option<u32> {
    u32::try_from((text.chars().count() + 2) / 4).ok()
}

/// What stands between `<tag>` and `</tag>`.
fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>")).map_or(rest, |(inside, _)| inside).trim())
}
