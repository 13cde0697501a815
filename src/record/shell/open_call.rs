//! What is known of a tool call that has started and not reported back.

use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::claims::Claims;
use crate::action::Call;
use crate::changes::Stamp;
use crate::event::{Millis, SessionId};

pub type Stamped = (PathBuf, Option<Stamp>);

#[derive(Default, Serialize, Deserialize)]
pub struct OpenCall {
    pub id: Option<String>,
    pub tool: String,
    pub agent: Option<String>,
    /// The files of an edit, as they were.
    pub files: Vec<Stamped>,
    /// Whether the command may go on writing if it never reports back.
    pub may_keep_running: bool,
    /// Whether it is a skill's inline command, whose end no host reports.
    pub is_inline: bool,
    #[serde(skip)]
    pub about: About,
    /// Changes that other calls found, and left to this one.
    #[serde(skip)]
    pub left: Vec<Left>,
    /// Each file as it was before the first change to it that was recorded since this call began.
    #[serde(skip)]
    pub replaced: HashMap<PathBuf, Option<Stamp>>,
    /// Versions of files that are in a log already.
    #[serde(skip)]
    pub recorded: HashMap<PathBuf, Option<Stamp>>,
    /// Those of them that another agent edited directly.
    #[serde(skip)]
    pub edited_by_others: HashMap<PathBuf, Option<Stamp>>,
    #[serde(skip)]
    pub progress: Progress,
    /// A hand-off's model, once its process holds the call's lock.
    #[serde(skip)]
    pub model: Option<String>,
}

/// What is kept of a command in place of its text.
#[derive(Default, Serialize, Deserialize)]
pub struct About {
    pub label: String,
    pub claims: Claims,
    /// Whether only the files that it names are certain.
    pub needs_names: bool,
    /// Where it starts.
    pub dir: PathBuf,
    pub started: Millis,
    /// The host's process.
    pub pid: Option<u32>,
}

/// A change that one call found, and left to a command with a stronger claim on it.
#[derive(Serialize, Deserialize)]
pub struct Left {
    pub session: SessionId,
    pub file: PathBuf,
    pub stamp: Option<Stamp>,
    pub is_certain: bool,
    /// The line that the finder would have written to its session's log.
    pub event: String,
}

impl OpenCall {
    /// Reads a call's file: the call, and then its updates. `own_agent` is the digest of its agent.
    pub fn from_lines(bytes: &[u8], own_agent: u64) -> Option<Self> {
        let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let mut call: OpenCall =
            lines.clone().find_map(|line| serde_json::from_slice(line).ok())?;
        for update in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
            match update {
                Update::Recorded { before, after } => call.add_recorded(before, after),
                Update::Edited { agent, before, after } => {
                    if agent != own_agent {
                        call.edited_by_others.extend(after.clone());
                    }
                    call.add_recorded(before, after);
                }
                Update::About(about) => call.about = about,
                Update::Left(left) => call.left.push(left),
                Update::Progress(progress) => call.progress = progress.max(call.progress),
                Update::Model(model) => call.model = Some(model),
            }
        }
        call.left.retain(|left| call.recorded.get(&left.file) != Some(&left.stamp));
        Some(call)
    }

    fn add_recorded(&mut self, before: Vec<Stamped>, after: Vec<Stamped>) {
        self.replaced
            .extend(before.into_iter().filter(|(path, _)| !self.recorded.contains_key(path)));
        self.recorded.extend(after);
    }

    pub fn is(&self, call: &Call) -> bool {
        (&self.id, &self.tool) == (&call.id, &call.tool)
    }
}

/// What has happened since a command started. The parent module draws these states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Progress {
    #[default]
    Running,
    MovedOn,
    Prompted,
}

impl Progress {
    /// The new state when `next` happens, if that changes it.
    pub fn then(self, next: Progress, host_reports_every_end: bool) -> Option<Progress> {
        (next > self && !self.means_refused(host_reports_every_end)).then_some(next)
    }

    /// Whether a command that ends in this state, with no report, never ran.
    pub fn means_refused(self, host_reports_every_end: bool) -> bool {
        self == Progress::MovedOn && host_reports_every_end
    }
}

/// A line that is appended to a call's file.
#[derive(Serialize, Deserialize)]
pub enum Update {
    /// A command changed these.
    Recorded {
        before: Vec<Stamped>,
        after: Vec<Stamped>,
    },
    /// This agent edited these directly.
    Edited {
        agent: u64,
        before: Vec<Stamped>,
        after: Vec<Stamped>,
    },
    About(About),
    Left(Left),
    Progress(Progress),
    Model(String),
}

#[test]
fn a_command_only_goes_forward_through_its_states() {
    use Progress::{MovedOn, Prompted, Running};
    for reports in [true, false] {
        assert_eq!(Running.then(MovedOn, reports), Some(MovedOn));
        assert_eq!(Running.then(Prompted, reports), Some(Prompted));
        assert_eq!(MovedOn.then(MovedOn, reports), None);
        assert_eq!(Prompted.then(MovedOn, reports), None);
    }
    // A prompt says nothing new about a command that was refused.
    assert_eq!(MovedOn.then(Prompted, true), None);
    assert_eq!(MovedOn.then(Prompted, false), Some(Prompted));
}
