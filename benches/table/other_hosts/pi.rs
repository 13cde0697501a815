//! A Pi session: its transcript, and what our extension sends to the hook.

use serde_json::{Value, json};

use super::{Hook, Host, PATCH, TEST_OUTPUT, TIME};
use crate::support::{Sandbox, fresh_id, merged};

pub const HOST: Host =
    Host { name: "pi", path: "../.pi/agent/sessions/--p--/2026_s.jsonl", transcript, round };

fn row_after(parent: &Value, kind: &str, fields: Value) -> Value {
    let parent = (parent["type"] != "session").then(|| &parent["id"]);
    merged(json!({"type": kind, "id": fresh_id(), "parentId": parent, "timestamp": TIME}), fields)
}

fn edit(id: &str) -> Value {
    let arguments =
        json!({"path": format!("{id}.rs"), "edits": [{"oldText": "old", "newText": "new"}]});
    json!({"type": "toolCall", "id": id, "name": "edit", "arguments": arguments})
}

fn transcript(sandbox: &Sandbox, edits: usize) -> Vec<Value> {
    let mut rows = vec![
        json!({"type": "session", "version": 3, "id": "s", "timestamp": TIME, "cwd": sandbox.project}),
    ];
    for id in (0..edits).map(|n| n.to_string()) {
        let call = json!({"role": "assistant", "content": [edit(&id)], "stopReason": "toolUse"});
        let result = json!({"role": "toolResult", "toolCallId": id, "details": {"patch": PATCH}});
        for message in [call, result] {
            rows.push(row_after(rows.last().unwrap(), "message", json!({"message": message})));
        }
    }
    rows
}

fn round(sandbox: &Sandbox, rows: &[Value]) -> Vec<Hook> {
    let hook = |when, event: &str, fields| {
        let base = json!({"event": event, "session": "s", "cwd": sandbox.project, "mode": "tui"});
        Hook { when, payload: merged(base, fields), rows: Vec::new() }
    };
    let ended = |call: &Value, message: Value| merged(call.clone(), json!({"message": message}));
    let said = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    let editing = json!({"call": edit(&fresh_id()), "response": 1});
    let test = json!({"id": fresh_id(), "name": "bash", "arguments": {"command": "cargo test"}});
    let testing = json!({"call": test, "response": 2});
    let typed = json!({"message": {"role": "user", "content": "Go on."}});
    let first = row_after(rows.last().unwrap(), "message", typed.clone());
    let prompt = row_after(&first, "message", typed);
    let compaction = row_after(&prompt, "compaction", json!({"firstKeptEntryId": prompt["id"]}));
    // A compaction is sent with all the rows before it. So is the first prompt after a resume.
    let after_all = |new: &[&Value]| {
        let all: Vec<&Value> = rows.iter().chain(new.iter().copied()).collect();
        json!({"rows": all})
    };
    vec![
        hook("at the start", "start", json!({})),
        Hook {
            rows: vec![first.clone()],
            ..hook("at the first prompt", "entry", after_all(&[&first]))
        },
        Hook {
            rows: vec![prompt.clone()],
            ..hook("at a prompt", "entry", json!({"rows": [prompt]}))
        },
        hook("before a request to the model", "request", json!({})),
        hook("before an edit", "before", editing.clone()),
        hook("after an edit", "after", ended(&editing, json!({"details": {"patch": PATCH}}))),
        hook("before a test run", "before", testing.clone()),
        hook("at a permission", "permission", json!({})),
        hook("after a test run", "after", ended(&testing, said(TEST_OUTPUT))),
        hook("at a question", "question", json!({})),
        hook("at an answer", "answered", json!({})),
        Hook {
            rows: vec![compaction.clone()],
            ..hook("after a compaction", "entry", after_all(&[&first, &prompt, &compaction]))
        },
        hook("at a stop", "stop", json!({"message": said("Done.")})),
        hook("at the end", "end", json!({})),
    ]
}
