//! Tells a command's kind and label from its words.

mod filters;
mod launchers;
mod patterns;
mod prefilter;
mod tasks;
mod tools;

use std::path::Path;

use super::CommandKind::{self, Build, Commit, Lint, Other, Push, Test};
use crate::mask::masked;
use crate::shell::git::Git;
use crate::shell::options::{Options, listed};
use crate::shell::{Command, Word};
use tools::Takes;

pub use filters::hides_failure;
pub use patterns::CommandPatterns;
pub use prefilter::may_matter;
pub use tasks::script_keeps_going;

/// What a command's words say about it.
#[derive(Clone, Debug)]
pub struct Named {
    pub kind: CommandKind,
    pub label: String,
    pub partial: bool,
    pub style: Style,
    /// A name such as `make ci` may run tests. It is a test run if the output shows tests.
    pub may_test: bool,
    /// The tool's own table entry says that it runs tests and nothing else.
    only_tests: bool,
}

/// How far a command's output can be trusted to be one tool's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// It does the work itself, and prints these formats.
    Direct(&'static str),
    /// It runs commands of the project's choice.
    Wrapper,
    /// A wrapper that goes on after a failure, and does not mention it again at the end.
    KeepsGoing,
}

/// `dir` is where the command runs. Without it no script is named, since none is known to exist.
pub fn name(command: &Command, dir: Option<&Path>, patterns: &CommandPatterns) -> Named {
    let mut named = match Git::of(command) {
        Some(git) => name_git(&git),
        None => name_words(&command.words, dir),
    };
    // In `npx --otp 123456 tool`, what looks like the program is an unknown option's value.
    let is_known = |word: &Word| {
        tools::find(named.label.split(' ').next().unwrap_or_default()).is_some()
            || Git::of(command).is_some()
            || word.path_from(dir).is_some_and(|path| path.is_file())
    };
    let is_certain = !command.launched || command.words.first().is_some_and(is_known);
    if let Some(kind) = patterns.kind_of(command) {
        (named.kind, named.may_test) = (kind, false);
    } else if !is_certain {
        named.label = Named::unreadable().label;
    } else if let Some(kind) = filters::kind_without_running(&command.words, &named) {
        (named.kind, named.may_test) = (kind, false);
    }
    named
}

/// Whether it is a known way to run tests, with no other task beside them. The guard relies on
/// this, so a script's name or a project's pattern is not enough.
pub fn only_runs_tests(command: &Command) -> bool {
    name_words(&command.words, None).only_tests
}

/// Whether a label, run as it stands, is a test run that needs no pattern in a rules file.
pub fn is_known_test_command(label: &str) -> bool {
    last_command(label).is_some_and(|command| name_words(&command.words, None).kind == Test)
}

fn last_command(text: &str) -> Option<Command> {
    crate::shell::parse(text).ok()?.commands.pop()
}

/// Whether a program does nothing but run tests, as `pytest` does.
pub fn is_test_runner(program: &str) -> bool {
    tools::find(program).is_some_and(|tool| tool.takes == Takes::Files(Test))
}

/// Whether it only puts a project's tools on the PATH.
pub fn activates_environment(command: &Command) -> bool {
    let script = |file: &str| file.ends_with("/bin/activate") || file == "~/.cargo/env";
    matches!((command.program(), command.args()), (Some("source" | "."), [f]) if script(&f.text))
}

impl Named {
    fn new(kind: CommandKind, label: &str, style: Style) -> Self {
        let label = label.to_owned();
        Named { kind, label, partial: false, style, may_test: false, only_tests: false }
    }

    /// A command about which nothing can be said.
    pub fn unreadable() -> Self {
        Named::new(Other, "shell", Style::Wrapper)
    }

    pub fn is_partial_test(&self) -> bool {
        self.partial && self.kind == Test
    }

    /// Adds a subcommand or task to the label, if it looks like one. The word after an unknown
    /// option may be that option's value, so there it must be a name that we recognise.
    fn add_to_label(&mut self, word: &Word, args: &[Word]) {
        let is_flag = |arg: &Word| arg.text.starts_with('-') && !arg.text.contains('=');
        let after_flag = args.windows(2).any(|pair| is_flag(&pair[0]) && pair[1] == *word);
        if tasks::is_plain_name(&word.text) && (self.kind != Other || !after_flag) {
            self.label = format!("{} {}", self.label, word.text);
        }
    }

    fn add_script_to_label(&mut self, script: &Word, dir: Option<&Path>) {
        let exists = script.path_from(dir).is_some_and(|path| path.is_file());
        if let Some(name) = script.program().filter(|name| exists && is_file_name(name)) {
            self.label = format!("{} {name}", self.label);
        }
    }
}

fn is_file_name(name: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "._-+".contains(c);
    (1..=40).contains(&name.len()) && name.chars().all(plain)
}

fn name_git(git: &Git<'_>) -> Named {
    let options = Options::anywhere(git.args, "-m --message -F -C -c -o --push-option");
    let kind = match git.subcommand {
        _ if options.has("--dry-run") => Other,
        Some("commit") => Commit,
        Some("push") if !options.has("-n") => Push,
        _ => Other,
    };
    let mut named = Named::new(kind, "git", Style::Direct(""));
    named.add_to_label(&Word::literal(git.subcommand.unwrap_or_default()), &[]);
    named
}

fn name_words(words: &[Word], dir: Option<&Path>) -> Named {
    let Some((first, args)) = words.split_first() else { return Named::unreadable() };
    // A launcher's `vitest@2`.
    let program = first.program().and_then(|program| program.split('@').next());
    let Some(program) = program.filter(|program| is_file_name(program)) else {
        return Named::unreadable();
    };
    let Some(tool) = tools::find(program) else {
        let is_script = first.text.contains('/');
        // A stray space, as in `TOKEN= ghp_… deploy`, makes the program of a credential.
        if !is_script && masked(program, usize::MAX) != program {
            return Named::unreadable();
        }
        let style = if is_script { Style::Wrapper } else { Style::Direct("") };
        let mut named = Named::new(Other, program, style);
        if is_script {
            tasks::name_script(&mut named, first, args);
        }
        return named;
    };
    let mut named = Named::new(Other, program, tool.style);
    let mut operands = Options::anywhere(args, tool.valued).operands;
    // `cargo +nightly test`
    operands.retain(|word| !word.text.starts_with('+'));
    let subcommands = match tool.takes {
        Takes::Files(kind) => {
            (named.kind, named.only_tests) = (kind, kind == Test);
            0
        }
        Takes::Subcommand { test, lint, build } => {
            let Some(subcommand) = operands.first() else { return named };
            let kinds = [(test, Test), (lint, Lint), (build, Build)].into_iter();
            let mut kinds = kinds.filter(|(names, _)| !names.is_empty());
            named.kind =
                kinds.find(|(names, _)| listed(names, &subcommand.text)).map_or(Other, |it| it.1);
            named.only_tests = named.kind == Test;
            named.add_to_label(subcommand, args);
            1
        }
        Takes::Script => return tasks::name_package_script(named, &operands, args, dir),
        Takes::Tasks | Takes::Task => return tasks::name_tasks(named, tool, &operands, args),
        Takes::Program => return launchers::name_interpreter(named, args, dir),
        Takes::Container => return launchers::name_container(named, &operands, args),
    };
    refine(&mut named, program, &operands, args);
    named.partial = named.kind == Test && filters::narrows(args, subcommands);
    named
}

/// The tools whose kind takes more than their first operand to tell.
fn refine(named: &mut Named, program: &str, operands: &[&Word], args: &[Word]) {
    let has = |names: &str| args.iter().any(|arg| listed(names, &arg.text));
    let texts: Vec<&str> = operands.iter().map(|word| word.text.as_str()).collect();
    match (program, &texts[..]) {
        ("cargo", ["fmt", ..]) | ("ruff", ["format", ..]) | ("prettier" | "black", _) => {
            named.kind = if has("--check") { Lint } else { Other };
            named.style = Style::Direct("formatter");
        }
        ("cargo", ["nextest", "list" | "archive", ..] | ["llvm-cov", "report" | "clean", ..])
        | ("vitest", ["list" | "bench" | "init", ..])
        | ("karma" | "jasmine" | "ginkgo", ["init" | "bootstrap" | "generate", ..]) => {
            named.kind = Other;
        }
        ("go", ["test", ..]) if has("-c") => named.kind = Build,
        ("tsc", _) if has("--noEmit") => named.kind = Lint,
        ("tox" | "nox", _) if args.iter().any(|arg| tasks::kind(&arg.text) == Lint) => {
            named.kind = Lint;
        }
        ("zig", _) if matches!(args, [build, test, ..] if build == "build" && test == "test") => {
            (named.kind, named.only_tests) = (Test, true);
            named.label += " test";
        }
        ("xcodebuild", actions) if actions.contains(&"test") => {
            named.kind = Test;
            named.only_tests = !actions.iter().any(|action| listed("archive install", action));
            named.label += " test";
        }
        // Only when spelled with no option before the subcommand.
        ("zig" | "cypress", [first, ..]) => named.only_tests &= args[0] == **first,
        _ => {}
    }
}
