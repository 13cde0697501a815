//! Deletes whole sessions, and sees that a scan does not bring them back.

use anyhow::Result;
use serde::Serialize;

use super::dashboard;
use super::filter::Filter;
use super::scan::global_keys;
use super::scan::notes::Notes;
use super::survey::Survey;
use super::usage::in_millis;
use crate::event::{Millis, SessionId, now};
use crate::hosts;
use crate::settings::Settings;
use crate::store::{Log, Store};

/// A session that the plan deletes.
#[derive(Serialize)]
pub struct ToDelete {
    pub session: SessionId,
    pub cwd: String,
    pub events: usize,
    #[serde(serialize_with = "in_millis")]
    pub updated: Millis,
    /// The log as it was when the plan was made. If it has changed since, it is kept.
    #[serde(skip)]
    log: Log,
}

#[derive(Default, Serialize)]
pub struct Plan {
    /// Oldest first.
    pub sessions: Vec<ToDelete>,
    /// Sessions that the filter selects, and that stay because they are running.
    pub live: Vec<SessionId>,
    /// Sessions that recorded no event, but whose state may hold a prompt.
    #[serde(skip)]
    without_log: Vec<SessionId>,
}

fn is_live(store: &Store, settings: &Settings, id: &SessionId) -> bool {
    store.running(id, settings.idle).is_some()
        || hosts::enclosing_session(settings).as_ref() == Some(id)
}

/// A dashboard that was written earlier holds deleted sessions, and the index holds their folders.
fn remove_copies(store: &Store) {
    let _ = std::fs::remove_file(dashboard::usual_path(store));
    store.drop_index();
}

impl Plan {
    /// The sessions that the filter selects something of, and that lie wholly in its period.
    pub fn new(store: &Store, settings: &Settings, filter: &Filter) -> Result<Self> {
        let timeless = Filter { since: None, before: None, ..filter.clone() };
        let survey = Survey::new(store, settings, &timeless)?;
        let Filter { skill, project, host, .. } = filter;
        let takes_empty_logs = skill.is_none() && project.is_none() && host.is_none();
        let mut plan = Plan::default();
        let selected = survey.sessions()?;
        for id in selected.iter().cloned() {
            let Some(log) = store.log(&id) else { continue };
            let seen = survey.ask(&id, |session| {
                let entries = session.timeline.entries();
                let times = [entries.first(), entries.last()].map(|e| e.map_or(0, |e| e.at));
                (session.timeline.cwd().to_owned(), entries.len(), times)
            });
            let blank = takes_empty_logs.then(|| (String::new(), 0, [log.modified; 2]));
            let Some((cwd, events, times @ [_, updated])) = seen.or(blank) else { continue };
            if !times.into_iter().all(|at| filter.covers(at)) {
                continue;
            }
            if is_live(store, settings, &id) {
                plan.live.push(id);
            } else {
                plan.sessions.push(ToDelete { session: id, cwd, events, updated, log });
            }
        }
        for (id, written) in store.without_log() {
            let is_named = filter.session.is_none() || selected.contains(&id);
            if !(takes_empty_logs && is_named && filter.covers(written)) {
                continue;
            }
            if is_live(store, settings, &id) {
                plan.live.push(id);
            } else {
                plan.without_log.push(id);
            }
        }
        plan.sessions.sort_by_key(|planned| planned.updated);
        survey.finish().map(|()| plan)
    }

    /// Takes everything out of the plan, because the user said no.
    pub fn cancel(&mut self) {
        self.sessions.clear();
        self.without_log.clear();
    }

    /// Deletes the sessions. One that was resumed since the plan was made moves to `live`.
    pub fn carry_out(&mut self, store: &Store, settings: &Settings) -> Result<()> {
        store.sweep(settings.idle);
        let is_over = |id: &&SessionId| store.log(id).is_none() && !is_live(store, settings, id);
        self.without_log.iter().filter(is_over).for_each(|id| store.forget(id));
        if self.sessions.is_empty() {
            if store.sessions()?.is_empty() {
                // The logs may have been deleted by hand.
                remove_copies(store);
            }
            return Ok(());
        }
        let notes = Notes::lock(store)?;
        let (mut cleared, mut learned) = (notes.cleared()?, notes.learned());
        let ids: Vec<SessionId> = self.sessions.iter().map(|d| d.session.clone()).collect();
        cleared.keys.extend(global_keys(store, &ids));
        for ToDelete { session, updated, .. } in &self.sessions {
            cleared.sessions.insert(session.clone(), now().max(*updated));
            cleared.keys.extend(learned.implied.remove(session).unwrap_or_default());
        }
        // Saved before deleting. Otherwise, if we were killed in between, a scan would restore them.
        notes.save_cleared(&cleared)?;
        for planned in std::mem::take(&mut self.sessions) {
            let id = &planned.session;
            if store.delete(id, |log| *log == planned.log && !is_live(store, settings, id))? {
                self.sessions.push(planned);
            } else if store.log(id).is_some() {
                cleared.sessions.remove(id);
                self.live.push(planned.session);
            }
        }
        remove_copies(store);
        notes.save_cleared(&cleared)
    }
}
