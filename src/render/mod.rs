//! Cells, icon sets, rows and text. Nothing here does I/O but write to what it is given.

pub mod cells;
pub mod clock;
pub mod files;
pub mod icons;
pub mod json;
pub mod row;
pub mod segment;
pub mod text;

use std::borrow::Cow;
use std::path::Path;

use crate::event::{Kind, SessionId};
use crate::rules::{Verdicts, relative};
use crate::timeline::{Counts, Entry, Note, Sym, Timeline};

/// One session as every view takes it.
pub struct Audit<'a> {
    pub id: &'a SessionId,
    pub cwd: &'a str,
    pub timeline: &'a Timeline,
    pub verdicts: &'a Verdicts,
    /// Mistakes in rules files.
    pub rule_problems: Vec<&'a str>,
}

impl<'a> Audit<'a> {
    pub fn counts(&self) -> Counts {
        Counts { broken: self.verdicts.broken(), ..self.timeline.counts() }
    }

    /// Whether the entry is an edit that is outside any skill or breaks a rule.
    pub fn is_flagged(&self, index: u32) -> bool {
        let edit = self.timeline.entry(index).edit();
        edit.is_some_and(|edit| edit.outside || self.verdicts.breaks(index))
    }

    /// A path relative to its worktree if that is of the session's repository, else to the
    /// session's directory, else whole.
    pub fn short_path(&self, path: Sym, worktree: Sym, repo: Sym) -> &'a str {
        let timeline = self.timeline;
        let around = |place| Path::new(self.cwd).starts_with(timeline.folder(place));
        let root =
            if around(worktree) || around(repo) { timeline.folder(worktree) } else { self.cwd };
        relative(&timeline[path], root).unwrap_or(&timeline[path])
    }

    /// A note in words: what happened, and the particulars.
    pub fn describe(&self, entry: &Entry, note: &Note) -> (&'static str, String) {
        let timeline = self.timeline;
        let joined = |parts: &[&str], with: &str| {
            parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(with)
        };
        match note.kind {
            Kind::Handoff => {
                let now = timeline.handoff(entry.agent).unwrap_or(note);
                let cost = now.cost.map(dollars).unwrap_or_default();
                let parts =
                    [&timeline[now.outcome], &cost, &timeline[now.model], &timeline[now.reason]];
                ("hand-off", joined(&parts, " "))
            }
            Kind::Denied => {
                let path = self.short_path(note.path, note.worktree, note.repo);
                ("denied", joined(&[path, &timeline[note.reason]], " "))
            }
            _ => ("untracked", timeline[note.reason].to_owned()),
        }
    }
}

/// A cost, with more digits below a cent.
pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.01 { format!("${cost:.4}") } else { format!("${cost:.2}") }
}

/// `1 edit`, `2 edits`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or_default();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A path with `~` for the home folder.
pub fn tilde<'p>(path: &'p str, home: &Path) -> Cow<'p, str> {
    match Path::new(path).strip_prefix(home) {
        Ok(_) if home.parent().is_none() => path.into(),
        Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
        Ok(rest) => format!("~/{}", rest.display()).into(),
        Err(_) => path.into(),
    }
}
