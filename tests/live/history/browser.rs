//! Headless Chromium over its DevTools pipe, and headless Firefox over Marionette.

// The benchmark uses a part of this.
#![allow(dead_code)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Sandbox, eventually};

pub const DESKTOP: u32 = 1280;
pub const PHONE: u32 = 390;

pub struct Browser {
    process: Child,
    wire: Wire,
    /// In Chromium, what the page did unasked: its requests, its errors and its dialogs.
    events: Vec<Value>,
    /// Holds the profile.
    _home: Sandbox,
}

enum Wire {
    DevTools { input: ChildStdin, output: BufReader<ChildStdout>, session: Value },
    Marionette(BufReader<TcpStream>),
}

impl Browser {
    pub fn chromium() -> Self {
        let home = Sandbox::new();
        let mut command = home.program("sh");
        command.args(["-c", "exec chromium \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1", "sh"]);
        command.args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run"]);
        command.args(["--disable-background-networking", "--disable-component-update"]);
        command.args(["--disable-sync", "--disable-quic", "--hide-scrollbars"]);
        command.arg(format!("--user-data-dir={}/chromium", home.home.display()));
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
        let wire = Wire::DevTools { input, output: BufReader::new(output), session: Value::Null };
        let mut browser = Browser { process, wire, events: Vec::new(), _home: home };
        let target = browser.send("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        let attached = browser.send("Target.attachToTarget", attach)["sessionId"].take();
        if let Wire::DevTools { session, .. } = &mut browser.wire {
            *session = attached;
        }
        for domain in ["Network", "Runtime", "Log"] {
            browser.send(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(DESKTOP);
        browser
    }

    pub fn firefox() -> Self {
        let home = Sandbox::new();
        let settings = "user_pref('marionette.port', 0);\n\
                        user_pref('toolkit.legacyUserProfileCustomizations.stylesheets', true);\n";
        home.write("user.js", settings);
        // Its toolbars would keep the window wider than a phone.
        let narrow = ":root { min-width: 0 !important } #navigator-toolbox { display: none }";
        home.write("chrome/userChrome.css", narrow);
        let mut command = home.program("firefox-esr");
        command.args(["--headless", "--marionette", "--no-remote", "--profile"]).arg(&home.project);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let process = process.expect("firefox-esr is on PATH");
        let port = || std::fs::read_to_string(home.project.join("MarionetteActivePort"));
        let port = eventually(|| port().unwrap_or_default(), |port| !port.is_empty());
        let stream = TcpStream::connect(("127.0.0.1", port.trim().parse().unwrap())).unwrap();
        stream.set_nodelay(true).unwrap();
        let wire = Wire::Marionette(BufReader::new(stream));
        let mut browser = Browser { process, wire, events: Vec::new(), _home: home };
        let _greeting = browser.receive();
        browser.send("WebDriver:NewSession", json!({}));
        browser.resize(DESKTOP);
        browser
    }

    pub fn is_chromium(&self) -> bool {
        matches!(self.wire, Wire::DevTools { .. })
    }

    pub fn send(&mut self, method: &str, params: Value) -> Value {
        match &mut self.wire {
            Wire::DevTools { input, session, .. } => {
                let mut request = json!({"id": 1, "method": method, "params": params});
                if !session.is_null() {
                    request["sessionId"] = session.clone();
                }
                input.write_all(format!("{request}\0").as_bytes()).unwrap();
            }
            Wire::Marionette(stream) => {
                let request = json!([0, 1, method, params]).to_string();
                let framed = format!("{}:{request}", request.len());
                stream.get_mut().write_all(framed.as_bytes()).unwrap();
                let mut reply = self.receive();
                assert!(reply[2].is_null(), "{reply}");
                return reply[3].take();
            }
        }
        loop {
            let mut message = self.receive();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        match &mut self.wire {
            Wire::DevTools { output, .. } => {
                output.read_until(0, &mut bytes).unwrap();
                assert_eq!(bytes.pop(), Some(0), "chromium ended; is it on PATH?");
            }
            Wire::Marionette(stream) => {
                stream.read_until(b':', &mut bytes).unwrap();
                assert_eq!(bytes.pop(), Some(b':'), "firefox ended");
                bytes = vec![0; str::from_utf8(&bytes).unwrap().parse().unwrap()];
                stream.read_exact(&mut bytes).unwrap();
            }
        }
        serde_json::from_slice(&bytes).unwrap()
    }

    /// The value of an expression.
    pub fn eval(&mut self, script: &str) -> Value {
        if !self.is_chromium() {
            let call = json!({"script": format!("return {script}"), "args": []});
            return self.send("WebDriver:ExecuteScript", call)["value"].take();
        }
        let call = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.send("Runtime.evaluate", call);
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    /// Loads the page anew, at this fragment of its address.
    pub fn open(&mut self, page: &Path, fragment: &str) {
        let method = if self.is_chromium() { "Page.navigate" } else { "WebDriver:Navigate" };
        self.send(method, json!({"url": "about:blank"}));
        self.send(method, json!({"url": format!("file://{}{fragment}", page.display())}));
        self.settle();
    }

    /// Waits until the view that the address names is drawn.
    #[track_caller]
    pub fn settle(&mut self) {
        let drawn = "document.getElementById('main')?.dataset.address === location.hash";
        eventually(|| self.eval(drawn), |is_drawn| *is_drawn == true);
    }

    /// Runs an expression, and waits for the view that it leads to.
    pub fn act(&mut self, script: &str) {
        self.eval(script);
        self.settle();
    }

    pub fn back(&mut self) {
        let before = self.eval("[location.hash, history.back()][0]");
        eventually(|| self.eval("location.hash"), |now| *now != before);
        self.settle();
    }

    pub fn resize(&mut self, width: u32) {
        let mut size = json!({"width": width, "height": 900});
        if self.is_chromium() {
            (size["deviceScaleFactor"], size["mobile"]) = (json!(1), json!(false));
            self.send("Emulation.setDeviceMetricsOverride", size);
        } else {
            self.send("WebDriver:SetWindowRect", size);
        }
        eventually(|| self.eval("innerWidth"), |inner| *inner == width);
    }

    /// The text of each element that matches, with a `|` between its children if it is a row.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let text = "e.matches('tr, summary, .line, .event') ? [...e.children].filter(c => !c.matches('time, .meter, :has(.meter)'))\
                    .map(c => c.textContent.trim()).join('|') : e.textContent";
        let texts = self.eval(&format!("{}.map(e => {text})", all(selector)));
        serde_json::from_value(texts).unwrap()
    }

    /// Clicks the first match whose text starts so.
    pub fn click(&mut self, selector: &str, text: &str) {
        let (all, text) = (all(selector), json!(text));
        self.act(&format!("{all}.find(e => e.textContent.startsWith({text})).click()"));
    }

    pub fn enter(&mut self, id: &str, value: &str) {
        let field =
            format!("Object.assign(document.getElementById('{id}'), {})", json!({"value": value}));
        self.act(&format!(
            "['input', 'change'].map(type => {field}.dispatchEvent(new Event(type)))"
        ));
    }

    /// Takes the parameters of each event of this kind so far.
    pub fn heard(&mut self, method: &str) -> Vec<Value> {
        let heard = self.events.extract_if(.., |event| event["method"] == method);
        heard.map(|mut event| event["params"].take()).collect()
    }

    /// Leaves a picture of the whole page in cargo's scratch folder, for people to look at.
    pub fn screenshot(&mut self, name: &str) {
        let (browser, picture) = if self.is_chromium() {
            let size = self.eval("[innerWidth, document.documentElement.scrollHeight]");
            let clip = json!({"x": 0, "y": 0, "width": size[0], "height": size[1], "scale": 1});
            let whole = json!({"clip": clip, "captureBeyondViewport": true});
            ("chromium", self.send("Page.captureScreenshot", whole)["data"].take())
        } else {
            (
                "firefox",
                self.send("WebDriver:TakeScreenshot", json!({"full": true}))["value"].take(),
            )
        };
        let file = format!("{}/dashboard-{browser}-{name}.png", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(file, BASE64_STANDARD.decode(picture.as_str().unwrap()).unwrap()).unwrap();
    }
}

fn all(selector: &str) -> String {
    format!("[...document.querySelectorAll({})]", json!(selector))
}

impl Drop for Browser {
    fn drop(&mut self) {
        let quit = r#"[0,2,"Marionette:Quit",{"flags":["eForceQuit"]}]"#;
        let _ = match &mut self.wire {
            Wire::DevTools { input, .. } => {
                input.write_all(b"{\"id\":2,\"method\":\"Browser.close\"}\0")
            }
            Wire::Marionette(stream) => write!(stream.get_mut(), "{}:{quit}", quit.len()),
        };
        let _ = self.process.wait();
    }
}
