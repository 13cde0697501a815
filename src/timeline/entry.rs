//! An event as a timeline keeps it: small, and with its texts shared.

use serde::{Deserialize, Serialize};

use super::texts::{Sym, Texts};
use crate::event::{Change, Event, Kind, Millis, Source};

/// One event of a timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When it happened.
    pub at: Millis,
    /// Its place in the log, which stays the same when a backfill reorders the timeline.
    pub serial: u32,
    /// The index of the run that it belongs to.
    pub run: u32,
    /// The host's name.
    pub host: Sym,
    /// The subagent; empty for the main agent.
    pub agent: Sym,
    /// The user's turn.
    pub turn: Sym,
    /// The git branch.
    pub branch: Sym,
    /// The rest.
    pub what: What,
}

/// The part of an entry that depends on its kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum What {
    /// A skill was invoked.
    Skill(Skill),
    /// A file was changed.
    Edit(Edit),
    /// Something that is shown among the edits and changes no attribution.
    Note(Box<Note>),
}

/// An invocation of a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    /// Its full name.
    pub name: Sym,
    /// Its arguments.
    pub args: Sym,
    /// The prompt that led to it.
    pub trigger: Sym,
    /// The host's id of the call.
    pub id: Sym,
    /// About how many tokens it put into the context, where known.
    pub tokens: Option<u32>,
    /// Typed, called or read.
    pub source: Source,
}

/// A change of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// The file's absolute path.
    pub path: Sym,
    /// The host's name for the tool.
    pub tool: Sym,
    /// The file's worktree; empty where that is the session's directory.
    pub worktree: Sym,
    /// Its repository's main worktree; empty where that is the session's directory.
    pub repo: Sym,
    /// Lines added and removed, where known.
    pub lines: Option<(u32, u32)>,
    /// The first changed line; 0 where unknown.
    pub line: u32,
    /// Created, modified or deleted, where known.
    pub change: Option<Change>,
    /// One of the host's own files.
    pub scratch: bool,
    /// Inferred from what changed while a shell command or an MCP tool ran.
    pub inferred: bool,
    /// Made in a later user turn than its run's skill.
    pub follow_up: bool,
    /// Claimed by no skill, and not scratch.
    pub outside: bool,
}

/// An `untracked`, `denied` or `handoff` event; its fields are the [`Event`]'s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Note {
    pub kind: Kind,
    pub tool: Sym,
    pub path: Sym,
    pub worktree: Sym,
    pub repo: Sym,
    pub reason: Sym,
    pub model: Sym,
    pub outcome: Sym,
    pub cost: Option<f64>,
}

impl Entry {
    pub(super) fn new(event: &Event<'_>, serial: u32, texts: &mut Texts) -> Self {
        let what = match event.kind {
            Kind::Skill => What::Skill(Skill {
                name: texts.keep(&event.name),
                args: texts.keep(event.args.as_deref().unwrap_or_default()),
                trigger: texts.keep(&event.trigger),
                id: texts.keep(&event.id),
                tokens: event.tokens,
                source: event.source.unwrap_or(Source::Tool),
            }),
            Kind::File => What::Edit(Edit {
                path: texts.keep(&event.path),
                tool: texts.keep(&event.tool),
                worktree: texts.keep(&event.worktree),
                repo: texts.keep(&event.repo),
                lines: (event.added.or(event.removed))
                    .map(|_| (event.added.unwrap_or(0), event.removed.unwrap_or(0))),
                line: event.line.unwrap_or(0),
                change: event.change,
                scratch: event.scratch,
                inferred: event.is_inferred(),
                follow_up: false,
                outside: false,
            }),
            kind => What::Note(Box::new(Note {
                kind,
                tool: texts.keep(&event.tool),
                path: texts.keep(&event.path),
                worktree: texts.keep(&event.worktree),
                repo: texts.keep(&event.repo),
                reason: texts.keep(&event.reason),
                model: texts.keep(&event.model),
                outcome: texts.keep(&event.outcome),
                cost: event.cost,
            })),
        };
        Entry {
            at: event.at(),
            serial,
            run: 0,
            host: texts.keep(&event.host),
            agent: texts.keep(&event.agent),
            turn: texts.keep(&event.turn_id),
            branch: texts.keep(&event.branch),
            what,
        }
    }

    /// The invocation, if this is one.
    pub fn skill(&self) -> Option<&Skill> {
        if let What::Skill(skill) = &self.what { Some(skill) } else { None }
    }

    /// The edit, if this is one.
    pub fn edit(&self) -> Option<&Edit> {
        if let What::Edit(edit) = &self.what { Some(edit) } else { None }
    }

    /// The note, if this is one.
    pub fn note(&self) -> Option<&Note> {
        if let What::Note(note) = &self.what { Some(note) } else { None }
    }
}
