//! Claude Code's samples, and tests of its plugin.

use serde_json::{Value, json};

use crate::hosts::shared::samples::{Samples, write};

pub const SAMPLES: Samples = Samples {
    payloads: include_str!("../../../tests/fixtures/hosts/claude.jsonl"),
    before_edit: |file| {
        let input = json!({"file_path": file});
        json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": input})
    },
    deny_reason: "/hookSpecificOutput/permissionDecisionReason",
    write_transcript: |home| {
        let rows = include_str!("../../../tests/fixtures/history/claude/tools.jsonl");
        write(&home.join(".claude/projects/p/s.jsonl"), rows);
    },
    skill_folder: ".claude/skills",
    registration_file: ".claude/settings.json",
};

#[test]
fn the_plugin_has_the_version_of_the_crate() {
    let manifest = include_str!("../../../integrations/claude-code/.claude-plugin/plugin.json");
    let manifest: Value = serde_json::from_str(manifest).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
