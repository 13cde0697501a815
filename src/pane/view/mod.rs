//! Lays the pane out as rows: a head, the visible part of a body, and a foot.

pub mod board;
mod columns;
mod detail;
mod frame;
mod header;
mod headings;
mod help;
mod paragraph;
mod rows;
mod sheet;
mod status;

pub use columns::Columns;
pub use frame::Frame;

use super::outline::Outline;
use super::scene::{Scene, Waiting};
use super::state::{Overlay, State, View};
use super::subject::Subject;
use super::window::Window;
use crate::render::row::{Row, Tone};
use crate::render::tilde;
use paragraph::paragraph;

/// No row is wider than the pane, and there are no more than it is high.
pub fn view(state: &State, outline: &Outline, scene: &Scene<'_>) -> Vec<Row> {
    let Frame { mut head, body: height, others, has_foot } = Frame::new(state, scene);
    let window = Window::new(state, outline, height);
    let subject = |row: usize| Subject::of(outline.lines[row], state.view, outline, scene);
    let selected = || window.and_then(|window| subject(window.cursor));
    let width = state.size.width;

    let mut body = match (&state.overlay, window) {
        (None, _) if state.board.is_open => {
            let rows = board::Board::new(state, scene, height).rows(height);
            rows.into_iter().map(|(row, _)| row).collect()
        }
        (Some(Overlay::Help(top) | Overlay::Detail(top) | Overlay::Steps(top)), _) => {
            overlay_rows(state, selected(), scene).into_iter().flatten().skip(*top).collect()
        }
        (None, Some(window)) => {
            let painter = rows::Painter::new(state, scene);
            let marked =
                !state.size.bare && (state.scroll().is_some() || state.view != View::Timeline);
            let row = |index: usize| {
                let row = painter.as_ref()?.row(outline.lines[index], subject(index)?);
                Some(Row { selected: marked && index == window.cursor, ..row })
            };
            window.rows().filter_map(row).collect()
        }
        (None, None) => empty_notice(state, scene),
    };
    body.truncate(height);
    if has_foot {
        body.resize(height, Row::default());
    } else if !others.is_empty() {
        body.push(Row::default());
    }
    body.extend(others.into_iter().map(|(row, _)| row));
    body.extend(has_foot.then(|| frame::foot(state, selected(), scene)));
    head.append(&mut body);
    head.into_iter().map(|row| row.cut(width, scene.icons.ellipsis)).collect()
}

/// All the rows of the help or the detail, whichever is up.
pub fn overlay_rows(
    state: &State,
    subject: Option<Subject<'_>>,
    scene: &Scene<'_>,
) -> Option<Vec<Row>> {
    match state.overlay.as_ref()? {
        Overlay::Help(_) => Some(help::rows(state, scene.icons)),
        Overlay::Detail(_) => Some(detail::rows(subject?, state.size.width, scene)),
        Overlay::Steps(_) => Some(detail::project_steps(state.size.width, scene)),
    }
}

/// Says why there are no rows.
fn empty_notice(state: &State, scene: &Scene<'_>) -> Vec<Row> {
    let say = |text: &str, tone| paragraph(text, tone, 2, state.size.width);
    let words = match (&scene.session, &scene.branch) {
        (None, _) => return waiting(scene.waiting, state, scene),
        (_, None) if state.view == View::Branch => "reading the branch's sessions",
        (_, Some(Err(problem))) if state.view == View::Branch => problem,
        _ if !state.filter.text.is_empty() => "nothing matches",
        _ if state.filter.flagged => "nothing is flagged",
        _ if state.view == View::Timeline => "no skills or edits yet",
        _ => "no files changed",
    };
    say(words, Tone::Dim)
}

fn waiting(waiting: &Waiting, state: &State, scene: &Scene<'_>) -> Vec<Row> {
    let say = |text: &str, tone| paragraph(text, tone, 2, state.size.width);
    let place = waiting.project.as_ref().map_or("this pane".into(), |dir| tilde(dir, scene.home));
    let advice = if waiting.needs_install {
        "No hook has fired yet. Run `skill-audit install`, then restart your agent."
    } else {
        "Start an agent here. One that was running before `install` needs a restart. Or press s for all sessions."
    };
    [
        say(&format!("Waiting for a session in {place}"), Tone::Plain),
        vec![Row::default()],
        say(advice, Tone::Dim),
    ]
    .concat()
}
