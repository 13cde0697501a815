//! How each kind of event is shown. The pane, the report and the dashboard all ask here.

use super::evidence::{ONLY_TESTS_CHANGED, Ran};
use super::icons::Icons;
use super::row::Tone;
use super::{Audit, counted, dollars};
use crate::event::{Edit, Seen, SessionId, What, bare_name};
use crate::timeline::{Entry, Sym, Timeline};

/// An event in a few words, such as `✗ denied: src/a.rs needs tdd`.
pub struct Presented {
    pub mark: &'static str,
    pub tone: Tone,
    /// What kind of event it is: `denied`.
    pub label: &'static str,
    /// What it is about: `src/a.rs needs tdd`.
    pub detail: String,
    /// Whether the mark and the detail are clear enough for a narrow row without the label.
    pub needs_no_label: bool,
}

pub fn present(timeline: &Timeline, entry: &Entry, icons: &Icons) -> Presented {
    let shown = |mark, tone, label, parts: &[&str]| {
        let parts: Vec<&str> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
        Presented { mark, tone, label, detail: parts.join(" "), needs_no_label: false }
    };
    let unlabelled = |shown| Presented { needs_no_label: true, ..shown };
    match &entry.what {
        What::Skill(skill) => {
            unlabelled(shown(icons.skill, Tone::Skill, "skill", &[&timeline[skill.name]]))
        }
        What::Edit(edit) => {
            let mark = if edit.is_inferred() { icons.shell } else { icons.edit };
            let is_minor = edit.scratch || entry.undone || edit.seen == Seen::Possible;
            let tone = if is_minor { Tone::Dim } else { Tone::Plain };
            unlabelled(shown(mark, tone, "edit", &[timeline.short_path(&edit.place)]))
        }
        What::Untracked(note) => shown("?", Tone::Warn, "untracked", &[&timeline[note.reason]]),
        What::Denied(note) => {
            let parts = [timeline.short_path(&note.place), &timeline[note.reason]];
            shown(icons.broken, Tone::Error, "denied", &parts)
        }
        What::Handoff(started) => {
            let now = timeline.handoff(entry.agent).unwrap_or(started);
            let cost = now.cost.map(dollars).unwrap_or_default();
            let parts =
                [&timeline[now.outcome], &cost, &timeline[now.model], &timeline[now.reason]];
            unlabelled(shown(icons.handoff, Tone::Skill, "hand-off", &parts))
        }
        What::Accept(acceptance) => {
            let label = if acceptance.withdrawn { "no longer accepted" } else { "accepted" };
            let parts = [acceptance.of.path, acceptance.reason].map(|text| &timeline[text]);
            shown("", Tone::Dim, label, &parts)
        }
        What::Prompt => shown("", Tone::Dim, "prompt", &[]),
        What::Answer => shown("", Tone::Dim, "answer", &[]),
        What::Title(title) => shown("", Tone::Dim, "title", &[&timeline[*title]]),
        What::Read(place) => shown("", Tone::Dim, "read", &[timeline.short_path(place)]),
        What::Command(command) => {
            let ran = Ran::of(timeline, command, icons);
            let parts = [ran.what.text(), ran.scope.into(), ran.result.text()];
            unlabelled(shown(
                ran.mark,
                Tone::Plain,
                ran.kind,
                &parts.each_ref().map(String::as_str),
            ))
        }
        What::Stop(_) => shown("", Tone::Dim, "stop", &[]),
        What::Subagent(_) => {
            shown(icons.handoff, Tone::Skill, "subagent", &[timeline.agent_name(entry.agent)])
        }
        What::Compaction(compaction) => {
            let fates = [
                fate(timeline, &compaction.lost, "lost"),
                fate(timeline, &compaction.cut, "cut short"),
            ];
            let fates: Vec<String> = fates.into_iter().flatten().collect();
            let detail =
                if fates.is_empty() { "no skill is lost".into() } else { fates.join("; ") };
            shown(icons.divider, warn_if(!compaction.lost.is_empty()), "compacted", &[&detail])
        }
        What::Rewind(rewind) => {
            let turns = counted(rewind.turns.len(), "turn")
                + if rewind.restored { " undone" } else { " back" };
            let detail = fate(timeline, &rewind.lost, "lost")
                .or_else(|| fate(timeline, &rewind.kept, "back"))
                .map_or(turns.clone(), |lost| format!("{lost}; {turns}"));
            shown(icons.divider, warn_if(!rewind.lost.is_empty()), "rewound", &[&detail])
        }
        What::Fork(fork) => {
            let from = SessionId::new(&timeline[fork.from]);
            let from =
                if fork.from.is_some() { format!("from {}", from.short()) } else { String::new() };
            let with = if fork.skills.is_empty() {
                "no skill".into()
            } else {
                names(timeline, &fork.skills)
            };
            shown(icons.divider, Tone::Dim, "forked", &[&from, "with", &with])
        }
    }
}

/// What must be said of an edit beside its path, or of a test run beside its result.
pub fn remark(audit: &Audit<'_>, index: u32) -> Option<(String, Tone)> {
    let entry = audit.timeline.entry(index);
    if audit.verdicts.evidence().is_some_and(|it| it.testing.only_tests_changed_before(index)) {
        return Some((ONLY_TESTS_CHANGED.into(), Tone::Warn));
    }
    let Some(edit) = entry.edit() else {
        return audit.timeline.accepted(index).map(|words| (words, Tone::Dim));
    };
    if audit.verdicts.breaks(index) {
        return Some((format!("needs {}", audit.verdicts.missing(index)), Tone::Removed));
    }
    let words = audit.timeline.accepted(index).or_else(|| caveat(audit.timeline, entry, edit));
    words.map(|words| (words, Tone::Dim))
}

/// Why an edit may not be the agent's, or not be there any more.
pub fn caveat(timeline: &Timeline, entry: &Entry, edit: &Edit<Sym>) -> Option<String> {
    match edit.seen {
        _ if entry.undone => Some("undone by a rewind".into()),
        Seen::Possible if !edit.during.is_some() => Some("while a command ran".into()),
        Seen::Possible => Some(format!("while `{}` ran", &timeline[edit.during])),
        Seen::Direct | Seen::Inferred => None,
    }
}

fn warn_if(holds: bool) -> Tone {
    if holds { Tone::Warn } else { Tone::Dim }
}

fn names(timeline: &Timeline, skills: &[Sym]) -> String {
    skills.iter().map(|&name| bare_name(&timeline[name])).collect::<Vec<_>>().join(", ")
}

/// `tdd is lost`; `None` for no skills.
fn fate(timeline: &Timeline, skills: &[Sym], fate: &str) -> Option<String> {
    let verb = if skills.len() == 1 { "is" } else { "are" };
    (!skills.is_empty()).then(|| format!("{} {verb} {fate}", names(timeline, skills)))
}

impl Presented {
    /// `✗ denied: src/a.rs needs tdd`.
    pub fn in_full(&self) -> String {
        format!("{} {}: {}", self.mark, self.label, self.detail)
    }

    /// The same without the mark, and without the label where that can go.
    pub fn in_brief(&self) -> String {
        if self.needs_no_label {
            self.detail.clone()
        } else {
            format!("{}: {}", self.label, self.detail)
        }
    }
}
