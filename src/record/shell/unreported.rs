//! Closes the calls whose end the host does not report. The parent module draws their states.

use super::Observer;
use super::calls::{CallKind, Key};
use super::open_call::{Progress, Update};
use crate::event::{Millis, now};
use crate::hosts;

/// A skill's inline commands have all ended this long after they started.
const LONGEST_INLINE: Millis = 10 * 60 * 1000;

impl Observer<'_, '_> {
    /// A skill has loaded, so its inline commands have ended.
    pub(super) fn end_inline_commands(&mut self) {
        let own = self.key("", CallKind::Shell);
        for key in self.calls.list() {
            let is_own = (key.session, key.agent, key.kind) == (own.session, own.agent, own.kind);
            if is_own && self.calls.read(key).is_some_and(|call| call.is_inline) {
                self.close_shell(key);
            }
        }
    }

    /// The agent starts another call, or gets a prompt. Its earlier calls that are still open
    /// have failed, were refused, or run in parallel.
    pub(super) fn move_on(&mut self, next: Progress) {
        let own = self.key("", CallKind::Ended);
        for key in self.calls.list() {
            match key.kind {
                CallKind::Handoff if key.session == own.session => self.close_if_killed(key),
                _ if (key.session, key.agent) != (own.session, own.agent) => {}
                CallKind::Edit if next == Progress::MovedOn => self.record_failed_edit(key),
                CallKind::Edit | CallKind::Ended => self.calls.close(key),
                CallKind::Shell => self.leave_command(key, next),
                CallKind::Handoff | CallKind::Unwatched => {}
            }
        }
    }

    /// The agent has gone on to `next` while this command is still open.
    fn leave_command(&mut self, key: Key, next: Progress) {
        let (Some(call), reports) = (self.calls.read(key), self.reports_every_end()) else {
            return;
        };
        if call.is_inline && next == Progress::MovedOn {
            return self.close_shell(key);
        } else if call.is_inline && now() - call.about.started < LONGEST_INLINE {
            // This is the prompt that typed the skill, and the command may still be running.
            self.record_changes(key, None, None);
            return;
        }
        let Some(next) = call.progress.then(next, reports) else { return };
        if next == Progress::MovedOn && !reports {
            // What it has written so far belongs before whatever comes next.
            self.record_changes(key, None, None);
        }
        self.update(key, &Update::Progress(next));
    }

    /// Whether the host reports the end of every command that it ran.
    fn reports_every_end(&self) -> bool {
        hosts::profile(self.recording.step.host).reports_every_end
    }

    /// The agent has stopped, or the whole session has ended.
    pub(super) fn end(&mut self, whole_session: bool) {
        let own = self.key("", CallKind::Ended);
        for key in self.calls.list().into_iter().filter(|key| key.session == own.session) {
            let is_over = whole_session || key.agent == own.agent;
            match key.kind {
                CallKind::Edit if is_over => {
                    self.record_failed_edit(key);
                    self.calls.close(key);
                }
                CallKind::Ended | CallKind::Unwatched if is_over => self.calls.close(key),
                CallKind::Shell if is_over => self.close_shell(key),
                CallKind::Handoff => self.close_if_killed(key),
                // An interrupt stops a subagent's command too, but the host sends no event for that.
                CallKind::Shell if self.recording.step.agent.is_none() => {
                    self.record_changes(key, None, None);
                }
                _ => {}
            }
        }
    }

    /// Records what a command changed, as far as its state allows, and removes it.
    fn close_shell(&mut self, key: Key) {
        let Some(key) = self.calls.take_ended(key) else { return };
        let call = self.calls.read(key).unwrap_or_default();
        if call.progress.means_refused(self.reports_every_end()) {
            self.hand_back(&call.left);
        } else if call.progress == Progress::Prompted {
            self.hand_back(&call.left);
            let changes = self.calls.snapshot(key).map(|s| s.changes(&[], self.recording.settings));
            let is_unrecorded = self.is_unrecorded(key, &call.about.claims);
            if changes.is_none_or(|changes| changes.files.iter().any(is_unrecorded)) {
                self.note_gaps(&call, &["the command's end was not seen".into()]);
            }
        } else {
            let mut gaps = self.record_changes(key, None, None);
            if call.may_keep_running && !self.reports_every_end() {
                gaps.push("the command may still be running".into());
            }
            self.note_gaps(&call, &gaps);
        }
        self.calls.drop_snapshot(key);
        self.calls.close(key);
    }

    /// A hand-off that got SIGKILL could not say that it had ended.
    fn close_if_killed(&mut self, key: Key) {
        if let Some(handoff) = self.calls.take_if_dead(key) {
            let model = handoff.model.as_deref().unwrap_or_default();
            self.note_handoff(&handoff, model, "failed", None, "killed");
            self.recording.update_state(|state| {
                state.agents.retain(|agent, _| Some(agent) != handoff.agent.as_ref());
            });
        }
    }
}
