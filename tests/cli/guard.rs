//! The guard, through the hook and its commands.

mod grants;
mod hook;
mod own_commands;
mod verdicts;

use serde_json::{Value, json};

use crate::support::{Claude, Sandbox};

fn granted(scopes: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&["guard", "grant", "--scopes", scopes]);
    sandbox
}

/// The reason in a reply that denies; empty for no reply at all.
#[track_caller]
fn reason(reply: &str) -> String {
    if reply.is_empty() {
        return String::new();
    }
    let decision = &serde_json::from_str::<Value>(reply).unwrap()["hookSpecificOutput"];
    assert_eq!(decision["permissionDecision"], "deny", "{reply}");
    decision["permissionDecisionReason"].as_str().unwrap().to_owned()
}

#[track_caller]
fn asks(session: &Claude<'_>, tool: &str, input: Value) -> String {
    let id = crate::support::fresh_id();
    let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
    reason(&session.send("PreToolUse", call))
}

#[track_caller]
fn asks_shell(session: &Claude<'_>, command: &str) -> String {
    asks(session, "Bash", json!({"command": command}))
}

#[track_caller]
fn assert_has(text: impl AsRef<str>, wanted: &str) {
    assert!(text.as_ref().contains(wanted), "no {wanted:?} in:\n{}", text.as_ref());
}
