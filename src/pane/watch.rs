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
use super::embed::until;
use super::input::{Effect, Input, Opening};
use super::terminal::{Request, Terminal, request};
use crate::error::hinted;
use crate::mux::{self, Side, Sighting};
use crate::store::watch::{Changed, Watcher};

/// How often to look when the system cannot tell us of changes.
const FALLBACK_POLL: Duration = Duration::from_secs(1);

enum Wake {
    /// The reader waits for a word before it reads on, so that it takes no keys from an editor.
    Terminal(Request, Sender<()>),
    Signal(Request),
    Store(Changed),
    Side(Sighting),
    Message(String),
}

struct Watch {
    pane: Pane,
    terminal: Terminal,
    wake: Sender<Wake>,
    watcher: Result<Watcher>,
    /// Asks the side pane's thread to look at the multiplexer again.
    look: SyncSender<()>,
    /// Whether another program has the terminal.
    away: Arc<AtomicBool>,
    /// Whether this is a side pane that has yet to get ready for changes of focus.
    unprepared: bool,
}

/// Runs until the user quits. A side pane also follows the focus in its multiplexer.
pub fn run(mut pane: Pane, side: Option<Side>, colour: bool) -> Result<()> {
    if !io::stdout().is_terminal() {
        return Err(hinted(
            "stdout is not a terminal",
            "skill-audit frame --width 40 prints the pane as text",
        ));
    }
    let (wake, wakes) = mpsc::channel();
    let (look, looks) = mpsc::sync_channel(1);
    let away = Arc::new(AtomicBool::new(false));
    // Before the multiplexer is told to send any.
    hear_signals(wake.clone(), look.clone(), Arc::clone(&away))?;
    let unprepared = side.is_some();
    let _hooks = side.as_ref().map(Side::tidy_on_drop);
    if let Some(mut side) = side {
        match side.look() {
            Some(Sighting::Focus(focus)) => pane.state.focus = focus,
            Some(Sighting::Alone) => return Ok(()),
            None => {}
        }
        let wake = wake.clone();
        thread::spawn(move || {
            let seen = looks.iter().filter_map(|()| side.look());
            seen.map(Wake::Side).all(|seen| wake.send(seen).is_ok())
        });
    }
    let terminal = Terminal::take(colour).context("cannot take over the terminal")?;
    hear_terminal(wake.clone());
    let tell = wake.clone();
    let watcher =
        Watcher::new(&pane.feed.store, move |changed| drop(tell.send(Wake::Store(changed))));
    Watch { pane, terminal, wake, watcher, look, away, unprepared }.run(&wakes)
}

impl Watch {
    fn run(&mut self, wakes: &Receiver<Wake>) -> Result<()> {
        loop {
            let watching = self.catch_up();
            self.paint()?;
            if std::mem::take(&mut self.unprepared) {
                self.pane.feed.prepare();
            }
            let patience = if watching { until(self.pane.feed.deadline()) } else { FALLBACK_POLL };
            let Ok(first) = wakes.recv_timeout(patience) else { continue };
            let mut look = false;
            // Bounded, so that a flood of events cannot keep the screen from being painted.
            for wake in std::iter::once(first).chain(wakes.try_iter().take(1000)) {
                look |= !matches!(wake, Wake::Side(_));
                if !self.hear(wake)? {
                    return Ok(());
                }
            }
            // Paint the key or the event first; choosing among sessions can take longer.
            self.pane.feed.follow();
            self.paint()?;
            if look {
                // No event tells of a `cd`. If a look is already due, that one will do.
                let _ = self.look.try_send(());
            }
        }
    }

    /// Reads everything under watches that cover it, and returns whether there are such.
    fn catch_up(&mut self) -> bool {
        loop {
            let files = self.pane.feed.files();
            let armed = match &mut self.watcher {
                Ok(watcher) => watcher.arm(&files).map_err(|error| format!("{error:#}")),
                Err(error) => Err(format!("{error:#}")),
            };
            if armed != Ok(false) {
                self.pane.feed.hear(&Changed::Everything);
            }
            let problem = armed.err().map(|problem| format!("{problem}; looking once a second"));
            let watching = problem.is_none();
            self.pane.feed.cannot_watch(problem);
            self.pane.refresh();
            if self.pane.feed.files() == files {
                return watching;
            }
        }
    }

    fn paint(&mut self) -> io::Result<()> {
        self.terminal.draw(|width, height| {
            (self.pane.state.size.width, self.pane.state.size.height) = (width, Some(height));
            self.pane.rows()
        })
    }

    /// Returns whether to go on.
    fn hear(&mut self, wake: Wake) -> Result<bool> {
        match wake {
            Wake::Terminal(request, _read_on) => return self.obey(request),
            Wake::Signal(request) => return self.obey(request),
            Wake::Store(changed) => {
                self.watcher.iter_mut().for_each(|watcher| watcher.hear(&changed));
                self.pane.feed.hear(&changed);
            }
            Wake::Side(Sighting::Focus(focus)) => drop(self.pane.input(Input::Focus(focus))),
            Wake::Side(Sighting::Alone) => return Ok(false),
            Wake::Message(message) => self.pane.state.message = message,
        }
        Ok(true)
    }

    fn obey(&mut self, request: Request) -> Result<bool> {
        match request {
            Request::Quit => return Ok(false),
            Request::Resized => {}
            Request::Redraw => self.terminal.forget()?,
            Request::Suspend => self.terminal.lend(stop)??,
            Request::Input(input) => match self.pane.input(input) {
                Some(Effect::Quit) => return Ok(false),
                Some(Effect::Open(opening)) => {
                    if let Err(error) = self.open(&opening) {
                        self.pane.state.message = format!("{error:#}");
                    }
                }
                None => {}
            },
        }
        Ok(true)
    }

    fn open(&mut self, opening: &Opening) -> Result<()> {
        let settings = &self.pane.feed.settings;
        let argv = opening.argv(settings)?;
        if let Some(mut popup) = mux::popup(&argv, settings) {
            // A popup blocks its caller, and the pane stays live behind it.
            let wake = self.wake.clone();
            thread::spawn(move || {
                mux::run(&mut popup)
                    .map_err(|error| drop(wake.send(Wake::Message(format!("{error:#}")))))
            });
            return Ok(());
        }
        self.away.store(true, Ordering::SeqCst);
        let ran = self.terminal.lend(|| Command::new(&argv[0]).args(&argv[1..]).status());
        self.away.store(false, Ordering::SeqCst);
        ran??;
        Ok(())
    }
}

/// Stops until the shell continues us. As a pane's own process there is no shell to do that.
fn stop() -> io::Result<()> {
    let leads_session = rustix::process::getsid(None)? == rustix::process::getpid();
    if leads_session { Ok(()) } else { emulate_default_handler(SIGTSTP) }
}

fn hear_signals(wake: Sender<Wake>, look: SyncSender<()>, away: Arc<AtomicBool>) -> Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1])?;
    thread::spawn(move || {
        for signal in &mut signals {
            // The keys that make these signals were meant for the program that has the terminal.
            match (signal, away.load(Ordering::SeqCst)) {
                (SIGUSR1, _) => drop(look.try_send(())),
                (SIGINT | SIGQUIT, true) => {}
                (SIGTSTP, true) => drop(stop()),
                (SIGTSTP, false) => drop(wake.send(Wake::Signal(Request::Suspend))),
                _ => drop(wake.send(Wake::Signal(Request::Quit))),
            }
        }
    });
    Ok(())
}

fn hear_terminal(wake: Sender<Wake>) {
    thread::spawn(move || {
        loop {
            let heard =
                crossterm::event::read().map_or(Some(Request::Quit), |event| request(&event));
            let Some(request) = heard else { continue };
            let (read_on, word) = mpsc::channel();
            if wake.send(Wake::Terminal(request, read_on)).is_err() {
                return;
            }
            // The word is that the other end is dropped.
            let _ = word.recv();
        }
    });
}
