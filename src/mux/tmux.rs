//! Opens and closes the side pane of a tmux window, and shows popups.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;

use super::{Edge, Placement, Switch, Width, own_command, run};
use crate::host::Host;
use crate::settings::Settings;
use crate::store::catalog::Focus;
use crate::store::state::TerminalPane;

/// The pane option that marks a side pane. It goes with the pane.
const MARK: &str = "@skill-audit-side-pane";

/// One pane of a window.
#[derive(Debug)]
pub(super) struct Listed {
    pub id: String,
    pub is_side: bool,
    pub active: bool,
    /// Whether it was active before the one that is.
    pub last: bool,
    pub width: u16,
    pub window_width: u16,
    pub zoomed: bool,
    command: String,
    dir: String,
}

impl Listed {
    pub fn focus(&self, server: &str) -> Focus {
        Focus {
            pane: Some(TerminalPane { tmux: Some((server.into(), self.id.clone())), zellij: None }),
            dir: Some(self.dir.clone()).filter(|dir| !dir.is_empty()),
            host: Host::named(&self.command),
        }
    }
}

/// The server that this process runs in: `$TMUX` less the session, which a pane can leave.
pub fn server(settings: &Settings) -> Option<&str> {
    Some(settings.var("TMUX")?.rsplit_once(',')?.0)
}

/// tmux with these commands in a row. No argument is taken for a separator.
pub(super) fn tmux(commands: &[&[&str]]) -> Command {
    let mut tmux = Command::new("tmux");
    // Without -u, a client with no UTF-8 locale prints `_` for every other character.
    tmux.arg("-u");
    for (index, command) in commands.iter().enumerate() {
        tmux.args((index > 0).then_some(";"));
        tmux.args(command.iter().map(|arg| {
            arg.strip_suffix(';').map_or((*arg).to_owned(), |rest| format!("{rest}\\;"))
        }));
    }
    tmux
}

/// Runs `first`, then lists the panes of the window that `target` is in.
pub(super) fn panes(first: &[&[&str]], target: &str) -> Result<Vec<Listed>> {
    const END: &str = "<end-of-pane>\n";
    let format = format!(
        "#{{pane_id}} #{{?{MARK},1,0}} #{{pane_active}} #{{pane_last}} #{{pane_width}} #{{window_width}} \
         #{{window_zoomed_flag}} #{{s/ /_/:pane_current_command}} #{{pane_current_path}}{}",
        END.trim_end()
    );
    let listed =
        run(&mut tmux(&[first, &[&["list-panes", "-t", target, "-F", &format]]].concat()))?;
    let pane = |line: &str| {
        let fields: Vec<&str> = line.splitn(9, ' ').collect();
        let [id, side, active, last, width, window_width, zoomed, command, dir] = fields[..] else {
            return None;
        };
        Some(Listed {
            id: id.into(),
            is_side: side == "1",
            active: active == "1",
            last: last == "1",
            width: width.parse().ok()?,
            window_width: window_width.parse().ok()?,
            zoomed: zoomed == "1",
            command: command.into(),
            dir: dir.into(),
        })
    };
    Ok(listed.split(END).filter_map(pane).collect())
}

/// This process's pane; a key binding has none, and means the current one.
fn target(settings: &Settings) -> &str {
    settings.var("TMUX_PANE").unwrap_or("")
}

pub(super) fn is_open(settings: &Settings) -> bool {
    panes(&[], target(settings)).is_ok_and(|panes| panes.iter().any(|pane| pane.is_side))
}

pub(super) fn switch(switch: Switch, placement: Placement, settings: &Settings) -> Result<()> {
    // Two at once would each find no side pane. The lock is on the folder of the server's socket.
    let socket = server(settings).and_then(|server| std::path::Path::new(server).parent());
    let _turn = socket.and_then(|dir| File::open(dir).ok()).inspect(|dir| drop(dir.lock()));
    let listed = panes(&[], target(settings))?;
    match (listed.iter().find(|pane| pane.is_side), switch) {
        (Some(side), Switch::Close | Switch::Toggle) => {
            run(&mut tmux(&[&["kill-pane", "-t", &side.id]])).map(drop)
        }
        (None, Switch::Open | Switch::Toggle) => {
            open(listed.first().context("tmux lists no pane")?, placement, settings)
        }
        (Some(_), Switch::Open) | (None, Switch::Close) => Ok(()),
    }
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
    let edge = match (placement.edge, option(1)) {
        (None, Some(side)) => {
            Edge::from_str(side, true).map_err(|_| anyhow!("@skill-audit-side is left or right"))?
        }
        (edge, _) => edge.unwrap_or(Edge::Right),
    };
    let columns = width.columns(beside.window_width).to_string();
    let flags = if edge == Edge::Left { "-hfdbP" } else { "-hfdP" };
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
        "#{pane_id}",
        "--",
    ];
    // As separate arguments it is run with no shell, whichever the user has.
    let watch = own_command(&["watch", "--tmux-side", &width.to_string()], settings)?;
    let split: Vec<&str> = split.into_iter().chain(watch.iter().map(String::as_str)).collect();
    let id = run(&mut tmux(&[&split]))?;
    let set = |option, value| ["set-option", "-p", "-t", id.trim(), option, value];
    // With synchronize-panes, what the user types to the others would be keys to us.
    run(&mut tmux(&[
        &set(MARK, "1"),
        &set("remain-on-exit", "off"),
        &set("synchronize-panes", "off"),
    ]))
    .map(drop)
}

/// `None` with no client attached to show it.
pub(super) fn popup(argv: &[String], settings: &Settings) -> Option<Command> {
    let target = target(settings);
    let clients =
        run(&mut tmux(&[&["display-message", "-p", "-t", target, "#{session_attached}"]])).ok()?;
    let popup = ["display-popup", "-E", "-w", "90%", "-h", "90%", "-t", target, "--"];
    let popup: Vec<&str> = popup.into_iter().chain(argv.iter().map(String::as_str)).collect();
    (clients.trim() != "0").then(|| tmux(&[&popup]))
}

/// Opens the side pane for a session that starts, without waiting, if the tmux plugin has left
/// word that the user wants it. With no such word, the hook starts no process.
pub fn open_if_wanted(settings: &Settings) -> Result<()> {
    if settings.plugin_dir().join("tmux-auto-open").exists() {
        let mut open = Command::new(std::env::current_exe()?);
        open.args(["pane", "open", "--auto"]).process_group(0);
        open.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        open.spawn().context("cannot open the side pane")?;
    }
    Ok(())
}

/// The pane of this server that `id` names, as a place to look for a session.
pub fn focus_of(id: &str, settings: &Settings) -> Result<Option<Focus>> {
    let server = server(settings).context("this is not a tmux pane")?;
    let listed = panes(&[], id)?;
    let named = listed.iter().find(|pane| pane.id == id && !pane.is_side);
    Ok(named.or_else(|| listed.iter().find(|pane| pane.last)).map(|pane| pane.focus(server)))
}
