//! What opencode's tools do, read from their arguments and metadata.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::{Action, Call, FileEdit, Intent, Started};
use crate::event::{Change, is_unique_id};
use crate::hosts::shared::patch;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Args<'a> {
    name: Text<'a>,
    file_path: Text<'a>,
    path: Text<'a>,
    content: Text<'a>,
    old_string: Option<Text<'a>>,
    patch_text: Text<'a>,
    command: Text<'a>,
    workdir: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Metadata<'a> {
    diff: Text<'a>,
    exists: Option<bool>,
    files: Vec<Patched<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Patched<'a> {
    file_path: Text<'a>,
    r#type: Text<'a>,
    move_path: Text<'a>,
    patch: Text<'a>,
}

/// The beginnings of the error texts for a call that was not allowed to run. The first, which is
/// the user's own refusal, also ends the turn.
pub const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];

/// Tools that change no file and run no command. `invalid` answers a call that was malformed.
/// `execute` runs a script that can only call MCP tools, and each of those calls is judged itself.
const HARMLESS: &[&str] = &[
    "execute",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
    "StructuredOutput",
    "todowrite",
    "todoread",
    "question",
    "plan_enter",
    "plan_exit",
    "webfetch",
    "websearch",
    "codesearch",
    "lsp",
    "invalid",
];

fn read<'a>(tool: &str, args: Option<&'a RawValue>) -> Result<Args<'a>> {
    serde_json::from_str(args.map_or("{}", RawValue::get))
        .with_context(|| format!("the arguments of {tool} are not valid"))
}

/// Some models number their calls from 1 in each response, so such an id is joined to the
/// response's own.
pub fn call_id(id: &str, response: &str) -> Option<String> {
    match () {
        () if id.is_empty() => None,
        () if response.is_empty() || is_unique_id(id) => Some(id.into()),
        () => Some(format!("{id}@{response}")),
    }
}

/// The start of a subagent, whose session has the title `DESCRIPTION (@NAME subagent)`.
pub fn subagent(title: &str, parent: &str, root: &str) -> Action {
    let named = title.strip_suffix(" subagent)").and_then(|title| title.rsplit_once(" (@"));
    let description = named.map_or(title, |(description, _)| description);
    Action::AgentStart(Started {
        parent: Some(parent.to_owned()).filter(|parent| !parent.is_empty() && parent != root),
        description: Some(description.to_owned()).filter(|text| !text.is_empty()),
        ..Started::default()
    })
}

/// Whether a call of the read tool asks for all of a file that has this many lines.
pub fn reads_all(lines: usize, args: Option<&RawValue>) -> bool {
    #[derive(Deserialize)]
    struct Range {
        offset: Option<usize>,
        limit: Option<usize>,
    }
    serde_json::from_str(args.map_or("{}", RawValue::get)).is_ok_and(|Range { offset, limit }| {
        offset.unwrap_or(1) <= 1 && limit.is_none_or(|limit| limit >= lines)
    })
}

pub fn call(tool: &str, id: Option<String>, args: Option<&RawValue>) -> Result<Call> {
    let intent = match tool {
        "skill" => Intent::Skill { name: read(tool, args)?.name.to_string(), args: String::new() },
        "edit" | "write" | "multiedit" => {
            let Args { file_path, content, old_string, .. } = read(tool, args)?;
            let path = file_path.present();
            let path = path.with_context(|| format!("the arguments of {tool} name no file"))?;
            // A write, or an edit with no old text, counts as a new file until `complete` corrects
            // that.
            let edit = match old_string {
                _ if tool == "write" => patch::created(Some(content.lines().count() as u32)),
                Some(old) if old.is_empty() => patch::created(None),
                _ => FileEdit { change: Some(Change::Modify), ..FileEdit::default() },
            };
            Intent::Edit(vec![FileEdit { path: path.into(), ..edit }])
        }
        "patch" | "apply_patch" => Intent::Edit(patch::edits(&read(tool, args)?.patch_text)),
        "bash" => {
            Intent::Shell { command: read(tool, args)?.command.to_string(), background: false }
        }
        "read" | "grep" | "glob" | "list" => {
            let Args { file_path, path, .. } = read(tool, args)?;
            let path = file_path.present().or(path.present());
            Intent::Read(vec![path.unwrap_or_else(|| ".".into()).into()])
        }
        "task" => Intent::Agent { launched: None },
        _ if HARMLESS.contains(&tool) => Intent::Harmless,
        _ => Intent::Unknown,
    };
    Ok(Call { id, tool: tool.into(), intent })
}

/// Where a shell call runs: absolute, or relative to the session's directory.
pub fn workdir(call: &Call, args: Option<&RawValue>) -> Option<PathBuf> {
    let is_shell = matches!(call.intent, Intent::Shell { .. });
    is_shell.then(|| read(&call.tool, args).ok()?.workdir.present())?.map(PathBuf::from)
}

/// Adds what the metadata of a call that succeeded tells.
pub fn complete(call: &mut Call, metadata: Option<&RawValue>) {
    let Intent::Edit(edits) = &mut call.intent else { return };
    // If the metadata has an unexpected shape, the event is still recorded, without the details.
    let metadata = metadata.and_then(|metadata| serde_json::from_str(metadata.get()).ok());
    let Metadata { diff, exists, files } = metadata.unwrap_or_default();
    if !files.is_empty() && files.iter().all(|file| !file.file_path.is_empty()) {
        *edits = files.iter().flat_map(patched).collect();
    } else if let [edit] = &mut edits[..] {
        if exists == Some(true) {
            let path = std::mem::take(&mut edit.path);
            *edit = FileEdit { path, change: Some(Change::Modify), ..FileEdit::default() };
        }
        patch::measure(edit, &diff);
    }
}

fn patched(file: &Patched<'_>) -> Vec<FileEdit> {
    let change = Some(match &*file.r#type {
        "add" => Change::Create,
        "delete" => Change::Delete,
        _ => Change::Modify,
    });
    let mut edit =
        FileEdit { path: PathBuf::from(&*file.file_path), change, ..FileEdit::default() };
    // The diff is counted, because opencode's `deletions` is one too high for a deleted file.
    patch::measure(&mut edit, &file.patch);
    patch::moved(edit, file.move_path.present().as_deref())
}
