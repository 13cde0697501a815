//! Copilot's samples, and tests of what needs no running host.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::super::{setups, transcripts};
use super::*;
use crate::action::Intent;
use crate::commands::Exit;
use crate::hosts::shared::samples::{Samples, write};
use crate::hosts::shared::transcript::time;

const ROWS: &str = include_str!("../../../tests/fixtures/history/copilot/events.jsonl");
const TRANSCRIPT: &str = ".copilot/session-state/s/events.jsonl";

pub const SAMPLES: Samples = Samples {
    payloads: include_str!("../../../tests/fixtures/hosts/copilot.jsonl"),
    before_edit: |file| json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"path": file}}),
    deny_reason: "/permissionDecisionReason",
    write_transcript: |home| write(&home.join(TRANSCRIPT), ROWS),
    skill_folder: ".github/skills",
    registration_file: ".copilot/hooks/skill-audit.json",
};

fn settings_in(home: &Path) -> Settings {
    let path = ("PATH".into(), home.into());
    Settings::from_environment(vec![("HOME".into(), home.into()), path])
}

fn in_words(action: &Action) -> String {
    match action {
        Action::Prompt { text } => format!("prompt {text}"),
        Action::Skill { name, args, source, .. } => format!("{name}({args}) {source:?}"),
        Action::After(call, _) => call.tool.clone(),
        Action::Finished(it) => format!("{} {:?}", it.command, it.exit),
        Action::Compacted(it) => format!("keeps {:?}", it.kept),
        other => format!("{other:?}"),
    }
}

#[test]
fn a_prompt_is_told_from_the_skills_before_it() {
    let settings = settings_in(Path::new("/h"));
    let block = |name: &str, end: &str| {
        format!(
            "<skill-context name=\"{name}\">\nBase directory: /x\n\nBody\n{end}\n</skill-context>"
        )
    };
    let typed =
        |name, end| format!("The user explicitly invoked the \"/{name}\".\n\n{}", block(name, end));
    for (prompt, expected) in [
        (typed("a", "\n\nARGUMENTS: x\ny"), "prompt /a x\ny, a(x\ny) Prompt"),
        (
            format!("{}\n\n{}\n\n/a and /b", typed("a", ""), typed("b", "")),
            "prompt /a and /b, a() Prompt, b() Prompt",
        ),
        (format!("{}\n\ngo", block("a", "")), "prompt go, a() Read"),
        (typed("skill-audit", ""), "prompt /skill-audit, skill-audit:skill-audit() Prompt"),
        (format!("{}\n\nfix /skill-audit", typed("skill-audit", "")), "prompt fix /skill-audit"),
        ("why <skill-context name=\"a\">".into(), "prompt why <skill-context name=\"a\">"),
        ("skill-audit: you are not done.".into(), "Signal(Resumed(None))"),
    ] {
        let actions = prompt::actions(&prompt, None, &settings);
        assert_eq!(Vec::from_iter(actions.iter().map(in_words)).join(", "), expected);
    }
}

#[test]
fn the_last_note_tells_how_a_command_ended() {
    let printed = "<shellId: 9 completed with exit code 0>\n";
    for (text, shell, exit, output, cut) in [
        (
            &*format!("{printed}<shellId: 1 completed with exit code 3>"),
            "1",
            Exit::Code(3),
            printed,
            false,
        ),
        (
            "<command started in detached background with shellId: a b>",
            "a b",
            Exit::TimedOut,
            "",
            false,
        ),
        ("<command with id: 2 stopped>", "2", Exit::Interrupted, "", false),
        ("a <b>", "", Exit::Unknown, "a <b>", false),
        (
            "Output too large to read at once (1 MB). Saved to: /gone\n1 passed\n<shellId: 1 completed with exit code 0>",
            "1",
            Exit::Code(0),
            "",
            true,
        ),
    ] {
        let it = shell::ending("x", text);
        assert_eq!(
            (it.id.as_deref(), it.exit, &*it.output, it.cut),
            (Some(shell), exit, output, cut)
        );
    }
}

#[test]
fn an_edit_within_a_line_gives_whole_lines_or_none() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("a"), "one\nlet b = new(1);\nlet c = 1;\n").unwrap();
    let edit = |new: &str| {
        let args = json!({"path": "a", "old_str": "old", "new_str": new}).to_string();
        let call = tools::call("edit", serde_json::from_str(&args).ok(), Some(dir.path()));
        let Intent::Edit(mut edits) = call.unwrap().intent else { panic!() };
        let it = edits.remove(0);
        (it.line, it.added, it.removed, it.lines.removed)
    };
    assert_eq!(edit("new"), (Some(2), Some(1), Some(1), "let b = old(1);\n".into()));
    assert_eq!(edit("1"), (None, Some(1), Some(1), String::new()));
}

#[test]
fn a_transcript_gives_each_ending_once_and_counts_rows_that_changed() {
    let home = tempfile::tempdir().unwrap();
    let changed = r#"{"type":"tool.execution_start","data":{"tool":"edit"},"timestamp":"2026-01-02T11:00:00Z"}"#;
    write(&home.path().join(TRANSCRIPT), &format!("{ROWS}{changed}\n"));
    let settings = settings_in(home.path());
    let reading =
        transcripts::read(&[&transcripts::find(&settings, &mut Vec::new())[0]], &settings);
    let actions = reading.steps.iter().flat_map(|past| &past.step.actions);
    assert_eq!(
        Vec::from_iter(actions.map(in_words)).join(", "),
        "prompt /tdd greet, tdd(greet) Prompt, edit, edit, bash, TurnEnd(Waiting), \
         cargo test Code(101), read_bash, TurnEnd(Done), keeps [\"tdd\"]"
    );
    assert!(reading.problems[0].1.contains("skipped 1 "), "{:?}", reading.problems);
}

#[test]
fn an_edit_gets_the_diff_that_is_nearest_in_time() {
    let home = tempfile::tempdir().unwrap();
    (SAMPLES.write_transcript)(home.path());
    let edits = ["12.050", "15.000", "40.000"].map(|second| {
        let at = time(&format!("2026-01-02T10:00:{second}Z")).unwrap();
        Event { at, ..crate::timeline::tests::event("0 edit /home/dev/proj/a.txt") }
    });
    let diffs = Copilot.diffs(&SessionId::new("s"), &edits, &settings_in(home.path()));
    let expected = ["@@ -4,1 +4,1 @@\n-hello\n+hi\n", "@@ -4,1 +4,1 @@\n-hi\n+hey\n"];
    assert_eq!(diffs, [Some(expected[0].into()), Some(expected[1].into()), None]);
}

#[test]
fn the_settings_keep_their_text_and_a_status_line_of_the_user() {
    let home = tempfile::tempdir().unwrap();
    write(&home.path().join(".local/bin/copilot"), "");
    let settings = settings_in(home.path());
    let setup = setups(&settings).find(|setup| setup.profile.host == HOST).unwrap();
    let file = user_settings(&settings);
    for (text, gets_ours) in [
        ("\u{feff}{\r\n\t// Mine.\r\n\t\"a\": 1.0\r\n}\r\n", true),
        ("{\"statusLine\": {\"command\": \"skill-audit segment --stdin\"}}", false),
    ] {
        write(&file, text);
        (0..2).for_each(|_| setup.install(Vec::new()).unwrap());
        assert_eq!(
            fs::read_to_string(&file).unwrap().matches("&& exec").count(),
            usize::from(gets_ours)
        );
        assert!(setup.uninstall().unwrap());
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
    write(&file, "{\"a\": ");
    assert!(setup.install(Vec::new()).is_err() && !setup.is_registered().unwrap());
}
