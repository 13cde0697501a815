//! Gives each forked skill to the subagent that ran it. The call is in one file, and the subagent
//! in another, so this waits until all files of the session have been read.

use super::prompts::skill_in;
use crate::action::{Action, Started};
use crate::event::same_skill;
use crate::hosts::shared::transcript::PastStep;

/// Each number is an index in the session's steps.
#[derive(Default)]
pub struct ForkedSkills {
    /// The start of each subagent that runs a skill, with the name of the skill's folder.
    starts: Vec<(usize, Option<String>)>,
    /// Skill calls that forked, with their subagent. One that was interrupted names none.
    calls: Vec<(usize, Option<String>)>,
    /// Prompts of the form `/name`. The host stores a forked skill just like a name that it does
    /// not know, so such a prompt was a skill only if a subagent of its turn runs one.
    typed: Vec<PastStep>,
}

impl ForkedSkills {
    pub fn started(&mut self, step: usize, folder: Option<&str>) {
        self.starts.push((step, folder.map(Into::into)));
    }

    pub fn called(&mut self, step: usize, fork: Option<String>) {
        self.calls.push((step, fork));
    }

    pub fn typed(&mut self, skill: PastStep) {
        self.typed.push(skill);
    }

    /// A step is about to be inserted at this index.
    pub fn make_room(&mut self, at: usize) {
        let indexes = self.starts.iter_mut().chain(&mut self.calls).map(|(index, _)| index);
        indexes.for_each(|index| *index += usize::from(*index >= at));
    }

    pub fn settle(mut self, steps: &mut Vec<PastStep>) {
        for (start, folder) in std::mem::take(&mut self.starts) {
            let skill = self.skill_of(start, folder.as_deref(), steps);
            let Some((start, [Action::AgentStart(started)])) = steps
                .get_mut(start)
                .map(|past| (past.at_time(past.at), &mut past.step.actions[..]))
            else {
                continue;
            };
            let name = skill.as_ref().and_then(skill_in).map(Into::into);
            started.skill = started.skill.take().or(name).or(folder);
            // As from the hooks, it comes right after the start, and before the agent's preloads.
            steps.extend(skill.map(|mut skill| {
                (skill.at, skill.until) = (start.at, skill.until.max(start.at));
                skill.step.agent = start.step.agent;
                skill
            }));
        }
        // The files of these subagents are gone.
        for (call, fork) in self.calls {
            steps[call].step.agent = fork.or(steps[call].step.agent.take());
        }
        steps.retain(|past| !past.step.actions.is_empty());
    }

    /// Takes the step that invoked the skill of the subagent that starts at `start`.
    fn skill_of(
        &mut self,
        start: usize,
        folder: Option<&str>,
        steps: &mut [PastStep],
    ) -> Option<PastStep> {
        let fork = &steps[start];
        let [Action::AgentStart(Started { parent, skill, .. })] = &fork.step.actions[..] else {
            return None;
        };
        let may_be_it = |call: &PastStep| {
            let names = skill_in(call).zip(skill.as_deref().or(folder));
            call.step.agent == *parent
                && call.at <= fork.at
                && names.is_some_and(|(a, b)| same_skill(a, b))
        };
        let call =
            (self.calls.iter().position(|(_, agent)| *agent == fork.step.agent)).or_else(|| {
                self.calls
                    .iter()
                    .rposition(|(call, agent)| agent.is_none() && may_be_it(&steps[*call]))
            });
        if let Some(call) = call {
            let call = &mut steps[self.calls.remove(call).0];
            return Some(std::mem::replace(call, call.at_time(call.at)));
        }
        let typed =
            self.typed.iter().position(|it| it.step.turn == fork.step.turn && parent.is_none());
        Some(self.typed.remove(typed?))
    }
}
