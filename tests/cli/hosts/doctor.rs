//! Each problem that `doctor` finds, and that its fix ends it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{add_skill, with_hosts};
use crate::support::{Sandbox, succeeded};

fn healthy() -> Sandbox {
    let sandbox = with_hosts(&["opencode", "codex"]);
    sandbox.ok(&["install", "opencode"]);
    assert!(sandbox.ok(&["doctor"]).contains("No problem found."));
    sandbox
}

/// Checks that there is just one problem, with these words in its cause, and returns its fix.
#[track_caller]
fn problem(sandbox: &Sandbox, words: &str) -> String {
    let checks: Vec<Value> =
        serde_json::from_str(&sandbox.fails(1, &["doctor", "--json"])).unwrap();
    let problems: Vec<_> = checks.iter().flat_map(|c| c["problems"].as_array().unwrap()).collect();
    let [problem] = problems[..] else { panic!("{problems:#?}") };
    assert!(problem["cause"].as_str().unwrap().contains(words), "{problem}");
    problem["fix"].as_str().unwrap().to_owned()
}

#[track_caller]
fn apply(sandbox: &Sandbox, fix: &str) {
    let path = format!("{}/bin:/usr/bin:/bin", sandbox.home.display());
    succeeded(sandbox.program("/bin/sh").env("PATH", path).args(["-c", fix]).output().unwrap());
    sandbox.ok(&["doctor"]);
}

#[test]
fn a_host_must_be_found_and_one_must_be_installed() {
    problem(&with_hosts(&[]), "no host is on PATH");
    assert_eq!(
        problem(&with_hosts(&["codex"]), "nothing is recorded"),
        "skill-audit install codex"
    );
    let said = healthy().ok(&["doctor"]);
    assert!(
        said.contains("found, not installed; to record it: skill-audit install codex"),
        "{said}"
    );
}

#[test]
fn it_tells_when_a_host_last_recorded() {
    let sandbox = healthy();
    assert!(sandbox.ok(&["doctor"]).contains("nothing recorded yet"));
    let typed = json!({"event": "prompt", "session": "s1", "id": "m1", "skill": "tdd"});
    sandbox.hook("opencode", typed);
    assert!(sandbox.ok(&["doctor"]).contains("runs this binary; last recorded"));
}

#[test]
fn a_plugin_from_before_an_upgrade_is_renewed_by_install() {
    let sandbox = healthy();
    sandbox.write("../.local/share/skill-audit/opencode/plugin/server.ts", "// older");
    apply(&sandbox, &problem(&sandbox, "not the one of this version"));
}

#[test]
fn the_folder_must_be_writable_and_private() {
    let sandbox = healthy();
    sandbox.write(&sandbox.logs, "");
    apply(&sandbox, &problem(&sandbox, "cannot write in"));
    sandbox.claude("s1").edit("a.rs");
    fs::set_permissions(&sandbox.logs, fs::Permissions::from_mode(0o755)).unwrap();
    apply(&sandbox, &problem(&sandbox, "mode 755"));
}

#[test]
fn another_logger_is_noticed_until_it_stops() {
    let sandbox = healthy();
    sandbox.claude("s1").edit("a.rs");
    let mut double = sandbox.events("s1").remove(0);
    double.as_object_mut().unwrap().retain(|key, _| !matches!(&**key, "host" | "id" | "ms"));
    sandbox.write(sandbox.log("s1"), format!("{}{double}\n", sandbox.read(sandbox.log("s1"))));
    problem(&sandbox, "another logger wrote to session s1");
    sandbox.claude("s1").edit("b.rs");
    sandbox.claude("s1").edit("c.rs");
    sandbox.ok(&["doctor"]);
}

#[test]
fn a_recent_failure_of_the_hook_is_shown() {
    let sandbox = healthy();
    sandbox.hook("opencode", "{");
    let fix = problem(&sandbox, "the payload is not valid");
    apply(&sandbox, fix.split_once("then ").unwrap().1);
}

#[test]
fn mistakes_in_settings_and_rules_come_with_their_line() {
    let sandbox = healthy();
    let settings = sandbox.write("../.config/skill-audit/config.toml", "\nprompts = off");
    assert!(problem(&sandbox, "config.toml: line 2").starts_with("$EDITOR "));
    fs::remove_file(settings).unwrap();
    sandbox.write(".skill-audit.toml", "\n[[rule]]\npath = []\n");
    problem(&sandbox, ".skill-audit.toml: line 3");
}

#[test]
fn a_skill_that_a_rule_names_must_be_installed_or_have_run() {
    let sandbox = healthy();
    let skills = "['pack:tdd', 'git:commit', 'front', 'built-in', 'tpyo']";
    sandbox.write(".skill-audit.toml", format!("[[rule]]\npaths = ['*']\nskills = {skills}\n"));
    add_skill(&sandbox, "../pack/skills/tdd", "whatever");
    let installs = json!({"plugins": {"pack@m": [{"installPath": sandbox.home.join("pack")}]}});
    sandbox.write("../.claude/plugins/installed_plugins.json", installs.to_string());
    sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"pack@m": true}}"#);
    sandbox.write(".claude/commands/git/commit.md", "");
    add_skill(&sandbox, ".opencode/skills/folder", "front");
    sandbox.claude("s1").skill("built-in");
    problem(&sandbox, "line 2 names tpyo");
}

#[test]
fn hooks_that_are_turned_off_or_doubled_in_claude_code_are_found() {
    let sandbox = with_hosts(&["claude"]);
    sandbox.ok(&["install"]);
    problem(&sandbox, "turned off or removed");
    let mut settings = json!({"enabledPlugins": {"skill-audit@skill-audit-local": true}});
    sandbox.write("../.claude/settings.json", settings.to_string());
    let local = sandbox.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    assert!(problem(&sandbox, "all hooks are turned off").ends_with("settings.local.json"));
    fs::remove_file(local).unwrap();
    settings["hooks"] =
        json!({"PostToolUse": [{"hooks": [{"command": "~/skill-audit/logger.sh"}]}]});
    sandbox.write("../.claude/settings.json", settings.to_string());
    problem(&sandbox, "logger.sh` writes the same logs");
}

#[test]
fn a_kanoniv_token_that_restricts_nothing_is_pointed_out() {
    let sandbox = healthy();
    sandbox.write("../.kanoniv/session-token", "a token");
    assert_eq!(problem(&sandbox, "has not been adopted"), "skill-audit guard grant --token");
}
