//! opencode 2, which reads the configuration of opencode 1.

use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Asker, Driver, opencode};
use crate::rig::script::*;
use crate::support::{Sandbox, fresh_id, text};

/// Its interface shows the input before it knows the model, and takes no prompt until then.
pub const DRIVER: Driver =
    Driver { configure, headless, ready: "coder", skill_prefix: "@", calls, ..opencode::DRIVER };

/// `run` cannot name a skill. So such a prompt goes to the background service, as the interface
/// would send it.
fn headless(command: &mut Command, prompt: &str) {
    let Some((skill, _)) = prompt.strip_prefix('@').and_then(|typed| typed.split_once(' ')) else {
        command.args(["run", "--standalone", "--auto"]).args(prompt.split(' '));
        return;
    };
    let script = r#"set -e; trap 'opencode service stop' EXIT
        opencode api post /api/session -d "$1"
        opencode api post "/api/session/$0/prompt" -d "$2"
        opencode api post "/api/experimental/session/$0/wait""#;
    let (id, dir) = (format!("ses_{}", fresh_id()), command.get_current_dir().unwrap());
    let session = json!({"id": id, "location": {"directory": dir}}).to_string();
    let prompt = json!({"text": prompt, "skills": [{"id": skill}]}).to_string();
    let mut shell = Command::new("sh");
    shell.args(["-c", script, &id, &session, &prompt]).current_dir(dir).stdin(Stdio::null());
    shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    *command = shell;
}

fn configure(sandbox: &mut Sandbox, url: &str) {
    (opencode::DRIVER.configure)(sandbox, url);
    sandbox.set("OPENCODE_DISABLE_FREE_MODELS", "1");
    // Each test has a service of its own.
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    sandbox.write("../.config/opencode/service.json", json!({"port": port}).to_string());
    let (folder, path) = (sandbox.home.join("version-2"), std::env::var("PATH").unwrap());
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(which::which("opencode2").unwrap(), folder.join("opencode")).unwrap();
    sandbox.set("PATH", &format!("{}:{path}", text(&folder)));
}

fn calls(_: &Asker<'_>, step: Step) -> Vec<(&'static str, Value)> {
    vec![match step {
        Step::Skill(name) => ("skill", json!({"id": name})),
        Step::Read(path) => ("read", json!({"path": path})),
        Step::Write(path, content) => ("write", json!({"path": path, "content": content})),
        Step::Edit(path, old, new) => {
            ("edit", json!({"path": path, "oldString": old, "newString": new}))
        }
        Step::Patch(text) => ("patch", json!({"patchText": text})),
        Step::Shell(command) => ("shell", json!({"command": command})),
        Step::Subagent(prompt) => {
            ("subagent", json!({"description": "Part", "prompt": prompt, "agent": "general"}))
        }
        Step::Reply(_) => unreachable!(),
    }]
}
