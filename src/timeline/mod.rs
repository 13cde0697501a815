//! Folds a session's events into runs and counts.

mod entry;
mod fold;
#[cfg(test)]
pub(crate) mod tests;
mod texts;

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::Path;

use foldhash::HashSet;
use serde::Serialize;

pub use entry::Entry;
pub use fold::{Attribution, Counts, Run, Turn};
pub use texts::Sym;

use crate::digest::digest;
use crate::event::{Acceptance, Edit, Event, Handoff, Millis, Place, Subagent, What};
use crate::text::relative;

/// A session's events in time order, each attributed to a run.
///
/// [`push`](Self::push) events in the log's order, then [`settle`](Self::settle) before looking.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// How many lines of the log could not be read.
    pub damaged: usize,
    idle: Millis,
    cwd: String,
    entries: Vec<Entry>,
    texts: texts::Texts,
    /// Hashes of identities: at 64 bits, a clash among a million events is one in 37 million.
    seen: HashSet<u64>,
    fold: fold::Fold,
    /// Whether an event since the last `settle` came out of order, or changed earlier ones.
    needs_refold: bool,
    generation: u32,
}

/// What a checkpoint saves of a timeline: its directory, entries, texts and identities. The runs
/// are folded again from those.
pub(crate) type Contents = (String, Vec<Entry>, texts::Texts, HashSet<u64>);

impl Timeline {
    /// An empty timeline, in which a skill's claim ends after more than `idle` of silence.
    pub fn new(idle: Millis) -> Self {
        Timeline { idle, ..Timeline::default() }
    }

    /// Serialises as [`Contents`].
    pub(crate) fn contents(&self) -> impl Serialize {
        (&self.cwd, &self.entries, &self.texts, &self.seen)
    }

    /// To be [settled](Self::settle).
    pub(crate) fn with_contents((cwd, entries, texts, seen): Contents, idle: Millis) -> Self {
        Timeline { cwd, entries, texts, seen, needs_refold: true, ..Timeline::new(idle) }
    }

    /// A timeline of exported events, by their places in the log. They keep the runs that they were
    /// exported with, because the events that opened those may have been left out.
    pub(crate) fn attributed(
        events: BTreeMap<u32, (Event<'_>, Option<Attribution<'_>>)>,
        idle: Millis,
    ) -> Self {
        let cwd = events.values().next().map(|(event, _)| event.cwd.to_string());
        let mut texts = texts::Texts::default();
        let entries =
            events.iter().map(|(&serial, (event, _))| Entry::new(event, serial, &mut texts));
        let contents = (cwd.unwrap_or_default(), entries.collect(), texts, HashSet::default());
        let mut timeline = Timeline::with_contents(contents, idle);
        timeline.settle();
        let Timeline { fold, entries, texts, .. } = &mut timeline;
        fold.regroup(entries, texts, |entry| events[&entry.serial].1);
        timeline
    }

    /// Adds an event, unless it is a repeat.
    pub fn push(&mut self, event: &Event<'_>) {
        if event.identity().is_some_and(|identity| !self.seen.insert(digest(identity))) {
            return;
        }
        if self.cwd.is_empty() {
            self.cwd.push_str(&event.cwd);
        }
        let index = self.entries.len();
        let entry = Entry::new(event, index as u32, &mut self.texts);
        self.needs_refold |= self.entries.last().is_some_and(|last| entry.at < last.at);
        // Earlier edits are marked as undone, so they are folded again.
        self.needs_refold |= matches!(&entry.what, What::Rewind(rewind) if rewind.restored);
        self.needs_refold |= matches!(entry.what, What::Accept(_));
        self.entries.push(entry);
        if !self.needs_refold {
            self.fold.take(&mut self.entries, index, &self.texts, self.idle);
        }
    }

    /// Folds everything again if an event came out of order.
    pub fn settle(&mut self) {
        if std::mem::take(&mut self.needs_refold) {
            self.entries.sort_by_key(|entry| entry.at);
            self.fold = fold::Fold::default();
            for entry in &self.entries {
                if let What::Rewind(rewind) = &entry.what
                    && rewind.restored
                {
                    let turns = rewind.turns.iter().filter(|turn| turn.is_some());
                    self.fold.undone.extend(turns.map(|&turn| (turn, rewind.direct_only)));
                }
            }
            self.generation += 1;
            for index in 0..self.entries.len() {
                self.fold.take(&mut self.entries, index, &self.texts, self.idle);
            }
        }
    }

    pub(crate) fn clear(&mut self) {
        *self = Timeline { generation: self.generation + 1, ..Timeline::new(self.idle) };
    }

    /// Leaves in the runs and counts only these entries, as attributed within the whole session.
    pub(crate) fn narrow(&mut self, keep: &HashSet<u32>) {
        self.fold.narrow(&mut self.entries, keep);
    }

    /// Changes when indexes of entries and runs do. Otherwise both only grow.
    pub(crate) fn generation(&self) -> u32 {
        self.generation
    }

    /// The session's starting directory.
    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    /// Every event, in time order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries from an index on, with their indexes. It takes no time to skip the others.
    pub(crate) fn entries_from(&self, first: usize) -> impl Iterator<Item = (u32, &Entry)> {
        (first as u32..).zip(self.entries.iter().skip(first))
    }

    /// The entry at an index that a [`Run`] holds.
    pub fn entry(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    /// The runs, in the order in which they opened.
    pub fn runs(&self) -> &[Run] {
        &self.fold.runs
    }

    /// The run that an entry belongs to.
    pub fn run_of(&self, entry: &Entry) -> Option<&Run> {
        self.fold.runs.get(entry.run? as usize)
    }

    /// The name of the skill that an entry is under; empty for none.
    pub fn skill_over(&self, entry: &Entry) -> &str {
        self.run_of(entry).map_or("", |run| &self[run.name])
    }

    pub fn idle(&self) -> Millis {
        self.idle
    }

    /// Whether the log has prompts, stops or commands. Without them, nothing can be said of tests
    /// or steps.
    pub fn has_turns(&self) -> bool {
        self.fold.has_turns
    }

    pub fn turn(&self, turn: Sym) -> Turn {
        self.fold.turns.get(&turn).copied().unwrap_or_default()
    }

    /// The session's title, or else the first prompt that was kept; empty if there is neither.
    pub fn title(&self) -> &str {
        &self[if self.fold.title.is_some() { self.fold.title } else { self.fold.first_prompt }]
    }

    /// How a subagent was started, if that was recorded.
    pub fn subagent(&self, agent: Sym) -> Option<&Subagent<Sym>> {
        let started = &self.entry(*self.fold.started.get(&agent)?).what;
        if let What::Subagent(subagent) = started { Some(subagent) } else { None }
    }

    /// Who accepted the flags at this entry and why, unless nobody did or it was taken back.
    pub fn acceptance(&self, index: u32) -> Option<&Acceptance<Sym>> {
        let what = &self.entry(*self.fold.accepted.get(&index)?).what;
        if let What::Accept(acceptance) = what { Some(acceptance) } else { None }
    }

    /// The same in words: `accepted by Ann: a typo`.
    pub fn accepted(&self, index: u32) -> Option<String> {
        self.acceptance(index)
            .map(|it| format!("accepted by {}: {}", &self[it.by], &self[it.reason]))
    }

    /// A subagent as views name it: by its description, else by its id. Empty for the main agent.
    pub fn agent_name(&self, agent: Sym) -> &str {
        let description = self.subagent(agent).map(|subagent| subagent.description);
        &self[description.filter(|description| description.is_some()).unwrap_or(agent)]
    }

    /// The edits in all runs, with their indexes.
    pub fn edits(&self) -> impl Iterator<Item = (u32, &Entry, &Edit<Sym>)> {
        self.items().filter_map(|(index, entry)| Some((index, entry, entry.edit()?)))
    }

    /// The edits and notes in all runs, with their indexes.
    pub fn items(&self) -> impl Iterator<Item = (u32, &Entry)> {
        self.runs().iter().flat_map(|run| &run.items).map(|&index| (index, self.entry(index)))
    }

    /// The session's figures.
    pub fn counts(&self) -> Counts {
        self.fold.counts
    }

    /// How the hand-off that `agent` is stands now; `None` for any other agent.
    pub fn handoff(&self, agent: Sym) -> Option<&Handoff<Sym>> {
        let latest = &self.entry(*self.fold.handoffs.get(&agent)?).what;
        if let What::Handoff(handoff) = latest { Some(handoff) } else { None }
    }

    /// A path as views show it: relative to its worktree if that belongs to the session's
    /// repository, else relative to the session's directory, else whole.
    pub fn short_path(&self, &Place { path, worktree, repo }: &Place<Sym>) -> &str {
        let holds_cwd = |folder| Path::new(&self.cwd).starts_with(self.folder(folder));
        let own = holds_cwd(worktree) || holds_cwd(repo);
        let root = if own { self.folder(worktree) } else { &self.cwd };
        relative(&self[path], root).unwrap_or(&self[path])
    }

    /// A `worktree` or `repo` as a path. An empty one stands for the session's directory.
    pub fn folder(&self, place: Sym) -> &str {
        if place.is_some() { &self[place] } else { &self.cwd }
    }
}

impl Index<Sym> for Timeline {
    type Output = str;
    fn index(&self, sym: Sym) -> &str {
        self.texts.get(sym)
    }
}
