//! Rules out most command texts without parsing them.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::tools::{self, TOOLS, Takes};
use super::{CommandPatterns, tasks};
use crate::commands::CommandKind;
use crate::shell::options::listed;

static BY_PROGRAM: LazyLock<HashMap<&str, Takes>> = LazyLock::new(|| {
    let programs = |tool: &'static tools::Tool| tool.programs.split(' ').map(|it| (it, tool.takes));
    let git = Takes::Subcommand { test: "", lint: "", build: "commit push" };
    TOOLS.iter().flat_map(programs).chain([("git", git), ("hub", git)]).collect()
});

/// False if the text holds no test, lint, build, commit or push. It looks only at whole words, so
/// it misses a name that the shell puts together from pieces, such as `py"test"`.
pub fn may_matter(text: &str, patterns: &CommandPatterns) -> bool {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "-_.:/+".contains(c);
    // The tools so far whose kind depends on a later word.
    let mut waiting: Vec<Takes> = Vec::new();
    let mut words = text.split(|c| !in_word(c)).filter(|word| !word.is_empty());
    let found = words.any(|word| {
        let name = word.rsplit('/').next().unwrap_or(word);
        let completes = |takes: &Takes| match *takes {
            Takes::Subcommand { test, lint, build } => {
                [test, lint, build].iter().any(|names| listed(names, word))
            }
            _ => tasks::says_something(name) || matches!(word, "t" | "install"),
        };
        if waiting.iter().any(completes) {
            return true;
        }
        match BY_PROGRAM.get(tools::without_version(name)) {
            Some(Takes::Files(kind)) => return *kind != CommandKind::Other,
            // With no target, `make` builds.
            Some(Takes::Tasks) if name.ends_with("make") => return true,
            Some(takes) if !waiting.contains(takes) => waiting.push(*takes),
            _ => {}
        }
        word.contains('/') && tasks::says_something(name) && is_run(word, text)
    });
    found || patterns.may_match(text)
}

/// Whether a path within the text may be a program, and not an argument of a common reader.
fn is_run(path: &str, text: &str) -> bool {
    let before = &text[..path.as_ptr().addr() - text.as_ptr().addr()];
    let command = before.rsplit([';', '&', '|', '(', '`', '\n']).next().unwrap_or_default();
    let readers = "cat ls grep rg head tail sed wc git diff mkdir rm cp mv touch cd chmod";
    !command.split_whitespace().next().is_some_and(|program| listed(readers, program))
}
