//! The list of sessions to choose from. Each choice takes two rows, and the first is to follow.

use crate::event::SessionId;
use crate::pane::scene::{Scene, Summary};
use crate::pane::state::State;
use crate::render::row::{Row, Tone};
use crate::render::segment;

type Choice<'s> = Option<&'s SessionId>;

fn position(choice: Choice<'_>, scene: &Scene<'_>) -> usize {
    scene
        .sessions
        .iter()
        .position(|session| Some(&session.id) == choice)
        .map_or(0, |index| index + 1)
}

fn at<'s>(position: usize, scene: &Scene<'s>) -> Option<Choice<'s>> {
    match position.checked_sub(1) {
        Some(index) => Some(Some(&scene.sessions.get(index)?.id)),
        None => Some(None),
    }
}

/// The position of the first choice in sight.
fn first(selected: Choice<'_>, scene: &Scene<'_>, height: usize) -> usize {
    (position(selected, scene) + 1).saturating_sub((height / 2).max(1))
}

pub fn moved<'s>(selected: Choice<'_>, scene: &Scene<'s>, by: isize) -> Choice<'s> {
    at(position(selected, scene).saturating_add_signed(by).min(scene.sessions.len()), scene)?
}

pub fn choice_at<'s>(
    selected: Choice<'_>,
    scene: &Scene<'s>,
    height: usize,
    row: usize,
) -> Option<Choice<'s>> {
    at(first(selected, scene, height) + row / 2, scene)
}

pub fn rows(selected: Choice<'_>, state: &State, scene: &Scene<'_>, height: usize) -> Vec<Row> {
    let follow = [
        Row::of("  Follow the work", Tone::Title),
        Row::of("  the session where you are", Tone::Dim),
    ];
    let sessions = scene.sessions.iter().map(|summary| session(summary, state.size.width, scene));
    let cursor = position(selected, scene);
    let choices =
        std::iter::once(follow).chain(sessions).enumerate().skip(first(selected, scene, height));
    choices
        .flat_map(|(position, [top, below])| [Row { selected: position == cursor, ..top }, below])
        .collect()
}

fn session(summary: &Summary, width: usize, scene: &Scene<'_>) -> [Row; 2] {
    let (icons, counts) = (scene.icons, summary.counts);
    let figures = segment::totals(counts, icons).then(&segment::flags(counts, icons));
    let tone = match (counts.flags, counts.outside) {
        (0, 0) => Tone::Plain,
        (0, _) => Tone::Warn,
        _ => Tone::Error,
    };
    let mut name = Row::of(if summary.live { icons.live } else { " " }, Tone::Added)
        .with(" ", Tone::Plain)
        .with(&summary.project, tone);
    if !summary.branch.is_empty() {
        name = name.with(icons.separator, Tone::Dim).with(&summary.branch, Tone::Dim);
    }
    let name = name.cut(width.saturating_sub(figures.width() + 1).max(6), icons.ellipsis);
    let active = summary.active.map(|at| {
        ["%b %-d %H:%M", "%H:%M"].map(|how| Row::of(&scene.clock.format(at, how), Tone::Dim))
    });
    let who = format!("{} {}", summary.host, summary.id.short());
    let who = if summary.title.is_empty() { who.trim_start() } else { &summary.title };
    let active = active.unwrap_or_default();
    let room = width.saturating_sub(active[usize::from(width < 40)].width() + 1);
    let who = Row::of(&format!("  {who}"), Tone::Dim).cut(room, icons.ellipsis);
    [name.with_right(width, &[figures]), who.with_right(width, &active)]
}
