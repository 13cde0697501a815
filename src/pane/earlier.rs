//! Finds the session that another one follows, as after `/clear`.

use crate::event::SessionId;
use crate::process;
use crate::store::{Log, Store};
use crate::timeline::Timeline;

/// A session with more events than this is no longer at its start, and leads nowhere.
const MOST_EVENTS: usize = 100;
/// How many of the newest logs can be the one.
const CANDIDATES: usize = 8;

/// The latest session that ran in the same host process, and was over before this one did anything.
pub fn earlier(store: &Store, id: &SessionId, timeline: &Timeline) -> Option<SessionId> {
    if timeline.entries().len() > MOST_EVENTS {
        return None;
    }
    let own = store.state(id)?.presence?;
    let (pid, began) = (own.pid?, timeline.entries().first().map_or(own.seen, |first| first.at));
    let logs = store.newest_logs(CANDIDATES).ok()?;
    let mut before = logs.into_iter().filter(|log| log.id != *id && log.modified <= began);
    let ran_here = |log: &Log| {
        // Some hosts start a new session without ending the old one.
        let its = store.state(&log.id).and_then(|it| it.presence.map_or(it.ended_in, |it| it.pid));
        // The id of a process is used again after it has exited.
        its == Some(pid) && process::is_running(pid, log.modified)
    };
    before.find(ran_here).map(|log| log.id)
}
