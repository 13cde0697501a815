//! Codex's calls that get a PreToolUse and nothing after it.

use super::*;

fn send(sandbox: &Sandbox, event: &str, call: Value) {
    assert_eq!(sandbox.hook("codex", sandbox.claude("s").payload(event, call)), "");
}

fn call(tool: &str, id: &str, command: &str) -> Value {
    json!({"tool_name": tool, "tool_use_id": id, "tool_input": {"command": command}})
}

const PATCH: &str = "*** Begin Patch\n*** Add File: n.rs\n+new\n*** Delete File: b.rs\n\
                     *** Update File: a.rs\n@@\n-absent\n+x\n*** End Patch\n";

#[test]
fn what_a_failed_patch_applied_is_recorded_under_the_skill_that_it_ran_in() {
    let sandbox = committed();
    sandbox.write(".agents/skills/next/SKILL.md", "---\nname: next\ndescription: Next.\n---\n");
    send(&sandbox, "PreToolUse", call("apply_patch", "1", PATCH));
    sh(&sandbox, "echo new > n.rs; rm b.rs; echo mine >> h.rs");
    for event in ["PreToolUse", "PostToolUse"] {
        send(&sandbox, event, call("Bash", "2", "cat .agents/skills/next/SKILL.md"));
    }
    send(&sandbox, "PreToolUse", call("apply_patch", "3", PATCH));
    sh(&sandbox, "echo again > n.rs");
    send(&sandbox, "Stop", json!({}));
    assert_eq!(sandbox.story("s"), ["-: n.rs b.rs", "next(read): n.rs"]);
    assert_eq!(logged(&sandbox, "s"), ["create n.rs", "delete b.rs", "skill: ", "modify n.rs"]);
}

#[test]
fn a_command_that_never_reports_back_is_followed_to_the_turns_end_and_marked() {
    let sandbox = committed();
    send(&sandbox, "PreToolUse", call("Bash", "1", "make watch"));
    sh(&sandbox, "rm a.rs");
    send(&sandbox, "PreToolUse", call("Bash", "2", "ls"));
    assert_eq!(logged(&sandbox, "s"), ["delete a.rs"]);
    sh(&sandbox, "rm b.rs");
    send(&sandbox, "Stop", json!({}));
    let note = "untracked: the command may still be running";
    assert_eq!(logged(&sandbox, "s"), ["delete a.rs", "delete b.rs", note]);
}

#[test]
fn a_patch_in_a_here_document_is_one_direct_edit() {
    let sandbox = committed();
    let patch = "*** Begin Patch\n*** Add File: n.rs\n+new\n*** End Patch\n";
    send(&sandbox, "PreToolUse", call("Bash", "1", &format!("apply_patch <<'EOF'\n{patch}EOF")));
    let mut inner = call("apply_patch", "2", patch);
    inner["parent_tool_use_id"] = json!("1");
    send(&sandbox, "PreToolUse", inner.clone());
    sh(&sandbox, "echo new > n.rs");
    send(&sandbox, "PostToolUse", inner);
    sh(&sandbox, "echo mine >> h.rs");
    send(&sandbox, "Stop", json!({}));
    assert_eq!(logged(&sandbox, "s"), ["create n.rs"]);
}

#[test]
fn a_file_added_over_another_is_modified() {
    let sandbox = committed();
    let patch = "*** Begin Patch\n*** Add File: a.rs\n+x\n*** Add File: n.rs\n+x\n*** End Patch\n";
    age(&sandbox, "a.rs", 600);
    sh(&sandbox, "echo x | tee a.rs n.rs");
    send(&sandbox, "PostToolUse", call("apply_patch", "1", patch));
    assert_eq!(logged(&sandbox, "s"), ["modify a.rs", "create n.rs"]);
}
