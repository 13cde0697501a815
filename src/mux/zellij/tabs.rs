//! Finds a terminal among the tabs of a zellij session, and goes to it.
//!
//! zellij 0.43's command line can neither focus a pane by its id, nor say which tab a pane is in.
//! So the focus is moved from pane to pane until it is there. Our plugin knows the tabs, and if it
//! runs, the search starts in the right one.

use std::process::Command;

use anyhow::Result;

use super::client::{self, NAME, PaneId, SESSION_VARIABLE, zellij};
use super::plugin_folder::{PluginFolders, Tab};
use super::terminals::Terminals;
use crate::mux::multiplexer::{Location, Sight};
use crate::settings::Settings;
use crate::store::focus::TerminalPane;

pub struct Tabs<'s> {
    session: &'s str,
    is_own: bool,
    terminals: Terminals,
    /// In order; empty without the plugin.
    known: Vec<Tab>,
}

impl<'s> Tabs<'s> {
    /// `None` if no such session runs.
    pub fn of(session: &'s str, settings: &Settings) -> Option<Self> {
        let terminals = Terminals::of(session, settings)?;
        let known = PluginFolders::of(terminals.server, terminals.folder.clone()).tabs();
        Some(Tabs {
            session,
            is_own: settings.var(SESSION_VARIABLE) == Some(session),
            terminals,
            known,
        })
    }

    pub fn locate(&self) -> Result<Vec<Location>> {
        let focused = self.focused()?;
        let has_focus = |id: &u32| focused.contains(&PaneId::Terminal(*id));
        let location = |id: &u32, window: &str, is_shown| Location {
            pane: TerminalPane::new(NAME, self.session, &id.to_string()),
            window: window.to_owned(),
            sight: match (has_focus(id), is_shown) {
                (true, _) => Sight::Focused,
                (false, true) => Sight::Visible,
                (false, false) => Sight::Hidden,
            },
        };
        let mut all = Vec::new();
        for tab in &self.known {
            let is_shown = tab.terminals.iter().any(has_focus);
            all.extend(tab.terminals.iter().map(|id| location(id, &tab.name, is_shown)));
        }
        all.extend(focused.iter().filter_map(|pane| match pane {
            PaneId::Terminal(id) if self.tab_of(*id).is_none() => Some(location(id, "", true)),
            _ => None,
        }));
        Ok(all)
    }

    pub fn go_to(&self, terminal: u32) -> Result<bool> {
        if self.terminals.candidates(terminal).is_empty() || self.focused()?.is_empty() {
            return Ok(false);
        }
        if let Some(index) = self.tab_of(terminal) {
            self.act(&["go-to-tab", &(index + 1).to_string()])?;
        }
        for _ in self.ask("query-tab-names")?.lines() {
            if self.search_tab(PaneId::Terminal(terminal))? {
                return Ok(true);
            }
            self.act(&["go-to-next-tab"])?;
        }
        Ok(false)
    }

    /// Looks at the tiled panes and the top floating pane. If it is none, leaves the tab as it was.
    fn search_tab(&self, wanted: PaneId) -> Result<bool> {
        if self.focused()?.contains(&wanted) {
            return Ok(true);
        }
        let layout = self.ask("dump-layout")?;
        // With no floating pane, toggling them would open one.
        if !client::has_floating_panes(&layout) {
            return self.go_round(wanted);
        }
        let were_shown = client::shows_floating_panes(&layout);
        if !were_shown && self.go_round(wanted)? {
            return Ok(true);
        }
        self.act(&["toggle-floating-panes"])?;
        let found =
            if were_shown { self.go_round(wanted)? } else { self.focused()?.contains(&wanted) };
        if !found {
            self.act(&["toggle-floating-panes"])?;
        }
        Ok(found)
    }

    /// Focuses each tiled pane in turn, until the wanted one or the first again.
    fn go_round(&self, wanted: PaneId) -> Result<bool> {
        let mut seen = Vec::new();
        loop {
            let focused = self.focused()?;
            if focused.contains(&wanted) || seen.contains(&focused) {
                return Ok(focused.contains(&wanted));
            }
            seen.push(focused);
            self.act(&["focus-next-pane"])?;
        }
    }

    fn tab_of(&self, terminal: u32) -> Option<usize> {
        self.known.iter().position(|tab| tab.terminals.contains(&terminal))
    }

    /// The pane of each attached client.
    fn focused(&self) -> Result<Vec<PaneId>> {
        Ok(client::clients(&self.ask("list-clients")?).iter().map(|it| it.pane).collect())
    }

    fn ask(&self, question: &str) -> Result<String> {
        client::ask_by(&mut self.client(&[question]), question)
    }

    fn act(&self, action: &[&str]) -> Result<()> {
        client::run(&mut self.client(action)).map(drop)
    }

    /// Our own session is not named, because it may have been renamed since we started.
    fn client(&self, action: &[&str]) -> Command {
        let mut client = zellij(&[]);
        client.args((!self.is_own).then(|| format!("--session={}", self.session)));
        client.arg("action").args(action);
        client
    }
}
