//! Codex's samples, and tests of its command line and its diffs.

use serde_json::json;

use super::payload::MODES;
use crate::event::SessionId;
use crate::hosts::shared::samples::{Samples, write};
use crate::settings::Settings;

pub const SAMPLES: Samples = Samples {
    payloads: include_str!("../../../tests/fixtures/hosts/codex.jsonl"),
    before_edit: |file| {
        let input = json!({"command": format!("*** Delete File: {}", file.display())});
        json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": input})
    },
    deny_reason: "/hookSpecificOutput/permissionDecisionReason",
    write_transcript: |home| {
        let rows = include_str!("../../../tests/fixtures/history/codex/rollout-calls.jsonl");
        write(&home.join(".codex/sessions/2026/01/02/rollout-s.jsonl"), rows);
    },
    skill_folder: ".agents/skills",
    registration_file: ".codex/config.toml",
};

#[test]
fn the_command_line_tells_how_it_runs() {
    for (line, attended, shared) in [
        ("codex", true, false),
        ("codex --profile review -- exec", true, false),
        ("codex -c a=b exec go", false, false),
        ("codex app-server --listen unix://", true, true),
    ] {
        let process = MODES.of(1, &line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!((process.attended, process.shared), (attended, shared), "{line}");
    }
}

#[test]
fn an_edits_diff_is_found_in_any_file_of_its_own_thread() {
    const MAIN: &str = "01a2d772-a0f0-7ef0-823c-206922f83837";
    const OTHER: &str = "01a2d772-c4c8-7ee1-acda-65a4d26114e1";
    let home = tempfile::tempdir().unwrap();
    let rollout = |day: &str, name: &str, changes: serde_json::Value| {
        let item = json!({"type": "FileChange", "id": "call_1", "changes": changes});
        let payload = json!({"type": "item_completed", "item": item});
        let row = json!({"timestamp": format!("2027-01-{day}T18:00:00Z"), "type": "event_msg", "payload": payload});
        let file = format!(".codex/sessions/2027/01/{day}/rollout-time-{name}.jsonl");
        write(&home.path().join(file), &row.to_string());
    };
    let moved =
        json!({"type": "update", "unified_diff": "@@ -1 +1 @@\n-a\n+b\n", "move_path": "/p/b"});
    rollout("02", MAIN, json!({"/p/a": {"type": "add", "content": "a\n"}}));
    rollout("09", &format!("{MAIN}_{OTHER}"), json!({"/p/a": moved}));
    rollout("02", OTHER, json!({"/p/a": {"type": "delete", "content": "c\n"}}));
    let edits = [("02", "", "/p/a"), ("09", "", "/p/b"), ("02", OTHER, "/p/a"), ("02", "", "/p/c")];
    let lines = edits.map(|(day, agent, path)| {
        let ts = format!("2027-01-{day}T18:00:01Z");
        json!({"ts": ts, "kind": "file", "id": "call_1", "agent": agent, "path": path}).to_string()
    });
    let edits: Vec<_> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
    let diffs = super::transcript::diffs::find(&SessionId::new(MAIN), &edits, &settings);
    let diffs: Vec<_> = diffs.iter().map(|diff| diff.as_deref().unwrap_or("none")).collect();
    assert_eq!(
        diffs,
        ["@@ -0,0 +1 @@\n+a\n", "@@ -1 +1 @@\n-a\n+b\n", "@@ -1 +0,0 @@\n-c\n", "none"]
    );
}
