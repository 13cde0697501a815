//! Each real host, set up only by `install`.

use crate::rig::*;

fn smoke(host: Host) {
    let rig = Rig::new();
    rig.add_skill("tdd");
    rig.add_skill("plan");
    if host == Host::Claude {
        rig.ok(&["install", "claude"]);
    }
    rig.script(
        "GO",
        [
            write("a.txt", "one\n"),
            skill("tdd"),
            edit("a.txt", "one", "two"),
            subagent("SUB"),
            shell("echo x > c.txt"),
        ],
    );
    rig.script("SUB", [write("b.txt", "one\n")]);
    println!("{}", rig.run(host, &typed(host, "plan", "GO")));
    assert_eq!(
        [rig.read("a.txt"), rig.read("b.txt"), rig.read("c.txt")],
        ["two\n", "one\n", "x\n"]
    );
    if host == Host::Claude {
        println!("{:?}", rig.story(&rig.session()));
    }
    rig.script("AGAIN", [write("d.txt", "x\n"), say("All finished.")]);
    let tmux = rig.tui(host, 150, 40);
    submit(&tmux, "%0", &typed(host, "plan", "AGAIN"));
    println!("{}", tmux.sees("%0", "All finished."));
}
#[test]
fn claude() {
    smoke(Host::Claude)
}
#[test]
fn codex() {
    smoke(Host::Codex)
}
#[test]
fn opencode() {
    smoke(Host::Opencode)
}
