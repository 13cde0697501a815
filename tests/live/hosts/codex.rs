//! The real Codex: trust, its daemon, patches and the report.

mod commands;
mod context;
mod server;
mod setup;

use std::path::Path;

use super::{outlives_the_binary, traces};
use crate::rig::*;
use crate::support::{BIN, eventually, succeeded, text};
use crate::tmux::Tmux;

/// Stops the daemon that a test's Codex started in its own home.
struct Daemon<'r>(&'r Rig);

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        let _ = self.0.program("codex").args(["app-server", "daemon", "stop"]).output();
    }
}

#[test]
fn hooks_run_once_the_user_trusts_them_and_find_their_pane_under_the_daemon() {
    let rig = Rig::new();
    let config = rig.read("../.codex/config.toml");
    rig.write("../.codex/config.toml", config.replace("daemon_auto_start = false\n", ""));
    // Its updater would outlive `daemon stop`.
    let no_updater = r#"{"updater": {"autoUpdateEnabled": false}}"#;
    rig.write("../.codex/app-server-daemon/settings.json", no_updater);
    let step = "trust the skill-audit hooks";
    assert!(rig.ok(&["install", "codex"]).contains(step));
    assert!(rig.fails(1, &["doctor"]).contains(step));
    assert!(!rig.read("../.codex/config.toml").contains("trusted_hash"));

    let daemon = Daemon(&rig);
    let tmux = Tmux::start(&rig, 120, 40, &["env", "codex"]);
    tmux.sees("%0", "Trust all");
    // Codex drops keys that come just after it has drawn the question, so each key depends on
    // what is selected.
    let trust = || {
        let screen = tmux.screen("%0");
        if screen.contains("› 1. Review hooks") {
            tmux.keys("%0", &["2"]);
        } else if screen.contains("› 2. Trust all") {
            tmux.keys("%0", &["Enter"]);
        }
        rig.read("../.codex/config.toml")
    };
    eventually(trust, |config| config.contains("trusted_hash"));
    tmux.sees("%0", "Ask Codex");
    rig.script("GO", [write("a.txt", "x\n"), say("All finished.")]);
    submit(&tmux, "%0", "GO");
    tmux.sees("%0", "All finished.");
    let session = rig.session();
    assert_eq!(rig.story(&session), ["-: a.txt"]);
    let presence = |session: &str| {
        let state = rig.read(rig.logs.join(format!("state/sessions/{session}.json")));
        serde_json::from_str::<serde_json::Value>(&state).unwrap()["presence"].take()
    };
    assert_eq!(presence(&session)["pane"]["tmux"][1], "%0");

    let asked = rig.requests().len();
    submit(&tmux, "%0", "$skill-audit ");
    tmux.sees("%0", "no skill active");
    assert_eq!(rig.requests().len(), asked);

    // The daemon's environment names the first pane. A second Codex in the same folder cannot be
    // told from the first, but one that is alone there can.
    tmux.run(&["new-window", "env", "codex"]);
    await_ready(&tmux, "%1", Host::Codex);
    rig.script("SECOND", [write("b.txt", "x\n"), say("Second finished.")]);
    submit(&tmux, "%1", "SECOND");
    tmux.sees("%1", "Second finished.");
    let second = rig.session();
    assert!(second != session && presence(&second)["pane"].is_null());
    tmux.run(&["kill-pane", "-t", "%0"]);
    eventually(|| rig.json(&["list", "--json"]), |list| list[1]["state"] == "ended");
    rig.write("hold", "");
    rig.script("ASKS", [crate::states::held(Host::Codex)]);
    submit(&tmux, "%1", "ASKS");
    crate::states::gets_its_permission(&rig, &tmux, "%1", Host::Codex);
    assert_eq!(presence(&second)["pane"]["tmux"][1], "%1");
    std::fs::remove_file(rig.project.join("hold")).unwrap();
    drop((tmux, daemon));

    // The definitions are the same, so they stay trusted.
    assert!(!rig.ok(&["install", "codex"]).contains(step));
    assert!(rig.ok(&["doctor"]).contains("installed, trusted, runs this binary"));
    rig.ok(&["uninstall", "codex"]);
    assert_eq!(traces(&rig), "");
}

#[test]
fn without_the_daemon_a_session_has_its_pane_and_shows_a_notice() {
    let rig = Rig::new();
    rig.ok(&["install", "codex"]);
    let tmux = rig.tui(Host::Codex, 120, 40);
    rig.script("GO", [write("a.txt", "x\n"), say("All finished.")]);
    rig.write(".skill-audit.toml", "mistake");
    submit(&tmux, "%0", "GO");
    tmux.sees("%0", "All finished.");
    tmux.sees("%0", ".skill-audit.toml: line 1");
    super::assert_runs_in_first_pane(&rig, &tmux);
}

#[test]
fn each_path_of_a_patch_is_recorded_and_what_a_failed_one_applied() {
    let rig = Rig::new();
    rig.ok(&["install", "codex"]);
    ["from.txt", "gone.txt", "file"].iter().for_each(|name| drop(rig.write(name, "x\n")));
    let steps = [
        patch(
            "*** Delete File: gone.txt\n*** Update File: from.txt\n*** Move to: to.txt\n@@\n-x\n+y\n",
        ),
        patch("*** Add File: first.txt\n+x\n*** Add File: file/below.txt\n+x\n"),
        shell(
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: inner.txt\n+x\n*** End Patch\nEOF",
        ),
    ];
    rig.script("GO", steps);
    succeeded(rig.headless(Host::Codex, "GO").args(["-m", "gpt-5.5"]).output().unwrap());
    let session = rig.session();
    assert_eq!(rig.story(&session), ["-: gone.txt from.txt to.txt first.txt inner.txt"]);
    let state = rig.read(rig.logs.join(format!("state/sessions/{session}.json")));
    assert!(state.contains(r#""unattended":true"#), "{state}");
}

#[test]
fn the_repository_is_a_marketplace_whose_skill_reports_on_the_session() {
    let mut rig = Rig::new();
    let bin = text(Path::new(BIN).parent().unwrap());
    rig.set("PATH", &format!("{bin}:{}", std::env::var("PATH").unwrap()));
    let add = ["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")];
    for args in [&add[..], &["plugin", "add", "skill-audit@skill-audit"]] {
        succeeded(rig.program("codex").args(args).output().unwrap());
    }
    rig.script("GO", [write("a.txt", "x\n"), shell("cd / && skill-audit report")]);
    rig.run(Host::Codex, "GO and then $skill-audit:skill-audit");
    assert!(rig.model_saw("Run `skill-audit report`") && rig.model_saw("no skill active"));
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);
}

#[test]
fn it_outlives_the_binary() {
    outlives_the_binary(Host::Codex);
}
