//! How a command ended, read from the text that Copilot gives to the model.
//!
//! A `Finished` from here is incomplete. Its id is that of the shell, and it has no command if it
//! comes from a later call or a notice. [`Running`](super::running::Running) fills in the call's id
//! and the command.

use crate::action::{Action, Finished};
use crate::commands::Exit;
use crate::hosts::shared::calls::saved;

/// When a call's time is up, Copilot leaves the command running.
pub const STILL_RUNNING: Exit = Exit::TimedOut;

/// The output ends with a note such as `<shellId: 0 completed with exit code 1>`.
pub fn ending(command: &str, text: &str) -> Box<Finished> {
    let noted = text.rmatch_indices('<').find_map(|(at, _)| {
        let note = note(&text[at + 1..]).filter(|_| at == 0 || text[..at].ends_with('\n'))?;
        Some((&text[..at], note))
    });
    let (shown, (id, exit)) = noted.unwrap_or((text, ("", Exit::Unknown)));
    let file = shown
        .strip_prefix("Output too large to read at once")
        .and_then(|rest| Some(rest.lines().next()?.split_once("Saved to: ")?.1));
    let whole = file.filter(|file| file.contains("copilot-tool-output")).and_then(saved);
    let cut = file.is_some() && whole.is_none();
    let output = whole.unwrap_or_else(|| if cut { String::new() } else { shown.into() });
    let (id, command) = (Some(id.into()), command.into());
    Box::new(Finished { id, command, exit, output, cut, duration_ms: None })
}

/// The shell and the ending that a note names, given the text after its `<`.
fn note(text: &str) -> Option<(&str, Exit)> {
    let note = text.lines().next()?.strip_suffix('>')?;
    if let Some(rest) = note.strip_prefix("shellId: ") {
        let (id, code) = rest.split_once(" completed with exit code ")?;
        return Some((id, Exit::Code(code.parse().ok()?)));
    }
    if let Some(rest) = note.strip_prefix("command with id: ") {
        return Some((rest.strip_suffix(" stopped")?, Exit::Interrupted));
    }
    let rest = note.strip_prefix("command ")?.split_once("with shellId: ")?.1;
    Some((rest.split_once(" is still running").map_or(rest, |(id, _)| id), STILL_RUNNING))
}

/// The commands in the background that a notice says have ended. It has none of their output.
pub fn notices(text: &str) -> impl Iterator<Item = Action> {
    text.lines().filter_map(|line| {
        let (_, rest) = line.strip_prefix("Shell command ")?.rsplit_once("(shellId: ")?;
        let (id, how) = rest.split_once(") has ")?;
        let exit = match how.trim_end_matches('.') {
            "completed successfully" => Exit::Code(0),
            how => Exit::Code(how.strip_prefix("exited with exit code ")?.parse().ok()?),
        };
        let (id, command, output) = (Some(id.into()), String::new(), String::new());
        let finished = Finished { id, command, exit, output, cut: true, duration_ms: None };
        Some(Action::Finished(Box::new(finished)))
    })
}
