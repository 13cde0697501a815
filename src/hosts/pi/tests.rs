//! Pi's samples, and tests of what its rows and results mean.

use std::path::Path;

use serde_json::{Value, json};

use super::conversation::{Conversation, Wanted};
use super::{payload, skills, transcript};
use crate::action::{Action, Intent, Outcome};
use crate::commands::Exit;
use crate::event::{Change, Stop};
use crate::hosts::shared::samples::{Samples, write};
use crate::hosts::shared::transcript::Reading;
use crate::settings::Settings;

pub const SAMPLES: Samples = Samples {
    payloads: r#"{"event":"entry","session":"s","rows":[{"type":"message","id":"a","message":{"role":"user","content":"go"}}]}
{"event":"after","session":"s","call":{"id":"c","name":"edit","arguments":{"path":"a"}},"message":{"details":{"patch":"--- a\n+++ a\n@@ -1,1 +1,1 @@\n-x\n+y\n"}}}
{"event":"after","session":"s","call":{"id":"d","name":"bash","arguments":{"command":"make"}},"message":{"content":[{"text":"no\n\nCommand exited with code 2"}],"isError":true}}"#,
    before_edit: |file| json!({"session": "s", "event": "before", "call": {"name": "write", "arguments": {"path": file}}}),
    deny_reason: "/deny",
    write_transcript: |home| write(&home.join(".pi/agent/sessions/--p--/2027_s.jsonl"), TRANSCRIPT),
    skill_folder: ".pi/skills",
    registration_file: ".pi/agent/extensions/skill-audit.ts",
};

const TRANSCRIPT: &str = r#"{"type":"session","version":3,"id":"s","timestamp":"2027-01-02T16:15:08Z","cwd":"/p"}
{"type":"message","id":"a","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"write","arguments":{"path":"a","content":"x"}}]}}
{"type":"message","id":"b","parentId":"a","message":{"role":"toolResult","toolCallId":"c"}}
"#;

fn settings(home: &Path) -> Settings {
    Settings::from_environment(vec![("HOME".into(), home.into())])
}

fn after(tool: &str, arguments: Value, more: Value) -> Vec<Action> {
    let mut payload =
        json!({"event": "after", "cwd": "/p", "call": {"name": tool, "arguments": arguments}});
    payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let step = payload::parse(payload.to_string().as_bytes(), &settings(Path::new("/h")));
    step.unwrap().unwrap().actions
}

#[test]
fn a_commands_status_is_the_end_of_its_text_only_if_it_failed() {
    let ended = |text: &str, is_error: bool| {
        let message = json!({"content": [{"text": text}], "isError": is_error});
        match &after("bash", json!({"command": "make"}), json!({"message": message}))[..] {
            [_, Action::Finished(it)] => Some((it.exit, it.output.clone())),
            [Action::After(_, Outcome::Refused)] => None,
            other => panic!("{other:?}"),
        }
    };
    let failed = "a\n\nCommand exited with code 3";
    assert_eq!(ended(failed, true), Some((Exit::Code(3), "a".into())));
    assert_eq!(ended(failed, false), Some((Exit::Code(0), failed.into())));
    assert_eq!(ended("(no output)", false), Some((Exit::Code(0), "".into())));
    assert_eq!(ended("Command aborted", true), Some((Exit::Interrupted, "".into())));
    let late = "a\n\nCommand timed out after 1 seconds";
    assert_eq!(ended(late, true), Some((Exit::TimedOut, "a".into())));
    assert_eq!(ended("Blocked by user", true), None);
}

#[test]
fn a_write_is_measured_only_as_far_as_the_earlier_file_is_known() {
    let measured = |path: &str, replaced: Option<bool>, previous: Option<&str>| {
        let more = json!({"previous": previous, "message": {"details": {"replaced": replaced}}});
        let actions = after("write", json!({"path": path, "content": "a\n#[test]\n"}), more);
        let [Action::After(call, _)] = &actions[..] else { panic!("{actions:?}") };
        let Intent::Edit(edits) = &call.intent else { panic!("{call:?}") };
        let it = &edits[0];
        (it.path.display().to_string(), it.change, it.added.zip(it.removed), it.adds_test)
    };
    let (new, changed) = (Some(Change::Create), Some(Change::Modify));
    assert_eq!(measured("~/a", Some(false), None), ("/h/a".into(), new, Some((2, 0)), true));
    let same_test = measured("x/../a", Some(true), Some("b\n#[test]\n"));
    assert_eq!(same_test, ("/p/a".into(), changed, Some((1, 1)), false));
    assert_eq!(measured("file:///a%20b", Some(true), None), ("/a b".into(), changed, None, false));
    assert_eq!(measured("a", None, None), ("/p/a".into(), None, None, false));
}

#[test]
fn only_a_read_of_all_of_a_skill_loads_it() {
    let loads = |arguments: Value, text: &str| {
        let skills = json!([{"name": "tdd", "file": "/s/SKILL.md"}]);
        let more = json!({"skills": skills, "message": {"content": [{"text": text}]}});
        after("read", arguments, more).iter().any(|it| matches!(it, Action::Skill { .. }))
    };
    assert!(loads(json!({"path": "../s/SKILL.md"}), "all"));
    assert!(loads(json!({"path": "/s/SKILL.md", "offset": 1, "limit": 500}), "all"));
    let start = "a\n\n[9 more lines in file. Use offset=2 to continue.]";
    assert!(!loads(json!({"path": "/s/SKILL.md", "limit": 1}), start));
    assert!(!loads(json!({"path": "/s/SKILL.md", "offset": 9}), "end"));
    assert!(!loads(json!({"path": "/other/SKILL.md"}), "all"));
}

fn scanned(text: &str) -> Reading {
    let (home, mut reading) = (tempfile::tempdir().unwrap(), Reading::default());
    write(&home.path().join("s.jsonl"), text);
    (transcript::FORMAT.read)(
        &[&home.path().join("s.jsonl")],
        &settings(home.path()),
        &mut reading,
    );
    reading
}

#[test]
fn a_response_or_a_call_of_another_shape_is_reported() {
    assert_eq!(scanned(TRANSCRIPT).problems, []);
    for (old, new) in [("\"path\"", "\"file\""), ("\"content\":[", "\"parts\":[")] {
        assert_eq!(scanned(&TRANSCRIPT.replace(old, new)).problems[0].1, "skipped 1 damaged row");
    }
}

#[test]
fn an_error_that_pi_retries_is_no_stop() {
    let response = |reason| {
        let message = json!({"role": "assistant", "content": [], "stopReason": reason});
        format!("{}\n", json!({"type": "message", "message": message}))
    };
    let stops = |reasons: [&'static str; 2]| {
        let steps = scanned(&(TRANSCRIPT.to_owned() + &reasons.map(response).concat())).steps;
        let stop = |action| if let Action::TurnEnd(stop) = action { Some(stop) } else { None };
        Vec::from_iter(steps.into_iter().flat_map(|past| past.step.actions).filter_map(stop))
    };
    assert_eq!(stops(["error", "stop"]), [Stop::Done]);
    assert_eq!(stops(["stop", "error"]), [Stop::Done, Stop::Interrupted]);
}

/// Each row is `ID PARENT KIND ARGUMENT`. Returns the changes of the context.
fn changes(rows: &[&str]) -> Vec<String> {
    let settings = settings(Path::new("/h"));
    let mut conversation = Conversation::new(Wanted::Calls, skills::Known::new(vec![]), &settings);
    for row in rows {
        let [id, parent, kind, it] = row.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let mut row = json!({"type": kind, "id": id, "parentId": parent, "firstKeptEntryId": it, "targetId": it});
        if kind == "message" {
            let text = format!("<skill name=\"{it}\" location=\"/s\">\nx\n</skill>");
            row["message"] = json!({"role": "user", "content": text});
        }
        conversation.keep(&serde_json::from_str(&row.to_string()).unwrap());
    }
    let actions = conversation.into_steps().into_iter().flat_map(|past| past.step.actions);
    let change = |action| match action {
        Action::Compacted(it) => Some(format!("kept {}", it.kept.join(" "))),
        Action::Rewound(it) => {
            let names = it.left?.remove(0).actions.into_iter().filter_map(|it| match it {
                Action::Skill { name, .. } => Some(name),
                _ => None,
            });
            Some(format!("undid {}, has {}", it.turns.join(" "), names.collect::<String>()))
        }
        _ => None,
    };
    actions.filter_map(change).collect()
}

#[test]
fn the_context_follows_the_branch_its_compactions_and_its_edits() {
    let rows = [
        "1  message a",
        "2 1 message b",
        "3 2 message c",
        "4 3 compaction 2",
        "5 4 context_edit 1",
        "6 5 context_edit 3",
        // Back to before the compaction, and then forward again.
        "7 1 branch_summary -",
        "8 7 message d",
        "9 4 message e",
        "10 9 compaction 10",
        "11  message f",
    ];
    let expected =
        ["kept b c", "kept b", "undid 2 3, has a", "undid 8, has bc", "kept ", "undid 1 9, has "];
    assert_eq!(changes(&rows), expected);
}

#[test]
fn skills_are_found_in_pis_folders_its_settings_and_its_packages() {
    let home = tempfile::tempdir().unwrap();
    let home = &home.path().canonicalize().unwrap();
    let files = [
        "p/.pi/skills/loose.md",
        "p/.agents/skills/a/SKILL.md",
        "more/b/SKILL.md",
        ".pi/agent/skills/group/c/SKILL.md",
        ".pi/agent/npm/node_modules/@x/y/skills/d/SKILL.md",
        ".pi/agent/git/example.com/x/y/skills/e/SKILL.md",
    ];
    let ignored = ["p/.agents/skills/a/inner/SKILL.md", "p/.claude/skills/x/SKILL.md"];
    for file in files.iter().chain(&ignored) {
        write(&home.join(file), "---\ndescription: x\n---\n");
    }
    write(&home.join(".agents/skills/bare/SKILL.md"), "---\nname: bare\n---\n");
    let packages = json!(["npm:@x/y@1.0.0", {"source": "git:git@example.com:x/y.git@v1"}]);
    let config = json!({"skills": ["~/more"], "packages": packages});
    write(&home.join(".pi/agent/settings.json"), &config.to_string());
    let found = skills::installed(&home.join("p"), &settings(home));
    assert_eq!(Vec::from_iter(found.into_iter().map(|it| it.file)), files.map(|it| home.join(it)));
}
