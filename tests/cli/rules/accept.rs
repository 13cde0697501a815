//! Accepting flags: the command, its effect on `check` and the gate, and that an agent cannot.

use serde_json::json;

use super::in_force::{enforcing, run};
use super::with_rules;
use crate::support::Sandbox;

#[test]
fn an_accepted_edit_passes_until_that_is_undone_and_covers_no_later_one() {
    let sandbox = with_rules("");
    let claude = sandbox.claude("s");
    claude.edit("src/a.rs");
    claude.edit("src/b.rs");
    let updated = || sandbox.log("s").metadata().unwrap().modified().unwrap();
    let before = updated();
    let said = sandbox.ok(&["accept", "src/a.rs", "-m", "a typo"]);
    assert!(said.ends_with("src/a.rs needs tdd\n1 flag accepted\n"), "{said}");
    assert_eq!(updated(), before);
    assert!(!sandbox.fails(1, &["check"]).contains("src/a.rs"));
    assert!(sandbox.ok(&["report"]).contains("(accepted by dev: a typo)"));
    assert_eq!(sandbox.json(&["report", "--json"])["accepted"][0]["reason"], "a typo");
    assert!(sandbox.fails(1, &["accept", "src/a.rs", "-m", "again"]).contains("no flag to accept"));
    assert!(sandbox.fails(1, &["accept", "src", "-m", " "]).contains("the reason is empty"));
    // As from a variable that is not set.
    sandbox.fails(2, &["accept", "", "-m", "everything"]);
    sandbox.fails(2, &["accept", "--session", "", "-m", "everything"]);

    sandbox.ok(&["accept", "src", "-m", "all of it"]);
    sandbox.ok(&["check"]);
    claude.edit("src/a.rs");
    assert!(sandbox.fails(1, &["check"]).ends_with("1 against a rule\n"));
    assert!(sandbox.ok(&["accept", "src", "--undo"]).ends_with("2 flags no longer accepted\n"));
    assert!(sandbox.fails(1, &["check"]).ends_with("3 against a rule\n"));
}

#[test]
fn a_commit_is_accepted_by_the_rules_that_its_check_goes_by() {
    let sandbox = with_rules("");
    let commit =
        |subject| [&["add", "-A"][..], &["commit", "-qm", subject]].map(|it| sandbox.git(it));
    commit("rules");
    sandbox.git(&["checkout", "-qb", "work"]);
    let write = |name: &str| {
        let (file, content) = (sandbox.project.join(name), format!("the only line of {name}\n"));
        sandbox.claude("s").call("Write", json!({"file_path": file}), || {
            sandbox.write(name, &content);
            json!({"type": "create", "content": content})
        });
    };
    for name in ["src/a.rs", "src/b.rs"] {
        write(name);
        commit(name);
    }
    assert!(sandbox.events("s").iter().all(|edit| edit["fingerprints"].is_string()));
    write("src/c.rs");
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['other']\nskills = ['tdd']");

    let check = ["check", "--range", "main..HEAD"];
    let said = sandbox.ok(&["accept", "HEAD", "-m", "fine"]);
    assert!(said.ends_with("src/b.rs needs tdd\n1 flag accepted\n"), "{said}");
    assert!(sandbox.fails(1, &check).contains("src/b.rs  needs tdd; accepted by dev: fine"));
    sandbox.ok(&["accept", "HEAD~1", "-m", "fine"]);
    sandbox.ok(&check);
    sandbox.fails(1, &["check", "--branch"]);
    sandbox.ok(&["accept", "src/c.rs", "-m", "not committed yet"]);
    sandbox.ok(&["check", "--branch"]);
    sandbox.ok(&["accept", "HEAD", "--undo"]);
    sandbox.fails(1, &check);
}

#[test]
fn without_rules_an_edit_outside_any_skill_can_be_accepted() {
    let sandbox = Sandbox::new();
    sandbox.claude("s").edit("a.rs");
    sandbox.fails(1, &["check"]);
    sandbox.ok(&["accept", "a.rs", "-m", "by hand"]);
    sandbox.ok(&["check"]);
}

#[test]
fn an_accepted_step_sends_nobody_back_until_the_next_edit() {
    let sandbox = Sandbox::new();
    let step =
        "name = 'tested'\nneed = 'test pass'\nbefore = 'stop'\nsince = 'edit'\nenforce = true";
    sandbox.write(".skill-audit.toml", format!("[[step]]\n{step}"));
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    claude.skill("tdd");
    claude.edit("src/a.rs");
    assert!(claude.send("Stop", json!({})).contains("not done"));
    claude.send("Stop", json!({}));
    sandbox.fails(1, &["check"]);
    assert!(sandbox.ok(&["accept", "--session", "s", "-m", "no tests yet"]).contains("ended with"));
    claude.prompt("thanks");
    assert_eq!(claude.send("Stop", json!({})), "");
    sandbox.ok(&["check"]);
    assert_eq!(sandbox.json(&["report", "--json"])["steps"][0]["verdict"], "accepted");
    claude.prompt("one more");
    claude.edit("src/a.rs");
    assert!(claude.send("Stop", json!({})).contains("not done"));
}

#[test]
fn accepting_a_changed_rules_file_ends_the_earlier_rules() {
    let sandbox = enforcing();
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    assert!(run(&sandbox, &claude, "rm .skill-audit.toml").contains("skill-audit accept"));
    assert!(claude.edit("src/a.rs").contains("deny"));
    sandbox.ok(&["accept", ".skill-audit.toml", "-m", "I asked for it"]);
    assert_eq!(claude.edit("src/a.rs"), "");
    claude.prompt("go on");
    sandbox.ok(&["accept", ".skill-audit.toml", "--undo"]);
    assert!(claude.edit("src/a.rs").contains("deny"));
}

#[test]
fn an_agent_cannot_accept_with_or_without_a_grant() {
    let mut sandbox = with_rules("");
    sandbox.claude("s").edit("src/a.rs");
    for has_grant in [false, true] {
        if has_grant {
            sandbox.ok(&["guard", "grant", "--scopes", "dev"]);
        }
        let asks = |command: &str| {
            let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
            sandbox.claude("s").send("PreToolUse", call)
        };
        for command in [
            "skill-audit accept src/a.rs -m fine",
            "cd src && env -i ~/.cargo/bin/skill-audit accept --undo a.rs",
            "bash -c 'skill-audit accept HEAD -m fine'",
            "tmux new-window 'skill-audit accept src -m fine'",
            r#"skill-audit frame --width 40 --input '{"key":"a"}'"#,
        ] {
            assert!(asks(command).contains("may not accept a flag"), "{command}");
        }
        for command in
            ["skill-audit accept --help", "echo skill-audit accept", "skill-audit blame accept"]
        {
            assert_eq!(asks(command), "", "{command}");
        }
    }
    sandbox.set("CLAUDE_CODE_SESSION_ID", "unrecorded");
    assert!(sandbox.fails(1, &["accept", "src", "-m", "fine"]).contains("only a person"));
}
