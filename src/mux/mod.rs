//! tmux and zellij: which pane this is, which has the focus, and opening others.

use crate::settings::Settings;
use crate::store::state::TerminalPane;

/// The pane that this process runs in, by its environment.
pub fn own_pane(settings: &Settings) -> Option<TerminalPane> {
    let both = |a: Option<&str>, b: Option<&str>| Some((a?.to_owned(), b?.to_owned()));
    // `$TMUX` is the socket, the server's pid and the session, which a pane can leave.
    let server = settings.var("TMUX").and_then(|tmux| Some(tmux.rsplit_once(',')?.0));
    let pane = TerminalPane {
        tmux: both(server, settings.var("TMUX_PANE")),
        zellij: both(settings.var("ZELLIJ_SESSION_NAME"), settings.var("ZELLIJ_PANE_ID")),
    };
    (pane != TerminalPane::default()).then_some(pane)
}

/// Whether our side pane is showing beside this process's terminal pane.
pub fn side_pane_is_open(_settings: &Settings) -> bool {
    false
}
