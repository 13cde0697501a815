//! Headless Chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Sandbox, eventually};

pub struct Browser {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    session: Value,
    /// What the page did unasked: its requests, its errors and its dialogs.
    events: Vec<Value>,
}

impl Browser {
    pub fn open(sandbox: &Sandbox, page: &Path) -> Self {
        let mut command = sandbox.program("sh");
        command.args(["-c", "exec chromium \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1", "sh"]);
        command.args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run"]);
        command.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ]);
        command.args(["--disable-quic", "--window-size=1200,1500"]);
        command.arg(format!("--user-data-dir={}/chromium", sandbox.home.display()));
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) =
            (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
        let mut browser =
            Browser { process, input, output, session: Value::Null, events: Vec::new() };
        let target = browser.send("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = browser.send("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Network", "Runtime", "Log"] {
            browser.send(&format!("{domain}.enable"), json!({}));
        }
        browser.send("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        browser.sees("#main > *");
        browser
    }

    pub fn send(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        self.input.write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = Vec::new();
            self.output.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "chromium ended; is it on PATH?");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn eval(&mut self, script: &str) -> Value {
        let mut reply =
            self.send("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Value {
        self.eval(&format!("[...document.querySelectorAll({selector:?})].map(e => e.textContent)"))
    }

    #[track_caller]
    pub fn sees(&mut self, selector: &str) -> Value {
        eventually(|| self.texts(selector), |texts| *texts != json!([]))
    }

    /// Clicks the match that has this text.
    pub fn click(&mut self, selector: &str, text: &str) {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        self.eval(&format!("{all}.find(e => e.textContent.startsWith({text:?})).click()"));
    }

    pub fn enter(&mut self, id: &str, value: &str) {
        let events = "for (const type of ['input', 'change']) e.dispatchEvent(new Event(type))";
        self.eval(&format!(
            "{{ const e = document.getElementById({id:?}); e.value = {value:?}; {events} }}"
        ));
    }

    /// The parameters of each event of this kind so far.
    pub fn heard(&self, method: &str) -> Vec<&Value> {
        self.events
            .iter()
            .filter(|event| event["method"] == method)
            .map(|event| &event["params"])
            .collect()
    }

    /// Leaves a picture in cargo's scratch folder, for people to look at.
    pub fn screenshot(&mut self, name: &str) {
        let picture = self.send("Page.captureScreenshot", json!({}));
        let bytes = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
        std::fs::write(format!("{}/dashboard-{name}.png", env!("CARGO_TARGET_TMPDIR")), bytes)
            .unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.input.write_all(b"{\"id\":2,\"method\":\"Browser.close\"}\0");
        let _ = self.process.wait();
    }
}
