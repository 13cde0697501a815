//! Turns the steps of a transcript into events, and appends those that no log holds.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use foldhash::HashSet;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::Scanned;
use super::matching::{Signature, digest, distinct, new_among};
use super::notes::{Cleared, Learned};
use crate::action::{Action, Call, Intent};
use crate::event::{Event, Kind, Millis, Place, SessionId, Skill, What};
use crate::host::Host;
use crate::hosts::transcripts::PastStep;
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
    /// The global keys of every log's events; read when the first new event turns up.
    pub held: Option<HashSet<u64>>,
}

/// What a session's log holds.
#[derive(Default)]
struct Logged {
    signatures: Vec<Signature>,
    cwd: String,
    newest: Option<Millis>,
}

impl Backfill<'_> {
    /// Takes steps that are in time order. `from_tracker` says that they come from cc-skill-trace.
    pub fn take(
        &mut self,
        steps: &[PastStep],
        from_tracker: bool,
        scanned: &mut Scanned,
    ) -> Result<()> {
        let mut sessions: IndexMap<&SessionId, Vec<&PastStep>> = IndexMap::new();
        for run in steps.chunk_by(|a, b| a.step.session == b.step.session) {
            sessions.entry(&run[0].step.session).or_default().extend(run);
        }
        for (id, steps) in sessions {
            let mut logged = self.logged(id)?;
            let has_log = logged.newest.is_some();
            let (mut events, mut signatures) = self.events(id, steps, logged.cwd, from_tracker);
            if from_tracker {
                logged.signatures.extend(self.learned.refused.get(id).into_iter().flatten());
                let distinct = distinct(&signatures);
                keep(&mut events, &distinct);
                keep(&mut signatures, &distinct);
            }
            let count = |events: &[Event<'_>], kind| {
                events.iter().filter(|event| event.what.kind() == kind).count()
            };
            let found = count(&events, Kind::Skill) + count(&events, Kind::File);
            keep(&mut events, &self.wanted(id, &signatures, &logged.signatures)?);
            if !has_log {
                drop_small_talk(&mut events);
            }
            self.store.append(id, &mut events, Stamp::Keep)?;
            let (skills, edits) = (count(&events, Kind::Skill), count(&events, Kind::File));
            scanned.skills += skills;
            scanned.edits += edits;
            scanned.other += events.len() - skills - edits;
            scanned.sessions += usize::from(!events.is_empty());
            scanned.known += found - skills - edits;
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
            logged.newest = logged.newest.max(Some(event.at));
            let mut event = Cow::Borrowed(event);
            if event.id.is_empty()
                && let What::Edit(edit) = &mut event.to_mut().what
            {
                // The shell version kept paths as the model spelled them.
                edit.place.path =
                    self.places.of_file(Path::new(&*edit.place.path)).0.as_path().into();
            }
            logged.signatures.extend(Signature::of(&event, 0));
            // A skill with two names may be found under the other one.
            if let Some(other) = self.other_name(&event)
                && let What::Skill(skill) = &mut event.to_mut().what
            {
                skill.name = other.into();
                logged.signatures.extend(Signature::of(&event, 0));
            }
        })?;
        self.repair_time(&log, logged.newest.unwrap_or(0));
        Ok(logged)
    }

    fn other_name(&mut self, event: &Event<'_>) -> Option<String> {
        let skill = event.what.skill()?;
        skill.alias.present().or_else(|| {
            let (host, dir) = (Host::named(&event.host)?, Path::new(&*event.cwd));
            let names = self.places.loaded(host, &skill.name, dir, self.settings).names?;
            names.into_iter().find(|name| **name != *skill.name)
        })
    }

    /// Sets a log's time back to that of its newest event. An earlier scan may have been killed
    /// between its write and doing so.
    fn repair_time(&self, log: &Log, newest: Millis) {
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
        steps: Vec<&PastStep>,
        cwd: String,
        from_tracker: bool,
    ) -> (Vec<Event<'static>>, Vec<Signature>) {
        let since = self.cleared.sessions.get(id).map_or(self.since, |&at| self.since.max(at + 1));
        let mut state = State { cwd, ..State::default() };
        let (mut events, mut signatures) =
            (Vec::with_capacity(steps.len()), Vec::with_capacity(steps.len()));
        for past in steps {
            self.note_refusals(past);
            let &PastStep { at, until, ref branch, tokens, ref row, ref step } = past;
            let (settings, places) = (self.settings, &mut self.places);
            let mut recorder = Recorder { step, settings, state: &mut state, places };
            let (taken, commands) = (recorder.take_step(at), recorder.take_commands(at));
            for mut event in taken.into_iter().chain(commands) {
                if from_tracker && event.what.skill().is_none() {
                    continue;
                }
                let row = row.as_ref().map(|row| digest(&[row.as_bytes(), &at.to_le_bytes()]));
                if row.is_some_and(|row| !self.owns(id, row)) {
                    continue;
                }
                // A transcript has the branch of the agent's directory, which may not be the file's.
                if event.what.skill().is_some()
                    || event.what.place().is_some_and(|place| {
                        is_near(place, &event.cwd, &step.cwd, &mut self.places)
                    })
                {
                    event.branch = branch.clone().into();
                }
                if let What::Skill(skill) = &mut event.what {
                    skill.tokens = tokens;
                }
                if from_tracker {
                    event.turn = Text::default();
                }
                let signature = Signature::of(&event, until);
                if let Some(signature) = signature
                    .filter(|signature| at >= since && !signature.is_in(&self.cleared.keys))
                {
                    signatures.push(signature);
                    events.push(event);
                }
            }
        }
        (events, signatures)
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

    fn note_refusals(&mut self, past: &PastStep) {
        for action in &past.step.actions {
            let Action::After(Call { id, intent, .. }, outcome) = action else { continue };
            if outcome.is_ok() {
                continue;
            }
            let Intent::Skill { name, .. } = intent else { continue };
            let (name, id, host) =
                (name.as_str().into(), id.clone().into(), past.step.host.name().into());
            let skill = What::Skill(Skill { name, ..Skill::default() });
            let call = Event { at: past.at, id, host, ..Event::new(skill) };
            let refused = self.learned.refused.entry(past.step.session.clone()).or_default();
            refused.extend(
                Signature::of(&call, past.until).filter(|signature| !refused.contains(signature)),
            );
        }
    }

    /// Which of the found events this session is to hold from now on.
    fn wanted(
        &mut self,
        id: &SessionId,
        found: &[Signature],
        logged: &[Signature],
    ) -> Result<Vec<bool>> {
        let mut wanted = new_among(found, logged);
        let shown: HashSet<u64> = logged.iter().filter_map(Signature::global_key).collect();
        let old =
            found.iter().zip(&wanted).filter(|(signature, new)| !**new && !signature.is_in(&shown));
        for key in
            old.filter_map(|(signature, _)| signature.global_key()).filter(|_| !logged.is_empty())
        {
            self.learned.implied.entry(id.clone()).or_default().insert(key);
        }
        if self.held.is_none() && wanted.contains(&true) {
            let sessions = self.store.sessions()?;
            let implied = sessions.iter().filter_map(|id| self.learned.implied.get(id)).flatten();
            let held = self.held.insert(global_keys(self.store, &sessions));
            held.extend(implied);
        }
        let Some(held) = &mut self.held else { return Ok(wanted) };
        for (signature, wanted) in found.iter().zip(&mut wanted) {
            *wanted &= !signature.is_in(held);
            held.extend(signature.global_key());
        }
        Ok(wanted)
    }
}

/// As with the hooks, a log starts at the prompt that led to the first event worth keeping.
fn drop_small_talk(events: &mut Vec<Event<'_>>) {
    let Some(first) = events.iter().position(|event| event.what.starts_log()) else {
        return events.clear();
    };
    let prompt = events[..first]
        .iter()
        .rposition(|event| matches!(event.what, What::Prompt) && event.turn == events[first].turn);
    let prompt = prompt.map(|index| events[index].clone());
    events.splice(..first, prompt);
}

fn keep<T>(items: &mut Vec<T>, wanted: &[bool]) {
    let mut wanted = wanted.iter();
    items.retain(|_| wanted.next() == Some(&true));
}

/// Whether a changed file is in the worktree that `dir` is in.
fn is_near(edit: &Place<Text<'_>>, cwd: &str, dir: &Path, places: &mut Places) -> bool {
    let worktree = if edit.worktree.is_empty() { cwd } else { &edit.worktree };
    let holds_dir = |places: &mut Places| {
        let project = &places.of_dir(dir).project;
        !project.is_repository() && edit.worktree.is_empty() || project.root == Path::new(worktree)
    };
    relative(&edit.path, worktree).is_some() && (dir.as_os_str() == worktree || holds_dir(places))
}

/// The global keys of these sessions' events. A log that cannot be read has none.
pub fn global_keys(store: &Store, sessions: &[SessionId]) -> HashSet<u64> {
    let each = sessions.par_iter().flat_map_iter(|id| {
        let mut keys = Vec::new();
        let _ = store
            .read(id, |event| keys.extend(Signature::of(event, 0).and_then(|m| m.global_key())));
        keys
    });
    each.collect()
}
