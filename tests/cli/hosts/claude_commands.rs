//! How Claude Code's hooks tell of a command's end, and of an edit that adds a test.

use serde_json::{Value, json};

use crate::support::{Sandbox, fresh_id};

const PASSED: &str = "test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out";
const FAILED: &str =
    "test result: FAILED. 2 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out";

/// The result that is recorded for a command whose last hook has these fields.
fn result(sandbox: &Sandbox, command: &str, mut end: Value) -> Value {
    let session = fresh_id();
    let event = if end["error"].is_null() { "PostToolUse" } else { "PostToolUseFailure" };
    (end["tool_name"], end["tool_input"]) = (json!("Bash"), json!({"command": command}));
    sandbox.claude(&session).send(event, end);
    let mut lines = sandbox.lines(&session).into_iter();
    lines.find(|line| line["kind"] == "command").map_or(Value::Null, |line| line["result"].clone())
}

#[test]
fn only_a_success_that_the_host_vouches_for_is_a_pass() {
    let sandbox = Sandbox::new();
    let whole = sandbox.write("../whole.txt", format!("{PASSED}\n{FAILED}\n"));
    let response = |fields: Value| json!({"tool_response": fields});
    for (command, end, expected) in [
        ("cargo test", response(json!({"stdout": PASSED})), json!("pass")),
        ("cargo test", json!({"error": format!("Exit code 101\n{FAILED}")}), json!("fail")),
        (
            "cargo test",
            json!({"error": "Exit code 143\nCommand timed out after 1s"}),
            json!("unknown"),
        ),
        ("cargo test", response(json!({"stdout": "", "interrupted": true})), json!("unknown")),
        ("cargo test", response(json!("another form")), json!("unknown")),
        ("cargo test", json!({"error": "Permission was denied"}), Value::Null),
        ("cargo test", response(json!({"stdout": "", "backgroundTaskId": "b1"})), Value::Null),
        (
            "cargo test >log && grep -q ok log",
            response(json!({"stdout": "", "returnCodeInterpretation": "No matches found"})),
            json!("unknown"),
        ),
        (
            "cargo test | cat",
            response(json!({"stdout": PASSED, "persistedOutputPath": whole})),
            json!("fail"),
        ),
        (
            "cargo test | cat",
            response(json!({"stdout": PASSED, "persistedOutputPath": "/gone"})),
            json!("unknown"),
        ),
    ] {
        assert_eq!(result(&sandbox, command, end.clone()), expected, "{command}: {end}");
    }
}

#[test]
fn a_command_that_changes_the_directory_ran_where_its_text_says() {
    let sandbox = Sandbox::new();
    sandbox.write("sub/run.py", "");
    let mut claude = sandbox.claude("s");
    claude.edit("a.rs");
    let mut call = json!({"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "cd sub && python3 run.py"}});
    claude.send("PreToolUse", call.clone());
    claude.base["cwd"] = json!(sandbox.project.join("sub"));
    call["tool_response"] = json!({"stdout": ""});
    claude.send("PostToolUse", call);
    // A label names a script only if that file exists.
    assert!(sandbox.lines("s").last().unwrap()["label"].as_str().unwrap().ends_with("run.py"));
}

#[test]
fn an_edit_adds_a_test_only_if_that_line_is_new() {
    let sandbox = Sandbox::new();
    for lines in [json!(["+\t#[test]"]), json!([" #[test]", "+fn a() {}", "-#[test]"])] {
        let response = json!({"structuredPatch": [{"newStart": 1, "lines": lines}]});
        sandbox.claude("s").call("Edit", json!({"file_path": "a.rs"}), || response);
    }
    let adds = Vec::from_iter(sandbox.events("s").iter().map(|edit| edit["adds_test"] == true));
    assert_eq!(adds, [true, false]);
}
