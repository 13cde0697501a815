//! How each kind of event is shown. The pane, the report and the dashboard all ask here.

use super::dollars;
use super::icons::Icons;
use super::row::Tone;
use crate::event::What;
use crate::timeline::{Entry, Timeline};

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
            let tone = match () {
                () if entry.outside => Tone::Warn,
                () if edit.scratch => Tone::Dim,
                () => Tone::Plain,
            };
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
    }
}

impl Presented {
    /// `✗ denied: src/a.rs needs tdd`.
    pub fn in_full(&self) -> String {
        format!("{} {}: {}", self.mark, self.label, self.detail)
    }

    /// The same without the label, where that can go.
    pub fn in_brief(&self) -> String {
        if self.needs_no_label { format!("{} {}", self.mark, self.detail) } else { self.in_full() }
    }
}
