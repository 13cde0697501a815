//! Writes what a command changed to the log. Where calls overlap, each change is written once.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::Observer;
use super::calls::{CallKind, Key, OpenCall, Update};
use crate::action::{Call, FileEdit, Intent};
use crate::changes::{Changed, Findings};
use crate::event::{Change, Event, Handoff, Millis, Seen, What};

/// For one command. More would make the log a listing of the tree.
const MOST_FILES: usize = 10_000;

impl Observer<'_, '_> {
    /// Records what an open shell call has changed so far, and returns why more may be missing.
    /// `began` is the earliest time that its command can have started.
    pub(super) fn record_changes(
        &mut self,
        key: Key,
        roots: &[PathBuf],
        command: &str,
        began: Option<Millis>,
    ) -> Vec<String> {
        let Some(snapshot) = self.calls.snapshot(key) else {
            return vec!["the list of files from before the command is lost".into()];
        };
        let mut findings = snapshot.changes(roots);
        if let Some(began) = began.filter(|&began| began > snapshot.taken) {
            // A slow host makes `began` too late, so the files that the command names always stay.
            findings.files.retain(|file| file.is_since(began) || mentions(command, &file.path));
        }
        self.record_findings(key, findings, command)
    }

    /// Records the files that no other call has, and returns why more may be missing.
    pub fn record_findings(&mut self, key: Key, findings: Findings, command: &str) -> Vec<String> {
        let Findings { files, mut gaps } = findings;
        let mut files = self.unrecorded(key, files);
        let Some(call) = self.calls.read(key).filter(|_| !files.is_empty()) else { return gaps };
        let stamped = |file: &Changed| (file.path.clone(), file.stamp);
        self.tell_open_commands(
            |other| other.session == key.session,
            |_| Update::Recorded(files.iter().map(stamped).collect()),
        );
        // Which of two sessions' commands made a change is only clear if one of them names it.
        let named = files.iter().filter(|file| mentions(command, &file.path));
        self.tell_open_commands(
            |other| other.session != key.session,
            |_| Update::Recorded(named.map(stamped).collect()),
        );
        if files.len() > MOST_FILES {
            gaps.push(format!("{} more files changed than are listed", files.len() - MOST_FILES));
            files.truncate(MOST_FILES);
        }
        let edit = |Changed { path, change, .. }| {
            let was_there = call.recorded.get(&path).is_some_and(Option::is_some);
            let change =
                if change == Change::Create && was_there { Change::Modify } else { change };
            FileEdit { path, change: Some(change), ..FileEdit::default() }
        };
        let mut events = self.edits(&call, &files.into_iter().map(edit).collect::<Vec<_>>());
        for event in &mut events {
            if let What::Edit(edit) = &mut event.what {
                edit.seen = Seen::Inferred;
            }
        }
        self.append_as(&call, events);
        gaps
    }

    pub(super) fn unrecorded(&self, key: Key, mut files: Vec<Changed>) -> Vec<Changed> {
        if !files.is_empty() {
            // In this order: an edit that ends first tells the open commands, and is then closed.
            let being_edited = self.calls.being_edited();
            let recorded = self.calls.read(key).unwrap_or_default().recorded;
            files.retain(|file| {
                !being_edited.contains(&file.path) && recorded.get(&file.path) != Some(&file.stamp)
            });
        }
        files
    }

    /// Tells the open commands that `wanted` accepts which versions of files are in a log already.
    pub(super) fn tell_open_commands(
        &mut self,
        wanted: impl Fn(Key) -> bool,
        update: impl FnOnce(&mut Self) -> Update,
    ) {
        let mut keys = self.calls.list();
        keys.retain(|&key| matches!(key.kind, CallKind::Shell | CallKind::Handoff) && wanted(key));
        if keys.is_empty() {
            return;
        }
        let mut update = update(self);
        if let Update::Recorded(files) | Update::Edited(_, files) = &mut update {
            // JSON has no form for a name that is not UTF-8.
            files.retain(|(path, _)| path.to_str().is_some());
        }
        keys.into_iter().for_each(|key| self.update(key, &update));
    }

    pub(super) fn update(&mut self, key: Key, update: &Update) {
        self.recording.note(self.calls.update(key, update).context("cannot update an open call"));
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

    /// Appends events under the call's agent, which may not be the agent of this step.
    pub(super) fn append_as(&mut self, opened: &OpenCall, mut events: Vec<Event<'static>>) {
        if opened.agent != self.recording.step.agent {
            let turn = &self.recording.state.turn_of(opened.agent.as_deref()).id;
            for event in &mut events {
                (event.agent, event.turn) = (opened.agent.clone().into(), turn.clone().into());
            }
        }
        self.recording.append(events);
    }
}

fn call(opened: &OpenCall) -> Call {
    Call { id: opened.id.clone(), tool: opened.tool.clone(), intent: Intent::Unknown }
}

/// Whether the file's name is a whole word of the command, or the end of a path in it.
fn mentions(command: &str, file: &Path) -> bool {
    let Some(name) = file.file_name().and_then(|name| name.to_str()) else { return false };
    let joins = |next: char| next.is_alphanumeric() || "._-".contains(next);
    command.match_indices(name).any(|(at, _)| {
        !command[..at].ends_with(joins) && !command[at + name.len()..].starts_with(joins)
    })
}
