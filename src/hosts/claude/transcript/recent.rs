//! What the hooks ask of a transcript that is still being written. Each answer comes from the
//! file's last rows, so it takes no longer for a long session.
//!
//! `size` is how long the file was when a hook announced the news. `None` means that the host has
//! not written it yet.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;

use super::super::tools;
use super::forked_skills::ForkedSkills;
use super::reader::Reader;
use super::row::{self, Block, Row};
use super::{copies, peek};
use crate::action::{Action, Intent};
use crate::event::Millis;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::{PastStep, time};
use crate::settings::Settings;

/// Visits the rows of the conversation from the last to the first, each with its place in the file.
fn back<T>(path: &Path, mut visit: impl FnMut(u64, Row<'_>) -> ControlFlow<T>) -> Option<T> {
    lines::backwards(path, |at, row| {
        if peek::is_bookkeeping(row) {
            return Continue(());
        }
        serde_json::from_str(&lines::text(row)).map_or(Continue(()), |row| visit(at, row))
    })
}

fn steps_from(path: &Path, from: u64, settings: &Settings) -> Vec<PastStep> {
    let (mut forks, mut steps) = (ForkedSkills::default(), Vec::new());
    // What cannot be read is for `scan` to report.
    let _ = Reader::new(path, settings, &mut forks, &mut steps).read(from);
    forks.settle(&mut steps);
    steps
}

/// Whether a row of this turn has been written.
pub fn has_turn(path: &Path, size: u64, turn: &str) -> bool {
    let found = back(path, |at, row| match &*row.prompt_id {
        id if id == turn => Break(true),
        _ if at < size => Break(false),
        _ => Continue(()),
    });
    found == Some(true)
}

/// The rewinds that came just before the prompt of this turn.
pub fn rewinds(path: &Path, size: u64, turn: &str, settings: &Settings) -> Option<Vec<Action>> {
    if !has_turn(path, size, turn) {
        return None;
    }
    // Follows the parents back to the model's last answer that is still in the conversation.
    let (mut wanted, mut passed_over) = (None::<String>, false);
    let from = back(path, |at, row| {
        let is_next = wanted.as_ref().map_or(*row.prompt_id == *turn, |id| **id == *row.uuid);
        if !is_next {
            passed_over |= wanted.is_some() && &*row.r#type == "user";
            return Continue(());
        }
        wanted = row.parent_uuid.as_ref().map(|parent| parent.to_string());
        let is_known = wanted.is_none() || (at < size && &*row.r#type == "assistant");
        // After a rewind into a fork's copies, only the whole file tells which skills are left.
        if is_known || row.is_compaction() {
            Break(if row.is_copy() { 0 } else { at })
        } else {
            Continue(())
        }
    });
    if !passed_over {
        return Some(Vec::new());
    }
    let mut steps = steps_from(path, from.unwrap_or(0), settings);
    steps.retain(|past| past.step.turn.as_deref() == Some(turn));
    let actions = steps.into_iter().flat_map(|past| past.step.actions);
    Some(actions.filter(|action| matches!(action, Action::Rewound(_))).collect())
}

/// Where the latest compaction is in the file, and the first row that it preserved.
pub fn boundary(path: &Path, size: u64) -> Option<(u64, Option<String>)> {
    back(path, |at, row| match row.is_compaction() {
        _ if at < size => Break(None),
        true => Break(Some((at, row.preserved().into_iter().next()))),
        false => Continue(()),
    })?
}

pub fn compaction(path: &Path, size: u64, settings: &Settings) -> Option<Action> {
    let (boundary, preserved) = boundary(path, size)?;
    let preserved = preserved.and_then(|first| {
        back(
            path,
            |at, row| if at < boundary && *row.uuid == first { Break(at) } else { Continue(()) },
        )
    });
    let steps = steps_from(path, preserved.unwrap_or(boundary), settings);
    let mut actions = steps.into_iter().flat_map(|past| past.step.actions);
    actions.rfind(|action| matches!(action, Action::Compacted(_)))
}

/// This one reads the whole file, which the host has only just copied.
pub fn fork(path: &Path, settings: &Settings) -> Option<Action> {
    copies::set_aside(&mut steps_from(path, 0, settings), |_| true).cloned()
}

/// A call of the shell.
pub struct Command {
    pub id: String,
    pub text: String,
    pub cwd: PathBuf,
    pub at: Millis,
}

fn command_in(row: &Row<'_>, block: &Block<'_>) -> Option<Command> {
    let call =
        tools::call(&block.name, None, block.input).ok().filter(|call| call.tool == "Bash")?;
    let Intent::Shell { command: text, .. } = call.intent else { return None };
    Some(Command {
        id: block.id.present()?,
        text,
        cwd: PathBuf::from(&*row.cwd),
        at: time(&row.timestamp)?,
    })
}

/// The call with this id. Only the rows that have the id in them are parsed.
pub fn command(path: &Path, id: &str) -> Option<Command> {
    let finder = Finder::new(id);
    lines::backwards(path, |_, line| {
        let text = lines::text(if finder.find(line).is_some() { line } else { b"" });
        let Ok(row) = serde_json::from_str::<Row>(&text) else { return Continue(()) };
        let call =
            row.blocks().iter().find(|block| *block.id == *id && &*row.r#type == "assistant");
        call.map_or(Continue(()), |block| Break(command_in(&row, block)))
    })?
}

/// The command that was running when the user interrupted. The calls of a message run in turn, so
/// that is the first one with no result of its own.
pub fn running_command(path: &Path) -> Option<Command> {
    let (mut answered, mut running) = (Vec::new(), None);
    back(path, |_, row| {
        for block in row.blocks().iter().rev() {
            match &*block.r#type {
                "tool_result" if row.tool_call_ended.is_empty() => {
                    answered.push(block.tool_use_id.to_string())
                }
                "tool_use" if !answered.contains(&block.id.to_string()) => {
                    running = command_in(&row, block)
                }
                "tool_result" => {}
                _ if row.is_interrupt() => {}
                _ => return Break(()),
            }
        }
        Continue(())
    });
    running
}

/// The host repeats the title's row, so that it is always near the end.
pub fn title(path: &Path) -> Option<String> {
    const NEAR: u64 = 64 * 1024;
    let (mut end, mut best) = (None, None::<(bool, String)>);
    lines::backwards(path, |at, line| {
        if let Some(title) =
            row::title(line).filter(|it| best.as_ref().is_none_or(|best| it.0 && !best.0))
        {
            best = Some(title);
        }
        if *end.get_or_insert(at) - at > NEAR { Break(()) } else { Continue(()) }
    });
    Some(best?.1)
}
