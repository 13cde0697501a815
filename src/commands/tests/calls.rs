//! Calls with several commands, and outputs that could mislead.

use std::fs;

use super::runners::output;
use super::*;

/// The rows as `label result passed/failed hash`.
fn rows(text: &str, code: i32, output: &str) -> String {
    let row = |row: &Ran| {
        let count = |count: Option<u32>| count.map_or("?".into(), |it| it.to_string());
        let counts = row
            .passed
            .or(row.failed)
            .map(|_| format!(" {}/{}", count(row.passed), count(row.failed)));
        let commit = row.commit.as_ref().map(|it| format!(" {} {}", it.hash, it.subject));
        format!("{} {:?}{}", row.label, row.result, counts.or(commit).unwrap_or_default())
    };
    ran(text, Exit::Code(code), output).iter().map(row).collect::<Vec<_>>().join(", ")
}

const PASSED: &str = "3 passed in 0.01s\n";
const FAILED: &str = "1 failed, 2 passed in 0.01s\n";
const COMMITTED: &str = "[feat/tax 3a7ed3c] Add tax [wip]\n 1 file changed, 2 insertions(+)\n";
const CARGO_OK: &str = "test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured\n";

#[test]
fn a_commit_is_read_from_gits_output() {
    let commit = "git commit Pass 3a7ed3c Add tax [wip]";
    let text = "git add -A && git commit -m \"$(cat <<'EOF'\nAdd tax\nEOF\n)\"; git status";
    assert_eq!(rows(text, 0, COMMITTED), format!("git add Pass, {commit}"));
    let first = "[main (root-commit) 3a7ed3c] Add tax [wip]\n";
    assert_eq!(rows("git -C app commit -m x | tail", 0, first), commit);
    assert_eq!(rows("git commit -qm x", 0, ""), "git commit Pass");
    let nothing = "nothing to commit, working tree clean\n";
    assert_eq!(rows("git commit -m x | tail", 0, nothing), "git commit Fail");
    assert_eq!(rows("git commit -qm x; git status", 0, nothing), "git commit Unknown");
    let two = format!("[main 0123abc] First\n{COMMITTED}");
    let expected = format!("git commit Pass 0123abc First, {commit}");
    assert_eq!(rows("git commit a; git commit b", 0, &two), expected);
}

#[test]
fn a_push_is_read_from_gits_output() {
    let push = |output| rows("git push 2>&1 | tail", 0, output);
    assert_eq!(push("To ../remote\n   1a2b3c4..3a7ed3c  main -> main\n"), "git push Pass");
    assert_eq!(push("To ../remote\n ! [rejected]  main -> main (fetch first)\n"), "git push Fail");
    assert_eq!(
        push("From ../remote\n   1a2b3c4..3a7ed3c  main -> origin/main\n"),
        "git push Unknown"
    );
}

#[test]
fn what_comes_after_and_and_is_judged_with_what_came_before() {
    assert_eq!(rows("pytest && git commit", 1, FAILED), "pytest Fail 2/1");
    assert_eq!(
        rows("pytest | tail && git commit", 0, &format!("{FAILED}{COMMITTED}")),
        "pytest Fail 2/1, git commit Pass 3a7ed3c Add tax [wip]"
    );
    assert_eq!(rows("ruff check && pytest", 1, FAILED), "ruff check Pass, pytest Fail 2/1");
    assert_eq!(rows("ruff check && pytest", 1, "Found 2 errors.\n"), "ruff check Fail");
    assert_eq!(rows("cd x && pytest", 1, "bash: cd: x: No such file\n"), "pytest Unknown");
    assert_eq!(rows("cd x && pytest", 1, PASSED), "pytest Unknown");
    assert_eq!(rows("pytest | tail && ls x", 2, PASSED), "pytest Pass 3/0");
    assert_eq!(
        rows("pytest && git commit", 1, &format!("{PASSED}nothing to commit\n")),
        "pytest Pass 3/0, git commit Fail"
    );
    let broken = output("cargo", "a suite does not load");
    assert_eq!(rows("cargo fmt && cargo test", 101, &broken), "cargo fmt Pass, cargo test Fail");
    let unclear = "cargo clippy Unknown, cargo test Unknown";
    assert_eq!(rows("cargo clippy && cargo test", 101, &broken), unclear);
    // The second suite of the first command failed.
    let failing = output("cargo", "failing");
    assert_eq!(rows("cargo test && cargo test --doc", 101, &failing), "cargo test Fail 2/1");
}

#[test]
fn two_test_runs_each_get_their_own_result() {
    let both = format!("{FAILED}{PASSED}");
    let expected = "pytest Fail 2/1, pytest Pass 3/0";
    assert_eq!(rows("pytest a | tail -1; pytest b | tail -1", 0, &both), expected);
    assert_eq!(rows("pytest a; pytest b", 0, &both), expected);
    let twice = "npm test | tail -1; git stash -q; npm test | tail -1";
    assert_eq!(rows(twice, 0, &both), "npm test Fail 2/1, git stash Unknown, npm test Pass 3/0");
    let twice = "cargo test a 2>&1 | tail -2; cargo test b 2>&1 | tail -2";
    assert_eq!(rows(twice, 0, &CARGO_OK.repeat(2)), "cargo test Pass ?/0, cargo test Pass ?/0");
    let broken = format!("error: could not compile `a`\n{CARGO_OK}{CARGO_OK}");
    assert_eq!(rows(twice, 0, &broken), "cargo test Unknown, cargo test Unknown");
    let text = "cargo test 2>&1 | tail -1; pytest | tail -1";
    assert_eq!(
        rows(text, 0, &format!("{CARGO_OK}{FAILED}")),
        "cargo test Pass ?/0, pytest Fail 2/1"
    );
    assert_eq!(
        rows("make test | tail; npm test | tail", 0, FAILED),
        "make test Unknown, npm test Unknown"
    );
    let text = "make test | tail; echo '--- web'; npm test | tail";
    assert_eq!(
        rows(text, 0, &format!("--- web\n{FAILED}")),
        "make test Unknown, npm test Fail 2/1"
    );
}

#[test]
fn a_printed_status_is_the_runners_own() {
    assert_eq!(rows("npm test >/dev/null; echo $?", 0, "0\n"), "npm test Pass");
    assert_eq!(
        rows("npm test &> log; echo \"exit: $?\"; tail log", 0, "exit: 1\nx\n"),
        "npm test Fail"
    );
    assert_eq!(rows("npm test | tail; echo rc=${PIPESTATUS[0]}", 0, "rc=2\n"), "npm test Fail");
    assert_eq!(rows("npm test | tail; echo rc=$?", 0, "rc=0\n"), "npm test Unknown");
    let text = "go build && echo built || echo broken";
    assert_eq!(rows(text, 0, "built\n"), "go build Pass");
    assert_eq!(rows(text, 0, "broken\n"), "go build Unknown");
    assert_eq!(rows("pytest && echo done; ls", 0, &format!("{FAILED}done\n")), "pytest Fail 2/1");
    assert_eq!(rows("npm test; echo $?", 0, "0\n1\n"), "npm test Unknown");
}

#[test]
fn a_log_counts_only_for_the_run_that_wrote_it() {
    assert_eq!(rows("pytest | tee log | grep x; tail -3 log", 0, PASSED), "pytest Pass 3/0");
    assert_eq!(rows("pytest &> new.log; tail old.log", 0, PASSED), "pytest Unknown");
    assert_eq!(rows("test -d a && pytest; cat ci.log", 0, PASSED), "pytest Unknown");
    assert_eq!(rows("pytest >> log 2>&1; tail log", 0, FAILED), "pytest Unknown");
    assert_eq!(rows("pytest &> log & sleep 9; tail log", 0, PASSED), "pytest Unknown");
    assert_eq!(
        rows("pytest a &> log; pytest b &> log; cat log", 0, PASSED),
        "pytest Unknown, pytest Pass 3/0"
    );
    assert_eq!(
        rows("pytest | tail -1; cat ci.log", 0, &format!("{PASSED}{FAILED}")),
        "pytest Unknown"
    );
    assert_eq!(
        rows("pytest | tail -1; git status", 0, &format!("{PASSED} M error\n")),
        "pytest Pass 3/0"
    );
}

#[test]
fn one_passing_suite_is_not_a_passing_run() {
    let go = "ok  \texample.com/app/cart\t0.008s\n";
    assert_eq!(rows("go test ./... | tail -1", 0, go), "go test Pass");
    assert_eq!(rows("timeout 9 go test ./... | tail", 0, go), "go test Unknown");
    assert_eq!(rows("timeout 9 cargo test 2>&1 | tail", 0, CARGO_OK), "cargo test Pass 2/0");
    for (text, rest) in [
        ("timeout 9 cargo test 2>&1 | tail", "   Doc-tests app\n"),
        ("cargo test 2>&1 | tail", "running 3 tests\n"),
        ("cargo test 2>&1 | tail", "Killed\n"),
        ("cargo test --no-fail-fast 2>/dev/null | tail -1", ""),
        ("cargo test 2>&1 | tail -c 60", ""),
        ("cargo test 2>&1 | sort | tail -1", ""),
        ("(cargo test; ls) 2>&1 | tail -1", ""),
    ] {
        assert_eq!(rows(text, 0, &format!("{CARGO_OK}{rest}")), "cargo test Unknown", "{text}");
    }
    assert_eq!(rows("pytest | grep passed", 0, PASSED), "pytest Pass 3/0");
    assert_eq!(rows("make test | grep passed", 0, PASSED), "make test Unknown");
}

#[test]
fn a_wrapper_that_hides_the_status_does_not_hide_the_failure() {
    assert_eq!(rows("make test", 0, "make: 'test' is up to date.\n"), "make test Unknown");
    assert_eq!(rows("make test", 0, FAILED), "make test Fail 2/1");
    assert_eq!(rows("make test", 0, &format!("{FAILED}{PASSED}")), "make test Unknown");
}

#[test]
fn a_script_that_keeps_going_needs_its_whole_output() {
    let dir = tempfile::tempdir().unwrap();
    let result = |text: &str, file: &str, content: &str| {
        fs::write(dir.path().join(file), content).unwrap();
        let call = Call::parse(text, dir.path(), &CommandPatterns::default());
        call.ran(&Ending { exit: Exit::Code(0), output: PASSED, cut: false })[0].result
    };
    let (npm, script) = ("npm test 2>&1 | tail -1", "./test.sh 2>&1 | tail -1");
    assert_eq!(result(npm, "package.json", r#"{"test": "jest"}"#), CommandResult::Pass);
    assert_eq!(result(npm, "package.json", r#"{"test": "npm test -ws"}"#), CommandResult::Unknown);
    assert_eq!(result(script, "test.sh", "set -e\npytest a\npytest b"), CommandResult::Pass);
    assert_eq!(
        result(script, "test.sh", "pytest a || rc=1\npytest b\nexit $rc"),
        CommandResult::Unknown
    );
}

#[test]
fn the_output_tells_whether_a_general_task_ran_tests() {
    let kind = |text, output| ran(text, Exit::Code(0), output)[0].kind;
    for text in ["make ci", "just check", "npm run check", "python test_api.py", "mvn package"] {
        assert_eq!(kind(text, PASSED), CommandKind::Test, "{text}");
    }
    assert_eq!(kind("just check", "All checks passed!\n"), CommandKind::Lint);
    assert_eq!(kind("npm run check", ""), CommandKind::Lint);
    assert_eq!(kind("python test_api.py", "200\n"), CommandKind::Other);
    assert_eq!(kind("./deploy.sh", PASSED), CommandKind::Other);
}

#[test]
fn other_commands_of_one_label_share_a_row_and_readers_have_none() {
    assert_eq!(rows("mkdir a && mkdir b && npm install", 0, ""), "mkdir Pass, npm install Pass");
    assert_eq!(rows("ls | wc -l; git status", 0, ""), "");
    assert_eq!(rows(". .venv/bin/activate && pytest | tee log", 0, PASSED), "pytest Pass 3/0");
    assert_eq!(rows("(ls) > list", 0, ""), "shell Pass");
    assert_eq!(rows("echo 'unclosed", 2, ""), "shell Unknown");
}

#[test]
fn huge_texts_and_outputs_are_handled() {
    let long_line = "Tests run: 1, ".repeat(100_000);
    assert_eq!(rows("pytest | cat", 0, &format!("{long_line}\n{PASSED}")), "pytest Pass 3/0");
    let big = "99999999999999999999 passed in 0.1s\n".repeat(2);
    assert_eq!(rows("pytest", 0, &big), format!("pytest Pass {}/0", u32::MAX));
    let many = ran(&"pytest; ".repeat(500), Exit::Code(1), PASSED);
    assert_eq!((many.len(), many[0].result), (500, CommandResult::Unknown));
}

#[test]
fn a_tool_that_is_told_not_to_fail_is_judged_by_its_output() {
    assert_eq!(rows("npm test --if-present", 0, ""), "npm test Unknown");
    assert_eq!(rows("npm test --if-present", 0, PASSED), "npm test Pass 3/0");
    assert_eq!(rows("make -i test >/dev/null", 0, ""), "make test Unknown");
    assert_eq!(rows("npx jest --passWithNoTests 2>/dev/null", 0, ""), "jest Unknown");
    assert_eq!(rows("ruff check --exit-zero", 0, "Found 2 errors.\n"), "ruff check Fail");
    assert_eq!(rows("watch -g pytest", 0, ""), "pytest Unknown");
}
