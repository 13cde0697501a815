//! No credential reaches a file that we write, and none that is already in a log is shown.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::history::transcript::Transcript;
use crate::support::Sandbox;

const SECRET: &str = "swordfish";

/// One form for each rule that masks.
fn prompts() -> [String; 6] {
    [
        format!("use postgres://app:{SECRET}/9@db/app"),
        format!("mysql -p{SECRET} app"),
        format!("the password for staging is {SECRET}"),
        format!("'password' => 'a {SECRET} b'"),
        format!("use {SECRET}42 as the token"),
        format!("try shpat_{SECRET}{}", "0a".repeat(12)),
    ]
}

/// The files under `dir` that hold `text`.
fn files_with(text: &str, dir: &Path) -> Vec<String> {
    let files = ignore::WalkBuilder::new(dir).standard_filters(false).build().map(Result::unwrap);
    let has_text = |path: &Path| {
        path.is_file() && String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text)
    };
    let found = files.filter(|file| has_text(file.path()));
    found.map(|file| file.path().strip_prefix(dir).unwrap().display().to_string()).collect()
}

/// Searches the home and temporary folders. `masked_in` shows that the text did get that far.
#[track_caller]
fn assert_no_file_has_the_secret(sandbox: &Sandbox, masked_in: &str) {
    let root = sandbox.home.parent().unwrap();
    assert_eq!(files_with(SECRET, root), [""; 0]);
    let masked = files_with("***", root);
    assert!(masked.iter().any(|file| file.ends_with(masked_in)), "{masked:?}");
}

#[test]
fn hooks_write_no_secret_of_a_prompt_or_of_arguments() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    for prompt in prompts() {
        claude.prompt(&prompt);
        assert_no_file_has_the_secret(&sandbox, "sessions/s.json");
        claude.edit("a");
        claude.types("deploy", &prompt);
        claude.call("Skill", json!({"skill": "plan", "args": prompt}), || json!({}));
        assert_no_file_has_the_secret(&sandbox, "s.ndjson");
    }
    assert_eq!(sandbox.events("s").len(), 3 * prompts().len());
}

#[test]
fn a_scan_writes_no_secret() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    for (index, prompt) in prompts().iter().enumerate() {
        transcript.prompt(prompt).edit("a").types("deploy", prompt);
        let input = json!({"skill": "plan", "args": prompt});
        transcript.call(&format!("call{index}"), "Skill", input, true);
    }
    let file = transcript.save();
    sandbox.ok(&["scan"]);
    fs::remove_file(file).unwrap();
    assert_eq!(sandbox.events("s").len(), 3 * prompts().len());
    assert_no_file_has_the_secret(&sandbox, "s.ndjson");
}

#[test]
fn a_hand_off_writes_no_secret_of_its_task_or_of_its_failure() {
    let mut sandbox = crate::handoff::project("cat ~/stdin >&2; rm ~/stdin; exit 1");
    sandbox.claude("s").skill("plan");
    sandbox.set("CLAUDE_CODE_SESSION_ID", "s");
    for prompt in prompts() {
        sandbox.fails(1, &["handoff", "run", &prompt]);
        assert_no_file_has_the_secret(&sandbox, "s.ndjson");
    }
}

#[test]
fn a_hook_failure_quotes_nothing_of_its_payload() {
    let sandbox = Sandbox::new();
    let command = format!("echo \"{SECRET}\" > notes");
    let call = json!({
        "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": command,
        "event": "before", "tool": "bash", "args": command,
        "call": {"name": "bash", "arguments": command},
    });
    for host in ["claude", "codex", "opencode", "copilot", "pi"] {
        sandbox.hook(host, json!(command));
        sandbox.hook(host, &call);
    }
    let failures = sandbox.read(sandbox.logs.join("state/failures.log"));
    assert_eq!(failures.matches("invalid type: string, expected").count(), 10, "{failures}");
    assert_eq!(files_with(SECRET, sandbox.home.parent().unwrap()), [""; 0]);
}

#[test]
fn a_secret_in_an_older_log_is_not_shown_or_exported() {
    let sandbox = Sandbox::new();
    let mut log = String::new();
    for (turn, prompt) in prompts().iter().enumerate() {
        let path = sandbox.project.join("a");
        let events = [
            json!({"kind": "file", "tool": "Edit", "path": path, "trigger": prompt}),
            json!({"kind": "skill", "name": "deploy", "args": prompt, "trigger": prompt}),
            json!({"kind": "denied", "tool": "Bash", "reason": prompt}),
            json!({"kind": "untracked", "reason": prompt}),
        ];
        for (second, mut event) in events.into_iter().enumerate() {
            event["ts"] = json!(format!("2026-07-10T1{turn}:00:0{second}Z"));
            event["cwd"] = json!(sandbox.project);
            event["turn_id"] = json!(format!("turn{turn}"));
            log += &format!("{event}\n");
        }
    }
    sandbox.write(sandbox.log("s"), log);
    for args in [
        &["report", "s"][..],
        &["report", "s", "--json"],
        &["show"],
        &["show", "--json"],
        &["blame", "a"],
        &["frame", "s", "--width", "120"],
        &["export", "--format", "json"],
        &["export", "--format", "csv"],
        &["export", "--format", "ndjson", "--prompts"],
    ] {
        let said = sandbox.ok(args);
        assert!(said.contains("***") && !said.contains(SECRET), "{args:?}: {said}");
    }
    sandbox.ok(&["dashboard", "--no-open"]);
    fs::remove_file(sandbox.log("s")).unwrap();
    assert_no_file_has_the_secret(&sandbox, "dashboard.html");
}

#[test]
fn what_the_state_keeps_of_a_running_command_differs_from_machine_to_machine() {
    for (host, notes) in [("codex", "commands"), ("copilot", "calls")] {
        let [here, there] = [(); 2].map(|()| {
            let sandbox = Sandbox::new();
            let call = json!({
                "hook_event_name": "PreToolUse", "session_id": "s", "cwd": sandbox.project,
                "tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "login 1234"},
            });
            sandbox.hook(host, call);
            let state = sandbox.read(sandbox.logs.join("state/sessions/s.json"));
            serde_json::from_str::<Value>(&state).unwrap()["host_notes"][notes][0][0].clone()
        });
        assert_ne!(here, there, "{host}");
    }
}
