//! Finds where the rows that a fork copied from another session end, and its own begin.
//!
//! `/branch` marks every copied row. With `--fork-session` only the model's rows show it, so the
//! session's own rows begin at the last prompt before the model's first own row.

use super::reader::Reader;
use super::row::Row;
use crate::action::{Action, Forked};
use crate::event::Millis;
use crate::hosts::shared::transcript::PastStep;

pub struct Copies {
    /// Whether the next row may still be a copy.
    pub may_go_on: bool,
    from: Option<String>,
    is_branch: bool,
    /// The time and place of the fork, and the index in `steps` of the session's first own step.
    point: Option<(PastStep, usize)>,
}

impl Copies {
    pub fn new(is_session: bool) -> Self {
        Copies { may_go_on: is_session, from: None, is_branch: false, point: None }
    }

    pub fn is_fork(&self) -> bool {
        self.from.is_some()
    }

    pub fn begin_turn(&mut self, here: &PastStep, step: usize) {
        if self.may_go_on && self.from.is_some() && !self.is_branch {
            self.point = Some((here.at_time(here.at), step));
        }
    }
}

impl Reader<'_> {
    /// Takes in a row whose steps have been added.
    pub fn note_copy(&mut self, row: &Row<'_>, at: Millis) {
        if !self.copies.may_go_on {
            return;
        }
        if let Some(origin) = &row.forked_from {
            let latest = self.copies.point.as_ref().map_or(at, |(last, _)| last.at.max(at));
            let mut here = self.step_of(row, latest);
            here.step.turn = None;
            self.copies.point = Some((here, self.steps.len()));
            (self.copies.from, self.copies.is_branch) = (origin.session_id.present(), true);
        } else if self.copies.is_branch {
            // The command's own row follows the copies.
            self.copies.point.iter_mut().for_each(|(fork, _)| fork.at = fork.at.max(at));
            self.copies.may_go_on = false;
        } else if row.is_copy() {
            (self.copies.from, self.copies.is_branch) = (row.request_session_id.present(), false);
            self.copies.point = None;
        } else if &*row.r#type == "assistant" && row.is_api_error_message != Some(true) {
            self.copies.may_go_on = false;
        }
    }

    /// `/branch` also copies the subagents' files, whose rows still name the other session.
    pub fn is_copied_subagent(&self, row: &Row<'_>) -> bool {
        let mut folders = self.path.ancestors().take(5);
        self.agent.is_some()
            && !row.session_id.is_empty()
            && *row.session_id != *self.session
            && folders
                .find(|dir| dir.ends_with(self.session))
                .is_some_and(|own| own.with_file_name(&*row.session_id).join("subagents").exists())
    }

    /// Must come last, because it moves the later steps.
    pub fn report_fork(&mut self) {
        if let Some((here, step)) = self.copies.point.take() {
            let forked = Forked { from: self.copies.from.take(), history: Vec::new() };
            self.forks.make_room(step);
            self.steps.insert(step, here.with(Action::Forked(forked)));
        }
    }
}

/// Moves the copied steps into the fork's step, so that they give no events. Returns that step's
/// action. Nothing is moved unless `moves` accepts the id of the session that they came from.
pub fn set_aside(steps: &mut Vec<PastStep>, moves: impl Fn(&str) -> bool) -> Option<&Action> {
    let point = steps.iter().position(|past| match &past.step.actions[..] {
        [Action::Forked(Forked { from: Some(from), .. })] => moves(from),
        _ => false,
    })?;
    let mut copied: Vec<_> = steps.drain(..point).collect();
    copied.sort_by_key(|past| past.at);
    let fork = steps[0].step.actions.first_mut()?;
    if let Action::Forked(forked) = fork {
        forked.history = copied.into_iter().map(|past| past.step).collect();
    }
    Some(fork)
}
