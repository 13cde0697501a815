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
//!
//! A skill's inline command never gets an `After`. It ends when the skill has loaded, or else when
//! the agent starts another call or stops.

pub mod calls;
mod claims;
mod edits;
pub mod effects;
mod findings;
mod known_writers;
mod open_call;
mod overlap;
mod unreported;
mod writes;

use anyhow::Context;

use super::Recording;
use crate::action::{Action, Call, Intent, Outcome};
use crate::changes::Snapshot;
use crate::commands::main_label;
use crate::event::{Millis, now};
use crate::hosts;
use crate::store::files::sweep;
use calls::{CallKind, Calls, Key};
use claims::Claims;
use effects::Effects;
use open_call::{About, OpenCall, Progress, Update};

const IN_BACKGROUND: &str = "the command goes on in the background";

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
            Action::TurnEnd(_) | Action::AgentStop(_) => observer.end(false),
            Action::SessionEnd => observer.end(true),
            Action::Prompt { .. }
            | Action::Skill { .. }
            | Action::AgentStart(_)
            | Action::Compacted(_)
            | Action::Rewound(_)
            | Action::Answered(_)
            | Action::Titled(_)
            | Action::Viewed(..)
            | Action::Finished(_)
            | Action::Ran(_)
            | Action::Signal(_)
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
                    self.discard(self.key(id, CallKind::Shell));
                }
                self.move_on(Progress::MovedOn);
                self.begin_edit(call, edits);
            }
            Intent::Shell { command, .. } => {
                self.begin_command(call, command, Effects::of(command))
            }
            Intent::Unknown => {
                if let Some(effects) = self.effects_of_tool(call) {
                    self.begin_command(call, "", Some(effects));
                }
            }
            Intent::Skill { .. } | Intent::Agent { .. } => self.move_on(Progress::MovedOn),
            Intent::Read(_) | Intent::Harmless => {}
        }
    }

    fn after(&mut self, call: &Call, outcome: Outcome) {
        // Whatever changed since a refused call was asked for was changed by someone else.
        let was_refused = outcome == Outcome::Refused;
        match &call.intent {
            Intent::Shell { command, .. } if was_refused => {
                self.discard(self.shell_key(call, command))
            }
            Intent::Unknown if was_refused => self.move_on(Progress::MovedOn),
            Intent::Edit(edits) => self.end_edit(call, edits, outcome.is_ok()),
            Intent::Shell { command, background, .. } => {
                let effects = Effects::of(command).map(|mut effects| {
                    effects.detaches |= background;
                    effects
                });
                self.end_command(call, command, effects.as_ref(), outcome);
            }
            Intent::Unknown => {
                if let Some(effects) = self.effects_of_tool(call) {
                    self.end_command(call, "", Some(&effects), outcome);
                }
            }
            Intent::Skill { .. } => self.end_inline_commands(),
            Intent::Agent { .. } | Intent::Read(_) | Intent::Harmless => {}
        }
    }

    /// `None` for a tool that is neither an MCP tool nor a plugin's.
    fn effects_of_tool(&self, call: &Call) -> Option<Effects> {
        (hosts::profile(self.recording.step.host).mcp_tool_name)(&call.tool).map(Effects::of_tool)
    }

    /// `effects` is `None` for a command that edits nothing.
    fn begin_command(&mut self, call: &Call, command: &str, effects: Option<Effects>) {
        let key = self.shell_key(call, command);
        if self.calls.exists(key) {
            return;
        }
        let mark = hosts::profile(self.recording.step.host).inline_command_mark;
        let is_inline = call.id.as_ref().zip(mark).is_some_and(|(id, mark)| id.contains(mark));
        if !is_inline {
            self.move_on(Progress::MovedOn);
        }
        let Some(effects) = effects else {
            self.recording.note(self.calls.note_unwatched(key).context("cannot note an open call"));
            return;
        };
        let may_keep_running = !effects.is_patch && !command.is_empty();
        if !self.open(key, OpenCall { may_keep_running, is_inline, ..self.opened(call) }) {
            return;
        }
        let (step, settings) = (self.recording.step, self.recording.settings);
        let mut snapshot = Snapshot::take(effects.scope(self.recording), &self.calls.dir, settings);
        let Effects { targets, needs_names, detaches, .. } = effects;
        let tool = (hosts::profile(step.host).mcp_tool_name)(&call.tool).map(str::to_owned);
        let label = main_label(command, &step.cwd).or(tool).unwrap_or_default();
        let mut claims = Claims::default();
        let matched = claims
            .add(&targets, (&step.cwd, &settings.home), |folder| snapshot.files_below(folder));
        snapshot.add_digests(matched);
        let kept = self.calls.keep_snapshot(key, &snapshot);
        self.recording.note(kept.context("cannot keep the list of files"));

        let label = if label.is_empty() { call.tool.clone() } else { label };
        let (dir, started, pid) = (step.cwd.clone(), now(), step.process.pid);
        self.update(key, &Update::About(About { label, claims, needs_names, dir, started, pid }));
        if is_inline && detaches {
            self.note_gaps(&self.opened(call), &[IN_BACKGROUND.into()]);
        }
    }

    /// Another hook may have rewritten the command, so `effects` may differ from those at its start.
    fn end_command(
        &mut self,
        call: &Call,
        command: &str,
        effects: Option<&Effects>,
        outcome: Outcome,
    ) {
        let ran = outcome.duration_ms().and_then(|ms| Millis::try_from(ms).ok());
        let (key, mut gaps) = (self.shell_key(call, command), Vec::new());
        if let Some(key) = self.calls.take_ended(key) {
            gaps = self.record_changes(key, effects, ran);
            self.calls.drop_snapshot(key);
        } else if effects
            .is_none_or(|effects| effects.targets.is_empty() && self.calls.is_unwatched(key))
        {
            return;
        } else if !self.calls.exists(key.with_kind(CallKind::Ended)) {
            gaps.push("the command's start was not seen".into());
        }
        if effects.is_some_and(|effects| effects.detaches) {
            gaps.push(IN_BACKGROUND.into());
        }
        self.note_gaps(&self.opened(call), &gaps);
    }

    fn shell_key(&self, call: &Call, command: &str) -> Key {
        // This goes into a file's name, which must not let a reader test a guess at the command.
        let hashed = || {
            let key = self.recording.places.key(self.recording.settings);
            key.map(|key| key.hash(command.as_bytes()).to_string()).unwrap_or_default()
        };
        self.key(&call.id.clone().unwrap_or_else(hashed), CallKind::Shell)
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
