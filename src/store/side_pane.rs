//! Marks a session while a side pane shows it beside its agent, so that the agent's own sidebar
//! need not show it too.

use std::path::PathBuf;

use super::Store;
use super::files::{create_private_dir, read_whole, replace};
use super::focus::Focus;
use crate::event::{SessionId, now};
use crate::process::is_running;

/// The mark is removed when this is dropped.
pub struct SidePaneMark {
    pub session: SessionId,
    file: PathBuf,
}

impl Drop for SidePaneMark {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.file);
    }
}

impl Store {
    pub(super) fn side_panes_dir(&self) -> PathBuf {
        self.state_dir().join("side-panes")
    }

    pub(crate) fn side_pane_file(&self, id: &SessionId) -> PathBuf {
        self.side_panes_dir().join(id.as_str())
    }

    /// Marks the session if it runs in the pane that has the focus. A side pane may also show a
    /// session of another window.
    pub(crate) fn mark_side_pane(&self, id: &SessionId, focus: &Focus) -> Option<SidePaneMark> {
        self.state(id)?.presence?.pane?.is(focus.pane.as_ref()?).then_some(())?;
        create_private_dir(&self.side_panes_dir()).ok()?;
        let file = self.side_pane_file(id);
        replace(&file, &serde_json::to_vec(&(std::process::id(), now())).ok()?).ok()?;
        Some(SidePaneMark { session: id.clone(), file })
    }

    /// The mark of a side pane that was killed does not count.
    pub(crate) fn is_in_side_pane(&self, id: &SessionId) -> bool {
        let mark = read_whole(&self.side_pane_file(id)).unwrap_or_default();
        serde_json::from_slice(&mark).is_ok_and(|(pid, since)| is_running(pid, since))
    }
}
