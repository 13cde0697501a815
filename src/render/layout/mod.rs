//! Arranges a session for the pane and the report: sections, their groups, and the entries in those.
//!
//! A section is a run of the main agent. Its groups are the user's prompts and the subagents that
//! were started in it. In a log with no turns every run is a section, and its groups are hours.

mod arrange;

use super::icons::Icons;
use super::row::{Row, Tone};
use super::{Audit, cells};
use crate::event::{CommandKind, Millis, What, bare_name};
use crate::timeline::{Run, Sym};
pub use arrange::Layout;

#[derive(Debug, Default)]
pub struct Section {
    /// The index of its run. A "no skill" section has none while it holds only subagents.
    run: Option<u32>,
    /// The index of the entry that opened it.
    pub opener: u32,
    /// The command that the user typed, if that did nothing but call this section's skill.
    pub typed_as: Sym,
    pub groups: Vec<Group>,
    /// How many of its edits are outside any skill.
    pub outside: u32,
}

#[derive(Debug)]
pub struct Group {
    pub kind: GroupKind,
    /// The index of the entry that opened it.
    pub opener: u32,
    /// The index of the group whose heading it comes under. That may be its own.
    pub head: u32,
    /// The index of the run of a subagent's own skill.
    run: Option<u32>,
    /// Indexes of entries, in time order. Some are [listed](is_listed) only while they are flagged.
    pub items: Vec<u32>,
    /// Those of the items that had a flag when they came.
    pub flagged: Vec<u32>,
    pub edits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupKind {
    Hour,
    Turn,
    /// The rest of a turn, after a subagent or under another skill. It has no heading.
    MoreOfTurn,
    Subagent,
}

impl Section {
    pub fn run<'a>(&self, audit: &Audit<'a>) -> Option<&'a Run> {
        audit.timeline.runs().get(self.run? as usize)
    }

    /// Whether it has a skill.
    pub fn is_named(&self, audit: &Audit<'_>) -> bool {
        self.run(audit).is_some_and(|run| run.name.is_some())
    }

    /// Whether there is anything to show under its heading.
    pub fn has_rows(&self, audit: &Audit<'_>) -> bool {
        self.groups.iter().any(|group| group.kind != GroupKind::MoreOfTurn || group.has_rows(audit))
    }

    /// The group at `index`, and those that come under its heading.
    pub fn under(&self, index: usize) -> impl Iterator<Item = (usize, &Group)> {
        let groups = self.groups.iter().enumerate().skip(index);
        groups.take_while(move |(at, group)| *at == index || group.head as usize == index)
    }
}

impl Group {
    pub fn run<'a>(&self, audit: &Audit<'a>) -> Option<&'a Run> {
        audit.timeline.runs().get(self.run? as usize)
    }

    pub fn has_rows(&self, audit: &Audit<'_>) -> bool {
        self.items.iter().any(|&item| is_listed(audit, item))
    }

    /// For a turn, the time of its prompt if that was recorded.
    pub fn began(&self, audit: &Audit<'_>) -> Millis {
        let opener = audit.timeline.entry(self.opener);
        let prompt =
            audit.timeline.turn(opener.turn).began.filter(|_| self.kind == GroupKind::Turn);
        prompt.map_or(opener.at, |prompt| audit.timeline.entry(prompt).at)
    }

    /// The prompt or the subagent's description, on one line. Empty where that was not kept.
    pub fn words(&self, audit: &Audit<'_>) -> String {
        cells::one_line(&audit.timeline[self.text(audit)])
    }

    /// The same, as it is in the timeline.
    pub fn text(&self, audit: &Audit<'_>) -> Sym {
        let (timeline, opener) = (audit.timeline, audit.timeline.entry(self.opener));
        match self.kind {
            GroupKind::Hour => Sym::NONE,
            GroupKind::Turn | GroupKind::MoreOfTurn => timeline.turn(opener.turn).prompt,
            GroupKind::Subagent => {
                timeline.subagent(opener.agent).map_or(Sym::NONE, |started| started.description)
            }
        }
    }

    /// The same as a heading, which names a subagent that has no description.
    pub fn name(&self, audit: &Audit<'_>) -> Row {
        match self.words(audit) {
            words if self.kind != GroupKind::Subagent => Row::of(&words, Tone::Title),
            words if words.is_empty() => Row::of("subagent", Tone::Plain),
            words => Row::of(&words, Tone::Plain),
        }
    }

    /// A subagent's own skill, by its bare name.
    pub fn skill(&self, audit: &Audit<'_>) -> Row {
        Row::of(self.run(audit).map_or("", |run| bare_name(&audit.timeline[run.name])), Tone::Skill)
    }

    /// `Task 1: totals · tdd`.
    pub fn title(&self, audit: &Audit<'_>, icons: &Icons) -> Row {
        Row::joined([self.name(audit), self.skill(audit)], icons.separator)
    }
}

/// Whether an entry is shown for its own sake. Of the others, only their flags are shown.
pub fn has_row(audit: &Audit<'_>, index: u32) -> bool {
    match &audit.timeline.entry(index).what {
        What::Command(command) => {
            command.kind != CommandKind::Other || is_or_was_flagged(audit, index)
        }
        What::Edit(_)
        | What::Untracked(_)
        | What::Denied(_)
        | What::Handoff(_)
        | What::Compaction(_)
        | What::Rewind(_)
        | What::Fork(_) => true,
        What::Skill(_)
        | What::Prompt
        | What::Answer
        | What::Read(_)
        | What::Title(_)
        | What::Stop(_)
        | What::Accept(_)
        | What::Subagent(_) => false,
    }
}

/// Whether there is anything to show of a group's item.
pub fn is_listed(audit: &Audit<'_>, index: u32) -> bool {
    has_row(audit, index) || is_or_was_flagged(audit, index)
}

/// Whether the entry breaks a step or is a stop with failing tests, or a person has accepted that.
fn is_or_was_flagged(audit: &Audit<'_>, index: u32) -> bool {
    !audit.flags_at(index).is_empty() || audit.timeline.acceptance(index).is_some()
}
