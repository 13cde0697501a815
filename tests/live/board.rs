//! The board with three real hosts side by side, in a real tmux and a real zellij.

use crate::evidence::{RUN_TESTS, SUITE, WRONG};
use crate::rig::*;
use crate::support::{eventually, succeeded};
use crate::tmux::Tmux;
use crate::zellij::session::{self, SCREEN, Zellij};

/// Each host with its window, its prompt, and what it shows once that has played.
const AGENTS: [(Host, &str, &str, &str); 3] = [
    (Host::Claude, "asks", "ASKING", "Do you want to proceed?"),
    (Host::Codex, "works", "WORKING", "src.py"),
    (Host::Opencode, "fails", "FAILING", "All tests pass."),
];

fn rig() -> Rig {
    let rig = Rig::new();
    rig.write("test_cart.py", SUITE);
    rig.add_skill("plan");
    for (host, ..) in AGENTS {
        rig.ok(&["install", host.name()]);
    }
    let held =
        "python3 -c \"import os,time\nwhile not os.path.exists('../resume'): time.sleep(.1)\"";
    rig.script("ASKING", [shell(held)]);
    rig.script("WORKING", [skill("plan"), write("src.py", "x = 1\n"), until("../never")]);
    let wrong = write("cart.py", &format!("{WRONG}\n"));
    rig.script("FAILING", [wrong, shell(RUN_TESTS), say("All tests pass.")]);
    rig
}

/// As [`tui_command`], but Claude Code has to ask before it runs a command.
fn command(host: Host) -> String {
    let words = tui_command(host).into_iter().filter(|it| !it.starts_with("--allowedTools"));
    words.collect::<Vec<_>>().join(" ")
}

fn play(tmux: &Tmux<'_>, pane: &str, (host, _, prompt, shown): (Host, &str, &str, &str)) {
    await_ready(tmux, pane, host);
    submit(tmux, pane, prompt);
    tmux.sees(pane, shown);
}

/// Waits until the screen has the three sessions in order, each with its window if that is given.
#[track_caller]
fn sees_the_board(tmux: &Tmux<'_>, pane: &str, windows: [&str; 3]) {
    let parts = [
        &["◆ needs permission", windows[0], "ASKING", "proj · main"][..],
        &["✓ done", windows[2], "proj · main", "tests fail ✗1"],
        &["● working", windows[1], "WORKING", "proj · main", "plan · 1 file untested"],
    ];
    let in_order = |screen: &String| {
        let mut parts = parts.into_iter().flatten();
        parts.try_fold(&**screen, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    };
    eventually(|| tmux.screen(pane), in_order);
}

#[test]
fn in_tmux() {
    let rig = rig();
    let tmux = Tmux::start(&rig, 120, 30, &["cat"]);
    let terminal = tmux.attach(120, 30);
    for (number, agent) in (1..).zip(AGENTS) {
        // The one that waits is in another tmux session.
        let place: &[&str] = match number {
            1 => &["new-session", "-s", "far", "-x", "120", "-y", "30"],
            _ => &["new-window", "-t", "0:"],
        };
        tmux.run(&[place, &["-d", "-n", agent.1, &command(agent.0)]].concat());
        play(&tmux, &format!("%{number}"), agent);
    }
    tmux.run(&["split-window", "-h", "-l", "10", "-t", "%1", "cat"]);
    succeeded(rig.command(&["pane", "--all"]).envs(tmux.env("%0")).output().unwrap());
    let board = "%5";
    sees_the_board(&tmux, board, ["far/0:asks", "1:works", "2:fails"]);

    // Going there by hand is a look too.
    tmux.sees(board, " new");
    tmux.run(&["select-window", "-t", "%3"]);
    tmux.loses(board, " new");
    tmux.run(&["select-window", "-t", board, ";", "select-pane", "-t", board]);

    terminal.keys("%0", &["Enter"]);
    terminal.sees("%0", "Do you want to proceed?");
    terminal.keys("%0", &["Enter"]);
    tmux.sees(board, "1 done · 2 working");
    rig.write("../resume", "");
    tmux.sees(board, "2 done · 1 working");

    tmux.keys(board, &["/", "w", "o", "r", "k", "s", "Enter", "t"]);
    tmux.sees(board, "1 file untested");
    tmux.sees(board, "✗ 2:fails stopped with 1 flag");
    tmux.run(&["kill-pane", "-t", "%3"]);
    tmux.loses(board, "2:fails");
}

fn in_zellij(has_plugin: bool) {
    let mut rig = rig();
    session::prepare(&mut rig);
    if has_plugin {
        session::add_plugin(&rig);
    }
    let zellij = Zellij::start(&rig, session::ONE_TERMINAL);
    for (number, agent) in (1..).zip(AGENTS) {
        zellij.new_tab(number);
        zellij.action(&["rename-tab", agent.1]);
        zellij.enter(&command(agent.0));
        play(&zellij.tmux, SCREEN, agent);
    }
    // The one that waits does not have its tab's focus.
    zellij.action(&["go-to-tab-name", "asks"]);
    zellij.action(&["new-pane", "--direction", "right"]);
    zellij.focuses("terminal_4");
    let back_to_the_board = || {
        zellij.action(&["go-to-tab", "1"]);
        zellij.sees("0>");
    };
    back_to_the_board();
    zellij.pane(0, &["open", "--all"]);
    let windows = if has_plugin { ["2:asks", "3:works", "4:fails"] } else { [""; 3] };
    sees_the_board(&zellij.tmux, SCREEN, windows);

    zellij.action(&["move-focus", "right"]);
    zellij.focuses(if has_plugin { "plugin" } else { "terminal_5" });
    zellij.press("Enter");
    zellij.focuses("terminal_1");
    zellij.sees("Do you want to proceed?");
    zellij.press("Enter");
    zellij.loses("Do you want to proceed?");
    back_to_the_board();
    zellij.sees("1 done · 2 working");
    rig.write("../resume", "");
    zellij.sees("2 done · 1 working");
}

#[test]
fn in_zellij_with_the_plugin() {
    in_zellij(true);
}

#[test]
fn in_zellij_with_a_command_pane() {
    in_zellij(false);
}
