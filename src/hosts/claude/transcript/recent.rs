//! What the hooks ask of a transcript that is still being written. Each answer comes from the
//! file's last rows, so it takes no longer for a long session.
//!
//! `size` is how long the file was when a hook announced the news. `None` means that the host has
//! not written it yet.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::Path;

use super::forked_skills::ForkedSkills;
use super::reader::Reader;
use super::row::Row;
use super::{copies, peek};
use crate::action::Action;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::PastStep;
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
