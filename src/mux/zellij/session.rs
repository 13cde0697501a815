//! Opens and closes the side pane. It opens as a command pane, whose place the plugin then takes.
//!
//! zellij can open a command beside a chosen pane but not a plugin, and a plugin that placed itself
//! would need permission to change anything in the session.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::client::{self, NAME, PANE_VARIABLE, PaneId, SESSION_VARIABLE, TITLE, action, zellij};
use super::plugin_folder::{self, PluginFolders};
use super::retry::{TIMEOUT, within};
use super::setup;
use super::terminals::{Terminals, is_this_process};
use crate::error::hinted;
use crate::mux::command::{own_command, watch_command};
use crate::mux::multiplexer::Switch;
use crate::mux::placement::{Placement, Side, Width};
use crate::process;
use crate::settings::Settings;

/// zellij 0.43 compiles a plugin the first time that it loads it.
const TIME_TO_LOAD: Duration = Duration::from_secs(30);
/// How long the user gets to answer the plugin's request for permissions.
const TIME_TO_ANSWER: Duration = Duration::from_secs(120);

/// The zellij session that this process runs in.
pub struct Session<'s> {
    settings: &'s Settings,
    /// The terminal that this process runs in.
    pub own: u32,
    /// Whether zellij itself started this process, as the key binding does, and not a shell.
    pub by_key: bool,
    terminals: Terminals,
    plugins: PluginFolders,
}

impl<'s> Session<'s> {
    pub fn find(settings: &'s Settings) -> Option<Self> {
        let (name, own) = (settings.var(SESSION_VARIABLE)?, settings.var(PANE_VARIABLE)?);
        let (own, mut terminals) = (own.parse().ok()?, Terminals::of(name, settings)?);
        terminals.note_own(own);
        terminals.candidates(own).first()?;
        let by_key = terminals.own().is_some_and(is_this_process);
        let plugins = PluginFolders::of(terminals.server, terminals.folder.clone());
        Some(Session { settings, own, by_key, terminals, plugins })
    }

    pub fn has_side_pane(&self, pane: PaneId) -> bool {
        !self.plugins.beside(pane).is_empty() || self.terminals.command_pane(pane).is_some()
    }

    pub fn switch(&mut self, switch: Switch, placement: Placement) -> Result<()> {
        let pane = if self.by_key {
            let client = client::focus(PaneId::Terminal(self.own))?.client;
            client::show_floating_panes(false)?;
            client::focus_of(client)?
        } else {
            PaneId::Terminal(self.own)
        };
        let _lock = self.plugins.lock()?;
        self.terminals.refresh();
        match (self.has_side_pane(pane), switch) {
            (true, Switch::Close | Switch::Toggle) => {
                self.terminals.end_command_pane(pane);
                plugin_folder::close(&self.plugins.beside(pane))
            }
            (false, Switch::Open | Switch::Toggle) => self.open(pane, placement),
            (true, Switch::Open) | (false, Switch::Close) => Ok(()),
        }
    }

    /// The new pane follows `pane`. It appears beside the focused pane, the only one zellij splits.
    fn open(&mut self, pane: PaneId, placement: Placement) -> Result<()> {
        let PaneId::Terminal(beside) = pane else {
            return Err(hinted("the focus is in a plugin", "move it to a terminal first"));
        };
        if !self.by_key {
            client::show_floating_panes(false)?;
            if !self.plugins.beside(client::focus(pane)?.pane).is_empty() {
                return Ok(());
            }
        }
        // Its directory can be asked for only while it has the focus.
        self.terminals.describe(beside);
        let watch = watch_command(&format!("{NAME}:{beside}"), placement, self.settings)?;
        let split = ["run", "--close-on-exit", "--direction", "right", "--name", TITLE, "--"];
        client::run(zellij(&split).args(watch))?;
        within(TIMEOUT, || {
            self.terminals.refresh();
            self.terminals.id(self.terminals.command_pane(pane)?)
        });
        let no_room = || hinted("zellij opened no pane", "make the focused pane wider");
        let command_pane = self.terminals.command_pane(pane).ok_or_else(no_room)?;
        let device = process::terminal(command_pane.pid().as_u32())?;
        let half = within(TIMEOUT, || columns(&device)).ok_or_else(no_room)?;

        let mut inward = "left";
        if placement.side == Some(Side::Left) {
            action(&["move-pane", "left"])?;
            inward = "right";
        }
        // Each half has a frame, which takes two columns.
        let wanted = placement.width.unwrap_or(Width::DEFAULT).columns((half + 2) * 2);
        resize(&device, half, wanted, inward)?;

        let Some(wasm) = setup::installed(self.settings) else {
            return action(&["move-focus", inward]);
        };
        let place = PaneId::Terminal(self.terminals.id(command_pane).context("a pane has no id")?);
        let earlier: Vec<u32> = self.plugins.all().iter().map(|folder| folder.plugin).collect();
        self.launch_plugin(&wasm, beside, placement.all)?;
        // If the user refuses the permissions, the command pane stays, underneath the plugin.
        if self.stack_plugin(place, &earlier)? {
            action(&["move-focus", inward])?;
            self.terminals.end_command_pane(pane);
        }
        Ok(())
    }

    /// Starts the plugin among the hidden floating panes. The other ways to launch one also start
    /// an instance for the short-lived client, and the two then race for the permissions.
    fn launch_plugin(&self, wasm: &Path, beside: u32, all: bool) -> Result<()> {
        let command = own_command(&[], self.settings)?;
        let [_env, variables @ .., binary] = command.as_slice() else { bail!("no program to run") };
        let own = [format!("binary={binary}"), format!("beside={beside}"), format!("all={all}")];
        let settings: Vec<_> = variables.iter().chain(&own).map(|it| setup::encoded(it)).collect();
        let mut launcher = zellij(&["action", "pipe", "--force-launch-plugin"]);
        launcher.args(["--floating-plugin", "true", "--plugin-title", TITLE]);
        launcher.args(["--plugin", &setup::url(wasm)]);
        launcher.args(["--plugin-configuration", &settings.join(","), "--", "start"]);
        client::run(&mut launcher).map(drop)
    }

    /// Puts the plugin that is starting over `place`, with the focus, and returns whether it got
    /// its permissions. `earlier` are the plugins that were running before.
    fn stack_plugin(&self, place: PaneId, earlier: &[u32]) -> Result<bool> {
        let new =
            || self.plugins.all().into_iter().find(|folder| !earlier.contains(&folder.plugin));
        let folder = within(TIME_TO_LOAD, new).ok_or_else(|| {
            let cause = "the plugin did not start, so the side pane is a command pane";
            hinted(cause, "run skill-audit install zellij again")
        })?;
        action(&[
            "stack-panes",
            "--",
            &place.to_string(),
            &PaneId::Plugin(folder.plugin).to_string(),
        ])?;
        // A plugin that is closed before the user answers counts as refused.
        let answer = || new().map_or(Some(false), |folder| folder.has_permissions());
        Ok(within(TIME_TO_ANSWER, answer).unwrap_or(false))
    }
}

/// `None` until zellij has sized the terminal.
fn columns(device: &File) -> Option<u16> {
    rustix::termios::tcgetwinsize(device).ok().map(|size| size.ws_col).filter(|&n| n > 0)
}

/// Moves an edge of the focused pane as near to `wanted` as zellij's steps allow, each a twentieth
/// of the tab.
fn resize(device: &File, mut width: u16, wanted: u16, edge: &str) -> Result<()> {
    const TIME_TO_MOVE: Duration = Duration::from_secs(1);
    let narrow = wanted < width;
    // The pane that was split is at most the whole tab, so no step is smaller than this.
    let mut step = width / 10;
    while (wanted < width) == narrow && width.abs_diff(wanted) > step / 2 {
        action(&["resize", if narrow { "decrease" } else { "increase" }, edge])?;
        let Some(now) = within(TIME_TO_MOVE, || columns(device).filter(|&now| now != width)) else {
            break;
        };
        (step, width) = (width.abs_diff(now), now);
    }
    Ok(())
}
