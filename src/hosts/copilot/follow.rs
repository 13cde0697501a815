//! What no hook tells: the ids of calls, and what only the transcript has, such as a compaction.

use std::hash::BuildHasher;
use std::path::Path;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::running::Running;
use super::transcript::reader::Reader;
use super::transcript::{self, recent};
use crate::action::{Action, Intent, Step};
use crate::event::Stop;
use crate::fingerprint::Key;
use crate::settings::Settings;

/// How many open calls and how many turns are remembered.
const MOST: usize = 64;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    running: Running,
    /// The commands and MCP calls that have not ended: a digest of each, and the number it got.
    calls: Vec<(u32, u32)>,
    numbered: u32,
    turns: Vec<String>,
    /// The last row that was read.
    place: Option<transcript::Place>,
}

pub fn unreported(step: &mut Step, saved: &mut Value, settings: &Settings) -> Vec<Step> {
    let before = Notes::deserialize(&*saved).unwrap_or_default();
    let (mut notes, file) = (before.clone(), step.transcript.clone().unwrap_or_default());
    // The end of an edit comes too soon after its start to have any news.
    let has_news = !matches!(step.actions.first(), Some(Action::After(..)));
    let mut earlier = if has_news { notes.read_on(step, &file, settings) } else { Vec::new() };
    for earlier in &mut earlier {
        (earlier.process, earlier.turn) = (step.process, None);
        notes.running.take(earlier, |_| None);
    }
    let number = notes.number(step, settings);
    if let Some(Action::Before(call) | Action::After(call, _)) = step.actions.first_mut() {
        call.id = number.map(|number| format!("call-{number}"));
    }
    notes.running.take(step, |shell| recent::command_in(&file, shell));
    // `copilot -p` ends its session after each turn, and goes on when its background work ends.
    if !step.process.attended && !notes.running.is_empty() {
        step.actions.retain(|action| !matches!(action, Action::SessionEnd));
    }
    if step.actions.iter().any(|it| matches!(it, Action::SessionStart | Action::SessionEnd)) {
        notes.running = Running::default();
    }
    notes.turns.extend(step.turn.clone());
    notes.turns.drain(..notes.turns.len().saturating_sub(MOST));
    if notes != before {
        *saved = json!(notes);
    }
    earlier
}

impl Notes {
    /// Gives a call the same number at its end as at its start, to serve as its id. Without an id, a
    /// command that is refused and tried again would be blamed for all changes between the tries.
    fn number(&mut self, step: &Step, settings: &Settings) -> Option<u32> {
        let (call, has_ended) = match step.actions.first()? {
            Action::Before(call) => (call, false),
            Action::After(call, _) => (call, true),
            _ => return None,
        };
        let what = match &call.intent {
            // The digest is saved, and with no key it would let a reader test a guess at the command.
            Intent::Shell { command, .. } => {
                Key::read_or_make(&settings.dir).ok()?.hash(command.as_bytes())
            }
            Intent::Unknown => 0,
            _ => return None,
        };
        let digest = FixedState::default().hash_one((&step.agent, &call.tool, what)) as u32;
        if has_ended {
            let at = self.calls.iter().rposition(|(open, _)| *open == digest)?;
            return Some(self.calls.remove(at).1);
        }
        self.numbered = self.numbered.wrapping_add(1);
        self.calls.push((digest, self.numbered));
        self.calls.drain(..self.calls.len().saturating_sub(MOST));
        Some(self.numbered)
    }

    /// The steps in the transcript's new rows that have no hook.
    fn read_on(&mut self, step: &Step, file: &Path, settings: &Settings) -> Vec<Step> {
        let read = |from| {
            let mut reader = Reader::without_calls(file, &step.cwd, settings);
            let place = transcript::read_after(file, from, |row| _ = reader.take(row))?;
            Some((place, Vec::from_iter(reader.steps.into_iter().map(|past| past.step))))
        };
        let whole = || read(None).map(|(_, steps)| steps).unwrap_or_default();
        let Some((place, mut new)) = self.place.and_then(|place| read(Some(place))) else {
            // This is the first look, or a rewind has written the file anew.
            let Some((place, all)) = read(None) else { return Vec::new() };
            self.place = place;
            return self.since_last_prompt(all);
        };
        self.place = place;
        let is_rewind = |step: &Step| matches!(step.actions[..], [Action::Rewound(_)]);
        if new.iter().any(is_rewind) {
            return self.since_last_prompt(whole());
        }
        new.retain(|step| match step.actions.last() {
            Some(Action::TurnEnd(stop) | Action::AgentStop(stop)) => *stop == Stop::Interrupted,
            last => matches!(last, Some(Action::Compacted(_))),
        });
        // What a compaction keeps depends on the rows before it.
        let is_compaction = |step: &Step| matches!(step.actions[..], [Action::Compacted(_)]);
        if new.iter().any(is_compaction) {
            let mut all = whole();
            for compaction in new.iter_mut().rev().filter(|step| is_compaction(step)) {
                all.truncate(all.iter().rposition(is_compaction).map_or(0, |last| last + 1));
                compaction.actions = all.pop().map(|step| step.actions).unwrap_or_default();
            }
        }
        new
    }

    /// Of all the transcript's steps, those after the last prompt that changed the context.
    fn since_last_prompt(&mut self, mut all: Vec<Step>) -> Vec<Step> {
        let last = all.iter().rposition(|it| matches!(it.actions[..], [Action::Prompt { .. }, ..]));
        // The turns are in order, so those after the last one that is left were taken back.
        let kept = last
            .and_then(|last| self.turns.iter().rposition(|it| Some(it) == all[last].turn.as_ref()));
        let mut found = Vec::new();
        for at in last.map_or(0, |last| last + 1)..all.len() {
            let left =
                matches!(all[at].actions[..], [Action::Rewound(_)]).then(|| all[..at].to_vec());
            match &mut all[at].actions[..] {
                [Action::Rewound(rewound)] => {
                    rewound.turns = self.turns.split_off(kept.map_or(0, |kept| kept + 1));
                    rewound.left = left;
                    if rewound.turns.is_empty() {
                        continue;
                    }
                }
                [Action::Forked(_)] => {}
                _ => continue,
            }
            found.push(all[at].clone());
        }
        found
    }
}
