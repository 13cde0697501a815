//! Parses shell text into the simple commands that it would run, and tells whether they only read.

mod bounds;
mod expand;
pub mod flow;
pub mod git;
mod launch;
pub mod options;
mod read_only;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;
mod word;

use std::fmt;
use std::path::PathBuf;

pub use launch::SHELLS;
pub use read_only::Doubts;
pub use word::Word;

/// Everything that a text would run, in order, in place of wrappers such as `env` and `bash -c`.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// Each value given to a variable anywhere in the text, loop variables included.
    pub assignments: Vec<(String, Word)>,
    /// The same commands, with the lists, pipes and redirections that join them.
    pub flow: Vec<flow::Flow>,
    /// Some part of the text turns on `set -e`.
    pub exits_on_error: bool,
}

/// One simple command.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The program and its arguments; none for a bare redirection.
    pub words: Vec<Word>,
    /// Where it runs: absolute, under `~`, or relative to where the text starts. `None` if unknown.
    pub dir: Option<PathBuf>,
    /// The here-document or here-string that is fed to it.
    pub stdin: Option<Word>,
    /// The files that `<` reads.
    pub inputs: Vec<Word>,
    /// The files that `>`, `>>` and `&>` write, without `/dev/null` and the like.
    pub outputs: Vec<Word>,
    /// Commands of one chain are joined by `&&` alone: each runs only if the earlier ones worked.
    pub chain: usize,
    /// In a loop, function or trap, so it may also run after commands that are listed later.
    pub repeats: bool,
    /// Started by a tool such as `npx` or `uv run`, which may install things first.
    pub launched: bool,
    /// Started with `&`, `coproc` or `setsid`, so it may outlive the text.
    pub background: bool,
    /// Whether its shell has ended before its turn comes.
    pub ended: flow::Ended,
}

/// Why the commands of a text cannot be listed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    TooLong,
    TooIntricate,
    Syntax(String),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unreadable::TooLong => f.write_str("the command is longer than the limit of 512 KB"),
            Unreadable::TooIntricate => {
                f.write_str("the command is too deeply nested or intricate")
            }
            Unreadable::Syntax(cause) => write!(f, "the command does not parse ({cause})"),
        }
    }
}

/// Reads a text as bash would. Whatever the text, this returns soon and does not panic.
pub fn parse(text: &str) -> Result<Script, Unreadable> {
    walk::Walk::through(text)
}

impl Command {
    /// The program's name without its folder; `None` if there is none or the text does not tell.
    pub fn program(&self) -> Option<&str> {
        self.words.first()?.program()
    }

    pub fn args(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }
}
