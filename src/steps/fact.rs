//! An event as steps see it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::commands::FileKind;
use crate::event::{CommandKind, CommandResult, Millis, Seen, Source, Stop, What, bare_name};
use crate::text::relative;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact<'f> {
    /// `path` is relative to the file's worktree.
    Edit {
        path: Cow<'f, str>,
        kind: FileKind,
        adds_test: bool,
        seen: Seen,
    },
    Command {
        kind: CommandKind,
        label: Cow<'f, str>,
        result: CommandResult,
        partial: bool,
        began: Millis,
        /// Another suite failed in the same call, so this run is no word on the tests as a whole.
        outweighed: bool,
    },
    Read(Cow<'f, str>),
    Skill {
        name: Cow<'f, str>,
        /// The name in its front matter, if that is another.
        alias: Cow<'f, str>,
        typed: bool,
    },
    Subagent {
        parent: Cow<'f, str>,
    },
    Prompt,
    /// The user answered a question within a turn.
    Answer,
    Stop(Stop),
    /// The use of the skill is over.
    End,
    /// Any file may have changed.
    Untracked,
    /// Anything may have happened in the session that this one was copied from.
    Fork,
    /// These skills left the context.
    Rewind(Vec<String>),
}

/// A fact, with who did it, when and where.
#[derive(Clone, Debug)]
pub struct Observed<'f> {
    pub fact: Fact<'f>,
    /// The event's index in its timeline.
    pub index: u32,
    pub at: Millis,
    pub agent: &'f str,
    pub turn: &'f str,
    /// The id of a command's call.
    pub call: &'f str,
    /// `None` for a fact that concerns every worktree, such as a stop.
    pub worktree: Option<&'f str>,
    /// If a person has accepted the flags at this event, words that say who and why.
    pub accepted: Option<&'f str>,
}

impl<'f> Observed<'f> {
    /// `None` if the event is no fact. `kind_of` sorts a path within a worktree.
    pub fn of(
        what: &What<&'f str>,
        at: Millis,
        [cwd, agent, turn, call]: [&'f str; 4],
        kind_of: impl FnOnce(&str) -> FileKind,
    ) -> Option<Self> {
        let observed = |fact, worktree| {
            Some(Observed { fact, index: 0, at, agent, turn, call, worktree, accepted: None })
        };
        let worktree =
            what.place().map(|place| if place.worktree.is_empty() { cwd } else { place.worktree });
        let inside =
            what.place().zip(worktree).and_then(|(place, root)| relative(place.path, root));
        let fact = match what {
            What::Edit(edit) => {
                let path = inside.or_else(|| edit.place.path.rsplit('/').next())?;
                let kind = kind_of(path);
                // A plan may be saved anywhere, but a script in /tmp is not the project's source.
                if (edit.scratch || inside.is_none()) && kind != FileKind::Docs {
                    return None;
                }
                Fact::Edit { path: path.into(), kind, adds_test: edit.adds_test, seen: edit.seen }
            }
            What::Command(command) if command.elsewhere => return None,
            What::Command(command) => Fact::Command {
                kind: command.kind,
                label: command.label.into(),
                result: command.result,
                partial: command.partial,
                began: command.began(at),
                outweighed: false,
            },
            What::Read(place) => return observed(Fact::Read(place.path.into()), None),
            What::Skill(skill) => Fact::Skill {
                name: skill.name.into(),
                alias: skill.alias.into(),
                typed: skill.source == Source::Prompt,
            },
            What::Subagent(subagent) => Fact::Subagent { parent: subagent.parent.into() },
            What::Handoff(_) => return observed(Fact::Subagent { parent: "".into() }, None),
            What::Prompt => Fact::Prompt,
            What::Answer => Fact::Answer,
            What::Stop(stop) => Fact::Stop(*stop),
            What::Untracked(_) => Fact::Untracked,
            What::Fork(_) => Fact::Fork,
            What::Rewind(rewind) => {
                Fact::Rewind(rewind.lost.iter().map(|&name| name.into()).collect())
            }
            What::Denied(_) | What::Accept(_) | What::Compaction(_) | What::Title(_) => {
                return None;
            }
        };
        observed(fact, worktree)
    }
}

impl Fact<'_> {
    /// What the agent did, to start a sentence with: `committed`.
    pub fn verb(&self) -> String {
        match self {
            Fact::Edit { kind: FileKind::Test, .. } => "edited a test".into(),
            Fact::Edit { kind: FileKind::Docs, .. } => "edited docs".into(),
            Fact::Edit { kind: FileKind::Config, .. } => "edited configuration".into(),
            Fact::Edit { kind: FileKind::Source, .. } => "edited source".into(),
            Fact::Command { kind: CommandKind::Commit, .. } => "committed".into(),
            Fact::Command { kind: CommandKind::Push, .. } => "pushed".into(),
            Fact::Command { label, .. } => format!("ran {label}"),
            Fact::Read(path) => format!("read {}", path.rsplit('/').next().unwrap_or(path)),
            Fact::Skill { name, .. } => format!("invoked {}", bare_name(name)),
            Fact::Subagent { .. } => "started a subagent".into(),
            Fact::Prompt | Fact::Answer => "heard from the user".into(),
            Fact::Stop(_) | Fact::End => "ended".into(),
            Fact::Untracked => "made untracked changes".into(),
            Fact::Fork => "was forked".into(),
            Fact::Rewind(_) => "was rewound".into(),
        }
    }

    /// The same with its particulars: `pytest failed`.
    pub fn describe(&self) -> String {
        match self {
            Fact::Edit { path, seen: Seen::Possible, .. } => {
                format!("{path} changed, maybe not by the agent")
            }
            Fact::Edit { path, .. } => format!("edited {path}"),
            Fact::Command { label, result: CommandResult::Pass, .. } => format!("{label} passed"),
            Fact::Command { label, result: CommandResult::Fail, .. } => format!("{label} failed"),
            Fact::Command { label, .. } => format!("the result of {label} is not known"),
            other => other.verb(),
        }
    }

    /// A copy to remember for `since`, if it can match that.
    pub fn remembered(&self) -> Option<Fact<'static>> {
        let own = |text: &Cow<'_, str>| Cow::Owned(text.to_string());
        Some(match *self {
            Fact::Edit { ref path, kind, adds_test, seen } => {
                Fact::Edit { path: own(path), kind, adds_test, seen }
            }
            Fact::Command { kind, ref label, result, outweighed, .. } => {
                let label = own(label);
                Fact::Command { kind, label, result, partial: false, began: 0, outweighed }
            }
            Fact::Read(ref path) => Fact::Read(own(path)),
            Fact::Skill { ref name, ref alias, .. } => {
                Fact::Skill { name: own(name), alias: own(alias), typed: false }
            }
            Fact::Subagent { .. } => Fact::Subagent { parent: "".into() },
            Fact::Prompt | Fact::Answer => Fact::Prompt,
            Fact::Untracked => Fact::Untracked,
            Fact::Stop(_) | Fact::End | Fact::Fork | Fact::Rewind(_) => return None,
        })
    }
}
