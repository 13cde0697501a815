//! What runs in the terminals of a zellij session. zellij 0.43 does not say, so this asks the
//! processes that its server has started.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::fs::OFlags;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, Signal, System, UpdateKind};

use super::client::PaneId;
use super::{PATIENCE, within};
use crate::host::Host;
use crate::mux::run;
use crate::store::catalog::Focus;

/// The option of `watch` that makes it a command pane, followed by its terminal's id.
pub const SIDE_OPTION: &str = "--zellij-side";

pub struct Terminals {
    system: System,
    server: Pid,
}

impl Terminals {
    /// Those of the server that started this process, else of the session of that name. A session
    /// can be renamed, and its terminals then go on under the names that they started with.
    pub fn of(session: &str) -> Option<Self> {
        let mut system = System::new().ok()?;
        read_processes(&mut system);
        let parent = ancestors(&system).nth(1).filter(|parent| is_zellij(parent));
        // Servers with different socket folders can share a name, so our own terminal comes first.
        let named = ancestors(&system).chain(system.processes().values()).filter(|process| {
            !is_zellij(process) && variable(process, "ZELLIJ_SESSION_NAME") == Some(session)
        });
        let server =
            parent.map(Process::pid).into_iter().chain(named.filter_map(Process::parent)).next()?;
        Some(Terminals { system, server })
    }

    pub fn refresh(&mut self) {
        read_processes(&mut self.system);
    }

    pub fn server(&self) -> u32 {
        self.server.as_u32()
    }

    /// The process that zellij started in a terminal.
    pub fn get(&self, terminal: u32) -> Option<&Process> {
        let own = self.children(self.server).filter(|process| id(process) == Some(terminal));
        own.min_by_key(|process| process.start_time())
    }

    /// The command pane that is `pane`, or that was opened beside it.
    pub fn command_pane(&self, pane: PaneId) -> Option<&Process> {
        let PaneId::Terminal(terminal) = pane else { return None };
        self.children(self.server).find(|process| match process.cmd() {
            [.., option, beside] if option == SIDE_OPTION => {
                *beside == *terminal.to_string() || id(process) == Some(terminal)
            }
            _ => false,
        })
    }

    /// Ends [`Self::command_pane`], if there is one, and waits until it has gone.
    pub fn end_command_pane(&mut self, pane: PaneId) {
        if self.command_pane(pane).and_then(|side| side.kill_with(Signal::Term)).is_some() {
            within(PATIENCE, || {
                self.refresh();
                self.command_pane(pane).is_none().then_some(())
            });
        }
    }

    fn children(&self, parent: Pid) -> impl Iterator<Item = &Process> {
        self.system.processes().values().filter(move |process| process.parent() == Some(parent))
    }
}

/// Every process's name and parent; and the rest, of those that a zellij has started.
fn read_processes(system: &mut System) {
    let least = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, least);
    let parent = |process: &Process| system.process(process.parent()?);
    let started = system.processes().values().filter(|p| parent(p).is_some_and(is_zellij));
    let started: Vec<Pid> = started.map(Process::pid).collect();
    let always = UpdateKind::Always;
    let more = least.with_cwd(always).with_cmd(always).with_environ(always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&started), false, more);
}

/// This process, its parent, and so on.
fn ancestors(system: &System) -> impl Iterator<Item = &Process> {
    let own = system.process(Pid::from_u32(std::process::id()));
    std::iter::successors(own, |process| system.process(process.parent()?))
}

fn is_zellij(process: &Process) -> bool {
    process.name().to_string_lossy().contains("zellij")
}

pub fn variable<'p>(process: &'p Process, name: &str) -> Option<&'p str> {
    let mut variables = process.environ().iter().filter_map(|variable| variable.to_str());
    variables.find_map(|variable| variable.strip_prefix(name)?.strip_prefix('='))
}

/// The id of the terminal that zellij started `process` in.
pub fn id(process: &Process) -> Option<u32> {
    variable(process, "ZELLIJ_PANE_ID")?.parse().ok()
}

/// The terminal device of a process, to ask its size.
pub fn device(process: &Process) -> Result<File> {
    let name = run(Command::new("ps").args(["-o", "tty=", "-p", &process.pid().to_string()]))?;
    let path = format!("/dev/{}", name.trim());
    let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits().cast_signed();
    File::options().read(true).custom_flags(flags).open(&path).context(path)
}

/// Adds the directory and host of the focused terminal, and returns whether there is one.
pub fn locate(focus: &mut Focus) -> bool {
    let Some((session, terminal)) = focus.pane.as_mut().and_then(|pane| pane.zellij.as_mut())
    else {
        return false;
    };
    let Some(terminals) = Terminals::of(session) else { return false };
    let Some(shell) = terminal.parse().ok().and_then(|id| terminals.get(id)) else { return false };
    // The name that the hook has recorded for this terminal.
    *session = variable(shell, "ZELLIJ_SESSION_NAME").unwrap_or(session).to_owned();
    let mut running = std::iter::once(shell).chain(terminals.children(shell.pid()));
    focus.host = running.find_map(|process| Host::named(process.name().to_str()?));
    focus.dir = shell.cwd().map(|dir| dir.to_string_lossy().into_owned());
    true
}

/// Whether, going up from this process, a zellij comes before a tmux.
pub fn is_inside_tmux() -> bool {
    let Ok(mut system) = System::new() else { return false };
    read_processes(&mut system);
    ancestors(&system)
        .find(|p| is_zellij(p) || p.name().to_string_lossy().starts_with("tmux"))
        .is_some_and(is_zellij)
}
