//! The terminals that are attached to a tmux server: their status lines and their bells.

use std::path::PathBuf;

use anyhow::Result;

use super::client::tmux_at;
use crate::mux::command::run;

/// Makes every status line run its commands again.
pub fn redraw_status(server: &str) -> Result<()> {
    let names = run(&mut tmux_at(server, &[&["list-clients", "-F", "#{client_name}"]]))?;
    names.lines().try_for_each(|name| {
        run(&mut tmux_at(server, &[&["refresh-client", "-S", "-t", name]])).map(drop)
    })
}

/// A bell in the pane marks its window. But tmux passes it on only to the terminals that show a
/// session with that pane, so the others are rung directly.
pub fn bell_terminals(server: &str, id: &str) -> Result<Vec<PathBuf>> {
    let list = ["list-clients", "-F", "#{client_tty} #{W:#{P:#{pane_id} }}"];
    let own = ["display-message", "-p", "-t", id, "#{pane_tty} -"];
    let listed = run(&mut tmux_at(server, &[&own, &list]))?;
    let others = listed.lines().filter(|line| line.split(' ').all(|pane| pane != id));
    Ok(others.filter_map(|line| Some(line.split_once(' ')?.0.into())).collect())
}
