//! A hand-off as a subagent of the session that started it.

use std::process::Stdio;

use super::*;
use crate::shell::logged;
use crate::support::{BIN, eventually};

#[test]
fn files_appear_live_in_the_callers_block_each_once() {
    let mut sandbox = project(
        r#"echo x >> a.rs; echo '{"type":"tool_use","part":{"tool":"edit","state":{"status":"completed"}}}'
        while [ -e ~/args ]; do sleep 0.02; done; rm b.rs; stop"#,
    );
    sandbox.set("CLAUDE_CODE_SESSION_ID", "s");
    let mut session = sandbox.claude("s");
    session.types("skill-audit:opencode", "do it");
    session.call("Bash", json!({"command": "skill-audit handoff run task"}), || {
        let mut command =
            sandbox.command(&["handoff", "run", "--json", "--model", "a/one", "task"]);
        let run = command.stdout(Stdio::piped()).spawn().unwrap();
        let frame = || sandbox.ok(&["frame", "s", "--width", "60"]);
        eventually(frame, |frame| frame.contains("running") && frame.contains("a.rs"));
        let theirs = json!({"file_path": sandbox.project.join("theirs.json")});
        sandbox.claude("other").call("Write", theirs, || json!(sandbox.write("theirs.json", "{")));
        sh(&sandbox, "rm ~/args");
        let run: Value = serde_json::from_str(&succeeded(run.wait_with_output().unwrap())).unwrap();
        assert_eq!(run["files"].as_array().unwrap().len(), 2);
        json!({})
    });
    assert_eq!(
        logged(&sandbox, "s")[1..],
        ["handoff: ", "modify a.rs", "delete b.rs", "handoff: "]
    );
    assert_eq!(sandbox.story("s"), ["skill-audit:opencode(prompt): a.rs$ b.rs$"]);
    let events = sandbox.events("s");
    assert!(events[1..].iter().all(|event| event["agent"] == events[1]["id"]));
    assert!(sandbox.ok(&["report", "s"]).contains("ok $0.02 a/one"));
}

#[test]
fn a_hand_off_that_is_killed_outright_is_closed_when_the_caller_goes_on() {
    let mut sandbox =
        project("echo $PPID > ~/new; mv ~/new ~/worker; while [ -e ~/args ]; do sleep 0.02; done");
    sandbox.set("CLAUDE_CODE_SESSION_ID", "s");
    let mut session = sandbox.claude("s");
    session.prompt("go");
    let mut command = sandbox.command(&["handoff", "run", "--model", "a/one", "task"]);
    let mut run = command.stdout(Stdio::null()).spawn().unwrap();
    eventually(|| sandbox.home.join("worker").exists(), |started| *started);
    let outcomes = || -> Vec<Value> {
        session.send("Stop", json!({}));
        sandbox.events("s").iter().map(|event| event["outcome"].clone()).collect()
    };
    assert_eq!(outcomes(), ["running"]);
    sh(&sandbox, "kill -KILL $(cat ~/worker)");
    assert_eq!(run.wait().unwrap().code(), Some(137));
    assert_eq!([outcomes(), outcomes()], [["running", "failed"]; 2]);
    let report = sandbox.ok(&["report", "s"]);
    assert!(report.contains("failed a/one") && !report.contains("running"), "{report}");
}

#[test]
fn under_enforced_rules_it_does_not_start_without_our_plugin() {
    let mut sandbox = project("stop");
    sandbox.write(
        ".skill-audit.toml",
        "[[rule]]\npaths = [\"*.rs\"]\nskills = [\"tdd\"]\nenforce = true\n",
    );
    sandbox.claude("s").prompt("go");
    assert!(sandbox.fails(1, &["handoff", "run", "task"]).contains("is under enforced rules"));
    sandbox.set("CLAUDE_CODE_SESSION_ID", "s");
    let said = sandbox.fails(1, &["handoff", "run", "--dir", "../bin", "task"]);
    assert!(said.contains("hint: run skill-audit install opencode"), "{said}");
    assert!(!sandbox.home.join("args").exists());
    sandbox.ok(&["install", "opencode"]);
    sandbox.ok(&["handoff", "run", "task"]);
}

#[test]
fn the_agent_works_under_the_callers_grant_wherever_it_runs() {
    let call = json!({
        "event": "before", "session": "own", "directory": "/", "id": "1",
        "tool": "write", "args": {"filePath": "/x.rs"},
    });
    let mut sandbox = project(&format!("echo '{call}' | {BIN} hook opencode > ~/reply; stop"));
    sandbox.claude("s").prompt("go");
    sandbox.ok(&["guard", "grant", "--scopes", "code.read"]);
    sandbox.set("CLAUDE_CODE_SESSION_ID", "s");
    let elsewhere = ["handoff", "run", "--dir", "../bin", "task"];
    assert!(sandbox.fails(1, &elsewhere).contains("is under a grant"));
    sandbox.ok(&["install", "opencode"]);
    sandbox.ok(&elsewhere);
    let reply: Value = serde_json::from_str(&sandbox.read("../reply")).unwrap();
    assert!(reply["deny"].as_str().unwrap().contains("code.edit"), "{reply}");
    assert_eq!(sandbox.events("s")[1]["kind"], "denied");
    assert!(!sandbox.log("own").exists());
}
