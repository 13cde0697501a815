//! The real opencode with our server plugin.

mod context;
mod setup;
mod steps;
mod version_2;

use super::outlives_the_binary;
use crate::rig::*;
use crate::support::succeeded;

#[test]
fn a_patch_is_recorded_and_the_plugin_adds_nothing_to_the_output() {
    let rig = Rig::new();
    rig.ok(&["install", "opencode"]);
    ["from.txt", "gone.txt"].iter().for_each(|name| drop(rig.write(name, "x\n")));
    let body =
        "*** Delete File: gone.txt\n*** Update File: from.txt\n*** Move to: to.txt\n@@\n-x\n+y\n";
    rig.script("GO", [patch(body), shell("echo in $OPENCODE_SESSION_ID")]);
    let mut run = rig.headless(Host::Opencode, "GO");
    let stream = succeeded(run.args(["--format", "json", "-m", "mock/gpt-5"]).output().unwrap());
    assert!(stream.lines().all(|line| line.starts_with(r#"{"type":"#)), "{stream}");

    let session = rig.session();
    assert_eq!(rig.story(&session), ["-: gone.txt from.txt to.txt"]);
    assert_eq!(rig.events(&session)[0]["removed"], 1);
    assert!(rig.model_saw(&format!("in {session}")));
    let state = rig.read(rig.logs.join(format!("state/sessions/{session}.json")));
    assert!(state.contains(r#""unattended":true"#), "{state}");
}

#[test]
fn the_user_sees_a_notice_and_the_report_which_opens_no_run() {
    let rig = Rig::new();
    rig.write("../.config/opencode/commands/tidy.md", "GO");
    rig.ok(&["install", "opencode"]);
    let tmux = rig.tui(Host::Opencode, 100, 50);
    rig.script("GO", [write("a.txt", "x\n"), say("All finished.")]);
    rig.write(".skill-audit.toml", "mistake");
    // A command is not a skill.
    submit(&tmux, "%0", "/tidy up");
    tmux.sees("%0", "skill-audit: ");
    tmux.sees("%0", "All finished.");
    super::assert_runs_in_first_pane(&rig, &tmux);
    tmux.types("%0", "/skill-audit");
    tmux.sees("%0", "Show which skills ran");
    // The first completes the name.
    tmux.keys("%0", &["Enter"]);
    tmux.loses("%0", "Show which skills ran");
    tmux.keys("%0", &["Enter"]);
    tmux.sees("%0", "no skill active");
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);
}

#[test]
fn it_outlives_the_binary() {
    outlives_the_binary(Host::Opencode);
}

#[test]
fn context_in_a_reply_reaches_the_model() {
    let rig = Rig::new();
    let binary = super::install_copy(&rig, Host::Opencode);
    rig.write_program(
        binary,
        "#!/bin/sh\ncat >/dev/null; echo '{\"context\": \"Mind the gap.\"}'\n",
    );
    rig.run(Host::Opencode, "GO");
    assert!(rig.model_saw("Mind the gap."));
}
