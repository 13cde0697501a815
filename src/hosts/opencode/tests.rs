//! opencode's samples, and tests of its command line and its `tui.json`.

use proptest::prelude::*;
use serde_json::json;

use super::payload::MODES;
use super::tui_config::Document;
use crate::hosts::shared::samples::{Samples, damage, damaged, write};
use crate::timeline::tests::seeded;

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
    CREATE TABLE session AS SELECT 's' id, NULL parent_id, '/p' directory, 1000 time_created;
    CREATE TABLE message AS SELECT 'm' id, '{"time":{"created":2000}}' data;
    CREATE TABLE part AS SELECT 's' session_id, 'm' message_id,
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
fn adding_and_removing_the_sidebar_gives_back_the_same_bytes() {
    let windows = format!("\u{feff}{}", TUI.replace('\n', "\r\n"));
    let plain = ["{\"plugin\":[\"a\"]}", "{\n\t\"theme\": \"x\" /* dark */\n}"];
    for text in [TUI, &windows].into_iter().chain(plain) {
        let document = Document::parse(text).unwrap();
        document.add("ours");
        document.add("ours");
        let document = Document::parse(&document.text()).unwrap();
        assert_eq!(document.plugins().iter().filter(|name| *name == "ours").count(), 1);
        assert!(document.remove(|name| name == "ours"));
        assert_eq!(document.text(), text);
    }
    for text in ["[]", "{\"plugin\": \"a\"}", "{a: 1}", "{\"a\": 1 \"b\": 2}", &"[".repeat(100_000)]
    {
        assert!(Document::parse(text).is_err(), "{text:.20}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_tui_file_that_parses_still_does_after_each_edit(damage in damage()) {
        if let Ok(document) = Document::parse(&String::from_utf8_lossy(&damaged(TUI, &damage))) {
            let mut plugins = document.plugins();
            document.add("ours");
            plugins.push("ours".into());
            prop_assert_eq!(Document::parse(&document.text()).unwrap().plugins(), plugins);
            document.remove(|name| name == "ours");
            prop_assert!(Document::parse(&document.text()).is_ok());
        }
    }
}
