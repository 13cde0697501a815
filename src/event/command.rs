//! A command that an agent ran. Nothing of its text or output is kept but what stands here.

use serde::{Deserialize, Serialize};

use super::{Millis, Place};

/// A command that does more than read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Command<T> {
    /// What it is for.
    pub kind: CommandKind,
    /// Its program, with a subcommand, task or script where that is safe to store: `cargo test`.
    pub label: T,
    /// How it ended.
    pub result: CommandResult,
    /// Whether it is a test run with a name or file filter.
    pub partial: bool,
    /// Whether it is a test run in a folder that is outside the project and in no repository.
    pub elsewhere: bool,
    /// How many tests passed.
    pub passed: Option<u32>,
    /// How many tests failed.
    pub failed: Option<u32>,
    /// How long its whole call ran.
    pub duration_ms: Option<u32>,
    /// The hash of the commit that it made.
    pub commit: T,
    /// That commit's subject.
    pub subject: T,
    /// Its position among the commands of its call, from 0.
    pub nth: u16,
    /// Where it ran.
    pub place: Place<T>,
}

/// What a command is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandKind {
    /// It runs tests.
    Test,
    /// It checks style or types.
    Lint,
    /// It compiles or bundles.
    Build,
    /// It makes a commit.
    Commit,
    /// It pushes commits.
    Push,
    /// Anything else.
    #[default]
    #[serde(other)]
    Other,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandResult {
    /// It succeeded.
    Pass,
    /// It failed.
    Fail,
    /// Neither its exit status nor its output tells.
    #[default]
    #[serde(other)]
    Unknown,
}

impl<T> Command<T> {
    /// When its call began, given when it `ended`.
    pub fn began(&self, ended: Millis) -> Millis {
        ended - Millis::from(self.duration_ms.unwrap_or(0))
    }

    pub(super) fn map<'s, U>(&'s self, to: &mut impl FnMut(&'s T) -> U) -> Command<U> {
        let Command { kind, result, partial, elsewhere, passed, failed, duration_ms, nth, .. } =
            *self;
        let (label, commit, subject) = (to(&self.label), to(&self.commit), to(&self.subject));
        Command {
            kind,
            label,
            result,
            partial,
            elsewhere,
            passed,
            failed,
            duration_ms,
            commit,
            subject,
            nth,
            place: self.place.map(to),
        }
    }
}
