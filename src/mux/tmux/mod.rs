//! tmux: opens and closes the side pane of a window, and shows popups.

mod client;
mod clients;
mod closing;
mod layout;
mod side_pane;
mod windows;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;

use super::command::{run, watch_command};
use super::multiplexer::{Location, Multiplexer, Program, SidePane, Switch};
use super::placement::{Placement, Side, Width};
use crate::process;
use crate::settings::Settings;
use crate::store::focus::Focus;
use client::{Listed, MARK, NAME, panes, tmux};
use side_pane::TmuxPane;

pub struct Tmux;

impl Multiplexer for Tmux {
    fn program(&self) -> Program {
        Program {
            name: NAME,
            server_variable: "TMUX",
            pane_variable: "TMUX_PANE",
            version_args: &["display-message", "-p", "#{version}"],
            oldest_version: (3, 3),
        }
    }

    /// `$TMUX` is `SOCKET,PID,SESSION`. The session is left out, as a pane can move to another.
    fn server<'s>(&self, settings: &'s Settings) -> Option<&'s str> {
        Some(settings.var("TMUX")?.rsplit_once(',')?.0)
    }

    fn switch(&self, switch: Switch, placement: Placement, settings: &Settings) -> Result<()> {
        let _lock = self.server(settings).and_then(closing::lock);
        let listed = panes(&[], target(settings))?;
        match (listed.iter().find(|pane| pane.is_side), switch) {
            (Some(side), Switch::Close | Switch::Toggle) => closing::close(side),
            (None, Switch::Open | Switch::Toggle) => {
                open(listed.first().context("tmux lists no pane")?, placement, settings)
            }
            (Some(_), Switch::Open) | (None, Switch::Close) => Ok(()),
        }
    }

    fn is_open(&self, settings: &Settings) -> bool {
        panes(&[], target(settings)).is_ok_and(|panes| panes.iter().any(|pane| pane.is_side))
    }

    /// The argument is the width to keep.
    fn side_pane(&self, width: &str, settings: &Settings) -> Option<Box<dyn SidePane>> {
        let (server, own) = (self.server(settings)?, settings.var("TMUX_PANE")?);
        Some(Box::new(TmuxPane::new(server.into(), own.into(), width.parse().ok()?)))
    }

    /// A popup needs an attached client.
    fn popup(&self, argv: &[String], settings: &Settings) -> Option<Command> {
        let target = target(settings);
        let clients = ["display-message", "-p", "-t", target, "#{session_attached}"];
        let popup = ["display-popup", "-E", "-w", "90%", "-h", "90%", "-t", target, "--"];
        let popup: Vec<&str> = popup.into_iter().chain(argv.iter().map(String::as_str)).collect();
        (run(&mut tmux(&[&clients])).ok()?.trim() != "0").then(|| tmux(&[&popup]))
    }

    /// The side pane itself stands for the pane that was active before it.
    fn describe_pane(&self, server: &str, id: &str, settings: &Settings) -> Result<Option<Focus>> {
        if self.server(settings) != Some(server) {
            return Ok(None);
        }
        let listed = panes(&[], id)?;
        let named = listed.iter().find(|pane| pane.id == id && !pane.is_side);
        Ok(named.or_else(|| listed.iter().find(|pane| pane.last)).map(|pane| pane.focus(server)))
    }

    fn go_to(&self, server: &str, id: &str, settings: &Settings) -> Result<bool> {
        windows::go_to(server, id, self.server(settings) == Some(server))
    }

    fn locate(&self, server: &str, settings: &Settings) -> Result<Vec<Location>> {
        let own = settings.var("TMUX_PANE").filter(|_| self.server(settings) == Some(server));
        windows::locate(server, own)
    }

    /// The tmux plugin creates the file while `@skill-audit-auto-open` is on. Checking for it saves
    /// the hook from starting a process for users who do not want the pane.
    fn session_started(&self, settings: &Settings) -> Result<()> {
        if settings.plugin_dir().join("tmux-auto-open").exists() {
            process::start_own(&["pane", "open", "--auto"]).context("cannot open the side pane")?;
        }
        Ok(())
    }

    /// The tmux plugin creates the file if a format has `#{skill_audit_state}`.
    fn shows_status(&self, settings: &Settings) -> bool {
        self.server(settings).is_some() && settings.plugin_dir().join("tmux-state").exists()
    }

    fn redraw_status(&self, settings: &Settings) -> Result<()> {
        self.server(settings).map_or(Ok(()), clients::redraw_status)
    }

    fn bell_terminals(&self, server: &str, id: &str, _: &Settings) -> Result<Vec<PathBuf>> {
        clients::bell_terminals(server, id)
    }
}

/// Makes `text` show as it is in a tmux format, such as the status line.
pub fn escape_format(text: &str) -> String {
    text.replace('#', "##")
}

/// This process's pane. A key binding has none, and the empty target means the current pane.
fn target(settings: &Settings) -> &str {
    settings.var("TMUX_PANE").unwrap_or("")
}

fn open(beside: &Listed, placement: Placement, settings: &Settings) -> Result<()> {
    let format = "#{@skill-audit-width}\n#{@skill-audit-side}\n#{@skill-audit-auto-open}";
    let options = run(&mut tmux(&[&["display-message", "-p", "-t", &beside.id, format]]))?;
    let option = |index| options.lines().nth(index).filter(|value| !value.is_empty());
    if placement.auto && option(2) != Some("on") {
        return Ok(());
    }
    let width = match (placement.width, option(0)) {
        (None, Some(width)) => {
            width.parse().map_err(|cause| anyhow!("@skill-audit-width: {cause}"))?
        }
        (width, _) => width.unwrap_or(Width::DEFAULT),
    };
    let side = match (placement.side, option(1)) {
        (None, Some(side)) => {
            Side::from_str(side, true).map_err(|_| anyhow!("@skill-audit-side is left or right"))?
        }
        (side, _) => side.unwrap_or(Side::Right),
    };
    let columns = width.columns(beside.window_width).to_string();
    let flags = if side == Side::Left { "-hfdbP" } else { "-hfdP" };
    let split = [
        "split-window",
        flags,
        "-l",
        &columns,
        "-t",
        &beside.id,
        "-c",
        "/",
        "-F",
        "#{pane_id} #{window_layout}",
        "--",
    ];
    // Given as separate arguments, the command runs without the user's shell.
    let watch = watch_command(&format!("{NAME}:{width}"), placement, settings)?;
    let split: Vec<&str> = split.into_iter().chain(watch.iter().map(String::as_str)).collect();
    let opened = run(&mut tmux(&[&split]))?;
    let (id, layout) = opened.trim().split_once(' ').context("tmux names no new pane")?;
    closing::remember_layout(id, beside, layout)?;
    let set = |option, value| ["set-option", "-p", "-t", id, option, value];
    // With synchronize-panes, keys that are typed in the other panes would reach ours too.
    run(&mut tmux(&[
        &set(MARK, "1"),
        &set("remain-on-exit", "off"),
        &set("synchronize-panes", "off"),
    ]))
    .map(drop)
}
