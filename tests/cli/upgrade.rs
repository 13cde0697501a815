//! What version 0.2.0 stored gives the same answers now. `tests/fixtures/0.2.0` has both.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Sandbox, text};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const SESSIONS: [&str; 6] =
    ["claude", "codex", "opencode", "handoffs", "no-skill", "ce6eaa79-18c3-41e2-9111-76db9d5defcc"];

/// A fixture's text, with its paths moved into the sandbox.
fn fixture(sandbox: &Sandbox, path: impl AsRef<Path>) -> String {
    let stored = fs::read_to_string(Path::new(FIXTURES).join(path)).unwrap();
    stored.replace("/home/dev", text(&sandbox.home))
}

/// A home folder as version 0.2.0 left it.
fn old_home() -> Sandbox {
    let (mut sandbox, home) = (Sandbox::new(), Path::new(FIXTURES).join("0.2.0/home"));
    for entry in ignore::WalkBuilder::new(&home).standard_filters(false).build() {
        let file = entry.unwrap().into_path();
        if file.is_file() {
            let copy = sandbox.home.join(file.strip_prefix(&home).unwrap());
            sandbox.write(copy, fixture(&sandbox, &file));
        }
    }
    let grants = sandbox.home.join(".kanoniv/grants");
    let name = hex::encode(&Sha256::digest(text(&sandbox.project))[..16]);
    fs::rename(grants.join("proj.token"), grants.join(name + ".token")).unwrap();

    // The old settings name this folder. A log's modification time is that of its last event.
    sandbox.logs = sandbox.home.join("logs");
    for session in SESSIONS {
        let last = sandbox.events(session).pop().unwrap();
        let second: jiff::Timestamp = last["ts"].as_str().unwrap().parse().unwrap();
        let ms = second.as_millisecond() as u64 + last["ms"].as_u64().unwrap_or(0);
        let modified = UNIX_EPOCH + Duration::from_millis(ms);
        File::open(sandbox.log(session)).unwrap().set_modified(modified).unwrap();
    }
    sandbox
}

/// Whether `now` has all that `old` has. JSON output may gain keys, but never change or lose one.
fn includes(now: &Value, old: &Value) -> bool {
    match (now, old) {
        (Value::Object(now), Value::Object(old)) => {
            old.iter().all(|(key, old)| now.get(key).is_some_and(|now| includes(now, old)))
        }
        (Value::Array(now), Value::Array(old)) => {
            now.len() == old.len() && now.iter().zip(old).all(|(now, old)| includes(now, old))
        }
        _ => now == old,
    }
}

#[test]
fn the_old_logs_have_every_kind_and_all_28_fields() {
    let sandbox = old_home();
    let events: Vec<Value> = SESSIONS.iter().flat_map(|session| sandbox.events(session)).collect();
    let kinds: BTreeSet<_> = events.iter().map(|event| event["kind"].as_str().unwrap()).collect();
    assert_eq!(Vec::from_iter(kinds), ["denied", "file", "handoff", "skill", "untracked"]);
    let fields = events.iter().flat_map(|event| event.as_object().unwrap().keys());
    assert_eq!(BTreeSet::from_iter(fields).len(), 28);
}

#[test]
fn commands_answer_as_they_did() {
    let (sandbox, mut wrong) = (old_home(), Vec::new());
    let answers = format!("\n{}", fixture(&sandbox, "0.2.0/answers.txt"));
    let answers: Vec<&str> = answers.split("\n$ ").skip(1).collect();
    assert!(answers.len() >= 25);
    for answer in answers {
        let (command, rest) = answer.split_once('\n').unwrap();
        let (old, code) = rest.rsplit_once("exit ").unwrap();
        let args: Vec<&str> = command.split(' ').collect();
        let now = sandbox.fails(code.trim().parse().unwrap(), &args);
        let same = match (serde_json::from_str(&now), serde_json::from_str(old)) {
            (Ok(now), Ok(old)) => includes(&now, &old),
            _ => now == old,
        };
        if !same {
            wrong.push(format!("`{command}` printed:\n{old}\nbut now it prints:\n{now}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn running_sessions_keep_their_skills_and_their_grant() {
    let sandbox = old_home();
    for line in fixture(&sandbox, "0.2.0/verdicts.jsonl").lines() {
        let old: Value = serde_json::from_str(line).unwrap();
        let reply = sandbox.hook("claude", &old["payload"]);
        assert_eq!(old["denied"], reply.contains("\"deny\""), "{line}\n{reply}");
    }
}

#[test]
fn a_session_that_was_cleared_stays_out_of_later_scans() {
    const CLEARED: &str = "de0622d1-f0b9-4789-a754-8202446d0c73";
    let sandbox = old_home();
    let transcript = fixture(&sandbox, "history/claude/tools.jsonl");
    sandbox.write(format!("../.claude/projects/proj/{CLEARED}.jsonl"), transcript);
    sandbox.ok(&["scan"]);
    assert!(!sandbox.log(CLEARED).exists());
    sandbox.ok(&["scan", "--rescan"]);
    assert!(sandbox.log(CLEARED).exists());
}
