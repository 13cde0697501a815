//! Which sessions are running now, and in which terminal pane.
//!
//! A marker file per running session keeps this quick however many logs there are. It names the
//! system that the host runs on, because a container or another machine may share the folder.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::Store;
use super::files::{names_in, open_private, read_whole};
use super::focus::TerminalPane;
use super::state::{Presence, State};
use crate::event::{Millis, SessionId, now};
use crate::process;
use crate::status::{Activity, Status};

/// A session whose host is running.
#[derive(Clone, Debug)]
pub struct Live {
    pub id: SessionId,
    pub state: State,
    pub presence: Presence,
    /// When it last started, was prompted, recorded an event or changed its status.
    pub active: Millis,
    /// As its hooks told it. `hosts::live_sessions` also asks the host's own files.
    pub status: Status,
    /// The host's files that may change `status` without a hook.
    pub host_files: Vec<PathBuf>,
    /// Whether only the start of a command will show that it has got its permission.
    pub awaits_command: bool,
}

pub(super) enum Liveness {
    Running(Box<Live>),
    /// It has ended, or its host's process is gone.
    Exited,
    /// It has no process to look at, and has been silent for the idle time.
    Idle,
    /// It cannot be told from here, or not just now.
    Unknown,
}

impl Store {
    pub(crate) fn live_dir(&self) -> PathBuf {
        self.state_dir().join("live")
    }

    pub(crate) fn mark_live(&self, id: &SessionId) -> io::Result<()> {
        let (marker, _) =
            open_private(&self.live_dir().join(id.as_str()), File::options().write(true))?;
        let system = process::system_id();
        marker.write_all_at(system.as_bytes(), 0)?;
        marker.set_len(system.len() as u64)
    }

    pub(crate) fn unmark_live(&self, id: &SessionId) {
        // It may never have been marked.
        let _ = fs::remove_file(self.live_dir().join(id.as_str()));
    }

    pub(super) fn marked_live(&self) -> Vec<SessionId> {
        sessions_in(&self.live_dir())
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
        if let Liveness::Running(live) = self.liveness(id, idle) { Some(*live) } else { None }
    }

    pub(super) fn liveness(&self, id: &SessionId, idle: Millis) -> Liveness {
        let Some(state) = self.state(id) else {
            // A state that does not parse may be in the middle of being written.
            return if self.state_path(id).exists() { Liveness::Unknown } else { Liveness::Exited };
        };
        let Some(mut presence) = state.presence.clone() else { return Liveness::Exited };
        // Version 0.2 left the marker empty.
        let system = read_whole(&self.live_dir().join(id.as_str())).unwrap_or_default();
        let is_elsewhere = !system.is_empty() && system != process::system_id().as_bytes();
        if is_elsewhere {
            (presence.pid, presence.server) = (None, None);
        }
        let active = self.log(id).map_or(presence.seen, |log| log.modified.max(presence.seen));
        let mut status = state.reported.status();
        if status.since == 0 {
            // An older version recorded the session's last step.
            status.since = active;
        }
        let active = active.max(status.since);
        let host = presence.pid.or(presence.server);
        // A daemon outlives its sessions, but one that waits is silent for a good reason.
        let is_waiting = matches!(status.activity, Activity::Waiting(_));
        match presence.pid.or(presence.server.filter(|_| is_waiting)) {
            _ if host.is_some_and(|pid| !process::is_running(pid, presence.seen)) => {
                Liveness::Exited
            }
            None if now() - active > idle && is_elsewhere => Liveness::Unknown,
            None if now() - active > idle => Liveness::Idle,
            _ => {
                let (id, host_files, awaits_command) = (id.clone(), Vec::new(), false);
                Liveness::Running(Box::new(Live {
                    id,
                    state,
                    presence,
                    active,
                    status,
                    host_files,
                    awaits_command,
                }))
            }
        }
    }
}

/// The sessions that the files of a folder are named after.
pub(super) fn sessions_in(dir: &Path) -> Vec<SessionId> {
    names_in(dir).filter_map(|name| name.try_into().ok()).collect()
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
