//! What a call that has ended tells besides its edits: a command's result, a read, an answer.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::{Action, Call, Finished, Intent};
use crate::commands::Exit;
use crate::hosts::shared::calls::{only_reads, saved};
use crate::hosts::shared::json::or_default;
use crate::text::Text;

const NOTES_START: &str = "\n\n<shell_metadata>\n";
const CUT_START: &str = "...output truncated...\n\nFull output saved to: ";
/// opencode 2 ends a long output with `[showing lines 7-9 of 9; full output saved to FILE]`.
const CUT_END: (&str, &str) = ("\n\n[showing lines ", "; full output saved to ");

/// How a call ended, in the plugin's message or in a stored part.
pub struct Ended<'a> {
    /// False if the tool itself failed or was aborted. A command that exits with 1 is completed.
    pub completed: bool,
    pub output: Option<&'a RawValue>,
    pub metadata: Option<&'a RawValue>,
    pub duration_ms: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Shell<'a> {
    exit: Option<i32>,
    truncated: Option<bool>,
    output_path: Text<'a>,
    /// The end of the output so far. It is there from the moment that the command starts.
    output: Option<&'a RawValue>,
    // The rest is opencode 2's.
    timeout: Option<bool>,
    /// Of a command in the background, such as `cancelled`.
    state: Text<'a>,
    /// It is there from the moment that the command starts.
    #[serde(rename = "shellID")]
    shell_id: Text<'a>,
}

/// Ties a command in the background to the message that tells of its end.
pub fn shell_id(metadata: Option<&RawValue>) -> Option<String> {
    or_default::<Shell>(metadata).shell_id.present()
}

/// The action that follows the call's `After`.
pub fn of(call: &Call, ended: &Ended<'_>, cwd: &Path) -> Option<Action> {
    match (&call.intent, &*call.tool) {
        (Intent::Shell { background: true, .. }, _) => None,
        (Intent::Shell { command, .. }, _) => finished(call, command, ended, cwd),
        _ if !ended.completed => None,
        (Intent::Read(files), "read") => Some(Action::Viewed(call.id.clone(), files.clone())),
        (_, "question" | "plan_exit") => Some(Action::Answered(call.id.clone())),
        _ => None,
    }
}

fn finished(call: &Call, command: &str, ended: &Ended<'_>, cwd: &Path) -> Option<Action> {
    let shell: Shell = or_default(ended.metadata);
    if !ended.completed && shell.output.is_none() && shell.shell_id.is_empty() {
        // The call failed before it started its command.
        return None;
    }
    let shown: Text = or_default(if ended.completed { ended.output } else { shell.output });
    // opencode adds notes only to a command that it ended itself.
    let noted = shell.exit.is_none().then(|| shown.rsplit_once(NOTES_START)).flatten();
    let (shown, notes) = noted.unwrap_or((&shown, ""));
    let shown = output_in_message(shown, command).unwrap_or(shown);
    let cut_end = shown.rsplit_once(CUT_END.0).filter(|_| shell.truncated == Some(true));
    let file = cut_end.and_then(|(_, note)| note.split_once(CUT_END.1)?.1.rsplit_once(']'));
    let file = file.map_or(&*shell.output_path, |(file, _)| file);
    let shown = cut_end.map_or(shown, |(shown, _)| shown);
    let exit = match shell.exit {
        _ if shell.timeout == Some(true) => Exit::TimedOut,
        _ if &*shell.state == "cancelled" => Exit::Interrupted,
        _ if !ended.completed || notes.contains("aborted") => Exit::Interrupted,
        Some(code) => Exit::Code(code),
        None if notes.contains("timeout") => Exit::TimedOut,
        None => Exit::Unknown,
    };
    let is_cut = shell.truncated == Some(true) || !ended.completed;
    let whole = (is_cut && !only_reads(command, cwd)).then(|| saved(file)).flatten();
    let after_note = || Some(shown.strip_prefix(CUT_START)?.split_once("\n\n")?.1);
    Some(Action::Finished(Box::new(Finished {
        id: call.id.clone(),
        command: command.into(),
        exit,
        cut: is_cut && whole.is_none(),
        output: whole.unwrap_or_else(|| match shown {
            "(no output)" => String::new(),
            _ => after_note().unwrap_or(shown).into(),
        }),
        duration_ms: ended.duration_ms,
    })))
}

/// The output within the message that tells the model that a command in the background has ended.
fn output_in_message<'t>(text: &'t str, command: &str) -> Option<&'t str> {
    let inside = text.strip_prefix("<shell id=")?.strip_suffix("\n</shell>")?;
    let output = inside.split_once(&format!("command=\"{command}\">\n"))?.1;
    let exited = output.rsplit_once("\n\nExited with code ").filter(|it| !it.1.contains('\n'));
    Some(exited.map_or(output, |(output, _)| output))
}
