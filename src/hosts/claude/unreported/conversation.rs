//! Compactions, forks and rewinds.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::super::tools;
use super::super::transcript::{recent, subagent};
use super::{PATIENCE, age, beside, size};
use crate::action::{Action, Step};
use crate::event::{Millis, now};
use crate::settings::Settings;

/// Rows that are still missing after this time will not come.
const EXPIRY: Millis = 10_000;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Awaited {
    change: Change,
    agent: Option<String>,
    since: Millis,
    /// The length of the agent's transcript at that time.
    size: u64,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Change {
    Compaction,
    Fork,
    /// There may have been one before the prompt of this turn.
    Rewind(String),
}

fn transcript(main: &Path, agent: Option<&str>) -> PathBuf {
    agent.map_or_else(|| main.to_owned(), |agent| subagent::transcript(main, agent))
}

impl Awaited {
    /// Whether the host made these rows before it sent the step.
    fn is_due(&self, step: &Step) -> bool {
        let is_compaction = self.change == Change::Compaction;
        self.agent == step.agent
            && step.actions.iter().any(|action| match action {
                // A prompt's row is made after its own hooks, and after a typed skill's commands.
                Action::Before(call) => is_compaction || !tools::is_inline_command(call),
                Action::After(..) | Action::TurnEnd(_) | Action::AgentStop(_) => true,
                Action::Prompt { .. } | Action::SessionEnd => is_compaction,
                _ => false,
            })
    }

    pub fn holds_up(&self, step: &Step, main: &Path, settings: &Settings) -> bool {
        if age(self.since) > PATIENCE || !self.is_due(step) {
            return false;
        }
        match &self.change {
            Change::Compaction => {
                recent::boundary(&transcript(main, self.agent.as_deref()), self.size).is_none()
            }
            Change::Fork => step.turn.as_ref().is_some_and(|turn| !recent::has_turn(main, 0, turn)),
            Change::Rewind(_) => self.find(main, settings).is_none_or(|found| {
                found.iter().any(|it| matches!(it, Action::Rewound(it) if it.is_incomplete))
            }),
        }
    }

    fn find(&self, main: &Path, settings: &Settings) -> Option<Vec<Action>> {
        let file = transcript(main, self.agent.as_deref());
        match &self.change {
            Change::Compaction => Some(vec![recent::compaction(&file, self.size, settings)?]),
            Change::Fork => Some(vec![recent::fork(&file, settings)?]),
            Change::Rewind(turn) => recent::rewinds(&file, self.size, turn, settings),
        }
    }
}

/// Adds the steps whose rows have been written by now.
pub fn look(
    step: &mut Step,
    main: &Path,
    awaited: &mut Vec<Awaited>,
    earlier: &mut Vec<Step>,
    settings: &Settings,
) {
    awaited.retain(|it| {
        let is_next_turn =
            matches!(&it.change, Change::Rewind(turn) if step.turn.as_ref() != Some(turn));
        if it.agent != step.agent || !(it.is_due(step) || is_next_turn) {
            return true;
        }
        let Some(actions) = it.find(main, settings) else { return age(it.since) < EXPIRY };
        // The step may be the prompt of the next turn, and the news is of the turn before.
        let news = || Step { turn: None, ..beside(step, it.agent.as_deref(), actions.clone()) };
        earlier.extend((!actions.is_empty()).then(news));
        false
    });
    // `/branch` has written its copy before it says so.
    if step.actions.iter().any(|action| matches!(action, Action::Forked(_))) {
        // The id of that command is no turn of the new session.
        step.turn = None;
        earlier.extend(recent::fork(main, settings).map(|fork| beside(step, None, vec![fork])));
    }
}

/// Notes what the step announces, and takes the empty announcements out of it.
pub fn note(step: &mut Step, main: &Path, awaited: &mut Vec<Awaited>) {
    for action in &step.actions {
        let size = || size(&transcript(main, step.agent.as_deref()));
        let (change, size) = match (action, &step.turn) {
            (Action::Compacted(_), _) => (Change::Compaction, size()),
            (Action::Forked(_), _) => (Change::Fork, size().is_none().then_some(0)),
            (Action::Prompt { .. }, Some(turn)) => {
                // `--fork-session` writes its copy only with the first prompt.
                let forks = awaited.iter_mut().filter(|it| it.change == Change::Fork);
                forks.for_each(|fork| fork.since = now());
                (Change::Rewind(turn.clone()), size())
            }
            _ => continue,
        };
        let is_noted = awaited.iter().any(|it| it.change == change && it.agent == step.agent);
        if let Some(size) = size.filter(|_| !is_noted) {
            awaited.push(Awaited { change, agent: step.agent.clone(), since: now(), size });
        }
    }
    step.actions.retain(|action| !matches!(action, Action::Compacted(_) | Action::Forked(_)));
}
