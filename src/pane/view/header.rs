//! The rows at the top of the pane: the counts, which session it is, and where its work stands.

use super::board;
use super::status::state_and_age;
use crate::pane::scene::{Scene, Summary};
use crate::pane::state::{State, View};
use crate::render::evidence::{standing, standing_in_full, step_marks};
use crate::render::row::{Row, Tone};
use crate::render::{Audit, counted, segment};

/// `alone` says that no other row of the header shows, so this one also has the tests' standing.
pub fn title(state: &State, scene: &Scene<'_>, alone: bool) -> Row {
    let (icons, width) = (scene.icons, state.size.width);
    let marker = Row::of(if state.collapsed { icons.folded } else { icons.open }, Tone::Dim)
        .with(" ", Tone::Plain);
    let named = |name| marker.clone().with(name, Tone::Title);
    if state.board.is_open {
        let name = named("Sessions").with("  ", Tone::Plain);
        let counts = board::counts(scene, width.saturating_sub(name.width()));
        return if name.width() + counts.width() <= width {
            name.then(&counts)
        } else {
            marker.then(&counts)
        };
    }
    let Some(audit) = scene.audit() else { return named("Skill audit") };
    let counts = audit.for_title(match &scene.branch {
        Some(Ok((_, counts))) if state.view == View::Branch => *counts,
        _ => audit.counts(),
    });
    let flags = segment::flags(counts, icons);
    let figures = segment::totals(counts, icons).then(&flags);
    let tests = if alone { standing(audit) } else { Row::default() };
    let with_tests = Row::joined([figures.clone(), tests], icons.separator);
    let choices = [
        named("Skill audit").with("  ", Tone::Plain).then(&with_tests),
        named("Audit").with(" ", Tone::Plain).then(&with_tests),
        marker.clone().then(&with_tests),
        with_tests,
        figures.clone(),
    ];
    // The flags are the last thing to go.
    let last_resort = if flags.spans.is_empty() { figures } else { flags.trimmed() };
    let row = choices.into_iter().find(|row| row.width() <= width).unwrap_or(last_resort);
    let mode = match state.view {
        View::Timeline
            if state.pinned.is_some() && !state.size.bare && state.size.height.is_some() =>
        {
            "pinned"
        }
        View::Timeline => "",
        View::Files => "files",
        View::Branch => "branch",
    };
    row.with_right(width, &[Row::of(mode, Tone::Dim)])
}

/// The rows below the title. A session with a title names its host and project in the last one.
pub fn about(state: &State, scene: &Scene<'_>) -> Vec<Row> {
    let Some((audit, summary)) = scene.session.as_ref().filter(|_| !state.board.is_open) else {
        return Vec::new();
    };
    let (icons, width) = (scene.icons, state.size.width);
    let list = |parts: &[&str]| {
        Row::joined(parts.iter().map(|it| Row::of(it, Tone::Dim)), icons.separator)
    };
    let (project, branch, id) = (&*summary.project, &*summary.branch, summary.id.short());
    if let (Some(Ok((audits, _))), View::Branch) = (&scene.branch, state.view) {
        return vec![indented(&list(&[branch, &counted(audits.len(), "session")]))];
    }
    let who = format!("{} {id}", summary.host).trim_start().to_owned();
    if summary.title.is_empty() {
        let whole = list(&[&who, project, branch]);
        // A long branch is cut before the host goes, as long as some of it shows.
        let roomy = list(&[&who, project]).width() + 14 <= width || whole.width() + 2 <= width;
        let origin = if roomy { whole } else { list(&[id, project, branch]) };
        let status = status(audit, &[], width, scene);
        return [indented(&origin)].into_iter().chain(status.into_iter().flatten()).collect();
    }
    let origins = [list(&[&who, project]), list(&[id, project]), list(&[project])];
    let status =
        status(audit, &origins, width, scene).unwrap_or_else(|| vec![indented(&origins[0])]);
    [vec![titled(summary, width, scene)], status].concat()
}

/// `add tax to the cart · feat/tax`. The branch gets at least a third of the row.
fn titled(summary: &Summary, width: usize, scene: &Scene<'_>) -> Row {
    let branch = Row::of(&summary.branch, Tone::Dim);
    let for_branch = if summary.branch.is_empty() { 0 } else { branch.width().min(width / 3) + 3 };
    let title = Row::of(&summary.title, Tone::Plain)
        .cut(width.saturating_sub(for_branch + 2), scene.icons.ellipsis);
    indented(&Row::joined([title, branch], scene.icons.separator))
}

/// The session's state and where its tests stand, then the project's steps and the first of
/// `origins` that fits. Where the state leaves no room for the rest, it has a row of its own.
fn status(audit: &Audit<'_>, origins: &[Row], width: usize, scene: &Scene<'_>) -> Option<Vec<Row>> {
    let marks = step_marks(&audit.project_steps(), scene.icons);
    let steps = |label| {
        if marks.spans.is_empty() {
            Row::default()
        } else {
            Row::of(label, Tone::Dim).then(&marks).with("]", Tone::Dim)
        }
    };
    let choices = [
        (standing_in_full(audit), steps("project steps [")),
        (standing_in_full(audit), steps("steps [")),
        (standing(audit), steps("steps [")),
    ];
    let state = scene
        .status()
        .map(|status| state_and_age(status, width.saturating_sub(2), scene))
        .unwrap_or_default();
    let fitting = |state: &Row| {
        let joined =
            |(tests, steps)| Row::joined([state.clone(), tests, steps], scene.icons.separator);
        choices.clone().into_iter().map(joined).find(|row| row.width() + 2 <= width)
    };
    let tight = |first: Row| indented(&first).beside(&steps("["), width, scene.icons.ellipsis);
    let short = Row::joined([state.clone(), standing(audit)], scene.icons.separator);
    let mut rows = match fitting(&state) {
        Some(row) if row.spans.is_empty() => return None,
        Some(row) => vec![indented(&row)],
        None if state.spans.is_empty() || short.width() + steps(" [").width() + 2 <= width => {
            vec![tight(short)]
        }
        None => {
            let rest =
                fitting(&Row::default()).map_or_else(|| tight(standing(audit)), |it| indented(&it));
            vec![indented(&state), rest]
        }
    };
    let origins: Vec<Row> =
        origins.iter().map(|origin| Row::of(" ", Tone::Dim).then(origin)).collect();
    rows[0] = std::mem::take(&mut rows[0]).with_right(width, &origins);
    rows.retain(|row| !row.text().trim().is_empty());
    Some(rows)
}

fn indented(row: &Row) -> Row {
    Row::default().padded(2).then(row)
}
