//! A loopback server that answers all hosts' model requests from a script.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use super::hosts::{Asker, Host};
use super::script::{Reply, Step};
use super::wire;
use crate::support::Sandbox;

pub struct Model {
    server: Arc<Server>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    project: PathBuf,
    scripts: Mutex<BTreeMap<String, VecDeque<Step>>>,
    requests: Mutex<Vec<Value>>,
    /// Each request that has been answered, with its answer.
    answered: Mutex<Vec<(Value, Reply)>>,
    /// When each request arrived, and when its answer was ready.
    times: Mutex<Vec<[Instant; 2]>>,
    stopped: AtomicBool,
}

impl Model {
    pub fn start(sandbox: &Sandbox) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let shared = Arc::new(Shared { project: sandbox.project.clone(), ..Shared::default() });
        let model = Model { server, shared };
        let (server, shared) = (model.server.clone(), model.shared.clone());
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(request));
            }
        });
        model
    }

    /// Each host has a URL of its own, since several speak the same API.
    pub fn url(&self, host: Host) -> String {
        format!("http://{}/{host:?}", self.server.server_addr())
    }

    pub fn script(&self, marker: &str, steps: impl IntoIterator<Item = Step>) {
        self.shared.scripts.lock().unwrap().entry(marker.into()).or_default().extend(steps);
    }

    pub fn requests(&self) -> Vec<Value> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// How long the host took from each answer to its next request.
    pub fn pauses(&self) -> Vec<Duration> {
        let times = self.shared.times.lock().unwrap();
        times.windows(2).map(|pair| pair[1][0].saturating_duration_since(pair[0][1])).collect()
    }

    pub fn answered(&self) -> Vec<(Value, Reply)> {
        self.shared.answered.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        self.server.unblock();
    }
}

impl Shared {
    fn serve(&self, mut request: Request) {
        let arrived = Instant::now();
        let path = request.url().split('?').next().unwrap();
        let (name, api) = path.split_once("/v1/").unwrap_or_default();
        let host = Host::EVERY.iter().find(|host| name == format!("/{host:?}"));
        let (Some(&host), Some(stream)) = (host, wire::of(api)) else {
            return drop(request.respond(Response::empty(404)));
        };
        let Ok(body) = serde_json::from_reader(request.as_reader()) else { return };
        let (status, kind, text) = match self.reply(host, &body) {
            Reply::Error(status, message) => {
                let error = json!({"message": message, "type": "invalid_request_error"});
                (status, "application/json", json!({"type": "error", "error": error}).to_string())
            }
            reply => (200, "text/event-stream", stream(&reply, &body["model"])),
        };
        let kind = Header::from_bytes("Content-Type", kind).unwrap();
        self.times.lock().unwrap().push([arrived, Instant::now()]);
        // The host may have gone meanwhile.
        let _ =
            request.respond(Response::from_string(text).with_status_code(status).with_header(kind));
    }

    fn reply(&self, host: Host, body: &Value) -> Reply {
        let items = body["messages"].as_array().or(body["input"].as_array()).unwrap();
        let offers_tools = |holder: &Value| holder["tools"].get(0).is_some();
        let code_mode = items.iter().any(offers_tools);
        // Codex offers its tools also when it asks for a title, in a fixed format.
        if !(code_mode || offers_tools(body)) || body["text"]["format"].is_object() {
            return Reply::Text("A title".into());
        }
        self.requests.lock().unwrap().push(body.clone());
        let (asker, said) = (Asker { host, code_mode, project: &self.project }, prompts(items));
        loop {
            match self.next(&asker, &said) {
                Some(Reply::Until(path)) => {
                    let path = self.project.join(path);
                    while !path.exists() && !self.stopped.load(Ordering::Relaxed) {
                        thread::sleep(Duration::from_millis(10));
                    }
                }
                reply => {
                    let reply = reply.unwrap_or(Reply::Text("Done.".into()));
                    self.answered.lock().unwrap().push((body.clone(), reply.clone()));
                    return reply;
                }
            }
        }
    }

    fn next(&self, asker: &Asker<'_>, said: &str) -> Option<Reply> {
        let mut scripts = self.scripts.lock().unwrap();
        let marked = scripts.iter_mut().filter_map(|(m, steps)| Some((said.rfind(m)?, steps)));
        let (_, steps) = marked.max_by_key(|(at, _)| *at)?;
        let mut replies = asker.replies(steps.pop_front()?);
        let first = replies.remove(0);
        if matches!(first, Reply::Error(..)) {
            replies.push(first.clone());
        }
        replies.into_iter().rev().for_each(|later| steps.push_front(Step::Reply(later)));
        Some(first)
    }
}

/// What the user and other agents said, without the results of tools.
fn prompts(items: &[Value]) -> String {
    let said =
        items.iter().filter(|item| item["role"] == "user" || item["type"] == "agent_message");
    let blocks = said.flat_map(|item| match &item["content"] {
        Value::Array(blocks) => blocks.iter().collect(),
        text => vec![text],
    });
    blocks.filter(|block| block["type"] != "tool_result").map(Value::to_string).collect()
}
