//! Keeps `state/` from growing, by removing what is left of sessions that are over.

use std::fs;
use std::time::Duration;

use super::Store;
use super::files::{DAY, age, names_in, sweep};
use super::live::{Liveness, sessions_in};
use crate::event::{Millis, SessionId};

/// A session that is resumed after this long gets its state back from its log.
const WEEK: Duration = Duration::from_hours(7 * 24);
/// The agent waits for the sweep, so a large backlog is spread over several session starts.
const MOST_AT_ONCE: usize = 500;

impl Store {
    /// Runs whenever a session starts.
    pub(crate) fn sweep(&self, idle: Millis) {
        for id in self.marked_live() {
            match self.liveness(&id, idle) {
                // Nothing lists a session with no log, so nothing else would remove its prompt.
                Liveness::Exited if self.log(&id).is_none() => self.forget(&id),
                Liveness::Exited | Liveness::Idle => self.unmark_live(&id),
                Liveness::Running(_) | Liveness::Unknown => {}
            }
        }
        let expired = self.with_state().filter(|id| self.has_expired(id, idle));
        expired.take(MOST_AT_ONCE).for_each(|id| self.forget(&id));
        sweep(&self.checkpoints_dir());
        sweep(&self.cache_dir());
        let left_behind =
            sessions_in(&self.side_panes_dir()).into_iter().filter(|id| !self.is_in_side_pane(id));
        left_behind.for_each(|id| drop(fs::remove_file(self.side_pane_file(&id))));
        // The index checks every log once an hour, and then needs no marker that is older.
        sweep(&self.changed_dir());
        // Version 0.2 kept a cache there.
        let _ = fs::remove_dir_all(self.state_dir().join("memos"));
    }

    fn has_expired(&self, id: &SessionId, idle: Millis) -> bool {
        let (state_age, log) = (age(&self.state_path(id)), self.log_path(id));
        state_age > DAY
            && (!log.exists() || state_age.min(age(&log)) > WEEK)
            && self.running(id, idle).is_none()
    }

    /// The sessions that have a state file.
    fn with_state(&self) -> impl Iterator<Item = SessionId> {
        let names = names_in(self.sessions_dir());
        names.filter_map(|name| name.strip_suffix(".json")?.to_owned().try_into().ok())
    }

    /// The sessions that have no log, but a state or a checkpoint, either of which can hold a
    /// prompt. Each comes with the time when that was last written.
    pub(crate) fn without_log(&self) -> Vec<(SessionId, Millis)> {
        let checkpoints = sessions_in(&self.checkpoints_dir());
        let mut ids: Vec<_> = self.with_state().chain(checkpoints).collect();
        ids.sort_unstable();
        ids.dedup();
        let written = |id: SessionId| {
            let file =
                self.state_path(&id).metadata().or_else(|_| self.checkpoint_path(&id).metadata());
            Some((id, super::modified(&file.ok()?)))
        };
        ids.into_iter().filter(|id| self.log(id).is_none()).filter_map(written).collect()
    }
}

#[test]
fn a_side_panes_mark_stays_as_long_as_its_process_however_old_it_is() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(dir.path());
    let marks = [("open", std::process::id()), ("killed", i32::MAX as u32)].map(|(id, pid)| {
        let file = store.side_pane_file(&SessionId::new(id));
        super::files::replace(&file, format!("[{pid},{}]", crate::event::now()).as_bytes())
            .unwrap();
        fs::File::open(&file).unwrap().set_modified(std::time::SystemTime::now() - WEEK).unwrap();
        file
    });
    store.sweep(0);
    assert_eq!(marks.map(|file| file.exists()), [true, false]);
}
