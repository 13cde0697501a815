//! Claude Code's samples, and tests of its plugin.

use serde_json::{Value, json};

use crate::event::{Event, SessionId};
use crate::hosts::shared::samples::{Samples, write};
use crate::settings::Settings;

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

#[test]
fn before_an_edit_only_a_test_that_is_not_there_yet_counts() {
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), "#[test]\nfn a() {}\n");
    let adds = |input: Value| {
        super::edits::will_add_test(file.path(), &serde_json::value::to_raw_value(&input).unwrap())
    };
    assert!(adds(json!({"content": "#[test]\nfn a() {}\n#[test]\nfn b() {}\n"})));
    assert!(!adds(json!({"content": "#[test]\nfn b() {}\n"})));
    assert!(adds(json!({"old_string": "}", "new_string": "}\n#[test]"})));
    assert!(!adds(json!({"old_string": "#[test]\na", "new_string": "#[test]\nb"})));
}

#[test]
fn an_edit_that_only_changes_how_a_test_is_declared_adds_none() {
    let raw = |value: Value| serde_json::value::to_raw_value(&value).unwrap();
    for (old, adds_test) in [("#[test]", false), ("// later", true)] {
        let [mut patched, mut typed] = [(); 2].map(|()| crate::action::FileEdit::default());
        let hunks = raw(json!([{"newStart": 1, "lines": [format!("-{old}"), "+#[tokio::test]"]}]));
        let hunks: Vec<_> = serde_json::from_str(hunks.get()).unwrap();
        super::edits::measure_patch(&mut patched, &hunks);
        let input = raw(json!({"old_string": old, "new_string": "#[tokio::test]"}));
        super::edits::measure_input(&mut typed, &input, false);
        assert_eq!([patched.adds_test, typed.adds_test], [adds_test; 2], "{old}");
    }
}

#[test]
fn an_edits_diff_comes_from_its_result_or_else_from_its_input() {
    let home = tempfile::tempdir().unwrap();
    let rows = |calls: &[(&str, Value, Value)]| -> String {
        let rows = calls.iter().map(|(id, input, details)| {
            let call = json!({"type": "tool_use", "id": id, "name": "Edit", "input": input});
            let result = json!({"type": "tool_result", "tool_use_id": id});
            let call = json!({"type": "assistant", "message": {"content": [call]}});
            let result =
                json!({"type": "user", "message": {"content": [result]}, "toolUseResult": details});
            format!("{call}\n{result}\n")
        });
        rows.collect()
    };
    let hunks = json!([{"oldStart": 4, "oldLines": 1, "newStart": 4, "newLines": 1, "lines": ["-a", "+b"]}]);
    let main = rows(&[
        ("edit", json!({}), json!({"structuredPatch": hunks})),
        ("new", json!({}), json!({"type": "create", "content": "a\nb\n"})),
        (
            "shell",
            json!({}),
            json!({"bashEditDiff": {"files": [{"filePath": "/f", "hunks": hunks}]}}),
        ),
        ("plain", json!({}), json!({"stdout": ""})),
    ]);
    write(&home.path().join(".claude/projects/p/s.jsonl"), &main);
    let bare = rows(&[("bare", json!({"old_string": "x\na", "new_string": "x\nb"}), Value::Null)]);
    write(&home.path().join(".claude/projects/p/s/subagents/agent-1.jsonl"), &bare);

    let edits = ["edit", "new", "shell", "plain", "absent", "bare"].map(|id| Event {
        agent: if id == "bare" { "1" } else { "" }.into(),
        id: id.into(),
        ..crate::timeline::tests::event("0 edit /f")
    });
    let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
    let diffs = super::transcript::diffs(&SessionId::new("s"), &edits, &settings);
    let patch = "@@ -4,1 +4,1 @@\n-a\n+b\n";
    let expected =
        json!([patch, "@@ -0,0 +1,2 @@\n+a\n+b\n", patch, null, null, "@@ @@\n x\n-a\n+b\n"]);
    assert_eq!(json!(diffs), expected);
}

#[test]
fn an_edit_gives_only_changed_lines_that_are_whole() {
    let raw = |value: Value| serde_json::value::to_raw_value(&value).unwrap();
    let [mut patched, mut typed] = [(); 2].map(|()| crate::action::FileEdit::default());
    let hunks = raw(json!([{"newStart": 1, "lines": [" same", "-old", "+new \"one\""]}]));
    super::edits::measure_patch(
        &mut patched,
        &serde_json::from_str::<Vec<_>>(hunks.get()).unwrap(),
    );
    assert_eq!((&*patched.lines.added, &*patched.lines.removed), ("new \"one\"\n", "old\n"));
    let input = json!({"old_string": "end\nsame\nold\n", "new_string": "END\nsame\nnew\nstart"});
    super::edits::measure_input(&mut typed, &raw(input), false);
    assert_eq!((&*typed.lines.added, &*typed.lines.removed), ("new\n", "old\n"));
}
