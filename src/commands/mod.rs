//! What a shell call ran (tests, linters, builds, commits, pushes) and how each of them ended.
//!
//! `docs/tests.md` gives the rules. Nothing of a command's text or output leaves this module but
//! labels, counts, and a commit's hash and subject.
//!
//! | file | its job |
//! |---|---|
//! | `call` | the entry point: parses a text, and lists the commands that do more than read |
//! | `naming` | a command's kind and label |
//! | `position`, `route`, `view` | what pipes, lists and redirections do to its exit status and output |
//! | `output`, `git` | recognises the lines that runners, linters, build tools and git print |
//! | `echoes`, `attribution`, `several_runs` | which of those lines are whose |
//! | `verdict`, `results` | the result of one command, and of each in a call |
//! | `files` | whether a file is a test, a document, configuration or source |

mod attribution;
mod call;
mod echoes;
mod files;
mod git;
mod naming;
mod output;
mod position;
mod results;
mod route;
mod several_runs;
#[cfg(test)]
mod tests;
mod verdict;
mod view;

use std::path::PathBuf;

use crate::event::{CommandKind, CommandResult};

pub use call::{Call, main_label};
pub use files::{FileKind, FilePatterns, adds_inline_test};
pub use naming::{
    CommandPatterns, activates_environment, is_known_test_command, is_test_runner, may_matter,
    only_runs_tests,
};

/// How a whole shell call ended, as far as the host tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// `Code(0)` also stands for a host's plain "it succeeded".
    Code(i32),
    NonZero,
    /// The call ended, but the host does not say how.
    Unknown,
    /// Also for a call that goes on in the background.
    TimedOut,
    Interrupted,
}

/// What the host reports at the end of a call.
#[derive(Clone, Copy, Debug)]
pub struct Ending<'a> {
    pub exit: Exit,
    /// Both streams in the order they were written, without the host's own notes.
    pub output: &'a str,
    /// The host left out some part of the output.
    pub cut: bool,
}

/// A command that did more than read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ran {
    pub kind: CommandKind,
    /// Safe to store: `cargo test`, `pnpm test:unit`, `python recalc.py`.
    pub label: String,
    pub result: CommandResult,
    /// A test run with a name or file filter.
    pub partial: bool,
    pub passed: Option<u32>,
    pub failed: Option<u32>,
    pub commit: Option<Commit>,
    /// Where it ran, if its text tells. It may start with `~`.
    pub dir: Option<PathBuf>,
}

/// A commit, as git announced it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub hash: String,
    /// Not masked yet.
    pub subject: String,
}
