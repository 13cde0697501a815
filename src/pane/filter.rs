//! Which rows of the timeline pass the user's filter.

use foldhash::HashMap;

use super::state::Filter;
use crate::event::What;
use crate::render::layout::{Group, Section, is_listed};
use crate::render::{Audit, cells};
use crate::timeline::Sym;

/// It remembers its answer for each path and each other text.
pub struct RowFilter<'s> {
    audit: &'s Audit<'s>,
    text: String,
    pub flagged: bool,
    paths: HashMap<Sym, bool>,
    texts: HashMap<Sym, bool>,
}

impl<'s> RowFilter<'s> {
    pub fn new(audit: &'s Audit<'s>, filter: &Filter) -> Self {
        let (text, (paths, texts)) = (filter.text.to_lowercase(), Default::default());
        RowFilter { audit, text, flagged: filter.flagged, paths, texts }
    }

    fn matches(&mut self, words: Sym) -> bool {
        let look = || contains(&cells::one_line(&self.audit.timeline[words]), &self.text);
        self.text.is_empty() || *self.texts.entry(words).or_insert_with(look)
    }

    /// Whether the text matches the section's skill.
    pub fn names_section(&mut self, section: &Section) -> bool {
        self.matches(section.run(self.audit).map_or(Sym::NONE, |run| run.name))
    }

    /// Whether the text matches a heading above the group's rows: a skill, a prompt or a subagent.
    pub fn names(&mut self, section: &Section, group: &Group) -> bool {
        let audit = self.audit;
        self.names_section(section)
            || group.run(audit).is_some_and(|run| self.matches(run.name))
            || [group, &section.groups[group.head as usize]]
                .iter()
                .any(|it| self.matches(it.text(audit)))
    }

    /// `named` is whether the text matches a heading above the item.
    pub fn passes(&mut self, index: u32, named: bool) -> bool {
        is_listed(self.audit, index)
            && (!self.flagged || self.audit.needs_a_look(index))
            && (named || self.matches_item(index))
    }

    fn matches_item(&mut self, index: u32) -> bool {
        let timeline = self.audit.timeline;
        let what = &timeline.entry(index).what;
        let words = match what {
            What::Command(command) => [command.label, command.subject, command.commit],
            What::Denied(note) | What::Untracked(note) => [note.reason, Sym::NONE, Sym::NONE],
            _ => [Sym::NONE; 3],
        };
        let place = what.place().copied().unwrap_or_default();
        let in_path = || contains(timeline.short_path(&place), &self.text);
        *self.paths.entry(place.path).or_insert_with(in_path)
            || words.iter().any(|&words| words.is_some() && self.matches(words))
            || self.audit.flags_at(index).iter().any(|reason| contains(reason, &self.text))
    }
}

fn contains(words: &str, lowercase: &str) -> bool {
    words.to_lowercase().contains(lowercase)
}
