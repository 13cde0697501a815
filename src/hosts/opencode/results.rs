//! What a call that has ended tells besides its edits: a command's result, a read, an answer.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::{Action, Call, Finished, Intent};
use crate::commands::Exit;
pub use crate::hosts::shared::calls::only_reads;
use crate::hosts::shared::calls::saved;
use crate::text::Text;

const NOTES_START: &str = "\n\n<shell_metadata>\n";
const CUT_START: &str = "...output truncated...\n\nFull output saved to: ";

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
}

/// The action that follows the call's `After`.
pub fn of(call: &Call, ended: &Ended<'_>, cwd: &Path) -> Option<Action> {
    match (&call.intent, &*call.tool) {
        (Intent::Shell { command, .. }, _) => finished(call, command, ended, cwd),
        _ if !ended.completed => None,
        (Intent::Read(files), "read") => Some(Action::Viewed(call.id.clone(), files.clone())),
        (_, "question" | "plan_exit") => Some(Action::Answered(call.id.clone())),
        _ => None,
    }
}

pub fn decoded(text: Option<&RawValue>) -> Text<'_> {
    text.and_then(|text| serde_json::from_str(text.get()).ok()).unwrap_or_default()
}

fn finished(call: &Call, command: &str, ended: &Ended<'_>, cwd: &Path) -> Option<Action> {
    let shell = ended.metadata.and_then(|metadata| serde_json::from_str(metadata.get()).ok());
    let shell: Shell = shell.unwrap_or_default();
    // A call that failed with no output never started its command.
    let shown = decoded(if ended.completed { ended.output } else { Some(shell.output?) });
    // opencode adds notes only to a command that it ended itself.
    let noted = shell.exit.is_none().then(|| shown.rsplit_once(NOTES_START)).flatten();
    let (shown, notes) = noted.unwrap_or((&shown, ""));
    let exit = match shell.exit {
        _ if !ended.completed || notes.contains("aborted") => Exit::Interrupted,
        Some(code) => Exit::Code(code),
        None if notes.contains("timeout") => Exit::TimedOut,
        None => Exit::Unknown,
    };
    let is_cut = shell.truncated == Some(true) || !ended.completed;
    let whole = (is_cut && !only_reads(command, cwd)).then(|| saved(&shell.output_path)).flatten();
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
