//! Writes what a command changed to the log, each version of a file once among overlapping calls.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::Observer;
use super::calls::{Key, News, Opened, Sort};
use crate::action::{Call, FileEdit, Intent};
use crate::changes::{Changed, Findings};
use crate::event::{Change, Event, Handoff, Millis, Seen, What};

/// For one command. More would make the log a listing of the tree.
const MOST_FILES: usize = 10_000;

impl Observer<'_, '_> {
    /// Records what an open shell call has changed so far, and returns why more may be missing.
    /// `began` is the earliest time that its command can have started.
    pub(super) fn settle(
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
            // A slow host must not cost the files that the command itself spells out.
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
        self.announce(
            |other| other.session == key.session,
            |_| News::Recorded(files.iter().map(stamped).collect()),
        );
        // Which of two sessions' commands made a change is only clear if one of them names it.
        let named = files.iter().filter(|file| mentions(command, &file.path));
        self.announce(
            |other| other.session != key.session,
            |_| News::Recorded(named.map(stamped).collect()),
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
            // In this order: an edit that ends announces itself first, and is closed second.
            let being_edited = self.calls.being_edited();
            let recorded = self.calls.read(key).unwrap_or_default().recorded;
            files.retain(|file| {
                !being_edited.contains(&file.path) && recorded.get(&file.path) != Some(&file.stamp)
            });
        }
        files
    }

    /// Tells the open commands that `hears` accepts of versions of files that are accounted for.
    pub(super) fn announce(
        &mut self,
        hears: impl Fn(Key) -> bool,
        news: impl FnOnce(&mut Self) -> News,
    ) {
        let mut keys = self.calls.list();
        keys.retain(|&key| matches!(key.sort, Sort::Shell | Sort::Task) && hears(key));
        if keys.is_empty() {
            return;
        }
        let mut news = news(self);
        if let News::Recorded(files) | News::Edited(_, files) = &mut news {
            // JSON has no form for a name that is not UTF-8.
            files.retain(|(path, _)| path.to_str().is_some());
        }
        keys.into_iter().for_each(|key| self.tell(key, &news));
    }

    pub(super) fn tell(&mut self, key: Key, news: &News) {
        self.recording.note(self.calls.tell(key, news).context("cannot update an open call"));
    }

    pub(super) fn edits(&mut self, opened: &Opened, edits: &[FileEdit]) -> Vec<Event<'static>> {
        let (call, mut recorder) = (call(opened), self.recording.recorder());
        edits.iter().map(|edit| recorder.edit(&call, edit)).collect()
    }

    pub fn note_gaps(&mut self, opened: &Opened, gaps: &[String]) {
        if !gaps.is_empty() {
            let mut recorder = self.recording.recorder();
            let event = recorder.untracked(&call(opened), &gaps.join("; "));
            self.append_as(opened, vec![event]);
        }
    }

    /// Says how a hand-off stands.
    pub fn note_handoff(
        &mut self,
        task: &Opened,
        model: &str,
        outcome: &str,
        cost: Option<f64>,
        reason: &str,
    ) {
        let [model, outcome, reason] = [model, outcome, reason].map(|text| text.to_owned().into());
        let handoff = Handoff { model, outcome, reason, cost, ..Handoff::default() };
        let event = self.recording.recorder().handoff(&call(task), handoff);
        self.append_as(task, vec![event]);
    }

    /// The step that closes a call may be another agent's.
    pub(super) fn append_as(&mut self, opened: &Opened, mut events: Vec<Event<'static>>) {
        if opened.agent != self.recording.step.agent {
            let turn = &self.recording.state.turn_of(opened.agent.as_deref()).id;
            for event in &mut events {
                (event.agent, event.turn) = (opened.agent.clone().into(), turn.clone().into());
            }
        }
        self.recording.append(events);
    }
}

fn call(opened: &Opened) -> Call {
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
