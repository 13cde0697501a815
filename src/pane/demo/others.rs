//! The demo's other sessions, which fill the board. Their panes are in no real multiplexer.

use std::path::Path;

use anyhow::Result;

use super::WINDOW;
use crate::event::{Edit, Event, Millis, SessionId, What, now};
use crate::mux::{Location, Sight};
use crate::render::clock::MINUTE;
use crate::status::{Activity, Need, Status};
use crate::store::focus::TerminalPane;
use crate::store::state::Presence;
use crate::store::{Stamp, Store};

/// The events of all of them. `cwd` is the name of a session's project.
const LOG: &str = include_str!("others.ndjson");

/// The id, project and window of each, its state, and for how many minutes it has been in that.
const OTHERS: [(&str, &str, &str, Activity, Millis); 3] = [
    ("7c41d09b-demo", "api", "2:api", Activity::Waiting(Need::Permission), 4),
    ("b82e55f1-demo", "web", "3:web", Activity::Done, 7),
    ("09ad3c77-demo", "docs", "4:docs", Activity::Done, 12),
];

fn pane(window: &str) -> TerminalPane {
    TerminalPane::new("demo", "", window)
}

pub fn locations() -> Vec<Location> {
    let windows = OTHERS.iter().map(|(_, _, window, ..)| *window).chain([WINDOW]);
    windows.map(|it| Location { pane: pane(it), window: it.into(), sight: Sight::Hidden }).collect()
}

/// Their projects are made beside `project`.
pub fn write(store: &Store, project: &Path) -> Result<()> {
    for (id, name, window, activity, minutes) in OTHERS {
        let (id, project, since) =
            (SessionId::new(id), project.with_file_name(name), now() - minutes * MINUTE);
        std::fs::create_dir_all(project.join(".git"))?;
        let mut events =
            LOG.lines().map(serde_json::from_str).collect::<Result<Vec<Event>, _>>()?;
        events.retain(|event| &*event.cwd == name);
        let shift = since - events.last().map_or(0, |last| last.at);
        for event in &mut events {
            (event.at, event.cwd) = (event.at + shift, project.as_path().into());
            if let What::Edit(Edit { place, .. }) = &mut event.what {
                place.path = project.join(&*place.path).as_path().into();
            }
        }
        store.append(&id, &mut events, Stamp::Keep)?;
        run_in(store, &id, &project, window, Status { activity, since })?;
    }
    Ok(())
}

/// Makes a session live, and last looked at before it got its `status`.
pub fn run_in(
    store: &Store,
    id: &SessionId,
    project: &Path,
    window: &str,
    status: Status,
) -> Result<()> {
    let mut locked = store.lock_state(id);
    locked.state.cwd = project.to_string_lossy().into_owned();
    let (pid, server, transcript) = Default::default();
    locked.state.presence =
        Some(Presence { pid, server, transcript, pane: Some(pane(window)), seen: now() });
    locked.state.reported.main = status;
    locked.save().1?;
    store.mark_live(id)?;
    store.mark_looked(id, status.since - MINUTE);
    Ok(())
}
