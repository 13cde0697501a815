//! Codex's rollouts. Each thread has a file, and a subagent is a thread of its own. A fork starts
//! a new thread. A rewind starts a new file of the same thread.

mod calls;
pub mod diffs;
pub mod history;
mod items;
pub mod meta;
pub mod output;
pub mod peek;
pub mod reader;
pub mod row;
mod script;

use std::path::Path;

use history::History;
use meta::thread_of;

use super::{home, title};
use crate::action::Action;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::{Confidence, Format, Reading, has_key};
use crate::settings::Settings;

pub static FORMAT: Format = Format {
    folders: |settings, _| ["sessions", "archived_sessions"].map(|f| home(settings).join(f)).into(),
    enters: |_| true,
    has_name: |name| name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"),
    detect: |path, head| {
        let named = path.file_name()?.as_encoded_bytes().starts_with(b"rollout-");
        let has_keys = has_key(head, "session_meta") || has_key(head, "record_type");
        (named || has_keys).then_some(Confidence::Likely)
    },
    session_of: thread_of,
    parent_in: session_in,
    read,
    ..Format::DEFAULT
};

/// The main thread's id, from the start of a rollout.
fn session_in(head: &str) -> Option<&str> {
    let meta = head.lines().next()?;
    lines::first(meta, "\"session_id\"").or_else(|| lines::first(meta, "\"parent_thread_id\""))
}

fn read(files: &[&Path], settings: &Settings, reading: &mut Reading) {
    let (mut rollouts, mut problems) = (Vec::new(), Vec::new());
    reading.each(files, |path, _| {
        let (rollout, damaged) = history::read_own(path, settings);
        rollouts.push(rollout);
        Ok(damaged?)
    });
    rollouts.sort_by_key(|rollout| rollout.start.at);
    // A thread can be stored twice, such as plain and compressed.
    rollouts.dedup_by(|a, b| meta::file_id(&a.path) == meta::file_id(&b.path));
    let mut context: Option<History> = None;
    let mut rollouts = rollouts.into_iter().peekable();
    while let Some(mut rollout) = rollouts.next() {
        let is_work = |it: &Action| matches!(it, Action::After(..) | Action::Skill { .. });
        let has_work = rollout.steps.iter().any(|(_, past)| past.step.actions.iter().any(is_work));
        let origin = if rollout.meta.agent().is_some() {
            // Codex also starts threads of its own, such as to review a command before it runs.
            if !rollout.meta.is_spawned && !has_work {
                rollout.steps.clear();
            }
            (rollout.meta.is_spawned || has_work)
                .then(|| Action::AgentStart(rollout.meta.started()))
        } else if rollout.steps.is_empty() {
            // A fork or a rewind counts from its first prompt, which is when the hooks hear of it.
            None
        } else {
            let (origin, mut history) = history::origin(&mut rollout, context.take(), settings);
            if rollouts.peek().is_some() {
                history.extend(&rollout);
                context = Some(history);
            }
            origin
        };
        reading.steps.extend(origin.map(|origin| rollout.start.clone().with(origin)));
        reading.steps.extend(rollout.steps.into_iter().map(|(_, past)| past));
        problems.extend(rollout.problems.into_iter().map(|it| (rollout.path.clone(), it)));
    }
    reading.problems.append(&mut problems);
    let main = reading.steps.iter().filter(|past| past.step.agent.is_none());
    let titled = main.max_by_key(|past| past.at).and_then(|last| {
        let title = title::of(&last.step.session.to_string(), settings)?;
        Some(last.at_time(last.at).with(Action::Titled(title)))
    });
    reading.steps.extend(titled);
}
