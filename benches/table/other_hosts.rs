//! The rows for Copilot's and Pi's edit hook and `scan`, on a short, a usual and a long session.

use serde_json::{Value, json};

use crate::measure::{bare_process, ratio_row, side_by_side, time, time_fed};
use crate::support::{Sandbox, fresh_id};

const TIME: &str = "2026-01-02T10:00:00.000Z";
const PATCH: &str = "--- a/a.rs\n+++ b/a.rs\n@@ -1,1 +1,1 @@\n-old\n+new\n";
const HOOK_RUNS: usize = 200;

struct Host {
    name: &'static str,
    /// The transcript of session `s`, relative to the project.
    path: &'static str,
    /// The rows of a transcript with this many edits.
    transcript: fn(&Sandbox, usize) -> Vec<Value>,
    after_edit: fn(&Sandbox) -> Value,
}

const HOSTS: [Host; 2] = [
    Host {
        name: "copilot",
        path: "../.copilot/session-state/s/events.jsonl",
        transcript: copilot_transcript,
        after_edit: copilot_after_edit,
    },
    Host {
        name: "pi",
        path: "../.pi/agent/sessions/--p--/2026_s.jsonl",
        transcript: pi_transcript,
        after_edit: pi_after_edit,
    },
];

pub fn run() {
    for Host { name, path, transcript, after_edit } in HOSTS {
        for edits in [10, 1000, 10_000] {
            let sandbox = Sandbox::new();
            let rows = transcript(&sandbox, edits).into_iter().map(|row| format!("{row}\n"));
            let file = sandbox.write(path, rows.collect::<String>());
            let scan = || {
                drop(std::fs::remove_dir_all(&sandbox.logs));
                time(&mut sandbox.command(&["scan"]))
            };
            let jq = || time(sandbox.program("jq").args(["-c", "."]).arg(&file));
            let work = format!("first `scan` of {name}, {edits} edits");
            ratio_row(&work, "`jq -c .`", side_by_side(7, scan, jq), None);
            assert_eq!(sandbox.events("s").len(), edits);

            let hook = || time_fed(&mut sandbox.command(&["hook", name]), after_edit(&sandbox));
            let times = side_by_side(HOOK_RUNS, hook, || bare_process(&sandbox));
            ratio_row(
                &format!("`hook {name}` after an edit, {edits} edits"),
                "`true`",
                times,
                None,
            );
            assert_eq!(sandbox.events("s").len(), edits + HOOK_RUNS);
        }
    }
}

fn copilot_edit(sandbox: &Sandbox, id: &str) -> Value {
    json!({"path": sandbox.project.join(format!("{id}.rs")), "old_str": "old", "new_str": "new"})
}

fn copilot_transcript(sandbox: &Sandbox, edits: usize) -> Vec<Value> {
    let row = |kind, data| json!({"type": kind, "data": data, "id": fresh_id(), "timestamp": TIME});
    let start = json!({"sessionId": "s", "context": {"cwd": sandbox.project}});
    let mut rows = vec![row("session.start", start)];
    for id in (0..edits).map(|n| n.to_string()) {
        let call =
            json!({"toolCallId": id, "toolName": "edit", "arguments": copilot_edit(sandbox, &id)});
        let result = json!({"toolCallId": id, "success": true, "result": {"content": "Updated.", "detailedContent": PATCH}});
        rows.extend([row("tool.execution_start", call), row("tool.execution_complete", result)]);
    }
    rows
}

fn copilot_after_edit(sandbox: &Sandbox) -> Value {
    json!({
        "hook_event_name": "PostToolUse", "session_id": "s", "cwd": sandbox.project,
        "timestamp": jiff::Timestamp::now(),
        "tool_name": "Edit", "tool_input": copilot_edit(sandbox, &format!("live-{}", fresh_id())),
        "tool_result": {"result_type": "success", "text_result_for_llm": "Updated."},
    })
}

fn pi_edit(id: &str) -> Value {
    let arguments =
        json!({"path": format!("{id}.rs"), "edits": [{"oldText": "old", "newText": "new"}]});
    json!({"type": "toolCall", "id": id, "name": "edit", "arguments": arguments})
}

fn pi_transcript(sandbox: &Sandbox, edits: usize) -> Vec<Value> {
    let mut rows = vec![
        json!({"type": "session", "version": 3, "id": "s", "timestamp": TIME, "cwd": sandbox.project}),
    ];
    for id in (0..edits).map(|n| n.to_string()) {
        let call = json!({"role": "assistant", "content": [pi_edit(&id)], "stopReason": "toolUse"});
        let result = json!({"role": "toolResult", "toolCallId": id, "details": {"patch": PATCH}});
        for message in [call, result] {
            let parent = rows[1..].last().map(|row| row["id"].clone());
            rows.push(json!({"type": "message", "id": format!("r{}", rows.len()), "parentId": parent, "timestamp": TIME, "message": message}));
        }
    }
    rows
}

fn pi_after_edit(sandbox: &Sandbox) -> Value {
    json!({
        "event": "after", "session": "s", "cwd": sandbox.project, "mode": "tui", "response": 1,
        "call": pi_edit(&format!("live-{}", fresh_id())), "message": {"details": {"patch": PATCH}},
    })
}
