//! Asks Codex whether the user has trusted our hooks. Trust is stored as a hash that only Codex can
//! compute.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::hosts::shared::install::{Problem, Setup};
use crate::hosts::shared::json::items;

const TRUST_STEP: &str =
    "start codex and trust the skill-audit hooks when it asks, or under /hooks";
const TIMEOUT: Duration = Duration::from_secs(20);

pub fn problems(setup: &Setup<'_>, dir: &Path) -> Result<Vec<Problem>> {
    let listed = ask(setup, "hooks/list", json!({"cwds": [dir.to_string_lossy()]}))?;
    let hooks = items(&listed["data"][0]["hooks"]);
    let is_ours = |hook: &&Value| {
        hook["command"].as_str().is_some_and(|command| command.contains(" hook codex"))
    };
    let ours: Vec<&Value> = hooks.filter(is_ours).collect();
    let any = |key: &str, value: Value| ours.iter().any(|hook| hook[key] == value);
    let problem = if ours.is_empty() {
        Problem::new(
            "Codex does not load our hooks",
            "codex features enable hooks && codex features enable plugins",
        )
    } else if any("trustStatus", json!("modified")) {
        Problem::new("our hooks changed since they were trusted, so Codex skips them", TRUST_STEP)
    } else if any("trustStatus", json!("untrusted")) {
        Problem::new("our hooks are not trusted yet, so Codex skips them", TRUST_STEP)
    } else if any("enabled", json!(false)) {
        Problem::new(
            "some of our hooks are turned off",
            "start codex and turn them on under /hooks",
        )
    } else {
        return Ok(Vec::new());
    };
    Ok(vec![problem])
}

/// Asks Codex to delete the trust entries of our hooks, which removing the plugin leaves behind.
pub fn forget(setup: &Setup<'_>, config: &Value) -> Result<()> {
    let prefix = format!("{}:", setup.plugin());
    let keys = config["hooks"]["state"].as_object().into_iter().flat_map(|state| state.keys());
    let removal = |key| json!({"keyPath": format!("hooks.state.\"{key}\""), "value": null, "mergeStrategy": "replace"});
    let edits: Vec<Value> = keys.filter(|key| key.starts_with(&prefix)).map(removal).collect();
    if !edits.is_empty() {
        ask(setup, "config/batchWrite", json!({"edits": edits}))?;
    }
    Ok(())
}

/// One request to a `codex app-server` of our own.
fn ask(setup: &Setup<'_>, method: &str, params: Value) -> Result<Value> {
    let mut command = setup.command()?;
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // The server starts by cloning a catalogue of plugins. We do not need it, so this blocks the
    // clone.
    command.env("GIT_ALLOW_PROTOCOL", "file");
    let mut server = command.spawn().context("cannot run `codex app-server`")?;
    let answer = exchange(&mut server, json!({"id": 2, "method": method, "params": params}));
    // The server has normally exited by now. This ends one that hangs.
    let _ = server.kill().and_then(|()| server.wait());
    let mut answer = answer.with_context(|| format!("Codex did not answer {method}"))?;
    ensure!(answer["error"].is_null(), "Codex refused {method}: {}", answer["error"]["message"]);
    Ok(answer["result"].take())
}

fn exchange(server: &mut Child, request: Value) -> Result<Value> {
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipe")?;
    let client = json!({"name": "skill-audit", "version": env!("CARGO_PKG_VERSION")});
    let greeting = json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}});
    writeln!(input, "{greeting}\n{}\n{request}", json!({"method": "initialized"}))?;
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let messages = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages.filter(|message| message["id"] == request["id"]).try_for_each(|m| sender.send(m))
    });
    let answer = answers.recv_timeout(TIMEOUT)?;
    // With its stdin closed it tidies up and exits, which ends the thread and the channel.
    drop(input);
    let _ = answers.recv_timeout(Duration::from_secs(2));
    Ok(answer)
}
