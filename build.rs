//! Tells cargo about the embedded folders, and trims the start-up of the dynamically linked binary.

#![allow(clippy::print_stdout)]

fn main() {
    for host in ["claude-code", "codex", "opencode"] {
        println!("cargo::rerun-if-changed=integrations/{host}");
    }
}
