//! The kinds of event, and what each holds.
//!
//! `T` is how a text is held: as [`Text`](crate::Text) in an event, and as a small handle in a
//! timeline, which stores each distinct text once.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::{Acceptance, Command, Stop, same_skill};

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum What<T> {
    /// A skill was invoked.
    Skill(Skill<T>),
    /// A file was changed.
    Edit(Edit<T>),
    /// Changes may have been missed here.
    Untracked(Note<T>),
    /// A rule or the guard refused a tool call.
    Denied(Note<T>),
    /// A task that was handed off started or ended.
    Handoff(Box<Handoff<T>>),
    /// The user sent a prompt, which began a turn.
    Prompt,
    /// The user answered the agent's question within a turn.
    Answer,
    /// A command that does more than read has ended.
    Command(Box<Command<T>>),
    /// The agent read a Markdown file, or a file in a skill's folder.
    Read(Place<T>),
    /// The host or the user gave the session this title.
    Title(T),
    /// The agent ended its turn, or the subagent its work.
    Stop(Stop),
    /// The event's subagent started.
    Subagent(Subagent<T>),
    /// The host replaced the agent's context with a summary.
    Compaction(Box<Compaction<T>>),
    /// The user went back to an earlier prompt.
    Rewind(Box<Rewind<T>>),
    /// The session began as a copy of another.
    Fork(Box<Fork<T>>),
    /// A person accepted the flags at an event, or took that back.
    Accept(Box<Acceptance<T>>),
}

/// An invocation of a skill.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Skill<T> {
    /// Its full name.
    pub name: T,
    /// A second name that the host knows it by, such as the one in its front matter.
    pub alias: T,
    /// Its arguments.
    pub args: T,
    /// How it was invoked.
    pub source: Source,
    /// About how many tokens it put into the context.
    pub tokens: Option<u32>,
    /// A short hash of its SKILL.md at that moment. A scan cannot know it.
    pub version: T,
}

/// How a skill came to be invoked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The user typed it.
    Prompt,
    /// The model read its `SKILL.md`, or a subagent started with it.
    Read,
    /// The model called it.
    #[default]
    #[serde(other)]
    Tool,
}

/// Where a tool call acted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place<T> {
    /// The file's absolute path; empty if the call was about no one file.
    pub path: T,
    /// The git worktree; empty where that is the session's directory.
    pub worktree: T,
    /// The repository's main worktree; empty where that is the session's directory.
    pub repo: T,
}

/// A change of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edit<T> {
    /// The host's name for the tool.
    pub tool: T,
    /// The file.
    pub place: Place<T>,
    /// If the file is a symlink, the file that it points to, which is the one that changed.
    pub link: T,
    /// Created, modified or deleted, where known.
    pub change: Option<Change>,
    /// Lines added.
    pub added: Option<u32>,
    /// Lines removed.
    pub removed: Option<u32>,
    /// The first changed line.
    pub line: Option<u32>,
    /// Whether the file is one of the host's own plan, memory or scratch files.
    pub scratch: bool,
    /// Whether it added a test inside a source file, as Rust's `#[test]` is.
    pub adds_test: bool,
    /// How we know of the change.
    pub seen: Seen,
    /// For a possible edit, the label of the command that was running: `npm test`.
    pub during: T,
    /// Keyed hashes of some of the lines that it added and removed.
    pub fingerprints: T,
}

/// What an edit did to its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// The file is new.
    Create,
    /// The file is gone.
    Delete,
    /// The file's content changed.
    #[serde(other)]
    Modify,
}

/// How we know of an edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Seen {
    /// The agent called an editing tool on the file.
    #[default]
    Direct,
    /// A shell command or an MCP tool changed the file.
    Inferred,
    /// The file changed while a command ran, but a person or another program may have done that.
    Possible,
}

/// A tool call that was refused, or whose changes may have been missed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Note<T> {
    /// The host's name for the tool.
    pub tool: T,
    /// Where it was called.
    pub place: Place<T>,
    /// Why.
    pub reason: T,
}

/// How a task that was handed off stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Handoff<T> {
    /// Where it runs.
    pub place: Place<T>,
    /// The model that got the task.
    pub model: T,
    /// `running`, `ok`, `failed` or `timeout`.
    pub outcome: T,
    /// Why it failed.
    pub reason: T,
    /// What it cost, in US dollars.
    pub cost: Option<f64>,
}

/// The start of a subagent. A host may tell more of it later, in a second such event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subagent<T> {
    /// The subagent that started it; empty for the main agent.
    pub parent: T,
    /// What it was started for, in a few words.
    pub description: T,
    /// The skill that it was started to run, if any.
    pub skill: T,
    /// Whether it starts with a copy of its parent's context.
    pub inherits: bool,
}

/// What a compaction did to the skills in an agent's context.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Compaction<T> {
    /// Those that are gone.
    pub lost: Vec<T>,
    /// Those of which only the start is left.
    pub cut: Vec<T>,
    /// Those that are still whole.
    pub kept: Vec<T>,
}

impl<T: Deref<Target = str>> Compaction<T> {
    /// Whether the skill is still in the context, whole or in part.
    pub(crate) fn leaves(&self, skill: &str) -> bool {
        self.kept.iter().chain(&self.cut).any(|kept| same_skill(kept, skill))
    }
}

/// What a rewind took back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rewind<T> {
    /// The ids of the turns that left the context.
    pub turns: Vec<T>,
    /// The skills that left with them.
    pub lost: Vec<T>,
    /// The skills that are in the context though the turns do not show it, as when only a
    /// compaction was taken back.
    pub kept: Vec<T>,
    /// Whether the files were put back too.
    pub restored: bool,
    /// Whether that left what commands had changed.
    pub direct_only: bool,
}

/// What a fork started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fork<T> {
    /// The session that was copied, where known.
    pub from: T,
    /// The skills that came along, the latest last.
    pub skills: Vec<T>,
}

impl<T> What<T> {
    /// Whether it is worth a log. A session that only talks has none.
    pub(crate) fn starts_log(&self) -> bool {
        match self {
            What::Prompt
            | What::Answer
            | What::Title(_)
            | What::Stop(_)
            | What::Compaction(_)
            | What::Accept(_)
            | What::Rewind(_) => false,
            What::Skill(_)
            | What::Edit(_)
            | What::Untracked(_)
            | What::Denied(_)
            | What::Handoff(_)
            | What::Subagent(_)
            | What::Command(_)
            | What::Read(_)
            | What::Fork(_) => true,
        }
    }

    /// The invocation, if this is one.
    pub fn skill(&self) -> Option<&Skill<T>> {
        if let What::Skill(skill) = self { Some(skill) } else { None }
    }

    /// The edit, if this is one.
    pub fn edit(&self) -> Option<&Edit<T>> {
        if let What::Edit(edit) = self { Some(edit) } else { None }
    }

    /// The command, if this is one.
    pub fn command(&self) -> Option<&Command<T>> {
        if let What::Command(command) = self { Some(command) } else { None }
    }

    /// Where it happened, for the kinds that say.
    pub fn place(&self) -> Option<&Place<T>> {
        match self {
            What::Skill(_)
            | What::Answer
            | What::Title(_)
            | What::Prompt
            | What::Stop(_)
            | What::Subagent(_)
            | What::Compaction(_)
            | What::Rewind(_)
            | What::Accept(_)
            | What::Fork(_) => None,
            What::Edit(edit) => Some(&edit.place),
            What::Untracked(note) | What::Denied(note) => Some(&note.place),
            What::Handoff(handoff) => Some(&handoff.place),
            What::Command(command) => Some(&command.place),
            What::Read(place) => Some(place),
        }
    }

    /// The same, with each text converted by `to`.
    pub(crate) fn map<'s, U>(&'s self, to: &mut impl FnMut(&'s T) -> U) -> What<U> {
        match self {
            What::Skill(Skill { name, alias, args, source, tokens, version }) => {
                What::Skill(Skill {
                    name: to(name),
                    alias: to(alias),
                    args: to(args),
                    source: *source,
                    tokens: *tokens,
                    version: to(version),
                })
            }
            What::Edit(edit) => What::Edit(edit.map(to)),
            What::Untracked(note) => What::Untracked(note.map(to)),
            What::Denied(note) => What::Denied(note.map(to)),
            What::Handoff(handoff) => What::Handoff(Box::new(Handoff {
                place: handoff.place.map(to),
                model: to(&handoff.model),
                outcome: to(&handoff.outcome),
                reason: to(&handoff.reason),
                cost: handoff.cost,
            })),
            What::Accept(acceptance) => What::Accept(Box::new(acceptance.map(to))),
            What::Prompt => What::Prompt,
            What::Answer => What::Answer,
            What::Command(command) => What::Command(Box::new(command.map(to))),
            What::Read(place) => What::Read(place.map(to)),
            What::Title(title) => What::Title(to(title)),
            What::Stop(stop) => What::Stop(*stop),
            What::Subagent(Subagent { parent, description, skill, inherits }) => {
                let [parent, description, skill] = [parent, description, skill].map(to);
                What::Subagent(Subagent { parent, description, skill, inherits: *inherits })
            }
            What::Compaction(compaction) => {
                let Compaction { lost, cut, kept } = &**compaction;
                let [lost, cut, kept] =
                    [lost, cut, kept].map(|names| names.iter().map(&mut *to).collect());
                What::Compaction(Box::new(Compaction { lost, cut, kept }))
            }
            What::Rewind(rewind) => {
                let [turns, lost, kept] = [&rewind.turns, &rewind.lost, &rewind.kept]
                    .map(|all| all.iter().map(&mut *to).collect());
                let Rewind { restored, direct_only, .. } = **rewind;
                What::Rewind(Box::new(Rewind { turns, lost, kept, restored, direct_only }))
            }
            What::Fork(fork) => What::Fork(Box::new(Fork {
                from: to(&fork.from),
                skills: fork.skills.iter().map(to).collect(),
            })),
        }
    }
}

impl<T> Place<T> {
    pub(crate) fn map<'s, U>(&'s self, to: &mut impl FnMut(&'s T) -> U) -> Place<U> {
        Place { path: to(&self.path), worktree: to(&self.worktree), repo: to(&self.repo) }
    }
}

impl<T> Note<T> {
    fn map<'s, U>(&'s self, to: &mut impl FnMut(&'s T) -> U) -> Note<U> {
        Note { tool: to(&self.tool), place: self.place.map(to), reason: to(&self.reason) }
    }
}

impl<T> Edit<T> {
    pub(crate) fn map<'s, U>(&'s self, to: &mut impl FnMut(&'s T) -> U) -> Edit<U> {
        let Edit { change, added, removed, line, scratch, seen, adds_test, .. } = *self;
        let (tool, place, link) = (to(&self.tool), self.place.map(to), to(&self.link));
        Edit {
            tool,
            place,
            link,
            change,
            added,
            removed,
            line,
            scratch,
            seen,
            adds_test,
            during: to(&self.during),
            fingerprints: to(&self.fingerprints),
        }
    }

    /// Lines added and removed, if either is known.
    pub fn lines(&self) -> Option<(u32, u32)> {
        self.added.or(self.removed).map(|_| (self.added.unwrap_or(0), self.removed.unwrap_or(0)))
    }

    /// Whether it was inferred from what changed while a shell command or an MCP tool ran.
    pub fn is_inferred(&self) -> bool {
        self.seen != Seen::Direct
    }
}
