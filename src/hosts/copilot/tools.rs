//! What Copilot's tools do, read from their arguments and the text of their results.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::shell;
use crate::action::{Action, Call, FileEdit, Intent, Outcome};
use crate::event::Change;
use crate::handwritten::read_typed;
use crate::hosts::shared::json::arguments;
use crate::hosts::shared::patch;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Args<'a> {
    skill: Text<'a>,
    path: Text<'a>,
    /// One path, or a list.
    paths: Option<&'a RawValue>,
    file_text: Text<'a>,
    old_str: Text<'a>,
    new_str: Text<'a>,
    command: Text<'a>,
}

/// Tools that change no file and run no command. `sql` works on the session's own database.
const HARMLESS: &[&str] = &[
    "read_bash",
    "stop_bash",
    "list_bash",
    "read_agent",
    "write_agent",
    "list_agents",
    "ask_user",
    "exit_plan_mode",
    "task_complete",
    "report_intent",
    "update_todo",
    "sql",
    "session_store_sql",
    "fetch_copilot_cli_documentation",
    "web_fetch",
    "web_search",
];

/// A call of a tool, by Copilot's own name for it. If it has just succeeded, `ran_in` is its
/// directory, and an edit is looked up in its file.
pub fn call(tool: &str, args: Option<&RawValue>, ran_in: Option<&Path>) -> Result<Call> {
    let read = || arguments::<Args>(tool, args);
    let intent = match tool {
        "skill" => Intent::Skill { name: read()?.skill.to_string(), args: String::new() },
        "create" | "edit" => {
            let Args { path, file_text, old_str, new_str, .. } = read()?;
            let path = path.present();
            let path = path.with_context(|| format!("the arguments of {tool} name no file"))?;
            let edit = if tool == "create" {
                // The tool refuses a file that exists.
                patch::created_with(&file_text)
            } else {
                let now = ran_in.and_then(|dir| read_typed(&dir.join(&path)).ok()?);
                replaced(&old_str, &new_str, &now.unwrap_or_default())
            };
            Intent::Edit(vec![FileEdit { path: path.into(), ..edit }])
        }
        "apply_patch" => {
            let text: Text = arguments(tool, args)?;
            let applied = ran_in.map(|dir| patch::applied_edits(&text, dir));
            Intent::Edit(applied.unwrap_or_else(|| patch::edits(&text)))
        }
        "bash" => Intent::Shell { command: read()?.command.to_string(), background: false },
        "view" | "grep" | "rg" | "glob" => Intent::Read(read()?.searched(tool)?),
        "task" => Intent::Agent { launched: None },
        _ if HARMLESS.contains(&tool) => Intent::Harmless,
        _ => Intent::Unknown,
    };
    Ok(Call { id: None, tool: tool.into(), intent })
}

impl Args<'_> {
    fn searched(&self, tool: &str) -> Result<Vec<PathBuf>> {
        let mut paths: Vec<PathBuf> = match self.paths.map(RawValue::get) {
            Some(list) if list.starts_with('[') => arguments(tool, self.paths)?,
            Some(_) => vec![arguments(tool, self.paths)?],
            None => Vec::new(),
        };
        paths.extend(self.path.present().map(PathBuf::from));
        Ok(if paths.is_empty() { vec![".".into()] } else { paths })
    }
}

/// `old` and `new` may start and end within a line. The whole lines are known only if `new` is in
/// the file's text `now` exactly once.
fn replaced(old: &str, new: &str, now: &str) -> FileEdit {
    let place = now.split_once(new).filter(|(_, after)| !new.is_empty() && !after.contains(new));
    let (before, after) = place.unwrap_or(("", "\n"));
    let start = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
    let end = after.split_inclusive('\n').next().unwrap_or_default();
    let [old, new] = [old, new].map(|text| [start, text, end].concat());
    let mut edit = FileEdit { change: Some(Change::Modify), ..FileEdit::default() };
    patch::measure(&mut edit, &patch::diff(&old, &new));
    let above = place.map(|_| before.matches('\n').count() as u32);
    edit.line = edit.line.zip(above).map(|(line, above)| line + above);
    if place.is_none() {
        edit.lines = Default::default();
    }
    edit
}

/// The end of a call that succeeded with this text, and what else that tells.
pub fn succeeded(mut call: Call, text: &str) -> Vec<Action> {
    let more = match (&mut call.intent, &*call.tool) {
        (Intent::Shell { command, background }, _) => {
            let finished = shell::ending(command, text);
            *background = finished.exit == shell::STILL_RUNNING;
            Some(Action::Finished(finished))
        }
        (_, "read_bash" | "stop_bash") => Some(Action::Finished(shell::ending("", text))),
        (Intent::Agent { launched }, _) => {
            let id = text.strip_prefix("Agent started in background with agent_id: ");
            *launched = id.and_then(|id| id.split_once('.')).map(|(id, _)| id.into());
            None
        }
        (Intent::Read(files), "view") => Some(Action::Viewed(None, files.clone())),
        (_, "ask_user") => text.starts_with("User responded").then_some(Action::Answered(None)),
        _ => None,
    };
    [Action::After(call, Outcome::ran(true))].into_iter().chain(more).collect()
}
