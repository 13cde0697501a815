//! What no hook says, read from the host's own files.
//!
//! The host announces a compaction, a fork or a subagent before it has written the rows that
//! describe it, and it does not announce a rewind at all. So a hook notes what to look for, and a
//! later hook looks. With nothing noted, no file is opened.

mod commands;
mod conversation;
mod subagents;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::transcript::recent;
use crate::action::{Action, Step};
use crate::event::{Millis, now};
use crate::settings::Settings;

/// The host writes its rows about every 100 ms, and a real model takes longer than that to answer.
/// So a hook seldom has to wait for them, and never past this time after the announcement.
const PATIENCE: Millis = 1000;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<conversation::Awaited>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    starts: Vec<subagents::Start>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skill_calls: Vec<subagents::SkillCall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<commands::Command>,
}

pub fn is_behind(step: &Step, notes: &Value, settings: &Settings) -> bool {
    let Some(main) = &step.transcript else { return false };
    let notes = Notes::deserialize(notes).unwrap_or_default();
    notes.changes.iter().any(|change| change.holds_up(step, main, settings))
        || notes.starts.iter().any(|start| start.holds_up(step, main))
}

pub fn steps(step: &mut Step, saved: &mut Value, settings: &Settings) -> Vec<Step> {
    let (mut notes, mut earlier) = (Notes::deserialize(&*saved).unwrap_or_default(), Vec::new());
    let main = step.transcript.clone().unwrap_or_default();
    subagents::look(step, &main, &mut notes, &mut earlier);
    conversation::look(step, &main, &mut notes.changes, &mut earlier, settings);
    commands::look(step, &main, &mut notes, &mut earlier);
    commands::note(step, &mut notes);
    // No hook has the title that the host makes up itself.
    if step.agent.is_none() && matches!(step.actions.last(), Some(Action::TurnEnd(_))) {
        earlier.extend(recent::title(&main).map(|it| beside(step, None, vec![Action::Titled(it)])));
    }
    subagents::note(step, &main, &mut notes, &mut earlier, settings);
    conversation::note(step, &main, &mut notes.changes);
    let is_over = step.actions.iter().any(|action| matches!(action, Action::SessionEnd));
    *saved = if is_over || notes == Notes::default() { Value::Null } else { json!(notes) };
    earlier
}

/// A step in the same session and place as `step`.
fn beside(step: &Step, agent: Option<&str>, actions: Vec<Action>) -> Step {
    Step { agent: agent.map(Into::into), actions, ..step.clone() }
}

/// The clock may have been set back.
fn age(since: Millis) -> Millis {
    (now() - since).abs()
}

fn size(file: &Path) -> Option<u64> {
    file.metadata().ok().map(|file| file.len())
}
