//! `cargo bench [-- AREA..]`: prints each figure beside its floor, measured in the same run.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

#[path = "../../tests/live/history/browser.rs"]
mod browser;
#[allow(unused_imports)]
#[path = "../../tests/live/rig/mod.rs"]
mod rig;
#[path = "../../tests/support/mod.rs"]
mod support;
#[path = "../../tests/support/tmux.rs"]
mod tmux;

mod commits;
mod dashboard;
mod evidence;
mod growth;
mod guard;
mod handoff;
mod history;
mod host;
mod logs;
mod measure;
mod other_hosts;
mod pane;
mod record;
mod shell;
mod sweep;
mod zellij;

fn main() {
    let areas: [(&str, fn()); _] = [
        ("hook", record::hook),
        ("rules", record::many_rules),
        ("evidence", evidence::run),
        ("host", host::run),
        ("other-hosts", other_hosts::run),
        ("viewers", record::viewers),
        ("watch", pane::watch),
        ("board", pane::board),
        ("million", pane::million),
        ("focus", pane::focus),
        ("next", pane::next),
        ("zellij", zellij::run),
        ("shell", shell::run),
        ("history", history::run),
        ("dashboard", dashboard::run),
        ("guard", guard::run),
        ("handoff", handoff::run),
        ("commits", commits::run),
        ("growth", growth::run),
        ("sweep", sweep::run),
    ];
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    measure::read_binary_from_disk();
    measure::heading();
    for (name, run) in areas {
        if wanted.is_empty() || wanted.iter().any(|area| area == name) {
            run();
        }
    }
}
