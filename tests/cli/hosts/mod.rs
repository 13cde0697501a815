//! Codex's and opencode's payloads, and setting hosts up, with no real host.

mod claude;
mod claude_commands;
mod claude_scan;
mod codex;
mod doctor;
mod install;
mod opencode;

use crate::support::{Sandbox, text};

/// Feeds the hook the payloads that a real host sent in session `s1`, moved into the sandbox.
fn replay(sandbox: &Sandbox, host: &str, payloads: &str) {
    for payload in payloads.replace("/home/dev", text(&sandbox.home)).lines() {
        assert_eq!(sandbox.hook(host, payload), "");
    }
    assert!(!sandbox.logs.join("state/failures.log").exists());
}

/// Installs a skill whose front matter gives it this name.
fn add_skill(sandbox: &Sandbox, folder: &str, name: &str) {
    sandbox
        .write(format!("{folder}/SKILL.md"), format!("---\nname: {name}\ndescription: x\n---\n"));
}

/// A sandbox whose `PATH` has stand-ins for these hosts, which do nothing, and no real one.
fn with_hosts(hosts: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let bin = sandbox.home.join("bin");
    std::fs::create_dir(&bin).unwrap();
    let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/hosts/does-nothing");
    for host in hosts {
        std::os::unix::fs::symlink(stand_in, bin.join(host)).unwrap();
    }
    sandbox.set("PATH", text(&bin));
    sandbox
}
