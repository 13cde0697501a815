//! What a hand-off adds to opencode's own time and memory, with a script standing in for it.

use std::path::PathBuf;

use serde_json::json;

use crate::measure::{limit_row, ms, peak_mb, ratio_row, side_by_side, time};
use crate::support::Sandbox;

const STOP: &str = r#"{"type":"step_finish","part":{"reason":"stop"}}"#;

fn stand_in(sandbox: &mut Sandbox, script: &str) -> PathBuf {
    let start = "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 1.19.5";
    let file =
        sandbox.write_program("../bin/opencode", format!("{start}\n{script}\necho '{STOP}'\n"));
    sandbox
        .set("PATH", &format!("{}/bin:{}", sandbox.home.display(), std::env::var("PATH").unwrap()));
    file
}

pub fn run() {
    let mut sandbox = crate::shell::tree(10_000);
    sandbox.set("CLAUDE_CODE_SESSION_ID", "s");
    sandbox.claude("s").prompt("go");
    let opencode = stand_in(&mut sandbox, "echo $$ >> src/part0/module0/file0.rs");
    let hand_off = |sandbox: &Sandbox| sandbox.command(&["handoff", "run", "task"]);
    let alone = |sandbox: &Sandbox| time(&mut sandbox.program(&opencode));
    let (ours, own) = side_by_side(21, || time(&mut hand_off(&sandbox)), || alone(&sandbox));
    limit_row(
        "hand-off: added to opencode's time, 10,000 files",
        ms(ours) - ms(own),
        "ms",
        Some(50.0),
    );

    let state = json!({"status": "completed", "input": {"filePath": "a.rs"}, "output": "line\n".repeat(150)});
    let line =
        format!("{}\n", json!({"type": "tool_use", "part": {"tool": "read", "state": state}}));
    stand_in(&mut sandbox, "cat ~/stream");
    let peak = |mb: usize| {
        sandbox.write("../stream", line.repeat((mb << 20) / line.len()));
        peak_mb(&sandbox, &hand_off(&sandbox))
    };
    let (small, large) = (peak(1), peak(100));
    limit_row("hand-off: memory on a 100 MB stream", large, "MB", None);
    limit_row("hand-off: that, less the memory on a 1 MB stream", large - small, "MB", Some(2.0));
    let jq = || time(sandbox.program("jq").args(["-c", ".type", "../stream"]));
    let times = side_by_side(3, || time(&mut hand_off(&sandbox)), jq);
    ratio_row("hand-off: following a 100 MB stream", "jq", times, None);

    let ledger = include_str!("../../tests/fixtures/handoff/delegate-runs.jsonl").repeat(20_000);
    let ledger = sandbox.write("../.local/share/delegate-runs.jsonl", ledger);
    let report = || time(&mut sandbox.command(&["handoff", "report"]));
    let jq = || time(sandbox.program("jq").args(["-c", ".model"]).arg(&ledger));
    ratio_row("handoff report, 100,000 runs", "jq", side_by_side(3, report, jq), None);
}
