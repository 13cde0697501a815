//! What no hook tells of a session's status: that a permission was given, that a question was
//! answered, and that a turn ended in an error. The end of the rollout and the processes show it.

use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::transcript::meta::locate;
use super::transcript::peek;
use crate::event::Millis;
use crate::fingerprint::Key;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::time;
use crate::process;
use crate::settings::Settings;
use crate::status::{Activity, Need, Status, Wait};
use crate::store::live::Live;

/// Codex sets this for each command that it runs.
const CALL_VARIABLE: &str = "CODEX_TOOL_CALL_ID";

/// The end of one agent's rollout.
#[derive(Default)]
struct Tail {
    /// When all the calls of a response had last returned, or a turn had begun or ended.
    settled: Millis,
    /// Set if the turn was over by then.
    end: Option<Activity>,
    /// The ids of the commands that have ended since.
    commands: Vec<String>,
}

#[derive(Deserialize)]
struct Row {
    payload: TurnEnd,
}

#[derive(Deserialize)]
struct TurnEnd {
    error: Option<IgnoredAny>,
}

impl Tail {
    fn of(rollout: &Path) -> Tail {
        let (mut tail, mut rows) = (Tail::default(), 0..200);
        let text = |row: &[u8], key: &str| String::from_utf8(peek::string(row, key)?.to_vec()).ok();
        lines::backwards(rollout, |_, row| {
            let failed =
                || serde_json::from_slice::<Row>(row).is_ok_and(|it| it.payload.error.is_some());
            tail.end = match peek::kind(row).unwrap_or_default() {
                "task_complete" if failed() => Some(Activity::Error),
                "task_complete" => Some(Activity::Done),
                "turn_aborted" => Some(Activity::Idle),
                "token_count" | "task_started" => None,
                kind => {
                    let is_command = kind == "CommandExecution";
                    tail.commands.extend(is_command.then(|| text(row, "\"id\"")).flatten());
                    return rows.next().map_or(Break(()), |_| Continue(()));
                }
            };
            tail.settled = text(row, "\"timestamp\"").and_then(|it| time(&it)).unwrap_or(0);
            Break(())
        });
        tail
    }
}

pub fn correct(live: &mut Live, settings: &Settings) {
    let Live { state, presence, host_files, .. } = live;
    let (reported, Some(main)) = (&state.reported, &presence.transcript) else { return };
    if !matches!(live.status.activity, Activity::Working | Activity::Waiting(_)) {
        return;
    }
    let mut tail = |agent: Option<&str>| {
        let rollout = agent.map_or(Some(main.clone()), |agent| locate(agent, main, settings));
        host_files.extend(rollout.clone());
        rollout.map_or_else(Tail::default, |rollout| Tail::of(&rollout))
    };
    let mut is_open = |wait: &&Wait| {
        let tail = tail(wait.agent.as_deref());
        if tail.settled > wait.since || tail.commands.iter().any(|id| Some(id) == wait.id.as_ref())
        {
            return false;
        }
        let host = presence.server.or(presence.pid);
        let (Need::Permission, Some(call), Some(host)) = (wait.need, &wait.id, host) else {
            return true;
        };
        let has_started = process::has_child_with(host, CALL_VARIABLE, call);
        live.awaits_command |= !has_started;
        !has_started
    };
    if let Some(wait) = reported.waits.iter().find(|wait| is_open(wait)) {
        live.status = wait.status();
        return;
    }
    live.status = reported.main;
    if reported.awaits_subagents {
        // One that fails or is interrupted has no last hook.
        let ends =
            state.subagents().map(|agent| Some(tail(Some(agent))).filter(|it| it.end.is_some()));
        let ends: Option<Vec<Tail>> = ends.collect();
        if let Some(since) = ends.and_then(|ends| ends.iter().map(|it| it.settled).max()) {
            live.status = Status { activity: Activity::Done, since };
        }
    } else if let Tail { settled: since, end: Some(activity), .. } = tail(None)
        && reported.main.activity == Activity::Working
        && since > reported.main.since
    {
        live.status = Status { activity, since };
    }
}

/// Whether this turn's requests for permission go to the user. A model may review them instead.
pub fn asks_user(rollout: &Path) -> bool {
    let reviewer = lines::backwards(rollout, |_, row| match peek::kind(row) {
        Some("turn_context") => {
            Break(peek::string(row, "\"approvals_reviewer\"").map(<[u8]>::to_vec))
        }
        _ => Continue(()),
    });
    reviewer.flatten().is_none_or(|reviewer| reviewer == b"user")
}

/// A request for permission has the command's text, but not the id of its call. This stands in
/// for the id until `follow` has looked that up.
pub fn digest(command: &str, settings: &Settings) -> Option<String> {
    // It is saved in the state, where a hash with no key would let a reader test a guess.
    Some(format!("{:x}", Key::read_or_make(&settings.dir).ok()?.hash(command.as_bytes())))
}
