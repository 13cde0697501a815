//! Tells cargo about the embedded folders, and trims the binary's start-up on Linux: every tool
//! call waits for the hook, and loading takes longer than the hook's own work does.

#![allow(clippy::print_stdout)]

fn main() {
    for path in
        ["integrations/claude-code", "integrations/codex", "integrations/opencode", "link-order.ld"]
    {
        println!("cargo::rerun-if-changed={path}");
    }
    let var = |name| std::env::var(name).unwrap_or_default();
    if !var("TARGET").ends_with("-linux-gnu") {
        return;
    }
    if !var("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        // No relocating, and no libgcc_s to load.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    // A linker of the user's own choice, such as mold, may not take a script.
    let flags = var("CARGO_ENCODED_RUSTFLAGS").replace("link-arg=-fuse-ld=bfd", "");
    let own_linker = flags.contains("link") || !var("RUSTC_LINKER").is_empty();
    if var("PROFILE") == "release" && !own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/link-order.ld", var("CARGO_MANIFEST_DIR"));
    }
}
