//! Records the files that a shell command or an MCP tool changed, and those that a failed patch did.
//!
//! One hook takes a snapshot before the command, and a later one compares it with the files. In
//! between, the call is a file in [`calls`]. A host may never report the end, so it has states:
//!
//! ```text
//!                      the agent starts another call
//!  Before ─▶ Running ─────────────────────────────────▶ MovedOn
//!               │ a prompt, or a restart                   │ the same, if it may still be running
//!               └────────────────▶ Prompted ◀──────────────┘
//!
//!  in any state: After ─▶ its changes are recorded ─▶ Ended ─▶ removed when the agent moves on
//!                refused ─▶ removed
//! ```
//!
//! When the agent stops, each call that is still open is removed:
//!
//! | state | what happened | recorded |
//! |---|---|---|
//! | `Running` | it was interrupted | its changes |
//! | `MovedOn`, on a host that reports every end | it was refused | nothing |
//! | `MovedOn`, on another host | it may still be running | its changes, and `untracked` |
//! | `Prompted` | the user may have edited since | `untracked`, if anything changed |

pub mod calls;
mod edits;
pub mod effects;
mod findings;

use anyhow::Context;

use super::Recording;
use crate::action::{Action, Call, Intent, Outcome};
use crate::changes::Snapshot;
use crate::event::{Millis, now};
use crate::hosts;
use crate::store::files::sweep;
use calls::{CallKind, Calls, Key, OpenCall, Progress, Update};
use effects::Effects;

/// How long the host may take from a command's end to our hook. With the command's duration, this
/// gives its earliest start. A change before that was made while a permission prompt was open.
const HOOK_DELAY: Millis = 500;

/// Called with every step that was not denied, outside the session's lock.
pub fn observe(recording: &mut Recording<'_>) {
    let step = recording.step;
    let mut observer = Observer { calls: Calls::of(&recording.store), recording };
    for action in &step.actions {
        match action {
            Action::Before(call) => observer.before(call),
            Action::After(call, outcome) => observer.after(call, *outcome),
            Action::OpenCallsRefused => observer.move_on(Progress::MovedOn),
            Action::Prompt { .. } if step.agent.is_none() => observer.move_on(Progress::Prompted),
            Action::SessionStart => {
                // What sessions that died have left behind.
                sweep(&observer.calls.dir);
                observer.move_on(Progress::Prompted);
            }
            Action::TurnEnd | Action::AgentStop => observer.end(false),
            Action::SessionEnd => observer.end(true),
            Action::Prompt { .. }
            | Action::Skill { .. }
            | Action::AgentStart(_)
            | Action::Compacted(_)
            | Action::Rewound(_)
            | Action::Forked(_) => {}
        }
    }
}

pub struct Observer<'o, 'r> {
    pub recording: &'o mut Recording<'r>,
    pub calls: Calls,
}

impl Observer<'_, '_> {
    pub fn key(&self, call: &str, kind: CallKind) -> Key {
        let step = self.recording.step;
        Key::new(&step.session, step.agent.as_deref(), call, kind)
    }

    fn before(&mut self, call: &Call) {
        match &call.intent {
            Intent::Edit(edits) => {
                if let Some(id) = call.id.as_ref().filter(|_| edits::is_patch(&call.tool)) {
                    // A host that finds a patch in a shell command applies it in the command's place.
                    self.calls.close(self.key(id, CallKind::Shell));
                }
                self.move_on(Progress::MovedOn);
                self.begin_edit(call, edits);
            }
            Intent::Shell { command, .. } => {
                self.begin_command(call, command, Effects::of(command))
            }
            Intent::Unknown if self.may_write(call) => {
                self.begin_command(call, "", Some(Effects::default()));
            }
            Intent::Skill { .. } | Intent::Agent { .. } => self.move_on(Progress::MovedOn),
            Intent::Read(_) | Intent::Harmless | Intent::Unknown => {}
        }
    }

    fn after(&mut self, call: &Call, outcome: Outcome) {
        // Whatever changed since a refused call was asked for was changed by someone else.
        let was_refused = outcome == Outcome::Refused;
        match &call.intent {
            Intent::Shell { command, .. } if was_refused => {
                self.calls.close(self.shell_key(call, command));
            }
            Intent::Unknown if was_refused => self.move_on(Progress::MovedOn),
            Intent::Edit(edits) => self.end_edit(call, edits, outcome.is_ok()),
            Intent::Shell { command, background } => {
                let Some(mut effects) = Effects::of(command) else { return };
                effects.detaches |= background;
                self.end_command(call, command, &effects, outcome);
            }
            Intent::Unknown if self.may_write(call) => {
                self.end_command(call, "", &Effects::default(), outcome);
            }
            _ => {}
        }
    }

    fn may_write(&self, call: &Call) -> bool {
        hosts::may_write(self.recording.step.host, &call.tool)
    }

    /// `effects` is `None` for a command that edits nothing.
    fn begin_command(&mut self, call: &Call, command: &str, effects: Option<Effects>) {
        let key = self.shell_key(call, command);
        if self.calls.exists(key) {
            return;
        }
        self.move_on(Progress::MovedOn);
        let Some(effects) = effects else { return };
        let may_keep_running = !effects.is_patch && !command.is_empty();
        if self.open(key, OpenCall { may_keep_running, ..self.opened(call) }) {
            let snapshot = Snapshot::take(effects.scope(self.recording), &self.calls.dir);
            let kept = self.calls.keep_snapshot(key, &snapshot);
            self.recording.note(kept.context("cannot keep the list of files"));
        }
    }

    fn end_command(&mut self, call: &Call, command: &str, effects: &Effects, outcome: Outcome) {
        let ran = outcome.duration_ms().and_then(|ms| Millis::try_from(ms).ok());
        let began = ran.map(|ran| (now() - HOOK_DELAY).saturating_sub(ran));
        let (key, mut gaps) = (self.shell_key(call, command), Vec::new());
        if let Some(key) = self.calls.take_ended(key) {
            // Worked out again, because the command may have made a worktree or moved into one.
            let roots = effects.scope(self.recording).roots;
            gaps = self.record_changes(key, &roots, command, began);
            self.calls.drop_snapshot(key);
        } else if !self.calls.exists(key.with_kind(CallKind::Ended)) {
            gaps.push("the command's start was not seen".into());
        }
        if effects.detaches {
            gaps.push("the command goes on in the background".into());
        }
        self.note_gaps(&self.opened(call), &gaps);
    }

    /// The agent starts another call, or gets a prompt. Its earlier calls that are still open
    /// have failed, were refused, or run in parallel.
    fn move_on(&mut self, next: Progress) {
        let own = self.key("", CallKind::Ended);
        for key in self.calls.list() {
            match key.kind {
                CallKind::Handoff if key.session == own.session => self.close_if_killed(key),
                _ if (key.session, key.agent) != (own.session, own.agent) => {}
                CallKind::Edit if next == Progress::MovedOn => self.record_failed_edit(key),
                CallKind::Edit | CallKind::Ended => self.calls.close(key),
                CallKind::Shell => self.leave_command(key, next),
                CallKind::Handoff => {}
            }
        }
    }

    fn leave_command(&mut self, key: Key, next: Progress) {
        let (call, reports) = (self.calls.read(key), self.reports_every_end());
        let Some(next) = call.and_then(|call| call.progress.then(next, reports)) else { return };
        if next == Progress::MovedOn && !reports {
            // What it has written so far belongs before whatever comes next.
            self.record_changes(key, &[], "", None);
        }
        self.update(key, &Update::Progress(next));
    }

    /// Whether the host reports the end of every command that it ran.
    fn reports_every_end(&self) -> bool {
        hosts::profile(self.recording.step.host).reports_every_end
    }

    fn end(&mut self, whole_session: bool) {
        let own = self.key("", CallKind::Ended);
        for key in self.calls.list().into_iter().filter(|key| key.session == own.session) {
            let is_over = whole_session || key.agent == own.agent;
            match key.kind {
                CallKind::Edit if is_over => {
                    self.record_failed_edit(key);
                    self.calls.close(key);
                }
                CallKind::Ended if is_over => self.calls.close(key),
                CallKind::Shell if is_over => self.close_shell(key),
                CallKind::Handoff => self.close_if_killed(key),
                // An interrupt stops a subagent's command too, but the host sends no event for that.
                CallKind::Shell if self.recording.step.agent.is_none() => {
                    self.record_changes(key, &[], "", None);
                }
                _ => {}
            }
        }
    }

    fn close_shell(&mut self, key: Key) {
        let Some(key) = self.calls.take_ended(key) else { return };
        let call = self.calls.read(key).unwrap_or_default();
        if call.progress == Progress::Prompted {
            let changed = self.calls.snapshot(key).map(|snapshot| snapshot.changes(&[]).files);
            if changed.is_none_or(|files| !self.unrecorded(key, files).is_empty()) {
                self.note_gaps(&call, &["the command's end was not seen".into()]);
            }
        } else if !call.progress.means_refused(self.reports_every_end()) {
            let mut gaps = self.record_changes(key, &[], "", None);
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

    fn shell_key(&self, call: &Call, command: &str) -> Key {
        self.key(call.id.as_deref().unwrap_or(command), CallKind::Shell)
    }

    pub fn opened(&self, call: &Call) -> OpenCall {
        let agent = self.recording.step.agent.clone();
        OpenCall { id: call.id.clone(), tool: call.tool.clone(), agent, ..OpenCall::default() }
    }

    /// Returns whether this hook is the one that opened the call.
    pub fn open(&mut self, key: Key, call: OpenCall) -> bool {
        let opened = self.calls.open(key, &call).context("cannot note an open call");
        self.recording.note(opened) == Some(true)
    }
}
