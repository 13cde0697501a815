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

#[test]
fn on_a_terminal_install_offers_to_add_earlier_sessions() {
    let rig = Rig::new();
    rig.script("GO", [write("a.txt", "one\n")]);
    rig.run(Host::Claude, "GO");
    for (keys, is_added) in [(&["n", "Enter"][..], false), (&["Enter"], true)] {
        let tmux = Tmux::start(&rig, 100, 30, &["sh", "-c", "\"$0\" install claude; cat", BIN]);
        tmux.sees("%0", "[Y/n]");
        tmux.keys("%0", keys);
        tmux.sees("%0", "Next: restart claude, and run `skill-audit pane`");
        assert_eq!(rig.json(&["list", "--json"]).to_string().contains("claude"), is_added);
    }
}
