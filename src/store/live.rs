//! Which sessions are running now, and in which terminal pane.
//!
//! An empty marker file per running session keeps this quick however many logs there are.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use super::Store;
use super::files::open_private;
use super::focus::TerminalPane;
use super::state::{Presence, State};
use crate::event::{Millis, SessionId, now};
use crate::process;

/// A session whose host is running.
#[derive(Clone, Debug)]
pub struct Live {
    pub id: SessionId,
    pub state: State,
    pub presence: Presence,
    /// When it last started, was prompted or recorded an event.
    pub active: Millis,
}

impl Store {
    pub(crate) fn live_dir(&self) -> PathBuf {
        self.state_dir().join("live")
    }

    pub(crate) fn mark_live(&self, id: &SessionId) -> io::Result<()> {
        open_private(&self.live_dir().join(id.as_str()), File::options().append(true)).map(drop)
    }

    pub(crate) fn unmark_live(&self, id: &SessionId) {
        // It may never have been marked.
        let _ = fs::remove_file(self.live_dir().join(id.as_str()));
    }

    pub(super) fn marked_live(&self) -> Vec<SessionId> {
        let markers = fs::read_dir(self.live_dir()).into_iter().flatten().flatten();
        markers
            .filter_map(|marker| marker.file_name().into_string().ok()?.try_into().ok())
            .collect()
    }

    /// Removes the markers of sessions whose host exited or was killed without telling us.
    pub(crate) fn sweep_live(&self, idle: Millis) {
        for id in self.marked_live() {
            // A state that does not parse may be in the middle of being written.
            let gone = match self.state(&id) {
                Some(state) => self.if_running(&id, state, idle).is_none(),
                None => !self.state_path(&id).exists(),
            };
            if gone {
                self.unmark_live(&id);
            }
        }
    }

    /// The running sessions, most recently active first.
    pub(crate) fn live(&self, idle: Millis) -> Vec<Live> {
        let ids = self.marked_live();
        let mut live: Vec<Live> = ids.iter().filter_map(|id| self.running(id, idle)).collect();
        live.sort_unstable_by(|a, b| b.active.cmp(&a.active).then_with(|| a.id.cmp(&b.id)));
        live
    }

    /// The session, if its host is running.
    pub(crate) fn running(&self, id: &SessionId, idle: Millis) -> Option<Live> {
        self.if_running(id, self.state(id)?, idle)
    }

    fn if_running(&self, id: &SessionId, state: State, idle: Millis) -> Option<Live> {
        let presence = state.presence.clone()?;
        let active = self.log(id).map_or(presence.seen, |log| log.modified.max(presence.seen));
        let alive = match presence.pid {
            Some(pid) => process::is_running(pid, presence.seen),
            None => now() - active <= idle,
        };
        alive.then(|| Live { id: id.clone(), state, presence, active })
    }
}

/// The session that runs in `pane`: the one last started or prompted there. An agent that another
/// agent in the pane has started does not count.
pub fn in_pane<'l>(live: &'l [Live], pane: &TerminalPane) -> Option<&'l Live> {
    let here: Vec<&Live> =
        live.iter().filter(|l| l.presence.pane.as_ref().is_some_and(|p| p.is(pane))).collect();
    let nested = |inner: &Live| {
        let mut ancestors = inner.presence.pid.into_iter().flat_map(process::ancestors);
        here.len() > 1 && ancestors.any(|pid| here.iter().any(|l| l.presence.pid == Some(pid)))
    };
    here.iter().copied().filter(|live| !nested(live)).max_by_key(|live| live.presence.seen)
}

pub fn parent(pid: u32) -> Option<u32> {
    process::ancestors(pid).next()
}
