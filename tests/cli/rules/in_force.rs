//! Which rules are in force for an edit, and what the agent and the user are told.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Claude, Sandbox, succeeded, text};

const ENFORCED: &str = "[[rule]]\npaths = ['src/**']\nskills = ['tdd']\nenforce = true\n";

pub fn enforcing() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", ENFORCED);
    sandbox
}

pub fn run(sandbox: &Sandbox, claude: &Claude<'_>, command: &str) -> String {
    let mut call =
        json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command});
    claude.send("PreToolUse", call.clone());
    succeeded(sandbox.program("sh").args(["-c", command]).output().unwrap());
    call["duration_ms"] = json!(50);
    claude.send("PostToolUse", call)
}

#[test]
fn a_refusal_says_why_the_skill_is_not_held_and_where_its_file_is() {
    let sandbox = enforcing();
    let file =
        sandbox.write(".claude/skills/tdd/SKILL.md", "---\ndescription: Tests first.\n---\n");
    let claude = sandbox.claude("s");
    assert_eq!(claude.send("SessionStart", json!({})), "");
    assert!(claude.edit("src/a.rs").contains("You have not loaded it."));
    claude.skill("tdd");
    let subagent = claude.agent("sub");
    subagent.send("SubagentStart", json!({}));
    let refusal = subagent.edit("src/a.rs");
    assert!(refusal.contains("not in your context") && refusal.contains(text(&file)), "{refusal}");
    assert!(sandbox.ok(&["report"]).contains("needs tdd (held only by the parent)"));
}

#[test]
fn a_resumed_subagent_still_holds_its_skill_however_many_came_since() {
    let sandbox = enforcing();
    let mut claude = sandbox.claude("s");
    for number in 0..40 {
        let subagent = claude.agent(&format!("sub{number}"));
        subagent.send("SubagentStart", json!({}));
        if number == 0 {
            subagent.skill("tdd");
        }
        subagent.send("SubagentStop", json!({}));
    }
    claude.prompt("go on");
    claude.agent("sub0").send("SubagentStart", json!({}));
    assert_eq!(claude.agent("sub0").edit("src/a.rs"), "");
    assert!(claude.agent("sub1").edit("src/a.rs").contains("deny"));
}

#[test]
fn the_user_and_the_agent_hear_of_an_enforced_skill_that_is_not_installed() {
    let sandbox = enforcing();
    let claude = sandbox.claude("s");
    let start: Value = serde_json::from_str(&claude.send("SessionStart", json!({}))).unwrap();
    assert!(start["systemMessage"].as_str().unwrap().contains("tdd, which is not installed"));
    assert!(claude.edit("src/a.rs").contains("tell the user that it is missing"));
}

#[test]
fn a_folders_own_rules_apply_beside_the_roots() {
    let sandbox = Sandbox::new();
    sandbox.write("packages/api/.skill-audit.toml", ENFORCED.replace("tdd", "api"));
    let claude = sandbox.claude("s");
    assert_eq!(claude.edit("src/a.rs"), "");
    assert!(
        claude.edit("packages/api/src/a.rs").contains("(packages/api/.skill-audit.toml, line 2)")
    );
    assert!(claude.edit("packages/api/.skill-audit.toml").contains("only the user"));
    claude.skill("api");
    assert_eq!(claude.edit("packages/api/src/a.rs"), "");
    assert!(sandbox.ok(&["check"]).ends_with("0 against a rule\n"));
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['packages/']\nskills = ['tdd']");
    assert!(sandbox.fails(1, &["check"]).contains("packages/api/src/a.rs  needs tdd\n"));
}

#[test]
fn rules_that_the_agent_weakens_stay_in_force_until_a_person_saves_the_file() {
    for command in [
        "sed -i.old s/true/false/ .skill-audit.toml",
        "rm .skill-audit.toml",
        "echo '[' > .skill-audit.toml",
    ] {
        let sandbox = enforcing();
        let mut claude = sandbox.claude("s");
        claude.prompt("go");
        assert!(run(&sandbox, &claude, command).contains("stay in force"), "{command}");
        assert!(sandbox.ok(&["report"]).contains("the agent changed enforced rules"));
        claude.prompt("go on");
        assert!(claude.edit("src/a.rs").contains("needs the skill tdd"), "{command}");
        run(&sandbox, &claude, "mkdir src && echo x > src/b.rs");
        assert_eq!(sandbox.json(&["report", "--json"])["counts"]["broken"], 1, "{command}");
        sandbox.fails(1, &["check"]);

        sandbox.write(".skill-audit.toml", "# None, for now.\n");
        assert_eq!(claude.edit("src/a.rs"), "", "{command}");
    }
}

#[test]
fn rules_that_a_person_weakens_end_at_once() {
    let sandbox = enforcing();
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    sandbox.write(".skill-audit.toml", ENFORCED.replace("true", "false"));
    assert_eq!(claude.edit("src/a.rs"), "");
    assert_eq!(sandbox.json(&["report", "--json"])["denied"], json!([]));
}

#[test]
fn a_large_rules_file_is_read_again_whenever_it_changes() {
    let sandbox = Sandbox::new();
    let rules: String = (0..300).map(|n| ENFORCED.replace("src", &format!("src{n}"))).collect();
    let claude = sandbox.claude("s");
    for skill in ["tdd", "tdd", "abc"] {
        sandbox.write(".skill-audit.toml", rules.replace("tdd", skill));
        let refusal = claude.edit("src299/a.rs");
        assert!(refusal.contains(&format!("{skill} (.skill-audit.toml, line 1198)")), "{refusal}");
    }
}

#[test]
fn a_possible_edit_breaks_no_rule_and_is_marked_in_every_view() {
    let sandbox = enforcing();
    let edit = json!({
        "ts": "2026-07-10T14:06:40Z", "kind": "file", "tool": "Bash", "cwd": sandbox.project,
        "path": sandbox.project.join("src/a.rs"), "possible": true, "during": "npm test",
    });
    sandbox.write(sandbox.log("s"), format!("{edit}\n"));
    for view in [&["check"][..], &["report"], &["blame", "src"], &["frame", "--width", "40"]] {
        assert!(sandbox.ok(view).contains("while `npm test` ran"), "{view:?}");
    }
    let report = sandbox.json(&["report", "--json"]);
    assert_eq!(report["counts"], json!({"runs": 0, "distinct": 0, "files": 1, "outside": 0}));
    assert_eq!(report["runs"][0]["edits"][0]["possible"], true);
    assert_eq!(sandbox.json(&["export", "--format", "ndjson"])["possible"], true);
    sandbox.fails(1, &["check", "--require-record"]);
}

#[test]
fn a_torn_line_is_named_and_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", ENFORCED.replace("true", "false"));
    sandbox.claude("s").edit("src/a.rs");
    let log = sandbox.read(sandbox.log("s"));
    fs::write(sandbox.log("s"), &log[..log.len() - 20]).unwrap();
    for check in [&["check"][..], &["check", "--branch"]] {
        assert!(sandbox.fails(1, check).contains("s.ndjson: 1 damaged line"), "{check:?}");
    }
    assert!(sandbox.fails(1, &["check", "--branch", "--json"]).contains("\"ok\":false"));
}

#[test]
fn a_session_that_only_talks_has_no_log_and_one_that_works_starts_at_its_prompt() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("hello");
    claude.send("Stop", json!({}));
    claude.prompt("fix it");
    assert!(!sandbox.log("s").exists());
    claude.edit("a.rs");
    claude.send("Stop", json!({}));
    claude.prompt("thanks");
    let kinds: Vec<Value> = sandbox.lines("s").iter().map(|line| line["kind"].clone()).collect();
    assert_eq!(kinds, ["prompt", "file", "stop", "prompt"]);
    let log = sandbox.read(sandbox.log("s"));
    assert!(log.contains("fix it") && !log.contains("hello") && !log.contains("thanks"));
}

#[test]
fn check_in_a_worktree_finds_the_session_that_moved_there() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", ENFORCED.replace("true", "false"));
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "rules"]);
    let mut claude = sandbox.claude("moved");
    claude.prompt("go");
    for name in ["one", "two"] {
        sandbox.git(&["worktree", "add", "-q", &format!(".claude/worktrees/{name}")]);
    }
    claude.edit(".claude/worktrees/one/src/a.rs");
    sandbox.claude("stayed").edit("README.md");
    let check = |name: &str| {
        let mut check = sandbox.command(&["check"]);
        let output = check
            .current_dir(sandbox.project.join(".claude/worktrees").join(name))
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    for others in [0, 100] {
        // With many logs, an index answers.
        (0..others).for_each(|n| drop(sandbox.write(sandbox.log(&format!("other{n}")), "")));
        let (code, said) = check("one");
        assert!(code == Some(1) && said.contains("moved     src/a.rs  needs tdd"), "{said}");
        assert!(check("two").1.starts_with("0 sessions"));
    }
}
