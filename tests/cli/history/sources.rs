//! Each host's real records, and another tracker's, give the right events.

use std::fs;

use serde_json::{Value, json};

use super::transcript::{Transcript, column, fixture, scan};
use crate::support::{Sandbox, text};

/// A scratch store whose stories are told relative to the fixtures' project.
fn stories(sandbox: &Sandbox) -> Vec<String> {
    let sessions = column(&sandbox.json(&["list", "--json"]), "session");
    let story =
        |id: &Value| sandbox.story(id.as_str().unwrap()).join("; ").replace("/home/dev/proj/", "");
    sessions.as_array().unwrap().iter().map(story).collect()
}

#[test]
fn every_format_gives_its_skills_and_successful_edits() {
    for (file, story) in [
        (
            "claude/tools.jsonl",
            "my-skill(tool): src/main.rs src/new.rs src/new.rs nb.ipynb src/rel.txt",
        ),
        (
            "claude/typed.jsonl",
            "my-skill(prompt): notes.txt; my-skill(prompt):; demo:greet(prompt):",
        ),
        ("claude/delegated.jsonl", "my-skill(tool): notes.txt"),
        ("codex/rollout-code-mode.jsonl", "my-skill(prompt):; other-skill(read): a.txt"),
        (
            "codex/rollout-direct-tools.jsonl",
            "my-skill(prompt):; other-skill(read): a.txt from.txt to.txt old.txt src/new.txt via-shell.txt",
        ),
        ("codex/rollout-calls.jsonl", "tdd(prompt): c.txt; review(read): src/deep/f.txt g.txt"),
        ("codex/rollout-bare.jsonl", "-: a.txt"),
        ("opencode/export.json", "my-skill(tool): a.txt src/new.txt"),
    ] {
        let sandbox = Sandbox::new();
        scan(&sandbox, &[text(&fixture(file))]);
        assert_eq!(stories(&sandbox), [story], "{file}");
        assert_eq!(scan(&sandbox, &["--rescan", text(&fixture(file))]), [0, 0], "{file}");
    }
}

#[test]
fn a_compressed_rollout_reads_as_the_plain_one_and_adds_nothing_to_it() {
    let sandbox = Sandbox::new();
    let plain = fs::read(fixture("codex/rollout-calls.jsonl")).unwrap();
    let packed = zstd::encode_all(&plain[..], 3).unwrap();
    sandbox.write("../.codex/archived_sessions/rollout-calls.jsonl.zst", packed);
    scan(&sandbox, &[]);
    assert_eq!(stories(&sandbox), ["tdd(prompt): c.txt; review(read): src/deep/f.txt g.txt"]);
    sandbox.write("../.codex/sessions/rollout-calls.jsonl", plain);
    assert_eq!(scan(&sandbox, &[]), [0, 0]);
}

#[test]
fn cc_skill_traces_store_comes_back_out_as_it_went_in() {
    let sandbox = Sandbox::new();
    let lines = fs::read_to_string(fixture("cc-skill-trace/events.jsonl")).unwrap();
    sandbox.write("../.cc-skill-trace/events.jsonl", &lines);
    let mut expected: Vec<Value> =
        lines.lines().map(|l| serde_json::from_str(l).unwrap()).collect();
    // But for its empty trigger, and the typed command that it took for the model's choice.
    expected[2].as_object_mut().unwrap().remove("triggerMessage");
    (expected[4]["source"], expected[4]["triggerMessage"]) = (json!("user"), json!("/commit"));
    assert_eq!(sandbox.json(&["export", "--scan"]), json!(expected));

    let both = Sandbox::new();
    both.write("../.cc-skill-trace/events.jsonl", &lines);
    both.write(
        "../.claude/projects/p/sess-a.jsonl",
        fs::read(fixture("cc-skill-trace/sess-a.jsonl")).unwrap(),
    );
    let scanned = both.json(&["scan", "--json"]);
    assert_eq!([&scanned["skills"], &scanned["edits"]], [6, 0]);
    assert_eq!(scanned["problems"][0]["reason"], "skipped 1 call with no result");
}

#[test]
fn cc_skill_traces_double_counts_and_failed_calls_are_left_out() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.call("toolu_1", "Skill", json!({"skill": "tdd"}), true);
    transcript.call("toolu_2", "Skill", json!({"skill": "nosuch"}), false).save();
    assert_eq!(scan(&sandbox, &[]), [1, 0]);
    let line = |id: &str, time: &str, name: &str| {
        let at = format!("2026-04-10T14:{time}.000Z");
        format!("{}\n", json!({"id": id, "timestamp": at, "sessionId": "s", "skillName": name}))
    };
    let lines = [
        line("f79a8cfe-1986-4a7e-a0cf-85ffb6a16111", "00:02", "tdd"),
        line("toolu_1", "00:01", "tdd"),
        line("f79a8cfe-1986-4a7e-a0cf-85ffb6a16112", "00:03", "nosuch"),
        line("toolu_2", "00:03", "nosuch"),
        line("f79a8cfe-1986-4a7e-a0cf-85ffb6a16113", "09:00", "review"),
        line("toolu_3", "09:00", "review"),
    ];
    sandbox.write("../.cc-skill-trace/events.jsonl", lines.concat());
    assert_eq!(scan(&sandbox, &[]), [1, 0]);
    assert_eq!(scan(&sandbox, &["--rescan"]), [0, 0]);
    assert_eq!(sandbox.story("s"), ["tdd(tool):", "review(tool):"]);
}
