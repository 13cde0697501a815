//! Whether the user has looked at a session since it stopped.
//!
//! The time of the last look is that of the session's marker in `state/live`, so all panes share
//! it, and it goes with the session. Each prompt writes the marker too.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use super::Store;
use super::live::Live;
use crate::event::{Millis, SessionId};
use crate::status::Activity;

impl Store {
    pub(crate) fn mark_looked(&self, id: &SessionId, at: Millis) {
        // A session that has ended has no marker.
        let marker = File::options().write(true).open(self.live_dir().join(id.as_str()));
        let at = UNIX_EPOCH + Duration::from_millis(at.unsigned_abs());
        let _ = marker.and_then(|marker| marker.set_modified(at));
    }

    /// Whether it has finished or failed since the user last looked.
    pub(crate) fn is_unseen(&self, live: &Live) -> bool {
        let looked = || {
            let time = self.live_dir().join(live.id.as_str()).metadata().ok()?.modified().ok()?;
            Millis::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()
        };
        matches!(live.status.activity, Activity::Done | Activity::Error)
            && looked().is_some_and(|looked| looked <= live.status.since)
    }
}
