//! Codex.

use std::process::Command;

use serde_json::{Value, json};

use super::{Asker, Driver, KEY};
use crate::rig::script::*;
use crate::support::{Sandbox, text};

/// Stands in for the user's review of our hooks.
const TRUST: &str = "--dangerously-bypass-hook-trust";

pub const DRIVER: Driver = Driver {
    name: "codex",
    configure,
    headless,
    tui: &["codex", TRUST],
    ready: "~/proj",
    skill_prefix: "$",
    calls,
};

fn headless(command: &mut Command, prompt: &str) {
    command.args(["exec", TRUST, prompt]);
}

/// The model is one in code mode, as most are; with `-m gpt-5.5` tools are called directly.
fn configure(sandbox: &mut Sandbox, url: &str) {
    let project = text(&sandbox.project);
    let config = format!(
        r#"model = "gpt-6.2-sol"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
remote_plugin = false

# A sandbox that may write to /tmp makes and removes folders there. The sandbox of another test
# then fails to start, about once in a hundred commands.
[sandbox_workspace_write]
exclude_slash_tmp = true

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects."{project}"]
trust_level = "trusted"
"#
    );
    sandbox.write("../.codex/config.toml", config);
    sandbox.set("MOCK_API_KEY", KEY);
}

fn calls(asker: &Asker<'_>, step: Step) -> Vec<(&'static str, Value)> {
    let call = |tool: &'static str, input: Value| match asker.code_mode {
        true => vec![("exec", json!(format!("text(await tools.{tool}({input}));")))],
        false => vec![(tool, input)],
    };
    match step {
        Step::Skill(name) => calls(asker, read(&format!("~/.agents/skills/{name}/SKILL.md"))),
        Step::Read(path) => calls(asker, shell(&format!("cat {path}"))),
        Step::Write(path, content) => {
            let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
            calls(asker, patch(&format!("*** Add File: {path}\n{lines}")))
        }
        Step::Edit(path, old, new) => {
            calls(asker, patch(&format!("*** Update File: {path}\n@@\n-{old}\n+{new}\n")))
        }
        Step::Patch(text) => call("apply_patch", json!(text)),
        Step::Shell(command) => call("exec_command", json!({"cmd": command, "login": false})),
        Step::Subagent(prompt) => {
            let name = crate::support::fresh_id();
            let input = json!({"task_name": name, "message": prompt, "fork_turns": "none"});
            let wait = json!({"timeout_ms": 60_000});
            vec![("collaboration.spawn_agent", input), ("collaboration.wait_agent", wait)]
        }
        Step::Reply(_) => unreachable!(),
    }
}

