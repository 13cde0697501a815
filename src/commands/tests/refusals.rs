//! Commands that could not begin their work.

use super::*;

/// A command, its exit status, and part of what it printed in an empty folder or project.
#[rustfmt::skip]
const REFUSED: &[(&str, i32, &str)] = &[
    ("cargo test", 101, NO_CRATE),
    ("cargo build", 101, NO_CRATE),
    ("cargo test -p x", 101, "error: package ID specification `x` did not match any packages"),
    ("cargo test --test x", 101, "error: no test target named `x` in default-run packages"),
    ("cargo nextest run", 101, "error: no such command: `nextest`"),
    ("go test ./...", 1, NO_MODULE),
    ("go build", 1, "go: go.mod file not found in current directory or any parent directory; see"),
    ("go test ./...", 1, "go: warning: \"./...\" matched no packages\nno packages to test"),
    ("go test", 1, "# .\nno Go files in /p\nFAIL\t. [setup failed]"),
    ("go test ./x", 1, "# ./x\nstat /p/x: directory not found\nFAIL\t./x [setup failed]\nFAIL"),
    ("go test ./x/...", 1, "pattern ./x/...: lstat ./x/: no such file or directory\nFAIL"),
    ("golangci-lint run", 7, "level=error msg=\"[linters_context] typechecking error: pattern ./...: \
        directory prefix . does not contain main module or its selected dependencies\"\n0 issues."),
    ("python3 -m tox", 1, "/usr/bin/python3: No module named tox"),
    ("python3 -m ruff check", 1, "/p/.venv/bin/python: No module named ruff"),
    ("python3 -m unittest discover -s t", 1, "ImportError: Start directory is not importable: 't'"),
    ("poetry run pytest", 1, "Poetry could not find a pyproject.toml file in /p or its parents"),
    ("uv run pytest", 2, "error: Failed to spawn: pytest"),
    ("tox", 0, "ROOT: No loadable tox.ini or setup.cfg or pyproject.toml or tox.toml found, \
        assuming empty tox.ini at /p\n  py: OK (0.23 seconds)\n  congratulations :) (0.26 seconds)"),
    ("nox", 1, "FileNotFoundError: [Errno 2] No such file or directory: 'noxfile.py'"),
    ("ruff check src", 1, "E902 No such file or directory (os error 2)\n--> src:1:1\n\nFound 1 error."),
    ("mypy src", 2, "src: error: Cannot read file: No such file or directory\n\
        Found 1 error in 1 file (errors prevented further checking)"),
    ("mypy", 2, "mypy: error: Missing target module, package, files, or command."),
    ("pre-commit run -a", 1, "An error has occurred: InvalidConfigError: "),
    ("npm test", 254, "npm error code ENOENT\nnpm error enoent Could not read package.json: Error"),
    ("npm run lint", 1, "npm error Missing script: \"lint\""),
    ("pnpm test", 1, "\u{2009}ERR_PNPM_NO_IMPORTER_MANIFEST_FOUND\u{2009} No package.json"),
    ("pnpm lint", 254, "\u{2009}ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\u{2009} Command \"lint\" not found"),
    ("yarn test", 1, "Usage Error: No project found in /p"),
    ("bun test", 1, "No tests found!"),
    ("bun test x", 1, "The following filters did not match any test files:\n x"),
    ("bun run test", 1, "note: a package.json script \"test\" was not found"),
    ("deno test", 1, "\x1b[0m\x1b[1m\x1b[31merror\x1b[0m: No test modules found"),
    ("deno task test", 1, "Task not found: test"),
    ("turbo run test", 1, "  x Unable to read package.json: No such file or directory (os error 2)"),
    ("jest", 1, "Error: Could not find a config file based on provided values:"),
    ("node --test a.js", 1, "Could not find '/p/a.js'"),
    ("eslint .", 2, "No files matching the pattern \".\" were found."),
    ("eslint a.js", 2, "ESLint couldn't find an eslint.config.* file."),
    ("prettier --check src", 2, "[error] No files matching the pattern were found: \"src\".\n\
        All matched files use Prettier code style!"),
    ("tsc -p x", 1, "error TS5058: The specified path does not exist: '/p/x'."),
    ("tsc --noEmit", 1, "Version 7.1.2\ntsc: The TypeScript Compiler - Version 7.1.2"),
    ("mvn test", 1, NO_POM),
    ("mvn compile", 1, NO_POM),
    ("gradle build", 1, "Directory '/p' does not contain a Gradle build.\nBUILD FAILED in 6s"),
    ("gradle test", 1, "Task 'test' not found in root project 'p'.\nBUILD FAILED in 6s"),
    ("dotnet test", 1, "MSBUILD : error MSB1003: Specify a project or solution file."),
    ("rake test", 1, "rake aborted!\nNo Rakefile found (looking for: rakefile, Rakefile)"),
    ("bundle exec rspec", 10, "Could not locate Gemfile"),
    ("mix test", 1, "** (Mix) Could not find a Mix.Project, please ensure you are running Mix"),
    ("ctest", 1, "No test configuration file found!"),
    ("cmake --build b", 1, "Error: /p/b is not a directory"),
    ("ninja", 1, "ninja: error: loading 'build.ninja': No such file or directory"),
    ("make", 2, "make: *** No targets specified and no makefile found.  Stop."),
    ("make -C x test", 2, "make: *** x: No such file or directory.  Stop."),
    ("make lint", 2, "make: eslint: No such file or directory\nmake: *** [Makefile:2: lint] Error 127"),
    ("just test", 1, "error: No justfile found"),
    ("task test", 200, "task: Task \"test\" does not exist"),
    ("mise run test", 1, "mise ERROR unknown command: test"),
];

const NO_CRATE: &str = "error: could not find `Cargo.toml` in `/p` or any parent directory\n";
const NO_MODULE: &str = "# ./...\npattern ./...: directory prefix . does not contain main module \
    or its selected dependencies\nFAIL\t./... [setup failed]\nFAIL\n";
const NO_POM: &str = "[INFO] BUILD FAILURE\n[ERROR] The goal you specified requires a project to \
    execute but there is no POM in this directory (/p). -> [Help 1]\n\
    [ERROR] [Help 1] http://example.com/Missing\n";
const BWRAP: &str =
    "bwrap: Can't remount readonly on /newroot/tmp/.git: No such file or directory\n";

fn result(text: &str, code: i32, output: &str) -> CommandResult {
    ran(text, Exit::Code(code), output)[0].result
}

#[test]
fn a_tool_that_found_nothing_to_work_on_has_neither_failed_nor_passed() {
    let mut wrong = Vec::new();
    for &(command, code, output) in REFUSED {
        for (text, code) in [(command.into(), code), (format!("{command} 2>&1 | tail -20"), 0)] {
            let result = result(&text, code, output);
            wrong.extend((result != CommandResult::Unknown).then(|| format!("{text}: {result:?}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_refusal_leaves_the_result_of_the_next_runner_alone() {
    let output = format!("{NO_MODULE}3 passed in 0.10s\n");
    let rows = ran("go test ./...; pytest", Exit::Code(0), &output);
    assert_eq!([rows[0].result, rows[1].result], [CommandResult::Unknown, CommandResult::Pass]);
}

#[test]
fn a_sandbox_that_did_not_start_ran_nothing() {
    let seatbelt = "sandbox-exec: sandbox_apply: Operation not permitted\n";
    for (text, code, output) in [
        ("python3 -m unittest", 1, BWRAP),
        ("pytest > log 2>&1", 1, BWRAP),
        ("pytest", 71, seatbelt),
        ("cargo clippy", 1, BWRAP),
    ] {
        assert_eq!(result(text, code, output), CommandResult::Unknown, "{text}");
    }
    assert_eq!(result("npm run lint", 0, BWRAP), CommandResult::Pass);
}

#[test]
fn a_failure_stands_when_something_in_the_run_printed_such_a_line() {
    let pytest = "1 failed, 2 passed in 0.10s\n";
    let missing_file = "E902 No such file or directory (os error 2)\n";
    let idle_part = "make[1]: Nothing to be done for 'all'.\nbad style\nmake: *** [lint] Error 1\n";
    for (text, output) in [
        ("pytest", format!("{BWRAP}{pytest}")),
        ("pytest", format!("{NO_CRATE}{pytest}")),
        ("pytest", "ModuleNotFoundError: No module named 'tax'\n".into()),
        ("cargo build", format!("{NO_CRATE}error: could not compile `a` (lib)\n")),
        ("make test", format!("{NO_CRATE}error: could not compile `a` (lib)\n")),
        ("go test ./...", format!("{NO_MODULE}--- FAIL: TestA (0.00s)\nFAIL\ta\t0.1s\n")),
        ("go test", "a_test.go:3:8: expected ';'\nFAIL\ta [setup failed]\n".into()),
        ("ruff check x src", format!("{missing_file}Found 3 errors.\n")),
        ("ruff check", "Found 1 error.\n".into()),
        ("make lint", idle_part.into()),
        ("git commit -m x", format!("{BWRAP}hook failed\n")),
    ] {
        assert_eq!(result(text, 1, &output), CommandResult::Fail, "{text}: {output}");
    }
}
