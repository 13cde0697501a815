//! What `hook claude` records, and that nothing makes it disturb the agent.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Sandbox, feed, succeeded, text};

#[test]
fn a_typed_skill_claims_the_edit() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.types("commit", "now");
    claude.edit("a.rs");
    assert_eq!(sandbox.story("s"), ["commit(prompt): a.rs"]);
    let skill = &sandbox.events("s")[0];
    let keys: Vec<&String> = skill.as_object().unwrap().keys().take(7).collect();
    assert_eq!(keys, ["ts", "kind", "name", "args", "cwd", "source", "turn_id"]);
    assert_eq!(
        [&skill["trigger"], &skill["branch"], &skill["host"]],
        ["/commit now", "main", "claude"]
    );
    assert_eq!(skill["ts"].as_str().unwrap().len(), "2026-07-10T14:05:11Z".len());
}

#[test]
fn typed_and_called_is_one_run_and_a_mention_is_none() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.types("pack:x", "");
    claude.skill("x");
    claude.prompt("run /x please");
    assert_eq!(sandbox.story("s"), ["pack:x(prompt):"]);
}

#[test]
fn only_a_human_prompt_makes_follow_ups() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    claude.skill("a");
    claude.edit("1");
    claude.agent("sub").send("SubagentStart", json!({}));
    claude.prompt("<task-notification>\n<task-id>x</task-id>");
    claude.edit("2");
    claude.prompt("and more");
    claude.edit("3");
    claude.agent("sub").edit("4");
    assert_eq!(sandbox.story("s"), ["a(tool): 1 2 3+ 4"]);
}

#[test]
fn refused_and_failed_calls_leave_nothing() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s");
    let skill =
        json!({"tool_name": "Skill", "tool_input": {"skill": "refused"}, "tool_use_id": "1"});
    claude.send("PreToolUse", skill.clone());
    claude.call("Agent", json!({}), || json!({"status": "async_launched", "agentId": "late"}));
    claude.send("PreToolUse", skill);
    claude.agent("late").send("SubagentStart", json!({}));
    claude.call("Skill", json!({"skill": "failed"}), || json!({"success": false}));
    claude.call("Edit", json!({"file_path": "a"}), || json!({"success": false}));
    claude
        .send("PostToolUseFailure", json!({"tool_name": "Edit", "tool_input": {"file_path": "a"}}));
    assert!(sandbox.events("s").is_empty());
}

#[test]
fn edits_have_their_line_counts() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s");
    let patch = json!([{"newStart": 7, "lines": [" a", " b", "-c", "+d", "+e"]}, {"newStart": 40, "lines": ["+f"]}]);
    claude.call("MultiEdit", json!({"file_path": "a"}), || json!({"structuredPatch": patch}));
    claude.call(
        "Write",
        json!({"file_path": "b"}),
        || json!({"type": "create", "content": "1\n2\n"}),
    );
    claude.call("NotebookEdit", json!({"notebook_path": "c"}), || json!({"error": ""}));
    let events = sandbox.events("s");
    let sizes =
        events.iter().map(|e| json!([e["tool"], e["change"], e["added"], e["removed"], e["line"]]));
    let expected = json!([
        ["MultiEdit", "modify", 3, 1, 9],
        ["Write", "create", 2, 0, 1],
        ["NotebookEdit", null, null, null, null]
    ]);
    assert_eq!(json!(sizes.collect::<Vec<_>>()), expected);
}

#[test]
fn an_edit_in_another_repository_is_shown_whole() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q", "-b", "theirs", "../b"]);
    sandbox.claude("s").edit("../b/x.rs");
    let (event, other) = (&sandbox.events("s")[0], sandbox.home.join("b"));
    assert_eq!(
        [&event["worktree"], &event["repo"], &event["branch"]],
        [text(&other), text(&other), "theirs"]
    );
    assert!(sandbox.ok(&["report"]).contains(&format!("✎ {}/x.rs", other.display())));
    assert!(sandbox.ok(&["frame", "--width", "80"]).contains("✎ ~/b/x.rs"));
}

#[test]
fn a_symlinked_directory_and_its_real_path_are_one() {
    let sandbox = Sandbox::new();
    let link = sandbox.home.join("link");
    symlink(&sandbox.project, &link).unwrap();
    let mut claude = sandbox.claude("s");
    claude.base["cwd"] = json!(link);
    claude.edit("a.rs");
    claude.edit(link.join("a.rs"));
    let report = sandbox.ok(&["report"]);
    assert!(
        report.matches("✎ a.rs  Edit").count() == 2 && report.contains("1 files touched"),
        "{report}"
    );
}

#[test]
fn a_plan_file_is_scratch() {
    let sandbox = Sandbox::new();
    sandbox.claude("s").edit("../.claude/plans/p.md");
    let report = sandbox.json(&["report", "--json"]);
    assert_eq!(report["runs"][0]["edits"][0]["scratch"], true);
    assert_eq!(report["counts"]["outside"], 0);
    sandbox.claude("s").edit("docs/plans/p.md");
    assert_eq!(sandbox.json(&["report", "--json"])["counts"]["outside"], 1);
}

#[test]
fn the_starting_directory_outlives_a_cd_and_a_lost_state() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.skill("x");
    claude.base["cwd"] = json!(sandbox.project.join("src"));
    claude.edit("a");
    fs::remove_dir_all(sandbox.logs.join("state")).unwrap();
    claude.edit("b");
    assert_eq!(sandbox.story("s"), ["x(tool): a b"]);
    assert!(sandbox.events("s").iter().all(|event| event["cwd"] == text(&sandbox.project)));
}

#[test]
fn credentials_are_masked_and_prompts_can_be_off() {
    let mut sandbox = Sandbox::new();
    sandbox.claude("on").types("deploy", "with API_TOKEN=hunter2");
    sandbox.set("SKILL_AUDIT_PROMPTS", "off");
    let mut claude = sandbox.claude("off");
    claude.types("deploy", "hunter2");
    claude.call("Skill", json!({"skill": "deploy", "args": "hunter2"}), || json!({}));
    assert_eq!(sandbox.events("on")[0]["args"], "with API_TOKEN=***");
    let found =
        sandbox.program("grep").args(["-r", "hunter2"]).arg(&sandbox.logs).output().unwrap();
    assert_eq!(found.status.code(), Some(1), "{found:?}");
}

#[test]
fn a_session_that_recorded_nothing_leaves_nothing() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("only a question");
    assert!(sandbox.logs.join("state/sessions/s.json").exists());
    claude.send("SessionEnd", json!({}));
    let files = sandbox.program("find").arg(&sandbox.logs).args(["-type", "f"]).output().unwrap();
    // This empty file is the host's, and not the session's.
    let heard = sandbox.logs.join("state/hosts/claude.heard");
    assert_eq!(succeeded(files), format!("{}\n", heard.display()));
}

#[test]
fn our_own_command_prints_the_report_and_opens_no_run() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.skill("x");
    assert!(claude.types("skill-audit:skill-audit", "").contains("1 skill runs"));
    assert_eq!(sandbox.story("s"), ["x(tool):"]);
}

#[test]
fn bad_input_is_read_to_its_end_in_silence_and_filed() {
    let sandbox = Sandbox::new();
    let ignored =
        json!({"hook_event_name": "Notification", "message": "x".repeat(2 << 20)}).to_string();
    let nested = format!("{{\"tool_input\":{}", "[".repeat(1 << 20));
    for args in [&["hook", "claude"][..], &["hook"], &["hook", "nonsense", "--flag"]] {
        for payload in [ignored.as_bytes(), b"", b"null", b"\xff{", nested.as_bytes()] {
            let output = feed(&mut sandbox.command(args), payload);
            assert_eq!(
                (output.status.code(), output.stdout.len(), output.stderr.len()),
                (Some(0), 0, 0)
            );
        }
    }
    (0..30).for_each(|_| drop(sandbox.hook("claude", "{")));
    let failures = sandbox.read(sandbox.logs.join("state/failures.log"));
    assert_eq!(
        failures.lines().filter(|line| line.contains("the payload is not valid")).count(),
        20
    );
    assert_eq!(failures.lines().count(), 20);
}

#[test]
fn hooks_at_once_leave_whole_lines_in_time_order() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for n in 0..64 {
            let input = json!({"skill": format!("s{n}"), "args": "word ".repeat(30_000)});
            let call =
                json!({"tool_name": "Skill", "tool_input": input, "tool_use_id": format!("t{n}")});
            let claude = sandbox.claude("s");
            scope.spawn(move || claude.send("PostToolUse", call));
        }
    });
    assert_eq!(sandbox.events("s").len(), 64);
    assert_eq!(sandbox.json(&["report", "--json"])["counts"]["distinct"], 64);
}

#[test]
fn a_hook_registered_twice_records_once() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("/x");
    for _ in 0..2 {
        claude.send("UserPromptExpansion", json!({"command_name": "x"}));
        claude.send(
            "PostToolUse",
            json!({"tool_name": "Edit", "tool_input": {"file_path": "a"}, "tool_use_id": "1"}),
        );
    }
    assert_eq!(sandbox.events("s").len(), 2);
}

#[test]
fn an_event_after_a_torn_line_or_a_later_time_is_kept_in_order() {
    let sandbox = Sandbox::new();
    let future =
        json!({"ts": "2090-01-01T00:00:00Z", "kind": "skill", "name": "x", "cwd": sandbox.project});
    sandbox.write(sandbox.log("s"), format!("{future}\n{{\"ts\":\"20"));
    sandbox.claude("s").edit("a.rs");
    assert_eq!(sandbox.story("s"), ["x(tool): a.rs"]);
    assert_eq!(sandbox.json(&["report", "--json"])["damaged"], 1);
}

#[test]
fn a_session_id_is_no_path_and_files_are_private() {
    let sandbox = Sandbox::new();
    sandbox.claude("../x").edit("a.rs");
    assert_eq!(sandbox.story("../x"), ["-: a.rs"]);
    let found =
        succeeded(sandbox.program("find").arg(sandbox.home.join(".claude")).output().unwrap());
    for path in found.lines().skip(1) {
        assert!(path.starts_with(text(&sandbox.logs)), "{path}");
        let file = fs::metadata(path).unwrap();
        assert_eq!(
            file.permissions().mode() & 0o777,
            if file.is_dir() { 0o700 } else { 0o600 },
            "{path}"
        );
    }
}
