//! Tells what a project's own task or script does from its name.

use std::fs;
use std::path::{Path, PathBuf};

use super::tools::{Takes, Tool};
use super::{Named, Style, filters, launchers};
use crate::commands::CommandKind::{self, Build, Lint, Other, Test};
use crate::shell::options::listed;
use crate::shell::{Command, Word};

/// Options with which a wrapper goes on after a failure, and ends without mentioning it.
const KEEP_GOING: &str = "--workspaces -ws --ws --ignore-errors --fail-never -fn foreach \
    --continue-on-error concurrently";

/// A larger script or `package.json` is not read.
const LARGEST_FILE: u64 = 256 << 10;

/// What a word of a task's name says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hint {
    Test,
    Lint,
    Build,
    /// Often includes the tests.
    Everything,
    /// Prepares or cleans up, as in `test:setup`.
    Chore,
}

fn hint(word: &str) -> Option<Hint> {
    Some(match word {
        "test" | "tests" | "spec" | "specs" | "e2e" | "unittest" | "runtests" => Hint::Test,
        "lint" | "clippy" | "vet" | "typecheck" | "types" | "tsc" | "eslint" | "mypy" => Hint::Lint,
        "build" | "compile" | "assemble" | "package" => Hint::Build,
        "check" | "checks" | "ci" | "verify" | "validate" | "coverage" => Hint::Everything,
        "setup" | "install" | "clean" | "reset" | "prepare" | "seed" | "deps" | "up" | "down"
        | "deploy" | "publish" | "generate" | "gen" | "report" | "server" | "serve" | "start"
        | "stop" | "list" | "init" | "migrate" => Hint::Chore,
        _ => return None,
    })
}

fn hints(name: &str) -> impl Iterator<Item = Hint> {
    // Gradle's `integrationTest`.
    let camel_case = name.ends_with("Test").then_some(Hint::Test);
    name.split([':', '-', '_', '.']).filter_map(hint).chain(camel_case)
}

/// Whether a task or script of this name can be more than `other`.
pub fn says_something(name: &str) -> bool {
    hints(name).any(|hint| hint != Hint::Chore)
}

pub fn kind(task: &str) -> CommandKind {
    let has = |wanted| hints(task).any(|hint| hint == wanted);
    let by_rank =
        [(Hint::Chore, Other), (Hint::Lint, Lint), (Hint::Build, Build), (Hint::Test, Test)];
    match by_rank.into_iter().find(|(hint, _)| has(*hint)) {
        Some((_, kind)) => kind,
        None if task.split([':', '-', '_']).any(|word| word == "check") => Lint,
        None => Other,
    }
}

/// The names that the guard takes for tests: `test`, `test:unit`, `check`, `:app:test`.
fn is_plainly_test(task: &str) -> bool {
    let first = task.split([':', '-', '_']).next().unwrap_or_default();
    listed("test tests spec", first)
        || task == "check"
        || task.ends_with(":test")
        || task.ends_with("UnitTest")
}

/// Whether a word has the form of a subcommand or task, unlike a path, a URL or most keys.
pub fn is_plain_name(word: &str) -> bool {
    word.len() <= 32
        && word.starts_with(|c: char| c.is_ascii_lowercase() || c == ':')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || ":_-".contains(c))
        && word.bytes().filter(u8::is_ascii_digit).count() <= 3
}

fn set_kind(named: &mut Named, task: &str) {
    named.kind = kind(task);
    named.may_test = hints(task).any(|hint| matches!(hint, Hint::Everything | Hint::Test));
}

/// `npm test`, `pnpm -r run lint`, `yarn workspace web vitest`, `bun test`.
pub fn name_package_script(
    mut named: Named,
    operands: &[&Word],
    args: &[Word],
    dir: Option<&Path>,
) -> Named {
    let has = |names: &str| args.iter().any(|arg| listed(names, option_name(arg)));
    // A number is the value of an option, as in `--concurrency 1`.
    let (program, mut all) = (named.label.clone(), operands);
    while let [number, rest @ ..] = all
        && number.text.parse::<u32>().is_ok()
    {
        all = rest;
    }
    let is_unusual = all.len() < operands.len();
    let (operands, in_each) = match all {
        [workspace, _, rest @ ..] if *workspace == "workspace" => (rest, false),
        [word, each, rest @ ..] if *word == "workspaces" && *each == "foreach" => (rest, true),
        _ => (all, false),
    };
    let (verb, task) = match operands {
        [verb, task, ..] if listed("run run-script task", &verb.text) => (Some(*verb), *task),
        [task, ..] => (None, *task),
        [] => return named,
    };
    let from_task = args.iter().position(|arg| std::ptr::eq(arg, task)).map(|at| &args[at..]);
    let from_task = from_task.unwrap_or_default();
    if let Some(inner) = launchers::name_inner(from_task) {
        named = Named { style: Style::Wrapper, ..inner };
    } else {
        // `npm ci` installs, and only `npm run ci` is the project's script.
        if verb.is_some() || task != "ci" {
            set_kind(&mut named, if task == "t" { "test" } else { &task.text });
        }
        named.only_tests = is_plainly_test(&task.text) || task == "t";
        verb.into_iter().for_each(|verb| named.add_to_label(verb, args));
        if task.text.contains('.') && listed("bun deno", &program) {
            named.kind = Other;
            named.add_script_to_label(task, dir);
        } else {
            named.add_to_label(task, args);
        }
        if listed("bun deno", &program) && verb.is_none() && task == "test" {
            named.style = Style::Direct(if program == "bun" { "bun" } else { "deno" });
        }
        named.partial = filters::narrows(from_task, 1);
    }
    named.only_tests &= !in_each && !is_unusual;
    let some_packages = has("--filter -F --workspace") || (program == "npm" && has("-w"));
    named.partial |= (some_packages && !has("*")) || all[0] == "workspace";
    if has(KEEP_GOING) || (some_packages && listed("npm bun", &program)) {
        named.style = Style::KeepsGoing;
    }
    named
}

fn option_name(arg: &Word) -> &str {
    arg.text.split('=').next().unwrap_or_default()
}

/// `make lint test`, `./gradlew :app:test`, `just test`, `mise run test:ci`.
pub fn name_tasks(mut named: Named, tool: &Tool, operands: &[&Word], args: &[Word]) -> Named {
    let program = named.label.clone();
    let mut tasks = operands.to_vec();
    // Variables, and the number in `-j 4`.
    tasks.retain(|task| !task.text.contains('=') && task.text.parse::<u32>().is_err());
    named.only_tests = program != "mise"
        && !tasks.is_empty()
        && tasks.iter().all(|task| is_plainly_test(&task.text));
    if program == "mise" && tasks.first().is_some_and(|verb| listed("run r", &verb.text)) {
        named.add_to_label(tasks.remove(0), args);
    }
    if tool.takes == Takes::Task {
        named.partial = tasks.len() > 1;
        tasks.truncate(1);
    }
    let is_java = listed("mvn mvnw gradle gradlew", &program);
    let kind_of = |task: &Word| match task.text.as_str() {
        "check" => Test,
        "verify" | "install" if is_java => Build,
        task => kind(task),
    };
    let first_of = |wanted| tasks.iter().find(|task| kind_of(task) == wanted);
    if let Some(task) = [Test, Lint, Build, Other].into_iter().find_map(first_of) {
        set_kind(&mut named, &task.text);
        named.kind = kind_of(task);
        // Maven and Gradle run the tests as a part of the build.
        named.may_test |= is_java && named.kind == Build;
        named.add_to_label(task, args);
    } else if listed("make gmake", &program) {
        named.kind = Build;
    }
    named.partial |= filters::narrows_task(args);
    if args.iter().any(|arg| listed(KEEP_GOING, &arg.text) || (arg == "-i" && !is_java)) {
        named.style = Style::KeepsGoing;
    }
    named
}

/// Agents write throwaway scripts such as `test_api.py`, whose exit status says nothing about the
/// project's tests. So only a shell script with one of the usual names counts by its name alone.
pub fn name_script(named: &mut Named, script: &Word, args: &[Word]) {
    let Some(file) = script.program() else { return };
    let in_scripts_folder =
        script.text.rsplit('/').nth(1).is_some_and(|it| listed("bin script scripts", it));
    let stem = file.strip_suffix(".sh").or(in_scripts_folder.then_some(file));
    set_kind(named, file);
    named.partial = filters::narrows(args, 0);
    let usual = "test tests run_tests run-tests runtests lint build check";
    if !stem.is_some_and(|stem| listed(usual, stem)) || script.text.starts_with("/tmp/") {
        // One test file, run directly.
        named.partial |= named.kind == Test && stem.is_none();
        named.kind = Other;
    }
}

/// Whether the script that a command runs may go on after a failure, and not mention it at the end.
/// `npm test` may stand for `npm test --workspaces`, and a shell script may collect its commands'
/// statuses and exit with them.
pub fn script_keeps_going(command: &Command, dir: Option<&Path>) -> bool {
    let files: Vec<PathBuf> = if command.program() == Some("npm") {
        Vec::from_iter(dir.map(|dir| dir.join("package.json")))
    } else {
        let scripts = command.words.iter().take(2).filter(|word| word.text.contains(['/', '.']));
        scripts.filter_map(|script| script.path_from(dir)).collect()
    };
    let is_small =
        |file: &&PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.len() < LARGEST_FILE);
    files.iter().filter(is_small).filter_map(|file| fs::read_to_string(file).ok()).any(|text| {
        let about_tests = text.lines().filter(|line| line.contains("test"));
        let mut words = about_tests.flat_map(|line| line.split([' ', '"']));
        words.any(|word| listed(KEEP_GOING, word))
            || text.contains("exit $")
            || text.contains("exit \"$")
    })
}
