//! Opens the side pane: a command pane first, whose place the plugin then takes.
//!
//! zellij can open a command beside a chosen pane but not a plugin, and a plugin that placed itself
//! would need leave to change anything in the session.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::client::{self, PaneId, TITLE, action, zellij};
use super::processes::{self, SIDE_OPTION};
use super::{PATIENCE, Session, setup, within};
use crate::error::hinted;
use crate::mux::{Edge, Placement, Width, own_command};

/// zellij 0.43 compiles a plugin the first time that it loads it.
const TIME_TO_LOAD: Duration = Duration::from_secs(30);
/// How long the user gets to answer the plugin's request for permissions.
const TIME_TO_ANSWER: Duration = Duration::from_secs(120);

impl Session<'_> {
    /// For `pane`; but zellij only ever splits the pane that has the focus.
    pub(super) fn open(&mut self, pane: PaneId, placement: Placement) -> Result<()> {
        let PaneId::Terminal(beside) = pane else {
            return Err(hinted("the focus is in a plugin", "move it to a terminal first"));
        };
        if !self.by_key {
            client::hide_floating_panes()?;
            if !self.desks.beside(client::focus(pane)?.pane).is_empty() {
                return Ok(());
            }
        }
        let watch = own_command(&["watch", SIDE_OPTION, &beside.to_string()], self.settings)?;
        let split = ["run", "--close-on-exit", "--direction", "right", "--name", TITLE, "--"];
        client::tell(zellij(&split).args(watch))?;
        within(PATIENCE, || {
            self.terminals.refresh();
            self.terminals.command_pane(pane).map(drop)
        });
        let no_room = || hinted("zellij opened no pane", "make the focused pane wider");
        let command_pane = self.terminals.command_pane(pane).ok_or_else(no_room)?;
        let device = processes::device(command_pane)?;
        let half = within(PATIENCE, || columns(&device)).ok_or_else(no_room)?;

        let mut inward = "left";
        if placement.edge == Some(Edge::Left) {
            action(&["move-pane", "left"])?;
            inward = "right";
        }
        // Each half has a frame.
        let wanted = placement.width.unwrap_or(Width::DEFAULT).columns((half + 2) * 2);
        resize(&device, half, wanted, inward)?;

        let Some(wasm) = setup::installed(self.settings) else {
            return action(&["move-focus", inward]);
        };
        let place = PaneId::Terminal(processes::id(command_pane).context("a pane has no id")?);
        let earlier: Vec<u32> = self.desks.all().iter().map(|desk| desk.plugin).collect();
        self.launch_plugin(&wasm, beside)?;
        // A plugin that was refused says so, and when it is closed the command pane is there.
        if self.stack_plugin(place, &earlier)? {
            action(&["move-focus", inward])?;
            self.terminals.end_command_pane(pane);
        }
        Ok(())
    }

    /// Starts the plugin among the hidden floating panes. The other ways to launch one also start
    /// an instance for the short-lived client, and the two then race for the permissions.
    fn launch_plugin(&self, wasm: &Path, beside: u32) -> Result<()> {
        let command = own_command(&[], self.settings)?;
        let [_env, variables @ .., binary] = command.as_slice() else { bail!("no program to run") };
        let own = [format!("binary={binary}"), format!("beside={beside}")];
        let settings: Vec<_> = variables.iter().chain(&own).map(|it| setup::encoded(it)).collect();
        let mut launcher = zellij(&["action", "pipe", "--force-launch-plugin"]);
        launcher.args(["--floating-plugin", "true", "--plugin-title", TITLE]);
        launcher.args(["--plugin", &setup::url(wasm)]);
        launcher.args(["--plugin-configuration", &settings.join(","), "--", "start"]);
        client::tell(&mut launcher).map(drop)
    }

    /// Puts the plugin that is starting over `place`, with the focus, and returns whether it got
    /// its permissions. `earlier` are the plugins that were running before.
    fn stack_plugin(&self, place: PaneId, earlier: &[u32]) -> Result<bool> {
        let new = || self.desks.all().into_iter().find(|desk| !earlier.contains(&desk.plugin));
        let desk = within(TIME_TO_LOAD, new).ok_or_else(|| {
            let cause = "the plugin did not start, so the side pane is a command pane";
            hinted(cause, "run skill-audit install zellij again")
        })?;
        action(&[
            "stack-panes",
            "--",
            &place.to_string(),
            &PaneId::Plugin(desk.plugin).to_string(),
        ])?;
        // One that is closed before it is answered counts as refused.
        let answer = || new().map_or(Some(false), |desk| desk.answer());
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
