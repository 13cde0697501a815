//! Reads the sessions that the board lists, and those that the pane names in its last rows.

use std::path::Path;

use foldhash::HashMap;

use super::scene::{Listed, Summary};
use super::state::State;
use crate::event::SessionId;
use crate::hosts;
use crate::render::cells::one_line;
use crate::review::Review;
use crate::settings::Settings;
use crate::status::{Activity, Status};
use crate::store::catalog::Catalog;
use crate::store::live::Live;
use crate::store::{Log, Store};

/// How many sessions that have ended the board offers.
pub const RECENT: usize = 30;

#[derive(Default)]
pub struct Sessions {
    /// All that are running, as last read.
    pub live: Vec<Live>,
    /// Those that need the user come first, and those that have ended last.
    pub listed: Vec<Listed>,
    /// The sessions that have ended. `None` while the board is closed, or if they may have changed.
    ended: Option<Vec<SessionId>>,
    known: HashMap<SessionId, Known>,
}

struct Known {
    /// The log as it was when the summary was made.
    log: Option<Log>,
    summary: Summary,
    /// Kept while the session runs, so that only its new events are read.
    review: Option<Review>,
}

/// Whether the pane says anything of a running session. `shown` is the one whose timeline it has.
pub fn is_wanted(live: &Live, state: &State, shown: Option<&SessionId>) -> bool {
    let has_stopped = !matches!(live.status.activity, Activity::Working | Activity::Idle);
    state.board.is_open || has_stopped || Some(&live.id) == shown
}

impl Sessions {
    pub fn note_change(&mut self, log: Option<&SessionId>) {
        if log.is_none_or(|id| self.live.iter().all(|live| live.id != *id)) {
            self.ended = None;
        }
    }

    /// Reads the state of each running session, and the new events of those that are wanted.
    pub fn read_live(
        &mut self,
        state: &State,
        shown: Option<&Summary>,
        store: &Store,
        settings: &Settings,
    ) {
        // A pane inside a host leaves the state to that host.
        let live = if state.size.bare { Vec::new() } else { hosts::live_sessions(store, settings) };
        let is_live = |id: &SessionId| live.iter().any(|live| live.id == *id);
        if live.len() != self.live.len() || !self.live.iter().all(|it| is_live(&it.id)) {
            self.ended = None;
        }
        let mut ended = std::mem::take(&mut self.listed);
        ended.retain(|it| it.status.activity == Activity::Ended && !is_live(&it.summary.id));
        for live in live.iter().filter(|it| is_wanted(it, state, shown.map(|it| &it.id))) {
            let mut summary = self.summary(&live.id, true, shown, store, settings);
            if summary.title.is_empty() {
                summary.title = one_line(&live.state.turn.trigger);
            }
            let (status, pane) = (live.status, live.presence.pane.clone());
            self.listed.push(Listed { summary, status, pane, is_new: store.is_unseen(live) });
        }
        self.listed.sort_by_key(|it| {
            let is_done = it.status.activity == Activity::Done;
            (it.status.activity.rank(), !it.needs_the_user(), !(is_done && it.is_new))
        });
        self.listed.append(&mut ended);
        self.live = live;
    }

    /// Lists the sessions that have ended, while the board is open. See [`recent`].
    pub fn read_ended(
        &mut self,
        state: &State,
        dir: Option<&Path>,
        (store, catalog): (&Store, &Catalog),
        settings: &Settings,
    ) {
        if state.board.is_open && self.ended.is_some() {
            return;
        }
        self.listed.retain(|it| it.status.activity != Activity::Ended);
        self.ended = state.board.is_open.then(|| {
            recent(dir, &self.live, store, catalog).into_iter().map(|log| log.id).collect()
        });
        let Some(ended) = self.ended.clone() else {
            let is_live = |id: &SessionId| self.live.iter().any(|live| live.id == *id);
            return self.known.retain(|id, known| known.review.is_none() || is_live(id));
        };
        for id in &ended {
            let summary = self.summary(id, false, None, store, settings);
            let status = Status { activity: Activity::Ended, since: summary.active.unwrap_or(0) };
            self.listed.push(Listed { summary, status, pane: None, is_new: false });
        }
        self.known.retain(|id, _| self.listed.iter().any(|it| it.summary.id == *id));
    }

    fn summary(
        &mut self,
        id: &SessionId,
        is_live: bool,
        shown: Option<&Summary>,
        store: &Store,
        settings: &Settings,
    ) -> Summary {
        if let Some(shown) = shown.filter(|shown| shown.id == *id) {
            return shown.clone();
        }
        let log = store.log(id);
        let has_new_rules = |it: &Known| {
            it.review.as_ref().is_some_and(|it| it.rulebook.is_stale() || it.skills.is_stale())
        };
        let mut known = match self.known.remove(id) {
            Some(known) if known.log == log && !has_new_rules(&known) => known,
            known => {
                let review = known.and_then(|known| known.review);
                let mut review =
                    review.unwrap_or_else(|| Review::open(store, id.clone(), settings));
                // A log that cannot be read is listed empty, and says why when it is shown.
                let _ = review.refresh(store);
                Known { log, summary: Summary::of(&review, store), review: Some(review) }
            }
        };
        known.review.take_if(|_| !is_live);
        self.known.entry(id.clone()).or_insert(known).summary.clone()
    }
}

/// The logs of the newest sessions that have ended: those of the project of `dir`, then any others.
fn recent(dir: Option<&Path>, live: &[Live], store: &Store, catalog: &Catalog) -> Vec<Log> {
    // A folder that cannot be listed is reported where the session to show is chosen.
    let count = RECENT + live.len();
    let mut logs = dir.and_then(|dir| catalog.newest_of(dir, count).ok()).unwrap_or_default();
    let mut others = store.newest_logs(count).unwrap_or_default();
    others.retain(|other| logs.iter().all(|log| log.id != other.id));
    logs.append(&mut others);
    logs.retain(|log| live.iter().all(|live| live.id != log.id));
    logs.truncate(RECENT);
    logs
}
