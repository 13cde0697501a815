//! What a hook leaves out about a command: where it started, and how it ended if it went on in the
//! background or was interrupted. A command's text is never noted. It is in the transcript.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::super::commands::{self, Ending};
use super::super::transcript::{recent, subagent};
use super::{Notes, beside};
use crate::action::{Action, Call, Finished, Intent, Step};
use crate::commands::{CommandPatterns, Exit, may_matter};
use crate::event::{Stop, now};

/// Older ones are forgotten, such as servers that never end.
const MOST_NOTED: usize = 16;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Command {
    id: String,
    agent: Option<String>,
    state: State,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum State {
    /// It may change the directory, and the hook at its end names the new one.
    StartedIn(PathBuf),
    /// A test or the like that the main agent runs in the background, and so waits for.
    Awaited,
    /// A subagent runs it in the background. No hook tells of its end, but this file does.
    WritesTo(PathBuf),
}

/// The step that ends a command, with the text and directory that its call had.
fn ended(step: &Step, call: recent::Command, ending: Ending) -> Option<Step> {
    let duration = u64::try_from(now() - call.at).ok();
    let finished = Action::Finished(ending.finished(Some(call.id), call.text, duration)?);
    Some(Step { cwd: call.cwd, ..beside(step, step.agent.as_deref(), vec![finished]) })
}

pub fn look(step: &mut Step, main: &Path, notes: &mut Notes, earlier: &mut Vec<Step>) {
    notes.commands.retain(|command| {
        let (State::WritesTo(file), Some(agent)) = (&command.state, &command.agent) else {
            return true;
        };
        let ending = (command.agent == step.agent).then(|| commands::ending_in(file)).flatten();
        let Some(ending) = ending else { return true };
        let call = recent::command(&subagent::transcript(main, agent), &command.id);
        earlier.extend(call.and_then(|call| ended(step, call, ending)));
        false
    });
    if let Some(Action::TurnEnd(Stop::Interrupted)) = step.actions.first() {
        let ending = Ending::without_output(Exit::Interrupted);
        earlier.extend(recent::running_command(main).and_then(|call| ended(step, call, ending)));
    }
    // A notice of a command's end has only the id of its call.
    let is_notice =
        |action: &mut Action| matches!(action, Action::Finished(it) if it.command.is_empty());
    for notice in step.actions.extract_if(.., is_notice).collect::<Vec<_>>() {
        let Action::Finished(notice) = notice else { continue };
        let Finished { id: Some(id), exit, output, cut, .. } = *notice else { continue };
        notes.commands.retain(|command| command.id != id);
        let ending = Ending::Over { exit, output, cut };
        earlier.extend(recent::command(main, &id).and_then(|call| ended(step, call, ending)));
    }
}

pub fn note(step: &mut Step, notes: &mut Notes) {
    let (agent, noted) = (step.agent.clone(), &mut notes.commands);
    let mut new = None;
    match &mut step.actions[..] {
        [Action::Before(Call { id: Some(id), intent: Intent::Shell { command, .. }, .. })] => {
            let moves = ["cd", "pushd", "popd"].iter().any(|word| command.contains(word));
            new = moves.then(|| (id.clone(), State::StartedIn(step.cwd.clone())));
        }
        [
            Action::After(
                Call { id: Some(id), intent: Intent::Shell { command, background }, .. },
                _,
            ),
            rest @ ..,
        ] => {
            for started in noted.extract_if(.., |it| it.id == *id) {
                if let State::StartedIn(dir) = started.state {
                    step.cwd = dir;
                }
            }
            let state = match (&agent, rest) {
                (Some(_), [Action::Viewed(None, files)]) => files.pop().map(State::WritesTo),
                (None, _) if *background && may_matter(command, &CommandPatterns::default()) => {
                    Some(State::Awaited)
                }
                _ => None,
            };
            new = state.map(|state| (id.clone(), state));
        }
        [.., Action::TurnEnd(stop) | Action::AgentStop(stop)] => {
            if *stop == Stop::Waiting && noted.iter().all(|it| it.state != State::Awaited) {
                *stop = Stop::Done;
            }
            noted.retain(|it| it.agent != agent || it.state == State::Awaited);
        }
        [Action::Prompt { .. }, ..] => noted.retain(|it| it.state != State::Awaited),
        _ => {}
    }
    step.actions.retain(|action| !matches!(action, Action::Viewed(None, _)));
    noted.extend(new.map(|(id, state)| Command { id, agent, state }));
    noted.drain(..noted.len().saturating_sub(MOST_NOTED));
}
