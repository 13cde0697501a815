//! Can the side pane open here?

use std::process::Command;

use super::Check;
use crate::hosts::install::Problem;
use crate::mux;
use crate::settings::Settings;

const SUBJECT: &str = "multiplexer";

pub fn check(settings: &Settings) -> Check {
    let pane = mux::own_pane(settings).unwrap_or_default();
    let (name, ask, oldest, variable): (_, &[&str], _, _) = match pane {
        _ if pane.zellij.is_some() => ("zellij", &["--version"], (0, 43), "ZELLIJ_SESSION_NAME"),
        _ if pane.tmux.is_some() => {
            ("tmux", &["display-message", "-p", "#{version}"], (3, 2), "TMUX")
        }
        _ => {
            let summary = "none here; run skill-audit watch in a terminal of its own";
            return Check::new(SUBJECT, summary);
        }
    };
    let said = match mux::run(Command::new(name).args(ask)) {
        Ok(said) => said,
        Err(error) => {
            let fix = format!("put {name} on PATH; if its session has ended, unset {variable}");
            return Check::new(SUBJECT, name).with([Problem::of(&error, &fix)]);
        }
    };
    let version = said.split_whitespace().next_back().unwrap_or_default();
    let state = if mux::side_pane_is_open(settings) {
        "the side pane is open"
    } else {
        "skill-audit pane opens the side pane"
    };
    let too_old = numbers(version).filter(|found| *found < oldest).map(|_| {
        let cause = format!("the side pane needs {name} {}.{} or later", oldest.0, oldest.1);
        Problem::new(cause, format!("upgrade {name}, or run skill-audit watch in a split"))
    });
    Check::new(SUBJECT, format!("{name} {version}; {state}")).with(too_old)
}

/// From `3.3a`, `next-3.6` or `0.43.1`.
fn numbers(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    numbers.next().zip(numbers.next())
}
