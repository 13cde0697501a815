//! The pane in a terminal: sleeps until something happens, then paints.

use std::io::{self, IsTerminal};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::Pane;
use super::input::{Effect, Input, Opening};
use super::loader::until;
use super::locator::Locator;
use super::terminal::{Request, Terminal, request};
use crate::error::hinted;
use crate::mux::{self, Location, Neighbour, SidePane};
use crate::render::row::Row;
use crate::store::side_pane::SidePaneMark;
use crate::store::watch::{Changed, Watcher};

/// How often to poll when the system cannot tell us of changes.
const FALLBACK_POLL: Duration = Duration::from_secs(1);

enum Wake {
    /// The thread that reads keys waits until the sender is dropped. The request may start an
    /// editor, and the thread must not take the editor's keys.
    Terminal(Request, Sender<()>),
    Signal(Request),
    Store(Changed),
    Neighbour(Neighbour),
    /// The multiplexer says that the focus has moved.
    FocusMoved,
    Located(Vec<Location>),
    Message(String),
}

struct Watch {
    pane: Pane,
    terminal: Terminal,
    wake: Sender<Wake>,
    watcher: Result<Watcher>,
    /// Makes the side pane's thread ask the multiplexer for the focus again.
    recheck: SyncSender<()>,
    locator: Locator,
    /// Whether another program has the terminal.
    child_running: Arc<AtomicBool>,
    /// Whether this is a side pane that has yet to get ready for changes of focus.
    unprepared: bool,
    is_side_pane: bool,
    mark: Option<SidePaneMark>,
}

/// Runs until the user quits. A side pane also follows the focus in its multiplexer.
pub fn run(mut pane: Pane, side: Option<Box<dyn SidePane>>, colour: bool) -> Result<()> {
    if !io::stdout().is_terminal() {
        return Err(hinted(
            "stdout is not a terminal",
            "skill-audit frame --width 40 prints the pane as text",
        ));
    }
    let (wake, wakes) = mpsc::channel();
    let (recheck, rechecks) = mpsc::sync_channel(1);
    let child_running = Arc::new(AtomicBool::new(false));
    // The handler must be in place before the multiplexer is told to send us signals.
    forward_signals(wake.clone(), recheck.clone(), Arc::clone(&child_running))?;
    let (unprepared, is_side_pane) = (side.is_some(), side.is_some());
    let _cleanup = side.as_ref().map(|side| side.cleanup_guard());
    if let Some(mut side) = side {
        match side.neighbour() {
            Some(Neighbour::Pane(focus)) => pane.state.focus = focus,
            Some(Neighbour::Gone) => return Ok(()),
            None => {}
        }
        let wake = wake.clone();
        thread::spawn(move || {
            let seen = rechecks.iter().filter_map(|()| side.neighbour());
            seen.map(Wake::Neighbour).all(|seen| wake.send(seen).is_ok())
        });
    }
    let terminal = Terminal::take(colour).context("cannot take over the terminal")?;
    forward_keys(wake.clone());
    let sender = wake.clone();
    let watcher =
        Watcher::new(&pane.loader.store, move |changed| drop(sender.send(Wake::Store(changed))));
    let sender = wake.clone();
    let locator = Locator::new(pane.loader.settings.clone(), move |found| {
        drop(sender.send(Wake::Located(found)))
    });
    Watch {
        locator,
        pane,
        terminal,
        wake,
        watcher,
        recheck,
        child_running,
        unprepared,
        is_side_pane,
        mark: None,
    }
    .run(&wakes)
}

impl Watch {
    fn run(&mut self, wakes: &Receiver<Wake>) -> Result<()> {
        loop {
            let watching = self.catch_up();
            self.paint(Pane::rows)?;
            self.mark_shown();
            self.locator.update(&self.pane.loader.sessions.listed, self.pane.state.board.is_open);
            crate::hosts::silence::look_soon(&self.pane.loader.settings);
            if std::mem::take(&mut self.unprepared) {
                self.pane.loader.prepare();
            }
            let timeout = if watching {
                until(self.pane.loader.deadline(&self.pane.state))
            } else {
                FALLBACK_POLL
            };
            let Ok(first) = wakes.recv_timeout(timeout) else { continue };
            let mut recheck = false;
            // Bounded, so that a flood of events cannot keep the screen from being painted.
            for wake in std::iter::once(first).chain(wakes.try_iter().take(1000)) {
                recheck |=
                    !matches!(wake, Wake::Neighbour(_) | Wake::FocusMoved | Wake::Located(_));
                if !self.handle(wake)? {
                    return Ok(());
                }
            }
            // Paint the key or the event first; choosing among sessions and reading a diff take longer.
            self.pane.loader.read_new_events(&self.pane.state);
            self.paint(Pane::rows_at_once)?;
            if recheck {
                // No event reports a `cd`, so ask now. A full channel means that it is asked already.
                let _ = self.recheck.try_send(());
            }
        }
    }

    /// Watches every file that the pane depends on, then reads them. Returns whether watching works.
    fn catch_up(&mut self) -> bool {
        loop {
            let files = self.pane.loader.files();
            let watched = match &mut self.watcher {
                Ok(watcher) => watcher.watch(&files).map_err(|error| format!("{error:#}")),
                Err(error) => Err(format!("{error:#}")),
            };
            if watched.is_err() {
                self.pane.loader.note_change(&Changed::Everything);
            }
            let problem = watched.err().map(|problem| format!("{problem}; looking once a second"));
            let watching = problem.is_none();
            self.pane.loader.set_watch_problem(problem);
            self.pane.refresh();
            self.watcher.iter_mut().for_each(|it| it.follow_hosts(&self.pane.loader.sessions.live));
            if self.pane.loader.files() == files {
                return watching;
            }
        }
    }

    fn mark_shown(&mut self) {
        let Pane { state, loader, .. } = &self.pane;
        self.mark.take_if(|mark| Some(&mark.session) != state.shown.as_ref());
        if let (true, None, Some(shown)) = (self.is_side_pane, &self.mark, &state.shown) {
            self.mark = loader.store.mark_side_pane(shown, &state.focus);
        }
    }

    fn paint(&mut self, rows: fn(&mut Pane) -> Vec<Row>) -> io::Result<()> {
        self.terminal.draw(|width, height| {
            (self.pane.state.size.width, self.pane.state.size.height) = (width, Some(height));
            rows(&mut self.pane)
        })
    }

    /// Returns whether to go on.
    fn handle(&mut self, wake: Wake) -> Result<bool> {
        match wake {
            Wake::Terminal(request, _read_on) => return self.carry_out(request),
            Wake::Signal(request) => return self.carry_out(request),
            Wake::Store(changed) => {
                self.watcher.iter_mut().for_each(|watcher| watcher.note_change(&changed));
                self.pane.loader.note_change(&changed);
            }
            Wake::Neighbour(Neighbour::Pane(focus)) => drop(self.pane.input(Input::Focus(focus))),
            Wake::Neighbour(Neighbour::Gone) => return Ok(false),
            Wake::FocusMoved => self.locator.ask_again(),
            Wake::Located(locations) => {
                self.pane.state.locations = locations;
                self.pane.mark_focused();
            }
            Wake::Message(message) => self.pane.state.message = message,
        }
        Ok(true)
    }

    fn carry_out(&mut self, request: Request) -> Result<bool> {
        match request {
            Request::Quit => return Ok(false),
            Request::Resized => {}
            Request::Redraw => self.terminal.invalidate()?,
            Request::Suspend => self.terminal.suspend_during(stop)??,
            Request::Input(input) => match self.pane.input(input) {
                Some(Effect::Quit) => return Ok(false),
                Some(Effect::Open(opening)) => {
                    if let Err(error) = self.open(&opening) {
                        self.pane.state.message = format!("{error:#}");
                    }
                }
                Some(Effect::GoTo(_) | Effect::Show(_)) | None => {}
            },
        }
        Ok(true)
    }

    fn open(&mut self, opening: &Opening) -> Result<()> {
        let settings = &self.pane.loader.settings;
        let argv = opening.argv(settings)?;
        if let Some(mut popup) = mux::current(settings).and_then(|mux| mux.popup(&argv, settings)) {
            // A popup blocks its caller, and the pane stays live behind it.
            let wake = self.wake.clone();
            thread::spawn(move || {
                mux::run(&mut popup)
                    .map_err(|error| drop(wake.send(Wake::Message(format!("{error:#}")))))
            });
            return Ok(());
        }
        self.child_running.store(true, Ordering::SeqCst);
        let ran = self.terminal.suspend_during(|| Command::new(&argv[0]).args(&argv[1..]).status());
        self.child_running.store(false, Ordering::SeqCst);
        ran??;
        Ok(())
    }
}

/// Stops until the shell continues us. As a pane's own process there is no shell to do that.
fn stop() -> io::Result<()> {
    let leads_session = rustix::process::getsid(None)? == rustix::process::getpid();
    if leads_session { Ok(()) } else { emulate_default_handler(SIGTSTP) }
}

fn forward_signals(
    wake: Sender<Wake>,
    recheck: SyncSender<()>,
    child_running: Arc<AtomicBool>,
) -> Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1])?;
    thread::spawn(move || {
        for signal in &mut signals {
            // The keys that make these signals were meant for the program that has the terminal.
            match (signal, child_running.load(Ordering::SeqCst)) {
                (SIGUSR1, _) => drop((recheck.try_send(()), wake.send(Wake::FocusMoved))),
                (SIGINT | SIGQUIT, true) => {}
                (SIGTSTP, true) => drop(stop()),
                (SIGTSTP, false) => drop(wake.send(Wake::Signal(Request::Suspend))),
                _ => drop(wake.send(Wake::Signal(Request::Quit))),
            }
        }
    });
    Ok(())
}

fn forward_keys(wake: Sender<Wake>) {
    thread::spawn(move || {
        loop {
            let request_read =
                crossterm::event::read().map_or(Some(Request::Quit), |event| request(&event));
            let Some(request) = request_read else { continue };
            let (read_on, handled) = mpsc::channel();
            if wake.send(Wake::Terminal(request, read_on)).is_err() {
                return;
            }
            // The main thread drops the sender once it has handled the request.
            let _ = handled.recv();
        }
    });
}
