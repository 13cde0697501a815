//! What the model does, in no host's terms, and the tool calls that this is on each host.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Host;

/// One thing that the model does. Paths are relative to the project.
#[derive(Clone, Debug)]
pub enum Step {
    Skill(String),
    Read(String),
    Write(String, String),
    Edit(String, String, String),
    Patch(String),
    Shell(String),
    Subagent(String),
    Reply(Reply),
}

/// One answer to one request.
#[derive(Clone, Debug)]
pub enum Reply {
    Text(String),
    Call(String, Value),
    /// Several calls in one response.
    Calls(Vec<(String, Value)>),
    Error(u16, String),
    Until(PathBuf),
}

/// Loads a skill that `Rig::add_skill` installed; on Codex, by reading its SKILL.md.
pub fn skill(name: &str) -> Step {
    Step::Skill(name.into())
}

pub fn read(path: &str) -> Step {
    Step::Read(path.into())
}

/// Creates a file with the host's editing tool.
pub fn write(path: &str, content: &str) -> Step {
    Step::Write(path.into(), content.into())
}

/// Replaces one whole line with the host's editing tool, reading the file first where it must.
pub fn edit(path: &str, old: &str, new: &str) -> Step {
    Step::Edit(path.into(), old.into(), new.into())
}

/// Applies a patch, given without its first and last line: on Codex, or opencode's `mock/gpt-5`.
pub fn patch(body: &str) -> Step {
    Step::Patch(format!("*** Begin Patch\n{body}*** End Patch\n"))
}

pub fn shell(command: &str) -> Step {
    Step::Shell(command.into())
}

/// Starts a subagent whose prompt is `marker`, and waits for it.
pub fn subagent(marker: &str) -> Step {
    Step::Subagent(marker.into())
}

/// On opencode: starts a subagent for each marker, all at once. The marker is its description too.
pub fn tasks(markers: &[&str]) -> Step {
    let input =
        |marker| json!({"description": marker, "prompt": marker, "subagent_type": "general"});
    Step::Reply(Reply::Calls(markers.iter().map(|it| ("task".into(), input(it))).collect()))
}

/// On opencode: a call that reports a full context, so that the host compacts it in mid-turn.
pub fn fill_context() -> Step {
    tool("glob", json!({"pattern": FULL_CONTEXT}))
}

pub(super) const FULL_CONTEXT: &str = "the-context-is-full";

/// Says this, which ends the turn.
pub fn say(text: &str) -> Step {
    Step::Reply(Reply::Text(text.into()))
}

/// Any call, as it is. On Codex a name may be `namespace.tool`, and a string is free-form input.
pub fn tool(name: &str, input: Value) -> Step {
    Step::Reply(Reply::Call(name.into(), input))
}

/// Fails this request and every later one of the script.
pub fn http_error(status: u16, message: &str) -> Step {
    Step::Reply(Reply::Error(status, message.into()))
}

/// Holds the next step back until this file exists, or the rig is dropped.
pub fn until(path: &str) -> Step {
    Step::Reply(Reply::Until(path.into()))
}

/// The host that is asking.
pub(super) struct Asker<'a> {
    pub host: Host,
    /// Codex's code mode, in which tools are called from JavaScript.
    pub code_mode: bool,
    pub project: &'a Path,
}

impl Asker<'_> {
    pub fn replies(&self, step: Step) -> Vec<Reply> {
        let calls = match (step, self.host) {
            (Step::Reply(reply), _) => return vec![reply],
            (step, Host::Claude) => self.claude(step),
            (step, Host::Codex) => self.codex(step),
            (step, Host::Opencode) => self.opencode(step),
        };
        calls.into_iter().map(|(name, input)| Reply::Call(name.into(), input)).collect()
    }

    fn claude(&self, step: Step) -> Vec<(&'static str, Value)> {
        let file = |path: &str| self.project.join(path);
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

    fn codex(&self, step: Step) -> Vec<(&'static str, Value)> {
        let call = |tool: &'static str, input: Value| match self.code_mode {
            true => vec![("exec", json!(format!("text(await tools.{tool}({input}));")))],
            false => vec![(tool, input)],
        };
        match step {
            Step::Skill(name) => self.codex(read(&format!("~/.agents/skills/{name}/SKILL.md"))),
            Step::Read(path) => self.codex(shell(&format!("cat {path}"))),
            Step::Write(path, content) => {
                let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
                self.codex(patch(&format!("*** Add File: {path}\n{lines}")))
            }
            Step::Edit(path, old, new) => {
                self.codex(patch(&format!("*** Update File: {path}\n@@\n-{old}\n+{new}\n")))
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

    fn opencode(&self, step: Step) -> Vec<(&'static str, Value)> {
        let file = |path: &str| self.project.join(path);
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
}
