//! Which commands run tests.

use super::Need;
use crate::guard::scope::{EDIT, TEST};
use crate::shell::Command;
use crate::shell::options::{Options, listed};

pub const RUNNERS: &str = "pytest py.test unittest doctest nose2 tox nox vitest jest mocha ava tap \
    jasmine karma rspec cucumber phpunit pest ctest bats prove gotestsum ginkgo busted";
/// Tools with a test subcommand: their names, their options with a value, and how it is spelled.
const SUBCOMMANDS: [(&str, &str, &str); 5] = [
    ("cargo", "-Z -C --color --config", "test t nextest llvm-cov tarpaulin"),
    ("go", "-C", "test"),
    ("dotnet swift mix dart flutter playwright bazel bazelisk stack cabal lein", "", "test"),
    ("rails composer hatch meson forge ng sbt elm gleam nx", "", "test"),
    ("crystal", "", "spec"),
];
const PACKAGE_VALUED: &str = "--prefix -w --workspace -C --dir --cwd -F --filter";
const TASK_VALUED: &str = "-C --directory -f --file -pl -P -D --tests -p --project-dir -x";
/// Options with which a runner rewrites sources or starts another program.
const WRITING: &str = "--updateSnapshot --update-snapshots --snapshot-update --update -update \
    -exec -toolexec --eval --basetemp";

/// `None` for a command that is no test run.
pub fn needs(command: &Command) -> Option<Vec<Need>> {
    let words: Vec<&str> = command.args().iter().map(|arg| arg.text.as_str()).collect();
    // `npx vitest@2` runs vitest.
    let program = command.program()?.split('@').next()?;
    let writes = words.iter().filter_map(|word| word.split('=').next()).any(|option| {
        listed(WRITING, option)
            || (option == "-u" && !program.starts_with("python"))
            || (option == "--config" && program == "cargo")
    });
    let scopes = [TEST].into_iter().chain(writes.then_some(EDIT));
    runs_tests(program, command, &words).then(|| scopes.map(Need::scope).collect())
}

/// Whether it only puts a project's tools on the PATH.
pub fn activates(command: &Command) -> bool {
    let script = |file: &str| file.ends_with("/bin/activate") || file == "~/.cargo/env";
    matches!((command.program(), command.args()), (Some("source" | "."), [f]) if script(&f.text))
}

fn runs_tests(program: &str, command: &Command, words: &[&str]) -> bool {
    let operands = |valued| -> Vec<&str> {
        let operands = Options::anywhere(command.args(), valued).operands.into_iter();
        operands.map(|word| word.text.as_str()).filter(|word| !word.starts_with('+')).collect()
    };
    if let Some((_, valued, names)) = SUBCOMMANDS.iter().find(|(is, ..)| listed(is, program)) {
        return operands(valued).first().is_some_and(|first| listed(names, first));
    }
    match program {
        "npm" | "pnpm" | "yarn" | "bun" | "deno" | "turbo" | "lerna" => {
            let operands = operands(PACKAGE_VALUED);
            let named = match &operands[..] {
                ["workspace", _, rest @ ..] => rest,
                all => all,
            };
            match named {
                ["run" | "run-script" | "task", task, ..] | [task, ..] => {
                    is_test_task(task) || *task == "t" || listed(RUNNERS, task)
                }
                [] => false,
            }
        }
        "make" | "gmake" | "just" | "task" | "rake" | "mvn" | "mvnw" | "gradle" | "gradlew" => {
            let mut tasks = operands(TASK_VALUED);
            tasks.retain(|task| !task.contains('=') && task.parse::<u32>().is_err());
            !tasks.is_empty() && tasks.iter().all(|task| is_test_task(task))
        }
        "xcodebuild" => {
            let actions = operands("");
            actions.contains(&"test") && !actions.iter().any(|a| listed("archive install", a))
        }
        "node" | "tsx" => {
            words.contains(&"--test") && !words.iter().any(|word| listed("-e -p", word))
        }
        "zig" => matches!(words, ["test", ..] | ["build", "test", ..]),
        "php" => matches!(words, ["artisan", "test", ..]),
        "cypress" => matches!(words, ["run", ..]),
        "coverage" => matches!(words, ["run", "-m", module, ..] if listed(RUNNERS, module)),
        _ if program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python" => {
            let mut words = words;
            while let ["-W" | "-X", _, rest @ ..] | ["-u" | "-B" | "-I" | "-s", rest @ ..] = words {
                words = rest;
            }
            match *words {
                ["-m", "coverage", "run", "-m", module, ..] | ["-m", module, ..] => {
                    listed(RUNNERS, module)
                }
                [script, "test", ..] => script.rsplit('/').next() == Some("manage.py"),
                _ => false,
            }
        }
        _ => listed(RUNNERS, program),
    }
}

/// `test`, `test:unit`, `test-e2e`, and Gradle's `:app:test` and `testDebugUnitTest`.
fn is_test_task(task: &str) -> bool {
    let first = task.split([':', '-', '_']).next().unwrap_or_default();
    listed("test tests spec", first)
        || task == "check"
        || task.ends_with(":test")
        || task.ends_with("UnitTest")
}
