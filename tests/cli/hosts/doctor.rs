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

/// Writes a Copilot transcript whose rows are from `seconds` from now, and gives it a later time.
fn use_copilot(sandbox: &Sandbox, seconds: i64, rows: &[(&str, Value)]) {
    let at = |seconds| jiff::Timestamp::now() + jiff::SignedDuration::from_secs(seconds);
    let row = |(kind, data): &(&str, Value)| {
        format!("{}\n", json!({"type": kind, "data": data, "timestamp": at(seconds)}))
    };
    let path = "../.copilot/session-state/s1/events.jsonl";
    sandbox.write(path, rows.iter().map(row).collect::<String>());
    let file = fs::File::options().write(true).open(sandbox.project.join(path)).unwrap();
    file.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(10)).unwrap();
}

fn with_copilot() -> Sandbox {
    let sandbox = with_hosts(&["copilot"]);
    sandbox.ok(&["install", "copilot"]);
    sandbox
}

fn a_turn() -> [(&'static str, Value); 2] {
    [("user.message", json!({"content": "go"})), ("assistant.message", json!({"content": "Ok."}))]
}

#[test]
fn a_host_that_works_without_our_hooks_is_noticed_until_they_run() {
    let sandbox = with_copilot();
    // A transcript from before the install that was written again, and one with no work in it.
    for (seconds, rows) in [(-60, &a_turn()[..]), (5, &a_turn()[..1])] {
        use_copilot(&sandbox, seconds, rows);
        sandbox.ok(&["doctor"]);
    }
    use_copilot(&sandbox, 5, &a_turn());
    assert!(problem(&sandbox, "our hooks recorded nothing").contains("restart copilot"));
    // A scan fills the log, but the hooks still do not run.
    sandbox.ok(&["scan"]);
    problem(&sandbox, "our hooks recorded nothing");
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": "go"});
    sandbox.hook("copilot", prompt);
    sandbox.ok(&["doctor"]);
}

#[test]
fn the_pane_tells_of_a_silent_host_until_it_is_uninstalled() {
    let sandbox = with_copilot();
    use_copilot(&sandbox, 5, &a_turn());
    let frame = sandbox.json(&["frame", "--width", "80", "--json"]);
    sandbox.ok(&["wait", "--since", frame["cursor"].as_str().unwrap()]);
    let warns =
        || sandbox.ok(&["frame", "--width", "80"]).contains("Copilot CLI was used, but not");
    assert!(warns());
    sandbox.ok(&["uninstall"]);
    assert!(!warns());
}

#[test]
fn rows_and_payloads_that_have_changed_are_counted() {
    let sandbox = with_copilot();
    let renamed = ("tool.execution_start", json!({"tool": "edit"}));
    use_copilot(&sandbox, 5, &[renamed.clone(), ("new.kind", json!({})), renamed]);
    problem(&sandbox, "events.jsonl: skipped 2 ");
    use_copilot(&sandbox, 5, &[("new.kind", json!("x".repeat(300_000)))]);
    assert!(sandbox.fails(1, &["doctor"]).contains("no row is understood"));

    use_copilot(&sandbox, 5, &[]);
    for _ in 0..2 {
        sandbox.hook("copilot", json!({"hook_event_name": "ToolWasUsed", "session_id": "s1"}));
    }
    problem(&sandbox, "sent an event that we do not know: \"ToolWasUsed\"");
    assert!(sandbox.fails(1, &["doctor"]).contains("2 recent failures"));
}

#[test]
fn an_untried_major_version_is_named_and_is_a_problem_until_our_hooks_run_in_it() {
    let sandbox = with_hosts(&[]);
    let install = |version: &str| {
        sandbox.write_program("../bin/copilot", format!("#!/bin/sh\necho Copilot {version}."));
        sandbox.ok(&["install", "copilot"])
    };
    assert!(!install("1.99.0").contains("not tried"));
    assert!(sandbox.ok(&["doctor"]).contains("found 1.99.0, installed"));
    assert!(install("10.0.1").contains("10.0.1 is a major version that we have not tried"));
    problem(&sandbox, "10.0.1 is a major version that we have not tried (only 1.0.102)");
    sandbox.hook("copilot", json!({"hook_event_name": "Stop", "session_id": "s1"}));
    assert!(sandbox.ok(&["doctor"]).contains("10.0.1 (a major version that we have not tried)"));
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
    fs::remove_dir_all(&sandbox.logs).unwrap();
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
