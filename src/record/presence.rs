//! Where a session runs, and whether it still does.

use anyhow::Context;

use super::Recording;
use crate::action::Action;
use crate::event::now;
use crate::process::is_running;
use crate::status::Signal;
use crate::store::state::Presence;
use crate::{hosts, mux};

impl Recording<'_> {
    /// Notes where the session runs, and returns whether it has just come to the fore there.
    pub(super) fn note_presence(&mut self) -> bool {
        let (process, state) = (self.step.process, &mut self.state);
        let any = |wanted: fn(&Action) -> bool| self.step.actions.iter().any(wanted);
        if any(|action| matches!(action, Action::SessionEnd)) {
            state.presence = None;
            return false;
        }
        // A subagent may be another program, such as a hand-off, and says nothing of the session.
        let arrived =
            self.step.agent.is_none() && (state.host.is_none() || any(Action::tells_where));
        // A daemon does not know the terminal, so the one that showed the session still counts.
        let is_open = |it: &&mut Presence| it.pid.is_some_and(|pid| is_running(pid, it.seen));
        let terminal =
            state.presence.as_mut().filter(|it| arrived && process.shared && is_open(it));
        if let Some(presence) = terminal {
            presence.seen = now();
        } else if arrived {
            let visible = process.attended && !process.shared;
            let pane = visible.then(|| mux::own_pane(self.settings)).flatten();
            let pid = process.pid.filter(|_| !process.shared);
            let server = process.pid.filter(|_| process.shared);
            let known = state.presence.as_ref().and_then(|presence| presence.pid);
            let client = server.and_then(|_| hosts::client(self.step, known, self.settings));
            let (pid, pane) = (pid.or(client), pane.or_else(|| mux::pane_of(client?)));
            let transcript = self.step.transcript.clone();
            state.presence = Some(Presence { pid, server, pane, transcript, seen: now() });
            state.unattended = !process.attended && !process.background;
        }
        arrived
    }

    /// Keeps the list of running sessions in step with the saved state.
    pub(super) fn announce(&mut self, arrived: bool) {
        let session = &self.step.session;
        let ended = self.step.actions.iter().any(|action| matches!(action, Action::SessionEnd));
        if ended && self.store.log(session).is_none() {
            // Nothing lists such a session, so nothing would ever clear its last prompt away.
            self.store.forget(session);
        } else if ended {
            self.store.unmark_live(session);
        } else if arrived {
            let marked = self.store.mark_live(session).context("cannot mark the session as live");
            self.note(marked);
        }
        let starts =
            |it: &Action| matches!(it, Action::SessionStart | Action::Signal(Signal::Shown));
        if self.step.actions.iter().any(starts) {
            self.store.sweep(self.settings.idle);
            let pane = self.state.presence.as_ref().and_then(|it| it.pane.as_ref());
            if let Some(pane) = pane.filter(|_| !self.step.process.shared) {
                let opened = mux::session_started(pane, self.settings);
                self.note(opened);
            }
        }
    }
}
