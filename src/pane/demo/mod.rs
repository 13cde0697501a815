//! Plays a made-up session into a store, as a hook would write it, with others for the board.

mod others;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use include_dir::{Dir, include_dir};

use crate::event::{Edit, Event, Note, SessionId, What, now};
use crate::hosts;
use crate::render::clock::MINUTE;
use crate::rules::FILE_NAME;
use crate::settings::Settings;
use crate::status::{Activity, Status};
use crate::store::{Stamp, Store};

pub use others::locations;

const LOG: &str = include_str!("log.ndjson");
/// The project's files, and the parts of the host's transcript that diffs are read from.
static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/pane/demo/home");
const RULES: &str = include_str!("rules.toml");
const WINDOW: &str = "1:shop";
const PACE: Duration = Duration::from_millis(400);

pub fn session() -> SessionId {
    SessionId::new("f3a91c2e-demo")
}

/// Fills the empty folder `home`. Returns the project in it, and settings that look only there.
pub fn prepare(home: PathBuf, settings: &Settings) -> Result<(PathBuf, Settings)> {
    let (project, dir) = (home.join("shop"), home.join("logs"));
    FILES.extract(&home)?;
    std::fs::create_dir(project.join(".git"))?;
    std::fs::write(project.join(FILE_NAME), RULES)?;
    // A diff is shown by another process, which finds these folders through its environment.
    let transcripts = home.join("transcripts");
    let variable = hosts::profile(hosts::DEFAULT).transcript_variables[0];
    let mut settings = settings.with_vars(&[("SKILL_AUDIT_DIR", &dir), (variable, &transcripts)]);
    settings.home = home;
    Ok((project, settings))
}

/// Appends the events one by one, shifted to end now, until they or `stop`'s sender are gone.
pub fn play(store: &Store, project: &Path, stop: &Receiver<()>) -> Result<()> {
    let events = LOG.lines().map(serde_json::from_str).collect::<Result<Vec<Event>, _>>()?;
    let shift = now() - events.last().map_or(0, |last| last.at);
    others::write(store, project)?;
    let working = Status { activity: Activity::Working, since: now() - 2 * MINUTE };
    others::run_in(store, &session(), project, WINDOW, working)?;
    for mut event in events {
        event.at += shift;
        (event.cwd, event.host, event.branch) =
            (project.into(), hosts::DEFAULT.name().into(), "feat/tax".into());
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
