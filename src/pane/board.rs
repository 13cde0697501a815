//! What each input does while the board is open.

use super::input::{Effect, Input, Key};
use super::scene::Scene;
use super::state::{Overlay, State};
use super::update::{motion, type_into};
use super::view::{Frame, board::Board};
use crate::event::SessionId;

/// About how many rows a session takes.
const ROWS_EACH: usize = 3;

pub fn update(state: &mut State, scene: &Scene<'_>, frame: &Frame, input: Input) -> Option<Effect> {
    let board = Board::new(state, scene, frame.body);
    let (top, selected) = (board.top, board.selected().map(|it| it.summary.id.clone()));
    let last = board.sessions.len().saturating_sub(1);
    let moved = |by: isize| {
        // The top is not tied to one session, so that it stays on the one that needs the user most.
        let index = Some(board.cursor.saturating_add_signed(by).min(last)).filter(|&it| it > 0);
        index.map(|index| board.sessions[index].summary.id.clone())
    };
    let by = match input {
        Input::Key(Key::Char(_)) if state.typing => None,
        Input::Key(key) => motion(key, frame.body / ROWS_EACH),
        Input::Wheel(rows) => Some(rows.signum()),
        _ => None,
    };
    match (by, input) {
        (Some(by), _) => (state.board.selected, state.board.top) = (moved(by), top),
        (_, Input::Click(row)) => {
            let rows = board.rows(frame.body);
            let clicked = rows.into_iter().nth(row.checked_sub(frame.head.len())?)?.1?;
            if Some(&clicked) == selected.as_ref() {
                return Some(Effect::GoTo(clicked));
            }
            (state.board.selected, state.board.top) = (Some(clicked), top);
        }
        (_, Input::Key(key)) if state.typing => {
            state.typing = type_into(&mut state.board.filter, key);
            state.board.top = 0;
        }
        (_, Input::Key(key)) => return press(state, key, selected),
        _ => {}
    }
    None
}

fn press(state: &mut State, key: Key, selected: Option<SessionId>) -> Option<Effect> {
    match key {
        Key::Enter => return selected.map(Effect::GoTo),
        Key::Char('t' | 'l' | ' ') | Key::Right => return selected.map(Effect::Show),
        Key::Char('/') => state.typing = true,
        Key::Char('?') => state.overlay = Some(Overlay::Help(0)),
        Key::Char('q') if state.board.is_home => return Some(Effect::Quit),
        Key::Esc if !state.board.filter.is_empty() => state.board.filter.clear(),
        Key::Char('f') => {
            (state.pinned, state.board.is_open) = (None, false);
            state.came_from.clear();
        }
        Key::Esc | Key::Left | Key::Char('s' | 'q' | 'h') => state.board.is_open = false,
        _ => {}
    }
    None
}
