//! A hand-off's edits are in its caller's log, and again in opencode's own history.

use jiff::Timestamp;
use serde_json::json;

use super::transcript::scan;
use crate::support::{Sandbox, text};

#[test]
fn what_a_hand_off_inferred_is_not_counted_again() {
    let (sandbox, seen) = (Sandbox::new(), "2026-04-10T14:00:05Z");
    let inferred = json!({
        "ts": seen, "kind": "file", "tool": "bash", "path": sandbox.project.join("a.rs"),
        "cwd": sandbox.project, "id": "handoff-1", "agent": "handoff-1", "host": "opencode",
    });
    sandbox.write(text(&sandbox.log("caller")), format!("{inferred}\n"));
    let seen = seen.parse::<Timestamp>().unwrap().as_millisecond();
    let write = |call: &str, file: &str, end: i64| {
        let input = json!({"filePath": file, "content": "x"});
        let state = json!({"status": "completed", "input": input, "time": {"end": end}});
        json!({"type": "tool", "tool": "write", "callID": call, "state": state})
    };
    let parts = [
        write("call_1", "a.rs", seen - 700),
        write("call_with_an_id_that_is_unique", "a.rs", seen - 600),
        write("call_3", "b.rs", seen - 500),
        write("call_4", "a.rs", seen + 60_000),
    ];
    let export = json!({
        "info": {"id": "own", "directory": sandbox.project},
        "messages": [{"info": {"role": "assistant", "time": {"created": seen - 1000}}, "parts": parts}],
    });
    let export = sandbox.write("../export.json", format!("{export:#}"));
    scan(&sandbox, &[text(&export)]);
    assert_eq!(sandbox.story("own"), ["-: b.rs a.rs"]);
}
