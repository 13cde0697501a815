//! Closes a side pane, and restores the layout of its window.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::client::{Listed, panes, tmux};
use super::layout::Layout;
use crate::mux::command::run;

/// A window option: the side pane's id, and the layouts from before and after it opened.
const OPENING: &str = "@skill-audit-layout";

/// Keeps other processes from opening or closing a side pane until the result is dropped. The lock
/// is on the folder of the server's socket.
pub fn lock(server: &str) -> Option<File> {
    File::open(Path::new(server).parent()?).ok().inspect(|folder| drop(folder.lock()))
}

/// `before` is any pane of the window, as it was listed before the side pane opened.
pub fn remember_layout(side: &str, before: &Listed, layout_after: &str) -> Result<()> {
    let value = format!("{side} {} {layout_after}", before.layout);
    run(&mut tmux(&[&["set-option", "-w", "-t", &before.window, OPENING, &value]])).map(drop)
}

/// `side` is the side pane as it was last listed. It may have been killed since.
pub fn close(side: &Listed) -> Result<()> {
    let opening = run(&mut tmux(&[&["show-options", "-wqv", "-t", &side.window, OPENING]]))?;
    let now = panes(&[], &side.window)?.into_iter().find(|pane| pane.id == side.id);
    if now.is_some() {
        run(&mut tmux(&[&["kill-pane", "-t", &side.id]]))?;
    }
    // Both `pane close` and the side pane's own process get here. The first unsets the option.
    if let [id, before, after] = opening.split_whitespace().collect::<Vec<_>>()[..]
        && id == side.id
    {
        // The window may have closed with the pane.
        restore(now.as_ref().unwrap_or(side), Layout::parse(before).zip(Layout::parse(after)));
    }
    Ok(())
}

fn restore(side: &Listed, opening: Option<(Layout, Layout)>) -> Option<()> {
    let window = &side.window;
    let left = panes(&[&["set-option", "-wu", "-t", window, OPENING]], window).ok()?;
    let (now, last) = (Layout::parse(&left.first()?.layout)?, Layout::parse(&side.layout)?);
    // In any other order, tmux would put the panes in each other's places.
    let in_order = now.panes().eq(left.iter().map(Listed::number));
    let layout = now.restored(side.number(), &last, opening).filter(|_| in_order)?;
    run(&mut tmux(&[&["select-layout", "-t", window, &layout]])).ok().map(drop)
}
