//! A Copilot session: its transcript, and what its hooks are given.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Hook, Host, PATCH, TEST_OUTPUT, TIME};
use crate::support::{Sandbox, fresh_id, merged};

pub const HOST: Host =
    Host { name: "copilot", path: "../.copilot/session-state/s/events.jsonl", transcript, round };

fn row(kind: &str, data: Value, at: &str) -> Value {
    json!({"type": kind, "data": data, "id": fresh_id(), "timestamp": at})
}

fn edit(sandbox: &Sandbox, id: &str) -> Value {
    json!({"path": sandbox.project.join(format!("{id}.rs")), "old_str": "old", "new_str": "new"})
}

fn transcript(sandbox: &Sandbox, edits: usize) -> Vec<Value> {
    let start = json!({"sessionId": "s", "context": {"cwd": sandbox.project}});
    let mut rows = vec![row("session.start", start, TIME)];
    for id in (0..edits).map(|n| n.to_string()) {
        let call = json!({"toolCallId": id, "toolName": "edit", "arguments": edit(sandbox, &id)});
        let result = json!({"content": "Updated.", "detailedContent": PATCH});
        let end = json!({"toolCallId": id, "success": true, "result": result});
        rows.push(row("tool.execution_start", call, TIME));
        rows.push(row("tool.execution_complete", end, TIME));
    }
    rows
}

/// The rows that a hook waits for are already there, so Copilot's delay in writing them is left out.
fn round(sandbox: &Sandbox, _: &[Value]) -> Vec<Hook> {
    let (time, agent) = (Timestamp::now(), fresh_id());
    // A prompt's time serves as its id, so two prompts need two times.
    let (earlier, now) = (time.as_millisecond() - 1, time.to_string());
    let hook = |when, event: &str, fields| {
        let base = json!({
            "hook_event_name": event, "session_id": "s", "cwd": sandbox.project, "timestamp": now,
        });
        Hook { when, payload: merged(base, fields), rows: Vec::new() }
    };
    let succeeded = |call: &Value, text: &str| {
        let result = json!({"result_type": "success", "text_result_for_llm": text});
        merged(call.clone(), json!({"tool_result": result}))
    };
    let editing = json!({"tool_name": "Edit", "tool_input": edit(sandbox, &fresh_id())});
    let reading = json!({"tool_name": "Read", "tool_input": {"path": "missing.rs"}});
    let testing = json!({"tool_name": "Bash", "tool_input": {"command": "cargo test"}});
    let output = format!("{TEST_OUTPUT}\n<shellId: 0 completed with exit code 0>");
    let subagent = json!({
        "session_id": agent, "agent_id": agent, "parent_agent_id": "s", "prompt": "Look around.",
    });
    let started = row("subagent.started", json!({"agentDescription": "Explore"}), &now);
    vec![
        hook("at the start", "SessionStart", json!({"source": "resume"})),
        hook(
            "at the first prompt",
            "UserPromptSubmit",
            json!({"prompt": "Look.", "timestamp": earlier}),
        ),
        hook("at a prompt", "UserPromptSubmit", json!({"prompt": "Go on."})),
        hook("before an edit", "PreToolUse", editing.clone()),
        hook("after an edit", "PostToolUse", succeeded(&editing, "Updated.")),
        hook("before a test run", "PreToolUse", testing.clone()),
        hook("at a permission", "Notification", json!({"notification_type": "permission_prompt"})),
        hook("after a test run", "PostToolUse", succeeded(&testing, &output)),
        Hook {
            rows: vec![row("session.compaction_complete", json!({"success": true}), &now)],
            ..hook("after a compaction", "PreToolUse", reading.clone())
        },
        hook("after a failed call", "PostToolUseFailure", reading),
        Hook {
            rows: vec![merged(started, json!({"agentId": agent}))],
            ..hook("at a subagent's start", "UserPromptSubmit", subagent)
        },
        hook("at a subagent's stop", "SubagentStop", json!({"agent_id": agent})),
        Hook {
            rows: vec![
                row("assistant.message", json!({"content": "Done."}), &now),
                row("hook.start", json!({"hookType": "agentStop"}), &now),
            ],
            ..hook("at a stop", "Stop", json!({"stop_reason": "end_turn"}))
        },
        hook("at the end", "SessionEnd", json!({"reason": "user_exit"})),
    ]
}
