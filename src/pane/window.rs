//! Which rows of an outline are in sight, and which is selected.

use super::lines::Line;
use super::outline::Outline;
use super::state::{Anchor, Level, Scroll, State, View};

#[derive(Clone, Copy)]
pub struct Window<'w> {
    pub lines: &'w [Line],
    pub height: usize,
    pub top: usize,
    pub cursor: usize,
    /// How many headings stay in sight above their rows: the section's, then the group's.
    sticky: usize,
}

impl<'w> Window<'w> {
    /// `None` if there are no rows.
    pub fn new(state: &State, outline: &'w Outline, height: usize) -> Option<Self> {
        let lines = &outline.lines[..];
        let last = lines.len().checked_sub(1)?;
        let (top, cursor) = match (state.scroll(), state.view) {
            (Some(Scroll { top, cursor }), _) => (outline.find(top), outline.find(cursor)),
            (None, View::Timeline) => (last, newest(outline).map_or(last, |at| outline.find(at))),
            (None, _) => (0, 0),
        };
        let sticky = match height {
            _ if state.view != View::Timeline => 0,
            10.. => 2,
            _ => usize::from(height > if state.size.bare { 1 } else { 3 }),
        };
        let height = height.clamp(1, lines.len());
        Some(Window { lines, height, top, cursor, sticky }.select(cursor))
    }

    /// Moves the cursor, and the window no further than it takes to keep that in sight.
    pub fn select(mut self, row: usize) -> Self {
        let row = row.min(self.lines.len() - 1);
        self.cursor = (0..=row).rfind(|&row| !self.is_remark(row)).unwrap_or(0);
        let lowest = self.after_remarks(self.cursor + 1) - 1;
        let covered = self.sticky.min(self.lines[self.cursor].at.level as usize);
        self.top = (self.top.max((lowest + 1).saturating_sub(self.height)))
            .min(self.cursor.saturating_sub(covered))
            .min(self.last_top());
        self
    }

    pub fn move_cursor(self, rows: isize) -> Self {
        let row = self.cursor.saturating_add_signed(rows);
        self.select(if rows > 0 { self.after_remarks(row) } else { row })
    }

    /// Moves the window, and the cursor no further than it takes to stay in sight.
    pub fn scroll_by(mut self, rows: isize) -> Self {
        self.top = self.top.saturating_add_signed(rows).min(self.last_top());
        let margin = if self.height > 4 { 2 } else { 0 };
        let highest = if self.top == 0 { 0 } else { self.after_remarks(self.top + margin) };
        // The lowest row whose remarks are all in sight.
        let lowest =
            (0..self.top + self.height).rfind(|&row| !self.is_remark(row + 1)).unwrap_or(0);
        self.select(self.cursor.min(lowest).max(highest))
    }

    pub fn at_end(&self) -> bool {
        self.top == self.last_top()
    }

    /// The index of the line on each row of the window.
    pub fn rows(self) -> impl Iterator<Item = usize> {
        (0..self.height).map(move |row| {
            let (index, at) = (self.top + row, self.lines[self.top + row].at);
            let heading = match (row, at.place()) {
                (0, Some(place)) if self.sticky > 0 => Anchor::of_section(place.0),
                (1, Some(place)) if self.sticky > 1 && at.level > Level::Group => {
                    Anchor::of_group(place)
                }
                _ => return index,
            };
            self.lines.binary_search_by_key(&heading, |line| line.at).unwrap_or(index)
        })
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

    /// The first row from `row` on that is no remark.
    fn after_remarks(&self, row: usize) -> usize {
        (row..self.lines.len()).find(|&row| !self.is_remark(row)).unwrap_or(self.lines.len())
    }
}

/// The row of the latest event, which is not the last while an earlier subagent works.
fn newest(outline: &Outline) -> Option<Anchor> {
    Some(Anchor { item: u32::MAX, ..Anchor::of_group(outline.layout.newest?) })
}
