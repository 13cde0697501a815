//! Terminal multiplexers: which pane this is, which has the focus, and opening others.
//!
//! Each has a folder that implements [`Multiplexer`], and an entry in [`ALL`].

mod command;
mod multiplexer;
mod placement;
mod tmux;
mod zellij;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::process::{Process, Processes};
use crate::settings::Settings;
use crate::store::focus::{Focus, TerminalPane};

pub use command::{own_command, run};
pub use multiplexer::{Location, Multiplexer, Neighbour, Plugin, Program, SidePane, Sight, Switch};
pub use placement::{Placement, Side, Width};
pub use tmux::escape_format;
pub use zellij::WaitFile;

pub static ALL: &[&dyn Multiplexer] = &[&tmux::Tmux, &zellij::Zellij];

pub fn named(name: &str) -> Option<&'static dyn Multiplexer> {
    ALL.iter().copied().find(|mux| mux.program().name == name)
}

/// The multiplexer that this process runs in. If one runs inside another, the inner one.
pub fn current(settings: &Settings) -> Option<&'static dyn Multiplexer> {
    let around: Vec<_> = ALL.iter().copied().filter(|mux| mux.server(settings).is_some()).collect();
    let running_as = |process: &Process| {
        let name = process.name().to_string_lossy();
        around.iter().copied().find(|mux| name.contains(mux.program().name))
    };
    let nearest = (around.len() > 1).then(|| Processes::list().own_lineage().find_map(running_as));
    nearest.flatten().or(around.first().copied())
}

/// The pane that this process runs in, going by its environment.
pub fn own_pane(settings: &Settings) -> Option<TerminalPane> {
    let panes = ALL.iter().filter_map(|mux| {
        let Program { name, pane_variable, .. } = mux.program();
        Some(TerminalPane::new(name, mux.server(settings)?, settings.var(pane_variable)?))
    });
    panes.reduce(TerminalPane::merged)
}

/// The pane that another process runs in.
pub fn pane_of(pid: u32) -> Option<TerminalPane> {
    own_pane(&Settings::from_environment(crate::process::environment(pid)?))
}

/// For the value of `watch --side-pane`.
pub fn side_pane(option: &str, settings: &Settings) -> Option<Box<dyn SidePane>> {
    let (name, argument) = option.split_once(':')?;
    named(name)?.side_pane(argument, settings)
}

/// Asks the multiplexer for the directory and the agent of a pane.
pub fn describe(pane: &TerminalPane, settings: &Settings) -> Option<Focus> {
    pane.ids()
        .find_map(|(name, server, id)| named(name)?.describe_pane(server, id, settings).ok()?)
}

/// [`describe`], for the id of a pane in the current multiplexer.
pub fn describe_id(id: &str, settings: &Settings) -> Result<Option<Focus>> {
    let mux = current(settings).with_context(not_in_one)?;
    mux.describe_pane(mux.server(settings).unwrap_or_default(), id, settings)
}

/// Moves the user to a pane, in each multiplexer that it is in. Returns `false` if none has such a
/// pane and a terminal to show it.
pub fn go_to(pane: &TerminalPane, settings: &Settings) -> Result<bool> {
    let went =
        pane.ids().filter_map(|(name, server, id)| Some(named(name)?.go_to(server, id, settings)));
    let went: Vec<_> = went.collect();
    // An outer multiplexer may have ended since the inner one started.
    went.into_iter().max_by_key(|went| matches!(went, Ok(true))).unwrap_or(Ok(false))
}

/// Where the panes of these panes' servers are. A server that does not answer is left out.
pub fn locate<'p>(
    panes: impl IntoIterator<Item = &'p TerminalPane>,
    settings: &Settings,
) -> Vec<Location> {
    let ids = panes.into_iter().flat_map(TerminalPane::ids);
    let servers: BTreeSet<_> = ids.map(|(name, server, _)| (name, server)).collect();
    let locate = |(name, server)| named(name)?.locate(server, settings).ok();
    servers.into_iter().filter_map(locate).flatten().collect()
}

/// Whether a pane is on the screen of an attached terminal; `false` if that cannot be told.
pub fn is_in_view(pane: &TerminalPane, settings: &Settings) -> bool {
    let located = locate([pane], settings);
    let shown = located.iter().filter(|it| it.pane.is(pane) && it.sight != Sight::Hidden);
    shown.count() == pane.ids().count().max(1)
}

/// The panes with these ids in the current multiplexer.
pub fn panes_here(ids: &[String], settings: &Settings) -> Result<Vec<TerminalPane>> {
    let mux = current(settings).with_context(not_in_one)?;
    let (name, server) = (mux.program().name, mux.server(settings).unwrap_or_default());
    Ok(ids.iter().map(|id| TerminalPane::new(name, server, id)).collect())
}

pub fn not_in_one() -> String {
    let names: Vec<_> = ALL.iter().map(|mux| mux.program().name).collect();
    format!("this is not a {} pane", names.join(" or "))
}

/// Tells the multiplexers that an agent has started in `pane`.
pub fn session_started(pane: &TerminalPane, settings: &Settings) -> Result<()> {
    pane.ids()
        .filter_map(|(name, ..)| named(name))
        .try_for_each(|mux| mux.session_started(settings))
}

/// See [`Multiplexer::shows_status`].
pub fn shows_status(settings: &Settings) -> bool {
    ALL.iter().any(|mux| mux.shows_status(settings))
}

pub fn redraw_status(settings: &Settings) {
    for mux in ALL.iter().filter(|mux| mux.shows_status(settings)) {
        // The server may have ended.
        let _ = mux.redraw_status(settings);
    }
}

/// See [`Multiplexer::bell_terminals`].
pub fn bell_terminals(pane: &TerminalPane, settings: &Settings) -> Vec<PathBuf> {
    let of = |(name, server, id)| named(name)?.bell_terminals(server, id, settings).ok();
    // Where one multiplexer runs in another, ringing in both would ring twice.
    pane.ids().filter_map(of).find(|terminals| !terminals.is_empty()).unwrap_or_default()
}

/// The multiplexers that have something to install, by name.
pub fn plugins() -> impl Iterator<Item = (&'static str, Plugin)> {
    ALL.iter().filter_map(|mux| Some((mux.program().name, mux.plugin()?)))
}
