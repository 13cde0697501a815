//! Each state on the real hosts, and what tmux and zellij make of it.

mod multiplexers;

use serde_json::json;

use crate::rig::*;
use crate::support::{Sandbox, eventually, notify};
use crate::tmux::Tmux;

/// Needs a permission on every host, and runs until the test removes `hold`.
const HELD: &str = "python3 -c 'import os, time\nwhile os.path.exists(\"hold\"): time.sleep(0.05)'";

/// A host in its own interface that asks before it runs [`HELD`].
fn asking(host: Host) -> Rig {
    let mut rig = Rig::new();
    rig.set("OPENCODE_PERMISSION", r#"{"bash": "ask"}"#);
    rig.ok(&["install", host.name()]);
    rig.write("hold", "");
    rig
}

fn start(rig: &Rig, host: Host) -> Tmux<'_> {
    let command = match host {
        Host::Claude => vec!["claude", "--permission-mode", "acceptEdits"],
        _ => tui_command(host),
    };
    let tmux = Tmux::start(rig, 100, 40, &command);
    await_ready(&tmux, "%0", host);
    tmux
}

pub fn held(host: Host) -> Step {
    if host != Host::Codex {
        return shell(HELD);
    }
    let input = json!({
        "cmd": HELD, "login": false, "yield_time_ms": 300_000,
        "sandbox_permissions": "require_escalated", "justification": "May I?",
    });
    tool("exec", json!(format!("text(await tools.exec_command({input}));")))
}

#[track_caller]
fn becomes(sandbox: &Sandbox, state: &str) {
    eventually(|| sandbox.json(&["list", "--json"]), |list| list[0]["state"] == state);
}

/// A host may ignore a key just after it has drawn something, so callers repeat this.
fn press(tmux: &Tmux<'_>, pane: &str, key: &str) -> String {
    tmux.keys(pane, &[key]);
    std::thread::sleep(std::time::Duration::from_millis(700));
    tmux.screen(pane)
}

/// Presses `key` in the dialog that shows `text`.
fn answer(tmux: &Tmux<'_>, pane: &str, text: &str, key: &str) {
    tmux.sees(pane, text);
    eventually(|| press(tmux, pane, key), |screen| !screen.contains(text));
}

fn dialog(host: Host) -> &'static str {
    match host {
        Host::Claude => "Do you want to proceed?",
        Host::Codex => "Yes, proceed",
        _ => "Permission required",
    }
}

pub fn gets_its_permission(rig: &Rig, tmux: &Tmux<'_>, pane: &str, host: Host) {
    becomes(rig, "waiting");
    answer(tmux, pane, dialog(host), "Enter");
    // The command is still running, so no hook has come since the permission.
    becomes(rig, "working");
}

fn goes_through_every_state(host: Host) {
    let rig = asking(host);
    rig.script("GO", [write("a.txt", "x\n"), until("go"), held(host)]);
    rig.script("REFUSED", [held(host)]);
    rig.script("BROKEN", [http_error(400, "bad request")]);
    rig.script("KILLED", [held(host)]);
    let tmux = start(&rig, host);

    submit(&tmux, "%0", "GO");
    becomes(&rig, "working");
    rig.write("go", "");
    gets_its_permission(&rig, &tmux, "%0", host);
    std::fs::remove_file(rig.project.join("hold")).unwrap();
    becomes(&rig, "done");

    submit(&tmux, "%0", "REFUSED");
    becomes(&rig, "waiting");
    answer(&tmux, "%0", dialog(host), "Escape");
    becomes(&rig, "done");

    submit(&tmux, "%0", "BROKEN");
    becomes(&rig, "error");

    submit(&tmux, "%0", "KILLED");
    becomes(&rig, "waiting");
    let pid = rustix::process::Pid::from_raw(tmux.show("%0", "#{pane_pid}").parse().unwrap());
    rustix::process::kill_process(pid.unwrap(), rustix::process::Signal::KILL).unwrap();
    becomes(&rig, "ended");
    assert!(!rig.logs.join("state/failures.log").exists());
}

fn waits_for_a_subagent_and_is_interrupted(host: Host) {
    let rig = asking(host);
    rig.script("GO", [subagent("HELP"), until("never")]);
    rig.script("HELP", [held(host)]);
    let tmux = start(&rig, host);
    submit(&tmux, "%0", "GO");
    gets_its_permission(&rig, &tmux, "%0", host);
    std::fs::remove_file(rig.project.join("hold")).unwrap();
    // Each agent has asked the model twice by the time that the subagent is done.
    eventually(|| rig.requests().len(), |requests| *requests >= 4);
    // opencode takes two presses.
    let interrupt = || press(&tmux, "%0", "Escape") + &rig.ok(&["list"]);
    eventually(interrupt, |seen| seen.contains("~/proj  done\n"));
}

fn waits_for_an_answer(host: Host) {
    let rig = asking(host);
    let options = ["Left", "Right"].map(|label| json!({"label": label, "description": "a way"}));
    let mut question = json!({"question": "Which way?", "header": "Way", "options": options});
    let name = match host {
        Host::Claude => "AskUserQuestion",
        Host::Codex => {
            question["id"] = json!("way");
            "request_user_input"
        }
        _ => "question",
    };
    rig.script("GO", [tool(name, json!({"questions": [question]})), until("never")]);
    let tmux = start(&rig, host);
    if host == Host::Codex {
        // It asks only in Plan mode.
        eventually(|| press(&tmux, "%0", "BTab"), |screen| screen.contains("Plan"));
    }
    submit(&tmux, "%0", "GO");
    becomes(&rig, "waiting");
    answer(&tmux, "%0", "a way", "Enter");
    becomes(&rig, "working");
}

fn notifies_once_of_a_wait_and_once_of_the_end(host: Host) {
    let rig = asking(host);
    notify::set_command(&rig);
    rig.script("GO", [held(host)]);
    let tmux = start(&rig, host);
    submit(&tmux, "%0", "GO");
    eventually(|| rig.read("../told"), |told| told.contains("waits"));
    gets_its_permission(&rig, &tmux, "%0", host);
    std::fs::remove_file(rig.project.join("hold")).unwrap();
    eventually(|| rig.read("../told"), |told| told.contains("is done"));
    let told = notify::told(&rig);
    let states = Vec::from_iter(told.iter().filter_map(|line| line.split('|').next()));
    assert_eq!(states, ["waiting", "done"], "{told:?}");
}

macro_rules! on_each_host {
    ($($scenario:ident),*) => {$(
        mod $scenario {
            use super::Host;

            #[test]
            fn claude() {
                super::$scenario(Host::Claude);
            }

            #[test]
            fn codex() {
                super::$scenario(Host::Codex);
            }

            #[test]
            fn opencode() {
                super::$scenario(Host::Opencode);
            }
        }
    )*};
}

on_each_host!(
    goes_through_every_state,
    waits_for_a_subagent_and_is_interrupted,
    waits_for_an_answer,
    notifies_once_of_a_wait_and_once_of_the_end
);
