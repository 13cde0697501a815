//! Tells cargo to rebuild when an embedded plugin changes, and links the unwinder statically on
//! Linux. Every tool call waits for the hook, and each shared library makes it slower to start.

#![allow(clippy::print_stdout)]

fn main() {
    for path in ["integrations/claude-code", "integrations/codex", "integrations/opencode"] {
        println!("cargo::rerun-if-changed={path}");
    }
    let var = |name| std::env::var(name).unwrap_or_default();
    let all_static = var("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if var("TARGET").ends_with("-linux-gnu") && !all_static {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
