//! The commands that a project declares as its tests, linters and builds.

use serde::{Deserialize, Serialize};

use super::{is_known_test_command, last_command};
use crate::commands::CommandKind;
use crate::shell::options::listed;
use crate::shell::{Command, SHELLS, Word};

/// `[commands]` in the rules file. A pattern is the first words of a command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandPatterns {
    pub test: Vec<String>,
    pub lint: Vec<String>,
    pub build: Vec<String>,
}

impl CommandPatterns {
    fn all(&self) -> impl Iterator<Item = (CommandKind, &String)> {
        use CommandKind::{Build, Lint, Test};
        let lists = [(Test, &self.test), (Lint, &self.lint), (Build, &self.build)];
        lists.into_iter().flat_map(|(kind, list)| list.iter().map(move |pattern| (kind, pattern)))
    }

    pub(super) fn kind_of(&self, command: &Command) -> Option<CommandKind> {
        let mut matching = self.all().filter(|(_, pattern)| matches(pattern, command));
        // Listing `cargo test` must not make a test run of `cargo test --no-run`.
        let is_known = |kind, pattern| kind == CommandKind::Test && is_known_test_command(pattern);
        matching.find(|(kind, pattern)| !is_known(*kind, pattern)).map(|(kind, _)| kind)
    }

    /// False only if no pattern can match a command of the text.
    pub(super) fn may_match(&self, text: &str) -> bool {
        self.all().any(|(_, pattern)| text.contains(last_name(pattern)))
    }
}

/// The last word of a pattern, without its folder and quotes.
fn last_name(pattern: &str) -> &str {
    pattern.rsplit([' ', '/', '"', '\'']).find(|part| !part.is_empty()).unwrap_or_default()
}

fn matches(pattern: &str, command: &Command) -> bool {
    // Parsing is slow, so first rule out most commands.
    if !command.words.iter().any(|word| word.text.contains(last_name(pattern))) {
        return false;
    }
    // As a command, the pattern loses its `uv run` or `CI=1` just as the real one did.
    let Some(wanted) = last_command(pattern) else { return false };
    match (without_shell(&wanted.words), without_shell(&command.words)) {
        ([wanted, wanted_args @ ..], [program, args @ ..]) => {
            wanted.program() == program.program() && args.starts_with(wanted_args)
        }
        _ => false,
    }
}

/// `bash check.sh` is the same command as `./check.sh`.
fn without_shell(words: &[Word]) -> &[Word] {
    match words {
        [shell, rest @ ..] if shell.program().is_some_and(|name| listed(SHELLS, name)) => rest,
        _ => words,
    }
}
