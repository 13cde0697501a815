//! What the model does, in no host's terms.

use std::path::PathBuf;

use serde_json::{Value, json};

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

/// A call with this text reports a full context, to a host that speaks the chat API.
pub const FULL_CONTEXT: &str = "the-context-is-full";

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
