//! What runs in the terminals of a zellij session. zellij 0.43 does not say, so this asks the
//! processes that its server has started.

use sysinfo::Signal;

use super::client::{NAME, PANE_VARIABLE, PaneId, SESSION_VARIABLE};
use super::retry::{TIMEOUT, within};
use crate::host::Host;
use crate::mux::multiplexer::SIDE_PANE_OPTION;
use crate::process::{Process, Processes, variable};
use crate::store::focus::{Focus, TerminalPane};

pub struct Terminals {
    processes: Processes,
    server: u32,
}

impl Terminals {
    /// The terminals of the server that started this process, or else of the session with that
    /// name. After a session is renamed, its older terminals still have the old name.
    pub fn of(session: &str) -> Option<Self> {
        let processes = read_processes();
        let parent = processes.own_lineage().nth(1).filter(|parent| is_zellij(parent));
        // Servers with different socket folders can share a name, so our own terminal comes first.
        let mut named = processes.own_lineage().chain(processes.all()).filter(|process| {
            !is_zellij(process) && variable(process, SESSION_VARIABLE) == Some(session)
        });
        let server =
            parent.map(Process::pid).or_else(move || named.find_map(Process::parent))?.as_u32();
        Some(Terminals { processes, server })
    }

    pub fn refresh(&mut self) {
        self.processes = read_processes();
    }

    pub fn server(&self) -> u32 {
        self.server
    }

    /// The process that zellij started in a terminal.
    pub fn get(&self, terminal: u32) -> Option<&Process> {
        let own = self.processes.children_of(self.server).filter(|it| id(it) == Some(terminal));
        own.min_by_key(|process| process.start_time())
    }

    /// The command pane that is `pane`, or that was opened beside it.
    pub fn command_pane(&self, pane: PaneId) -> Option<&Process> {
        let PaneId::Terminal(terminal) = pane else { return None };
        self.processes.children_of(self.server).find(|process| match process.cmd() {
            [.., option, beside] if option == SIDE_PANE_OPTION => {
                *beside == *format!("{NAME}:{terminal}") || id(process) == Some(terminal)
            }
            _ => false,
        })
    }

    /// Ends [`Self::command_pane`], if there is one, and waits until it has gone.
    pub fn end_command_pane(&mut self, pane: PaneId) {
        if self.command_pane(pane).and_then(|side| side.kill_with(Signal::Term)).is_some() {
            within(TIMEOUT, || {
                self.refresh();
                self.command_pane(pane).is_none().then_some(())
            });
        }
    }
}

/// All processes, with the details of those that a zellij has started.
fn read_processes() -> Processes {
    Processes::list().with_details(|all, process| all.parent_of(process).is_some_and(is_zellij))
}

fn is_zellij(process: &Process) -> bool {
    process.name().to_string_lossy().contains(NAME)
}

/// The id of the terminal that zellij started `process` in.
pub fn id(process: &Process) -> Option<u32> {
    variable(process, PANE_VARIABLE)?.parse().ok()
}

/// The directory and the agent of a terminal; `None` if there is no such terminal.
pub fn describe(session: &str, terminal: &str) -> Option<Focus> {
    let terminals = Terminals::of(session)?;
    let shell = terminals.get(terminal.parse().ok()?)?;
    // The hook has recorded the name that the session had when this terminal started.
    let session = variable(shell, SESSION_VARIABLE).unwrap_or(session);
    let children = terminals.processes.children_of(shell.pid().as_u32());
    let mut running = std::iter::once(shell).chain(children);
    Some(Focus {
        pane: Some(TerminalPane::new(NAME, session, terminal)),
        dir: shell.cwd().map(|dir| dir.to_string_lossy().into_owned()),
        host: running.find_map(|process| Host::named(process.name().to_str()?)),
    })
}
