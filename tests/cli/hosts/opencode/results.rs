//! Commands, reads, answers and inline tests, from the plugin's messages and from the database.

use serde_json::{Value, json};

use super::database::{Database, USUAL};
use crate::support::Sandbox;

const PASSED: &str = "===== 3 passed in 0.01s =====\n";
const FAILED: &str = "===== 1 failed, 2 passed in 0.01s =====\n";

/// Sends one call to the hook, and stores it in the database of a second sandbox, which is scanned.
/// Both must log the same. Returns the `field` of each line.
fn logged(tool: &str, state: Value, field: &str) -> Value {
    let (live, past) = (Sandbox::new(), Sandbox::new());
    let failed = state["error"].is_string();
    for sandbox in [&live, &past] {
        // Reads and answers alone would start no log.
        let start =
            json!({"event": "prompt", "session": "s", "skill": "x", "directory": sandbox.project});
        sandbox.hook("opencode", start);
    }
    let mut payload = json!({
        "event": "before", "session": "s", "directory": live.project, "tool": tool, "id": "call_1",
        "args": state["input"], "metadata": state["metadata"], "output": state["output"],
        "text": state["error"],
    });
    live.hook("opencode", &payload);
    payload["event"] = json!(if failed { "error" } else { "after" });
    live.hook("opencode", payload);
    let database = Database::new(&past, USUAL);
    database.session("s", None, "");
    database.call("s", tool, state);
    past.ok(&["scan"]);
    let [live, past] = [live, past].map(|sandbox| {
        Value::from_iter(sandbox.lines("s").into_iter().skip(2).map(|mut line| line[field].take()))
    });
    assert_eq!(live, past);
    live
}

fn result(command: &str, metadata: Value, output: &str) -> Value {
    let state = json!({"input": {"command": command}, "metadata": metadata, "output": output});
    logged("bash", state, "result")
}

#[test]
fn a_command_passes_only_if_opencode_saw_it_end_well() {
    assert_eq!(result("pytest", json!({"exit": 0}), PASSED), json!(["pass"]));
    assert_eq!(result("pytest", json!({"exit": 1}), "(no output)"), json!(["fail"]));
    assert_eq!(result("pytest | tail", json!({"exit": 0}), FAILED), json!(["fail"]));
    assert_eq!(result("cat log", json!({"exit": 0}), FAILED), json!([]));
    for note in
        ["shell tool terminated command after exceeding timeout", "User aborted the command"]
    {
        let output = format!("{PASSED}\n\n<shell_metadata>\n{note}\n</shell_metadata>");
        assert_eq!(result("pytest", json!({"exit": null}), &output), json!(["unknown"]));
    }
    let aborted = |metadata: Value| {
        let error = "Tool execution aborted";
        logged(
            "bash",
            json!({"input": {"command": "pytest"}, "error": error, "metadata": metadata}),
            "result",
        )
    };
    assert_eq!(aborted(json!({"output": PASSED})), json!(["unknown"]));
    assert_eq!(aborted(json!({"interrupted": true})), json!([]));
}

#[test]
fn a_long_output_is_read_from_its_file_and_never_passes_without_it() {
    let sandbox = Sandbox::new();
    let shown = format!("...output truncated...\n\nFull output saved to: x\n\n{PASSED}");
    let whole = sandbox.write("whole", [FAILED, PASSED].concat());
    for (file, expected) in [(whole, "fail"), (sandbox.project.join("gone"), "unknown")] {
        let metadata = json!({"exit": 0, "truncated": true, "outputPath": file});
        assert_eq!(result("npm test --workspaces; true", metadata, &shown), json!([expected]));
    }
}

#[test]
fn documents_that_were_read_and_answers_are_logged() {
    let read = |file: &str| logged("read", json!({"input": {"filePath": file}}), "kind");
    assert_eq!([read("docs/Plan.MD"), read("a.rs")], [json!(["read"]), json!([])]);
    assert_eq!(logged("question", json!({"input": {}}), "kind"), json!(["answer"]));
    assert_eq!(logged("question", json!({"input": {}, "error": "failed"}), "kind"), json!([]));
}

#[test]
fn only_a_test_that_is_new_counts_as_added() {
    let edit = |old: &str, new: &str| {
        let input = json!({"filePath": "a.rs", "oldString": old, "newString": new});
        logged("edit", json!({"input": input}), "adds_test")
    };
    assert_eq!(edit("#[test]\nfn a() {}", "#[test]\nfn b() {}"), json!([null]));
    assert_eq!(edit("#[test]", "#[test]\nfn b() {}\n#[test]"), json!([true]));

    let sandbox = Sandbox::new();
    sandbox.write("a.rs", "#[test]\n");
    for (id, content) in [("1", "#[test]\nfn a() {}\n"), ("2", "#[test]\n#[test]\n")] {
        for event in ["before", "after"] {
            let payload = json!({
                "event": event, "session": "s", "directory": sandbox.project, "tool": "write", "id": id,
                "args": {"filePath": "a.rs", "content": content}, "metadata": {"exists": true},
            });
            sandbox.hook("opencode", payload);
        }
    }
    let added = sandbox.events("s").into_iter().map(|mut edit| edit["adds_test"].take());
    assert_eq!(Value::from_iter(added), json!([null, true]));
}
