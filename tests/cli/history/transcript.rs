//! Writes the transcript that Claude Code would.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Sandbox, fresh_id, merged};

#[derive(Clone)]
pub struct Transcript<'s> {
    sandbox: &'s Sandbox,
    pub session: String,
    pub rows: Vec<Value>,
    /// Each row comes a second after the last.
    clock: Timestamp,
    pub turn: String,
    pub cwd: PathBuf,
}

impl<'s> Transcript<'s> {
    pub fn new(sandbox: &'s Sandbox, session: &str, start: &str) -> Self {
        let (session, clock, cwd) =
            (session.into(), start.parse().unwrap(), sandbox.project.clone());
        Transcript { sandbox, session, rows: Vec::new(), clock, turn: fresh_id(), cwd }
    }

    pub fn row(&mut self, kind: &str, content: Value, more: Value) -> &mut Self {
        self.clock += SignedDuration::from_secs(1);
        let row = json!({
            "uuid": fresh_id(), "type": kind, "message": {"role": kind, "content": content},
            "promptId": self.turn, "timestamp": self.clock, "cwd": self.cwd, "gitBranch": "main",
        });
        self.rows.push(merged(row, more));
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.turn = format!("a-prompt-of-the-user-{}", fresh_id());
        self.row("user", json!(text), json!({}))
    }

    pub fn types(&mut self, name: &str, args: &str) -> &mut Self {
        self.prompt(&format!(
            "<command-message>{name}</command-message>\n<command-name>/{name}</command-name>\n\
             <command-args>{args}</command-args>"
        ))
    }

    /// A call and its result.
    pub fn call(&mut self, id: &str, tool: &str, input: Value, ok: bool) -> &mut Self {
        self.row(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]),
            json!({}),
        );
        self.row(
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "is_error": !ok}]),
            json!({}),
        )
    }

    pub fn skill(&mut self, name: &str) -> &mut Self {
        self.call(&fresh_id(), "Skill", json!({"skill": name}), true)
    }

    pub fn edit(&mut self, path: &str) -> &mut Self {
        self.call(&fresh_id(), "Edit", json!({"file_path": self.cwd.join(path)}), true)
    }

    pub fn text(&self) -> String {
        let line = |row: &Value| {
            let mut row = row.clone();
            row["sessionId"] = json!(self.session);
            format!("{row}\n")
        };
        self.rows.iter().map(line).collect()
    }

    pub fn save(&self) -> PathBuf {
        self.save_as(&self.session)
    }

    pub fn save_as(&self, name: &str) -> PathBuf {
        self.sandbox.write(format!("../.claude/projects/-proj/{name}.jsonl"), self.text())
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history").join(name)
}

/// Scans, and returns how many skills and edits that added.
pub fn scan(sandbox: &Sandbox, args: &[&str]) -> [u64; 2] {
    let scanned = sandbox.json(&[&["scan", "--json"], args].concat());
    assert_eq!(scanned["problems"], json!([]));
    ["skills", "edits"].map(|key| scanned[key].as_u64().unwrap())
}

/// One field of each object in an array.
pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// Two sessions of Claude Code in the project, and one of Codex elsewhere.
pub fn three_sessions() -> Sandbox {
    let sandbox = Sandbox::new();
    (Transcript::new(&sandbox, "april", "2026-04-10T14:00:00Z"))
        .prompt("fix the typo")
        .edit("README.md")
        .prompt("add token refresh,\nwith tests")
        .skill("pack:tdd")
        .edit("src/auth.rs")
        .edit("src/auth_test.rs")
        .prompt("rename it")
        .edit("src/auth.rs")
        .save();
    (Transcript::new(&sandbox, "may", "2026-05-02T23:30:00Z"))
        .types("commit", "-m 提交")
        .skill("commit")
        .prompt("one more test")
        .skill("pack:tdd")
        .edit("src/auth.rs")
        .save();
    let rollout = std::fs::read(fixture("codex/rollout-calls.jsonl")).unwrap();
    sandbox.write("../.codex/sessions/2026/01/10/rollout-calls.jsonl", rollout);
    scan(&sandbox, &[]);
    sandbox
}
