//! A row of a Codex rollout, in any of its formats, and the tool calls that the older ones hold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::action::FileEdit;
use crate::event::{Change, Millis};
use crate::hosts::shared::{lines, patch};
use crate::text::Text;

pub const PATCH_START: &str = "*** Begin Patch";

/// A row, a row's payload, or a payload's item. One type reads all three, because their fields mean
/// the same. In the oldest rollouts, each row is a payload with nothing around it.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Node<'a> {
    pub r#type: Text<'a>,
    pub timestamp: Text<'a>,
    pub completed_at_ms: Option<Millis>,
    pub payload: Option<Box<Node<'a>>>,
    pub item: Option<Box<Node<'a>>>,
    pub id: Text<'a>,
    pub session_id: Text<'a>,
    pub call_id: Text<'a>,
    pub turn_id: Text<'a>,
    pub root_turn_id: Text<'a>,
    pub cwd: Text<'a>,
    pub git: Option<Value>,
    pub source: Option<Value>,
    pub role: Text<'a>,
    pub message: Text<'a>,
    pub content: Option<&'a RawValue>,
    pub name: Text<'a>,
    pub status: Text<'a>,
    pub success: Option<bool>,
    pub exit_code: Option<i64>,
    pub command: Option<Value>,
    pub action: Option<Value>,
    pub input: Text<'a>,
    pub arguments: Text<'a>,
    pub output: Option<&'a RawValue>,
    changes: Option<BTreeMap<String, FileChange<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct FileChange<'a> {
    r#type: Text<'a>,
    content: Option<Text<'a>>,
    unified_diff: Text<'a>,
    move_path: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Piece<'a> {
    text: Text<'a>,
}

/// Whether a row may be about the session, a turn, a prompt, a patch or a skill. Most are not.
pub fn is_relevant<'o>(row: &[u8], mut open: impl Iterator<Item = &'o str>) -> bool {
    const HEAD: usize = 512;
    const KINDS: [&str; 8] = [
        "\"session_meta\"",
        "\"turn_context\"",
        "\"task_started\"",
        "\"user\"",
        "\"user_message\"",
        "\"UserMessage\"",
        "\"FileChange\"",
        "\"patch_apply_end\"",
    ];
    let head = lines::text(&row[..row.len().min(HEAD)]);
    let has = |text: &str| memmem::find(row, text.as_bytes()).is_some();
    let is_call = head.contains("_call\"") || head.contains("\"CommandExecution\"");
    KINDS.iter().any(|kind| head.contains(kind))
        || (is_call && (has("SKILL.md") || has(PATCH_START)))
        || (head.contains("_call_output\"") && open.any(has))
}

impl<'a> Node<'a> {
    /// A message's texts.
    pub fn texts(&self) -> Vec<Text<'a>> {
        let pieces = self.content.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let pieces: Vec<Piece> = pieces.unwrap_or_default();
        pieces.into_iter().map(|piece| piece.text).filter(|text| !text.is_empty()).collect()
    }

    /// The files of a patch that Codex applied.
    pub fn edits(&self) -> Vec<FileEdit> {
        let edit = |(path, file): (&String, &FileChange<'_>)| {
            let lines = file.content.as_ref().map(|content| content.lines().count() as u32);
            let mut edit = match &*file.r#type {
                "add" => patch::created(lines),
                "delete" => FileEdit { change: Some(Change::Delete), ..FileEdit::default() },
                _ => FileEdit { change: Some(Change::Modify), ..FileEdit::default() },
            };
            edit.path = path.into();
            patch::measure(&mut edit, &file.unified_diff);
            patch::moved(edit, file.move_path.present().as_deref())
        };
        self.changes.iter().flatten().flat_map(edit).collect()
    }

    /// The patch or command that the model sent, and the directory that it named.
    pub fn request(&self) -> Option<(String, PathBuf)> {
        let arguments = serde_json::from_str(&self.arguments).ok().or_else(|| self.action.clone());
        let arguments: Value = arguments.unwrap_or_default();
        let text = match &*self.name {
            "apply_patch" => self.input.present().or_else(|| script(&arguments["input"])),
            "" | "shell" | "shell_command" | "container.exec" => script(&arguments["command"]),
            "exec_command" => script(&arguments["cmd"]),
            _ => None,
        };
        let dir = arguments["workdir"].as_str().or(arguments["working_directory"].as_str());
        Some((text?, dir.unwrap_or_default().into()))
    }

    /// Whether a call's output says that it succeeded, and whether it says that a patch did.
    pub fn successes(&self) -> (bool, bool) {
        let output = self.output.and_then(|raw| serde_json::from_str::<Value>(raw.get()).ok());
        let output = output.unwrap_or_default();
        let text = output.as_str().or(output["content"].as_str()).unwrap_or_default();
        let inner: Value = serde_json::from_str(text).unwrap_or_default();
        let head = text.split("\nOutput:").next().unwrap_or_default();
        let zero = |line: &str| matches!(line, "Exit code: 0" | "Process exited with code 0");
        let ok = inner["metadata"]["exit_code"] == 0 || head.lines().any(zero);
        (ok, text.contains("Success. Updated the following files"))
    }
}

/// A command as shell text. Codex stores it either as text or as a list of arguments.
pub fn script(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(Into::into) };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [_, "-c" | "-lc", script] | ["apply_patch" | "applypatch", script] => Some(script.into()),
        _ => shlex::try_join(words).ok(),
    }
}
