//! Tells cargo about the embedded folders, and trims the start-up of the dynamically linked binary.

#![allow(clippy::print_stdout)]

fn main() {
    for host in ["claude-code", "codex", "opencode"] {
        println!("cargo::rerun-if-changed=integrations/{host}");
    }
    let var = |name| std::env::var(name).unwrap_or_default();
    let dynamic = !var("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if dynamic && var("TARGET").ends_with("-linux-gnu") {
        // Every tool call waits for the hook. Relocating the binary, and loading libgcc_s, each take
        // longer than its own work does.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
