//! What Pi's tools do, read from their arguments and results.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::rows::{Block, Message};
use crate::action::{Action, Call, FileEdit, Finished, Intent, Outcome};
use crate::commands::Exit;
use crate::event::{Change, Millis};
use crate::hosts::shared::calls::{call_id, only_reads, saved};
use crate::hosts::shared::json::{arguments, or_default};
use crate::hosts::shared::patch;
use crate::settings::expand_tilde;
use crate::text::Text;

/// `codemode` runs a script that can only call other tools, and each of those calls is judged itself.
const HARMLESS: &[&str] = &[
    "codemode",
    "tool_search",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
];

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Arguments<'a> {
    path: Text<'a>,
    content: Text<'a>,
    command: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Replacements<'a> {
    edits: Vec<Replacements<'a>>,
    old_text: Text<'a>,
    new_text: Text<'a>,
}

/// One call, and what is known around it.
pub struct Tool<'t> {
    pub block: &'t Block<'t>,
    /// When the response that made the call began.
    pub response: Option<Millis>,
    /// The text of the file that a write replaces. Only a hook knows it.
    pub previous: Option<&'t str>,
    pub cwd: &'t Path,
    pub home: &'t Path,
}

impl Tool<'_> {
    fn arguments(&self) -> Result<Arguments<'_>> {
        arguments(&self.block.name, self.block.arguments.as_deref())
    }

    /// The file that Pi takes a path to mean. It removes `..` before it follows any link.
    fn file(&self, path: &str) -> PathBuf {
        let url = path.strip_prefix("file://").map(|url| url.trim_start_matches("localhost"));
        let path = url.map_or(path.into(), |url| percent_decode_str(url).decode_utf8_lossy());
        let mut file = PathBuf::new();
        for part in self.cwd.join(expand_tilde(Path::new(&*path), self.home)).components() {
            if part == Component::ParentDir { _ = file.pop() } else { file.push(part) }
        }
        file
    }

    /// The call as it is before it runs.
    pub fn call(&self) -> Result<Call> {
        let tool = &*self.block.name;
        let intent = match tool {
            "edit" | "write" => {
                let Arguments { path, content, .. } = self.arguments()?;
                let path = path.present().with_context(|| format!("{tool} names no file"))?;
                let all: Replacements = or_default(self.block.arguments.as_deref());
                let old = all.edits.iter().flat_map(|edit| edit.old_text.lines());
                let new = all.edits.iter().flat_map(|edit| edit.new_text.lines());
                let adds_test = patch::adds_test(
                    old.chain(self.previous.unwrap_or_default().lines()),
                    new.chain(content.lines()),
                );
                let edit = FileEdit { path: self.file(&path), adds_test, ..FileEdit::default() };
                Intent::Edit(vec![edit])
            }
            "bash" => {
                Intent::Shell { command: self.arguments()?.command.to_string(), background: false }
            }
            // We cannot read PowerShell, so its command counts as one that is not known.
            "powershell" => Intent::Shell { command: String::new(), background: false },
            "read" | "grep" | "find" | "ls" => {
                Intent::Read(vec![self.file(&self.arguments()?.path)])
            }
            _ if HARMLESS.contains(&tool) => Intent::Harmless,
            _ => Intent::Unknown,
        };
        let response = self.response.map(|time| time.to_string()).unwrap_or_default();
        Ok(Call { id: call_id(&self.block.id, &response), tool: tool.into(), intent })
    }

    /// The end of the call, and what else its result tells.
    pub fn ended(&self, result: &Message<'_>) -> Result<Vec<Action>> {
        let (mut call, ok) = (self.call()?, !result.is_error);
        let duration_ms = result.duration_ms.map(|time| time as u64);
        let told = match (&mut call.intent, &*call.tool) {
            (Intent::Edit(edits), _) if ok => {
                edits.iter_mut().for_each(|edit| self.measure(edit, result));
                None
            }
            (Intent::Read(files), "read") if ok => {
                Some(Action::Viewed(call.id.clone(), files.clone()))
            }
            (Intent::Shell { command, .. }, "bash") => {
                let ended = self.finished(command, result);
                ended.map(|it| Action::Finished(Box::new(Finished { id: call.id.clone(), ..it })))
            }
            _ => None,
        };
        let ran = ok || duration_ms.is_some() || told.is_some();
        let outcome = if ran { Outcome::Ran { ok, duration_ms } } else { Outcome::Refused };
        Ok([Action::After(call, outcome)].into_iter().chain(told).collect())
    }

    fn measure(&self, edit: &mut FileEdit, result: &Message<'_>) {
        edit.change = match (&*self.block.name, result.details().replaced) {
            ("edit", _) | (_, Some(true)) => Some(Change::Modify),
            (_, Some(false)) => Some(Change::Create),
            (_, None) => None,
        };
        if let Some(diff) = self.diff(result) {
            (edit.added, edit.removed) = (Some(0), Some(0));
            patch::measure(edit, &diff);
        } else if &*self.block.name == "write" {
            // The file may have had the same tests before.
            edit.adds_test = false;
        }
    }

    /// What an edit or a write changed, from the first `@@` on.
    pub fn diff(&self, result: &Message<'_>) -> Option<String> {
        let details = result.details();
        if &*self.block.name != "write" {
            return patch::hunks(&details.patch).map(Into::into);
        }
        let old = if details.replaced? { self.previous? } else { "" };
        Some(patch::diff(old, &self.arguments().ok()?.content))
    }

    /// A session file has a command's status only as the last paragraph of its output. `None` if
    /// the command did not run.
    fn finished(&self, command: &str, result: &Message<'_>) -> Option<Finished> {
        let (text, details) = (result.text(), result.details());
        let (before, status) = text.rsplit_once("\n\n").unwrap_or(("", &text));
        let code = status.strip_prefix("Command exited with code ").and_then(|it| it.parse().ok());
        let (exit, shown) = match code {
            _ if !result.is_error => (Exit::Code(0), &*text),
            Some(code) => (Exit::Code(code), before),
            None if status == "Command aborted" => (Exit::Interrupted, before),
            None if status.starts_with("Command timed out") => (Exit::TimedOut, before),
            None => result.duration_ms.map(|_| (Exit::Unknown, before))?,
        };
        let noted = shown.rsplit_once("\n\n[Showing ").filter(|_| details.truncation.is_some());
        let whole = noted.filter(|_| !only_reads(command, self.cwd));
        let whole = whole.and_then(|_| saved(&details.full_output_path));
        let shown = noted.map_or(shown, |(output, _)| output);
        Some(Finished {
            id: None,
            command: command.into(),
            exit,
            cut: (noted.is_some() && whole.is_none()) || result.content.is_none(),
            output: whole.unwrap_or_else(|| if shown == "(no output)" { "" } else { shown }.into()),
            duration_ms: result.duration_ms.map(|time| time as u64),
        })
    }

    /// The file that a call of `read` showed from its first line to its last, or as far as Pi allows.
    pub fn read_whole(&self, result: &Message<'_>) -> Option<PathBuf> {
        #[derive(Default, Deserialize)]
        struct Range {
            offset: Option<f64>,
            limit: Option<f64>,
        }
        (&*self.block.name == "read" && !result.is_error).then_some(())?;
        let Range { offset, limit } = or_default(self.block.arguments.as_deref());
        let is_cut = || result.content.is_none() || result.text().ends_with(" to continue.]");
        let is_whole = offset.unwrap_or(1.0) <= 1.0 && (limit.is_none() || !is_cut());
        is_whole.then_some(self.file(&self.arguments().ok()?.path))
    }
}
