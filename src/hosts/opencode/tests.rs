//! opencode's samples, and tests of its command line, its diffs and its `tui.json`.

use proptest::prelude::*;
use serde_json::json;

use super::payload::MODES;
use super::transcript::{database_file, diffs};
use super::tui_config::Document;
use crate::event::{Event, SessionId};
use crate::hosts::shared::samples::{Samples, damage, damaged, write};
use crate::settings::Settings;
use crate::timeline::tests::{event, seeded};

pub const SAMPLES: Samples = Samples {
    payloads: include_str!("../../../tests/fixtures/hosts/opencode.jsonl"),
    before_edit: |file| json!({"session": "s", "event": "before", "tool": "write", "args": {"filePath": file}}),
    deny_reason: "/deny",
    write_transcript: |home| {
        let file = home.join(".local/share/opencode/opencode.db");
        write(&file, "");
        rusqlite::Connection::open(file).unwrap().execute_batch(DATABASE).unwrap();
    },
    skill_folder: ".opencode/skills",
    registration_file: ".config/opencode/plugins/skill-audit.ts",
};

const DATABASE: &str = r#"
    CREATE TABLE session AS SELECT 's' id, NULL parent_id, '/p' directory, '' title, 1000 time_created;
    CREATE TABLE message AS SELECT 'm' id, 's' session_id, 2000 time_created,
        '{"role":"assistant","time":{"created":2000}}' data;
    CREATE TABLE part AS SELECT 'p' id, 's' session_id, 'm' message_id,
        '{"type":"tool","tool":"write","state":{"status":"completed","input":{"filePath":"a"}}}' data;
"#;

const TUI: &str =
    "{\n  // mine\n  \"plugin\": [\n    [\"a\", {}], // first\n  ],\n  \"theme\": \"x\"\n}\n";

#[test]
fn the_command_line_tells_how_it_runs() {
    for (line, attended, shared) in [
        ("opencode --agent web", true, false),
        ("opencode run go", false, false),
        ("opencode serve", true, true),
    ] {
        let process = MODES.of(1, &line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!((process.attended, process.shared), (attended, shared), "{line}");
    }
}

#[test]
fn each_edit_gets_its_own_diff_though_all_calls_have_one_id() {
    let home = tempfile::tempdir().unwrap();
    (SAMPLES.write_transcript)(home.path());
    let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
    let database = rusqlite::Connection::open(database_file(&settings)).unwrap();
    database.execute("INSERT INTO session VALUES ('child', 's', '/p', '', 1000)", []).unwrap();
    let diff = |line: &str| format!("Index: a\n--- a\n+++ a\n@@ -1 +1 @@\n+{line}\n");
    let moved = json!([{"filePath": "/p/old", "movePath": "/p/a", "patch": diff("moved")}]);
    for (session, message, second, tool, metadata) in [
        ("s", "m1", 100, "edit", json!({"diff": diff("first")})),
        ("s", "m2", 200, "edit", json!({"diff": diff("second")})),
        ("s", "m3", 300, "write", json!({"exists": true})),
        ("s", "m4", 400, "apply_patch", json!({"files": moved})),
        ("child", "m5", 500, "write", json!({"exists": false})),
    ] {
        let (input, time) =
            (json!({"filePath": "a", "content": "new"}), json!({"end": second * 1000}));
        let state = json!({"input": input, "metadata": metadata, "time": time});
        let part = json!({"tool": tool, "callID": "1", "state": state}).to_string();
        database
            .execute("INSERT INTO part VALUES ('', ?, ?, ?)", [session, message, &part])
            .unwrap();
    }
    for (id, agent, second, line) in [
        ("1@m2", "", 100, Some("+second")),
        ("1", "", 101, Some("+first")),
        ("1@m3", "", 300, None),
        ("1@m4", "", 400, Some("+moved")),
        ("1@m5", "child", 500, Some("+new")),
        ("handoff:1@m1", "handoff", 100, Some("+first")),
        ("1", "", 900, None),
    ] {
        let edit =
            Event { id: id.into(), agent: agent.into(), at: second * 1000, ..event("0 edit /p/a") };
        let found = diffs(&SessionId::new("s"), &[edit], &settings).remove(0);
        assert!(found.iter().all(|diff| diff.starts_with("@@ ")));
        assert_eq!(found.as_ref().and_then(|diff| diff.lines().nth(1)), line, "{id}");
    }
}

#[test]
fn an_edit_in_opencode_2_gets_its_diff() {
    let home = tempfile::tempdir().unwrap();
    let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
    write(&database_file(&settings), "");
    let files = json!([{"file": "a", "patch": "Index: a\n@@ -1 +1 @@\n+new\n"}]);
    let state = json!({"input": {"path": "a"}, "metadata": {"files": files}});
    let data = json!({"content": [{"type": "tool", "id": "1", "name": "edit", "state": state}]});
    let tables = format!(
        "CREATE TABLE session_v2 AS SELECT 's' id, NULL parent_id, '/p' directory, NULL title,
            1 time_created, NULL fork_session_id;
         CREATE TABLE session_message AS SELECT 'm' id, 's' session_id, 'assistant' type, 1 seq,
            2 time_created, '{data}' data"
    );
    rusqlite::Connection::open(database_file(&settings)).unwrap().execute_batch(&tables).unwrap();
    let edit = Event { id: "1@m".into(), ..event("0 edit /p/a") };
    assert_eq!(
        diffs(&SessionId::new("s"), &[edit], &settings),
        [Some("@@ -1 +1 @@\n+new\n".into())]
    );
}

#[test]
fn adding_and_removing_the_sidebar_gives_back_the_same_bytes() {
    let windows = format!("\u{feff}{}", TUI.replace('\n', "\r\n"));
    let plain = [
        r#"{"plugin":["a"]}"#,
        r#"{"theme":"x"}"#,
        r#"{ "theme": "x", "plugin": [ ] }"#,
        "{\n\t\"theme\": \"x\" /* dark */\n}",
        "{ // none yet\n}",
        "// only a comment",
        "{}",
        "",
    ];
    for text in [TUI, &windows].into_iter().chain(plain) {
        let mut document = Document::parse(text).unwrap();
        let added = document.add("ours").unwrap();
        let mut document = Document::parse(&document.text()).unwrap();
        assert_eq!(document.plugins().iter().filter(|name| *name == "ours").count(), 1);
        assert!(document.remove(|name| name == "ours", &added));
        assert_eq!(document.text(), text);
    }
    for text in ["[]", "{\"plugin\": \"a\"}", "{a: 1}", "{\"a\": 1 \"b\": 2}", &"[".repeat(100_000)]
    {
        assert!(Document::parse(text).is_err(), "{text:.20}");
    }
}

#[test]
fn what_the_user_added_to_the_list_since_stays() {
    let mut document = Document::parse(r#"{"theme":"x"}"#).unwrap();
    let added = document.add("ours").unwrap();
    let mut document = Document::parse(&document.text().replace(']', r#", "theirs"]"#)).unwrap();
    assert!(document.remove(|name| name == "ours", &added));
    assert_eq!(document.text(), r#"{"plugin": [ "theirs"],"theme":"x"}"#);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_tui_file_that_parses_gets_the_sidebar_and_comes_back_whole(damage in damage()) {
        let text = String::from_utf8_lossy(&damaged(TUI, &damage)).into_owned();
        if let Ok(mut document) = Document::parse(&text) {
            let mut plugins = document.plugins();
            let added = document.add("ours").unwrap();
            plugins.insert(0, "ours".into());
            prop_assert_eq!(Document::parse(&document.text()).unwrap().plugins(), plugins);
            document.remove(|name| name == "ours", &added);
            prop_assert_eq!(document.text(), text);
        }
    }
}
