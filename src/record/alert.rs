//! Tells the user that an agent waits or has stopped, and has the status line drawn again.
//!
//! The hook only starts a process for this, so the agent never waits for it, and it does not
//! matter how many panes are open.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Recording;
use crate::action::Action;
use crate::event::{Millis, SessionId, now};
use crate::render::cells::{escaped, one_line};
use crate::render::tilde;
use crate::settings::{Notify, Settings, expand_tilde};
use crate::status::{Activity, Need, Status};
use crate::store::Store;
use crate::store::live::Live;
use crate::store::watch::Watcher;
use crate::{hosts, mux, process};

/// A status must last this long. Another hook may give the permission, or send the agent back.
const SETTLE: Millis = 1000;

/// Starts `skill-audit alert`, if the step may have changed the status and anyone wants to know.
pub fn start(recording: &mut Recording<'_>) {
    use Action::{AgentStop, Prompt, SessionEnd, Signal, TurnEnd};
    let Recording { step, settings, state, .. } = recording;
    let changes = |it: &Action| {
        matches!(it, Prompt { .. } | Signal(_) | TurnEnd(_) | AgentStop(_) | SessionEnd)
    };
    if state.unattended || !step.actions.iter().any(changes) {
        return;
    }
    let notifies = settings.notify != Notify::Off && news(state.reported.status()).is_some();
    if notifies || mux::shows_status(settings) {
        let started = process::start_own(&["alert", "--", step.session.as_str()]);
        recording.note(started.context("cannot start the notification"));
    }
}

pub fn run(store: &Store, id: &SessionId, settings: &Settings) -> Result<()> {
    let look = || {
        let mut live = store.running(id, settings.idle)?;
        hosts::correct_status(&mut live, settings);
        Some(live)
    };
    mux::redraw_status(settings);
    std::thread::sleep(Duration::from_millis(SETTLE.cast_unsigned()));
    // The host's own files change a moment after its hook.
    mux::redraw_status(settings);
    std::thread::scope(|threads| {
        // The user's command may run until they dismiss it.
        let told =
            threads.spawn(|| settled(look).map_or(Ok(()), |it| notify(store, &it, settings)));
        if mux::shows_status(settings) {
            await_answer(store, look, settings)?;
        }
        told.join().unwrap_or(Ok(()))
    })
}

/// No hook may follow the user's answer for a long time, so this redraws the status line then.
fn await_answer(store: &Store, look: impl Fn() -> Option<Live>, settings: &Settings) -> Result<()> {
    let is_waiting = |live: &Live| matches!(live.status.activity, Activity::Waiting(_));
    let Some(first) = look().filter(is_waiting) else { return Ok(()) };
    let (sender, changes) = mpsc::channel();
    let mut watcher = Watcher::new(store, move |changed| drop(sender.send(changed)))?;
    watcher.watch(&[])?;
    while let Some(live) = look().filter(|live| live.status == first.status) {
        watcher.follow_hosts(&[live]);
        watcher.note_change(&changes.recv()?);
        watcher.watch(&[])?;
    }
    mux::redraw_status(settings);
    Ok(())
}

fn news(status: Status) -> Option<&'static str> {
    match status.activity {
        Activity::Waiting(Need::Permission) => Some("waits for a permission"),
        Activity::Waiting(Need::Answer) => Some("waits for an answer"),
        Activity::Done => Some("is done"),
        Activity::Error => Some("stopped with an error"),
        Activity::Working | Activity::Idle | Activity::Ended => None,
    }
}

fn status_to_tell(live: &Live) -> Status {
    // The host counts as working while its other hooks for the stop run, which may take long.
    let (reported, is_working) = (&live.state.reported, live.status.activity == Activity::Working);
    if is_working && reported.waits.is_empty() { reported.main } else { live.status }
}

/// The session, once it has kept one status for long enough. `None` if that status is no news.
/// The status may be newer than the hook that started this process.
fn settled(look: impl Fn() -> Option<Live>) -> Option<Live> {
    let mut status = status_to_tell(&look()?);
    while news(status).is_some() {
        let left = (status.since + SETTLE - now()).clamp(0, SETTLE);
        std::thread::sleep(Duration::from_millis(left.cast_unsigned()));
        let live = look()?;
        if status_to_tell(&live) == status {
            return Some(live);
        }
        status = status_to_tell(&live);
    }
    None
}

/// Notes that the user is told of this status. False if they have been already.
fn mark_notified(store: &Store, live: &Live, status: Status) -> Result<bool> {
    // One notification stands for all the agents of the session that wait by now.
    let is_waiting = matches!(status.activity, Activity::Waiting(_));
    let waits = live.state.reported.waits.iter().filter(|_| is_waiting);
    let newest = waits.map(|wait| wait.since).fold(status.since, Millis::max);
    let mut locked = store.lock_state(&live.id);
    // A time in the future means that the clock has stepped back.
    let before = locked.state.notified.filter(|&at| at == newest || at <= now());
    locked.state.notified = before.max(Some(newest));
    locked.save().1?;
    Ok(before < Some(status.since))
}

fn notify(store: &Store, live: &Live, settings: &Settings) -> Result<()> {
    let status = status_to_tell(live);
    let Some(news) = news(status).filter(|_| settings.notify != Notify::Off) else { return Ok(()) };
    let is_new = mark_notified(store, live, status)?;
    let pane = live.presence.pane.as_ref();
    if !is_new || pane.is_some_and(|pane| mux::is_in_view(pane, settings)) {
        return Ok(());
    }
    let Notify::Command(program, args) = &settings.notify else { return ring(live, settings) };
    let host = hosts::profile(live.state.host.unwrap_or(hosts::DEFAULT)).title;
    // It starts with `/` or `~`, so no program takes it for an option.
    let folder = tilde(&live.state.cwd, &settings.home);
    let about = one_line(&format!("{folder}: {}", live.state.turn.trigger));
    let mut command = Command::new(expand_tilde(Path::new(program), &settings.home));
    command
        .args(args)
        .arg(format!("{host} {news}"))
        .arg(&*escaped(about.trim_end_matches([':', ' '])));
    command.env("SKILL_AUDIT_NOTIFY_SESSION", live.id.as_str());
    command.env("SKILL_AUDIT_NOTIFY_STATE", status.activity.name());
    // Not the project's folder, where a relative path would name a file that the agent can write.
    command.current_dir(&settings.home).stdin(Stdio::null());
    let ended = command.status().with_context(|| format!("notify: cannot run {program}"))?;
    ensure!(ended.success(), "notify: {program} ended with {ended}");
    Ok(())
}

fn ring(live: &Live, settings: &Settings) -> Result<()> {
    let terminals = match &live.presence.pane {
        Some(pane) => mux::bell_terminals(pane, settings),
        None => Vec::from_iter(live.presence.pid.and_then(|pid| process::terminal_path(pid).ok())),
    };
    for terminal in terminals {
        // A host in an editor has no terminal.
        if let Ok(mut terminal) = process::open_terminal(&terminal) {
            terminal.write_all(b"\x07").context("notify: cannot ring the bell")?;
        }
    }
    Ok(())
}
