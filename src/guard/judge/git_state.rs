//! Follows the current branch and git's settings through the commands of a shell text.

use std::path::PathBuf;

use crate::project::Project;
use crate::shell::git::Git;
use crate::shell::options::{Options, listed};
use crate::shell::{Command, Script, Word};

/// What the commands that were judged so far would have changed in git.
#[derive(Default)]
pub struct GitState {
    /// The text chooses the repository through variables.
    pub elsewhere: bool,
    /// The text changes settings that decide where a push goes or what an alias means.
    pub reconfigured: bool,
    /// The text makes or renames branches, or changes what they track.
    pub branches_changed: bool,
    /// Whether any command of the text, earlier or later, changes the branch.
    switches_anywhere: bool,
    pub switches: Vec<Switch>,
    /// The worktrees that the text adds, and the project that each is added from.
    pub worktrees: Vec<(PathBuf, Project)>,
}

pub struct Switch {
    pub root: Option<PathBuf>,
    /// `None` if it is not known.
    pub branch: Option<String>,
    /// The `&&` chain that the switch is in. Later commands of that chain run only if it succeeded.
    pub certain_in: Option<usize>,
}

impl GitState {
    /// Notes what matters wherever it stands in the text: variables, and any change of branch.
    pub fn look_ahead(&mut self, script: &Script) {
        for (name, value) in &script.assignments {
            self.elsewhere |= listed("GIT_DIR GIT_COMMON_DIR GIT_NAMESPACE", name);
            let redirects = name.starts_with("GIT_CONFIG") || listed("HOME XDG_CONFIG_HOME", name);
            self.reconfigured |= redirects && value != "/dev/null" && name != "GIT_CONFIG_NOSYSTEM";
        }
        let mut gits = script.commands.iter().filter_map(Git::of);
        self.switches_anywhere |= gits.any(|git| switch(&git).is_some());
    }

    /// Each branch that may be the current one when `command` runs; `None` if that is not known.
    pub fn branches(&self, project: &Project, command: &Command) -> Option<Vec<String>> {
        if command.repeats && self.switches_anywhere {
            return None;
        }
        let mut branches = Vec::new();
        let here = |switch: &&Switch| switch.root.as_ref().is_none_or(|root| *root == project.root);
        for switch in self.switches.iter().rev().filter(here) {
            branches.push(switch.branch.clone()?);
            if switch.certain_in == Some(command.chain) && command.chain != usize::MAX {
                return Some(branches);
            }
        }
        branches.push(project.branch()?);
        Some(branches)
    }
}

/// The branch that a command may make the current one, and whether it does so if it succeeds.
pub fn switch(git: &Git<'_>) -> Option<(Option<String>, bool)> {
    let creating = "-b -B -c -C --create --force-create --orphan";
    let subcommand = git.subcommand?;
    let valued = if subcommand == "branch" { "" } else { creating };
    let options = Options::anywhere(git.args, valued);
    let name =
        |word: &Word| word.known().filter(|n| !n.contains("@{") && *n != "-").map(Into::into);
    match (subcommand, &options.operands[..]) {
        ("checkout" | "switch", _) if options.has(creating) => {
            Some((options.values(creating).last().and_then(name), true))
        }
        ("checkout" | "switch", _) if options.has("-t --track -d --detach") => Some((None, true)),
        ("switch", [branch]) => Some((name(branch), true)),
        ("checkout", _) if git.args.iter().rev().skip(1).any(|arg| arg == "--") => None,
        ("checkout", [only]) if listed(". HEAD @", &only.text) || only.glob => None,
        ("checkout", [branch]) => Some((name(branch), true)),
        ("branch", [.., new]) if options.has("-m -M --move") => Some((name(new), false)),
        ("rebase", [_, .., branch]) => Some((name(branch), false)),
        ("stash", [action, branch, ..]) if *action == "branch" => Some((name(branch), true)),
        ("symbolic-ref", [_, _]) | ("bisect", [_, ..]) => Some((None, false)),
        _ => None,
    }
}
