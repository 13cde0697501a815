//! A session's state in words, and the rows that name the other sessions that need the user.

use crate::event::{Millis, SessionId};
use crate::pane::scene::{Listed, Scene};
use crate::pane::state::State;
use crate::render::clock::{MINUTE, span};
use crate::render::counted;
use crate::render::row::{Row, Tone};
use crate::status::{Activity, Need, Status};

/// A row, and the session that a click on it means.
pub type SessionRow = (Row, Option<SessionId>);

pub fn words(activity: Activity) -> &'static str {
    match activity {
        Activity::Waiting(Need::Permission) => "needs permission",
        Activity::Waiting(Need::Answer) => "needs an answer",
        Activity::Error => "failed",
        Activity::Idle => "idle",
        Activity::Working | Activity::Done | Activity::Ended => activity.name(),
    }
}

/// No seconds, because the pane is drawn only once a minute while nothing happens.
fn age(since: Millis, now: Millis) -> String {
    if now - since < MINUTE { " <1m".into() } else { format!(" {}", span(now - since)) }
}

/// `working 2m`. It says only `waiting` if there is no `room` to say for what.
pub fn state_and_age(Status { activity, since }: Status, room: usize, scene: &Scene<'_>) -> Row {
    let age = age(since, scene.now);
    let is_tight =
        words(activity).len() + age.len() > room && matches!(activity, Activity::Waiting(_));
    let words = if is_tight { activity.name() } else { words(activity) };
    Row::of(words, scene.icons.activity(activity).1).with(&age, Tone::Dim)
}

/// The name of its window or tab. Where one multiplexer runs inside another, the last that has one.
pub fn window<'s>(listed: &Listed, state: &'s State) -> &'s str {
    let own = state
        .locations
        .iter()
        .filter(|it| listed.pane.as_ref().is_some_and(|own| own.is(&it.pane)));
    own.map(|it| &*it.window).rfind(|name| !name.is_empty()).unwrap_or_default()
}

/// The other sessions that wait, have failed or have stopped with a flag, in at most `room` rows.
pub fn others(state: &State, scene: &Scene<'_>, room: usize) -> Vec<SessionRow> {
    let all: Vec<&Listed> = scene.others_in_need().collect();
    let named = if all.len() > room && room > 1 { room - 1 } else { room };
    let row = |it: &&Listed| (other(it, state, scene), Some(it.summary.id.clone()));
    let mut rows: Vec<SessionRow> = all.iter().take(named).map(row).collect();
    if rows.len() < all.len().min(room) {
        let more = format!("  and {} more", all.len() - named);
        rows.push((Row::of(&more, Tone::Dim), None));
    }
    rows
}

/// `◆ 2:api needs permission 4m`, and its title if there is room. The name is cut first.
fn other(listed: &Listed, state: &State, scene: &Scene<'_>) -> Row {
    let (icons, width, summary) = (scene.icons, state.size.width, &listed.summary);
    let name = [window(listed, state), &summary.project, summary.id.short()];
    let name = Row::of(name.into_iter().find(|it| !it.is_empty()).unwrap_or_default(), Tone::Title);
    let flagged = |verb: &str| {
        Row::of(&format!("{verb} {}", counted(summary.counts.flags, "flag")), Tone::Removed)
            .with(&age(listed.status.since, scene.now), Tone::Dim)
    };
    let ((mark, tone), what) = match listed.status.activity {
        Activity::Done => {
            let fitting =
                Some(flagged("stopped with")).filter(|it| name.width() + it.width() + 3 <= width);
            ((icons.broken, Tone::Error), fitting.unwrap_or_else(|| flagged("has")))
        }
        activity => {
            (icons.activity(activity), state_and_age(listed.status, width.saturating_sub(8), scene))
        }
    };
    let name = name.cut(width.saturating_sub(what.width() + 3).max(5), icons.ellipsis);
    let row = Row::joined([Row::of(mark, tone), name, what], " ");
    let title = if row.width() + 14 <= width { &summary.title } else { "" };
    Row::joined([row, Row::of(title, Tone::Dim)], icons.separator)
}
