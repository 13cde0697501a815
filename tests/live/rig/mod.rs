//! The real hosts, set up in a sandbox to talk to one scripted model.
//!
//! ```ignore
//! let rig = Rig::new();
//! rig.add_skill("tdd");
//! rig.ok(&["install", "claude"]);
//! rig.script("GO", [skill("tdd"), write("a.txt", "one\n"), subagent("SUB")]);
//! rig.script("SUB", [shell("rm a.txt")]);
//! rig.run(Host::Claude, "GO");
//! assert_eq!(rig.story(&rig.session()), ["tdd(tool): a.txt a.txt$"]);
//! ```

// Each feature's tests use a part of this.
#![allow(dead_code)]

mod hosts;
pub mod mcp;
mod model;
mod script;
mod truth;
mod wire;

use std::ops::{Deref, DerefMut};
use std::process::Command;

pub use hosts::Host;
pub use script::*;
use serde_json::Value;
pub use wire::FILLS_CONTEXT;

use crate::support::{Sandbox, eventually, succeeded, text};
use crate::tmux::Tmux;
use model::Model;

/// A [`Sandbox`] in which the main hosts are configured, and nothing of ours is installed yet.
pub struct Rig {
    model: Model,
    sandbox: Sandbox,
}

impl Rig {
    pub fn new() -> Self {
        let mut sandbox = Sandbox::new();
        let model = Model::start(&sandbox);
        // opencode takes its directory from this, not from the process.
        sandbox.set("PWD", text(&sandbox.project.clone()));
        // Otherwise Copilot unpacks over 200 MB into each home folder, even for `--version`.
        sandbox.set("COPILOT_PKG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/copilot"));
        let mut rig = Rig { model, sandbox };
        Host::MAIN.into_iter().for_each(|host| rig.configure(host));
        rig
    }

    /// A rig in which `host` is configured too.
    pub fn on(host: Host) -> Self {
        let mut rig = Rig::new();
        rig.configure(host);
        rig
    }

    pub fn configure(&mut self, host: Host) {
        (host.driver().configure)(&mut self.sandbox, &self.model.url(host));
    }

    /// Queues what the model does while `marker` is the latest marker in a conversation's prompts.
    /// With no step left it says "Done.". No marker may be a part of another.
    pub fn script(&self, marker: &str, steps: impl IntoIterator<Item = Step>) {
        self.model.script(marker, steps);
    }

    /// The bodies of all requests so far, without side requests such as those for a title.
    pub fn requests(&self) -> Vec<Value> {
        self.model.requests()
    }

    pub fn pauses(&self) -> Vec<std::time::Duration> {
        self.model.pauses()
    }

    /// Whether any request so far holds `text`, as a tool's result or anywhere else.
    pub fn model_saw(&self, text: &str) -> bool {
        let quoted = Value::from(text).to_string();
        self.requests().iter().any(|body| body.to_string().contains(&quoted[1..quoted.len() - 1]))
    }

    /// Installs a skill in the home folder, for all hosts.
    pub fn add_skill(&self, name: &str) {
        let body = skill_text(name);
        let text = format!("---\nname: {name}\ndescription: Use for {name}.\n---\n{body}\n");
        for folder in [".claude", ".agents"] {
            self.write(format!("../{folder}/skills/{name}/SKILL.md"), &text);
        }
    }

    /// The host with one prompt and no terminal. Further flags can be added.
    pub fn headless(&self, host: Host, prompt: &str) -> Command {
        let mut command = self.program(host.name());
        (host.driver().headless)(&mut command, prompt);
        command
    }

    /// Runs a new session to its end, which must be a success, and returns its stdout.
    #[track_caller]
    pub fn run(&self, host: Host, prompt: &str) -> String {
        if host == Host::Copilot && prompt.starts_with('/') {
            // Only its own interface loads a typed skill.
            let tmux = self.tui(host, 120, 100);
            submit(&tmux, "%0", prompt);
            let screen = tmux.sees("%0", "● Done.");
            eventually(|| self.json(&["list", "--json"]), |list| list[0]["state"] == "done");
            return screen;
        }
        succeeded(self.headless(host, prompt).output().unwrap())
    }

    /// The host's own interface in pane `%0` of a private tmux, ready for a prompt.
    pub fn tui(&self, host: Host, width: u16, height: u16) -> Tmux<'_> {
        let tmux = Tmux::start(self, width, height, &tui_command(host));
        await_ready(&tmux, "%0", host);
        tmux
    }

    /// The id of the session that was recorded last.
    #[track_caller]
    pub fn session(&self) -> String {
        let list = self.json(&["list", "--json"]);
        list[0]["session"].as_str().expect("no session was recorded").to_owned()
    }
}

/// The body of a skill. A request holds it only if the skill is in the agent's context.
pub fn skill_text(name: &str) -> String {
    format!("These are the steps of {name}.")
}

/// The command line of a host's own interface.
pub fn tui_command(host: Host) -> Vec<&'static str> {
    host.driver().tui.to_vec()
}

/// Waits until the host in `pane` takes a prompt.
pub fn await_ready(tmux: &Tmux<'_>, pane: &str, host: Host) {
    tmux.sees(pane, host.driver().ready);
}

/// Types a prompt that fits on one line into the host in `pane`, and sends it.
pub fn submit(tmux: &Tmux<'_>, pane: &str, prompt: &str) {
    let shown = || tmux.screen(pane).matches(prompt.trim_end()).count();
    let before = shown();
    // As a paste: Codex takes the Enter after a burst of keys for a line break.
    tmux.types(pane, &format!("\x1b[200~{prompt}\x1b[201~"));
    eventually(|| tmux.screen(pane), |_| shown() > before);
    tmux.keys(pane, &["Enter"]);
}

/// How a user invokes a skill in a prompt.
pub fn typed(host: Host, skill: &str, args: &str) -> String {
    format!("{}{skill} {args}", host.driver().skill_prefix)
}

impl Deref for Rig {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}
