//! The rows above and below the pane's body.

use super::header;
use super::paragraph::paragraph;
use super::status::{self, SessionRow};
use crate::guard::GrantStatus;
use crate::pane::scene::Scene;
use crate::pane::state::{Overlay, State, View};
use crate::pane::subject::Subject;
use crate::render::row::{Row, Tone};
use crate::render::{cells, counted};
use crate::review::accept::Decision;
use crate::text::relative;

/// How many rows may name other sessions.
const MOST_OTHERS: usize = 4;

pub struct Frame {
    pub head: Vec<Row>,
    /// How many rows the body may take.
    pub body: usize,
    /// Below the body, the rows that name other sessions.
    pub others: Vec<SessionRow>,
    pub has_foot: bool,
}

impl Frame {
    /// The shorter the pane, the more of it goes to the body.
    pub fn new(state: &State, scene: &Scene<'_>) -> Self {
        let compact = state.size.bare && state.size.height.is_some_and(|height| height <= 4);
        let mut head = vec![header::title(state, scene, compact || state.collapsed)];
        if state.collapsed {
            return Frame { head, body: 0, others: Vec::new(), has_foot: false };
        }
        head.extend(header::about(state, scene).into_iter().filter(|_| !compact));
        head.extend(notices(state, scene));
        let others =
            |room| status::others(state, scene, if state.board.is_open { 0 } else { room });
        let Some(height) = state.size.height else {
            return Frame { head, body: usize::MAX, others: others(MOST_OTHERS), has_foot: false };
        };
        head.truncate(height.div_ceil(2));
        let has_foot = !state.size.bare && (height >= 6 || (typed(state).is_some() && height > 1));
        let others = others(if has_foot { MOST_OTHERS.min(height / 6) } else { 0 });
        let body = height - head.len() - others.len() - usize::from(has_foot);
        Frame { body, head, others, has_foot }
    }

    /// The one of `others` that is on this row of the pane.
    pub fn other_at(&self, row: usize) -> Option<&SessionRow> {
        self.others.get(row.checked_sub(self.head.len())?.checked_sub(self.body)?)
    }
}

fn notices(state: &State, scene: &Scene<'_>) -> Vec<Row> {
    let (icons, width, of_session) = (scene.icons, state.size.width, !state.board.is_open);
    let mut notices = Vec::new();
    notices.extend(scene.grant.filter(|_| of_session).map(|grant| describe_grant(grant, scene)));
    notices.extend(
        scene.problems.iter().map(|problem| (format!("{} {problem}", icons.broken), Tone::Error)),
    );
    if let Some(audit) = scene.audit().filter(|_| of_session) {
        for problem in &audit.rule_problems {
            let problem = relative(problem, audit.cwd).unwrap_or(problem);
            notices.push((format!("{} {problem}", icons.broken), Tone::Error));
        }
        if audit.timeline.damaged > 0 {
            let lines = counted(audit.timeline.damaged, "damaged line");
            notices.push((format!("{} {lines} skipped", icons.warn), Tone::Warn));
        }
    }
    notices.iter().flat_map(|(text, tone)| paragraph(text, *tone, 2, width)).collect()
}

fn describe_grant(grant: &GrantStatus, scene: &Scene<'_>) -> (String, Tone) {
    let when = |at| {
        let today = scene.clock.local(at).date() == scene.clock.local(scene.now).date();
        scene.clock.format(at, if today { "%H:%M" } else { "%b %-d %H:%M" })
    };
    match grant {
        GrantStatus::Invalid(reason) => {
            (format!("grant invalid, reading only: {reason}"), Tone::Error)
        }
        GrantStatus::Granted { ends: Some(ends), .. } if *ends < scene.now => {
            (format!("grant expired {}: reading only", when(*ends)), Tone::Error)
        }
        GrantStatus::Granted { scopes, ends } => {
            let until = ends.map(|ends| format!(" until {}", when(ends))).unwrap_or_default();
            (format!("grant{until}: {}", scopes.join(" ")), Tone::Added)
        }
    }
}

/// What keys go into, if the user is typing: its prompt, and the text so far.
fn typed(state: &State) -> Option<(&'static str, &str)> {
    match state.accepting.as_ref().map(|it| &it.decision) {
        Some(Decision::Accept(reason)) => Some(("accept, why? ", reason)),
        Some(Decision::Withdraw) | None => state.typing.then_some(("/", filter(state))),
    }
}

fn filter(state: &State) -> &str {
    if state.board.is_open { &state.board.filter } else { &state.filter.text }
}

/// The filter if there is one, and as many of the keys that matter now as fit.
pub fn foot(state: &State, selected: Option<Subject<'_>>, scene: &Scene<'_>) -> Row {
    let width = state.size.width;
    if !state.message.is_empty() {
        return Row::of(&state.message, Tone::Warn);
    }
    if let Some((prompt, text)) = typed(state) {
        let text = cells::aligned(text);
        return Row::of(prompt, Tone::Skill)
            .with(cells::tail(&text, width.saturating_sub(prompt.len() + 1)), Tone::Plain)
            .with("_", Tone::Title);
    }
    let on_file = selected.is_some_and(|subject| subject.file_edit().is_some());
    let on_flag =
        matches!(selected, Some(Subject::Items(audit, _, &[first, ..])) if audit.shows_flag(first));
    let on_heading = matches!(selected, Some(Subject::Section(..) | Subject::Group(..)));
    let raised =
        scene.session.as_ref().is_some_and(|(_, it)| it.counts.outside + it.counts.flags > 0);
    let stuck = state.view == View::Timeline && state.scroll().is_none();
    let keys: &[&str] = match &state.overlay {
        Some(Overlay::Detail(_)) if on_file => &["d diff", "D file diff", "e edit", "esc back"],
        Some(Overlay::Detail(_)) if on_heading => &["d diff", "j/k scroll", "esc back"],
        Some(_) => &["j/k scroll", "esc back"],
        None if state.board.is_open && !filter(state).is_empty() => {
            &["enter go", "t timeline", "esc clear"]
        }
        None if state.board.is_open && state.pinned.is_some() => {
            &["enter go", "t timeline", "f follow", "/ filter", "? help"]
        }
        None if state.board.is_home && state.board.is_open => {
            &["enter go", "t timeline", "/ filter", "q quit", "? help"]
        }
        None if state.board.is_open => {
            &["enter go", "t timeline", "/ filter", "esc back", "? help"]
        }
        None if state.filter.is_on() => &["esc clear", "? help"],
        None if scene.session.is_none() => &["s sessions", "q quit", "? help"],
        None if matches!(selected, Some(Subject::Earlier(_))) => {
            &["enter open", "s sessions", "? help"]
        }
        None if stuck && !state.came_from.is_empty() => &["esc back", "v files", "? help"],
        None if stuck && scene.others_in_need().next().is_some() => {
            &["s sessions", "v files", "/ filter", "q quit", "? help"]
        }
        None if stuck && raised => {
            &["n flagged", "v files", "s sessions", "/ filter", "q quit", "? help"]
        }
        None if stuck => &["v files", "s sessions", "/ filter", "q quit", "? help"],
        None if state.view == View::Files => {
            &["d diff", "b branch", "e edit", "v timeline", "? help"]
        }
        None if state.view == View::Branch => {
            &["d diff", "b session", "e edit", "v timeline", "? help"]
        }
        None if on_flag && on_file => &["a accept", "d diff", "e edit", "G live", "? help"],
        None if on_flag => &["a accept", "i detail", "G live", "? help"],
        None if on_file => &["d diff", "e edit", "G live", "i detail", "D file diff", "? help"],
        None if on_heading => &["enter fold", "i detail", "d diff", "G live", "? help"],
        None => &["i detail", "G live", "? help"],
    };
    let mut row = Row::default();
    if state.overlay.is_none() && state.filter.flagged && !state.board.is_open {
        row = row.with("flagged  ", Tone::Warn);
    }
    if state.overlay.is_none() && !filter(state).is_empty() {
        row = row.with(&format!("/{}  ", filter(state)), Tone::Skill);
    }
    // The last one, which is the way out or to all the others, always has its place.
    let (last, others) = (keys[keys.len() - 1], &keys[..keys.len() - 1]);
    let hint = |row: Row, hint: &str| {
        let (key, meaning) = hint.split_at(hint.find(' ').unwrap_or(0));
        row.with(key, Tone::Plain).with(meaning, Tone::Dim)
    };
    for key in others {
        if row.width() + key.len() + 2 + last.len() > width {
            break;
        }
        row = hint(row, key).with("  ", Tone::Dim);
    }
    hint(row, last)
}
