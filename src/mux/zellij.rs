//! The side pane of a zellij tab: the plugin if it is installed, else a command pane.

mod client;
mod desk;
mod opening;
mod processes;
mod setup;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{Placement, Switch};
use crate::error::hinted;
use crate::render::cells::escaped;
use crate::settings::Settings;
use client::PaneId;
use desk::Desks;
use processes::Terminals;

pub(super) use client::popup;
pub use desk::ticket;
pub(super) use processes::is_inside_tmux;
pub use processes::locate;
pub use setup::{install, installed, uninstall};

/// How long zellij gets to do what it was told.
const PATIENCE: Duration = Duration::from_secs(10);

/// The zellij session that this process runs in.
struct Session<'s> {
    settings: &'s Settings,
    /// The terminal that this process runs in.
    own: u32,
    /// Whether this process is that terminal's whole command, as under the key binding.
    by_key: bool,
    terminals: Terminals,
    desks: Desks,
}

impl<'s> Session<'s> {
    fn find(settings: &'s Settings) -> Option<Self> {
        let (name, own) = (settings.var("ZELLIJ_SESSION_NAME")?, settings.var("ZELLIJ_PANE_ID")?);
        let (own, terminals) = (own.parse().ok()?, Terminals::of(name)?);
        let terminal = terminals.get(own)?;
        let by_key = terminal.pid().as_u32() == std::process::id();
        let desks = Desks::of(terminals.server(), processes::variable(terminal, "TMPDIR"));
        Some(Session { settings, own, by_key, terminals, desks })
    }

    fn has_side_pane(&self, pane: PaneId) -> bool {
        !self.desks.beside(pane).is_empty() || self.terminals.command_pane(pane).is_some()
    }

    fn switch(&mut self, switch: Switch, placement: Placement) -> Result<()> {
        let pane = if self.by_key {
            let client = client::focus(PaneId::Terminal(self.own))?.client;
            client::hide_floating_panes()?;
            client::focus_of(client)?
        } else {
            PaneId::Terminal(self.own)
        };
        let _turn = self.desks.take_turn()?;
        self.terminals.refresh();
        match (self.has_side_pane(pane), switch) {
            (true, Switch::Close | Switch::Toggle) => {
                self.terminals.end_command_pane(pane);
                desk::close(&self.desks.beside(pane))
            }
            (false, Switch::Open | Switch::Toggle) => self.open(pane, placement),
            (true, Switch::Open) | (false, Switch::Close) => Ok(()),
        }
    }
}

pub(super) fn is_open(settings: &Settings) -> bool {
    Session::find(settings).is_some_and(|it| it.has_side_pane(PaneId::Terminal(it.own)))
}

pub(super) fn switch(switch: Switch, placement: Placement, settings: &Settings) -> Result<()> {
    let mut session = Session::find(settings).ok_or_else(|| {
        hinted(
            "ZELLIJ_SESSION_NAME and ZELLIJ_PANE_ID name no running zellij terminal",
            "run skill-audit watch in a terminal of its own",
        )
    })?;
    let switched = session.switch(switch, placement);
    if let (true, Err(error)) = (session.by_key, &switched) {
        // This pane closes when we end, and the error with it.
        client::show_floating_panes()?;
        writeln!(io::stdout(), "error: {}\npress Enter", escaped(&format!("{error:#}")))?;
        io::stdin().read_line(&mut String::new()).context("cannot read a key")?;
    }
    switched
}

/// Looks until there is something to see. zellij's client returns before its server has acted.
fn within<T>(patience: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    const SHORTEST: Duration = Duration::from_millis(2);
    const LONGEST: Duration = Duration::from_millis(50);
    let start = Instant::now();
    loop {
        let seen = look();
        if seen.is_some() || start.elapsed() > patience {
            return seen;
        }
        std::thread::sleep((start.elapsed() / 20).clamp(SHORTEST, LONGEST));
    }
}
