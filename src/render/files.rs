//! Edits by file, across one session or several: the reviewer's checklist.

use foldhash::{HashMap, HashSet};

use super::Audit;
use crate::event::{Change, Edit, Millis, Place, Seen};
use crate::rules::relative;
use crate::timeline::{Counts, Entry, Sym, Timeline};

/// One file's edits, summed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileTotals {
    /// As views show it.
    pub path: String,
    /// What tells it from other files. Those of two worktrees may be shown alike.
    pub key: String,
    /// Its latest edit: which session, and the entry's index there.
    pub latest: (usize, u32),
    /// The time of its first edit.
    pub since: Millis,
    pub edits: u32,
    pub lines: Option<(u32, u32)>,
    pub outside: u32,
    /// Whether any of those edits needs a look.
    pub warns: bool,
    /// Whether it changed after its session's last test run.
    pub untested: bool,
    /// What the edits that break a rule lacked.
    pub missing: Vec<String>,
    pub scratch: bool,
    /// How many of its edits may not be the agent's.
    pub possible: u32,
    /// Whether its latest edit deleted it.
    pub deleted: bool,
    /// The skills that claim any of its edits, in order of appearance.
    pub skills: Vec<String>,
}

impl FileTotals {
    pub fn is_flagged(&self) -> bool {
        self.warns || !self.missing.is_empty()
    }

    fn add(&mut self, audit: &Audit<'_>, at: (usize, u32), entry: &Entry, edit: &Edit<Sym>) {
        let (earlier, (session, index)) = (self.latest, at);
        self.latest = earlier.max(at);
        self.since = if self.edits == 0 { entry.at } else { self.since.min(entry.at) };
        self.edits += 1;
        self.lines = add_lines(self.lines, edit.lines());
        self.outside += u32::from(entry.outside);
        self.warns |= entry.outside && audit.warns_of_outside() && audit.is_flagged(index);
        self.possible += u32::from(edit.seen == Seen::Possible);
        self.scratch = edit.scratch;
        if self.latest == at {
            self.deleted = edit.change == Some(Change::Delete);
        }
        add_once(&mut self.skills, audit.timeline.skill_over(entry));
        if self.edits == 1 || earlier.0 != session || !audit.verdicts.agree(earlier.1, index) {
            add_once(&mut self.missing, &audit.verdicts.missing(index));
        }
    }
}

/// Each file once, in the order of paths. With several sessions, which are of one repository,
/// the same path in two worktrees is one file.
fn by_file(audits: &[Audit<'_>]) -> Vec<FileTotals> {
    FileTally::default().update(audits)
}

/// `by_file` for timelines that grow: each edit is added once.
#[derive(Default)]
pub struct FileTally {
    files: Vec<FileTotals>,
    /// The index of each file in `files`.
    by_name: HashMap<String, usize>,
    /// For each session, how many of its entries have been added, and the index of each path.
    sessions: Vec<(usize, HashMap<Sym, usize>)>,
}

impl FileTally {
    pub fn update(&mut self, audits: &[Audit<'_>]) -> Vec<FileTotals> {
        let FileTally { files, by_name, sessions } = self;
        sessions.resize_with(audits.len(), Default::default);
        for ((session, audit), (read, by_sym)) in audits.iter().enumerate().zip(sessions) {
            let timeline = audit.timeline;
            let from = std::mem::replace(read, timeline.entries().len());
            // They come run by run, and the runs of different agents overlap.
            let mut new = Vec::from_iter(timeline.edits().filter(|it| it.0 as usize >= from));
            new.sort_by_key(|it| it.0);
            for (index, entry, edit) in new {
                let slot = *by_sym.entry(edit.place.path).or_insert_with(|| {
                    let whole = &timeline[edit.place.path];
                    let inside = in_any_worktree(timeline, &edit.place, audits.len());
                    let path = inside.unwrap_or_else(|| timeline.short_path(&edit.place));
                    *by_name.entry(inside.unwrap_or(whole).to_owned()).or_insert_with_key(|key| {
                        let (path, key) = (path.to_owned(), key.clone());
                        files.push(FileTotals { path, key, ..FileTotals::default() });
                        files.len() - 1
                    })
                });
                files[slot].add(audit, (session, index), entry, edit);
            }
        }
        let mut files = files.clone();
        // A test run changes this with no edit.
        for file in &mut files {
            let audit = &audits[file.latest.0];
            let both = audit.verdicts.evidence().zip(audit.timeline.entry(file.latest.1).edit());
            file.untested = both.is_some_and(|(it, edit)| it.testing.is_untested(edit.place.path));
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        files
    }
}

/// The path within its worktree, if there are several sessions.
fn in_any_worktree<'t>(
    timeline: &'t Timeline,
    place: &Place<Sym>,
    sessions: usize,
) -> Option<&'t str> {
    relative(&timeline[place.path], timeline.folder(place.worktree)).filter(|_| sessions > 1)
}

/// The indexes of one session's edits of a file that `by_file` found in this many sessions.
pub fn edits_of(
    file: &FileTotals,
    audit: &Audit<'_>,
    sessions: usize,
) -> impl Iterator<Item = u32> {
    let timeline = audit.timeline;
    timeline.edits().filter_map(move |(index, _, Edit { place, .. })| {
        let key = in_any_worktree(timeline, place, sessions).unwrap_or(&timeline[place.path]);
        (key == file.key).then_some(index)
    })
}

fn add_once(names: &mut Vec<String>, name: &str) {
    if !name.is_empty() && !names.iter().any(|known| known == name) {
        names.push(name.to_owned());
    }
}

/// Sums lines added and removed; unknown only if both are.
pub fn add_lines(a: Option<(u32, u32)>, b: Option<(u32, u32)>) -> Option<(u32, u32)> {
    match (a, b) {
        (Some(a), Some(b)) => Some((a.0.saturating_add(b.0), a.1.saturating_add(b.1))),
        _ => a.or(b),
    }
}

/// The counts of several sessions as one.
pub fn total(audits: &[Audit<'_>]) -> Counts {
    let sum = |part: fn(Counts) -> u32| audits.iter().map(|audit| part(audit.counts())).sum();
    let names = audits.iter().flat_map(|audit| {
        audit
            .timeline
            .runs()
            .iter()
            .filter(|run| run.name.is_some())
            .map(|run| &audit.timeline[run.name])
    });
    Counts {
        runs: sum(|counts| counts.runs),
        distinct: names.collect::<HashSet<_>>().len() as u32,
        files: by_file(audits).len() as u32,
        outside: sum(|counts| counts.outside),
        untracked: sum(|counts| counts.untracked),
        denied: sum(|counts| counts.denied),
        broken: sum(|counts| counts.broken),
        flags: sum(|counts| counts.flags),
    }
}
