//! Records the files that a shell command or an MCP tool changed, and those that a failed patch did.

pub mod calls;
mod edits;
pub mod reach;
pub mod settle;

use anyhow::Context;

use super::Recording;
use crate::action::{Action, Call, Intent, Outcome};
use crate::changes::Snapshot;
use crate::event::{Millis, now};
use crate::hosts;
use crate::store::files::sweep;
use calls::{Calls, Key, News, Opened, Sort};
use reach::Reach;

/// How long the host may take from a command's end to our hook. Changes from longer ago than
/// that and the command's duration were made while a permission prompt was open.
const HOOK_DELAY: Millis = 500;

/// Called with every step that was not denied, outside the session's lock.
pub fn observe(recording: &mut Recording<'_>) {
    let step = recording.step;
    let mut observer = Observer { calls: Calls::of(&recording.store), recording };
    for action in &step.actions {
        match action {
            Action::Before(call) => observer.before(call),
            Action::After(call, outcome) => observer.after(call, *outcome),
            Action::OpenCallsRefused => observer.pass(Pause::None),
            Action::Prompt { .. } if step.agent.is_none() => observer.pass(Pause::Unknown),
            Action::SessionStart => {
                // What sessions that died have left behind.
                sweep(&observer.calls.dir);
                observer.pass(Pause::Unknown);
            }
            Action::TurnEnd | Action::AgentStop => observer.end(false),
            Action::SessionEnd => observer.end(true),
            Action::Prompt { .. } | Action::Skill { .. } | Action::AgentStart => {}
        }
    }
}

pub struct Observer<'o, 'r> {
    pub recording: &'o mut Recording<'r>,
    pub calls: Calls,
}

/// Whether the user may have been at work since a call that never reported back.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    None,
    Unknown,
}

impl Observer<'_, '_> {
    pub fn key(&self, call: &str, sort: Sort) -> Key {
        let step = self.recording.step;
        Key::new(&step.session, step.agent.as_deref(), call, sort)
    }

    fn before(&mut self, call: &Call) {
        match &call.intent {
            Intent::Edit(edits) => {
                if let Some(id) = call.id.as_ref().filter(|_| edits::is_patch(&call.tool)) {
                    // A host that finds a patch in a shell command applies it in the command's place.
                    self.calls.close(self.key(id, Sort::Shell));
                }
                self.pass(Pause::None);
                self.begin_edit(call, edits);
            }
            Intent::Shell { command, .. } => self.begin_command(call, command, Reach::of(command)),
            Intent::Unknown if self.may_write(call) => {
                self.begin_command(call, "", Some(Reach::default()));
            }
            Intent::Skill { .. } | Intent::Agent { .. } => self.pass(Pause::None),
            Intent::Read(_) | Intent::Harmless | Intent::Unknown => {}
        }
    }

    fn after(&mut self, call: &Call, outcome: Outcome) {
        // Whatever changed since a refused call was asked for is not its doing.
        let was_refused = outcome == Outcome::Refused;
        match &call.intent {
            Intent::Shell { command, .. } if was_refused => {
                self.calls.close(self.shell_key(call, command));
            }
            Intent::Unknown if was_refused => self.pass(Pause::None),
            Intent::Edit(edits) => self.end_edit(call, edits, outcome.is_ok()),
            Intent::Shell { command, background } => {
                let Some(mut reach) = Reach::of(command) else { return };
                reach.detaches |= background;
                self.end_command(call, command, &reach, outcome);
            }
            Intent::Unknown if self.may_write(call) => {
                self.end_command(call, "", &Reach::default(), outcome);
            }
            _ => {}
        }
    }

    fn may_write(&self, call: &Call) -> bool {
        hosts::may_write(self.recording.step.host, &call.tool)
    }

    /// `reach` is `None` for a command that edits nothing.
    #[inline(never)]
    fn begin_command(&mut self, call: &Call, command: &str, reach: Option<Reach>) {
        let key = self.shell_key(call, command);
        if self.calls.exists(key) {
            return;
        }
        self.pass(Pause::None);
        let Some(reach) = reach else { return };
        let may_linger = !reach.is_patch && !command.is_empty();
        if self.open(key, Opened { may_linger, ..self.opened(call) }) {
            let snapshot = Snapshot::take(reach.scope(self.recording), &self.calls.dir);
            let kept = self.calls.keep_snapshot(key, &snapshot);
            self.recording.note(kept.context("cannot keep the list of files"));
        }
    }

    #[inline(never)]
    fn end_command(&mut self, call: &Call, command: &str, reach: &Reach, outcome: Outcome) {
        let ran = outcome.duration_ms().and_then(|ms| Millis::try_from(ms).ok());
        let began = ran.map(|ran| (now() - HOOK_DELAY).saturating_sub(ran));
        let (key, mut gaps) = (self.shell_key(call, command), Vec::new());
        if let Some(key) = self.calls.claim(key) {
            // Asked anew, because the command may have made a worktree or moved into one.
            let roots = reach.scope(self.recording).roots;
            gaps = self.settle(key, &roots, command, began);
            self.calls.drop_snapshot(key);
        } else if !self.calls.exists(key.as_sort(Sort::Done)) {
            gaps.push("the command's start was not seen".into());
        }
        if reach.detaches {
            gaps.push("the command goes on in the background".into());
        }
        self.note_gaps(&self.opened(call), &gaps);
    }

    /// The agent goes on, so its earlier calls have ended, were refused, or run beside this one.
    fn pass(&mut self, pause: Pause) {
        let own = self.key("", Sort::Done);
        for key in self.calls.list() {
            match key.sort {
                Sort::Task if key.session == own.session => self.close_if_killed(key),
                _ if (key.session, key.agent) != (own.session, own.agent) => {}
                Sort::Edit if pause == Pause::None => self.give_up_edit(key),
                Sort::Edit | Sort::Done => self.calls.close(key),
                Sort::Shell => self.pass_shell(key, pause),
                Sort::Task => {}
            }
        }
    }

    #[inline(never)]
    fn pass_shell(&mut self, key: Key, pause: Pause) {
        let Some(call) = self.calls.read(key).filter(|call| !call.stale) else { return };
        let reports = self.reports_every_end();
        match (pause, call.passed) {
            (Pause::None, false) => {
                if !reports {
                    // What it has written so far belongs before whatever comes next.
                    self.settle(key, &[], "", None);
                }
                self.tell(key, &News::Passed);
            }
            (Pause::Unknown, passed) if !(passed && reports) => self.tell(key, &News::Stale),
            _ => {}
        }
    }

    /// Where this holds, a command that the agent went past without an end was refused.
    fn reports_every_end(&self) -> bool {
        hosts::profile(self.recording.step.host).reports_every_end
    }

    #[inline(never)]
    fn end(&mut self, whole_session: bool) {
        let own = self.key("", Sort::Done);
        for key in self.calls.list().into_iter().filter(|key| key.session == own.session) {
            let is_over = whole_session || key.agent == own.agent;
            match key.sort {
                Sort::Edit if is_over => {
                    self.give_up_edit(key);
                    self.calls.close(key);
                }
                Sort::Done if is_over => self.calls.close(key),
                Sort::Shell if is_over => self.close_shell(key),
                Sort::Task => self.close_if_killed(key),
                // An interrupt stops a subagent's command too, and says nothing of it.
                Sort::Shell if self.recording.step.agent.is_none() => {
                    self.settle(key, &[], "", None);
                }
                _ => {}
            }
        }
    }

    fn close_shell(&mut self, key: Key) {
        let Some(key) = self.calls.claim(key) else { return };
        let call = self.calls.read(key).unwrap_or_default();
        if call.stale {
            let changed = self.calls.snapshot(key).map(|snapshot| snapshot.changes(&[]).files);
            if changed.is_none_or(|files| !self.unrecorded(key, files).is_empty()) {
                self.note_gaps(&call, &["the command's end was not seen".into()]);
            }
        } else if !(call.passed && self.reports_every_end()) {
            let mut gaps = self.settle(key, &[], "", None);
            if call.may_linger && !self.reports_every_end() {
                gaps.push("the command may still be running".into());
            }
            self.note_gaps(&call, &gaps);
        }
        self.calls.drop_snapshot(key);
        self.calls.close(key);
    }

    /// A hand-off that got SIGKILL could not say that it had ended.
    #[inline(never)]
    fn close_if_killed(&mut self, key: Key) {
        if let Some(task) = self.calls.take_if_dead(key) {
            let model = task.held.as_deref().unwrap_or_default();
            self.note_handoff(&task, model, "failed", None, "killed");
            self.recording.update_state(|state| {
                state.agents.retain(|agent, _| Some(agent) != task.agent.as_ref());
            });
        }
    }

    fn shell_key(&self, call: &Call, command: &str) -> Key {
        self.key(call.id.as_deref().unwrap_or(command), Sort::Shell)
    }

    pub fn opened(&self, call: &Call) -> Opened {
        let agent = self.recording.step.agent.clone();
        Opened { id: call.id.clone(), tool: call.tool.clone(), agent, ..Opened::default() }
    }

    /// Returns whether this hook is the one that opened the call.
    pub fn open(&mut self, key: Key, call: Opened) -> bool {
        let opened = self.calls.open(key, &call).context("cannot note an open call");
        self.recording.note(opened) == Some(true)
    }
}
