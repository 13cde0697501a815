//! The rows for test runs and for enforced steps.

use std::time::Duration;

use serde_json::{Value, json};

use crate::logs::work_log;
use crate::measure::{bare_process, limit_row, peak_mb_fed, ratio_row, side_by_side, time_fed};
use crate::support::{Claude, Sandbox, feed, fresh_id};

const TESTS_BEFORE_COMMIT: &str = "[[step]]\nname = 'tests pass before a commit'\nneed = 'test pass'\n\
    since = 'edit source'\nbefore = 'commit'\nenforce = true\n[skills.tdd]\nsteps = 'enforce'\n";
/// The nearest rule that Probity has. It cannot ask that the tests passed.
const PROBITY_RULE: &str = "import { defineConfig, requireCommand } from '@nizos/probity'\n\
    export default defineConfig({ rules: [requireCommand({ before: { kind: 'command', match: /git commit/ },\
    command: /cargo test/, after: { kind: 'write' } })] })\n";

pub fn run() {
    test_runs();
    for (events, target) in [(1000, 3.0), (100_000, 4.0)] {
        gate(events, target);
    }
}

fn shell(command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_use_id": fresh_id(), "tool_input": {"command": command}})
}

fn hook(sandbox: &Sandbox, claude: &Claude<'_>, event: &str, call: Value) -> Duration {
    time_fed(&mut sandbox.command(&["hook", "claude"]), claude.payload(event, call))
}

fn cargo_output(bytes: usize) -> String {
    let lines = (0..bytes / 56)
        .map(|n| format!("test cart::totals::adds_the_tax_of_region_{n:06} ... ok\n"));
    let count = bytes / 56;
    format!(
        "running {count} tests\n{}\ntest result: ok. {count} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.31s\n\n",
        lines.collect::<String>()
    )
}

/// The project is all but empty, so that listing its files costs little.
fn test_runs() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.log("s"), work_log(1000, &sandbox.project));
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    let ended = |output: &str| {
        let mut call = shell("cargo test 2>&1 | cat");
        claude.send("PreToolUse", call.clone());
        call["tool_response"] = json!({"stdout": output, "stderr": "", "interrupted": false});
        call
    };
    let after = |output: &str| hook(&sandbox, &claude, "PostToolUse", ended(output));
    let [usual, large, huge] = [30_000, 1_000_000, 10_000_000].map(cargo_output);
    let times = side_by_side(300, || after(&usual), || bare_process(&sandbox));
    ratio_row("`hook` after a test run with 30 KB of output", "`true`", times, Some(3.0));
    let times = side_by_side(9, || after(&huge), || after(&large));
    ratio_row("`hook` after a test run with 10 MB", "with 1 MB", times, Some(10.0));
    let payload = claude.payload("PostToolUse", ended(&huge));
    limit_row(
        "its peak memory",
        peak_mb_fed(&sandbox, &sandbox.command(&["hook", "claude"]), payload),
        "MB",
        None,
    );
    let report = sandbox.json(&["report", "s", "--json"]);
    assert_eq!(report["commands"].as_array().unwrap().last().unwrap()["passed"], 10_000_000 / 56);
}

fn gate(events: usize, target: f64) {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", TESTS_BEFORE_COMMIT);
    sandbox.write(sandbox.log("s"), work_log(events, &sandbox.project));
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    // The hook has judged the log so far, as it has in a real session.
    claude.edit("src/a.rs");
    let commit = || shell("git commit -m 'Add tax'");
    assert!(claude.send("PreToolUse", commit()).contains("deny"));
    let ours = || {
        claude.edit("src/a.rs");
        hook(&sandbox, &claude, "PreToolUse", commit())
    };
    let times = side_by_side(300, ours, || bare_process(&sandbox));
    ratio_row(
        &format!("a step's gate refuses a commit, {events} events"),
        "`true`",
        times,
        Some(target),
    );
    if events > 1000 {
        return;
    }

    sandbox.write("probity.config.ts", PROBITY_RULE);
    let edit = |n: usize| {
        let input = json!({"file_path": sandbox.project.join("src/a.rs"), "old_string": "a", "new_string": "b"});
        let call =
            json!({"type": "tool_use", "id": format!("toolu_{n}"), "name": "Edit", "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": format!("toolu_{n}"), "content": "Updated"});
        let row = |role, part| json!({"type": role, "message": {"role": role, "content": [part]}});
        format!("{}\n{}\n", row("assistant", call), row("user", result))
    };
    let mut payload = claude.payload("PreToolUse", commit());
    payload["transcript_path"] =
        json!(sandbox.write("../s.jsonl", (0..events).map(edit).collect::<String>()));
    let probity = || {
        let mut command = sandbox.program("probity");
        command.args(["--agent", "claude-code"]);
        command
    };
    let said =
        String::from_utf8(feed(&mut probity(), payload.to_string().as_bytes()).stdout).unwrap();
    assert!(said.contains("deny") && said.contains("cargo test"), "{said}");
    let times = side_by_side(15, ours, || time_fed(&mut probity(), &payload));
    ratio_row("the same, beside Probity's `requireCommand`", "Probity", times, Some(0.5));
}
