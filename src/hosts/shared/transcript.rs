//! What a host's transcript reader provides, and what it produces.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use crate::action::{Action, Process, Step};
use crate::event::{Millis, SessionId, Stop};
use crate::host::Host;
use crate::render::counted;
use crate::settings::Settings;

/// How much of a prompt is read. It is far more than is stored, so that masking sees the whole of a
/// credential that the stored excerpt would cut in two.
const LONGEST_PROMPT: usize = 8 * 1024;

/// A file or folder that could not be read in full, and why.
pub type Skipped = (PathBuf, String);

/// One kind of file in which past sessions are kept.
pub struct Format {
    /// The folders in which such files usually are. A single file may be named too.
    pub folders: fn(&Settings, &mut Vec<Skipped>) -> Vec<PathBuf>,
    /// Whether to look in a subfolder of that name too.
    pub enters: fn(&str) -> bool,
    /// Whether a file of that name in those folders has this format.
    pub has_name: fn(&str) -> bool,
    /// Whether a file that the user names has this format, judged by its path and its first 4 KB.
    pub detect: fn(&Path, &str) -> Option<Confidence>,
    /// The session or thread that a path names. Files of one session are read together.
    pub session_of: fn(&Path) -> &str,
    /// The main session's id, if the first 4 KB of a subagent's file give it.
    pub parent_in: fn(&str) -> Option<&str>,
    /// The folder with the files of a session's subagents.
    pub subagent_folder: fn(&Path) -> Option<PathBuf>,
    /// A second file that holds the newest rows, such as SQLite's write-ahead log.
    pub journal: fn(&Path) -> Option<PathBuf>,
    /// Whether another logger wrote it, and not the host. Its records are less complete.
    pub is_third_party: bool,
    /// Reads the files of one session.
    pub read: fn(&[&Path], &Settings, &mut Reading),
}

impl Format {
    pub const DEFAULT: Format = Format {
        folders: |_, _| Vec::new(),
        enters: |_| false,
        has_name: |_| false,
        detect: |_, _| None,
        session_of: |path| path.to_str().unwrap_or_default(),
        parent_in: |_| None,
        subagent_folder: |_| None,
        journal: |_| None,
        is_third_party: false,
        read: |_, _, _| {},
    };
}

/// How sure a format is that a file is its own. The surest format gets the file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// The file starts as only this format does.
    Certain,
    /// The file has a key or a name that is special to this format.
    Likely,
    /// The file has keys that other formats have too.
    Possible,
}

/// A step that was read from a transcript, with what only a transcript knows about it.
#[derive(Clone, Debug)]
pub struct PastStep {
    pub at: Millis,
    /// When the call that started `at` ended. Another logger may have recorded either time.
    pub until: Millis,
    pub branch: Option<String>,
    /// About how many tokens a skill put into the context.
    pub tokens: Option<u32>,
    /// For a typed skill, the id of its row. A copy of the row in a fork keeps this id, but may get
    /// another turn id.
    pub row: Option<String>,
    pub step: Step,
}

/// What the files of one session, or one database of many, hold.
#[derive(Debug, Default)]
pub struct Reading {
    /// In time order.
    pub steps: Vec<PastStep>,
    /// What was left out, and why.
    pub problems: Vec<Skipped>,
    /// Whether a file could not be read to its end, so that another try may find more.
    pub failed: bool,
}

impl Reading {
    /// Calls `read`, which returns how many damaged rows it skipped, on each file.
    pub fn each(
        &mut self,
        files: &[&Path],
        mut read: impl FnMut(&Path, &mut Vec<PastStep>) -> Result<usize>,
    ) {
        for &path in files {
            let damaged = read(path, &mut self.steps);
            self.failed |= damaged.is_err();
            let problem = match damaged {
                Ok(0) => continue,
                Ok(rows) => format!("skipped {}", counted(rows, "damaged row")),
                Err(error) => format!("{error:#}"),
            };
            self.problems.push((path.to_owned(), problem));
        }
    }
}

impl PastStep {
    /// A step of a session's main agent, with no actions yet.
    pub fn new(host: Host, session: &str, cwd: &str, at: Millis) -> Self {
        let step = Step {
            host,
            session: SessionId::new(session),
            agent: None,
            cwd: cwd.into(),
            start_dir: None,
            turn: None,
            transcript: None,
            process: Process::default(),
            actions: Vec::new(),
        };
        PastStep { at, until: at, branch: None, tokens: None, row: None, step }
    }

    pub fn with(mut self, action: Action) -> Self {
        // Most have one action, and a vector's first growth is to four.
        self.step.actions.reserve_exact(1);
        self.step.actions.push(action);
        self
    }

    pub fn with_prompt(self, text: &str) -> Self {
        let text = text[..text.floor_char_boundary(LONGEST_PROMPT)].trim().to_owned();
        self.with(Action::Prompt { text })
    }

    /// Adds the end of the turn, or of the subagent's work.
    pub fn with_stop(self, stop: Stop) -> Self {
        let action = if self.step.agent.is_some() { Action::AgentStop } else { Action::TurnEnd };
        self.with(action(stop))
    }

    /// The same agent in the same place, at another time.
    pub fn at_time(&self, at: Millis) -> Self {
        let step = Step { actions: Vec::new(), ..self.step.clone() };
        PastStep { at, until: at, branch: self.branch.clone(), tokens: None, row: None, step }
    }
}

pub fn time(text: &str) -> Option<Millis> {
    text.parse().ok().map(Timestamp::as_millisecond)
}

/// The usual estimate of four characters to a token.
pub fn tokens(text: &str) -> Option<u32> {
    u32::try_from((text.chars().count() + 2) / 4).ok()
}

/// What stands between `<tag>` and `</tag>`.
pub fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>")).map_or(rest, |(inside, _)| inside).trim())
}

/// A file's name without its extensions, such as `.jsonl.zst`.
pub fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default().trim_end_matches(".jsonl")
}

/// Whether some JSON text has this key or string, at any depth.
pub fn has_key(text: &str, key: &str) -> bool {
    text.contains(&format!("\"{key}\""))
}
