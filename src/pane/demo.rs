//! Plays a made-up session into a store, as a hook would write it.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;

use crate::event::{Edit, Event, Note, SessionId, What, now};
use crate::rules::FILE_NAME;
use crate::store::{Stamp, Store};

const LOG: &str = include_str!("demo.ndjson");
const RULES: &str = "[[rule]]\npaths = [\"db/migrations/**\"]\nskills = [\"safe-migrations\"]\n";
const PACE: Duration = Duration::from_millis(600);

pub fn session() -> SessionId {
    SessionId::new("f3a91c2e-demo")
}

/// Appends the events one by one, shifted to end now, until they or `stop`'s sender are gone.
pub fn play(store: &Store, project: &Path, stop: &Receiver<()>) -> Result<()> {
    std::fs::write(project.join(FILE_NAME), RULES)?;
    let events = LOG.lines().map(serde_json::from_str).collect::<Result<Vec<Event>, _>>()?;
    let shift = now() - events.last().map_or(0, |last| last.at);
    for mut event in events {
        event.at += shift;
        (event.cwd, event.host, event.branch) =
            (project.into(), "claude".into(), "feat/tax".into());
        if let What::Edit(Edit { place, .. }) | What::Denied(Note { place, .. }) = &mut event.what {
            place.path = project.join(&*place.path).as_path().into();
        }
        store.append(&session(), &mut vec![event], Stamp::Keep)?;
        if stop.recv_timeout(PACE) != Err(RecvTimeoutError::Timeout) {
            break;
        }
    }
    Ok(())
}
