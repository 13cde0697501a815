//! A skill's inline commands, whose end the host never reports.

use super::*;

/// The commands all start before any of them runs.
fn run_inline(sandbox: &Sandbox, session: &Claude<'_>, skill_call: &str, commands: &[&str]) {
    for (index, command) in commands.iter().enumerate() {
        let id = format!("{skill_call}:preamble-{index}");
        let call =
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id});
        assert_eq!(session.send("PreSkillShellCommand", call), "");
    }
    commands.iter().for_each(|command| sh(sandbox, command));
}

#[test]
fn what_they_write_is_recorded_once_the_skill_has_loaded() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    let mut skill =
        json!({"tool_name": "Skill", "tool_input": {"skill": "tdd"}, "tool_use_id": "1"});
    session.send("PreToolUse", skill.clone());
    run_inline(&sandbox, &session, "1", &["rm a.rs", "git status", "touch n.rs"]);
    skill["tool_response"] = json!({"success": true});
    session.send("PostToolUse", skill);
    sh(&sandbox, "echo mine >> h.rs");
    session.send("Stop", json!({}));
    let mut found = logged(&sandbox, "s");
    found[1..].sort();
    assert_eq!(found, ["skill: ", "create n.rs", "delete a.rs"]);
}

#[test]
fn those_of_a_typed_skill_are_recorded_whatever_comes_next() {
    let next_call = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}});
    for (event, fields) in [
        ("UserPromptSubmit", json!({"prompt": "/tdd"})),
        ("PreToolUse", next_call),
        ("Stop", json!({})),
        ("Interrupt", json!({})),
        ("SessionEnd", json!({})),
    ] {
        let sandbox = committed();
        let mut session = sandbox.claude("s");
        session.types("tdd", "");
        run_inline(&sandbox, &session, "1:inner", &["rm a.rs"]);
        session.send(event, fields);
        assert_eq!(logged(&sandbox, "s"), ["skill: ", "delete a.rs"], "{event}");
    }
}

#[test]
fn one_that_is_slower_than_its_prompts_hook_still_counts() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    run_inline(&sandbox, &session, "1:inner", &["rm -f n.rs"]);
    session.send("UserPromptSubmit", json!({"prompt": "/tdd"}));
    sandbox.write("n.rs", "");
    session.send("Stop", json!({}));
    assert_eq!(logged(&sandbox, "s"), ["create n.rs"]);
}
