//! What the audit log says of a command. Arguments may hold passwords and file contents, so a label
//! has only the program's name and subcommands from our own lists, such as `git commit`.

use super::{git, publishing};
use crate::commands::is_test_runner;
use crate::shell::Command;
use crate::shell::git::Git;
use crate::shell::options::listed;

/// Programs with subcommands, besides those that can publish.
const TOOLS: &str = "go pip pip3 apt apt-get brew rustup systemctl tmux skill-audit";
const SUBCOMMANDS: &str = "add api apply build check ci clean clippy compose create delete deploy \
    destroy diff doc edit exec fetch fmt get gh-deploy git guard handoff init install issue lint \
    list log login logs merge mr plan pr publish pull push release remove repo report run status \
    submit sync test uninstall up update upgrade upload view workflow";
/// Stands for a program whose name is unknown, or is not safe to store.
const UNNAMED: &str = "?";

/// Empty for a bare redirection.
pub fn label(command: &Command) -> String {
    if command.words.is_empty() {
        return String::new();
    }
    if let Some(git) = Git::of(command) {
        let known = git.subcommand.filter(|name| git::is_builtin(name));
        return known.map_or("git".into(), |name| format!("git {name}"));
    }
    let Some(program) = command.program() else { return UNNAMED.into() };
    let is_tool = listed(TOOLS, program) || publishing::knows(program);
    let is_plain = program.len() <= 32
        && program.chars().all(|c| c.is_ascii_alphanumeric() || "._+-[:".contains(c));
    // In `npx --otp 123456 tool`, what we take for the program is really an option's value.
    let is_certain = !command.launched || is_tool || is_test_runner(program);
    if !is_plain || !is_certain {
        return UNNAMED.into();
    }
    let args = command.args().iter().map(|arg| arg.text.as_str());
    let subcommands = args.take(2).take_while(|arg| is_tool && listed(SUBCOMMANDS, arg));
    std::iter::once(program).chain(subcommands).collect::<Vec<_>>().join(" ")
}
