//! Opens and closes the side pane of a zellij tab, and finds out what runs in a terminal there.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use anyhow::{Context, Result};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, Signal, System, UpdateKind};

use super::{Edge, Placement, Switch, Width, own_command, run};
use crate::event::Host;
use crate::settings::Settings;
use crate::store::catalog::Focus;

fn zellij(args: &[&str]) -> Command {
    let mut zellij = Command::new("zellij");
    zellij.args(args);
    zellij
}

/// Every process's name and parent.
fn processes() -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    Some(system)
}

fn is_zellij(process: &Process) -> bool {
    process.name().to_string_lossy().contains("zellij")
}

/// Every process, with the directory, arguments and environment of those that a zellij started.
fn terminals() -> Option<System> {
    let mut system = processes()?;
    let started = |process: &&Process| {
        process.parent().and_then(|pid| system.process(pid)).is_some_and(is_zellij)
    };
    let started: Vec<Pid> = system.processes().values().filter(started).map(Process::pid).collect();
    let always = UpdateKind::Always;
    let more = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cwd(always)
        .with_cmd(always)
        .with_environ(always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&started), false, more);
    Some(system)
}

fn has(process: &Process, name: &str, value: &str) -> bool {
    process.environ().contains(&OsString::from(format!("{name}={value}")))
}

/// Adds the directory and host of the focused terminal, and returns whether there is one.
/// zellij 0.43 tells neither, so this asks the process that it started there.
pub fn locate(focus: &mut Focus) -> bool {
    let Some((session, id)) = focus.pane.as_ref().and_then(|pane| pane.zellij.as_ref()) else {
        return false;
    };
    let Some(system) = terminals() else { return false };
    let all = || system.processes().values();
    let shell =
        all().filter(|p| has(p, "ZELLIJ_SESSION_NAME", session) && has(p, "ZELLIJ_PANE_ID", id));
    let Some(shell) = shell.min_by_key(|process| process.start_time()) else { return false };
    let mut running = all()
        .filter(|process| process.pid() == shell.pid() || process.parent() == Some(shell.pid()));
    focus.host = running.find_map(|process| Host::named(process.name().to_str()?));
    focus.dir = shell.cwd().map(|dir| dir.to_string_lossy().into_owned());
    true
}

/// Whether, going up from this process, a zellij comes before a tmux.
pub(super) fn is_inside_tmux() -> bool {
    let Some(system) = processes() else { return false };
    let own = system.process(Pid::from_u32(std::process::id()));
    let mut ancestors = std::iter::successors(own, |process| system.process(process.parent()?));
    ancestors
        .find(|p| is_zellij(p) || p.name().to_string_lossy().starts_with("tmux"))
        .is_some_and(is_zellij)
}

/// The command pane that was opened beside this terminal.
fn command_pane<'s>(system: &'s System, settings: &Settings) -> Option<&'s Process> {
    let (session, id) = (settings.var("ZELLIJ_SESSION_NAME")?, settings.var("ZELLIJ_PANE_ID")?);
    let beside = [OsStr::new("--zellij-side"), OsStr::new(id)].map(OsStr::to_owned);
    system
        .processes()
        .values()
        .find(|p| has(p, "ZELLIJ_SESSION_NAME", session) && p.cmd().ends_with(&beside))
}

pub(super) fn is_open(settings: &Settings) -> bool {
    terminals().is_some_and(|system| command_pane(&system, settings).is_some())
}

pub(super) fn switch(switch: Switch, placement: Placement, settings: &Settings) -> Result<()> {
    let system = terminals().context("cannot list processes")?;
    match (command_pane(&system, settings), switch) {
        (Some(side), Switch::Close | Switch::Toggle) => drop(side.kill_with(Signal::Term)),
        (None, Switch::Open | Switch::Toggle) => open_command_pane(placement, settings)?,
        (Some(_), Switch::Open) | (None, Switch::Close) => {}
    }
    Ok(())
}

fn open_command_pane(placement: Placement, settings: &Settings) -> Result<()> {
    let id = settings.var("ZELLIJ_PANE_ID").context("ZELLIJ_PANE_ID is not set")?;
    let whole = crossterm::terminal::size().map_or(80, |(columns, _)| columns);
    let watch = own_command(&["watch", "--zellij-side", id], settings)?;
    run(zellij(&[
        "run",
        "--close-on-exit",
        "--direction",
        "right",
        "--name",
        "skill-audit",
        "--",
    ])
    .args(watch))?;
    // The new pane has the focus and half the width, and a resize moves its edge by a twentieth.
    let excess =
        (whole / 2).saturating_sub(placement.width.unwrap_or(Width::DEFAULT).columns(whole));
    for _ in 0..u32::from(excess) * 20 / u32::from(whole.max(1)) {
        run(&mut zellij(&["action", "resize", "decrease", "left"]))?;
    }
    let mut back = "left";
    if placement.edge == Some(Edge::Left) {
        run(&mut zellij(&["action", "move-pane", "left"]))?;
        back = "right";
    }
    run(&mut zellij(&["action", "move-focus", back])).map(drop)
}

pub(super) fn popup(argv: &[String]) -> Command {
    let size = ["--x", "5%", "--y", "5%", "--width", "90%", "--height", "90%"];
    let mut popup = zellij(&["run", "--floating", "--close-on-exit", "--name", "skill-audit"]);
    popup.args(size).arg("--").args(argv);
    popup
}
