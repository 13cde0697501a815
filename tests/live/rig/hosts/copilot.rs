//! GitHub Copilot CLI.

use serde_json::{Value, json};

use super::{Asker, Driver};
use crate::rig::script::*;
use crate::support::Sandbox;

pub const DRIVER: Driver = Driver {
    name: "copilot",
    configure,
    headless: |command, prompt| _ = command.args(["--allow-all", "--silent", "-p", prompt]),
    tui: &["copilot", "--allow-all"],
    ready: "? help",
    skill_prefix: "/",
    calls,
};

/// With `--model gpt-5.4` it offers apply_patch in place of create and edit.
fn configure(sandbox: &mut Sandbox, url: &str) {
    let config = json!({"trustedFolders": [sandbox.project]});
    sandbox.write("../.copilot/config.json", config.to_string());
    sandbox.set("COPILOT_PROVIDER_BASE_URL", &format!("{url}/v1"));
    sandbox.set("COPILOT_MODEL", "mock");
    sandbox.set("COPILOT_OFFLINE", "true");
    sandbox.set("COPILOT_AUTO_UPDATE", "false");
}

fn calls(asker: &Asker<'_>, step: Step) -> Vec<(&'static str, Value)> {
    let file = |path: &str| asker.project.join(path);
    vec![match step {
        Step::Skill(name) => ("skill", json!({"skill": name})),
        Step::Read(path) => ("view", json!({"path": file(&path)})),
        Step::Write(path, text) => ("create", json!({"path": file(&path), "file_text": text})),
        Step::Edit(path, old, new) => {
            ("edit", json!({"path": file(&path), "old_str": old, "new_str": new}))
        }
        Step::Patch(text) => ("apply_patch", json!({"input": text})),
        Step::Shell(command) => ("bash", json!({"command": command, "description": "Run"})),
        Step::Subagent(prompt) => (
            "task",
            json!({"name": "part", "description": "Part", "prompt": prompt, "agent_type": "general-purpose"}),
        ),
        Step::Reply(_) => unreachable!(),
    }]
}
