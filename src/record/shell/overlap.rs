//! Decides whose a change is when calls overlap, so that each change is in a log once.
//!
//! A call that ends leaves a file to an open command that has a stronger [`Claim`] on it. It tells
//! all open commands which versions of files it has recorded, so that they skip those.

use std::cell::LazyCell;
use std::path::PathBuf;

use anyhow::Context;
use foldhash::HashSet;

use super::Observer;
use super::calls::Key;
use super::claims::{Claim, Claims};
use super::open_call::{Left, OpenCall, Progress, Stamped, Update};
use crate::changes::Changed;
use crate::event::{Event, Millis, now};
use crate::process;
use crate::record::trail;
use crate::store::Stamp;

/// If the host's process is not known, a command is taken for dead after this long.
const LONGEST_COMMAND: Millis = 10 * 60 * 1000;

/// A change, with the claim that the call which found it has on it.
pub struct Found {
    pub file: Changed,
    pub claim: Claim,
    pub is_certain: bool,
    /// The open command that gets the change instead.
    pub left_to: Option<Key>,
}

impl Found {
    /// Whether a command in this state, with this claim, takes the change away from its finder.
    fn yields_to(&self, claim: Claim, progress: Progress) -> bool {
        let is_named = claim > Claim::KnownWriter;
        claim > self.claim
            && match progress {
                Progress::Running => is_named || !self.is_certain,
                // It may have been refused, and then the change would be recorded late.
                Progress::MovedOn | Progress::Prompted => is_named && !self.is_certain,
            }
    }
}

impl Observer<'_, '_> {
    /// Sets [`Found::left_to`] where another open command has a stronger claim.
    pub(super) fn find_owners(&self, own: Key, found: &mut [Found]) {
        let mut strongest = vec![Claim::None; found.len()];
        for key in self.calls.watching().into_iter().filter(|key| !key.is_same_call(own)) {
            let Some(other) = self.calls.read(key).filter(is_alive) else { continue };
            // A change from before its snapshot, or outside its projects, is not its doing.
            let sees: LazyCell<HashSet<PathBuf>, _> = LazyCell::new(|| {
                let changes =
                    self.calls.snapshot(key).map(|s| s.changes(&[], self.recording.settings));
                changes.unwrap_or_default().files.into_iter().map(|file| file.path).collect()
            });
            for (found, strongest) in found.iter_mut().zip(&mut strongest) {
                let claim = other.about.claims.on(&found.file.path);
                if claim > *strongest
                    && found.yields_to(claim, other.progress)
                    && sees.contains(&found.file.path)
                {
                    (*strongest, found.left_to) = (claim, Some(key));
                }
            }
        }
    }

    /// Tells whether a change is missing from the logs.
    pub(super) fn is_unrecorded<'c>(
        &self,
        key: Key,
        claims: &'c Claims,
    ) -> impl Fn(&Changed) -> bool + use<'c> {
        // An edit that ends tells the open commands, and is then closed. Reading in the opposite
        // order means that we see it in at least one of the two places.
        let being_edited = self.calls.being_edited();
        let call = self.calls.read(key).unwrap_or_default();
        move |file| {
            let claim = claims.on(&file.path);
            // Another call changed the file after this one did, and recorded only its own part.
            let came_first = call.replaced.get(&file.path).is_some_and(|&replaced| match claim {
                Claim::File => replaced != file.before,
                // `sed -i` also rewrites the matching files that it does not change.
                Claim::Pattern => replaced.map(|s| s.size()) != file.before.map(|s| s.size()),
                Claim::Folder(_) | Claim::KnownWriter | Claim::None => false,
            });
            let is_written = |(path, before): &Stamped| *path == file.path && *before != file.stamp;
            let is_edit = claim != Claim::File && being_edited.iter().any(is_written);
            came_first || !(is_edit || call.recorded.get(&file.path) == Some(&file.stamp))
        }
    }

    /// Tells the open commands what this call records.
    pub(super) fn share(&mut self, own: Key, found: &[Found]) {
        for key in self.calls.watching() {
            let wanted = found.iter().filter(|found| match found.left_to {
                Some(_) => key.is_same_call(own),
                // Without a claim, the change may as well be the other session's. Both list it.
                None => key.session == own.session || found.claim > Claim::None,
            });
            let (before, after): (Vec<_>, Vec<_>) = wanted
                .map(|Found { file, .. }| {
                    ((file.path.clone(), file.before), (file.path.clone(), file.stamp))
                })
                .unzip();
            self.update(key, &Update::Recorded { before: in_json(before), after: in_json(after) });
        }
    }

    /// Tells the open commands of a direct edit. `after` gives the files as they are now.
    pub(super) fn share_edit(
        &mut self,
        agent: u64,
        before: &[Stamped],
        after: impl FnOnce(&mut Self) -> Vec<Stamped>,
    ) {
        let keys = self.calls.watching();
        if !keys.is_empty() {
            let edited = Update::Edited {
                agent,
                before: in_json(before.to_vec()),
                after: in_json(after(self)),
            };
            keys.into_iter().for_each(|key| self.update(key, &edited));
        }
    }

    /// Leaves a change to another command. `event` is logged if that turns out not to have made it.
    pub(super) fn leave(&mut self, to: Key, found: &Found, event: Event<'_>) {
        let Ok(event) = serde_json::to_string(&Event { at: now(), ..event }) else { return };
        let (session, file) = (self.recording.step.session.clone(), found.file.path.clone());
        if file.to_str().is_some() {
            let left = Left {
                session,
                file,
                stamp: found.file.stamp,
                is_certain: found.is_certain,
                event,
            };
            self.update(to, &Update::Left(left));
        }
    }

    /// Logs the changes that were left to a command under the calls that found them.
    pub(super) fn hand_back<'l>(&mut self, left: impl IntoIterator<Item = &'l Left>) {
        for Left { session, event, .. } in left {
            let mut events = Vec::from_iter(serde_json::from_str(event).ok());
            let appended = self.recording.store.append(session, &mut events, Stamp::Keep);
            self.recording
                .note(appended.and_then(|()| trail::extend(&events, self.recording.settings)));
        }
    }

    /// Removes a command that never ran.
    pub(super) fn discard(&mut self, key: Key) {
        if let Some(key) = self.calls.take_ended(key) {
            self.calls.drop_snapshot(key);
            self.hand_back(&self.calls.read(key).unwrap_or_default().left);
            self.calls.close(key);
        }
    }

    pub(super) fn update(&mut self, key: Key, update: &Update) {
        self.recording.note(self.calls.update(key, update).context("cannot update an open call"));
    }
}

/// A host that was killed leaves its calls open, and nothing may be left to those.
fn is_alive(call: &OpenCall) -> bool {
    let started = call.about.started;
    call.about
        .pid
        .map_or(now() - started < LONGEST_COMMAND, |pid| process::is_running(pid, started))
}

/// JSON has no form for a name that is not UTF-8.
fn in_json(mut files: Vec<Stamped>) -> Vec<Stamped> {
    files.retain(|(path, _)| path.to_str().is_some());
    files
}
