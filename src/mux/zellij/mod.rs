//! zellij: the side pane of a tab is our plugin if that is installed, and else a command pane.

mod client;
mod dumped_layout;
mod plugin_folder;
mod retry;
mod session;
mod setup;
mod tabs;
mod terminals;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::multiplexer::{Location, Multiplexer, Neighbour, Plugin, Program, SidePane, Switch};
use super::placement::Placement;
use crate::error::hinted;
use crate::render::cells::escaped;
use crate::settings::Settings;
use crate::store::focus::Focus;
use client::{NAME, PANE_VARIABLE, PaneId, SESSION_VARIABLE};
use session::Session;
use tabs::Tabs;
use terminals::Terminals;

pub use plugin_folder::WaitFile;

pub struct Zellij;

/// A side pane without the plugin. It follows the one terminal that it was opened beside.
struct CommandPane {
    session: String,
    beside: u32,
    settings: Settings,
    /// The processes that may be that terminal's. It has closed once they have all ended.
    shells: Vec<u32>,
}

impl Multiplexer for Zellij {
    fn program(&self) -> Program {
        Program {
            name: NAME,
            server_variable: SESSION_VARIABLE,
            pane_variable: PANE_VARIABLE,
            version_args: &["--version"],
            oldest_version: (0, 43),
        }
    }

    fn server<'s>(&self, settings: &'s Settings) -> Option<&'s str> {
        settings.var(SESSION_VARIABLE)
    }

    fn switch(&self, switch: Switch, placement: Placement, settings: &Settings) -> Result<()> {
        if placement.auto {
            return Ok(());
        }
        let mut session = Session::find(settings).ok_or_else(|| {
            hinted(
                "ZELLIJ_SESSION_NAME and ZELLIJ_PANE_ID name no running zellij terminal",
                "run skill-audit watch in a terminal of its own",
            )
        })?;
        let switched = session.switch(switch, placement);
        if let (true, Err(error)) = (session.by_key, &switched) {
            // The key binding's pane closes when we exit, so wait until the error has been read.
            client::show_floating_panes(true)?;
            writeln!(io::stdout(), "error: {}\npress Enter", escaped(&format!("{error:#}")))?;
            io::stdin().read_line(&mut String::new()).context("cannot read a key")?;
        }
        switched
    }

    fn is_open(&self, settings: &Settings) -> bool {
        Session::find(settings).is_some_and(|it| it.has_side_pane(PaneId::Terminal(it.own)))
    }

    /// The argument is the id of the terminal to follow.
    fn side_pane(&self, beside: &str, settings: &Settings) -> Option<Box<dyn SidePane>> {
        let (session, beside) = (self.server(settings)?, beside.parse().ok()?);
        let mut terminals = Terminals::of(session, settings)?;
        terminals.note_own(settings.var(PANE_VARIABLE)?.parse().ok()?);
        let shells = terminals.candidates(beside).iter().map(|it| it.pid().as_u32()).collect();
        Some(Box::new(CommandPane {
            session: session.into(),
            beside,
            settings: settings.clone(),
            shells,
        }))
    }

    fn popup(&self, argv: &[String], _: &Settings) -> Option<Command> {
        Some(client::popup(argv))
    }

    fn describe_pane(&self, session: &str, id: &str, settings: &Settings) -> Result<Option<Focus>> {
        Ok(id.parse().ok().and_then(|id| Terminals::of(session, settings)?.describe(id)))
    }

    fn go_to(&self, session: &str, id: &str, settings: &Settings) -> Result<bool> {
        let found = Tabs::of(session, settings).zip(id.parse().ok());
        found.map_or(Ok(false), |(tabs, id)| tabs.go_to(id))
    }

    fn locate(&self, session: &str, settings: &Settings) -> Result<Vec<Location>> {
        Tabs::of(session, settings).map_or(Ok(Vec::new()), |tabs| tabs.locate())
    }

    /// zellij passes on no bell from a tab that is not shown, so its clients are rung directly.
    fn bell_terminals(&self, session: &str, _: &str, settings: &Settings) -> Result<Vec<PathBuf>> {
        let clients = Terminals::of(session, settings).map(|it| it.clients()).unwrap_or_default();
        Ok(clients.into_iter().filter_map(|pid| crate::process::terminal_path(pid).ok()).collect())
    }

    fn plugin(&self) -> Option<Plugin> {
        Some(Plugin {
            about: "The pane as a zellij plugin, with a layout; installed only when named",
            is_installed: |settings| setup::installed(settings).is_some(),
            install: setup::install,
            uninstall: setup::uninstall,
        })
    }
}

impl SidePane for CommandPane {
    fn neighbour(&mut self) -> Option<Neighbour> {
        let focus = Terminals::of(&self.session, &self.settings).and_then(|mut terminals| {
            let now = terminals.candidates(self.beside);
            self.shells.retain(|&pid| now.iter().any(|shell| shell.pid().as_u32() == pid));
            self.shells.first()?;
            terminals.describe(self.beside)
        });
        Some(focus.map_or(Neighbour::Gone, Neighbour::Pane))
    }
}
