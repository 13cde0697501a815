//! Finds a pane among all the windows and sessions of a tmux server, and goes to it.

use anyhow::Result;

use super::client::{NAME, tmux_at};
use crate::mux::command::run;
use crate::mux::multiplexer::{Location, Sight};
use crate::store::focus::TerminalPane;

/// tmux allows no `:` in a session's name, so the first one ends it.
const FORMAT: &str = "#{pid} #{pane_id} #{window_active_clients} #{pane_active} \
    #{window_zoomed_flag} #{session_name}:#{window_index}:#{window_name}";

/// `own` is this process's pane, if that is in this server.
pub fn locate(server: &str, own: Option<&str>) -> Result<Vec<Location>> {
    let listed = run(&mut tmux_at(server, &[&["list-panes", "-a", "-F", FORMAT]]))?;
    Ok(locations(&listed, server, own))
}

/// A window of another session than that of `own` has the session's name in front: `work/2:api`.
fn locations(listed: &str, server: &str, own: Option<&str>) -> Vec<Location> {
    let panes = listed.lines().filter_map(|line| {
        let fields: Vec<&str> = line.splitn(6, ' ').collect();
        let [pid, id, clients, active, zoomed, place] = fields[..] else { return None };
        let sight = match (clients, active, zoomed) {
            ("0", ..) | (_, "0", "1") => Sight::Hidden,
            (_, "0", _) => Sight::Visible,
            _ => Sight::Focused,
        };
        // A later server at the same socket numbers its panes from 0 again.
        (server.rsplit(',').next() == Some(pid)).then_some((id, sight, place.split_once(':')?))
    });
    let panes: Vec<_> = panes.collect();
    let home = panes.iter().find(|(id, ..)| Some(*id) == own).or(panes.first());
    let locations = panes.iter().map(|&(id, sight, (session, window))| Location {
        pane: TerminalPane::new(NAME, server, id),
        window: match home {
            Some((.., (home, _))) if *home != session => format!("{session}/{window}"),
            _ => window.to_owned(),
        },
        sight,
    });
    locations.collect()
}

pub fn go_to(server: &str, id: &str, is_own_server: bool) -> Result<bool> {
    let pane = TerminalPane::new(NAME, server, id);
    if !locate(server, None).is_ok_and(|all| all.iter().any(|it| it.pane == pane)) {
        return Ok(false);
    }
    let select: [&[&str]; 3] =
        [&["select-window", "-t", id], &["select-pane", "-t", id], &["list-clients"]];
    if run(&mut tmux_at(server, &select))?.is_empty() {
        return Ok(is_own_server);
    }
    run(&mut tmux_at(server, &[&["switch-client", "-Z", "-t", id]])).map(|_| true)
}

#[test]
fn reads_each_panes_window_and_whether_it_is_in_view() {
    let listed = "7 %0 0 1 0 a b:1:old\n7 %1 1 1 0 work:2:api: x\n7 %2 1 0 0 work:2:api: x\n\
        7 %3 2 0 1 work:3:zoomed\n8 %4 1 1 0 work:4:other server\n";
    let found = locations(listed, "/s,7", Some("%2"));
    let found: Vec<_> = found.iter().map(|it| (&*it.window, it.sight)).collect();
    let expected = [
        ("a b/1:old", Sight::Hidden),
        ("2:api: x", Sight::Focused),
        ("2:api: x", Sight::Visible),
        ("3:zoomed", Sight::Hidden),
    ];
    assert_eq!(found, expected);
}
