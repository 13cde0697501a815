//! Follows a session's status from step to step. It is kept in the session's state, not its log.

use super::Recording;
use crate::action::{Action, Reply, Step};
use crate::event::{Millis, Stop, now};
use crate::status::{Activity, Reported, Signal, Wait};
use crate::store::state::State;

/// Takes in a step that the rest of `state` already holds. A tool call of a working agent changes
/// nothing, so it costs no write.
pub fn take(state: &mut State, step: &Step, at: Millis) {
    let has_subagents = state.has_subagents();
    let mut tracker = Tracker { reported: &mut state.reported, agent: &step.agent, at };
    for action in &step.actions {
        tracker.take(action, has_subagents);
    }
    if tracker.reported.awaits_subagents && !has_subagents {
        tracker.reported.awaits_subagents = false;
        tracker.reported.main.change(Activity::Done, at);
    }
}

/// Our own reply can keep the agent at work, or keep a prompt from starting a turn.
pub fn take_reply(recording: &mut Recording<'_>, reply: &Reply) {
    let activity = match reply {
        Reply { send_back: Some(_), .. } => Activity::Working,
        Reply { answer: Some(_), .. } => Activity::Idle,
        _ => return,
    };
    let agent = &recording.step.agent;
    recording.update_state(|state| {
        Tracker { reported: &mut state.reported, agent, at: now() }.set(activity)
    });
}

struct Tracker<'t> {
    reported: &'t mut Reported,
    agent: &'t Option<String>,
    at: Millis,
}

impl Tracker<'_> {
    fn take(&mut self, action: &Action, has_subagents: bool) {
        let is_main = self.agent.is_none();
        match action {
            Action::SessionStart | Action::SessionEnd if is_main => {
                *self.reported = Reported::default();
                self.reported.main.since = self.at;
            }
            Action::Prompt { .. } | Action::Signal(Signal::Resumed(None)) => {
                self.end_waits(|_| true);
                self.set(Activity::Working);
                // The last turn may have ended with no hook.
                if is_main && matches!(action, Action::Prompt { .. }) {
                    self.reported.main.since = self.at;
                }
            }
            Action::Before(_) => {
                self.end_waits(|wait| wait.id.is_none());
                self.set(Activity::Working);
            }
            // An interrupted call may end after its turn, so this does not mean that it works.
            Action::After(call, _) => self.end_waits(|it| it.id.is_none() || it.id == call.id),
            Action::Signal(Signal::Resumed(id)) => {
                self.end_waits(|wait| wait.id.is_none() || wait.id == *id)
            }
            Action::Signal(Signal::Waiting(need, id)) => {
                let (agent, id, waits) = (self.agent.clone(), id.clone(), &mut self.reported.waits);
                waits.retain(|wait| wait.agent != agent || wait.id != id);
                waits.push(Wait { agent, id, need: *need, since: self.at });
                self.set(Activity::Working);
            }
            Action::Signal(Signal::Failed) => {
                self.end_waits(|_| true);
                self.set(Activity::Error);
            }
            Action::Signal(Signal::Shown) if self.reported.main.since == 0 => {
                self.reported.main.since = self.at
            }
            Action::TurnEnd(stop) if is_main => self.end_turn(*stop, has_subagents),
            Action::TurnEnd(_) | Action::AgentStop(_) => self.end_waits(|_| true),
            _ => {}
        }
    }

    fn end_turn(&mut self, stop: Stop, has_subagents: bool) {
        self.end_waits(|_| true);
        match stop {
            Stop::Interrupted if self.reported.main.activity == Activity::Error => {}
            Stop::Interrupted => {
                // The host takes back the prompts of its subagents too.
                self.reported.waits.clear();
                self.set(Activity::Idle);
            }
            Stop::Done | Stop::Waiting if has_subagents => {
                self.set(Activity::Working);
                self.reported.awaits_subagents = true;
            }
            // A command in the background may never end.
            Stop::Waiting => self.set(Activity::Idle),
            Stop::Done | Stop::Question => self.set(Activity::Done),
        }
    }

    /// What a subagent does shows only through its waits.
    fn set(&mut self, activity: Activity) {
        if self.agent.is_none() {
            self.reported.awaits_subagents = false;
            self.reported.main.change(activity, self.at);
        }
    }

    /// Ends those of this agent's waits that are `over`.
    fn end_waits(&mut self, over: impl Fn(&Wait) -> bool) {
        let Reported { main, waits, .. } = self.reported;
        if waits.extract_if(.., |wait| wait.agent == *self.agent && over(wait)).count() > 0 {
            main.since = self.at;
        }
    }
}
