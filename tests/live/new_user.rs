//! A new user's first minutes. `scripts/check-install` names an installed binary to try.

use crate::rig::*;
use crate::support::{BIN, succeeded};
use crate::tmux::Tmux;

#[test]
fn demo_install_and_a_recorded_session_work() {
    let binary = std::env::var("INSTALLED_BINARY").unwrap_or(BIN.into());
    let rig = Rig::new();
    let run = |args: &[&str]| succeeded(rig.program(&binary).args(args).output().unwrap());
    Tmux::start(&rig, 40, 20, &[&binary, "demo"]).sees("%0", "brainstorming");

    rig.add_skill("tdd");
    run(&["install", "claude"]);
    rig.script("GO", [skill("tdd"), write("a.txt", "one\n")]);
    rig.run(Host::Claude, "GO");
    let status = run(&[]);
    assert!(status.contains("⚡ tdd\n") && status.contains("✎ a.txt  Write\n"), "{status}");
}
