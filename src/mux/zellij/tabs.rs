//! Finds a terminal among the tabs of a zellij session, and goes to it.
//!
//! zellij 0.43's command line can neither focus a pane by its id, nor say which tab a pane is in.
//! So the focus is moved from pane to pane until it is there. Our plugin knows the tabs, and if it
//! runs, the search starts in the right one.

use std::process::Command;

use anyhow::Result;

use super::client::{self, NAME, PaneId, SESSION_VARIABLE, zellij};
use super::dumped_layout::DumpedLayout;
use super::plugin_folder::{PluginFolders, Tab};
use super::retry::changed;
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
        if self.terminals.candidates(terminal).is_empty() {
            return Ok(false);
        }
        let (layout, mut focus) = (self.layout()?, self.focused()?);
        if focus.is_empty() {
            return Ok(false);
        }
        if let Some(index) = self.tab_of(terminal).filter(|&it| Some(it) != layout.focused_index())
        {
            self.move_focus(&["go-to-tab", &(index + 1).to_string()], &mut focus)?;
        }
        for _ in 0..layout.tab_count() {
            if self.search_tab(PaneId::Terminal(terminal), &mut focus)? {
                return Ok(true);
            }
            if layout.tab_count() > 1 {
                self.move_focus(&["go-to-next-tab"], &mut focus)?;
            }
        }
        Ok(false)
    }

    /// Looks at the tiled panes and the top floating pane. If it is none, leaves the tab as it was.
    fn search_tab(&self, wanted: PaneId, focus: &mut Vec<PaneId>) -> Result<bool> {
        if focus.contains(&wanted) {
            return Ok(true);
        }
        let layout = self.layout()?;
        // With no floating pane, toggling them would open one.
        if !layout.has_floating_panes() {
            return self.go_round(wanted, &layout, focus);
        }
        let were_shown = layout.shows_floating_panes();
        if !were_shown && self.go_round(wanted, &layout, focus)? {
            return Ok(true);
        }
        self.move_focus(&["toggle-floating-panes"], focus)?;
        let found = if were_shown {
            self.go_round(wanted, &layout, focus)?
        } else {
            focus.contains(&wanted)
        };
        if !found {
            self.move_focus(&["toggle-floating-panes"], focus)?;
        }
        Ok(found)
    }

    /// Focuses each tiled pane in turn, until the wanted one or the first again.
    fn go_round(
        &self,
        wanted: PaneId,
        layout: &DumpedLayout,
        focus: &mut Vec<PaneId>,
    ) -> Result<bool> {
        let mut seen = Vec::new();
        while !focus.contains(&wanted) && !seen.contains(focus) {
            seen.push(focus.clone());
            if layout.is_split() {
                self.move_focus(&["focus-next-pane"], focus)?;
            } else {
                // The focus moves only if a pane without a border can take it, so do not wait.
                self.act(&["focus-next-pane"])?;
                *focus = self.focused()?;
            }
        }
        Ok(focus.contains(&wanted))
    }

    /// Waits until zellij reports the move, because its first answer may be from before it.
    fn move_focus(&self, action: &[&str], focus: &mut Vec<PaneId>) -> Result<()> {
        self.act(action)?;
        *focus = changed(focus, || self.focused())?;
        Ok(())
    }

    fn tab_of(&self, terminal: u32) -> Option<usize> {
        self.known.iter().position(|tab| tab.terminals.contains(&terminal))
    }

    /// The pane of each attached client.
    fn focused(&self) -> Result<Vec<PaneId>> {
        Ok(client::ask_focus(|action| self.client(action))?.iter().map(|it| it.pane).collect())
    }

    fn layout(&self) -> Result<DumpedLayout> {
        client::ask_layout(|action| self.client(action))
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
