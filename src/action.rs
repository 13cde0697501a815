//! What an agent did, and what we answer, in no host's terms.

use std::path::{Path, PathBuf};

use crate::commands::{self, Exit};
use crate::event::{Change, SessionId, Source, Stop};
use crate::fingerprint::Lines;
use crate::host::Host;
use crate::status::Signal;

/// One hook payload or transcript row: who acted, where, and what they did.
#[derive(Clone, Debug)]
pub struct Step {
    pub host: Host,
    /// The main agent's session, also for a subagent's step.
    pub session: SessionId,
    pub agent: Option<String>,
    /// The directory of this step, which follows the agent's `cd`.
    pub cwd: PathBuf,
    /// The directory that the session started in, where the host tells it.
    pub start_dir: Option<PathBuf>,
    /// The host's id of the current prompt, human or not.
    pub turn: Option<String>,
    /// The file in which the host keeps this conversation, where it says.
    pub transcript: Option<PathBuf>,
    pub process: Process,
    pub actions: Vec<Action>,
}

impl Step {
    /// Where the session started, if this is its first step.
    pub fn started_in(&self) -> &Path {
        self.start_dir.as_ref().unwrap_or(&self.cwd)
    }
}

/// The host process behind a step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Process {
    /// Without one, the session is live until the idle time passes.
    pub pid: Option<u32>,
    /// Whether a person is at the keyboard.
    pub attended: bool,
    /// Whether it was started to run in the background, where a person can attach to it at any time.
    pub background: bool,
    /// Whether it is a daemon that serves many terminals. Its environment then names the wrong
    /// pane.
    pub shared: bool,
}

#[derive(Clone, Debug)]
pub enum Action {
    SessionStart,
    SessionEnd,
    /// A human's prompt, which starts a turn.
    Prompt {
        text: String,
    },
    /// A skill that takes effect without a tool call: the user typed it, or the model read its
    /// file.
    Skill {
        name: String,
        args: String,
        source: Source,
        id: Option<String>,
    },
    /// A tool call that is about to run, and can still be refused.
    Before(Call),
    /// A tool call that has ended.
    After(Call, Outcome),
    /// No call was cut short, so each one that has not reported its end was refused.
    OpenCallsRefused,
    /// The subagent named by the step starts. A host that learns more of it later sends this again.
    AgentStart(Started),
    /// The subagent named by the step is done.
    AgentStop(Stop),
    /// The agent stopped or was interrupted: its open calls will not report back.
    TurnEnd(Stop),
    Compacted(Compacted),
    Rewound(Rewound),
    Forked(Forked),
    /// The user answered a question, or approved a plan, through the tool call with this id.
    Answered(Option<String>),
    /// The session has this title now.
    Titled(String),
    /// The call with this id showed these files to the model.
    Viewed(Option<String>, Vec<PathBuf>),
    /// A shell command has ended. For one in the background, that is long after its `After`.
    Finished(Box<Finished>),
    /// What a `Finished` becomes once its output has been read.
    Ran(Ran),
    /// The agent waits for the user, goes on, or has failed.
    Signal(Signal),
}

impl Action {
    /// Whether the session's process and terminal pane are noted at this action.
    pub fn tells_where(&self) -> bool {
        matches!(self, Action::SessionStart | Action::Prompt { .. } | Action::Signal(Signal::Shown))
    }
}

/// It ran in the step's `cwd`.
#[derive(Clone, Debug)]
pub struct Finished {
    pub id: Option<String>,
    pub command: String,
    pub exit: Exit,
    /// Both streams, without the host's own notes.
    pub output: String,
    /// Whether the host left out a part of the output.
    pub cut: bool,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub id: Option<String>,
    pub commands: Vec<commands::Ran>,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Started {
    /// The subagent that started it; `None` for the main agent.
    pub parent: Option<String>,
    pub description: Option<String>,
    /// The skill that it was started to run.
    pub skill: Option<String>,
    /// Whether it starts with a copy of its parent's context.
    pub inherits: bool,
}

/// The agent's context was replaced by a summary. Every skill that is not named here is lost.
#[derive(Clone, Debug, Default)]
pub struct Compacted {
    /// Must be the same from a hook and from the transcript. Without one, a scan goes by the time.
    pub id: Option<String>,
    pub kept: Vec<String>,
    /// The skills of which only the start was kept.
    pub cut: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Rewound {
    /// The ids of the turns that left the context, oldest first.
    pub turns: Vec<String>,
    /// Whether their edits were taken back too.
    pub restored: bool,
    /// Whether that left what commands had changed.
    pub direct_only: bool,
    /// `restored` may still turn true: the host has yet to write the rows that tell.
    pub is_incomplete: bool,
    /// The steps that are still in the context, where the turns do not tell. A rewind may go back
    /// into the turns that a fork copied, or take back only a compaction.
    pub left: Option<Vec<Step>>,
}

/// The session began as a copy of another.
#[derive(Clone, Debug, Default)]
pub struct Forked {
    pub from: Option<String>,
    /// The steps that were copied. They give no events, and only say which skills came along.
    /// Leave it empty if the copies were already passed on as steps of this session.
    pub history: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub id: Option<String>,
    /// The host's name for the tool.
    pub tool: String,
    pub intent: Intent,
}

/// What a tool call does.
#[derive(Clone, Debug)]
pub enum Intent {
    Skill {
        name: String,
        args: String,
    },
    /// Changes these files directly.
    Edit(Vec<FileEdit>),
    Shell {
        command: String,
        background: bool,
    },
    /// Reads or searches these files or folders.
    Read(Vec<PathBuf>),
    /// Starts a subagent. After the call, `launched` is its id if it goes on in the background.
    Agent {
        launched: Option<String>,
    },
    /// The host's planning, question and bookkeeping tools.
    Harmless,
    /// A tool that we do not know, such as an MCP tool.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileEdit {
    /// Absolute, or relative to the step's `cwd`.
    pub path: PathBuf,
    pub change: Option<Change>,
    pub added: Option<u32>,
    pub removed: Option<u32>,
    pub line: Option<u32>,
    /// Whether it adds a test inside a source file.
    pub adds_test: bool,
    /// What it added and removed, where the host tells. Only fingerprints of that are stored.
    pub lines: Lines,
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Ran {
        ok: bool,
        /// How long the tool itself ran, without any permission prompt.
        duration_ms: Option<u64>,
    },
    /// The user or the host did not let it run.
    Refused,
}

impl Outcome {
    /// For a call that ran, when the host does not say for how long.
    pub fn ran(ok: bool) -> Self {
        Outcome::Ran { ok, duration_ms: None }
    }

    pub fn is_ok(self) -> bool {
        matches!(self, Outcome::Ran { ok: true, .. })
    }

    pub fn duration_ms(self) -> Option<u64> {
        match self {
            Outcome::Ran { duration_ms, .. } => duration_ms,
            Outcome::Refused => None,
        }
    }
}

/// What the hook tells the host. The default is silence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// Refuses the call, with this reason for the model.
    pub deny: Option<String>,
    /// Keeps an agent from stopping, with this reason for the model.
    pub send_back: Option<String>,
    /// Shown to the user only.
    pub notice: Option<String>,
    /// Added to the model's context.
    pub context: Option<String>,
    /// Answers a typed command, so that no model turn is taken.
    pub answer: Option<String>,
}

impl Reply {
    pub fn add_context(&mut self, text: &str) {
        let before = self.context.take().map(|before| before + "\n\n");
        self.context = Some(before.unwrap_or_default() + text);
    }
}
