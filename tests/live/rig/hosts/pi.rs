//! Pi.

use serde_json::{Value, json};

use super::{Asker, Driver, KEY};
use crate::rig::script::*;
use crate::support::Sandbox;

pub const DRIVER: Driver = Driver {
    name: "pi",
    configure,
    headless: |command, prompt| _ = command.args(["-p", prompt]),
    tui: &["env", "pi"],
    ready: "coder",
    skill_prefix: "/skill:",
    calls,
};

fn configure(sandbox: &mut Sandbox, url: &str) {
    let provider = json!({
        "baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": KEY,
        "models": [{"id": "coder", "contextWindow": 200_000}],
    });
    sandbox.write("../.pi/agent/models.json", json!({"providers": {"mock": provider}}).to_string());
    // A compaction keeps only the latest response.
    let settings = json!({
        "defaultProvider": "mock", "defaultModel": "coder", "compaction": {"keepRecentTokens": 10},
    });
    sandbox.write("../.pi/agent/settings.json", settings.to_string());
    sandbox.set("PI_OFFLINE", "1");
}

fn calls(_: &Asker<'_>, step: Step) -> Vec<(&'static str, Value)> {
    vec![match step {
        Step::Skill(name) => ("read", json!({"path": format!("~/.agents/skills/{name}/SKILL.md")})),
        Step::Read(path) => ("read", json!({"path": path})),
        Step::Write(path, content) => ("write", json!({"path": path, "content": content})),
        Step::Edit(path, old, new) => {
            ("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
        }
        Step::Shell(command) => ("bash", json!({"command": command})),
        Step::Patch(_) | Step::Subagent(_) | Step::Reply(_) => panic!("Pi has no tool for {step:?}"),
    }]
}
