//! Which skills are still in the context after a compaction.
//!
//! The host puts the latest skills back in attachments, each up to a length. It also leaves the
//! last few rows as they were, and one of those may be a skill's text. The compaction's step is
//! made at its first row, and the rows after that add to it.

use super::reader::Reader;
use super::row::{Attachment, Row};
use crate::action::{Action, Compacted};
use crate::hosts::shared::transcript::PastStep;

#[derive(Default)]
pub struct Compaction {
    /// For each skill's text so far, the id of its row and the skill's name.
    texts: Vec<(String, String)>,
    /// The index of the latest compaction in `steps`.
    step: Option<usize>,
    /// The ids of the rows that it left as they were.
    preserved: Vec<String>,
    /// The skills in those rows.
    whole: Vec<String>,
    /// The skills that it put back, the latest first.
    put_back: Vec<String>,
    /// The skills that it says are not whole.
    not_whole: Vec<String>,
}

impl Reader<'_> {
    pub fn take_compaction(&mut self, row: &Row<'_>, here: PastStep) {
        let (texts, step) = (std::mem::take(&mut self.compaction.texts), Some(self.steps.len()));
        self.compaction = Compaction { step, preserved: row.preserved(), ..Compaction::default() };
        let compacted = Compacted { id: row.uuid.present(), ..Compacted::default() };
        self.steps.push(here.with(Action::Compacted(compacted)));
        texts.into_iter().for_each(|(row, skill)| self.note_skill_text(row, skill));
    }

    /// In a fork's copy, the preserved rows come after the compaction.
    pub fn note_skill_text(&mut self, row: String, skill: String) {
        if self.compaction.preserved.contains(&row) {
            self.compaction.whole.push(skill.clone());
            self.update_compaction();
        }
        self.compaction.texts.push((row, skill));
    }

    pub fn take_put_back(&mut self, attachment: &Attachment<'_>) {
        let Compaction { put_back, not_whole, .. } = &mut self.compaction;
        for skill in &attachment.skills {
            put_back.push(skill.name.to_string());
            // Older versions have no list of these, and only end the text with a note.
            let last_line = skill.content.lines().next_back().unwrap_or_default();
            if last_line.starts_with('[') && last_line.contains("truncated for compaction") {
                not_whole.push(skill.name.to_string());
            }
        }
        not_whole.extend(attachment.skills_to_reload.iter().map(|name| name.to_string()));
        self.update_compaction();
    }

    fn update_compaction(&mut self) {
        let Compaction { step, whole, put_back, not_whole, .. } = &self.compaction;
        let actions = step.map(|step| &mut self.steps[step].step.actions[..]);
        if let Some([Action::Compacted(compacted)]) = actions {
            let names: indexmap::IndexSet<_> =
                put_back.iter().rev().chain(whole).cloned().collect();
            (compacted.cut, compacted.kept) = names
                .into_iter()
                .partition(|name| not_whole.contains(name) && !whole.contains(name));
        }
    }
}
