//! Who started a subagent and why, and which subagent a forked skill belongs to.
//!
//! The hook for a subagent's start names neither its parent nor its skill. So the start is held
//! back until the subagent's own files are there, which is before anything else that it does.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::super::transcript::subagent::{self, Meta, Opening};
use super::super::{payload, skills};
use super::{Notes, PATIENCE, age, beside, size};
use crate::action::{Action, Call, Intent, Outcome, Step};
use crate::event::{Millis, Source, now};
use crate::mask::masked;
use crate::settings::Settings;

/// In characters.
const LONGEST_ARGS: usize = 8000;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Start {
    agent: String,
    since: Millis,
    /// The skills that its definition lists, for when the host writes no files.
    preloads: Vec<String>,
    /// The typed skill that it runs.
    typed: Option<SkillCall>,
}

/// A skill that has been invoked, and that may be about to fork.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SkillCall {
    caller: Option<String>,
    /// The id of the call, or of the turn if the skill was typed.
    id: Option<String>,
    source: Source,
    name: String,
    /// Masked, because the notes are saved.
    args: String,
    /// Whether it has been recorded for its subagent.
    is_recorded: bool,
}

impl SkillCall {
    fn action(&self) -> Action {
        let SkillCall { name, args, source, id, .. } = self.clone();
        Action::Skill { name, args, source, id: id.filter(|_| source == Source::Tool) }
    }
}

impl Start {
    fn files(&self, main: &Path) -> Option<(Meta, Opening)> {
        let file = subagent::transcript(main, &self.agent);
        Some((subagent::meta(&file)?, subagent::opening(&file)?))
    }

    /// Whether the start must be recorded before this step. A skill opens a new run, and the
    /// subagent belongs under the run before it.
    fn is_due(&self, step: &Step) -> bool {
        step.agent.as_ref() == Some(&self.agent)
            || step.actions.iter().any(|action| match action {
                Action::After(call, _) => matches!(call.intent, Intent::Skill { .. }),
                action => matches!(action, Action::Prompt { .. } | Action::SessionEnd),
            })
    }

    pub fn holds_up(&self, step: &Step, main: &Path) -> bool {
        // With no transcript of the session, the host most likely keeps none.
        let patience = || if size(main).is_some() { 2 * PATIENCE } else { PATIENCE / 4 };
        self.is_due(step) && age(self.since) < patience() && self.files(main).is_none()
    }

    fn actions(self, files: Option<(Meta, Opening)>, calls: &mut [SkillCall]) -> Vec<Action> {
        let unknown =
            || (Meta::default(), Opening { preloads: self.preloads, ..Opening::default() });
        let (Meta { mut started, is_in_background }, opening) = files.unwrap_or_else(unknown);
        let mut skill = self.typed;
        // The parent waits for this subagent, so its one open call is the one that forked. The
        // call of a fork in the background has ended, and has named its subagent.
        if skill.is_none() && opening.runs_skill && !is_in_background {
            let open = calls.iter_mut().find(|call| {
                call.caller == started.parent && call.source == Source::Tool && !call.is_recorded
            });
            skill = open.map(|call| {
                call.is_recorded = true;
                call.clone()
            });
        }
        let name = skill.as_ref().map(|skill| skill.name.clone());
        started.skill = started.skill.or(name).or(opening.folder);
        let preloads = opening.preloads.into_iter().map(|name| payload::preload(name, &self.agent));
        let skill = skill.map(|skill| skill.action());
        [Action::AgentStart(started)].into_iter().chain(skill).chain(preloads).collect()
    }
}

/// Adds the starts whose files have been written by now, and those that cannot wait any longer.
pub fn look(step: &Step, main: &Path, notes: &mut Notes, earlier: &mut Vec<Step>) {
    for start in std::mem::take(&mut notes.starts) {
        let files = start.files(main);
        if files.is_none() && !start.is_due(step) {
            notes.starts.push(start);
            continue;
        }
        let agent = start.agent.clone();
        earlier.push(beside(step, Some(&agent), start.actions(files, &mut notes.skill_calls)));
    }
}

/// Notes the skill calls and the start that the step has. It takes out of the step what belongs to
/// another agent, or has to wait.
pub fn note(
    step: &mut Step,
    main: &Path,
    notes: &mut Notes,
    earlier: &mut Vec<Step>,
    settings: &Settings,
) {
    let (caller, calls) = (step.agent.clone(), &mut notes.skill_calls);
    let is_own = |call: &SkillCall| call.caller == caller && call.source == Source::Tool;
    let call = |id: &Option<String>, source, name: &str, args: &str| {
        // The model may be passing on what the user typed.
        let args = if settings.prompts { masked(args, LONGEST_ARGS) } else { String::new() };
        SkillCall {
            caller: caller.clone(),
            id: id.clone(),
            source,
            name: name.into(),
            args,
            is_recorded: false,
        }
    };
    match &step.actions[..] {
        [Action::Before(Call { id, intent: Intent::Skill { name, args }, .. })] => {
            calls.retain(|call| !is_own(call));
            calls.push(call(id, Source::Tool, name, args));
        }
        [Action::After(Call { id, intent: Intent::Skill { name, args }, .. }, _), rest @ ..] => {
            let is_recorded = calls.iter().any(|call| is_own(call) && call.is_recorded);
            calls.retain(|call| !is_own(call));
            if let [Action::After(Call { intent: Intent::Agent { launched: Some(fork) }, .. }, _)] =
                rest
            {
                let skill = Action::Skill {
                    name: name.clone(),
                    args: args.clone(),
                    source: Source::Tool,
                    id: id.clone(),
                };
                earlier.extend((!is_recorded).then(|| beside(step, Some(fork), vec![skill])));
            }
            // The call still ends its inline commands, but gives its caller no skill.
            if is_recorded || !rest.is_empty() {
                step.actions.truncate(1);
                if let [Action::After(_, outcome)] = &mut step.actions[..] {
                    *outcome = Outcome::ran(false);
                }
            }
        }
        [Action::Prompt { .. }, Action::Skill { name, args, .. }]
            if step.transcript.is_some() && skills::forks(name, &step.cwd, settings) =>
        {
            calls.retain(|call| call.source != Source::Prompt);
            calls.push(call(&step.turn, Source::Prompt, name, args));
            step.actions.pop();
        }
        [Action::AgentStart(_), preloads @ ..] if step.transcript.is_some() => {
            let Some(agent) = caller.clone() else { return };
            let file = subagent::transcript(main, &agent);
            if subagent::has_worked(&file) {
                let started = subagent::meta(&file).unwrap_or_default().started;
                return step.actions = vec![Action::AgentStart(started)];
            }
            // The main agent takes no turn for a typed skill that forks, so this is the fork.
            let typed =
                calls.iter().position(|it| it.source == Source::Prompt && it.id == step.turn);
            let name = |action: &Action| match action {
                Action::Skill { name, .. } => Some(name.clone()),
                _ => None,
            };
            let preloads = preloads.iter().filter_map(name).collect();
            let typed = typed.map(|index| calls.remove(index));
            notes.starts.push(Start { agent, since: now(), preloads, typed });
            step.actions.clear();
        }
        [.., Action::TurnEnd(_) | Action::AgentStop(_)] => {
            calls.retain(|call| call.caller != caller)
        }
        _ => {}
    }
}
