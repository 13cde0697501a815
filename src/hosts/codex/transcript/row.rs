//! A row of a Codex rollout, in any of its formats, and the tool calls that the older ones hold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use memchr::{memchr, memmem};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use similar::TextDiff;

use crate::action::FileEdit;
use crate::commands::adds_inline_test;
use crate::event::{Change, Millis};
use crate::hosts::shared::{lines, patch};
use crate::shell::options::listed;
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

/// A row's kind and its ordinal are within this many bytes of its start.
const HEAD: usize = 512;

/// The `type` of the row's item, else of its payload, else its own, without parsing the row.
/// `None` if the row is not laid out as Codex writes it.
pub fn kind(row: &[u8]) -> Option<&str> {
    let head = &row[..row.len().min(HEAD)];
    let type_in = |key: &str| {
        let object = after(head, key)?.strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"{")?;
        lines::value(object.trim_ascii_start().strip_prefix(b"\"type\"")?)
    };
    let kind = match lines::value(after(head, "\"type\"")?)? {
        b"event_msg" | b"response_item" => match type_in("\"payload\"")? {
            b"item_completed" => type_in("\"item\"")?,
            kind => kind,
        },
        kind => {
            let kind = str::from_utf8(kind).ok()?;
            let is_bare = after(head, "\"payload\"").is_none();
            return (is_bare || is_known(kind)).then_some(kind);
        }
    };
    str::from_utf8(kind).ok()
}

/// Whether Codex is known to write rows of this outermost `type`.
pub fn is_known(kind: &str) -> bool {
    const KINDS: &str = "event_msg response_item token_usage_record world_state turn_context \
        session_meta compacted inter_agent_communication inter_agent_communication_metadata \
        dynamic_tools_updated security_risk_score realtime_item id_allocation retained_context";
    listed(KINDS, kind)
}

/// Whether a row of this [`kind`] may be about a turn, a prompt, a skill or the context.
pub fn is_relevant(kind: &str, row: &[u8]) -> bool {
    match kind {
        "message" => after(&row[..row.len().min(HEAD)], "\"user\"").is_some(),
        "turn_context" | "task_started" | "task_complete" | "turn_aborted" | "user_message"
        | "UserMessage" | "compacted" | "thread_rolled_back" | "HookPrompt"
        | "retained_context" => true,
        _ => false,
    }
}

pub fn ordinal(row: &[u8]) -> Option<u64> {
    let rest = after(&row[..row.len().min(HEAD / 4)], "\"ordinal\"")?.strip_prefix(b":")?;
    str::from_utf8(&rest[..memchr(b',', rest)?]).ok()?.trim().parse().ok()
}

/// The first string with this quoted key, undecoded.
pub fn string<'r>(row: &'r [u8], key: &str) -> Option<&'r [u8]> {
    lines::value(after(row, key)?)
}

/// The call's id, if the row reports a patch.
pub fn patch_id(row: &[u8]) -> Option<&str> {
    let key = match kind(row)? {
        "FileChange" => "\"id\"",
        "patch_apply_end" => "\"call_id\"",
        _ => return None,
    };
    str::from_utf8(string(row, key)?).ok()
}

fn after<'r>(row: &'r [u8], key: &str) -> Option<&'r [u8]> {
    Some(row[memmem::find(row, key.as_bytes())? + key.len()..].trim_ascii_start())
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
        let pieces = self.content.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let pieces: Vec<Piece> = pieces.unwrap_or_default();
        pieces.into_iter().map(|piece| piece.text).filter(|text| !text.is_empty()).collect()
    }

    /// The files of a patch that Codex applied. `None` if the item does not list them.
    pub fn edits(&self) -> Option<Vec<FileEdit>> {
        let edit = |(path, file): (&String, &FileChange<'_>)| {
            let lines = file.content.as_ref().map(|content| content.lines().count() as u32);
            let mut edit = match &*file.r#type {
                "add" => patch::created(lines),
                "delete" => FileEdit { change: Some(Change::Delete), ..FileEdit::default() },
                _ => FileEdit { change: Some(Change::Modify), ..FileEdit::default() },
            };
            edit.path = path.into();
            let is_new = edit.change == Some(Change::Create);
            if let Some(content) = file.content.as_ref().filter(|_| is_new) {
                edit.adds_test = adds_inline_test(content.lines());
                edit.lines.added = content.to_string();
            }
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
        let whole = |old, new| TextDiff::from_lines(old, new).unified_diff().to_string();
        match (&*file.r#type, file.content.as_deref()) {
            ("add", content) => Some(whole("", content?)),
            ("delete", content) => Some(whole(content?, "")),
            _ => Some(file.unified_diff[file.unified_diff.find("@@")?..].into()),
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
