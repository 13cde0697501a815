//! Builds a database as opencode does, a message at a time.

use std::cell::Cell;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::support::{Sandbox, fresh_id, text};

pub const USUAL: &str = "../.local/share/opencode/opencode.db";

pub struct Database<'s> {
    sandbox: &'s Sandbox,
    pub connection: Connection,
    /// Each session and message moves it on by 100 ms.
    pub clock: Cell<i64>,
}

impl<'s> Database<'s> {
    pub fn new(sandbox: &'s Sandbox, path: &str) -> Self {
        let connection = Connection::open(sandbox.write(path, "")).unwrap();
        let schema = "PRAGMA journal_mode = WAL;
            CREATE TABLE session (id, parent_id, directory, title, time_created);
            CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
            CREATE TABLE part (id INTEGER PRIMARY KEY, message_id, session_id, data);";
        connection.execute_batch(schema).unwrap();
        Database {
            sandbox,
            connection,
            clock: Cell::new(jiff::Timestamp::now().as_millisecond() - 3000),
        }
    }

    fn tick(&self) -> i64 {
        self.clock.replace(self.clock.get() + 100)
    }

    pub fn session(&self, id: &str, parent: Option<&str>, title: &str) {
        let row = params![id, parent, text(&self.sandbox.project), title, self.tick()];
        self.connection.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?)", row).unwrap();
    }

    /// Returns the message's id.
    pub fn message(&self, session: &str, mut info: Value, parts: &[Value]) -> String {
        let (id, at) = (format!("msg_{}", fresh_id()), self.tick());
        info["time"] = json!({"created": at, "completed": at + 50});
        let row = params![id, session, at, info.to_string()];
        self.connection.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row).unwrap();
        for part in parts {
            let data = part.as_str().map_or(part.to_string(), str::to_owned);
            let insert = "INSERT INTO part VALUES (NULL, ?, ?, ?)";
            self.connection.execute(insert, [&id, session, &data]).unwrap();
        }
        id
    }

    pub fn prompt(&self, session: &str, text: &str) -> String {
        self.message(session, json!({"role": "user"}), &[json!({"type": "text", "text": text})])
    }

    /// A response with one call, whose id is always `call_1`.
    pub fn call(&self, session: &str, tool: &str, mut state: Value) -> String {
        state["status"] = json!(if state["error"].is_string() { "error" } else { "completed" });
        let part = json!({"type": "tool", "tool": tool, "callID": "call_1", "state": state});
        self.message(session, json!({"role": "assistant", "finish": "tool-calls"}), &[part])
    }

    pub fn write(&self, session: &str, file: &str) -> String {
        self.call(session, "write", json!({"input": {"filePath": file, "content": "x"}}))
    }

    pub fn skill(&self, session: &str, name: &str) -> String {
        self.call(session, "skill", json!({"input": {"name": name}}))
    }

    pub fn answer(&self, session: &str) {
        self.message(session, json!({"role": "assistant", "finish": "stop"}), &[]);
    }

    pub fn compact(&self, session: &str, auto: bool, tail: Option<&str>) {
        let part = json!({"type": "compaction", "auto": auto, "tail_start_id": tail});
        self.message(session, json!({"role": "user"}), &[part]);
        self.message(session, json!({"role": "assistant", "summary": true, "finish": "stop"}), &[]);
    }

    /// The copies get new ids, and keep their times.
    pub fn fork(&self, from: &str, id: &str) {
        self.session(id, None, "A title (fork #1)");
        let copy = format!(
            "INSERT INTO message SELECT id || 'f', '{id}', time_created, data FROM message
                WHERE session_id = '{from}';
             INSERT INTO part SELECT NULL, message_id || 'f', '{id}', data FROM part
                WHERE session_id = '{from}';"
        );
        self.connection.execute_batch(&copy).unwrap();
    }
}

/// How a typed skill is stored.
pub fn typed(name: &str, args: &str) -> String {
    format!(
        "Steps.\n\nBase directory for this skill: /s/{name}\nRelative paths in this skill.\n\n{args}"
    )
}
