//! Claude Code.

use std::process::Command;

use serde_json::{Value, json};

use super::{Asker, Driver, KEY};
use crate::rig::script::*;
use crate::support::{Sandbox, text};

const ALLOWED: &str = "--allowedTools=Bash,Skill,Edit,Write,NotebookEdit,Read";

pub const DRIVER: Driver = Driver {
    name: "claude",
    configure,
    headless,
    tui: &["claude", "--permission-mode", "acceptEdits", ALLOWED],
    ready: "accept edits on",
    skill_prefix: "/",
    calls,
};

fn headless(command: &mut Command, prompt: &str) {
    command.args(["-p", prompt]).args(&DRIVER.tui[1..]);
}

fn configure(sandbox: &mut Sandbox, url: &str) {
    let project = text(&sandbox.project);
    let state = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [KEY], "rejected": []},
        "projects": {project: {"hasTrustDialogAccepted": true}},
    });
    sandbox.write("../.claude.json", state.to_string());
    let temp = sandbox.home.with_file_name("tmp");
    for (name, value) in [
        ("ANTHROPIC_API_KEY", KEY),
        ("ANTHROPIC_BASE_URL", url),
        ("CLAUDE_CODE_TMPDIR", text(&temp)),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
    ] {
        sandbox.set(name, value);
    }
}

fn calls(asker: &Asker<'_>, step: Step) -> Vec<(&'static str, Value)> {
    let file = |path: &str| asker.project.join(path);
    let read = |path: &str| ("Read", json!({"file_path": file(path)}));
    match step {
        Step::Skill(name) => vec![("Skill", json!({"skill": name}))],
        Step::Read(path) => vec![read(&path)],
        Step::Write(path, content) => {
            vec![("Write", json!({"file_path": file(&path), "content": content}))]
        }
        Step::Edit(path, old, new) => vec![
            read(&path),
            ("Edit", json!({"file_path": file(&path), "old_string": old, "new_string": new})),
        ],
        Step::Shell(command) => vec![("Bash", json!({"command": command}))],
        Step::Subagent(prompt) => {
            let input =
                json!({"description": "Part", "prompt": prompt, "run_in_background": false});
            vec![("Agent", input)]
        }
        Step::Patch(_) | Step::Reply(_) => panic!("Claude Code has no tool for {step:?}"),
    }
}

