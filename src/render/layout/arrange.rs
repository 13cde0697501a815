//! Puts each entry in its section and group, and keeps up as the timeline grows.

use foldhash::HashMap;

use super::{Group, GroupKind, Section, has_row};
use crate::event::{Source, What};
use crate::render::Audit;
use crate::render::clock::Clock;
use crate::timeline::{Run, Sym};

/// The indexes of a section, and of a group in it.
type At = (usize, usize);

const AT_END: u32 = u32::MAX;

#[derive(Debug, Default)]
pub struct Layout {
    pub sections: Vec<Section>,
    /// Where the latest entry went, which is not at the end while a subagent works.
    pub newest: Option<At>,
    /// How many entries have been taken in.
    taken: usize,
    /// Whether a typed command that only calls a skill keeps a section of its own.
    keeps_every_run: bool,
    /// The section of each run.
    homes: Vec<usize>,
    /// The section that the main agent works in.
    current: Option<usize>,
    /// The latest group of each agent. The main agent's id is empty.
    latest: HashMap<Sym, At>,
    /// The group and the entry of each hand-off's row.
    handoffs: HashMap<Sym, (At, u32)>,
    /// What the present call of `extend` will return.
    changed: Vec<(At, u32)>,
}

impl Layout {
    /// Scripts depend on the report of a log with no turns, so that lists every run.
    pub fn for_report(audit: &Audit<'_>, clock: &Clock) -> Self {
        let mut layout =
            Layout { keeps_every_run: !audit.timeline.has_turns(), ..Layout::default() };
        layout.extend(audit, clock);
        layout
    }

    /// Takes in the new entries. Returns the groups that changed, each with the first of its earlier
    /// entries that did, or else [`AT_END`]. A new section is named by its first group, even if it
    /// has none.
    pub fn extend(&mut self, audit: &Audit<'_>, clock: &Clock) -> Vec<(At, u32)> {
        let entries = audit.timeline.entries().len();
        for index in std::mem::replace(&mut self.taken, entries)..entries {
            self.take(audit, index as u32, clock);
        }
        self.changed.sort_unstable();
        self.changed.dedup_by_key(|(at, _)| *at);
        std::mem::take(&mut self.changed)
    }

    fn take(&mut self, audit: &Audit<'_>, index: u32, clock: &Clock) {
        let (runs, entry) = (audit.timeline.runs(), audit.timeline.entry(index));
        let is_item = |run: &Run| run.items.binary_search(&index).is_ok();
        let run = entry.run.map(|run| run as usize);
        let run = run.filter(|&run| runs.get(run).is_some_and(is_item) && has_row(audit, index));
        let is_handoff = matches!(entry.what, What::Handoff(_));
        if run.is_none() {
            self.place_flag(audit, index);
        }
        while let Some(run) = runs.get(self.homes.len()).filter(|run| run.opener <= index) {
            let home = self.open_run(audit, run);
            self.homes.push(home);
        }
        if let Some(run) = run {
            let at = self.group_for(audit, index, self.homes[run], clock);
            self.add(audit, at, index);
            self.handoffs.extend(is_handoff.then_some((entry.agent, (at, index))));
        } else if is_handoff {
            // The row of its start shows how it ended.
            self.changed.extend(self.handoffs.get(&entry.agent));
        } else if let What::Subagent(started) = &entry.what
            && audit.timeline.has_turns()
            && !self.latest.contains_key(&entry.agent)
            && !self.handoffs.contains_key(&entry.agent)
        {
            let section = self.section_of(started.parent, index);
            self.subagent_group(audit, section, index);
        }
    }

    /// A flag on a stop, a prompt or a skill is about the work before it, so it goes below that.
    fn place_flag(&mut self, audit: &Audit<'_>, index: u32) {
        let entry = audit.timeline.entry(index);
        let broke = audit.verdicts.evidence().is_some_and(|it| it.ever_broke_at(index))
            || audit.timeline.acceptance(index).is_some();
        if !broke && !matches!(entry.what, What::Stop(_)) {
            return;
        }
        let own = self.latest.get(&entry.agent).filter(|_| entry.agent.is_some());
        let at = match (own, self.latest.get(&Sym::NONE)) {
            (Some(&at), _) => at,
            (None, Some(&(section, group))) if broke || !entry.agent.is_some() => {
                self.turn_group(audit, section, self.sections[section].groups[group].opener)
            }
            (None, None) if broke => {
                let section = self.section_of(Sym::NONE, index);
                self.turn_group(audit, section, index)
            }
            (None, _) => return,
        };
        self.add(audit, at, index);
    }

    /// Returns the section that the run's work goes in.
    fn open_run(&mut self, audit: &Audit<'_>, run: &Run) -> usize {
        let (opener, number) = (audit.timeline.entry(run.opener), self.homes.len() as u32);
        let by_turn = audit.timeline.has_turns();
        if by_turn && opener.agent.is_some() && run.name.is_some() {
            let section = self.section_of(opener.agent, run.opener);
            let mut at = self.subagent_group(audit, section, run.opener);
            let group = &self.sections[at.0].groups[at.1];
            if group.run.is_some() || !group.items.is_empty() {
                at = self.open_group(audit, at.0, GroupKind::Subagent, run.opener);
            }
            self.sections[at.0].groups[at.1].run = Some(number);
            self.note_change(at);
            return at.0;
        }
        let known = self.known_section(opener.agent);
        let is_alike =
            |&at: &usize| by_turn && !run.name.is_some() && !self.sections[at].is_named(audit);
        let section = if let Some(at) = known.filter(is_alike) {
            self.sections[at].run.get_or_insert(number);
            at
        } else if let Some((at, typed)) =
            known.and_then(|at| Some((at, self.only_calls(audit, at, run)?)))
        {
            (self.sections[at].run, self.sections[at].typed_as) = (Some(number), typed);
            at
        } else {
            self.sections.push(Section {
                run: Some(number),
                opener: run.opener,
                ..Section::default()
            });
            self.sections.len() - 1
        };
        if !opener.agent.is_some() || self.current.is_none() {
            self.current = Some(section);
        }
        self.changed.push(((section, 0), AT_END));
        if by_turn && run.name.is_some() {
            self.turn_group(audit, section, run.opener);
        }
        section
    }

    /// The name of the section's skill, if the user typed that and its first act is to call `next`.
    fn only_calls(&self, audit: &Audit<'_>, section: usize, next: &Run) -> Option<Sym> {
        let section = &self.sections[section];
        let run = section.run(audit).filter(|_| !self.keeps_every_run)?;
        let [typed, called] = [run, next].map(|run| audit.timeline.entry(run.opener));
        let is_empty = |group: &Group| group.items.is_empty() && group.kind != GroupKind::Subagent;
        let only_calls = typed.skill()?.source == Source::Prompt
            && called.skill()?.source != Source::Prompt
            && typed.turn.is_some()
            && (typed.turn, typed.agent) == (called.turn, called.agent)
            && section.groups.iter().all(is_empty)
            && !audit.verdicts.evidence().is_some_and(|evidence| evidence.has_steps(run));
        only_calls.then_some(run.name)
    }

    fn known_section(&self, agent: Sym) -> Option<usize> {
        self.latest.get(&agent).filter(|_| agent.is_some()).map(|at| at.0).or(self.current)
    }

    /// The section that an agent works in, which is a new "no skill" one if there is none yet.
    fn section_of(&mut self, agent: Sym, index: u32) -> usize {
        self.known_section(agent).unwrap_or_else(|| {
            self.sections.push(Section { opener: index, ..Section::default() });
            *self.current.insert(self.sections.len() - 1)
        })
    }

    fn group_for(&mut self, audit: &Audit<'_>, index: u32, section: usize, clock: &Clock) -> At {
        let (timeline, entry) = (audit.timeline, audit.timeline.entry(index));
        // A hand-off has a row of its own, and its edits follow that.
        let is_handoff = || {
            matches!(entry.what, What::Handoff(_))
                || (self.handoffs.contains_key(&entry.agent)
                    && !self.latest.contains_key(&entry.agent))
        };
        if timeline.has_turns() && entry.agent.is_some() && !is_handoff() {
            return self.subagent_group(audit, section, index);
        }
        if timeline.has_turns() && entry.turn.is_some() {
            return self.turn_group(audit, section, index);
        }
        let groups = &self.sections[section].groups;
        let goes_on = |last: &Group| {
            last.kind == GroupKind::Hour
                && clock.same_hour(timeline.entry(last.opener).at, entry.at)
        };
        match groups.last() {
            Some(last) if goes_on(last) => (section, groups.len() - 1),
            _ => self.open_group(audit, section, GroupKind::Hour, index),
        }
    }

    /// The group at the end of the section for the main agent's work in the turn of this entry.
    fn turn_group(&mut self, audit: &Audit<'_>, section: usize, index: u32) -> At {
        let end = (section, self.sections[section].groups.len().wrapping_sub(1));
        match self.latest_in_turn(audit, Sym::NONE, index) {
            Some(at) if at == end => at,
            None if audit.timeline.entry(index).turn.is_some() => {
                self.open_group(audit, section, GroupKind::Turn, index)
            }
            _ => self.open_group(audit, section, GroupKind::MoreOfTurn, index),
        }
    }

    /// The group of the entry's subagent. A new one comes after the prompt that led to it.
    fn subagent_group(&mut self, audit: &Audit<'_>, section: usize, index: u32) -> At {
        let agent = audit.timeline.entry(index).agent;
        if let Some(at) = self.latest_in_turn(audit, agent, index) {
            return at;
        }
        if self.latest_in_turn(audit, Sym::NONE, index).is_none() {
            self.turn_group(audit, section, index);
        }
        self.open_group(audit, section, GroupKind::Subagent, index)
    }

    /// The agent's latest group, if that is of the same turn as this entry.
    fn latest_in_turn(&self, audit: &Audit<'_>, agent: Sym, index: u32) -> Option<At> {
        let turn = |index| audit.timeline.entry(index).turn;
        let at = *self.latest.get(&agent)?;
        (turn(self.sections[at.0].groups[at.1].opener) == turn(index)).then_some(at)
    }

    fn open_group(
        &mut self,
        audit: &Audit<'_>,
        section: usize,
        kind: GroupKind,
        opener: u32,
    ) -> At {
        let groups = &mut self.sections[section].groups;
        let at = (section, groups.len());
        let has_turn_heading = |head: &u32| groups[*head as usize].kind == GroupKind::Turn;
        let above = groups.last().map(|last| last.head).filter(has_turn_heading);
        let (head, agent) = match kind {
            GroupKind::Hour | GroupKind::Turn => (None, Sym::NONE),
            GroupKind::MoreOfTurn => (above, Sym::NONE),
            GroupKind::Subagent => (above, audit.timeline.entry(opener).agent),
        };
        let head = head.unwrap_or(at.1 as u32);
        groups.push(Group {
            kind,
            opener,
            head,
            run: None,
            items: Vec::new(),
            flagged: Vec::new(),
            edits: 0,
        });
        self.latest.insert(agent, at);
        self.note_change(at);
        at
    }

    fn add(&mut self, audit: &Audit<'_>, at: At, index: u32) {
        let (entry, section) = (audit.timeline.entry(index), &mut self.sections[at.0]);
        let edits = u32::from(entry.edit().is_some());
        section.outside += u32::from(entry.outside);
        section.groups[at.1].edits += edits;
        section.groups[at.1].items.push(index);
        section.groups[at.1].flagged.extend(audit.shows_flag(index).then_some(index));
        self.note_change(at);
    }

    fn note_change(&mut self, at: At) {
        self.newest = Some(at);
        if self.changed.last() != Some(&(at, AT_END)) {
            self.changed.push((at, AT_END));
        }
    }
}
