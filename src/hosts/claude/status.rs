//! A session's status from `sessions/<pid>.json`, which an interactive Claude Code keeps up to
//! date. No hook tells that a permission was given, but this file does.

use std::path::Path;

use serde::Deserialize;

use crate::event::Millis;
use crate::settings::Settings;
use crate::status::{Activity, Need, Reported, Status};
use crate::store::files::read_whole;
use crate::store::live::Live;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Own {
    session_id: String,
    status: String,
    #[serde(default)]
    waiting_for: String,
    status_updated_at: Millis,
}

pub fn correct(live: &mut Live, settings: &Settings) {
    let Some(pid) = live.presence.pid else { return };
    // The session may use another configuration folder than this process would.
    let home = live.presence.transcript.as_deref().and_then(|file| file.ancestors().nth(3));
    let home = home.map_or_else(|| super::home(settings), Path::to_owned);
    let file = home.join(format!("sessions/{pid}.json"));
    let own = read_whole(&file).ok().and_then(|bytes| serde_json::from_slice::<Own>(&bytes).ok());
    if let Some(own) = own.filter(|own| own.session_id == live.id.as_str()) {
        live.status = combined(&own, &live.state.reported).unwrap_or(live.status);
    }
    live.host_files.push(file);
}

/// `None` if the file has nothing to add. Its format is not documented, so unknown values do not count.
fn combined(own: &Own, reported: &Reported) -> Option<Status> {
    let (main, since) = (reported.main, own.status_updated_at);
    let activity = match (&*own.status, &*own.waiting_for) {
        ("waiting", "permission prompt") => Activity::Waiting(Need::Permission),
        ("waiting", "input needed") => Activity::Waiting(Need::Answer),
        ("busy", _) => Activity::Working,
        // With `shell`, only a command in the background still runs.
        ("idle" | "shell", _) if main.activity == Activity::Working && since > main.since => {
            Activity::Idle
        }
        ("idle" | "shell", _) => return Some(main),
        _ => return None,
    };
    Some(Status { activity, since })
}

#[test]
fn the_hosts_own_file_ends_a_wait_and_a_turn_that_no_hook_ended() {
    use Activity::*;
    let shown = |status: &str, waiting_for: &str, at, hooks: Activity| {
        let (status, waiting_for) = (status.into(), waiting_for.into());
        let own = Own { session_id: "s".into(), status, waiting_for, status_updated_at: at };
        let main = Status { activity: hooks, since: 10 };
        combined(&own, &Reported { main, ..Reported::default() }).map(|it| (it.activity, it.since))
    };
    assert_eq!(shown("waiting", "input needed", 20, Working), Some((Waiting(Need::Answer), 20)));
    assert_eq!(shown("busy", "", 20, Working), Some((Working, 20)));
    assert_eq!(shown("busy", "", 5, Done), Some((Working, 5)));
    assert_eq!(shown("idle", "", 20, Working), Some((Idle, 20)));
    assert_eq!(shown("idle", "", 5, Working), Some((Working, 10)));
    assert_eq!(shown("shell", "", 20, Done), Some((Done, 10)));
    assert_eq!(shown("idle", "", 20, Error), Some((Error, 10)));
    assert_eq!(shown("waiting", "dialog open", 20, Done), None);
}
