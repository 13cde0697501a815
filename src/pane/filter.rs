//! Which rows of the timeline pass the user's filter.

use foldhash::HashMap;

use super::state::Filter;
use crate::event::What;
use crate::render::Audit;
use crate::render::layout::{Group, Section, is_listed};
use crate::timeline::Sym;

/// It remembers its answer for each path.
pub struct RowFilter<'s> {
    audit: &'s Audit<'s>,
    text: String,
    pub flagged: bool,
    paths: HashMap<Sym, bool>,
}

impl<'s> RowFilter<'s> {
    pub fn new(audit: &'s Audit<'s>, filter: &Filter) -> Self {
        let (text, paths) = (filter.text.to_lowercase(), HashMap::default());
        RowFilter { audit, text, flagged: filter.flagged, paths }
    }

    fn matches(&self, words: &str) -> bool {
        self.text.is_empty() || words.to_lowercase().contains(&self.text)
    }

    /// Whether the text matches the section's skill.
    pub fn names_section(&self, section: &Section) -> bool {
        self.matches(section.run(self.audit).map_or("", |run| &self.audit.timeline[run.name]))
    }

    /// Whether the text matches a heading above the group's rows: a skill, a prompt or a subagent.
    pub fn names(&self, section: &Section, group: &Group) -> bool {
        let audit = self.audit;
        self.names_section(section)
            || group.run(audit).is_some_and(|run| self.matches(&audit.timeline[run.name]))
            || [group, &section.groups[group.head as usize]]
                .iter()
                .any(|it| self.matches(&it.words(audit)))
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
        let in_path = || timeline.short_path(&place).to_lowercase().contains(&self.text);
        *self.paths.entry(place.path).or_insert_with(in_path)
            || words.iter().any(|&words| words.is_some() && self.matches(&timeline[words]))
            || self.audit.flags_at(index).iter().any(|reason| self.matches(reason))
    }
}
