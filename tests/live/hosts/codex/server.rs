//! Drives Codex through `codex app-server`, as its own interface and the editors do.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::fresh_id;

pub struct Server {
    child: Child,
    messages: Receiver<Value>,
}

impl Server {
    /// Starts it, and trusts the hooks as the user would.
    pub fn start(rig: &Rig) -> Self {
        let mut command = rig.program("codex");
        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let (output, (sender, messages)) = (child.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut server = Server { child, messages };
        let client = json!({"name": "test", "version": "1"});
        server.ask(
            "initialize",
            json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}),
        );
        let listed = server.ask("hooks/list", json!({"cwds": [rig.project]}));
        let trust = listed["data"][0]["hooks"].as_array().unwrap().iter().map(|hook| {
            let key = format!("hooks.state.{}.trusted_hash", hook["key"]);
            json!({"keyPath": key, "value": hook["currentHash"], "mergeStrategy": "replace"})
        });
        server.ask("config/batchWrite", json!({"edits": trust.collect::<Vec<_>>()}));
        server
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = fresh_id();
        self.write(&json!({"id": id, "method": method, "params": params}));
        let mut answer = self.wait(|message| message["id"] == *id);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    pub fn write(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    #[track_caller]
    pub fn wait(&self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.messages.recv_timeout(Duration::from_secs(60)).unwrap();
            if is_it(&message) {
                return message;
            }
        }
    }

    pub fn new_thread(&mut self) -> String {
        self.thread("thread/start", json!({}))
    }

    pub fn fork(&mut self, thread: &str) -> String {
        self.thread("thread/fork", json!({"threadId": thread}))
    }

    fn thread(&mut self, method: &str, mut params: Value) -> String {
        (params["approvalPolicy"], params["sandbox"]) = (json!("never"), json!("workspace-write"));
        self.ask(method, params)["thread"]["id"].as_str().unwrap().into()
    }

    /// Sends a prompt, and returns its turn's id at once.
    pub fn send(&mut self, thread: &str, prompt: &str) -> String {
        let input = json!([{"type": "text", "text": prompt}]);
        let started = self.ask("turn/start", json!({"threadId": thread, "input": input}));
        started["turn"]["id"].as_str().unwrap().into()
    }

    /// The same, once the turn has ended.
    pub fn turn(&mut self, thread: &str, prompt: &str) -> String {
        let turn = self.send(thread, prompt);
        self.await_stop(thread);
        turn
    }

    pub fn await_stop(&self, thread: &str) {
        self.wait(|it| it["method"] == "turn/completed" && it["params"]["threadId"] == thread);
    }

    pub fn compact(&mut self, thread: &str) {
        self.ask("thread/compact/start", json!({"threadId": thread}));
        self.await_stop(thread);
    }

    /// Goes back to just before this turn.
    pub fn rewind(&mut self, thread: &str, turn: &str) {
        self.ask("thread/revert", json!({"threadId": thread, "beforeTurnId": turn}));
    }
}

impl Drop for Server {
    /// It ends its sessions and exits once its input is closed.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(20)).is_ok() {}
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
