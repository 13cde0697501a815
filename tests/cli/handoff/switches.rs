//! The model, permissions and auto mode, from the command line and as typed commands.

use super::*;

const MODEL_FLAG: &str = "../.local/share/opencode-model.flag";
const LISTS_MODELS: &str = r#"[ "$1" = models ] && printf 'a/one\nb/two\n' || stop"#;

/// A run's first line, and the arguments after the folder.
fn started(sandbox: &Sandbox, args: &[&str]) -> (String, String) {
    let said = sandbox.ok(&[&["handoff", "run", "task"], args].concat());
    let passed = sandbox.read("../args").lines().skip(5).collect::<Vec<_>>().join(" ");
    (said.lines().next().unwrap().to_owned(), passed)
}

#[test]
fn an_explicit_model_beats_the_flag_file_and_an_empty_one_sets_none() {
    let sandbox = project("stop");
    sandbox.write(MODEL_FLAG, "\u{feff} a/one\r\n\r\n");
    let (first, passed) = started(&sandbox, &[]);
    assert!(first.contains("a/one (from handoff model)") && passed == "--model a/one", "{first}");
    let (first, passed) = started(&sandbox, &["--model", "b/two"]);
    assert!(first.contains("b/two (from --model)") && passed == "--model b/two", "{first}");
    sandbox.write(MODEL_FLAG, "\n");
    let (first, passed) = started(&sandbox, &[]);
    assert!(first.contains("opencode's default model") && passed.is_empty(), "{first}");
}

#[test]
fn permissions_are_approved_only_by_the_flag_or_the_settings() {
    let sandbox = project("stop");
    assert_eq!(started(&sandbox, &[]).1, "");
    assert_eq!(started(&sandbox, &["--approve-all"]).1, "--auto");
    sandbox.write("../.config/skill-audit/config.toml", "approve_all = true");
    let (first, passed) = started(&sandbox, &[]);
    assert!(first.ends_with("all permissions approved") && passed == "--auto", "{first}");
}

#[test]
fn the_commands_keep_the_shared_flag_files() {
    let sandbox = project(LISTS_MODELS);
    assert_eq!(
        sandbox.ok(&["handoff", "auto", "on"]),
        "auto hand-off: on\nmodel: opencode's default\n"
    );
    assert!(sandbox.home.join(".local/share/opencode-auto.flag").exists());
    succeeded(feed(&mut sandbox.command(&["handoff", "model", "pick"]), b"2\n"));
    assert_eq!(sandbox.read(MODEL_FLAG), "b/two\n");
    assert!(sandbox.fails(1, &["handoff", "model", "3"]).contains("choose from 1 to 2"));
    assert!(sandbox.fails(1, &["handoff", "model", "clera"]).contains("provider/model"));
    assert_eq!(
        sandbox.json(&["handoff", "auto", "off", "--json"]),
        json!({"auto": false, "model": "b/two"})
    );
    sandbox.ok(&["handoff", "model", "clear"]);
    assert_eq!(
        sandbox.json(&["handoff", "model", "--json"]),
        json!({"auto": false, "model": null})
    );
}

#[test]
fn typed_toggles_take_no_turn_and_auto_mode_speaks_through_the_prompt() {
    let sandbox = project(LISTS_MODELS);
    let mut session = sandbox.claude("s");
    assert_eq!(session.prompt("fix it"), "");
    for (name, args, answer) in [
        ("opencodeon", "", "auto hand-off: on"),
        ("opencode-model-pick", "", "  2  b/two"),
        ("opencode-model-pick", "1", "model: a/one"),
        ("opencodestatus", "", "on\nmodel: a/one"),
        ("opencode-model-clear", "", "opencode's default"),
    ] {
        let reply: Value =
            serde_json::from_str(&session.types(&format!("skill-audit:{name}"), args)).unwrap();
        assert!(
            reply["continue"] == false && reply["stopReason"].as_str().unwrap().contains(answer),
            "{reply}"
        );
    }
    let reply: Value = serde_json::from_str(&session.prompt("fix it")).unwrap();
    let context = reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(context.contains(&format!("{} handoff run -", crate::support::BIN)), "{context}");
    session.types("skill-audit:opencodeoff", "");
    assert_eq!(session.prompt("fix it"), "");
    assert!(sandbox.events("s").is_empty() && !sandbox.home.join(".claude/CLAUDE.md").exists());
}
