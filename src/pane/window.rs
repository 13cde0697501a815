//! Which rows of an outline are in sight, and which is selected.

use super::outline::{Line, Outline};
use super::scene::Scene;
use super::state::{Anchor, Fold, Level, Scroll, State, View};
use crate::render::Audit;
use crate::render::files::FileTotals;
use crate::timeline::Run;

#[derive(Clone, Copy)]
pub struct Window<'w> {
    pub lines: &'w [Line],
    pub height: usize,
    pub top: usize,
    pub cursor: usize,
    /// Whether a run's own row stays in sight above its edits.
    sticky: bool,
}

/// What a row is about.
pub enum Subject<'s> {
    Run(&'s Audit<'s>, &'s Run),
    /// With the index of its first entry.
    Hour(&'s Audit<'s>, u32),
    /// The indexes of the entries that share the row; at least one.
    Items(&'s Audit<'s>, &'s [u32]),
    File(&'s Audit<'s>, &'s FileTotals),
}

impl<'w> Window<'w> {
    /// `None` if there are no rows.
    pub fn new(
        state: &State,
        outline: &'w Outline,
        scene: &Scene<'_>,
        height: usize,
    ) -> Option<Self> {
        let lines = &outline.lines[..];
        let last = lines.len().checked_sub(1)?;
        let (top, cursor) = match (state.scroll(), state.view) {
            (Some(Scroll { top, cursor }), _) => (outline.find(top), outline.find(cursor)),
            (None, View::Timeline) => (last, newest(scene).map_or(last, |at| outline.find(at))),
            (None, _) => (0, 0),
        };
        let (height, sticky) = (
            height.clamp(1, lines.len()),
            state.view == View::Timeline && height > if state.size.bare { 1 } else { 3 },
        );
        Some(Window { lines, height, top, cursor, sticky }.select(cursor))
    }

    /// Moves the cursor, and the window no further than it takes to keep that in sight.
    pub fn select(mut self, row: usize) -> Self {
        let row = row.min(self.lines.len() - 1);
        self.cursor = row - usize::from(self.is_remark(row));
        let lowest = self.cursor + usize::from(self.is_remark(self.cursor + 1));
        let covered = self.sticky && self.lines[self.cursor].at.level != Level::Run;
        self.top = (self.top.max((lowest + 1).saturating_sub(self.height)))
            .min(self.cursor.saturating_sub(usize::from(covered)))
            .min(self.last_top());
        self
    }

    pub fn move_cursor(self, rows: isize) -> Self {
        let row = self.cursor.saturating_add_signed(rows);
        self.select(row + usize::from(rows > 0 && self.is_remark(row)))
    }

    /// Moves the window, and the cursor no further than it takes to stay in sight.
    pub fn scroll_by(mut self, rows: isize) -> Self {
        self.top = self.top.saturating_add_signed(rows).min(self.last_top());
        let margin = if self.height > 4 { 2 } else { 0 };
        let highest = if self.top == 0 { 0 } else { self.top + margin };
        self.select(self.cursor.clamp(highest, self.top + self.height - 1 - margin / 2))
    }

    pub fn at_end(&self) -> bool {
        self.top == self.last_top()
    }

    /// The index of the line on each row of the window.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        let run = self.lines[self.top].at.run;
        let heading = self.lines.partition_point(|line| line.at.run < run);
        let first = if self.sticky { heading } else { self.top };
        std::iter::once(first).chain(self.top + 1..self.top + self.height)
    }

    pub fn scroll(&self) -> Scroll {
        Scroll { top: self.lines[self.top].at, cursor: self.lines[self.cursor].at }
    }

    fn last_top(&self) -> usize {
        self.lines.len() - self.height
    }

    fn is_remark(&self, row: usize) -> bool {
        self.lines.get(row).is_some_and(|line| line.at.level == Level::Remark)
    }
}

/// The row of the latest event, which is not the last while a subagent has a run of its own.
fn newest(scene: &Scene<'_>) -> Option<Anchor> {
    let timeline = scene.audit()?.timeline;
    let entry = timeline.entries().iter().rfind(|entry| entry.run.is_some())?;
    let item = timeline.run_of(entry)?.items.len().saturating_sub(1) as u32;
    Some(Anchor { run: entry.run?, item, level: Level::Item })
}

impl<'s> Subject<'s> {
    pub fn of(line: Line, view: View, outline: &'s Outline, scene: &'s Scene<'s>) -> Option<Self> {
        let Anchor { run, item, level } = line.at;
        if view != View::Timeline {
            let file = outline.files.get(run as usize)?;
            return Some(Subject::File(
                scene.audits(view == View::Branch).get(file.latest.0)?,
                file,
            ));
        }
        let audit = scene.audit()?;
        let run = audit.timeline.runs().get(run as usize)?;
        let items = run.items.get(item as usize..)?;
        Some(match level {
            Level::Run => Subject::Run(audit, run),
            Level::Hour => Subject::Hour(audit, *items.first()?),
            Level::Item | Level::Remark => Subject::Items(audit, items.get(..line.count as usize)?),
        })
    }

    /// The fold that the row heads.
    pub fn fold(&self) -> Option<Fold> {
        match *self {
            Subject::Run(_, run) if run.items.is_empty() => None,
            Subject::Run(audit, run) => Some(Fold::Run(audit.timeline.entry(run.opener).serial)),
            Subject::Hour(audit, first) => Some(Fold::Hour(audit.timeline.entry(first).serial)),
            Subject::Items(..) | Subject::File(..) => None,
        }
    }
}
