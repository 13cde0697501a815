//! The order of a view's rows, without their text, so that only the visible ones are laid out.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::filter::RowFilter;
use super::lines::{Heights, Line, Lines};
use super::scene::Scene;
use super::state::{Anchor, Filter, Fold, Level, State, View};
use super::view::Columns;
use crate::event::What;
use crate::render::Audit;
use crate::render::files::{FileTally, FileTotals};
use crate::render::layout::{GroupKind, Layout};
use crate::timeline::Entry;

/// An outline for each view, and one for the filtered timeline. Each catches up when it is next
/// shown, so going back to a view costs only what has happened since.
#[derive(Default)]
pub struct Outlines([Outline; 4]);

impl Outlines {
    /// The outline of what `state` shows, brought up to date.
    pub fn sync(&mut self, state: &State, scene: &Scene<'_>) -> &Outline {
        let outline = &mut self.0[match state.view {
            View::Timeline => usize::from(state.filter.is_on()),
            View::Files => 2,
            View::Branch => 3,
        }];
        outline.sync(state, scene);
        outline
    }
}

#[derive(Default)]
pub struct Outline {
    pub lines: Vec<Line>,
    pub layout: Layout,
    /// Every file of a by-file view, filtered out or not.
    pub files: Vec<FileTotals>,
    tally: FileTally,
    /// By section and group, the lines that pass the filter, folded away or not.
    groups: HashMap<(usize, usize), Lines>,
    /// The flags that have lines and may be taken back, by entry, each with its group.
    flags: BTreeMap<u32, ((usize, usize), Vec<String>)>,
    /// What the lines were made from. If it changes, they are all made again.
    source: Option<(View, [u64; 2], [bool; 3])>,
    /// How many entries had been read.
    read: usize,
    /// The revision of the evidence then.
    revision: u32,
    shape: (Filter, usize),
    folds: BTreeSet<Fold>,
}

impl Outline {
    /// Catches up with the state and the scene. After an append, only the new rows are made.
    pub fn sync(&mut self, state: &State, scene: &Scene<'_>) {
        let entries = scene.audit().map_or(&[][..], |audit| audit.timeline.entries());
        let has_turns = scene.audit().is_some_and(|audit| audit.timeline.has_turns());
        let has_rules = scene.audit().is_some_and(|audit| audit.has_rules);
        let editions =
            [scene.edition, if state.view == View::Branch { scene.branch_edition } else { 0 }];
        let source = Some((state.view, editions, [has_turns, has_rules, scene.earlier.is_some()]));
        let shape = (state.filter.clone(), state.size.width);
        let is_new = self.source != source;
        if is_new {
            *self = Outline { source, ..Outline::default() };
        }
        let new = &entries[std::mem::replace(&mut self.read, entries.len()).min(entries.len())..];
        let reshaped = is_new || self.shape != shape;
        let refolded = self.folds != state.place.folds;
        if !reshaped && !refolded && new.is_empty() {
            return;
        }
        (self.shape, self.folds) = (shape, state.place.folds.clone());
        let (View::Timeline, Some(audit)) = (state.view, scene.audit()) else {
            // A rewind takes back edits that have been added up.
            if new.iter().any(|entry| matches!(entry.what, What::Rewind(_))) {
                self.tally = FileTally::default();
            }
            if is_new || !new.is_empty() {
                self.files = self.tally.update(scene.audits(state.view == View::Branch));
            }
            return self.list_files(&state.filter);
        };
        // The words of a heading can come after its first rows, and the filter looks at them.
        let names_a_heading = |entry: &Entry| {
            entry.trigger.is_some() || matches!(entry.what, What::Skill(_) | What::Subagent(_))
        };
        let reshaped =
            reshaped || (!state.filter.text.is_empty() && new.iter().any(names_a_heading));
        let mut changed = self.layout.extend(audit, scene.clock);
        if reshaped {
            (self.groups, self.flags) = Default::default();
            let sections = self.layout.sections.iter().enumerate();
            changed = sections
                .flat_map(|(at, it)| (0..it.groups.len()).map(move |group| ((at, group), 0)))
                .collect();
        }
        let mut filter = RowFilter::new(audit, &state.filter);
        let columns = Columns::new(state.size.width, audit, scene.icons);
        let from = self.update_groups(audit, changed, &mut filter, columns);
        if let Some(from) = (reshaped || refolded).then_some(Anchor::FIRST).or(from) {
            let mut lines = std::mem::take(&mut self.lines);
            self.list_from(&mut lines, from, &self.folds, scene, &mut filter);
            self.lines = lines;
        }
    }

    /// The lines that there would be with nothing folded.
    pub fn unfolded(&self, state: &State, scene: &Scene<'_>) -> Cow<'_, [Line]> {
        let is_folded = state.view == View::Timeline && !self.folds.is_empty();
        let Some(audit) = scene.audit().filter(|_| is_folded) else {
            return Cow::from(&self.lines);
        };
        let (mut lines, mut filter) = (Vec::new(), RowFilter::new(audit, &state.filter));
        self.list_from(&mut lines, Anchor::FIRST, &BTreeSet::new(), scene, &mut filter);
        lines.into()
    }

    /// The row at `anchor`, or the last one before it.
    pub fn find(&self, anchor: Anchor) -> usize {
        self.lines.partition_point(|line| line.at <= anchor).saturating_sub(1)
    }

    /// Makes the lines of the groups that grew or lost a flag. Returns where the first change is.
    fn update_groups(
        &mut self,
        audit: &Audit<'_>,
        mut changes: Vec<((usize, usize), u32)>,
        filter: &mut RowFilter<'_>,
        columns: Columns,
    ) -> Option<Anchor> {
        let revision = audit.verdicts.evidence().map_or(0, |evidence| evidence.revision);
        if std::mem::replace(&mut self.revision, revision) != revision {
            self.flags.retain(|&index, (at, reasons)| {
                let is_same = audit.flags_at(index) == *reasons;
                changes.extend((!is_same).then_some((*at, index)));
                is_same
            });
        }
        let (mut first, mut heights) = (None, Heights::new(columns));
        for (at, since) in changes {
            let section = &self.layout.sections[at.0];
            let mut from = Anchor::of_section(at.0);
            if let Some(group) = section.groups.get(at.1) {
                let lines = self.groups.entry(at).or_default();
                let named = filter.names(section, group);
                let flags = &mut self.flags;
                from = lines.update(audit, (at, group), since, &mut heights, |index| {
                    let passes = filter.passes(index, named);
                    // Only a flag that was raised at the end of a turn or a skill can be taken back.
                    if passes && audit.timeline.entry(index).what.place().is_none() {
                        flags.insert(index, (at, audit.flags_at(index)));
                    }
                    passes
                });
                // A heading comes and goes with the rows under it.
                let headings = [(at.1, true), (group.head as usize, true), (0, false)];
                for (group, is_group) in headings {
                    let (heading, is_due) = match is_group {
                        true => (
                            Anchor::of_group((at.0, group)),
                            self.has_heading((at.0, group), filter),
                        ),
                        false => (Anchor::of_section(at.0), self.has_section(at.0, audit, filter)),
                    };
                    let is_there =
                        self.lines.get(self.find(heading)).is_some_and(|it| it.at == heading);
                    if is_there != is_due {
                        from = heading;
                    }
                }
            }
            first = Some(first.map_or(from, |first: Anchor| first.min(from)));
        }
        first
    }

    /// Whether a group has anything to show, by itself.
    fn has_group(&self, at: (usize, usize), filter: &mut RowFilter<'_>) -> bool {
        let section = &self.layout.sections[at.0];
        let group = &section.groups[at.1];
        self.groups.get(&at).is_some_and(|group| !group.lines.is_empty())
            || (matches!(group.kind, GroupKind::Turn | GroupKind::Subagent)
                && !filter.flagged
                && filter.names(section, group))
    }

    fn has_heading(&self, at: (usize, usize), filter: &mut RowFilter<'_>) -> bool {
        let section = &self.layout.sections[at.0];
        section.groups[at.1].kind != GroupKind::MoreOfTurn
            && section.under(at.1).any(|(group, _)| self.has_group((at.0, group), filter))
    }

    fn has_section(&self, at: usize, audit: &Audit<'_>, filter: &mut RowFilter<'_>) -> bool {
        let section = &self.layout.sections[at];
        (section.is_named(audit) && !filter.flagged && filter.names_section(section))
            || (0..section.groups.len()).rev().any(|group| self.has_group((at, group), filter))
    }

    /// Lists the headings, and the lines that are not folded away, from `from` on.
    fn list_from(
        &self,
        lines: &mut Vec<Line>,
        from: Anchor,
        folds: &BTreeSet<Fold>,
        scene: &Scene<'_>,
        filter: &mut RowFilter<'_>,
    ) {
        let Some(audit) = scene.audit() else { return };
        lines.truncate(lines.partition_point(|line| line.at < from));
        let heading = |at: Anchor| (at >= from).then_some(Line { at, count: 0 });
        lines.extend(
            heading(Anchor::FIRST).filter(|_| scene.earlier.is_some() && !self.shape.0.is_on()),
        );
        let (first_section, first_group) = from.place().unwrap_or_default();
        for (index, section) in self.layout.sections.iter().enumerate().skip(first_section) {
            if !self.has_section(index, audit, filter) {
                continue;
            }
            lines.extend(heading(Anchor::of_section(index)));
            if folds.contains(&Fold::of_section(audit, section)) {
                continue;
            }
            let is_folded =
                |group| Fold::of_group(audit, group).is_some_and(|it| folds.contains(&it));
            let skipped = if index == first_section { first_group } else { 0 };
            for (number, group) in section.groups.iter().enumerate().skip(skipped) {
                let (at, head) = ((index, number), group.head as usize);
                if head != number && is_folded(&section.groups[head]) {
                    continue;
                }
                lines
                    .extend(heading(Anchor::of_group(at)).filter(|_| self.has_heading(at, filter)));
                if let Some(Lines { lines: own, .. }) =
                    self.groups.get(&at).filter(|_| !is_folded(group))
                {
                    lines.extend(&own[own.partition_point(|line| line.at < from)..]);
                }
            }
        }
    }

    fn list_files(&mut self, filter: &Filter) {
        let text = filter.text.to_lowercase();
        let matches = |name: &String| name.to_lowercase().contains(&text);
        let shown = (0..).zip(&self.files).filter(|(_, file)| {
            (!filter.flagged || file.is_flagged())
                && (text.is_empty() || matches(&file.path) || file.skills.iter().any(matches))
        });
        let rows = shown.flat_map(|(section, file)| {
            let line = move |level| Line {
                at: Anchor { section, level, ..Anchor::FIRST },
                count: file.edits,
            };
            [Level::Item, Level::Remark].map(line)
        });
        self.lines = rows.collect();
    }
}
