//! The subagents and the background commands of a session that have not ended. The hooks and the
//! transcript's reader both pass each step through here.

use serde::{Deserialize, Serialize};

use super::shell::STILL_RUNNING;
use crate::action::{Action, Call, Finished, Intent, Step};
use crate::commands::{CommandPatterns, may_matter};
use crate::event::Stop;

/// Older ones are forgotten, such as servers that never end.
const MOST: usize = 32;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Running {
    agents: Vec<String>,
    shells: Vec<Shell>,
}

/// Its command is not kept here, because this is saved and a command may hold anything.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Shell {
    id: String,
    call: Option<String>,
    /// Whether the main agent started a test or the like in this turn, and so waits for it.
    is_awaited: bool,
    /// Whether some output has been shown. Copilot shows each part only once.
    was_read: bool,
}

impl Running {
    pub fn is_empty(&self) -> bool {
        self.agents.is_empty() && self.shells.is_empty()
    }

    fn has_agent(&self, agent: &Option<String>) -> bool {
        agent.as_ref().is_some_and(|agent| self.agents.contains(agent))
    }

    /// Completes the step's actions, and drops those that tell nothing new. `command_of` gives the
    /// command that runs in a shell.
    pub fn take(&mut self, step: &mut Step, command_of: impl Fn(&str) -> Option<String>) {
        let (agent, mut call_id) = (&step.agent, None);
        step.actions.retain_mut(|action| {
            match action {
                Action::After(Call { intent: Intent::Agent { launched }, .. }, _) => {
                    self.start_agent(launched)
                }
                Action::After(call, _) => call_id.clone_from(&call.id),
                Action::AgentStart(_) => self.start_agent(agent),
                // Copilot also cancels the idle subagents when it exits.
                Action::AgentStop(Stop::Interrupted) if !self.has_agent(agent) => return false,
                Action::AgentStop(_) => self.agents.retain(|id| Some(id) != agent.as_ref()),
                Action::Finished(finished) if finished.command.is_empty() => {
                    return self.follow_shell(finished, &command_of);
                }
                Action::Finished(finished) => {
                    return self.start_shell(finished, call_id.take(), agent.is_none());
                }
                Action::TurnEnd(stop @ Stop::Done) if self.shells.iter().any(|s| s.is_awaited) => {
                    *stop = Stop::Waiting
                }
                Action::Prompt { .. } => self.shells.iter_mut().for_each(|s| s.is_awaited = false),
                _ => {}
            }
            true
        });
        self.agents.drain(..self.agents.len().saturating_sub(MOST));
        self.shells.drain(..self.shells.len().saturating_sub(MOST));
    }

    fn start_agent(&mut self, agent: &Option<String>) {
        if !self.has_agent(agent) {
            self.agents.extend(agent.clone());
        }
    }

    /// Takes the result of the call that started a command, and returns whether it has ended.
    fn start_shell(&mut self, result: &mut Finished, call: Option<String>, is_main: bool) -> bool {
        let id = std::mem::replace(&mut result.id, call.clone()).unwrap_or_default();
        self.shells.retain(|shell| shell.id != id);
        if result.exit == STILL_RUNNING {
            let is_awaited = is_main && may_matter(&result.command, &CommandPatterns::default());
            let was_read = !result.output.trim().is_empty();
            self.shells.push(Shell { id, call, is_awaited, was_read });
        }
        result.exit != STILL_RUNNING
    }

    /// Takes later news of a command, and returns whether it is the first to tell of its end.
    fn follow_shell(
        &mut self,
        news: &mut Finished,
        command_of: impl Fn(&str) -> Option<String>,
    ) -> bool {
        let Some(at) = self.shells.iter().position(|it| Some(&it.id) == news.id.as_ref()) else {
            return false;
        };
        if news.exit == STILL_RUNNING {
            self.shells[at].was_read |= !news.output.trim().is_empty();
            return false;
        }
        let shell = self.shells.remove(at);
        (news.id, news.cut) = (shell.call, news.cut || shell.was_read);
        command_of(&shell.id).map(|command| news.command = command).is_some()
    }
}
