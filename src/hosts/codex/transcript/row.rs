//! A row of a Codex rollout, in any of its formats, and the tool calls that the older ones hold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::action::FileEdit;
use crate::event::{Change, Millis};
use crate::hosts::shared::json::or_default;
use crate::hosts::shared::patch;
use crate::text::Text;

pub const PATCH_START: &str = "*** Begin Patch";

/// A row, a row's payload, or a payload's item. One type reads all three, because their fields mean
/// the same. In the oldest rollouts, each row is a payload with nothing around it.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Node<'a> {
    pub r#type: Text<'a>,
    pub timestamp: Text<'a>,
    pub started_at_ms: Option<Millis>,
    pub completed_at_ms: Option<Millis>,
    pub payload: Option<Box<Node<'a>>>,
    pub item: Option<Box<Node<'a>>>,
    pub id: Text<'a>,
    pub call_id: Text<'a>,
    pub turn_id: Text<'a>,
    pub root_turn_id: Text<'a>,
    pub cwd: Text<'a>,
    pub last_agent_message: Text<'a>,
    pub window_id: Text<'a>,
    /// The items that a compaction left in the context.
    pub replacement_history: Option<Vec<&'a RawValue>>,
    pub num_turns: Option<u32>,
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
    pub aggregated_output: Option<&'a RawValue>,
    pub source: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
    parsed_cmd: Option<Vec<Piece<'a>>>,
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
    r#type: Text<'a>,
    text: Text<'a>,
}

/// What the model asked for in a call.
pub enum Request {
    /// A patch or a command, and its directory.
    Direct(String, PathBuf),
    /// More output of the running command with this number.
    Poll(i64),
    /// JavaScript that calls tools, in Codex's code mode.
    Script(String),
}

/// The threads of the subagents that an item says were started.
pub fn spawned(row: &[u8]) -> Vec<String> {
    let row: Value = serde_json::from_slice(row).unwrap_or_default();
    let item = &row["payload"]["item"];
    let threads = match item["receiver_thread_ids"].as_array() {
        Some(threads) if item["tool"] == "spawn_agent" => threads,
        _ if item["kind"] == "started" => std::slice::from_ref(&item["agent_thread_id"]),
        _ => &[],
    };
    threads.iter().filter_map(|id| id.as_str().map(Into::into)).collect()
}

impl<'a> Node<'a> {
    /// A message's texts.
    pub fn texts(&self) -> Vec<Text<'a>> {
        let pieces: Vec<Piece> = or_default(self.content);
        pieces.into_iter().map(|piece| piece.text).filter(|text| !text.is_empty()).collect()
    }

    /// The files of a patch that Codex applied. `None` if the item does not list them.
    pub fn edits(&self) -> Option<Vec<FileEdit>> {
        let edit = |(path, file): (&String, &FileChange<'_>)| {
            let mut edit = match &*file.r#type {
                "add" => file.content.as_deref().map_or(patch::created(None), patch::created_with),
                "delete" => FileEdit { change: Some(Change::Delete), ..FileEdit::default() },
                _ => FileEdit { change: Some(Change::Modify), ..FileEdit::default() },
            };
            edit.path = path.into();
            patch::measure(&mut edit, &file.unified_diff);
            patch::moved(edit, file.move_path.present().as_deref())
        };
        Some(self.changes.as_ref()?.iter().flat_map(edit).collect())
    }

    /// What a patch did to the file that is `wanted`, as a unified diff.
    pub fn diff(&self, wanted: impl Fn(&str) -> bool) -> Option<String> {
        let (_, file) = self.changes.as_ref()?.iter().find(|(path, file)| {
            wanted(if file.move_path.is_empty() { path } else { &file.move_path })
        })?;

        match (&*file.r#type, file.content.as_deref()) {
            ("add", content) => Some(patch::diff("", content?)),
            ("delete", content) => Some(patch::diff(content?, "")),
            _ => patch::hunks(&file.unified_diff).map(Into::into),
        }
    }

    /// Whether Codex took each part of a command for reading, listing or searching.
    pub fn only_reads(&self) -> bool {
        let reads = |part: &Piece<'_>| matches!(&*part.r#type, "read" | "list_files" | "search");
        self.parsed_cmd.as_ref().is_some_and(|parts| !parts.is_empty() && parts.iter().all(reads))
    }

    /// `None` for a call of any other tool.
    pub fn request(&self) -> Option<Request> {
        let arguments = serde_json::from_str(&self.arguments).ok().or_else(|| self.action.clone());
        let arguments: Value = arguments.unwrap_or_default();
        let text = match &*self.name {
            "exec" => return self.input.present().map(Request::Script),
            "write_stdin" => return arguments["session_id"].as_i64().map(Request::Poll),
            "apply_patch" => self.input.present().or_else(|| script(&arguments["input"])),
            "" | "shell" | "shell_command" | "container.exec" => script(&arguments["command"]),
            "exec_command" => script(&arguments["cmd"]),
            _ => None,
        };
        let dir = arguments["workdir"].as_str().or(arguments["working_directory"].as_str());
        Some(Request::Direct(text?, dir.unwrap_or_default().into()))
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
