//! The order of a view's rows, without their text, so that only the visible ones are laid out.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::scene::Scene;
use super::state::{Anchor, Filter, Fold, Level, State, View};
use crate::event::Seen;
use crate::render::Audit;
use crate::render::clock::Clock;
use crate::render::files::{FileTotals, by_file};
use crate::timeline::{Entry, Run, Sym};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub at: Anchor,
    /// For an hour, how many edits it has; for an item, how many consecutive ones share the row.
    pub count: u32,
}

#[derive(Default)]
pub struct Outline {
    pub lines: Vec<Line>,
    /// Every file of a by-file view, filtered out or not.
    pub files: Vec<FileTotals>,
    /// The edition and the number of entries that the lines were made from.
    read: (u64, usize),
    view: Option<View>,
    filter: Filter,
    folds: BTreeSet<Fold>,
}

impl Outline {
    /// Catches up with the state and the scene. After an append, only from the run that grew.
    pub fn sync(&mut self, state: &State, scene: &Scene<'_>) {
        let entries = scene.audit().map_or(&[][..], |audit| audit.timeline.entries());
        let read = (scene.edition, entries.len());
        let same_source = self.view == Some(state.view) && self.read.0 == read.0;
        let same_shape =
            same_source && self.filter == state.filter && self.folds == state.place.folds;
        if same_shape && self.read == read {
            return;
        }
        match (state.view, scene.audit()) {
            (View::Timeline, Some(audit)) => {
                let grown = entries.get(self.read.1..).filter(|_| same_shape);
                let first_run = |new: &[Entry]| new.iter().filter_map(|entry| entry.run).min();
                let from = grown.map_or(0, |new| first_run(new).unwrap_or(u32::MAX));
                self.lines.truncate(self.lines.partition_point(|line| line.at.run < from));
                let mut rows = RowFilter::new(audit, &state.filter);
                for (index, run) in (0..).zip(audit.timeline.runs()).skip(from as usize) {
                    self.add_run(index, run, &mut rows, &state.place.folds, scene.clock);
                }
            }
            (view, _) => {
                if !same_source || self.read != read {
                    self.files = by_file(scene.audits(view == View::Branch));
                }
                self.list_files(&state.filter);
            }
        }
        (self.read, self.view) = (read, Some(state.view));
        (self.filter, self.folds) = (state.filter.clone(), state.place.folds.clone());
    }

    /// The row at `anchor`, or the last one before it.
    pub fn find(&self, anchor: Anchor) -> usize {
        self.lines.partition_point(|line| line.at <= anchor).saturating_sub(1)
    }

    fn add_run(
        &mut self,
        index: u32,
        run: &Run,
        rows: &mut RowFilter<'_>,
        folds: &BTreeSet<Fold>,
        clock: &Clock,
    ) {
        let audit = rows.audit;
        let line = |item: usize, level, count| Line {
            at: Anchor { run: index, item: item as u32, level },
            count,
        };
        let folded = |fold: fn(u32) -> Fold, entry| {
            folds.contains(&fold(audit.timeline.entry(entry).serial))
        };
        let named = rows.matches(run.name);
        let start = self.lines.len();
        self.lines.push(line(0, Level::Run, run.edits));
        let mut position = 0;
        for items in clock.hours(audit.timeline, &run.items) {
            let hour = self.lines.len();
            self.lines.push(line(position, Level::Hour, 0));
            let mut last: Option<(u32, Line)> = None;
            for group in items.chunk_by(|&a, &b| share_a_row(audit, a, b)) {
                if rows.passes(group[0], named) {
                    // A stretch of rows with the same remark has it once, at its end.
                    if last.is_some_and(|(last, _)| !have_one_remark(audit, last, group[0])) {
                        self.add_remark(audit, last);
                    }
                    let row = line(position, Level::Item, group.len() as u32);
                    last = Some((group[0], row));
                    self.lines.push(row);
                    self.lines[hour].count +=
                        audit.timeline.entry(group[0]).edit().map_or(0, |_| row.count);
                }
                position += group.len();
            }
            self.add_remark(audit, last);
            if last.is_none() || folded(Fold::Hour, items[0]) {
                self.lines.truncate(hour + usize::from(last.is_some()));
            }
        }
        let wanted_alone = named && !rows.flagged;
        if self.lines.len() == start + 1 && !wanted_alone {
            self.lines.truncate(start);
        } else if folded(Fold::Run, run.opener) {
            self.lines.truncate(start + 1);
        }
    }

    fn add_remark(&mut self, audit: &Audit<'_>, last: Option<(u32, Line)>) {
        if let Some((_, row)) = last.filter(|(entry, _)| {
            let shown = audit.timeline.entry(*entry);
            audit.verdicts.breaks(*entry) || caveat_of(shown).is_some()
        }) {
            self.lines.push(Line { at: Anchor { level: Level::Remark, ..row.at }, ..row });
        }
    }

    fn list_files(&mut self, filter: &Filter) {
        let text = filter.text.to_lowercase();
        let matches = |name: &String| name.to_lowercase().contains(&text);
        let shown = (0..).zip(&self.files).filter(|(_, file)| {
            (!filter.flagged || file.is_flagged())
                && (text.is_empty() || matches(&file.path) || file.skills.iter().any(matches))
        });
        let rows = shown.flat_map(|(run, file)| {
            [Level::Item, Level::Remark]
                .map(|level| Line { at: Anchor { run, item: 0, level }, count: file.edits })
        });
        self.lines = rows.collect();
    }
}

/// Consecutive edits of one file share a row if nothing that the row shows tells them apart.
fn share_a_row(audit: &Audit<'_>, a: u32, b: u32) -> bool {
    let traits = |index| {
        let entry = audit.timeline.entry(index);
        entry.edit().map(|edit| (edit.place.path, entry.follow_up, edit.seen, entry.agent))
    };
    let first = traits(a);
    first.is_some() && first == traits(b) && have_one_remark(audit, a, b)
}

fn have_one_remark(audit: &Audit<'_>, a: u32, b: u32) -> bool {
    let caveat = |index| caveat_of(audit.timeline.entry(index));
    audit.verdicts.agree(a, b) && caveat(a) == caveat(b)
}

/// What an edit's caveat is made from, if it has one. Comparing this is quicker than comparing text.
fn caveat_of(entry: &Entry) -> Option<(bool, Sym)> {
    let edit = entry.edit().filter(|edit| entry.undone || edit.seen == Seen::Possible)?;
    Some((entry.undone, edit.during))
}

/// The user's filter. It remembers its answer for each skill name and path.
struct RowFilter<'s> {
    audit: &'s Audit<'s>,
    text: String,
    flagged: bool,
    answers: HashMap<Sym, bool>,
}

impl<'s> RowFilter<'s> {
    fn new(audit: &'s Audit<'s>, filter: &Filter) -> Self {
        RowFilter {
            audit,
            text: filter.text.to_lowercase(),
            flagged: filter.flagged,
            answers: HashMap::default(),
        }
    }

    fn matches(&mut self, name: Sym) -> bool {
        self.matches_as(name, |audit| &audit.timeline[name])
    }

    fn matches_as(&mut self, sym: Sym, shown: impl FnOnce(&'s Audit<'s>) -> &'s str) -> bool {
        let look = || shown(self.audit).to_lowercase().contains(&self.text);
        self.text.is_empty() || *self.answers.entry(sym).or_insert_with(look)
    }

    /// `named` is whether the text matches the item's skill.
    fn passes(&mut self, index: u32, named: bool) -> bool {
        let place = self.audit.timeline.entry(index).what.place().copied().unwrap_or_default();
        self.audit.is_shown(index)
            && (!self.flagged || self.audit.is_flagged(index))
            && (named || self.matches_as(place.path, |audit| audit.timeline.short_path(&place)))
    }
}
