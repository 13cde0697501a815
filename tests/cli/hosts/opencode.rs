//! Recording opencode.

mod database;
mod history;
mod results;
mod skills;
mod version_2;

use serde_json::{Value, json};

use super::replay;
use crate::support::{Sandbox, fresh_id};

fn after(sandbox: &Sandbox, tool: &str, args: Value, metadata: Value) {
    let payload = json!({
        "event": "after", "session": "s1", "directory": sandbox.project,
        "tool": tool, "id": fresh_id(), "args": args, "metadata": metadata,
    });
    assert_eq!(sandbox.hook("opencode", payload), "");
}

fn changes(sandbox: &Sandbox) -> Vec<String> {
    let files = sandbox.events("s1").into_iter().filter(|event| event["kind"] == "file");
    let shown =
        |e: Value| format!("{} +{} -{}", e["change"].as_str().unwrap(), e["added"], e["removed"]);
    files.map(shown).collect()
}

#[test]
fn the_messages_of_a_real_session_tell_its_story() {
    let sandbox = Sandbox::new();
    replay(&sandbox, "opencode", include_str!("../../fixtures/hosts/opencode.jsonl"));
    let typed = "my-skill(prompt): src/new.txt a.txt src/added.txt a.txt old.txt from.txt to.txt";
    assert_eq!(sandbox.story("s1"), [typed, "other-skill(tool): sub.txt"]);
    assert_eq!(sandbox.events("s1")[0]["args"], "tidy up");
    let patch =
        ["create +1 -0", "modify +1 -1", "delete +0 -1", "delete +null -null", "create +1 -1"];
    assert_eq!(changes(&sandbox)[2..7], patch);
}

#[test]
fn metadata_of_another_shape_costs_only_the_details() {
    let sandbox = Sandbox::new();
    after(&sandbox, "write", json!({"filePath": "a", "content": "x\n"}), json!({"exists": true}));
    after(&sandbox, "multiedit", json!({"filePath": "b", "edits": []}), json!({"results": []}));
    after(&sandbox, "patch", json!({"patchText": "*** Add File: c\n+x\n"}), json!({"files": 1}));
    assert_eq!(sandbox.story("s1"), ["-: a b c"]);
    assert_eq!(changes(&sandbox), ["modify +null -null", "modify +null -null", "create +1 -0"]);
}

#[test]
fn a_plan_is_scratch() {
    let sandbox = Sandbox::new();
    after(&sandbox, "write", json!({"filePath": ".opencode/plans/1.md"}), Value::Null);
    after(&sandbox, "write", json!({"filePath": "docs/plans/1.md"}), Value::Null);
    assert_eq!(sandbox.json(&["report", "--json"])["counts"]["outside"], 1);
}

#[test]
fn a_subagent_that_starts_during_the_skill_call_of_another_does_not_get_the_skill() {
    let sandbox = Sandbox::new();
    let send = |agent: &str, event: &str| {
        let payload = json!({
            "event": event, "session": "s1", "agent": agent, "directory": sandbox.project,
            "parent": "s1", "title": "Fix (it) (@general subagent)",
            "tool": "skill", "id": "call_1", "args": {"name": "tdd"},
        });
        sandbox.hook("opencode", payload);
    };
    for (agent, event) in [("a", "start"), ("a", "before"), ("b", "start"), ("a", "after")] {
        send(agent, event);
    }
    let events = sandbox.lines("s1");
    let told = events.iter().map(|e| json!([e["kind"], e["agent"], e["description"], e["parent"]]));
    let expected = json!([
        ["subagent", "a", "Fix (it)", null],
        ["subagent", "b", "Fix (it)", null],
        ["skill", "a", null, null],
    ]);
    assert_eq!(Value::from_iter(told), expected);
}
