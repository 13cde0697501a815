//! Turns the moments of a transcript into events, and appends those that no log holds.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use foldhash::HashSet;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::Scanned;
use super::ledger::{Mark, digest, distinct, new_among};
use super::notes::{Cleared, Learned};
use crate::action::{Action, Call, Intent};
use crate::event::{Event, Kind, Millis, SessionId};
use crate::hosts::transcripts::Moment;
use crate::record::memory::Recorder;
use crate::record::place::Places;
use crate::rules::relative;
use crate::settings::Settings;
use crate::store::files::open_locked;
use crate::store::state::State;
use crate::store::{Log, Stamp, Store, modified};
use crate::text::Text;

pub struct Backfill<'b> {
    pub store: &'b Store,
    pub settings: &'b Settings,
    pub since: Millis,
    pub cleared: Cleared,
    pub learned: Learned,
    pub places: Places,
    /// The claims of every log's events; read when the first new event turns up.
    pub held: Option<HashSet<u64>>,
}

/// What a session's log holds.
#[derive(Default)]
struct Logged {
    marks: Vec<Mark>,
    cwd: String,
    newest: Option<Millis>,
}

impl Backfill<'_> {
    /// Takes moments that are in time order. `hearsay` is another tracker's.
    pub fn take(&mut self, moments: &[Moment], hearsay: bool, scanned: &mut Scanned) -> Result<()> {
        let mut sessions: IndexMap<&SessionId, Vec<&Moment>> = IndexMap::new();
        for run in moments.chunk_by(|a, b| a.step.session == b.step.session) {
            sessions.entry(&run[0].step.session).or_default().extend(run);
        }
        for (id, moments) in sessions {
            let mut logged = self.logged(id)?;
            let (mut events, mut marks) = self.events(id, moments, logged.cwd, hearsay);
            if hearsay {
                logged.marks.extend(self.learned.refused.get(id).into_iter().flatten());
                let distinct = distinct(&marks);
                keep(&mut events, &distinct);
                keep(&mut marks, &distinct);
            }
            let found = events.len();
            keep(&mut events, &self.wanted(id, &marks, &logged.marks)?);
            self.store.append(id, &mut events, Stamp::Keep)?;
            let skills = events.iter().filter(|event| event.kind == Kind::Skill).count();
            scanned.skills += skills;
            scanned.edits += events.len() - skills;
            scanned.sessions += usize::from(!events.is_empty());
            scanned.known += found - events.len();
        }
        Ok(())
    }

    fn logged(&mut self, id: &SessionId) -> Result<Logged> {
        let mut logged = Logged::default();
        let Some(log) = self.store.log(id) else { return Ok(logged) };
        self.store.read(id, |event| {
            if logged.cwd.is_empty() {
                logged.cwd = event.cwd.to_string();
            }
            logged.newest = logged.newest.max(Some(event.at()));
            if event.kind == Kind::File && event.id.is_empty() {
                // The shell logger kept paths as the model spelled them.
                let path = self.places.of_file(Path::new(&*event.path)).0;
                logged
                    .marks
                    .extend(Mark::of(&Event { path: path.as_path().into(), ..event.clone() }, 0));
            } else {
                logged.marks.extend(Mark::of(event, 0));
            }
        })?;
        self.mend_time(&log, logged.newest.unwrap_or(0));
        Ok(logged)
    }

    /// A scan that was killed just after its write left the log looking newer than its events.
    fn mend_time(&self, log: &Log, newest: Millis) {
        const SLACK: Millis = 60_000;
        if log.modified > newest + SLACK
            && let Ok((file, now)) =
                open_locked(&self.store.log_path(&log.id), File::options().append(true))
            && (now.len(), modified(&now)) == (log.size, log.modified)
        {
            // As in an append, a log that we do not own keeps its time.
            let _ = file
                .set_modified(UNIX_EPOCH + Duration::from_millis(newest.try_into().unwrap_or(0)));
        }
    }

    /// The session's events that are in the period asked for and were not cleared.
    fn events(
        &mut self,
        id: &SessionId,
        moments: Vec<&Moment>,
        cwd: String,
        hearsay: bool,
    ) -> (Vec<Event<'static>>, Vec<Mark>) {
        let since = self.cleared.sessions.get(id).map_or(self.since, |&at| self.since.max(at + 1));
        let mut state = State { cwd, ..State::default() };
        let (mut events, mut marks) =
            (Vec::with_capacity(moments.len()), Vec::with_capacity(moments.len()));
        for moment in moments {
            self.note_refusals(moment);
            let &Moment { at, until, ref branch, tokens, ref row, ref step } = moment;
            let (settings, places) = (self.settings, &mut self.places);
            let mut recorder = Recorder { step, settings, state: &mut state, places };
            for mut event in recorder.take_step() {
                let row = row.as_ref().map(|row| digest(&[row.as_bytes(), &at.to_le_bytes()]));
                if row.is_some_and(|row| !self.owns(id, row)) {
                    continue;
                }
                event.set_at(at);
                // The host's branch is that of its own directory.
                if event.kind == Kind::Skill || is_near(&event, &step.cwd, &mut self.places) {
                    event.branch = branch.clone().into();
                }
                event.tokens = tokens;
                if hearsay {
                    event.turn_id = Text::default();
                }
                let mark = Mark::of(&event, until);
                if let Some(mark) =
                    mark.filter(|mark| at >= since && !mark.is_in(&self.cleared.claims))
                {
                    marks.push(mark);
                    events.push(event);
                }
            }
        }
        (events, marks)
    }

    /// A row belongs to the first session that it was seen in, for as long as that has a history.
    fn owns(&mut self, id: &SessionId, row: u64) -> bool {
        let owner = self.learned.rows.entry(row).or_insert_with(|| id.clone());
        if owner != id
            && !self.cleared.sessions.contains_key(owner)
            && self.store.log(owner).is_none()
        {
            owner.clone_from(id);
        }
        owner == id
    }

    fn note_refusals(&mut self, moment: &Moment) {
        for action in &moment.step.actions {
            let Action::After(Call { id, intent, .. }, outcome) = action else { continue };
            if outcome.is_ok() {
                continue;
            }
            let Intent::Skill { name, .. } = intent else { continue };
            let (name, id, host) =
                (name.as_str().into(), id.clone().into(), moment.step.host.name().into());
            let mut call = Event { kind: Kind::Skill, name, id, host, ..Event::default() };
            call.set_at(moment.at);
            let refused = self.learned.refused.entry(moment.step.session.clone()).or_default();
            refused.extend(Mark::of(&call, moment.until).filter(|mark| !refused.contains(mark)));
        }
    }

    /// Which of the found events this session is to hold from now on.
    fn wanted(&mut self, id: &SessionId, found: &[Mark], logged: &[Mark]) -> Result<Vec<bool>> {
        let mut wanted = new_among(found, logged);
        let shown: HashSet<u64> = logged.iter().filter_map(Mark::claim).collect();
        let old = found.iter().zip(&wanted).filter(|(mark, new)| !**new && !mark.is_in(&shown));
        for claim in old.filter_map(|(mark, _)| mark.claim()).filter(|_| !logged.is_empty()) {
            self.learned.implied.entry(id.clone()).or_default().insert(claim);
        }
        if self.held.is_none() && wanted.contains(&true) {
            let sessions = self.store.sessions()?;
            let implied = sessions.iter().filter_map(|id| self.learned.implied.get(id)).flatten();
            let held = self.held.insert(claims(self.store, &sessions));
            held.extend(implied);
        }
        let Some(held) = &mut self.held else { return Ok(wanted) };
        for (mark, wanted) in found.iter().zip(&mut wanted) {
            *wanted &= !mark.is_in(held);
            held.extend(mark.claim());
        }
        Ok(wanted)
    }
}

fn keep<T>(items: &mut Vec<T>, wanted: &[bool]) {
    let mut wanted = wanted.iter();
    items.retain(|_| wanted.next() == Some(&true));
}

/// Whether a changed file is in the worktree that `dir` is in.
fn is_near(edit: &Event<'_>, dir: &Path, places: &mut Places) -> bool {
    let worktree = if edit.worktree.is_empty() { &edit.cwd } else { &edit.worktree };
    let holds_dir = |places: &mut Places| {
        let project = &places.of_dir(dir).project;
        project.git_dir.is_none() && edit.worktree.is_empty()
            || project.root == Path::new(&**worktree)
    };
    relative(&edit.path, worktree).is_some()
        && (dir.as_os_str() == &**worktree || holds_dir(places))
}

/// The claims of these sessions' events. A log that cannot be read has none.
pub fn claims(store: &Store, sessions: &[SessionId]) -> HashSet<u64> {
    let each = sessions.par_iter().flat_map_iter(|id| {
        let mut claims = Vec::new();
        let _ = store.read(id, |event| claims.extend(Mark::of(event, 0).and_then(|m| m.claim())));
        claims
    });
    each.collect()
}
