//! Recording Codex.

mod rollouts;

use serde_json::{Value, json};

use super::{add_skill, replay};
use crate::support::{Sandbox, fresh_id};

fn send(sandbox: &Sandbox, event: &str, mut fields: Value) -> String {
    fields["hook_event_name"] = json!(event);
    (fields["session_id"], fields["cwd"]) = (json!("s1"), json!(sandbox.project));
    sandbox.hook("codex", fields)
}

fn prompt(sandbox: &Sandbox, text: &str) -> String {
    send(sandbox, "UserPromptSubmit", json!({"prompt": text, "turn_id": fresh_id()}))
}

/// Reports a command, without running it.
fn shell(sandbox: &Sandbox, command: &str) {
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": fresh_id()});
    send(sandbox, "PreToolUse", call.clone());
    send(sandbox, "PostToolUse", call);
}

fn with_two_skills() -> Sandbox {
    let sandbox = Sandbox::new();
    add_skill(&sandbox, ".agents/skills/a", "a");
    add_skill(&sandbox, "../.codex/skills/group/folder", "b");
    sandbox
}

fn skills(sandbox: &Sandbox) -> Vec<String> {
    let events = sandbox.events("s1").into_iter().filter(|event| event["kind"] == "skill");
    events.map(|event| event["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_payloads_of_a_real_session_tell_its_story() {
    let sandbox = Sandbox::new();
    add_skill(&sandbox, ".agents/skills/my-skill", "my-skill");
    add_skill(&sandbox, ".agents/skills/other-skill", "other-skill");
    replay(&sandbox, "codex", include_str!("../../fixtures/hosts/codex.jsonl"));
    let typed = "my-skill(prompt): src/new.txt a.txt old.txt from.txt to.txt";
    assert_eq!(sandbox.story("s1"), [typed, "other-skill(read): via-shell.txt sub.txt"]);
}

#[test]
fn a_command_that_shows_two_skills_opens_two_runs() {
    for command in [
        "cat .agents/skills/a/SKILL.md ~/.codex/skills/group/folder/SKILL.md",
        "cd .agents/skills/a && sed -n '1,200p' SKILL.md; nl < $HOME/.codex/skills/group/folder/SKILL.md",
        "bash -lc 'head -n 99 .agents/skills/*/SKILL.md ~/.codex/skills/*/*/SKILL.md 2>/dev/null'",
        "cat .agents/skills/a/SKILL.md; grep -rn x; cat $CODEX_HOME/skills/group/folder/SKILL.md",
        "for s in .agents/skills/a ~/.codex/skills/group/folder; do cat \"$s/SKILL.md\"; done",
    ] {
        let sandbox = with_two_skills();
        shell(&sandbox, command);
        assert_eq!(sandbox.story("s1"), ["a(read):", "b(read):"], "{command}");
    }
}

#[test]
fn working_on_a_skill_file_opens_no_run() {
    let sandbox = with_two_skills();
    add_skill(&sandbox, "drafts/c", "c");
    for command in ["git diff", "sed -i s/a/b/", "sed -ni.bak p", "wc -l", "rg name", "echo cat"] {
        shell(&sandbox, &format!("{command} .agents/skills/a/SKILL.md"));
    }
    for rest in ["> copy", "| wc -l", "| grep -c name"] {
        shell(&sandbox, &format!("cat .agents/skills/a/SKILL.md {rest}"));
    }
    shell(&sandbox, "head -3 .agents/skills/*/SKILL.md; sed -n 1,2p ~/.codex/skills/*/*/SKILL.md");
    shell(&sandbox, "cat drafts/c/SKILL.md .agents/skills/missing/SKILL.md");
    assert_eq!(skills(&sandbox), [""; 0]);
}

#[test]
fn a_skill_counts_once_in_a_turn() {
    let sandbox = with_two_skills();
    prompt(&sandbox, "use $a, yes $a");
    shell(&sandbox, "cat .agents/skills/a/SKILL.md");
    prompt(&sandbox, "go on");
    shell(&sandbox, "head .agents/skills/a/SKILL.md");
    shell(&sandbox, "tail .agents/skills/a/SKILL.md");
    assert_eq!(sandbox.story("s1"), ["a(prompt):", "a(read):"]);
}

#[test]
fn only_a_mention_of_an_installed_and_enabled_skill_opens_a_run() {
    let sandbox = with_two_skills();
    for plugin in ["on", "off"] {
        add_skill(&sandbox, &format!("../.codex/plugins/cache/m/{plugin}/local/skills/c"), "c");
    }
    add_skill(&sandbox, "../clone/skills/d", "d");
    sandbox.write("../clone/.claude-plugin/plugin.json", r#"{"name": "pack"}"#);
    let link = sandbox.project.join(".agents/skills/linked");
    std::os::unix::fs::symlink(sandbox.home.join("clone/skills"), link).unwrap();
    let config = "[plugins.\"on@m\"]\nenabled = true\n[plugins.\"off@m\"]\nenabled = false\n\
                  [[skills.config]]\nname = \"a\"\nenabled = false\n";
    sandbox.write("../.codex/config.toml", config);

    prompt(&sandbox, "it costs $5, see $path and $HOME; not $folder, $bb, $off:c or $a");
    assert_eq!(skills(&sandbox), [""; 0]);
    prompt(&sandbox, "$b, then $on:c and $pack:d.");
    assert_eq!(skills(&sandbox), ["b", "on:c", "pack:d"]);
}

#[test]
fn a_mention_that_codex_does_not_load_opens_no_run() {
    let sandbox = with_two_skills();
    sandbox.write(".agents/skills/bare/SKILL.md", "---\nname: bare\n---\n");
    sandbox.write(".agents/skills/bom/SKILL.md", "\u{feff}---\ndescription: x\n---\n");
    add_skill(&sandbox, "drafts/linked", "linked");
    let link = sandbox.write(".agents/skills/linked/notes", "").with_file_name("SKILL.md");
    std::os::unix::fs::symlink(sandbox.project.join("drafts/linked/SKILL.md"), link).unwrap();
    add_skill(&sandbox, "../.agents/skills/a", "a");
    prompt(&sandbox, "$bare $bom $linked $a [$b](/other/SKILL.md)");
    assert_eq!(skills(&sandbox), [""; 0]);
    prompt(&sandbox, &format!("[$a]({}/.agents/skills/a/SKILL.md)", sandbox.home.display()));
    assert_eq!(skills(&sandbox), ["a"]);
}

#[test]
fn the_report_is_answered_only_where_nothing_else_is_asked() {
    let sandbox = with_two_skills();
    prompt(&sandbox, "$a");
    assert_eq!(prompt(&sandbox, "fix it, then $skill-audit"), "");
    let reply: Value =
        serde_json::from_str(&prompt(&sandbox, "$skill-audit:skill-audit ")).unwrap();
    assert_eq!(reply["continue"], false);
    assert!(reply["stopReason"].as_str().unwrap().contains("1 skill runs"), "{reply}");
}

#[test]
fn a_patch_that_reports_a_failure_is_no_edit() {
    let sandbox = Sandbox::new();
    let input = json!({"command": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"});
    for response in [json!("Exit code: 1\nOutput:\n"), json!({"success": false})] {
        let call =
            json!({"tool_name": "apply_patch", "tool_input": input, "tool_response": response});
        send(&sandbox, "PostToolUse", call);
    }
    assert_eq!(sandbox.events("s1"), Vec::<Value>::new());
}

#[test]
fn a_command_reports_on_the_innermost_session_that_it_runs_in() {
    let mut sandbox = with_two_skills();
    sandbox.claude("outer").types("plan", "");
    prompt(&sandbox, "$a");
    sandbox.claude("newest").types("plan", "");
    sandbox.set("CLAUDE_CODE_SESSION_ID", "outer");
    sandbox.set("CODEX_SESSION_ID", "s1");
    assert_eq!(sandbox.json(&["report", "--json"])["session"], "s1");
}
