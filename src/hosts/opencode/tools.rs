//! What opencode's tools do, read from their arguments and metadata.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::{Action, Call, FileEdit, Intent, Started};
use crate::event::Change;
use crate::hosts::shared::json::{arguments, or_default};

use crate::handwritten::read_typed;
use crate::hosts::shared::patch;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Args<'a> {
    name: Text<'a>,
    id: Text<'a>,
    file_path: Text<'a>,
    path: Text<'a>,
    content: Text<'a>,
    old_string: Option<Text<'a>>,
    new_string: Text<'a>,
    patch_text: Text<'a>,
    command: Text<'a>,
    workdir: Text<'a>,
}

impl Args<'_> {
    /// opencode 1 calls it `filePath`, and opencode 2 `path`.
    fn file(&self) -> Option<String> {
        self.file_path.present().or(self.path.present())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Metadata<'a> {
    /// The name that a skill declares.
    name: Text<'a>,
    /// Of a command: `running` if it goes on in the background.
    status: Text<'a>,
    diff: Text<'a>,
    exists: Option<bool>,
    files: Vec<Patched<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Patched<'a> {
    file_path: Text<'a>,
    /// opencode 2 gives only this path, which is relative. For a move it is the new one.
    file: Text<'a>,
    r#type: Text<'a>,
    move_path: Text<'a>,
    patch: Text<'a>,
}

/// The beginnings of the error texts for a call that was not allowed to run.
pub const REFUSALS: [&str; 3] =
    ["The user rejected permission", "The user has specified a rule", "The user declined"];

/// The beginnings of those errors of a call after which opencode does not go on.
pub const ENDINGS: [&str; 2] =
    ["The user rejected permission to use this specific tool call.", "The user dismissed"];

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
    "opencode_list_mcp_resources",
    "opencode_read_mcp_resource",
    "opencode_models",
    "opencode_session_move",
    "opencode_session_rename",
    "opencode_worktree_list",
];

/// opencode 2 calls its tool `shell`, and takes `bash` for it too.
pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "shell")
}

fn read<'a>(tool: &str, args: Option<&'a RawValue>) -> Result<Args<'a>> {
    arguments(tool, args)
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

/// A session has a made-up title until the model has given it one.
pub fn title(title: &str) -> Option<Action> {
    let is_real = !title.is_empty() && !title.starts_with("New session - ");
    is_real.then(|| Action::Titled(title.into()))
}

/// Whether a call of the read tool asks for all of a file that has this many lines.
pub fn reads_all(lines: usize, args: Option<&RawValue>) -> bool {
    #[derive(Deserialize)]
    struct Range {
        offset: Option<usize>,
        limit: Option<usize>,
    }
    arguments("read", args).is_ok_and(|Range { offset, limit }| {
        offset.unwrap_or(1) <= 1 && limit.is_none_or(|limit| limit >= lines)
    })
}

pub fn call(tool: &str, id: Option<String>, args: Option<&RawValue>) -> Result<Call> {
    let intent = match tool {
        "skill" => {
            let Args { name, id, .. } = read(tool, args)?;
            Intent::Skill { name: name.present().unwrap_or(id.to_string()), args: String::new() }
        }
        "edit" | "write" | "multiedit" => {
            let args = read(tool, args)?;
            let path = args.file();
            let path = path.with_context(|| format!("the arguments of {tool} name no file"))?;
            let Args { content, old_string, new_string, .. } = args;
            let new = content.lines().chain(new_string.lines());
            let adds_test = patch::adds_test(old_string.iter().flat_map(|old| old.lines()), new);
            // A write, or an edit with no old text, counts as a new file until `complete` corrects
            // that.
            let mut edit = match old_string {
                _ if tool == "write" => patch::created(Some(content.lines().count() as u32)),
                Some(old) if old.is_empty() => patch::created(None),
                _ => FileEdit { change: Some(Change::Modify), ..FileEdit::default() },
            };
            edit.lines.added = content.to_string();
            Intent::Edit(vec![FileEdit { path: path.into(), adds_test, ..edit }])
        }
        "patch" | "apply_patch" => Intent::Edit(patch::edits(&read(tool, args)?.patch_text)),
        _ if is_shell(tool) => {
            Intent::Shell { command: read(tool, args)?.command.to_string(), background: false }
        }
        "read" | "grep" | "glob" | "list" => {
            Intent::Read(vec![read(tool, args)?.file().unwrap_or_else(|| ".".into()).into()])
        }
        "task" | "subagent" => Intent::Agent { launched: None },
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

/// Adds what the metadata of a call that succeeded in `dir` tells.
pub fn complete(call: &mut Call, metadata: Option<&RawValue>, dir: &Path) {
    let Metadata { name: declared, status, diff, exists, files } = or_default(metadata);
    let edits = match &mut call.intent {
        Intent::Edit(edits) => edits,
        Intent::Shell { background, .. } => return *background = &*status == "running",
        Intent::Skill { name, .. } if !declared.is_empty() => return *name = declared.to_string(),
        _ => return,
    };
    if !files.is_empty() && files.iter().all(|file| !file.file_path.is_empty()) {
        *edits = files.iter().flat_map(patched).collect();
    } else if let ([edit], [] | [_]) = (&mut edits[..], &files[..]) {
        if exists == Some(true) {
            let path = std::mem::take(&mut edit.path);
            *edit = FileEdit { path, change: Some(Change::Modify), ..FileEdit::default() };
        }
        patch::measure(edit, files.first().map_or(&diff, |file| &file.patch));
    } else {
        for edit in edits {
            let path = dir.join(&edit.path);
            let mut own = files.iter().filter(|file| dir.join(&*file.file) == path);
            // For a file that a patch changes twice, the patch's own counts are the whole.
            if let (Some(file), None) = (own.next(), own.next()) {
                patch::measure(edit, &file.patch);
            }
        }
    }
}

/// A write that is about to replace a file adds a test only if the file has fewer.
pub fn compare_with_file(call: &mut Call, args: Option<&RawValue>, dir: &Path) {
    if let (Intent::Edit(edits), "write") = (&mut call.intent, &*call.tool)
        && let [edit @ FileEdit { adds_test: true, .. }] = &mut edits[..]
        && let (Ok(Some(old)), Ok(args)) = (read_typed(&dir.join(&edit.path)), read("write", args))
    {
        edit.adds_test = patch::adds_test(old.lines(), args.content.lines());
    }
}

/// Each file that a call changed, with its diff from the first `@@` on. opencode keeps none for a
/// write that replaced a file.
pub fn diffs(
    tool: &str,
    args: Option<&RawValue>,
    metadata: Option<&RawValue>,
) -> Vec<(String, String)> {
    let args = read(tool, args).unwrap_or_default();
    let (file_path, content) = (Text::from(args.file()), args.content);
    let Metadata { diff, exists, files, .. } = or_default(metadata);
    if tool == "write" && exists == Some(false) {
        let added: String = content.lines().flat_map(|line| ["+", line, "\n"]).collect();
        let header = format!("@@ -0,0 +1,{} @@\n", content.lines().count());
        return vec![(file_path.to_string(), header + &added)];
    }
    let patched = files.iter().map(|file| {
        let mut paths = [&file.move_path, &file.file_path].into_iter();
        (paths.find(|path| !path.is_empty()).unwrap_or(&file.file), &file.patch)
    });
    let hunks = |(file, diff): (&Text<'_>, &Text<'_>)| {
        Some((file.present()?, patch::hunks(diff)?.to_owned()))
    };
    patched.chain([(&file_path, &diff)]).filter_map(hunks).collect()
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
