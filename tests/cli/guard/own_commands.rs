//! Our own commands under a `readonly` grant: those that it allows change nothing of the user's.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;

use super::{asks_shell, assert_has, granted};
use crate::support::Sandbox;

/// Every file in the home folder, but for our caches and the audit log.
fn files(sandbox: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    let walk = ignore::WalkBuilder::new(&sandbox.home).standard_filters(false).build();
    let paths = walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    let is_ours = |path: &PathBuf| {
        path.starts_with(sandbox.logs.join("state")) || path.ends_with("audit.log")
    };
    paths
        .filter(|path| !is_ours(path))
        .map(|path| (path.clone(), std::fs::read(path).unwrap()))
        .collect()
}

#[test]
fn the_commands_that_a_readonly_grant_allows_change_no_file() {
    let sandbox = granted("readonly");
    let session = sandbox.claude("s");
    session.skill("tdd");
    let notes = sandbox.write("notes.txt", "mine");
    sandbox.write("notes.txt.json", "mine too");
    let mut commands: Vec<String> = "status, report s, list, segment, check s, show, skills, ls, \
        stats, blame notes.txt, export, export --format csv, doctor, man, completions bash, guard, \
        guard log, guard explain ls, guard verify -s test.run, handoff report, handoff auto, \
        handoff model, frame --width 40"
        .split(", ")
        .map(String::from)
        .collect();
    for pinned in [json!(notes), json!("../../proj/notes.txt"), json!("../../../../proj/notes.txt")]
    {
        let state = URL_SAFE_NO_PAD.encode(json!({"pinned": pinned}).to_string());
        commands.push(format!("frame --width 40 --state {state}"));
    }
    for command in commands {
        assert_eq!(asks_shell(&session, &format!("skill-audit {command}")), "", "{command}");
        let before = files(&sandbox);
        let output = sandbox.command(&Vec::from_iter(command.split(' '))).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{command}: {output:?}");
        assert!(files(&sandbox) == before, "{command} changed a file");
    }
}

#[test]
fn a_readonly_grant_refuses_the_commands_that_write() {
    let sandbox = granted("readonly");
    for text in [
        "skill-audit export -o notes.txt",
        "skill-audit export --output=notes.txt",
        "skill-audit export --format csv $OPTIONS",
        "skill-audit dashboard",
        "skill-audit pane",
        "skill-audit open edit notes.txt",
        "skill-audit handoff run task",
        "skill-audit handoff auto on",
        "skill-audit handoff model acme/coder",
        "SKILL_AUDIT_DIR=$PWD skill-audit status",
        "LD_PRELOAD=./x.so skill-audit status",
        "./skill-audit status",
        "npx skill-audit status",
    ] {
        assert_has(asks_shell(&sandbox.claude("s"), text), "requires code.edit");
    }
    let forged = "CC_PROJECTS_DIR=made-up skill-audit show --scan";
    assert_has(asks_shell(&sandbox.claude("s"), forged), "may not change the logs");
    assert_eq!(asks_shell(&sandbox.claude("s"), "COLUMNS=80 skill-audit skills --scan"), "");
}

#[test]
fn our_own_commands_do_not_commit_or_write_the_rules_for_an_agent_that_may_only_edit() {
    let sandbox = granted("code.edit");
    let asks = |text| asks_shell(&sandbox.claude("s"), text);
    assert_has(asks("skill-audit trailer accept"), "requires git.commit");
    assert_has(asks("skill-audit rules init --yes"), "may not change the rules");
    assert_has(asks("echo y | skill-audit rules init"), "may not change the rules");
}
