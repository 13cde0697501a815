//! Tells cargo to rebuild when an embedded plugin changes, provides the zellij plugin, and links
//! the unwinder statically on Linux. Every tool call waits for the hook, and each shared library
//! makes it slower to start.

#![allow(clippy::print_stdout)]

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for host in ["claude-code", "codex", "opencode", "pi"] {
        println!("cargo::rerun-if-changed=integrations/{host}");
    }
    let var = |name| std::env::var(name).unwrap_or_default();
    let all_static = var("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if var("TARGET").ends_with("-linux-gnu") && !all_static {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    // Building the plugin needs a second Rust target, so a plain build goes without it.
    println!("cargo::rerun-if-env-changed=SKILL_AUDIT_EMBED_WASM");
    let (file, mut wasm) = (var("SKILL_AUDIT_EMBED_WASM"), Vec::new());
    if !file.is_empty() {
        println!("cargo::rerun-if-changed={file}");
        wasm = std::fs::read(&file).map_err(|error| format!("cannot read {file}: {error}"))?;
        if !wasm.starts_with(b"\0asm") {
            return Err(format!("{file} is not a wasm file").into());
        }
    }
    Ok(std::fs::write(var("OUT_DIR") + "/zellij.wasm", wasm)?)
}
