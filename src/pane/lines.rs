//! The lines of one group: which entries share a row, and how many lines their notes wrap to.

use super::state::{Anchor, Level};
use super::view::Columns;
use crate::event::Seen;
use crate::render::Audit;
use crate::render::layout::Group;
use crate::timeline::{Entry, Sym};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub at: Anchor,
    /// How many consecutive items share the row.
    pub count: u32,
}

#[derive(Default)]
pub struct Lines {
    pub lines: Vec<Line>,
}

impl Lines {
    /// Makes the lines again from the last row before the entry at index `since`, because later
    /// entries may join that row. Returns where the new lines start.
    pub fn update(
        &mut self,
        audit: &Audit<'_>,
        (at, group): ((usize, usize), &Group),
        since: u32,
        heights: &mut Heights,
        mut passes: impl FnMut(u32) -> bool,
    ) -> Anchor {
        let earlier = self.lines.partition_point(|line| group.items[line.at.item as usize] < since);
        let item = self.lines[..earlier].last().map_or(0, |line| line.at.item);
        let from = Anchor { item, level: Level::Item, ..Anchor::of_group(at) };
        self.lines.truncate(self.lines.partition_point(|line| line.at < from));

        let (mut item, mut last) = (item, None);
        for items in group.items[item as usize..].chunk_by(|&a, &b| share_a_row(audit, a, b)) {
            let line = Line { at: Anchor { item, ..from }, count: items.len() as u32 };
            item += line.count;
            if passes(items[0]) {
                // A stretch of edits with the same notes has them once, at its end.
                let ended = last.replace((items[0], line));
                self.add_notes(
                    audit,
                    ended.filter(|it| !have_same_notes(audit, it.0, items[0])),
                    heights,
                );
                self.lines.push(line);
            }
        }
        self.add_notes(audit, last, heights);
        from
    }

    fn add_notes(&mut self, audit: &Audit<'_>, row: Option<(u32, Line)>, heights: &mut Heights) {
        let Some((index, line)) = row else { return };
        let parts = 1..=heights.below(audit, index);
        let below = |part| Line { at: Anchor { level: Level::Remark, part, ..line.at }, ..line };
        self.lines.extend(parts.map(below));
    }
}

/// Counts the lines below rows. Many edits have the same notes, so it remembers the last edit's.
pub struct Heights {
    columns: Columns,
    last_edit: Option<(u32, u32)>,
}

impl Heights {
    pub fn new(columns: Columns) -> Self {
        Heights { columns, last_edit: None }
    }

    fn below(&mut self, audit: &Audit<'_>, index: u32) -> u32 {
        let same = self.last_edit.filter(|&(edit, _)| have_same_notes(audit, edit, index));
        let lines = same.map_or_else(|| self.columns.lines_below(audit, index) as u32, |it| it.1);
        if audit.timeline.entry(index).edit().is_some() {
            self.last_edit = Some((index, lines));
        }
        lines
    }
}

/// Consecutive edits of one file share a row if nothing that the row shows tells them apart.
fn share_a_row(audit: &Audit<'_>, a: u32, b: u32) -> bool {
    let traits = |index| {
        let entry = audit.timeline.entry(index);
        entry.edit().map(|edit| (edit.place.path, entry.turn, edit.seen, entry.agent))
    };
    traits(a) == traits(b) && have_same_notes(audit, a, b)
}

/// Whether both are edits, of which the same must be said.
fn have_same_notes(audit: &Audit<'_>, a: u32, b: u32) -> bool {
    let [first, second] = [a, b].map(|index| caveat_of(audit.timeline.entry(index)));
    first.is_some()
        && first == second
        && audit.verdicts.agree(a, b)
        && audit.timeline.accepted(a) == audit.timeline.accepted(b)
        && audit.flags_at(a) == audit.flags_at(b)
}

/// What an edit's caveat is made from. Comparing this is quicker than comparing text.
fn caveat_of(entry: &Entry) -> Option<(bool, bool, Sym)> {
    entry.edit().map(|edit| (entry.undone, edit.seen == Seen::Possible, edit.during))
}
