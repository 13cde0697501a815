//! A git command line: where it runs, with which settings, and whether it only reads.

use std::path::PathBuf;

use super::options::{Options, listed};
use super::{Command, Word};

pub const GLOBAL_VALUED: &str =
    "-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix";
/// The subcommands that only read, unless they are told to write their output to a file.
pub const READING: &str = "status log diff show blame annotate shortlog describe grep ls-files ls-tree \
    ls-remote rev-parse rev-list cat-file merge-base name-rev for-each-ref show-ref show-branch \
    diff-tree diff-index diff-files range-diff cherry whatchanged count-objects check-ignore \
    check-attr check-mailmap check-ref-format verify-commit verify-tag verify-pack var version \
    help fsck patch-id stripspace";
const LIST_FILTERS: &str = "--contains --no-contains --merged --no-merged --points-at";
const LIST_STYLES: &str = "-a --all -r --remotes -v --verbose -l --list --show-current --sort \
    --format --color --no-color --column --no-column --abbrev --no-abbrev -i --ignore-case -q \
    --omit-empty -n -0 -1 -2 -3 -4 -5 -6 -7 -8 -9";
/// Settings that name no program and no other place.
const INERT_SETTINGS: [&str; 20] = [
    "color.",
    "user.",
    "advice.",
    "log.",
    "status.",
    "grep.",
    "blame.",
    "column.",
    "i18n.",
    "safe.",
    "init.defaultbranch",
    "commit.gpgsign",
    "core.quotepath",
    "core.abbrev",
    "core.autocrlf",
    "core.filemode",
    "core.whitespace",
    "diff.renames",
    "diff.noprefix",
    "diff.algorithm",
];

#[derive(Debug)]
pub struct Git<'c> {
    /// Like [`Command::dir`], after each `-C`.
    pub dir: Option<PathBuf>,
    /// The options before the subcommand.
    pub globals: Options<'c>,
    /// Empty if there is none; `None` if the text does not tell.
    pub subcommand: Option<&'c str>,
    pub args: &'c [Word],
}

impl<'c> Git<'c> {
    /// `None` for another program.
    pub fn of(command: &'c Command) -> Option<Self> {
        let (program, mut dir) = (command.program()?, command.dir.clone());
        if let Some(subcommand) = program.strip_prefix("git-") {
            let (globals, args) = (Options::default(), command.args());
            return Some(Git { dir, globals, subcommand: Some(subcommand), args });
        }
        // A Mac's file system ignores case.
        if !["git", "git.exe", "hub"].iter().any(|git| program.eq_ignore_ascii_case(git)) {
            return None;
        }
        let (globals, rest) = Options::leading(command.args(), GLOBAL_VALUED);
        for step in globals.values("-C") {
            dir = step.path_from(dir.as_deref());
        }
        let subcommand = rest.first().map_or(Some(""), Word::known);
        Some(Git { dir, globals, subcommand, args: rest.get(1..).unwrap_or_default() })
    }

    /// Each `-c KEY=VALUE`, with the key in lower case.
    pub fn settings(&self) -> impl Iterator<Item = (String, &str)> {
        self.globals.values("-c").map(|setting| {
            let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, "true"));
            (key.to_ascii_lowercase(), value)
        })
    }

    pub fn only_reads(&self) -> bool {
        self.has_inert_settings() && self.subcommand_only_reads()
    }

    /// Whether nothing before the subcommand can make git run another program.
    pub fn has_inert_settings(&self) -> bool {
        let inert = |(key, value): (String, &str)| {
            INERT_SETTINGS.iter().any(|start| key.starts_with(start))
                || ["", "cat", "false", "true"].contains(&value)
        };
        self.settings().all(inert)
            && !self.globals.has("--config-env")
            && self.globals.values("--exec-path").next().is_none()
    }

    pub fn subcommand_only_reads(&self) -> bool {
        let Some(subcommand) = self.subcommand else { return false };
        let valued = match subcommand {
            "branch" | "tag" => "--sort --format",
            "config" => "-f --file --type --default --blob",
            "grep" => "-e -f",
            _ => "",
        };
        let options = Options::anywhere(self.args, valued);
        let action = options.operands.first().map_or("", |action| action.text.as_str());
        if options.has("--output --upload-pack --exec --lost-found") {
            return false;
        }
        match subcommand {
            "" => true,
            _ if matches!(self.args, [only] if only == "--help" || only == "-h") => {
                listed("push commit add rebase merge reset checkout switch stash", subcommand)
                    || listed(READING, subcommand)
            }
            "grep" => !options.has("-O --open-files-in-pager"),
            "branch" | "tag" => {
                options.only(&format!("{LIST_STYLES} {LIST_FILTERS}"))
                    && (action.is_empty() || options.has("-l --list") || options.has(LIST_FILTERS))
            }
            "config" => {
                let asks = options.has("--get --get-all --get-regexp --get-urlmatch -l --list");
                let changes = "--unset --unset-all --add --replace-all -e --edit \
                               --rename-section --remove-section";
                let one_key = options.operands.len() == 1 && action.contains('.');
                !options.has(changes) && (asks || one_key || listed("get list", action))
            }
            "remote" => action.is_empty() || listed("show get-url", action),
            "stash" => {
                listed("list show", action) && self.args.first().is_some_and(|a| a == action)
            }
            "worktree" | "sparse-checkout" => action == "list",
            "submodule" => action.is_empty() || listed("status summary", action),
            "notes" => action.is_empty() || listed("list show", action),
            "lfs" => listed("ls-files status env version", action),
            "bisect" => action == "log",
            "reflog" => !listed("expire delete drop write", action),
            "symbolic-ref" => options.operands.len() == 1 && !options.has("-d --delete"),
            "hash-object" => !options.has("-w"),
            "clean" | "add" | "rm" => {
                let dry = self.args.first().is_some_and(|arg| arg.text.starts_with("-n"));
                (dry || options.has("--dry-run")) && !options.has("--no-dry-run -e --exclude")
            }
            "apply" => options.has("--check --stat --numstat") && !options.has("--apply"),
            _ => listed(READING, subcommand),
        }
    }
}
