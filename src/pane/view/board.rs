//! The board: a few rows for each session, with those that need the user first.

use super::paragraph::paragraph;
use super::status::{SessionRow, state_and_age, window, words};
use crate::pane::scene::{Listed, Scene};
use crate::pane::state::State;
use crate::render::row::{Row, Tone};
use crate::render::segment;
use crate::status::Activity;

/// From this width on, a session takes two rows, with its state in a column of its own.
const WIDE: usize = 72;
/// Enough for `◆ needs permission 179m` and a gap.
const STATE_COLUMN: usize = 25;

/// The sessions that pass the filter, and which of them are in sight.
pub struct Board<'s> {
    state: &'s State,
    scene: &'s Scene<'s>,
    pub sessions: Vec<&'s Listed>,
    /// The indexes of the selected session, and of the first in sight.
    pub cursor: usize,
    pub top: usize,
}

impl<'s> Board<'s> {
    pub fn new(state: &'s State, scene: &'s Scene<'s>, height: usize) -> Self {
        let filter = state.board.filter.to_lowercase();
        let passes = |listed: &&Listed| {
            let it = &listed.summary;
            let activity = listed.status.activity;
            let about = [&it.title, &it.project, &it.branch, &it.skill, &it.host, it.id.as_str()];
            let now = [words(activity), activity.name(), window(listed, state), &it.tests.text()];
            let text = [about.join(" "), now.join(" ")].join(" ").to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        let sessions: Vec<_> = scene.sessions.iter().filter(passes).collect();
        let selected = state.board.selected.as_ref();
        let cursor = sessions.iter().position(|it| Some(&it.summary.id) == selected).unwrap_or(0);
        let mut board = Board { state, scene, sessions, cursor, top: cursor };
        // As far up as it was, if the selected session is then still in sight.
        let mut taken = board.sessions.get(cursor).map_or(0, |_| board.rows_of(cursor).len());
        while board.top > state.board.top {
            taken += board.rows_of(board.top - 1).len();
            if taken > height {
                break;
            }
            board.top -= 1;
        }
        board
    }

    pub fn selected(&self) -> Option<&'s Listed> {
        self.sessions.get(self.cursor).copied()
    }

    pub fn rows(&self, height: usize) -> Vec<SessionRow> {
        if self.sessions.is_empty() {
            let notice = match self.scene.sessions {
                [] => {
                    "No sessions yet. Each agent that you start shows here, whatever its project."
                }
                _ => "nothing matches",
            };
            let rows = paragraph(notice, Tone::Dim, 2, self.state.size.width);
            return rows.into_iter().map(|row| (row, None)).collect();
        }
        (self.top..self.sessions.len()).flat_map(|index| self.rows_of(index)).take(height).collect()
    }

    /// A session's rows. The first that has ended has a divider above it.
    fn rows_of(&self, index: usize) -> Vec<SessionRow> {
        let (listed, width) = (self.sessions[index], self.state.size.width);
        let has_ended = |index: usize| self.sessions[index].status.activity == Activity::Ended;
        let mut rows = Vec::new();
        if has_ended(index) && index.checked_sub(1).is_none_or(|above| !has_ended(above)) {
            let line = |cells| self.scene.icons.divider.repeat(cells);
            let divider = format!("{} ended {}", line(1), line(width.saturating_sub(8)));
            rows.push((Row::of(&divider, Tone::Dim), None));
        }
        let mut own = self.session(listed);
        if index == self.cursor {
            own[0] = Row { selected: true, ..std::mem::take(&mut own[0]).padded(width) };
        }
        rows.extend(own.into_iter().map(|row| (row, Some(listed.summary.id.clone()))));
        rows
    }

    fn session(&self, listed: &Listed) -> Vec<Row> {
        let (icons, width, it) = (self.scene.icons, self.state.size.width, &listed.summary);
        let (ellipsis, activity) = (icons.ellipsis, listed.status.activity);
        let state = match activity {
            Activity::Ended => {
                Row::of(&self.scene.clock.format(listed.status.since, "  %b %-d %H:%M"), Tone::Dim)
            }
            _ => Row::of(icons.activity(activity).0, icons.activity(activity).1)
                .padded(2)
                .then(&state_and_age(listed.status, width.saturating_sub(2), self.scene))
                .with(if listed.is_new { " new" } else { "" }, Tone::Title),
        };
        let window = Row::of(window(listed, self.state), Tone::Title);
        let who = format!("{} {}", it.host, it.id.short());
        let title =
            Row::of(if it.title.is_empty() { who.trim_start() } else { &it.title }, Tone::Plain);
        let place = [&it.project, &it.branch].map(|part| Row::of(part, Tone::Dim));
        let place = Row::joined(place, icons.separator);
        let indent = if width >= WIDE { STATE_COLUMN } else { 2 };
        let indented = |row: &Row| Row::default().padded(indent).then(row);

        // The skill is cut first, and the flags never.
        let flags = segment::flags(it.counts, icons);
        let tests = it.tests.clone().cut(width.saturating_sub(indent + flags.width()), ellipsis);
        let verdict = tests.then(&flags).trimmed();
        let work = |room: usize| {
            let room = room.saturating_sub(verdict.width() + icons.separator.chars().count());
            let skill = Row::of(if room >= 3 { &it.skill } else { "" }, Tone::Skill);
            Row::joined([skill.cut(room, ellipsis), verdict.clone()], icons.separator)
        };
        if width >= WIDE {
            let window = window.cut(width / 4, ellipsis);
            let host = Row::of(&format!("  {}", it.host), Tone::Dim).padded(indent);
            let work = work((width - indent).saturating_sub(place.width().min(width / 4) + 2));
            return vec![
                state.padded(indent).then(&title).beside(&window, width, ellipsis),
                host.then(&place).beside(&work, width, ellipsis),
            ];
        }
        let window = window.cut(width.saturating_sub(state.width() + 1).max(5), ellipsis);
        let mut rows = vec![state.with_right(width, &[window]), indented(&title)];
        let work = work(width.saturating_sub(indent));
        if indent + place.width() + 2 + work.width() <= width || work.spans.is_empty() {
            rows.push(indented(&place).with_right(width, &[work]));
        } else {
            rows.extend([indented(&place), indented(&work)]);
        }
        rows
    }
}

/// How many sessions are in each state: `◆1 ✓2 ●3`, or in words if there is `room`.
pub fn counts(scene: &Scene<'_>, room: usize) -> Row {
    let running =
        scene.sessions.chunk_by(|a, b| a.status.activity.rank() == b.status.activity.rank());
    let running = running.map(|same| (same[0].status.activity, same.len()));
    let running: Vec<_> = running.filter(|(activity, _)| *activity != Activity::Ended).collect();
    let in_words = running.iter().map(|&(activity, count)| {
        let word = if let Activity::Waiting(_) = activity { "waiting" } else { words(activity) };
        Row::of(&format!("{count} {word}"), scene.icons.activity(activity).1)
    });
    let in_marks = running.iter().map(|&(activity, count)| {
        let (mark, tone) = scene.icons.activity(activity);
        Row::of(&format!("{mark}{count}"), tone)
    });
    let in_words = Row::joined(in_words, scene.icons.separator);
    if in_words.width() <= room { in_words } else { Row::joined(in_marks, " ") }
}
