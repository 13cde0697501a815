//! The table of test runners, linters, build tools and the wrappers around them.

use super::Style::{self, Direct, Wrapper};
use crate::commands::CommandKind::{self, Build, Lint, Other, Test};
use crate::shell::options::listed;

pub struct Tool {
    /// The program names, separated by spaces like every list here.
    pub programs: &'static str,
    pub takes: Takes,
    pub style: Style,
    /// The options with a value that may come before the subcommand or task.
    pub valued: &'static str,
}

/// What a tool's operands are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// Files or filters: the tool always does the same kind of work.
    Files(CommandKind),
    Subcommand {
        test: &'static str,
        lint: &'static str,
        build: &'static str,
    },
    /// A script of the package, perhaps after `run`.
    Script,
    /// Any number of the project's tasks.
    Tasks,
    /// One of the project's tasks, and its arguments.
    Task,
    /// A file or module to interpret.
    Program,
    /// A container, and a command to run in it.
    Container,
}

const fn tool(programs: &'static str, takes: Takes, style: Style) -> Tool {
    Tool { programs, takes, style, valued: "" }
}

const fn sub(test: &'static str, lint: &'static str, build: &'static str) -> Takes {
    Takes::Subcommand { test, lint, build }
}

const PACKAGE_VALUED: &str = "--prefix -w --workspace -C --dir --cwd -F --filter";
const TASK_VALUED: &str = "-C --directory -f --file -pl -P -D --tests -p --project-dir -x";

/// The guard's `test` scope allows every test run that this table names.
pub static TOOLS: &[Tool] = &[
    tool("pytest py.test", Takes::Files(Test), Direct("pytest")),
    tool("unittest nose2", Takes::Files(Test), Direct("unittest")),
    tool("jest", Takes::Files(Test), Direct("jest")),
    tool("vitest", Takes::Files(Test), Direct("vitest")),
    tool("mocha", Takes::Files(Test), Direct("mocha")),
    tool("rspec", Takes::Files(Test), Direct("rspec")),
    tool("phpunit", Takes::Files(Test), Direct("phpunit")),
    tool("gotestsum", Takes::Files(Test), Direct("go gotestsum gc")),
    tool("ctest", Takes::Files(Test), Direct("ctest")),
    tool("doctest ava tap jasmine karma cucumber pest", Takes::Files(Test), Direct("")),
    tool("bats prove ginkgo busted", Takes::Files(Test), Direct("")),
    tool("tox nox", Takes::Files(Test), Wrapper),
    Tool {
        valued: "-Z -C --color --config",
        ..tool(
            "cargo",
            sub("test t nextest llvm-cov tarpaulin", "clippy check c fmt", "build b doc"),
            Direct("cargo nextest rustc"),
        )
    },
    Tool { valued: "-C", ..tool("go", sub("test", "vet", "build"), Direct("go gc")) },
    tool("playwright", sub("test", "", ""), Direct("playwright")),
    tool("dotnet", sub("test", "", "build"), Direct("dotnet msbuild")),
    tool("swift", sub("test", "", "build"), Direct("swift swiftc")),
    tool("mix", sub("test", "credo dialyzer", "compile"), Direct("exunit")),
    tool("dart flutter", sub("test", "analyze", "build compile"), Direct("")),
    tool("bazel bazelisk stack cabal forge gleam zig", sub("test", "", "build"), Direct("")),
    tool("rails lein elm", sub("test", "", ""), Direct("")),
    tool("composer hatch meson ng sbt nx", sub("test", "lint", "build compile"), Wrapper),
    tool("crystal", sub("spec", "", "build"), Direct("")),
    tool("cypress", sub("run", "", ""), Direct("")),
    tool("xcodebuild", Takes::Files(Build), Direct("swift swiftc")),
    // Linters and type checkers.
    tool("ruff", sub("", "check format", ""), Direct("ruff")),
    tool("mypy", Takes::Files(Lint), Direct("mypy")),
    tool("eslint", Takes::Files(Lint), Direct("eslint")),
    tool("prettier black", Takes::Files(Lint), Direct("formatter")),
    tool("golangci-lint", sub("", "run", ""), Direct("golangci gc")),
    tool("biome", sub("", "check lint ci", ""), Direct("ruff")),
    tool("pre-commit", sub("", "run", ""), Wrapper),
    tool("pyright basedpyright flake8 pylint oxlint stylelint", Takes::Files(Lint), Direct("")),
    tool("rubocop phpstan psalm phpcs shellcheck staticcheck", Takes::Files(Lint), Direct("")),
    tool("swiftlint ktlint clang-tidy actionlint hadolint", Takes::Files(Lint), Direct("")),
    tool("markdownlint yamllint vue-tsc svelte-check", Takes::Files(Lint), Direct("tsc")),
    // Build tools.
    tool("tsc", Takes::Files(Build), Direct("tsc")),
    tool("vite next nuxt astro", sub("", "lint check", "build"), Direct("bundler tsc eslint")),
    tool("webpack rollup esbuild tsup", Takes::Files(Build), Direct("bundler")),
    tool("ninja cmake msbuild gcc g++ clang clang++ javac rustc", Takes::Files(Build), Wrapper),
    // Wrappers.
    Tool {
        valued: PACKAGE_VALUED,
        ..tool("npm pnpm yarn bun deno turbo lerna", Takes::Script, Wrapper)
    },
    Tool {
        valued: TASK_VALUED,
        ..tool("make gmake task rake mvn mvnw gradle gradlew", Takes::Tasks, Wrapper)
    },
    Tool { valued: TASK_VALUED, ..tool("just mise", Takes::Task, Wrapper) },
    tool("python node tsx php ruby perl coverage sh bash zsh dash", Takes::Program, Wrapper),
    tool("docker podman docker-compose", Takes::Container, Wrapper),
    // Tools that are here so that their subcommand shows in the label.
    tool("uv poetry", sub("", "", "build"), Direct("")),
    tool("pip pip3 gem bundle rustup brew apt apt-get gh kubectl", sub("", "", ""), Direct("")),
    tool("terraform helm", sub("", "validate lint", ""), Direct("")),
    tool("rustfmt gofmt", Takes::Files(Other), Direct("formatter")),
];

pub fn find(program: &str) -> Option<&'static Tool> {
    let program = without_version(program);
    TOOLS.iter().find(|tool| listed(tool.programs, program))
}

/// `python3.12` is `python`.
pub fn without_version(program: &str) -> &str {
    let bare = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if bare == "python" { bare } else { program }
}
