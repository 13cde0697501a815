//! Edits by file, across one session or several: the reviewer's checklist.

use foldhash::{HashMap, HashSet};

use super::Audit;
use crate::event::{Change, Edit, Millis, Place, Seen};
use crate::rules::relative;
use crate::timeline::{Counts, Sym, Timeline};

/// One file's edits, summed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileTotals {
    /// As views show it.
    pub path: String,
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
}

/// Each file once, in the order of paths. With several sessions, which are of one repository,
/// the same path in two worktrees is one file.
pub fn by_file(audits: &[Audit<'_>]) -> Vec<FileTotals> {
    let mut files: Vec<FileTotals> = Vec::new();
    let mut by_name: HashMap<&str, usize> = HashMap::default();
    for (session, audit) in audits.iter().enumerate() {
        let timeline = audit.timeline;
        let mut by_sym: HashMap<Sym, usize> = HashMap::default();
        for (index, entry, edit) in timeline.edits() {
            let slot = *by_sym.entry(edit.place.path).or_insert_with(|| {
                let whole = &timeline[edit.place.path];
                let inside = in_any_worktree(timeline, &edit.place, audits.len());
                let path = inside.unwrap_or_else(|| timeline.short_path(&edit.place));
                *by_name.entry(inside.unwrap_or(whole)).or_insert_with(|| {
                    files.push(FileTotals { path: path.to_owned(), ..FileTotals::default() });
                    files.len() - 1
                })
            });
            let file = &mut files[slot];
            let earlier = file.latest;
            file.latest = file.latest.max((session, index));
            file.since = if file.edits == 0 { entry.at } else { file.since.min(entry.at) };
            file.edits += 1;
            file.lines = add_lines(file.lines, edit.lines());
            file.outside += u32::from(entry.outside);
            file.warns |= entry.outside && audit.warns_of_outside() && audit.is_flagged(index);
            file.possible += u32::from(edit.seen == Seen::Possible);
            file.scratch = edit.scratch;
            if file.latest == (session, index) {
                file.deleted = edit.change == Some(Change::Delete);
                let evidence = audit.verdicts.evidence();
                file.untested = evidence.is_some_and(|it| it.testing.is_untested(edit.place.path));
            }
            add_once(&mut file.skills, timeline.skill_over(entry));
            if file.edits == 1 || earlier.0 != session || !audit.verdicts.agree(earlier.1, index) {
                add_once(&mut file.missing, &audit.verdicts.missing(index));
            }
        }
    }
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    files
}

/// The path within its worktree, if there are several sessions.
fn in_any_worktree<'t>(
    timeline: &'t Timeline,
    place: &Place<Sym>,
    sessions: usize,
) -> Option<&'t str> {
    relative(&timeline[place.path], timeline.folder(place.worktree)).filter(|_| sessions > 1)
}

/// The indexes of one session's edits of a file that [`by_file`] found in this many sessions.
pub fn edits_of(
    file: &FileTotals,
    audit: &Audit<'_>,
    sessions: usize,
) -> impl Iterator<Item = u32> {
    let timeline = audit.timeline;
    timeline.edits().filter_map(move |(index, _, Edit { place, .. })| {
        let path = in_any_worktree(timeline, place, sessions).unwrap_or(timeline.short_path(place));
        (path == file.path).then_some(index)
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
