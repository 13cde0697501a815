//! What a thread had in its context when one of its files began: the fork or the rewind.

use std::io;
use std::path::Path;

use super::meta::{file_id, locate, thread_of};
use super::reader::{self, Rollout};
use crate::action::{Action, Forked, Rewound, Step};
use crate::settings::Settings;

/// No chain of forks and rewinds is followed further back than this. It also ends a loop.
const MOST_FILES: usize = 256;

/// A thread's turns and steps, across files. Each has its row's ordinal, which keeps counting up
/// from one file to the next.
#[derive(Default)]
pub struct History {
    turns: Vec<(u64, String)>,
    /// Only those that decide which skills are held.
    steps: Vec<(u64, Step)>,
}

impl History {
    /// Everything up to the end of the rollout with this id. `None` if a file of it is gone.
    pub fn of_file(id: &str, near: &Path, settings: &Settings) -> Option<History> {
        let (mut chain, mut next) = (Vec::new(), Some(id.to_owned()));
        while let Some(id) = next.filter(|_| chain.len() < MOST_FILES) {
            let (rollout, damaged) = reader::read(&locate(&id, near, settings)?, settings);
            damaged.ok()?;
            next = rollout.meta.history_base.as_ref().map(|base| base.file.clone());
            chain.push(rollout);
        }
        let mut history = History::default();
        for rollout in chain.iter().rev() {
            history.cut(base_end(rollout));
            history.extend(rollout);
        }
        Some(history)
    }

    pub fn extend(&mut self, rollout: &Rollout) {
        self.turns.extend(rollout.turns.iter().map(|turn| (turn.ordinal, turn.id.clone())));
        let matters = |action: &Action| {
            use Action::{Compacted, Prompt, Rewound, Skill};
            matches!(action, Prompt { .. } | Skill { .. } | Compacted(_) | Rewound(_))
        };
        let steps = rollout.copied.iter().chain(&rollout.steps);
        let steps = steps.filter(|(_, past)| past.step.actions.iter().any(matters));
        self.steps.extend(steps.map(|(ordinal, past)| (*ordinal, past.step.clone())));
    }

    /// Drops the rows from this ordinal on, and returns the ids of their turns.
    fn cut(&mut self, end: u64) -> Vec<String> {
        self.steps.retain(|(ordinal, _)| *ordinal < end);
        self.turns.extract_if(.., |(ordinal, _)| *ordinal >= end).map(|(_, id)| id).collect()
    }

    fn steps(&self) -> Vec<Step> {
        self.steps.iter().map(|(_, step)| step.clone()).collect()
    }
}

fn base_end(rollout: &Rollout) -> u64 {
    rollout.meta.history_base.as_ref().map_or(0, |base| base.end)
}

/// Reads a rollout, and sets aside the rows that it copied from its parent.
pub fn read_own(path: &Path, settings: &Settings) -> (Rollout, io::Result<usize>) {
    let (mut rollout, damaged) = reader::read(path, settings);
    let parent = rollout.meta.forked_from_id.as_ref().filter(|_| rollout.meta.has_unmarked_copy());
    // The copies have new times, so only the parent's file tells them from the thread's own rows.
    if let Some(parent) = parent.and_then(|id| locate(id, path, settings)) {
        let (parent, _) = reader::read(&parent, settings);
        let own = rollout.turns.iter().enumerate().find(|(index, turn)| {
            let has_same_prompt = |old: &reader::Turn| old.prompt == turn.prompt;
            let is_copy = parent.turns.iter().any(|old| old.id == turn.id)
                || (!rollout.has_turn_ids && parent.turns.get(*index).is_some_and(has_same_prompt));
            !is_copy
        });
        let first_own = own.map_or(u64::MAX, |(_, turn)| turn.ordinal);
        rollout.copied =
            rollout.steps.extract_if(.., |(ordinal, _)| *ordinal < first_own).collect();
    }
    (rollout, damaged)
}

/// The fork or rewind that began a main thread's file, and the history that the file goes on from.
/// `earlier` is the thread's history up to the end of its previous file, where that is known.
pub fn origin(
    rollout: &mut Rollout,
    earlier: Option<History>,
    settings: &Settings,
) -> (Option<Action>, History) {
    let (path, from) = (&rollout.path, rollout.meta.forked_from_id.clone());
    let base = rollout.meta.history_base.as_ref().map(|base| &*base.file);
    let follows_own_file = file_id(path) != thread_of(path)
        && (earlier.is_some() || from.is_none() || base == Some(thread_of(path)));
    let stored =
        || base.map_or(Some(History::default()), |id| History::of_file(id, path, settings));
    let history = earlier.filter(|_| follows_own_file).or_else(stored);
    if history.is_none() {
        rollout.problems.push("the rollout that it goes on from is gone".into());
    }
    let mut history = history.unwrap_or_default();
    let turns = history.cut(base_end(rollout));
    let origin = if follows_own_file {
        let left = from.map(|_| history.steps());
        (!turns.is_empty()).then_some(Action::Rewound(Rewound {
            turns,
            left,
            ..Rewound::default()
        }))
    } else {
        let copied = rollout.copied.iter().map(|(_, past)| past.step.clone());
        let history = history.steps().into_iter().chain(copied).collect();
        from.is_some().then_some(Action::Forked(Forked { from, history }))
    };
    (origin, history)
}
