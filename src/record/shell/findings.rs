//! Writes what a command changed to the log, each change as certain or as possible.

use super::Observer;
use super::calls::Key;
use super::claims::Claim;
use super::effects::Effects;
use super::open_call::{About, Left, OpenCall};
use super::overlap::Found;
use crate::action::{Call, FileEdit, Intent};
use crate::changes::{Changed, Findings};
use crate::event::{Change, Event, Handoff, Millis, Seen, What, now};
use crate::store::files::read_whole;

/// For one command. More would make the log a listing of the tree.
const MOST_FILES: usize = 10_000;
/// How many bytes of one command's files are hashed. The agent waits for that.
const MOST_HASHED: u64 = 2 << 20;
/// Opening a file takes about as long as hashing this many bytes.
const COST_OF_A_FILE: u64 = 4 << 10;
/// A change during a command that is quicker than this is unlikely to be someone else's.
const QUICK: Millis = 2000;
/// How long the host may take from a command's end to our hook. With the command's duration, this
/// gives its earliest start. A change before that was made while a permission prompt was open.
const HOOK_DELAY: Millis = 500;

impl Observer<'_, '_> {
    /// Records what an open shell call has changed so far, and returns why more may be missing.
    /// If the host has reported its end, that gives its `effects` again, and maybe how long it `ran`.
    pub(super) fn record_changes(
        &mut self,
        key: Key,
        effects: Option<&Effects>,
        ran: Option<Millis>,
    ) -> Vec<String> {
        let (ended, settings) = (now(), self.recording.settings);
        let OpenCall { mut about, left, .. } = self.calls.read(key).unwrap_or_default();
        let Some(snapshot) = self.calls.snapshot(key) else {
            self.hand_back(&left);
            return vec!["the list of files from before the command is lost".into()];
        };
        // Worked out again, because the command may have made a worktree or moved into one.
        let roots = effects.map(|effects| effects.scope(self.recording).roots);
        let mut findings = snapshot.changes(&roots.unwrap_or_default(), settings);
        if let Some(effects) = effects.filter(|_| !findings.files.is_empty()) {
            // Its patterns may also match files that are new.
            let changed = |_: &_| findings.files.iter().map(|file| file.path.clone()).collect();
            about.claims.add(&effects.targets, (&about.dir, &settings.home), changed);
        }
        let began = ran.map(|ran| (ended - HOOK_DELAY).saturating_sub(ran));
        if let Some(began) = began.filter(|&began| began > snapshot.taken) {
            let is_earlier = |left: &&Left| {
                left.is_certain && left.stamp.is_some_and(|stamp| stamp.touched_at() < began)
            };
            let earlier: Vec<&Left> = left.iter().filter(is_earlier).collect();
            self.hand_back(earlier.iter().copied());
            findings.files.retain(|file| {
                // A slow host makes `began` too late, so the files that the command names stay.
                (file.is_since(began) || about.claims.on(&file.path) >= Claim::Pattern)
                    && !earlier
                        .iter()
                        .any(|left| (&left.file, left.stamp) == (&file.path, file.stamp))
            });
        }
        let is_quick = ran.unwrap_or(ended - about.started) < QUICK;
        self.record(key, findings, &about, is_quick)
    }

    /// Records what a hand-off has changed. Its whole job is to edit, so all of that is certain.
    pub fn record_handoff_changes(&mut self, key: Key, findings: Findings) -> Vec<String> {
        self.record(key, findings, &About::default(), true)
    }

    /// Records the files that no other call has or gets, and returns why more may be missing.
    fn record(
        &mut self,
        key: Key,
        findings: Findings,
        about: &About,
        is_quick: bool,
    ) -> Vec<String> {
        let Findings { files, mut gaps } = findings;
        if files.is_empty() {
            return gaps;
        }
        let judge = |file: Changed| {
            let claim = about.claims.on(&file.path);
            let is_likely = claim == Claim::KnownWriter || is_quick;
            let is_its_own = claim > Claim::KnownWriter || (is_likely && !about.needs_names);
            let is_certain = is_its_own && (claim == Claim::File || !file.may_be_same);
            Found { file, claim, is_certain, left_to: None }
        };
        let mut found: Vec<Found> = files.into_iter().map(judge).collect();
        // A command that ends shares what it records, and then stops watching. Looking in the
        // opposite order means that we see it in at least one of the two places.
        self.find_owners(key, &mut found);
        let is_unrecorded = self.is_unrecorded(key, &about.claims);
        found.retain(|found| is_unrecorded(&found.file));
        let Some(call) = self.calls.read(key).filter(|_| !found.is_empty()) else { return gaps };
        self.share(key, &found);
        if found.len() > MOST_FILES {
            gaps.push(format!("{} more files changed than are listed", found.len() - MOST_FILES));
            found.sort_by_key(|found| !found.is_certain);
            found.truncate(MOST_FILES);
        }
        let mut events = Vec::new();
        // Those that stay come first, because the first event of a turn also holds its prompt.
        found.sort_by_key(|found| found.left_to.is_some());
        let mut unspent = MOST_HASHED;
        for found in &found {
            let event = self.inferred(&call, found, &about.label, &mut unspent);
            match found.left_to {
                Some(other) => self.leave(other, found, event),
                None => events.push(event),
            }
        }
        self.recording.append(events);
        gaps
    }

    /// `unspent` is how many bytes may still be hashed for this command.
    fn inferred(
        &mut self,
        opened: &OpenCall,
        found: &Found,
        label: &str,
        unspent: &mut u64,
    ) -> Event<'static> {
        let Changed { path, change, .. } = &found.file;
        let was_there = opened.recorded.get(path).is_some_and(Option::is_some)
            && opened.replaced.get(path).is_none_or(|replaced| *replaced == found.file.before);
        let change = if *change == Change::Create && was_there { Change::Modify } else { *change };
        let edit = FileEdit { path: path.clone(), change: Some(change), ..FileEdit::default() };
        let mut event = self.recording.recorder().edit(&call(opened), &edit);
        if let What::Edit(edit) = &mut event.what {
            edit.seen = Seen::Inferred;
            if !found.is_certain {
                (edit.seen, edit.during) = (Seen::Possible, label.to_owned().into());
            } else if let Some(content) = self.content(&found.file, unspent) {
                edit.fingerprints = content.into();
            }
        }
        self.credit(opened, &mut event);
        event
    }

    /// The hashes by which `check` tells whether a commit has the file as the command left it.
    fn content(&self, file: &Changed, unspent: &mut u64) -> Option<String> {
        *unspent = unspent.checked_sub(file.stamp?.size().max(COST_OF_A_FILE))?;
        let key = self.recording.places.key(self.recording.settings)?;
        Some(key.write_content(&read_whole(&file.path).ok()?))
    }

    pub(super) fn edits(&mut self, opened: &OpenCall, edits: &[FileEdit]) -> Vec<Event<'static>> {
        let (call, mut recorder) = (call(opened), self.recording.recorder());
        edits.iter().map(|edit| recorder.edit(&call, edit)).collect()
    }

    pub fn note_gaps(&mut self, opened: &OpenCall, gaps: &[String]) {
        if !gaps.is_empty() {
            let mut recorder = self.recording.recorder();
            let event = recorder.untracked(&call(opened), &gaps.join("; "));
            self.append_as(opened, vec![event]);
        }
    }

    /// Says how a hand-off stands.
    pub fn note_handoff(
        &mut self,
        opened: &OpenCall,
        model: &str,
        outcome: &str,
        cost: Option<f64>,
        reason: &str,
    ) {
        let [model, outcome, reason] = [model, outcome, reason].map(|text| text.to_owned().into());
        let handoff = Handoff { model, outcome, reason, cost, ..Handoff::default() };
        let event = self.recording.recorder().handoff(&call(opened), handoff);
        self.append_as(opened, vec![event]);
    }

    pub(super) fn append_as(&mut self, opened: &OpenCall, mut events: Vec<Event<'static>>) {
        events.iter_mut().for_each(|event| self.credit(opened, event));
        self.recording.append(events);
    }

    /// Puts an event under the call's agent, which may not be the agent of this step.
    fn credit(&self, opened: &OpenCall, event: &mut Event<'static>) {
        if opened.agent != self.recording.step.agent {
            let turn = &self.recording.state.turn_of(opened.agent.as_deref()).id;
            (event.agent, event.turn) = (opened.agent.clone().into(), turn.clone().into());
        }
    }
}

fn call(opened: &OpenCall) -> Call {
    Call { id: opened.id.clone(), tool: opened.tool.clone(), intent: Intent::Unknown }
}
