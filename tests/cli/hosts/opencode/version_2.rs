//! opencode 2's database and export, its install, and the terminal that shows a session.

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::database::USUAL;
use crate::hosts::with_hosts;
use crate::support::{Sandbox, feed, succeeded, text};

/// Stores the session `s`, whose messages are a second apart, and returns it as it is exported.
fn store(sandbox: &Sandbox, mut messages: Vec<Value>) -> Value {
    let database = Connection::open(sandbox.write(USUAL, "")).unwrap();
    let schema =
        "CREATE TABLE session_v2 (id, parent_id, directory, title, time_created, fork_session_id);
        CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
        CREATE TABLE session_part (message_id, ordinal, data);";
    database.execute_batch(schema).unwrap();
    let (dir, start) = (text(&sandbox.project), 1_700_000_000_000_i64);
    let session = "INSERT INTO session_v2 VALUES ('s', NULL, ?, NULL, ?, NULL)";
    database.execute(session, params![dir, start]).unwrap();
    for (seq, message) in (1..).zip(&mut messages) {
        let (id, at) = (format!("m{seq}"), start + 1000 * seq);
        (message["id"], message["time"]) = (json!(id), json!({"created": at, "completed": at + 9}));
        let mut data = message.clone();
        // Every other response keeps its content in the table of parts.
        if let Some(content) = data.get_mut("content").filter(|_| seq % 2 == 0) {
            let part = params![id, std::mem::replace(content, json!([]))[0].to_string()];
            database.execute("INSERT INTO session_part VALUES (?, 0, ?)", part).unwrap();
        }
        let row = params![id, message["type"].as_str(), seq, at, data.to_string()];
        database.execute("INSERT INTO session_message VALUES (?, 's', ?, ?, ?, ?)", row).unwrap();
    }
    let info = json!({"id": "s", "location": {"directory": dir}, "time": {"created": start}});
    json!({"info": info, "messages": messages})
}

fn call(name: &str, input: Value, output: &str, metadata: Value) -> Value {
    let content = json!([{"type": "text", "text": output}]);
    let state =
        json!({"status": "completed", "input": input, "content": content, "metadata": metadata});
    let call = json!({"type": "tool", "id": "call_1", "name": name, "state": state});
    json!({"type": "assistant", "finish": "tool-calls", "content": [call]})
}

fn prompt(skill: &str) -> Value {
    json!({"type": "user", "text": format!("@{skill} go"), "skills": [{"name": skill, "text": "x"}]})
}

fn told(sandbox: &Sandbox, kind: &str, fields: &[&str]) -> Value {
    let lines = sandbox.lines("s").into_iter().filter(|line| line["kind"] == kind);
    lines.map(|line| Value::from_iter(fields.iter().map(|&field| line[field].clone()))).collect()
}

#[test]
fn a_compaction_keeps_the_typed_and_short_skills_of_its_tail_in_the_database_and_an_export() {
    let skill = |name: &str, length| {
        call("skill", json!({"id": "folder"}), &"x".repeat(length), json!({"name": name}))
    };
    let compaction =
        json!({"type": "compaction", "status": "completed", "metadata": {"keepID": "m2"}});
    let failed = json!({"type": "compaction", "status": "failed"});
    let messages = vec![
        prompt("old"),
        prompt("typed"),
        skill("short", 1250),
        skill("long", 1251),
        compaction,
        failed,
    ];
    let (stored, exported) = (Sandbox::new(), Sandbox::new());
    let export = exported.write("../export.json", store(&stored, messages).to_string());
    assert_eq!(stored.json(&["scan", "--json"])["problems"], json!([]));
    exported.ok(&["scan", text(&export)]);
    for sandbox in [stored, exported] {
        let expected = json!([[["old"], ["typed", "short"], ["long"]]]);
        assert_eq!(told(&sandbox, "compaction", &["lost", "kept", "cut"]), expected);
        assert_eq!(told(&sandbox, "skill", &["name", "args"])[1], json!(["typed", "go"]));
    }
}

#[test]
fn a_command_that_is_long_late_or_cut_short_gets_its_true_result() {
    let sandbox = Sandbox::new();
    let whole = sandbox.write("../whole.out", "=== 7 passed in 0.1s ===\nmore\n");
    let tests = |output: &str, metadata| {
        call("shell", json!({"command": "pytest | cat"}), output, metadata)
    };
    let cut = format!("more\n\n[showing lines 2-2 of 2; full output saved to {}]", text(&whole));
    let late = "<shell id=\"1\" state=\"completed\" command=\"pytest | cat\">\n=== 2 failed in 0.12s ===\n\n</shell>";
    store(
        &sandbox,
        vec![
            prompt("tdd"),
            tests("Moved to the background", json!({"status": "running", "shellID": "1"})),
            tests(&cut, json!({"exit": 0, "truncated": true})),
            tests("=== 1 failed in 0.12s ===\n", json!({"timeout": true})),
            json!({"type": "synthetic", "text": late, "metadata": {"source": "shell", "shellID": "1", "exit": 0}}),
            json!({"type": "idle", "outcome": "interrupted"}),
            json!({"type": "of a later release"}),
        ],
    );
    assert!(sandbox.json(&["scan", "--json"])["problems"].to_string().contains("1 damaged row"));
    let expected = json!([["pass", 7, 0], ["unknown", null, null], ["fail", 0, 2]]);
    assert_eq!(told(&sandbox, "command", &["result", "passed", "failed"]), expected);
    assert_eq!(told(&sandbox, "stop", &["why"]), json!([["interrupted"]]));
}

#[test]
fn edits_get_their_kind_and_counts_and_follow_a_move_of_the_session() {
    let sandbox = Sandbox::new();
    let write = |said| call("write", json!({"path": "a", "content": "1\n2\n"}), said, json!({}));
    let patch = "*** Update File: a\n*** Move to: b\n@@\n-2\n+3\n*** Delete File: ./c";
    let files = json!([{"file": "b", "patch": "@@ -2 +2 @@\n-2\n+3\n"}, {"file": "c", "patch": "@@ -1 +0,0 @@\n-c\n"}]);
    store(
        &sandbox,
        vec![
            write("Created file successfully: a"),
            call("patch", json!({"patchText": patch}), "", json!({"files": files})),
            json!({"type": "location-switched", "location": {"directory": sandbox.project.join("sub")}}),
            write("Wrote file successfully: a"),
        ],
    );
    sandbox.ok(&["scan"]);
    assert_eq!(sandbox.story("s"), ["-: a a b c sub/a"]);
    let expected = json!([
        ["create", 2, 0],
        ["delete", null, null],
        ["create", 1, 1],
        ["delete", 0, 1],
        ["modify", null, null]
    ]);
    assert_eq!(told(&sandbox, "file", &["change", "added", "removed"]), expected);
}

#[test]
fn a_prompt_from_the_service_keeps_the_pane_of_the_terminal_that_shows_the_session() {
    let sandbox = Sandbox::new();
    let payload =
        |event| json!({"event": event, "session": "s", "directory": sandbox.project}).to_string();
    let pane = |pane| {
        [
            ("TMUX", format!("{},1,0", text(&sandbox.home.join("none")))),
            ("TMUX_PANE", String::from(pane)),
        ]
    };
    succeeded(feed(
        sandbox.command(&["hook", "opencode"]).envs(pane("%7")),
        payload("shown").as_bytes(),
    ));
    let mut service = sandbox.program("sh");
    service
        .args(["-c", "\"$0\" hook opencode; true", crate::support::BIN, "serve"])
        .envs(pane("%1"));
    succeeded(feed(&mut service, payload("prompt").as_bytes()));
    let state = sandbox.read(sandbox.logs.join("state/sessions/s.json"));
    let presence = &serde_json::from_str::<Value>(&state).unwrap()["presence"];
    assert_eq!(
        json!([presence["pid"], presence["pane"]["tmux"][1]]),
        json!([std::process::id(), "%7"])
    );
}

#[test]
fn doctor_asks_to_renew_a_plugin_that_opencode_2_rejects_and_uninstall_clears_its_settings() {
    let sandbox = with_hosts(&["opencode"]);
    sandbox.ok(&["install"]);
    let plugin = "../.config/opencode/plugins/skill-audit.ts";
    // As version 0.2.0 wrote it.
    sandbox.write(plugin, sandbox.read(plugin).replace(", setup() {}", ""));
    let said = sandbox.fails(1, &["doctor"]);
    assert!(said.contains("an older version") && said.contains("install opencode"), "{said}");

    let sidebar = sandbox.home.join(".local/share/skill-audit/opencode/plugin/sidebar.tsx");
    let cli = sandbox
        .write("../.config/opencode/cli.json", json!({"plugins": ["mine", sidebar]}).to_string());
    sandbox.ok(&["uninstall"]);
    assert_eq!(sandbox.read(cli), r#"{"plugins":["mine"]}"#);
}
