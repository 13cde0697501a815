//! Can the side pane open here?

use std::process::Command;

use super::Check;
use crate::hosts::install::Problem;
use crate::mux::{self, Program};
use crate::settings::Settings;

const SUBJECT: &str = "multiplexer";

pub fn check(settings: &Settings) -> Check {
    let Some(mux) = mux::current(settings) else {
        return Check::new(SUBJECT, "none here; run skill-audit watch in a terminal of its own");
    };
    let Program { name, server_variable: variable, version_args, oldest_version: oldest, .. } =
        mux.program();
    let said = match mux::run(Command::new(name).args(version_args)) {
        Ok(said) => said,
        Err(error) => {
            let fix = format!("put {name} on PATH; if its session has ended, unset {variable}");
            return Check::new(SUBJECT, name).with([Problem::of(&error, &fix)]);
        }
    };
    let version = said.split_whitespace().next_back().unwrap_or_default();
    let state = if mux.is_open(settings) {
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
