//! What an exit status proves, checked against a real bash.

use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Texts in which each `@` stands for a linter of its own.
fn shapes() -> impl Strategy<Value = String> {
    let leaves = vec!["@", "@", "@", "@ >/dev/null", "A=1 @", "true", "false", "A=1", "[[ a ]]"];
    proptest::sample::select(leaves).prop_map(str::to_owned).prop_recursive(4, 12, 2, |inner| {
        let forms = vec![
            "<; >",
            "< && >",
            "< && >",
            "< || >",
            "< | cat",
            "< | tail -1",
            "{ <; } | { >; }",
            "(<)",
            "{ <; }",
            "{ ! { <; }; }",
            "{ { <; } & wait; }",
            "{ set -o pipefail; <; }",
            "{ set +o pipefail; <; }",
            "{ set -e; <; }",
            "{ < || exit 1; >; }",
            "{ < && exit 0; >; }",
            "{ < && exec true; >; }",
            "{ < || exec false; >; }",
            "{ (< && exit 0); >; }",
            "{ <; echo \"status $?\"; >; }",
            "{ <; echo first=${PIPESTATUS[0]}; }",
            "if <; then >; fi",
            "for i in 1; do <; done",
            "B=$( <)",
            "true $( <)",
        ];
        (proptest::sample::select(forms), inner.clone(), inner).prop_map(|(form, left, right)| {
            let fill = |c| match c {
                '<' => left.clone(),
                '>' => right.clone(),
                c => c.to_string(),
            };
            form.chars().map(fill).collect()
        })
    })
}

/// Logs each command that runs, and exits with the status in its last argument.
const LINTER: &str = "exec 9>&2 2>/dev/null; flake8() { echo \"$1\" >&9; return $2; }\n";

proptest! {
    #![proptest_config(Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_result_is_what_bash_really_did(shape in shapes(), failing: u32) {
        let code = |nth: usize| u32::from(failing >> (2 * nth % 32) & 3 == 0);
        let mut text = String::new();
        for (nth, part) in shape.split('@').enumerate() {
            let linter = if nth == 0 { String::new() } else { format!("flake8 {0} {1}", nth - 1, code(nth - 1)) };
            text += &(linter + part);
        }
        let mut bash = Command::new("bash");
        let real = bash.env_remove("BASH_ENV").args(["-c", &format!("{LINTER}{text}")]).output().unwrap();
        let log = String::from_utf8(real.stderr).unwrap();
        let has_run = |nth: usize| log.lines().any(|line| line == nth.to_string());
        let (call, output) = (parse(&text), String::from_utf8(real.stdout).unwrap());
        let planned = call.planned();
        for (nth, planned) in planned.iter().enumerate().filter(|(nth, _)| has_run(*nth)) {
            for &needed in &planned.needs {
                prop_assert!(has_run(needed) && code(needed) == 0, "{nth} needs {needed}: {text}");
            }
        }
        let exit = Exit::Code(real.status.code().unwrap());
        let rows = call.ran(&Ending { exit, output: &output, cut: false });
        prop_assume!(rows.len() == planned.len());
        for (nth, row) in rows.iter().enumerate().filter(|(_, row)| row.result != CommandResult::Unknown) {
            let is_true = has_run(nth) && (code(nth) == 0) == (row.result == CommandResult::Pass);
            prop_assert!(is_true, "{nth} is {:?}: {text}", row.result);
        }
    }
}

#[test]
fn the_status_decides_only_where_it_is_the_runners_own() {
    use CommandResult::{Fail, Pass, Unknown};
    // The result after exit 0 and after exit 1, with no output.
    let cases = [
        ("pytest", Pass, Fail),
        ("CI=1 env A=b nice uv run pytest > log 2>&1", Pass, Fail),
        ("cd app; pytest", Pass, Fail),
        ("(pytest)", Pass, Fail),
        ("bash -lc 'pytest -q'", Pass, Fail),
        ("timeout 60 pytest", Pass, Fail),
        ("yes | pytest", Pass, Fail),
        ("set -o pipefail; pytest | tee log | tail", Pass, Fail),
        ("bash -o pipefail -c 'pytest | tail'", Pass, Fail),
        ("set -o pipefail; pytest | head", Pass, Unknown),
        ("set -o pipefail; pytest | grep passed", Pass, Unknown),
        ("cd app && pytest", Pass, Unknown),
        ("pytest && echo done", Pass, Unknown),
        ("cd app || exit 1; pytest", Pass, Unknown),
        ("set -e; false; pytest", Pass, Unknown),
        ("test -d app || exit 0; pytest", Unknown, Fail),
        ("test -f done || pytest", Unknown, Fail),
        ("exec pytest", Pass, Fail),
        ("exec >log 2>&1; pytest", Pass, Fail),
        ("(exec true); (exit 0); bash -c 'exit 1'; pytest", Pass, Fail),
        ("test -f done && exec true; pytest", Unknown, Unknown),
        ("exec $other; pytest", Unknown, Unknown),
        ("trap 'exec true' EXIT; pytest", Unknown, Unknown),
        ("test -f done && exit 0 || pytest", Unknown, Fail),
        ("true | exit 0; pytest", Unknown, Fail),
        ("return 0; pytest", Unknown, Fail),
        ("logout; pytest", Unknown, Unknown),
        ("set -n; pytest", Unknown, Fail),
        ("bash -o noexec -c pytest", Unknown, Fail),
        ("env --help pytest", Unknown, Fail),
        ("uv run --help pytest", Unknown, Fail),
        ("sudo -l pytest", Unknown, Fail),
        ("pytest | tail", Unknown, Unknown),
        ("set -o pipefail; bash -c 'pytest | tail'", Unknown, Unknown),
        ("(set -o pipefail); pytest | tail", Unknown, Unknown),
        ("pytest; echo done", Unknown, Unknown),
        ("pytest; code=$?", Unknown, Unknown),
        ("pytest || true", Unknown, Unknown),
        ("pytest &", Unknown, Unknown),
        ("setsid pytest", Unknown, Unknown),
        ("! pytest", Unknown, Unknown),
        ("echo $(pytest)", Unknown, Unknown),
        ("for a in b c; do pytest $a; done", Unknown, Unknown),
        ("ls | xargs -r pytest", Unknown, Unknown),
        ("if pytest; then true; fi", Unknown, Unknown),
    ];
    for (text, after_zero, after_one) in cases {
        let result = |code| ran(text, Exit::Code(code), "")[0].result;
        assert_eq!((result(0), result(1)), (after_zero, after_one), "{text}");
    }
}

#[test]
fn a_command_after_the_end_of_its_shell_is_left_out() {
    let passing = runners::output("pytest", "passing");
    for text in [
        "exec true; pytest",
        "exec -a name true && pytest",
        "command exec true\npytest | tail",
        "exit 0; pytest",
        "{ exit; }; (pytest)",
        "eval 'exit 0'; pytest",
        "bash -c 'exec true; pytest'",
        "cd app && { exit 0; pytest; }",
    ] {
        for output in ["", &passing] {
            assert_eq!(ran(text, Exit::Code(0), output), [], "{text}");
        }
    }
}

#[test]
fn a_run_that_was_cut_short_or_never_started_is_unknown() {
    let failing = runners::output("pytest", "failing");
    for exit in
        [Exit::TimedOut, Exit::Interrupted, Exit::Code(124), Exit::Code(130), Exit::Code(143)]
    {
        assert_eq!(
            ran("timeout 9 pytest", exit, &failing)[0].result,
            CommandResult::Unknown,
            "{exit:?}"
        );
    }
    assert_eq!(ran("timeout 9 pytest", Exit::NonZero, "")[0].result, CommandResult::Unknown);
    let passing = runners::output("pytest", "passing");
    assert_eq!(ran("timeout 9 pytest", Exit::NonZero, &passing)[0].result, CommandResult::Unknown);
    assert_eq!(ran("pytest", Exit::NonZero, "")[0].result, CommandResult::Fail);
    assert_eq!(ran("pytest", Exit::Code(127), "")[0].result, CommandResult::Unknown);
    assert_eq!(ran("pytest >/dev/null", Exit::Code(5), "")[0].result, CommandResult::Unknown);
}

#[test]
fn a_commit_needs_the_tests_only_if_it_cannot_run_without_them() {
    let needs_tests = |text: &str| parse(text).planned().last().unwrap().needs.contains(&0);
    for text in [
        "pytest && git commit",
        "(cd app && pytest) && git add . && git commit",
        "bash -c 'pytest > log' && { echo ok; git commit; }",
        "set -o pipefail; pytest | tail && git commit",
    ] {
        assert!(needs_tests(text), "{text}");
    }
    for text in [
        "pytest | tail && git commit",
        "pytest; git commit",
        "pytest || true && git commit",
        "pytest && true || git commit",
        "(pytest; true) && git commit",
        "! pytest && git commit",
        "pytest & git commit",
        "set -e; pytest; git commit",
    ] {
        assert!(!needs_tests(text), "{text}");
    }
}
