//! What a mistake in the settings or the environment must not break.

use crate::support::Sandbox;

#[test]
fn a_mistake_beside_a_custom_folder_strands_no_event_and_no_grant() {
    let sandbox = Sandbox::new();
    let file = "../.config/skill-audit/config.toml";
    sandbox.ok(&["guard", "grant", "--scopes", "readonly"]);
    sandbox.write(file, "dir = \"~/logs\"\nprompts = off\n");
    let mut claude = sandbox.claude("s");
    assert!(claude.edit("a.rs").contains("deny"));
    assert!(sandbox.fails(1, &["list"]).contains("config.toml: line 2"));

    sandbox.ok(&["guard", "revoke"]);
    claude.prompt("private words");
    assert_eq!(claude.edit("b.rs"), "");
    let log = sandbox.read("../logs/s.ndjson");
    assert!(log.contains("b.rs") && !log.contains("private") && !sandbox.logs.exists(), "{log}");
}

#[test]
fn install_ignores_a_relative_data_home() {
    let mut sandbox = Sandbox::new();
    let wasm = sandbox.write("../plugin.wasm", "\0asm");
    sandbox.set("SKILL_AUDIT_ZELLIJ_WASM", crate::support::text(&wasm));
    sandbox.set("XDG_DATA_HOME", "data");
    sandbox.ok(&["install", "zellij"]);
    assert!(sandbox.home.join(".local/share/skill-audit/zellij/skill-audit.wasm").exists());
    assert!(!sandbox.project.join("data").exists());
}
