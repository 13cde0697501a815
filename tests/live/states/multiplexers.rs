//! `next`, the glyph in tmux's window list, and the bell.

use serde_json::json;

use super::{answer, asking, dialog, held, start};
use crate::rig::{Host, submit};
use crate::support::{BIN, Sandbox, eventually, feed, succeeded};
use crate::tmux::Tmux;
use crate::zellij::session::{self as zellij, Zellij};

const SHELL: [&str; 2] = ["bash", "--norc"];

/// Sends a payload of a session whose host is the shell in `pane`.
fn send(sandbox: &Sandbox, tmux: &Tmux<'_>, pane: &str, event: &str) {
    let payload = sandbox.claude(&pane[1..]).payload(event, json!({"prompt": "Go"}));
    let mut hook = sandbox.command(&["hook", "claude"]);
    hook.envs(tmux.env(pane)).env("CLAUDE_PID", tmux.show(pane, "#{pane_pid}"));
    succeeded(feed(&mut hook, payload.to_string().as_bytes()));
}

/// With no timer, so that only we can have made the status line change.
fn load_plugin(tmux: &Tmux<'_>) {
    let format = "#I[#{skill_audit_state}]";
    for (option, value) in [
        ("@skill-audit-bin", BIN),
        ("status", "on"),
        ("status-interval", "0"),
        ("automatic-rename", "off"),
        ("window-status-format", format),
        ("window-status-current-format", format),
    ] {
        tmux.run(&["set", "-g", option, value]);
    }
    tmux.run(&["run-shell", concat!(env!("CARGO_MANIFEST_DIR"), "/skill-audit.tmux")]);
}

#[test]
fn tmux_shows_each_windows_state_and_its_key_goes_to_the_longest_wait() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::start(&sandbox, 100, 20, &SHELL);
    for command in ["new-window", "split-window", "new-window"] {
        tmux.run(&[&[command][..], &SHELL].concat());
    }
    load_plugin(&tmux);
    let terminal = tmux.attach(100, 20);
    ["%1", "%2", "%3"].into_iter().for_each(|pane| send(&sandbox, &tmux, pane, "UserPromptSubmit"));
    terminal.sees("%0", "0[] 1[●] 2[●]");
    terminal.keys("%0", &["C-b", "A"]);
    terminal.sees("%0", "No agent is waiting.");

    ["%1", "%3"].into_iter().for_each(|pane| send(&sandbox, &tmux, pane, "PermissionRequest"));
    terminal.sees("%0", "0[] 1[◆] 2[◆]");
    for pane in ["%1", "%3"] {
        terminal.keys("%0", &["C-b", "A"]);
        eventually(|| tmux.run(&["list-clients", "-F", "#{pane_id}"]), |it| it == pane);
        send(&sandbox, &tmux, pane, "Stop");
    }
    terminal.sees("%0", "0[] 1[✓] 2[✓]");
}

/// No hook comes here, so this shows that the change is noticed with nothing that polls.
fn the_glyph_follows_a_permission(host: Host) {
    let rig = asking(host);
    rig.script("GO", [held(host)]);
    let tmux = start(&rig, host);
    load_plugin(&tmux);
    let terminal = tmux.attach(100, 40);
    submit(&tmux, "%0", "GO");
    terminal.sees("%0", "0[◆]");
    // By then, the redraws that follow the last hook are over.
    std::thread::sleep(std::time::Duration::from_secs(3));
    answer(&tmux, "%0", dialog(host), "Enter");
    terminal.sees("%0", "0[●]");
    std::fs::remove_file(rig.project.join("hold")).unwrap();
    terminal.sees("%0", "0[✓]");
}

#[test]
fn the_glyph_follows_a_permission_of_claude_code() {
    the_glyph_follows_a_permission(Host::Claude);
}

#[test]
fn the_glyph_follows_a_permission_of_codex() {
    the_glyph_follows_a_permission(Host::Codex);
}

/// Counts the bells that reach a terminal.
fn bells<'t>(terminal: &'t Tmux<'_>) -> impl Fn() -> String + 't {
    terminal.run(&["set-hook", "-g", "alert-bell", "set -ga @bells x"]);
    || terminal.show("%0", "#{n:@bells}")
}

#[test]
fn the_bell_rings_for_another_window_or_tmux_session_but_not_for_a_pane_in_view() {
    let sandbox = Sandbox::new();
    sandbox.write("../.config/skill-audit/config.toml", "notify = 'bell'");
    let tmux = Tmux::start(&sandbox, 100, 20, &SHELL);
    let terminal = tmux.attach(100, 20);
    let bells = bells(&terminal);
    for command in ["new-window", "new-session"] {
        tmux.run(&[&[command, "-d"][..], &SHELL].concat());
    }
    for (pane, count) in [("%0", "0"), ("%1", "1"), ("%2", "2")] {
        ["UserPromptSubmit", "PermissionRequest"]
            .into_iter()
            .for_each(|event| send(&sandbox, &tmux, pane, event));
        let state = sandbox.logs.join(format!("state/sessions/{}.json", &pane[1..]));
        eventually(|| sandbox.read(&state), |it| it.contains("notified"));
        eventually(|| tmux.show(pane, "#{window_bell_flag}"), |flag| flag == "1" || pane == "%0");
        eventually(&bells, |rung| rung == count);
    }
}

#[test]
fn zellij_rings_for_an_agent_in_another_tab_and_its_key_goes_there() {
    let sandbox = zellij::sandbox();
    sandbox.write("../.config/skill-audit/config.toml", "notify = 'bell'");
    let zellij = Zellij::start(&sandbox, zellij::ONE_TERMINAL);
    let bells = bells(&zellij.tmux);
    zellij.enter("export CLAUDE_PID=$$");
    zellij.start_agent("s", &sandbox.project);
    zellij.new_tab(1);
    sandbox.claude("s").send("PermissionRequest", json!({}));
    eventually(&bells, |rung| rung == "1");
    zellij.press("M-w");
    zellij.focuses("terminal_0");
}
