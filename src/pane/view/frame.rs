//! The rows above and below the pane's body.

use super::paragraph::paragraph;
use crate::guard::GrantStatus;
use crate::pane::scene::Scene;
use crate::pane::state::{Overlay, State, View};
use crate::pane::window::Subject;
use crate::render::row::{Row, Tone};
use crate::render::{cells, counted, segment};

pub struct Frame {
    pub head: Vec<Row>,
    /// How many rows the body may take.
    pub body: usize,
    pub has_foot: bool,
}

impl Frame {
    /// The shorter the pane, the more of it goes to the body.
    pub fn new(state: &State, scene: &Scene<'_>) -> Self {
        let mut head = vec![title(state, scene)];
        if state.collapsed {
            return Frame { head, body: 0, has_foot: false };
        }
        let compact = state.size.bare && state.size.height.is_some_and(|height| height <= 4);
        head.extend(origin(state, scene).filter(|_| !compact));
        head.extend(notices(state.size.width, scene));
        let Some(height) = state.size.height else {
            return Frame { head, body: usize::MAX, has_foot: false };
        };
        head.truncate(height.div_ceil(2));
        let has_foot = !state.size.bare && (height >= 6 || (state.typing && height > 1));
        Frame { body: height - head.len() - usize::from(has_foot), head, has_foot }
    }
}

fn title(state: &State, scene: &Scene<'_>) -> Row {
    let (icons, width) = (scene.icons, state.size.width);
    let marker = Row::of(if state.collapsed { icons.folded } else { icons.open }, Tone::Dim)
        .with(" ", Tone::Plain);
    let named = |name| marker.clone().with(name, Tone::Title);
    let Some(audit) = scene.audit() else { return named("Skill audit") };
    let counts = match &scene.branch {
        Some(Ok((_, counts))) if state.view == View::Branch => *counts,
        _ => audit.counts(),
    };
    let flags = segment::flags(counts, icons);
    let figures = segment::totals(counts, icons).then(&flags);
    let choices = [
        named("Skill audit").with("  ", Tone::Plain).then(&figures),
        named("Audit").with(" ", Tone::Plain).then(&figures),
        marker.clone().then(&figures),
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

/// Host, id, project and branch; the first two give way to the others.
fn origin(state: &State, scene: &Scene<'_>) -> Option<Row> {
    let (_, summary) = scene.session.as_ref()?;
    let (project, branch) = (&summary.project, &summary.branch);
    let who = match &scene.branch {
        Some(Ok((audits, _))) if state.view == View::Branch => {
            let sessions = counted(audits.len(), "session");
            return Some(Row::of(
                &format!("  {branch}{}{sessions}", scene.icons.separator),
                Tone::Dim,
            ));
        }
        _ => format!("{} {}", summary.host, summary.id.short()).trim_start().to_owned(),
    };
    let row = |parts: &[&str]| {
        let parts: Vec<&str> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
        Row::of(&format!("  {}", parts.join(scene.icons.separator)), Tone::Dim)
    };
    let (whole, brief) =
        (row(&[&who, project, branch]), row(&[summary.id.short(), project, branch]));
    // A long branch is cut before the host goes, as long as some of it shows.
    let roomy = row(&[&who, project]).width() + 12 <= state.size.width;
    Some(if roomy || whole.width() <= state.size.width { whole } else { brief })
}

fn notices(width: usize, scene: &Scene<'_>) -> Vec<Row> {
    let icons = scene.icons;
    let mut notices = Vec::new();
    notices.extend(scene.grant.map(|grant| describe_grant(grant, scene)));
    notices.extend(
        scene.problems.iter().map(|problem| (format!("{} {problem}", icons.broken), Tone::Error)),
    );
    if let Some(audit) = scene.audit() {
        for problem in &audit.rule_problems {
            let problem = problem
                .strip_prefix(audit.cwd)
                .map_or(*problem, |rest| rest.trim_start_matches('/'));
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

/// The filter if there is one, and as many of the keys that matter now as fit.
pub fn foot(state: &State, selected: Option<Subject<'_>>, scene: &Scene<'_>) -> Row {
    let width = state.size.width;
    if !state.message.is_empty() {
        return Row::of(&state.message, Tone::Warn);
    }
    if state.typing {
        let text = cells::aligned(&state.filter.text);
        return Row::of("/", Tone::Skill)
            .with(cells::tail(&text, width.saturating_sub(2)), Tone::Plain)
            .with("_", Tone::Title);
    }
    let on_file = match &selected {
        Some(Subject::Items(audit, items)) => audit.timeline.entry(items[0]).edit().is_some(),
        other => matches!(other, Some(Subject::File(..))),
    };
    let raised =
        scene.audit().map(|audit| audit.counts()).is_some_and(|c| c.outside + c.broken > 0);
    let stuck = state.view == View::Timeline && state.scroll().is_none();
    let keys: &[&str] = match &state.overlay {
        Some(Overlay::Picker(_)) => &["enter pick", "esc back"],
        Some(Overlay::Detail(_)) if on_file => &["d diff", "e edit", "esc back"],
        Some(_) => &["j/k scroll", "esc back"],
        None if state.filter.is_on() => &["esc clear", "? help"],
        None if scene.session.is_none() => &["s sessions", "q quit", "? help"],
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
        None if on_file => &["d diff", "e edit", "G live", "i detail", "? help"],
        None => &["enter fold", "i detail", "G live", "? help"],
    };
    let mut row = Row::default();
    if state.overlay.is_none() && state.filter.flagged {
        row = row.with("flagged  ", Tone::Warn);
    }
    if state.overlay.is_none() && !state.filter.text.is_empty() {
        row = row.with(&format!("/{}  ", state.filter.text), Tone::Skill);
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
