//! A scan finds each event once, whatever else holds it or happens meanwhile.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::SystemTime;

use serde_json::json;

use super::transcript::{Transcript, column, scan};
use crate::support::{Sandbox, eventually, text};

fn worked<'s>(sandbox: &'s Sandbox, session: &str) -> Transcript<'s> {
    let mut transcript = Transcript::new(sandbox, session, "2026-04-10T14:00:00Z");
    transcript.types("plan", "it").edit("a.rs").prompt("go on").skill("tdd").edit("b.rs");
    transcript
}

const STORY: [&str; 2] = ["plan(prompt): a.rs", "tdd(tool): b.rs"];

#[test]
fn a_second_scan_reads_only_what_changed_and_adds_only_what_is_new() {
    let sandbox = Sandbox::new();
    let mut transcript = worked(&sandbox, "s");
    transcript.save();
    assert_eq!(
        sandbox.ok(&["scan"]),
        "Read 1 transcript (0 unchanged).\nAdded 2 skill invocations, 2 edits and 2 other events to 1 session.\n"
    );
    assert_eq!(sandbox.ok(&["scan"]), "Read 0 transcripts (1 unchanged).\nNothing new.\n");
    let before = sandbox.read(sandbox.log("s"));
    transcript.prompt("also").edit("c.rs").save();
    assert_eq!(scan(&sandbox, &[]), [0, 1]);
    assert_eq!(scan(&sandbox, &["--rescan"]), [0, 0]);
    assert!(sandbox.read(sandbox.log("s")).starts_with(&before));
    assert_eq!(sandbox.story("s"), ["plan(prompt): a.rs", "tdd(tool): b.rs c.rs+"]);
}

#[test]
fn rows_repeated_after_a_resume_on_another_branch_count_once() {
    let sandbox = Sandbox::new();
    let mut transcript = worked(&sandbox, "s");
    for mut row in transcript.rows.clone() {
        (row["gitBranch"], row["promptId"]) = (json!("other"), json!("resumed"));
        transcript.rows.push(row);
    }
    transcript.save();
    assert_eq!(scan(&sandbox, &[]), [2, 2]);
    assert_eq!(sandbox.story("s"), STORY);
    assert!(sandbox.events("s").iter().all(|event| event["branch"] == "main"));
}

#[test]
fn a_forks_copied_rows_belong_to_the_session_that_holds_them_or_else_the_oldest() {
    for fork_first in [false, true] {
        let sandbox = Sandbox::new();
        let parent = worked(&sandbox, "z-parent");
        let mut fork = parent.clone();
        fork.session = "a-fork".into();
        fork.rows.iter_mut().for_each(|row| row["promptId"] = json!("the host overwrites these"));
        fork.prompt("differently").skill("review").edit("c.rs").save();
        if fork_first {
            scan(&sandbox, &[]);
        }
        File::open(parent.save()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        scan(&sandbox, &[]);
        let counts = ["z-parent", "a-fork"].map(|id| sandbox.events(id).len());
        assert_eq!(counts, if fork_first { [0, 6] } else { [4, 2] });
    }
}

#[test]
fn a_compact_summary_or_a_task_notification_is_no_turn_and_no_trigger() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.prompt("the real prompt").skill("tdd").edit("a.rs");
    transcript.row("user", json!("summary"), json!({"isCompactSummary": true, "promptId": "p2"}));
    transcript.prompt(
        "<command-name>/compact</command-name>\n<command-message>compact</command-message>",
    );
    transcript.prompt("<task-notification>done</task-notification>");
    transcript.edit("b.rs").skill("review").save();
    scan(&sandbox, &[]);
    assert_eq!(sandbox.story("s"), ["tdd(tool): a.rs b.rs", "review(tool):"]);
    assert_eq!(sandbox.events("s")[3]["trigger"], "the real prompt");
}

#[test]
fn an_edit_after_700_mb_of_huge_rows_is_found_in_flat_memory() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    let path = transcript.save();
    // Sparse, so that it costs no disk: the strings are of zero bytes.
    let mut file = File::options().append(true).open(&path).unwrap();
    for megabytes in [200, 100, 200, 200] {
        file.write_all(br#"{"uuid":"u","type":"progress","data":""#).unwrap();
        file.set_len(file.metadata().unwrap().len() + (megabytes << 20)).unwrap();
        file.write_all(b"\"}\n").unwrap();
    }
    file.write_all(transcript.edit("a.rs").text().as_bytes()).unwrap();
    // No row could be held whole in this much memory.
    let limited = "ulimit -d 98304; exec \"$0\" scan --json";
    let output = sandbox
        .program("sh")
        .args(["-c", limited, crate::support::BIN])
        .env("RAYON_NUM_THREADS", "2")
        .output();
    assert!(crate::support::succeeded(output.unwrap()).contains(r#""problems":[]"#));
    assert_eq!(sandbox.story("s"), ["-: a.rs"]);
}

#[test]
fn a_lone_subagent_file_is_imported_and_history_outlives_its_transcript() {
    let sandbox = Sandbox::new();
    let mut agent = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    let file = agent.prompt("a task").skill("tdd").edit("a.rs").save_as("s/subagents/agent-1");
    assert_eq!(scan(&sandbox, &[]), [1, 1]);
    fs::remove_file(file).unwrap();
    assert_eq!(scan(&sandbox, &["--rescan"]), [0, 0]);
    assert_eq!(sandbox.story("s"), ["tdd(tool): a.rs"]);
    assert!(sandbox.events("s").iter().all(|e| e["agent"] == "1" && e["trigger"].is_null()));
}

#[test]
fn a_typed_skill_that_forks_is_told_from_a_name_that_the_host_did_not_know() {
    let sandbox = Sandbox::new();
    let mut main = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    main.prompt("/nosuch x").prompt("/deep a b").save();
    let mut fork = main.clone();
    fork.rows.clear();
    fork.row("user", json!("Base directory for this skill: /x/deep"), json!({"isMeta": true}));
    fork.edit("a.rs").save_as("s/subagents/agent-1");
    scan(&sandbox, &[]);
    assert_eq!(sandbox.story("s"), ["deep(prompt): a.rs"]);
}

#[test]
fn what_the_hooks_recorded_is_not_added_again_and_the_rest_is_put_before_it() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.types("pack:plan", "it");
    claude.edit("a.rs");
    let events = sandbox.events("s");
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.prompt("before the install").edit("early.rs").types("pack:plan", "it");
    transcript.rows.last_mut().unwrap()["promptId"] = events[0]["turn_id"].clone();
    transcript
        .call(events[1]["id"].as_str().unwrap(), "Edit", json!({"file_path": "a.rs"}), true)
        .save();
    assert_eq!(scan(&sandbox, &[]), [0, 1]);
    assert_eq!(sandbox.story("s"), ["-: early.rs", "pack:plan(prompt): a.rs"]);
}

#[test]
fn the_shell_loggers_lines_pair_off_by_time_also_for_a_later_fork() {
    let sandbox = Sandbox::new();
    let cwd = text(&sandbox.project);
    let lines = [
        json!({"ts": "2026-04-10T14:00:06Z", "kind": "skill", "name": "tdd", "cwd": cwd, "source": "tool"}),
        json!({"ts": "2026-04-10T14:00:09Z", "kind": "file", "path": format!("{cwd}/./b.rs"), "cwd": cwd}),
    ];
    sandbox.write(sandbox.log("s"), format!("{}\n{}\n", lines[0], lines[1]));
    let mut transcript = worked(&sandbox, "s");
    transcript.edit("b.rs").save();
    assert_eq!(scan(&sandbox, &[]), [1, 2]);
    assert_eq!(scan(&sandbox, &["--rescan"]), [0, 0]);
    transcript.session = "fork".into();
    transcript.save();
    assert_eq!(scan(&sandbox, &[]), [0, 0]);
}

#[test]
fn a_backfilled_session_does_not_become_the_latest() {
    let sandbox = Sandbox::new();
    sandbox.claude("today").skill("tdd");
    worked(&sandbox, "old").save();
    scan(&sandbox, &[]);
    let order = || column(&sandbox.json(&["list", "--json"]), "session");
    assert_eq!(order(), json!(["today", "old"]));
    // As a scan leaves it that is killed right after its write.
    File::open(sandbox.log("old")).unwrap().set_modified(SystemTime::now()).unwrap();
    fs::remove_dir_all(sandbox.logs.join("state/scan")).unwrap();
    scan(&sandbox, &[]);
    assert_eq!(order(), json!(["today", "old"]));
}

#[test]
fn scans_that_are_killed_or_run_at_once_leave_each_event_once() {
    let sandbox = Sandbox::new();
    for session in 0..200 {
        worked(&sandbox, &format!("s{session}")).save();
    }
    let start = || sandbox.command(&["scan"]).stdout(Stdio::null()).spawn().unwrap();
    let mut killed = start();
    eventually(|| fs::read_dir(&sandbox.logs).map_or(0, Iterator::count), |&entries| entries > 1);
    killed.kill().unwrap();
    killed.wait().unwrap();
    for mut scan in [start(), start(), start()] {
        assert!(scan.wait().unwrap().success());
    }
    assert!((0..200).all(|session| sandbox.events(&format!("s{session}")).len() == 4));
}

#[test]
fn since_leaves_earlier_events_for_a_later_scan() {
    let sandbox = Sandbox::new();
    worked(&sandbox, "s").save();
    assert_eq!(scan(&sandbox, &["--since", "2026-04-10T14:00:05"]), [1, 1]);
    assert_eq!(sandbox.events("s")[0]["trigger"], "go on");
    assert_eq!(scan(&sandbox, &[]), [1, 1]);
    assert_eq!(sandbox.story("s"), STORY);
}

#[test]
fn what_cannot_be_read_is_named_and_costs_nothing_else() {
    let mut sandbox = Sandbox::new();
    let saved = worked(&sandbox, "s").text().replace('\n', "\r\n\r\n").replace("\":", "\": ");
    sandbox.write(
        "../.claude/projects/p/s.jsonl",
        format!("\u{feff}{saved}null\n{{\"type\":\"user\",}}\n"),
    );
    fs::create_dir(sandbox.home.join(".claude/projects/p/folder.jsonl")).unwrap();
    let said = sandbox.ok(&["scan"]);
    assert!(
        said.contains("Could not read ~/.claude/projects/p/s.jsonl: skipped 2 damaged rows"),
        "{said}"
    );
    assert!(said.contains("folder.jsonl: not a regular file"), "{said}");
    assert_eq!(sandbox.story("s"), STORY);
    assert!(sandbox.fails(1, &["scan", "../.gitconfig"]).contains("is not a transcript"));
    sandbox.set("CC_SCAN_CONCURRENCY", "many");
    assert!(sandbox.fails(1, &["scan"]).contains("CC_SCAN_CONCURRENCY: \"many\" is not a number"));
}

#[test]
fn prompts_are_masked_or_left_out_as_the_hooks_would() {
    let mut sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.types("deploy", "PASSWORD=hunter2").save();
    scan(&sandbox, &[]);
    assert_eq!(sandbox.events("s")[0]["trigger"], "/deploy PASSWORD=***");
    fs::remove_dir_all(&sandbox.logs).unwrap();
    sandbox.set("SKILL_AUDIT_PROMPTS", "off");
    assert_eq!(scan(&sandbox, &[]), [1, 0]);
    assert!(!sandbox.read(sandbox.log("s")).contains("PASSWORD"));
}

#[test]
fn the_environment_names_the_folder_of_transcripts() {
    let mut sandbox = Sandbox::new();
    for (variable, dir, session) in
        [("CLAUDE_CONFIG_DIR", "conf", "a"), ("CC_PROJECTS_DIR", "flat", "b")]
    {
        sandbox
            .write(format!("{dir}/projects/p/{session}.jsonl"), worked(&sandbox, session).text());
        let dir = sandbox.project.join(dir);
        sandbox.set(variable, text(&dir));
        assert_eq!(
            sandbox.json(&["show", "--scan", "--json", "--session", session])[0]["skillName"],
            "plan"
        );
    }
}
