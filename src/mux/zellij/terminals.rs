//! Which process runs in which terminal of a zellij session. zellij 0.43 does not say.
//!
//! zellij puts the terminal's id in the environment of the process that it starts there. But macOS
//! hides the environment of its own programs, such as `/bin/zsh`. So what is found out in other
//! ways is kept as notes: empty files whose names say that a process is, or is not, a terminal's.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use sysinfo::Signal;

use super::client::{self, NAME, PANE_VARIABLE, PaneId, SESSION_VARIABLE};
use super::plugin_folder;
use super::retry::{TIMEOUT, within};
use crate::host::Host;
use crate::mux::multiplexer::SIDE_PANE_OPTION;
use crate::process::{Process, Processes, variable};
use crate::settings::Settings;
use crate::store::files::{open_private, paths_in};
use crate::store::focus::{Focus, TerminalPane};

pub struct Terminals {
    processes: Processes,
    pub server: u32,
    /// The folder that we share with the plugin, which holds the notes too.
    pub folder: PathBuf,
    notes: HashSet<PathBuf>,
    session: String,
}

impl Terminals {
    /// The terminals of the server that this process runs under, or else of the session with that
    /// name. The name comes second, because sessions can be renamed, or share a name.
    pub fn of(session: &str, settings: &Settings) -> Option<Self> {
        let processes = read_processes();
        let is_own_session = settings.var(SESSION_VARIABLE) == Some(session);
        let mut above =
            processes.own_lineage().skip(1).take(if is_own_session { usize::MAX } else { 1 });
        let named =
            || processes.all().find(|it| socket(it).is_some_and(|path| path.ends_with(session)));
        let server = above.find(|process| socket(process).is_some()).or_else(named)?;
        drop(above);
        let is_hidden = server.environ().is_empty();
        let temp = if is_hidden { settings.var("TMPDIR") } else { variable(server, "TMPDIR") };
        let (folder, server) = (plugin_folder::root(temp), server.pid().as_u32());
        let notes = paths_in(&folder).collect();
        Some(Terminals { processes, server, folder, notes, session: session.into() })
    }

    /// The user's zellij clients. Nothing tells which session each shows.
    pub fn clients(&self) -> Vec<u32> {
        let home = self.processes.get(self.server).and_then(|server| variable(server, "HOME"));
        let is_client = |it: &&Process| {
            // One that runs in a pane only sends an action.
            let is_outside = variable(it, PANE_VARIABLE).is_none();
            it.name() == NAME && socket(it).is_none() && is_outside && variable(it, "HOME") == home
        };
        self.processes.all().filter(is_client).map(|it| it.pid().as_u32()).collect()
    }

    pub fn refresh(&mut self) {
        (self.processes, self.notes) = (read_processes(), paths_in(&self.folder).collect());
    }

    /// The process that zellij started in the terminal where this process runs.
    pub fn own(&self) -> Option<&Process> {
        self.processes.own_lineage().find(|own| self.all().any(|it| it.pid() == own.pid()))
    }

    /// Makes a note that this process runs in the terminal with that id.
    pub fn note_own(&mut self, terminal: u32) {
        let unknown = self.own().filter(|own| self.id(own).is_none() || is_this_process(own));
        self.keep(Vec::from_iter(unknown.map(|own| self.note(own, &format!("is-{terminal}")))));
    }

    /// The processes that may be the terminal's: one if it is known, none if there is no terminal.
    pub fn candidates(&self, terminal: u32) -> Vec<&Process> {
        let known = self.all().filter(|it| self.id(it) == Some(terminal));
        let is_ruled_out =
            |it: &Process| self.notes.contains(&self.note(it, &format!("not-{terminal}")));
        let unknown =
            || self.all().filter(|it| self.id(it).is_none() && !is_ruled_out(it)).collect();
        known.min_by_key(|it| it.start_time()).map_or_else(unknown, |process| vec![process])
    }

    /// The directory and the agent of a terminal; `None` if there is no such terminal.
    pub fn describe(&mut self, terminal: u32) -> Option<Focus> {
        if self.directory(terminal).is_none() {
            self.rule_out_by_directory(terminal);
        }
        let candidates = self.candidates(terminal);
        let shell = *candidates.first()?;
        // The hook has recorded the name that the session had when this terminal started.
        let session = variable(shell, SESSION_VARIABLE).unwrap_or(&self.session);
        let children = self.processes.children_of(shell.pid().as_u32());
        let mut running = std::iter::once(shell).chain(children).filter(|_| candidates.len() == 1);
        Some(Focus {
            pane: Some(TerminalPane::new(NAME, session, &terminal.to_string())),
            dir: self.directory(terminal).map(|dir| dir.to_string_lossy().into_owned()),
            host: running.find_map(|process| Host::named(process.name().to_str()?)),
        })
    }

    /// `None` unless all candidates are in the same directory.
    fn directory(&self, terminal: u32) -> Option<&Path> {
        let candidates = self.candidates(terminal);
        let dir = candidates.first()?.cwd()?;
        candidates.iter().all(|other| other.cwd() == Some(dir)).then_some(dir)
    }

    /// zellij does tell the directory of the focused terminal. Asking is slow, hence the notes.
    fn rule_out_by_directory(&mut self, terminal: u32) -> Option<()> {
        let candidates = Some(self.candidates(terminal)).filter(|all| all.len() > 1)?;
        let dirs = client::directories_if_focused(&self.session, terminal)?;
        let (there, elsewhere): (Vec<&Process>, _) =
            candidates.into_iter().partition(|it| dirs.iter().any(|dir| it.cwd() == Some(dir)));
        there.first()?;
        self.keep(elsewhere.iter().map(|it| self.note(it, &format!("not-{terminal}"))).collect());
        Some(())
    }

    /// The command pane that is `pane`, or that was opened beside it.
    pub fn command_pane(&self, pane: PaneId) -> Option<&Process> {
        let PaneId::Terminal(terminal) = pane else { return None };
        self.all().find(|process| match process.cmd() {
            [.., option, beside] if option == SIDE_PANE_OPTION => {
                *beside == *format!("{NAME}:{terminal}") || self.id(process) == Some(terminal)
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

    /// The id of the terminal that zellij started `process` in, if that is known.
    pub fn id(&self, process: &Process) -> Option<u32> {
        let noted = || {
            let start = self.note(process, "is-");
            self.notes.iter().find_map(|note| note.to_str()?.strip_prefix(start.to_str()?))
        };
        variable(process, PANE_VARIABLE).or_else(noted)?.parse().ok()
    }

    /// The process of each terminal. Unlike the commands that plugins run, it leads a session.
    fn all(&self) -> impl Iterator<Item = &Process> {
        self.processes.children_of(self.server).filter(|it| it.session_id() == Some(it.pid()))
    }

    /// The start time tells a process from a later one with the same pid.
    fn note(&self, process: &Process, fact: &str) -> PathBuf {
        self.folder.join(format!(
            "{}-0-{}-{}-{fact}",
            self.server,
            process.pid(),
            process.start_time()
        ))
    }

    fn keep(&mut self, notes: Vec<PathBuf>) {
        for note in notes {
            // If it cannot be written, the next process asks zellij again.
            let _ = open_private(&note, File::options().append(true));
            self.notes.insert(note);
        }
    }
}

pub fn is_this_process(process: &Process) -> bool {
    process.pid().as_u32() == std::process::id()
}

/// All processes, with the details of each zellij and of the processes that it has started.
fn read_processes() -> Processes {
    let is_zellij = |process: &Process| process.name().to_string_lossy().contains(NAME);
    Processes::list()
        .with_details(|all, it| is_zellij(it) || all.parent_of(it).is_some_and(is_zellij))
}

/// The socket of a zellij server, which is named after its session.
fn socket(process: &Process) -> Option<&Path> {
    let is_server = process.name().to_string_lossy().contains(NAME);
    let option = process.cmd().windows(2).find(|pair| is_server && pair[0] == "--server")?;
    Some(Path::new(&option[1]))
}
