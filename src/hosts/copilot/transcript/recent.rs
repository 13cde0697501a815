//! Questions that the last rows of a transcript answer.

use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;
use std::time::Duration;

use super::super::{shell, tools};
use super::row::{self, Row};
use crate::action::Intent;
use crate::event::{Millis, now};
use crate::hosts::shared::lines;
use crate::settings::Settings;
use crate::status::{Activity, Need};
use crate::store::live::Live;

/// Copilot writes its rows once about 100 ms have passed without a new one.
const LONGEST_WAIT: Millis = 500;

/// The first answer that `look` gives, from the last row backwards, among rows of these types.
fn latest<T>(
    file: &Path,
    kinds: &[&str],
    mut look: impl FnMut(&str, Row<'_>, Millis) -> Option<T>,
) -> Option<T> {
    lines::backwards(file, |_, row| {
        let kind = row::kind(row).filter(|kind| kinds.contains(kind));
        let found = kind.and_then(|kind| Row::parse(row).and_then(|(row, at)| look(kind, row, at)));
        found.map_or(Continue(()), Break)
    })
}

/// Repeats `ask` until it has an answer, or until the rows from before `at` must have been written.
fn once_written<T>(file: &Path, at: Millis, ask: impl Fn() -> Option<T>) -> Option<T> {
    let deadline = at.min(now()) + LONGEST_WAIT;
    loop {
        let answer = ask();
        if answer.is_some() || now() > deadline || !file.parent().is_some_and(Path::exists) {
            return answer;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What the main agent said last before it stopped `at` that time. No hook has it.
pub fn last_message(file: &Path, at: Millis) -> String {
    let said = || {
        // The row of this very hook shows that all before it are written.
        latest(file, &["hook.start"], |_, _, started| Some(started >= at)).filter(|is| *is)?;
        latest(file, &["assistant.message"], |_, row, _| {
            row.agent_id.is_empty().then(|| row.data.content.to_string())
        })
    };
    once_written(file, at, said).unwrap_or_default()
}

/// What a subagent that got its prompt `at` that time was started for. No hook has it.
pub fn description(file: &Path, agent: &str, at: Millis) -> Option<String> {
    let described = |_: &str, row: Row<'_>, _| {
        (&*row.agent_id == agent).then(|| row.data.agent_description.present())
    };
    once_written(file, at, || latest(file, &["subagent.started"], described))?
}

/// The command that was last left running in this shell.
pub fn command_in(file: &Path, shell: &str) -> Option<String> {
    once_written(file, now(), || {
        // The calls that said that it is running. All but the first only read its output.
        let mut calls = Vec::new();
        latest(file, &["tool.execution_start", "tool.execution_complete"], |_, row, _| {
            let (data, id) = (row.data, row.agent_id.to_string());
            let key = (id, data.tool_call_id.to_string());
            if let Some(result) = &data.result {
                let ending = shell::ending("", &result.content);
                let runs =
                    ending.exit == shell::STILL_RUNNING && ending.id.as_deref() == Some(shell);
                calls.extend(runs.then_some(key));
                return None;
            }
            calls.remove(calls.iter().position(|call| *call == key)?);
            match tools::call(&data.tool_name, data.arguments, None).ok()?.intent {
                Intent::Shell { command, .. } => Some(command),
                _ => None,
            }
        })
    })
}

/// No hook tells of an interrupt, of an error that ends a turn, or of the answer to a permission.
pub fn correct_status(live: &mut Live, settings: &Settings) {
    let activity = live.status.activity;
    if !matches!(activity, Activity::Working | Activity::Waiting(_)) {
        return;
    }
    let file = super::file(&live.id, settings);
    let kinds = [
        "abort",
        "session.error",
        "permission.requested",
        "permission.completed",
        "assistant.turn_start",
    ];
    let is_asking = activity == Activity::Waiting(Need::Permission);
    let mut answered = None;
    let last = latest(&file, &kinds, |kind, row, at| {
        let is_old = at < live.state.turn.at;
        if kind == "permission.completed" && !is_old {
            // Esc cancels the request and aborts the turn, and those rows come in either order.
            answered.get_or_insert(at);
            return None;
        }
        let counts = is_old || row.agent_id.is_empty() || kind.starts_with("permission.");
        let next = match kind {
            _ if is_old => None,
            "abort" => Some(Activity::Idle),
            "session.error" => Some(Activity::Error),
            "permission.requested" => None,
            _ => is_asking.then_some(Activity::Working),
        };
        counts.then_some((next, at))
    });
    let answer = answered.filter(|_| is_asking).map(|at| (Activity::Working, at));
    if let Some((activity, at)) = last.and_then(|(next, at)| Some((next?, at))).or(answer) {
        live.status.change(activity, at);
    }
    live.host_files.push(file);
}
