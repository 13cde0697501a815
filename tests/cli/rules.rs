//! `.skill-audit.toml`: `check`, branch reviews, the gate and the trail.

mod accept;
mod git_hooks;
mod histories;
mod in_force;
mod init;
mod pushes;
mod trailer;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::Sandbox;

const RULES: &str = "[[rule]]\npaths = ['src/**', '!src/generated/**']\nskills = ['tdd']\n";

fn with_rules(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", format!("{RULES}{more}"));
    sandbox
}

#[test]
fn check_lists_the_edits_that_break_a_rule() {
    let sandbox = with_rules("");
    assert_eq!(sandbox.ok(&["check"]), "0 sessions examined, 0 edits: 0 against a rule\n");
    let claude = sandbox.claude("s");
    ["README.md", "src/generated/a.rs"].iter().for_each(|path| drop(claude.edit(path)));
    assert_eq!(sandbox.ok(&["check"]), "1 session examined, 2 edits: 0 against a rule\n");
    claude.edit("src/a.rs");
    claude.skill("pack:tdd");
    claude.edit("src/b.rs");
    let said = sandbox.fails(1, &["check"]);
    assert!(
        said.ends_with("src/a.rs  needs tdd\n1 session examined, 4 edits: 1 against a rule\n"),
        "{said}"
    );
    let report = sandbox.json(&["report", "--json"]);
    assert_eq!(report["counts"]["broken"], 1);
    assert_eq!(
        report["runs"][0]["edits"][2]["breaks"],
        json!([{"line": 2, "skills": ["tdd"], "within": "session"}])
    );
}

#[test]
fn with_no_rules_check_fails_on_edits_outside_and_names_what_went_untracked() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s");
    sandbox.git(&["init", "-q", "../ruled"]);
    sandbox.write("../ruled/.skill-audit.toml", RULES);
    claude.edit("../ruled/README.md");
    claude.edit("a.rs");
    claude.call("Bash", json!({"command": "make", "run_in_background": true}), || json!({}));
    let said = sandbox.fails(1, &["check"]);
    assert!(said.contains("a.rs  no skill\n") && said.contains("changes untracked: "), "{said}");
    let answer: Value = serde_json::from_str(&sandbox.fails(1, &["check", "--json"])).unwrap();
    assert_eq!(
        [&answer["ok"], &answer["sessions"], &answer["edits"][0]["session"]],
        [&json!(false), &json!(1), &json!("s")]
    );
}

#[test]
fn a_branch_review_spans_sessions_and_worktrees_and_nothing_else() {
    let sandbox = with_rules("");
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "rules"]);
    sandbox.git(&["worktree", "add", "-q", "../tree", "-b", "work"]);
    sandbox.git(&["init", "-q", "-b", "work", "../unrelated"]);
    let first = sandbox.claude("first");
    ["src/main-only.rs", "../tree/src/a.rs", "../unrelated/src/x.rs"]
        .iter()
        .for_each(|path| drop(first.edit(path)));
    sandbox.write("../tree/src/a.rs", "first");
    crate::shell::sh(&sandbox, "git -C ../tree add . && git -C ../tree commit -qm a");
    sandbox.git(&["worktree", "remove", "../tree"]);
    sandbox.git(&["checkout", "-q", "work"]);
    let second = sandbox.claude("second");
    second.skill("tdd");
    for path in ["src/a.rs", "src/b.rs"] {
        sandbox.write(path, "second");
        second.edit(path);
    }

    let said = sandbox.fails(1, &["check", "--branch"]);
    assert!(said.contains("  a\n  src/a.rs  needs tdd\n    session first\n"), "{said}");
    assert!(
        said.ends_with("1 commit and 2 sessions examined, 3 edits: 1 against a rule\n"),
        "{said}"
    );
    let report = sandbox.json(&["report", "--branch", "--json"]);
    assert_eq!(
        report["counts"],
        json!({"runs": 1, "distinct": 1, "files": 2, "outside": 1, "broken": 1})
    );
    assert!(sandbox.ok(&["report", "--branch"]).contains("● Branch work · ~/proj · 2 sessions\n"));
    assert!(
        sandbox.ok(&["check", "--branch", "--since", "2090-01-01"]).contains("0 sessions examined")
    );
}

#[test]
fn an_enforced_rule_refuses_the_edit_until_the_skill_has_run() {
    let sandbox = with_rules("enforce = true\nwithin = 'turn'\ninherit = true\n");
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    let reply: Value = serde_json::from_str(&claude.edit("src/a.rs")).unwrap();
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    assert!(reply.to_string().contains("Invoke tdd with the Skill tool"));
    assert_eq!(claude.edit("README.md"), "");
    claude.skill("pack:tdd");
    claude.skill("other");
    assert_eq!(claude.edit("src/a.rs"), "");
    claude.agent("sub").send("SubagentStart", json!({}));
    claude.prompt("more");
    assert_eq!(claude.agent("sub").edit("src/b.rs"), "");
    assert!(claude.edit("src/a.rs").contains("in this turn"));
    let counts = &sandbox.json(&["report", "--json"])["counts"];
    assert_eq!([&counts["denied"], &counts["broken"]], [&json!(2), &Value::Null]);
    assert!(sandbox.ok(&["frame", "--width", "60"]).contains("✗ denied: src/a.rs needs tdd"));
}

#[test]
fn the_gate_holds_for_the_rules_file_and_symlinks_and_survives_a_lost_state() {
    let sandbox = with_rules("enforce = true\n");
    symlink(sandbox.write("src/a.rs", ""), sandbox.project.join("alias.rs")).unwrap();
    let claude = sandbox.claude("s");
    assert!(claude.edit("alias.rs").contains("deny"));
    claude.skill("tdd");
    assert!(claude.edit(".skill-audit.toml").contains("only the user may edit it"));
    fs::remove_dir_all(sandbox.logs.join("state")).unwrap();
    assert_eq!(claude.edit("src/a.rs"), "");
}

#[test]
fn a_mistake_is_reported_with_its_line_and_recording_goes_on() {
    let sandbox = with_rules("enforced = true\n");
    let claude = sandbox.claude("s");
    assert!(claude.send("SessionStart", json!({})).contains("line 4"));
    let reply: Value = serde_json::from_str(&claude.edit("src/a.rs")).unwrap();
    assert!(
        reply["systemMessage"]
            .as_str()
            .unwrap()
            .contains(".skill-audit.toml: line 4: unknown field `enforced`")
    );
    assert_eq!(claude.edit("src/b.rs"), "");
    assert_eq!(sandbox.story("s"), ["-: src/a.rs src/b.rs"]);
    assert!(sandbox.fails(1, &["check"]).contains("line 4"));
    assert!(sandbox.ok(&["frame", "--width", "80"]).contains("✗ .skill-audit.toml: line 4"));
}

#[test]
fn rules_saved_on_windows_read_the_same() {
    let sandbox = Sandbox::new();
    sandbox.claude("s").edit("src/a.rs");
    let windows = format!("\u{feff}\r\n{}", RULES.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), utf16] {
        sandbox.write(".skill-audit.toml", saved);
        assert!(sandbox.fails(1, &["check"]).contains("needs tdd"));
    }
}

#[test]
fn the_trail_needs_its_folder_and_never_follows_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "trail = true");
    let (claude, folder) = (sandbox.claude("s"), sandbox.project.join(".claude"));
    claude.edit("before.rs");
    assert!(!folder.exists());

    let outside = sandbox.write("../outside/audit.jsonl", "");
    symlink(outside.parent().unwrap(), &folder).unwrap();
    claude.edit("folder-link.rs");
    fs::remove_file(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    symlink(&outside, folder.join("audit.jsonl")).unwrap();
    claude.edit("file-link.rs");
    assert_eq!(sandbox.read(outside), "");

    fs::remove_file(folder.join("audit.jsonl")).unwrap();
    claude.edit("src/a.rs");
    claude.edit("../outside/b.rs");
    let ts = &sandbox.events("s")[3]["ts"];
    assert_eq!(
        sandbox.read(".claude/audit.jsonl"),
        format!("{}\n", json!({"ts": ts, "tool": "Edit", "file": "src/a.rs", "ok": true}))
    );
}

#[test]
fn a_range_whose_start_is_an_unset_variable_does_not_pass() {
    let sandbox = with_rules("");
    sandbox.git(&["commit", "--allow-empty", "-qm", "first"]);
    assert!(sandbox.fails(2, &["check", "--range", "..HEAD"]).contains("name its start"));
}

#[test]
fn a_closed_pipe_does_not_make_a_failed_check_pass() {
    let sandbox = with_rules("");
    sandbox.claude("s").edit("src/a.rs");
    // This gives a warning before the check, except to root.
    fs::set_permissions(&sandbox.logs, fs::Permissions::from_mode(0o500)).unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut check = sandbox.command(&["check"]);
    let status = check.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    fs::set_permissions(&sandbox.logs, fs::Permissions::from_mode(0o700)).unwrap();
    assert_eq!(status.code(), Some(1));
}
