//! What each input does to the pane's state.

use super::accept::Accepting;
use super::input::{Effect, Input, Key};
use super::lines::Line;
use super::outline::Outline;
use super::scene::Scene;
use super::state::{Anchor, BoardState, Filter, Fold, Level, Overlay, Scroll, State, View};
use super::subject::Subject;
use super::window::Window;
use super::{board, view};
use crate::render::layout::GroupKind;
use crate::review::accept::{Decision, LONGEST_REASON};

const LONGEST_FILTER: usize = 200;

/// `outline` must be up to date with `state` and `scene`.
pub fn update(
    state: &mut State,
    outline: &Outline,
    scene: &Scene<'_>,
    input: Input,
) -> Option<Effect> {
    if !input.is_users() {
        match input {
            Input::Focus(focus) => state.focus = focus,
            Input::Locations(locations) => state.locations = locations,
            _ => {}
        }
        return None;
    }
    let frame = view::Frame::new(state, scene);
    let window = Window::new(state, outline, frame.body);
    state.message.clear();
    let mut update =
        Update { state, outline, scene, window, head: frame.head.len(), page: frame.body };
    match input {
        Input::Click(0) if update.state.overlay.is_none() => update.state.collapsed ^= true,
        Input::Key(Key::Char('q')) if update.state.collapsed => return Some(Effect::Quit),
        _ if update.state.collapsed => update.state.collapsed = false,
        _ if update.state.board.is_open && update.state.overlay.is_none() => {
            return board::update(state, scene, &frame, input);
        }
        Input::Click(row) if frame.other_at(row).is_some() => match frame.other_at(row)? {
            (_, Some(session)) => return Some(Effect::GoTo(session.clone())),
            (_, None) => update.open_board(),
        },
        Input::Key(key) if update.state.accepting.is_some() => update.type_reason(key),
        Input::Key(key) if update.state.typing => {
            state.typing = type_into(&mut state.filter.text, key);
        }
        Input::Key(key) if update.state.overlay.is_some() => return update.overlay_key(key),
        Input::Key(key) => return update.key(key),
        Input::Click(row) => update.click(row),
        Input::Wheel(rows) if update.state.overlay.is_some() => update.move_overlay(rows),
        Input::Wheel(rows) => update.scroll_by(rows),
        Input::Focus(_) | Input::Locations(_) => {}
    }
    None
}

/// By how many rows a key moves, if it does.
pub fn motion(key: Key, page: usize) -> Option<isize> {
    let page = page.saturating_sub(1).clamp(1, 1 << 20).cast_signed();
    Some(match key {
        Key::Up | Key::Char('k') => -1,
        Key::Down | Key::Char('j') => 1,
        Key::PageUp => -page,
        Key::PageDown => page,
        Key::Home | Key::Char('g') => isize::MIN,
        Key::End | Key::Char('G') => isize::MAX,
        _ => return None,
    })
}

/// Applies a key to the text of a filter. Returns whether the user is still typing.
pub fn type_into(text: &mut String, key: Key) -> bool {
    match key {
        Key::Char(c) if text.len() < LONGEST_FILTER => text.push(c),
        Key::Backspace => return text.pop().is_some(),
        Key::Esc => text.clear(),
        _ => {}
    }
    !matches!(key, Key::Esc | Key::Enter)
}

struct Update<'s> {
    state: &'s mut State,
    outline: &'s Outline,
    scene: &'s Scene<'s>,
    window: Option<Window<'s>>,
    /// How many rows are above the body, and how many in it.
    head: usize,
    page: usize,
}

impl<'s> Update<'s> {
    fn key(&mut self, key: Key) -> Option<Effect> {
        match key {
            Key::Char('q') => return Some(Effect::Quit),
            Key::Char(key @ ('d' | 'D' | 'e')) => return self.open(key),
            Key::Char('?') => self.state.overlay = Some(Overlay::Help(0)),
            Key::Char('p') => self.state.overlay = Some(Overlay::Steps(0)),
            Key::Char('s') => self.open_board(),
            Key::Char('/') => self.state.typing = true,
            Key::Char('f' | '!') => self.state.filter.flagged ^= true,
            Key::Char('v') if self.state.view == View::Timeline => self.switch(View::Files),
            Key::Char('b') if self.state.view != View::Branch => self.switch(View::Branch),
            Key::Char('b') => self.switch(View::Files),
            Key::Esc if self.state.filter.is_on() => self.state.filter = Filter::default(),
            Key::Esc if self.state.view == View::Timeline => self.go_back(),
            Key::Char('v') | Key::Esc => self.switch(View::Timeline),
            Key::Char('a') => self.decide(Decision::Accept(String::new())),
            Key::Char('u') => self.decide(Decision::Withdraw),
            Key::Char('n') => self.jump_to_flag(true),
            Key::Char('N') => self.jump_to_flag(false),
            Key::Char('i') => self.show_detail(),
            Key::Enter | Key::Char(' ') => self.activate(),
            Key::Left | Key::Char('h') => self.fold_up(),
            Key::Right | Key::Char('l')
                if self.fold().is_some_and(|fold| !self.is_folded(fold)) => {}
            Key::Right | Key::Char('l') => self.activate(),
            Key::PageUp | Key::PageDown => self.scroll_by(motion(key, self.page)?),
            _ => self.move_cursor(motion(key, self.page)?),
        }
        None
    }

    fn open_board(&mut self) {
        let is_home = self.state.board.is_home;
        self.state.board = BoardState { is_open: true, is_home, ..BoardState::default() };
        (self.state.overlay, self.state.accepting, self.state.typing) = Default::default();
    }

    fn place(&mut self, window: Window<'s>) {
        self.window = Some(window);
        self.state.set_scroll(Some(window.scroll()));
    }

    /// Going past the end of the timeline sticks to its newest row again.
    fn move_cursor(&mut self, rows: isize) {
        let Some(window) = self.window else { return };
        let moved = window.move_cursor(rows);
        let past_end = rows > 1 || (rows == 1 && moved.cursor == window.cursor);
        if past_end && self.state.view == View::Timeline {
            self.state.set_scroll(None)
        } else {
            self.place(moved)
        }
    }

    fn scroll_by(&mut self, rows: isize) {
        let Some(moved) = self.window.map(|window| window.scroll_by(rows)) else { return };
        if rows > 0 && moved.at_end() && self.state.view == View::Timeline {
            self.state.set_scroll(None);
        } else {
            self.place(moved);
        }
    }

    fn switch(&mut self, view: View) {
        self.state.view = view;
        self.state.place.files = None;
    }

    fn line(&self) -> Option<Line> {
        self.window.map(|window| window.lines[window.cursor])
    }

    fn subject(&self) -> Option<Subject<'s>> {
        Subject::of(self.line()?, self.state.view, self.outline, self.scene)
    }

    /// The fold that the selected row heads.
    fn fold(&self) -> Option<Fold> {
        self.subject()?.fold()
    }

    fn is_folded(&self, fold: Fold) -> bool {
        self.state.place.folds.contains(&fold)
    }

    fn toggle(&mut self, fold: Fold) {
        if !self.state.place.folds.remove(&fold) {
            self.state.place.folds.insert(fold);
        }
    }

    fn activate(&mut self) {
        match (self.fold(), self.subject()) {
            (Some(fold), _) => self.toggle(fold),
            (None, Some(Subject::Earlier(earlier))) => {
                let was = self.state.pinned.replace(earlier.id.clone());
                self.state.came_from.push(was);
            }
            (None, _) => self.show_detail(),
        }
    }

    /// To the newest row, and from there to the session or the board that led to this one.
    fn go_back(&mut self) {
        if self.state.place.timeline.take().is_none()
            && let Some(pinned) = self.state.came_from.pop()
        {
            self.state.pinned = pinned;
            let State { board, came_from, .. } = self.state;
            board.is_open = came_from.is_empty() && std::mem::take(&mut board.led_away);
        }
    }

    /// Folds the nearest open heading at or above the selected row.
    fn fold_up(&mut self) {
        let Some(window) = self.window.filter(|_| self.state.view == View::Timeline) else {
            return;
        };
        let Anchor { level, .. } = window.lines[window.cursor].at;
        if level != Level::Section && self.fold().is_none_or(|fold| self.is_folded(fold)) {
            let mut above = self.headings_above(window.lines[window.cursor].at).into_iter();
            let heading = above.next().map_or(0, |heading| self.outline.find(heading));
            self.place(window.select(heading));
        }
        self.state.place.folds.extend(self.fold());
    }

    /// The headings that a row comes under, the nearest first.
    fn headings_above(&self, at: Anchor) -> Vec<Anchor> {
        let Some((index, own)) = at.place() else { return Vec::new() };
        let groups = self.outline.layout.sections.get(index).map_or(&[][..], |it| &it.groups);
        let above = groups.get(own).into_iter().flat_map(|group| [own, group.head as usize]);
        let above = above.filter(|&group| groups[group].kind != GroupKind::MoreOfTurn);
        let above = above.map(|group| Anchor::of_group((index, group)));
        above.chain([Anchor::of_section(index)]).filter(|heading| *heading < at).collect()
    }

    fn show_detail(&mut self) {
        if let Some(window) =
            self.window.filter(|_| !matches!(self.subject(), Some(Subject::Earlier(_))))
        {
            self.place(window);
            self.state.overlay = Some(Overlay::Detail(0));
        }
    }

    /// A click folds a heading, and leaves the pane stuck to the newest row if it was.
    /// On another row the first click selects, and the second shows the detail.
    fn click(&mut self, row: usize) {
        let row = row.checked_sub(self.head).filter(|&row| row < self.page);
        if self.state.overlay.take().is_some() {
            return;
        }
        let Some((window, line)) = self.window.and_then(|w| Some((w, w.rows().nth(row?)?))) else {
            return;
        };
        let (clicked, stuck) = (window.select(line), self.state.scroll().is_none());
        self.window = Some(clicked);
        if self.state.size.bare && self.fold().is_none() {
            return;
        }
        if !stuck || self.fold().is_none() {
            self.place(clicked);
        }
        let leads_away = matches!(self.subject(), Some(Subject::Earlier(_)));
        if self.fold().is_some() || leads_away || (!stuck && clicked.cursor == window.cursor) {
            self.activate();
        }
    }

    fn decide(&mut self, decision: Decision) {
        let flag = if decision == Decision::Withdraw { "an accepted flag" } else { "a flag" };
        let row = self.subject();
        self.state.accepting =
            row.and_then(|row| Accepting::of(row, self.state.view, self.scene, decision));
        match self.window.filter(|_| self.state.accepting.is_some()) {
            Some(window) => self.place(window),
            None => self.state.message = format!("select {flag} first"),
        }
    }

    fn type_reason(&mut self, key: Key) {
        let Some(Accepting { decision: Decision::Accept(reason), is_ready, .. }) =
            &mut self.state.accepting
        else {
            return;
        };
        match key {
            Key::Char(c) if reason.chars().count() < LONGEST_REASON => reason.push(c),
            Key::Backspace => drop(reason.pop()),
            Key::Enter => *is_ready = !reason.trim().is_empty(),
            Key::Esc => self.state.accepting = None,
            _ => {}
        }
    }

    fn overlay_key(&mut self, key: Key) -> Option<Effect> {
        match (key, self.state.overlay.as_ref()?) {
            (Key::Char('a' | 'u' | 'd' | 'D' | 'e'), Overlay::Detail(_)) => return self.key(key),
            (
                Key::Esc
                | Key::Enter
                | Key::Left
                | Key::Char('q' | 'h' | '?' | 's' | 'p' | 'i' | ' '),
                _,
            ) => {
                self.state.overlay = None;
            }
            _ => self.move_overlay(motion(key, self.page)?),
        }
        None
    }

    fn move_overlay(&mut self, rows: isize) {
        let length =
            view::overlay_rows(self.state, self.subject(), self.scene).map_or(0, |rows| rows.len());
        match &mut self.state.overlay {
            Some(Overlay::Help(top) | Overlay::Detail(top) | Overlay::Steps(top)) => {
                *top = top.saturating_add_signed(rows).min(length.saturating_sub(self.page));
            }
            None => {}
        }
    }

    /// Selects the next or the previous flagged row, going round, and unfolds what hides it.
    fn jump_to_flag(&mut self, forward: bool) {
        let (outline, view) = (self.outline, self.state.view);
        let lines = outline.unfolded(self.state, self.scene);
        let flagged = |line: &&Line| match Subject::of(**line, view, outline, self.scene) {
            _ if line.at.level != Level::Item => false,
            Some(Subject::Items(audit, _, items)) => audit.needs_a_look(items[0]),
            Some(Subject::File(_, file)) => file.is_flagged(),
            _ => false,
        };
        let cursor = self.state.scroll().and(self.line());
        let is_before =
            |line: &Line| cursor.is_some_and(|it| line.at < it.at || (forward && line.at == it.at));
        let (before, after) = lines.split_at(lines.partition_point(is_before));
        let mut round = after.iter().chain(before);
        let found = if forward { round.find(flagged) } else { round.rfind(flagged) };
        let (Some(found), Some(window)) = (found, self.window) else {
            self.state.message = "nothing is flagged".into();
            return;
        };
        for at in self.headings_above(found.at).into_iter().filter(|_| view == View::Timeline) {
            let heading = Subject::of(Line { at, count: 0 }, view, outline, self.scene);
            heading.and_then(|it| it.fold()).map(|fold| self.state.place.folds.remove(&fold));
        }
        self.state.set_scroll(Some(Scroll { cursor: found.at, ..window.scroll() }));
    }

    fn open(&mut self, key: char) -> Option<Effect> {
        let opening = self.subject().and_then(|subject| match key {
            'e' => subject.editor(),
            'd' if subject.file_edit().is_none() || self.state.view == View::Timeline => {
                subject.changes()
            }
            _ => subject.file_diff(),
        });
        if opening.is_none() {
            self.state.message =
                if key == 'd' { "no edits here" } else { "select a file first" }.into();
        }
        opening.map(Effect::Open)
    }
}
