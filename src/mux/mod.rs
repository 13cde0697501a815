//! tmux and zellij: which pane this is, which has the focus, and opening others.

pub mod tmux;
mod tmux_side;
pub mod zellij;

use std::fmt;
use std::process::{Command, Stdio};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use crate::error::hinted;
use crate::settings::Settings;
use crate::store::catalog::Focus;
use crate::store::state::TerminalPane;

/// Besides our own, the variables that a pane or popup needs from its caller. A multiplexer would
/// give it those of its server.
const PASSED_ON: [&str; 10] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "TZ",
    "NO_COLOR",
    "VISUAL",
    "EDITOR",
    "PAGER",
    "GIT_PAGER",
    "LESS",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    Open,
    Close,
    Toggle,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Edge {
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    Columns(u16),
    Percent(u16),
}

/// Where the side pane goes; what is not given comes from the multiplexer's options or the defaults.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub width: Option<Width>,
    pub edge: Option<Edge>,
    /// Whether a session's start asks for it, not the user.
    pub auto: bool,
}

/// What a side pane sees when it looks at its multiplexer.
#[derive(Debug)]
pub enum Sighting {
    Focus(Focus),
    /// There is nothing left to be beside.
    Alone,
}

/// A `watch` that is a side pane.
pub enum Side {
    Tmux(tmux_side::Side),
    /// Beside this terminal.
    Zellij(TerminalPane),
}

impl Width {
    pub const DEFAULT: Width = Width::Columns(40);

    /// In a window of this width, of which the other panes keep at least ten columns or half.
    fn columns(self, window: u16) -> u16 {
        let wanted = match self {
            Width::Columns(columns) => columns,
            Width::Percent(percent) => (u32::from(window) * u32::from(percent) / 100) as u16,
        };
        wanted.min(window.saturating_sub(11).max(window / 2)).max(1)
    }
}

impl FromStr for Width {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let width = match text.trim().strip_suffix('%') {
            Some(percent) => {
                percent.parse().ok().filter(|p| (1..100).contains(p)).map(Width::Percent)
            }
            None => text.trim().parse().ok().filter(|&columns| columns > 0).map(Width::Columns),
        };
        width.ok_or_else(|| {
            format!("{text:?} is not a number of columns or a percentage such as 25%")
        })
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Width::Columns(columns) => write!(f, "{columns}"),
            Width::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

impl Side {
    pub fn new(tmux: Option<Width>, zellij: Option<&str>, settings: &Settings) -> Option<Self> {
        let own = own_pane(settings)?;
        if let Some(beside) = zellij {
            return Some(Side::Zellij(TerminalPane {
                zellij: Some((own.zellij?.0, beside.into())),
                tmux: None,
            }));
        }
        Some(Side::Tmux(tmux_side::Side::new(own.tmux?, tmux?)))
    }

    /// `None` if the multiplexer does not answer.
    pub fn look(&mut self) -> Option<Sighting> {
        match self {
            Side::Tmux(side) => side.look(),
            Side::Zellij(pane) => {
                let mut focus = Focus { pane: Some(pane.clone()), ..Focus::default() };
                Some(if zellij::locate(&mut focus) {
                    Sighting::Focus(focus)
                } else {
                    Sighting::Alone
                })
            }
        }
    }

    /// Removes what the side pane has set in its multiplexer, when dropped.
    pub fn tidy_on_drop(&self) -> Option<tmux_side::Hooks> {
        if let Side::Tmux(side) = self { Some(side.tidy_on_drop()) } else { None }
    }
}

/// The pane that this process runs in, by its environment.
pub fn own_pane(settings: &Settings) -> Option<TerminalPane> {
    let both = |a: Option<&str>, b: Option<&str>| Some((a?.to_owned(), b?.to_owned()));
    let pane = TerminalPane {
        tmux: both(tmux::server(settings), settings.var("TMUX_PANE")),
        zellij: both(settings.var("ZELLIJ_SESSION_NAME"), settings.var("ZELLIJ_PANE_ID")),
    };
    (pane != TerminalPane::default()).then_some(pane)
}

enum Multiplexer {
    Tmux,
    Zellij,
}

/// The multiplexer that this process runs in; of two, the inner one.
fn innermost(settings: &Settings) -> Option<Multiplexer> {
    match (tmux::server(settings), settings.var("ZELLIJ_SESSION_NAME")) {
        (Some(_), Some(_)) if zellij::is_inside_tmux() => Some(Multiplexer::Zellij),
        (Some(_), _) => Some(Multiplexer::Tmux),
        (None, zellij) => zellij.map(|_| Multiplexer::Zellij),
    }
}

/// Opens or closes the side pane of this window or tab.
pub fn switch(switch: Switch, placement: Placement, settings: &Settings) -> Result<()> {
    match innermost(settings) {
        Some(Multiplexer::Tmux) => tmux::switch(switch, placement, settings),
        Some(Multiplexer::Zellij) if placement.auto => Ok(()),
        Some(Multiplexer::Zellij) => zellij::switch(switch, placement, settings),
        None => Err(hinted(
            "this is not a tmux or zellij pane",
            "run skill-audit watch in a terminal of its own",
        )),
    }
}

/// Whether our side pane is showing beside this process's terminal pane.
pub fn side_pane_is_open(settings: &Settings) -> bool {
    match innermost(settings) {
        Some(Multiplexer::Tmux) => tmux::is_open(settings),
        Some(Multiplexer::Zellij) => zellij::is_open(settings),
        None => false,
    }
}

/// The command that runs `argv` in a popup or floating pane, where one can be shown.
pub fn popup(argv: &[String], settings: &Settings) -> Option<Command> {
    match innermost(settings)? {
        Multiplexer::Tmux => tmux::popup(argv, settings),
        Multiplexer::Zellij => Some(zellij::popup(argv)),
    }
}

/// This program with `args`, carrying the caller's variables to wherever it is run.
pub fn own_command(args: &[&str], settings: &Settings) -> Result<Vec<String>> {
    let program = std::env::current_exe().context("cannot tell where this program is")?;
    // Linux marks the name of a binary that an upgrade has replaced; the new one is there.
    let program = program.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
    let dir = settings.dir.to_string_lossy();
    let own = settings
        .own_vars()
        .map(|(name, value)| (name, if name == "SKILL_AUDIT_DIR" { &dir } else { value }));
    let passed = PASSED_ON.into_iter().filter_map(|name| Some((name, settings.var(name)?)));
    let variables = own.chain(passed).map(|(name, value)| format!("{name}={value}"));
    let args = args.iter().map(|&arg| arg.to_owned());
    Ok(std::iter::once("env".into()).chain(variables).chain([program]).chain(args).collect())
}

/// Runs a multiplexer's client, and returns what it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
