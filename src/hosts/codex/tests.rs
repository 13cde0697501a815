//! Codex's samples, and tests of its command line.

use serde_json::json;

use super::payload::MODES;
use crate::hosts::shared::samples::{Samples, write};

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
