//! opencode 1.

use std::process::Command;

use serde_json::{Value, json};

use super::{Asker, Driver, KEY};
use crate::rig::script::*;
use crate::support::Sandbox;

pub const DRIVER: Driver = Driver {
    name: "opencode",
    configure,
    headless,
    tui: &["env", "opencode"],
    ready: "Ask anything",
    skill_prefix: "/",
    calls,
};

fn headless(command: &mut Command, prompt: &str) {
    command.args(["run", "--auto"]);
    // `run` does not expand a slash command in its prompt.
    match prompt.strip_prefix('/') {
        Some(typed) => command.arg("--command").args(typed.split(' ')),
        None => command.args(prompt.split(' ')),
    };
}

/// `mock/coder` is offered edit and write; `mock/gpt-5` is offered apply_patch in their place.
/// `mock/counting` numbers its calls from 1 in each response.
fn configure(sandbox: &mut Sandbox, url: &str) {
    let model = json!({
        "cost": {"input": 3, "output": 15, "cache_read": 0.3},
        "limit": {"context": 200_000, "output": 8000},
    });
    let config = json!({
        "model": "mock/coder",
        "enabled_providers": ["mock"],
        "autoupdate": false,
        "share": "disabled",
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY},
            "models": {"coder": model, "gpt-5": model, "counting": model},
        }},
    });
    sandbox.write("../.config/opencode/opencode.json", format!("{config:#}\n"));
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"] {
        sandbox.set(&format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    // Otherwise each start waits over a minute to fetch the plugin API's package.
    sandbox.set("npm_config_offline", "true");
    sandbox.set("npm_config_registry", url);
}

fn calls(asker: &Asker<'_>, step: Step) -> Vec<(&'static str, Value)> {
    let file = |path: &str| asker.project.join(path);
    vec![match step {
        Step::Skill(name) => ("skill", json!({"name": name})),
        Step::Read(path) => ("read", json!({"filePath": file(&path)})),
        Step::Write(path, content) => {
            ("write", json!({"filePath": file(&path), "content": content}))
        }
        Step::Edit(path, old, new) => {
            ("edit", json!({"filePath": file(&path), "oldString": old, "newString": new}))
        }
        Step::Patch(text) => ("apply_patch", json!({"patchText": text})),
        Step::Shell(command) => ("bash", json!({"command": command})),
        Step::Subagent(prompt) => (
            "task",
            json!({"description": "Part", "prompt": prompt, "subagent_type": "general"}),
        ),
        Step::Reply(_) => unreachable!(),
    }]
}
