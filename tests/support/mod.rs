//! A scratch home with a project in it, and the real binary run there with an empty environment.

// The command-line tests, the live tests and the benchmark each use a part of this.
#![allow(dead_code)]

pub mod notify;
pub mod planted;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// The release binary to test or time in place of cargo's own build. The harness stays dynamically
/// linked, because a static one starts processes by `fork`, which inflates every floor.
pub const RELEASE_BINARY: Option<&str> = option_env!("RELEASE_BINARY");
pub const BIN: &str = match RELEASE_BINARY {
    Some(binary) => binary,
    None => env!("CARGO_BIN_EXE_skill-audit"),
};

pub struct Sandbox {
    _root: tempfile::TempDir,
    pub home: PathBuf,
    /// `~/proj`, a git repository on `main` with no commit; commands run here.
    pub project: PathBuf,
    /// `~/.claude/skill-audit`, which does not exist at first.
    pub logs: PathBuf,
    /// The whole environment of every command.
    pub env: Vec<(String, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("sa").tempdir().unwrap();
        let real = root.path().canonicalize().unwrap();
        let (home, temp) = (real.join("home"), real.join("tmp"));
        let (project, logs) = (home.join("proj"), home.join(".claude/skill-audit"));
        [&project, &temp].into_iter().for_each(|dir| fs::create_dir_all(dir).unwrap());
        let path = std::env::var("PATH").unwrap();
        let env = [
            ("HOME", text(&home)),
            ("TMPDIR", text(&temp)),
            ("PATH", &path),
            ("TZ", "UTC"),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        let env = env.map(|(key, value)| (key.to_owned(), value.to_owned())).to_vec();
        let sandbox = Sandbox { _root: root, home, project, logs, env };
        let identity =
            "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n";
        sandbox.write("../.gitconfig", identity);
        sandbox.git(&["init", "-q"]);
        sandbox
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.env.retain(|(other, _)| other != key);
        self.env.push((key.into(), value.into()));
    }

    /// Any program, in the project and this environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.env.iter().cloned()).current_dir(&self.project);
        command.stdin(Stdio::null());
        command
    }

    /// `skill-audit` with these arguments.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BIN);
        command.args(args);
        command
    }

    /// The stdout of a `skill-audit` command that must succeed.
    pub fn ok(&self, args: &[&str]) -> String {
        succeeded(self.command(args).output().unwrap())
    }

    /// The stdout and stderr of a `skill-audit` command that must exit with `code`.
    pub fn fails(&self, code: i32, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "{said}");
        said
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(args)).unwrap()
    }

    pub fn git(&self, args: &[&str]) -> String {
        succeeded(self.program("git").args(args).output().unwrap())
    }

    /// Writes a file, relative to the project, and its folders.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a file that can be run, in place of any earlier one. A child process does the writing:
    /// a file that we hold open while another test forks cannot be run ("Text file busy").
    pub fn write_program(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        let script = r#"mkdir -p "${0%/*}"; rm -f "$0"; cat >"$0"; chmod +x "$0""#;
        succeeded(feed(Command::new("sh").args(["-ec", script]).arg(&path), content.as_ref()));
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn log(&self, session: &str) -> PathBuf {
        self.logs.join(format!("{session}.ndjson"))
    }

    /// The lines of a session's log, but for turns, subagents' starts, commands, reads and titles.
    pub fn events(&self, session: &str) -> Vec<Value> {
        let others = ["prompt", "answer", "stop", "subagent", "command", "read", "title"];
        let is_work = |line: &Value| others.iter().all(|kind| line["kind"] != *kind);
        self.lines(session).into_iter().filter(is_work).collect()
    }

    /// The lines of a session's log; none if it has no log.
    pub fn lines(&self, session: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.log(session)).unwrap_or_default();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Feeds the hook one payload, checks that it exits 0 with nothing on stderr, and returns its reply.
    pub fn hook(&self, host: &str, payload: impl ToString) -> String {
        let output = feed(&mut self.command(&["hook", host]), payload.to_string().as_bytes());
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        succeeded(output)
    }

    /// A scripted Claude Code session in the project.
    pub fn claude(&self, session: &str) -> Claude<'_> {
        let base = json!({"session_id": session, "cwd": self.project});
        Claude { sandbox: self, base }
    }

    /// A session's runs as `skill(source): files`, with paths relative to the project, `+` on a
    /// follow-up and `$` on a shell edit; `-` stands for no skill.
    pub fn story(&self, session: &str) -> Vec<String> {
        let report = self.json(&["report", session, "--json"]);
        let run = |run: &Value| {
            let edits = run["edits"].as_array().unwrap().iter().map(|edit| {
                let path = Path::new(edit["path"].as_str().unwrap());
                let mark = |key, mark| if edit[key] == true { mark } else { "" };
                let path = text(path.strip_prefix(&self.project).unwrap_or(path));
                format!(" {path}{}{}", mark("inferred", "$"), mark("follow_up", "+"))
            });
            let name = run["skill"]
                .as_str()
                .map(|name| format!("{name}({})", run["source"].as_str().unwrap_or("carried")));
            format!("{}:{}", name.unwrap_or("-".into()), edits.collect::<String>())
        };
        report["runs"].as_array().unwrap().iter().map(run).collect()
    }
}

/// Sends the payloads that Claude Code would. Each method returns the hook's reply.
#[derive(Clone)]
pub struct Claude<'s> {
    sandbox: &'s Sandbox,
    /// The fields of every payload.
    pub base: Value,
}

impl Claude<'_> {
    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let mut payload = self.base.clone();
        payload["hook_event_name"] = json!(event);
        merged(payload, fields)
    }

    pub fn send(&self, event: &str, fields: Value) -> String {
        self.sandbox.hook("claude", self.payload(event, fields))
    }

    /// The same session, speaking as a subagent.
    pub fn agent(&self, id: &str) -> Self {
        let mut agent = self.clone();
        agent.base["agent_id"] = json!(id);
        agent
    }

    pub fn prompt(&mut self, text: &str) -> String {
        self.base["prompt_id"] = json!(fresh_id());
        self.send("UserPromptSubmit", json!({"prompt": text}))
    }

    /// The user types `/name args`.
    pub fn types(&mut self, name: &str, args: &str) -> String {
        let prompt = format!("/{name} {args}");
        self.prompt(&prompt);
        self.send(
            "UserPromptExpansion",
            json!({"command_name": name, "command_args": args, "prompt": prompt}),
        )
    }

    /// A tool call: PreToolUse and, unless that is denied, `work` and PostToolUse.
    pub fn call(&self, tool: &str, input: Value, work: impl FnOnce() -> Value) -> String {
        let mut call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": fresh_id()});
        let reply = self.send("PreToolUse", call.clone());
        if !reply.contains("\"deny\"") {
            call["tool_response"] = work();
            assert_eq!(self.send("PostToolUse", call), "");
        }
        reply
    }

    pub fn skill(&self, name: &str) -> String {
        self.call("Skill", json!({"skill": name}), || json!({"success": true}))
    }

    /// Gives a file this content with an editing tool, and reports the lines that changed.
    pub fn write(&self, path: &str, content: &str) -> String {
        let file = self.sandbox.project.join(path);
        self.call("Write", json!({"file_path": file, "content": content}), || {
            let before = fs::read_to_string(&file);
            self.sandbox.write(path, content);
            let Ok(before) = before else { return json!({"type": "create", "content": content}) };
            let diff = similar::TextDiff::from_lines(before.as_str(), content);
            let lines = diff.iter_all_changes().map(|it| format!("{}{}", it.tag(), it.value().trim_end()));
            json!({"type": "update", "structuredPatch": [{"newStart": 1, "lines": Vec::from_iter(lines)}]})
        })
    }

    /// Reports an edit of a path relative to the project, without making it.
    pub fn edit(&self, path: impl AsRef<Path>) -> String {
        self.call("Edit", json!({"file_path": self.sandbox.project.join(path)}), || json!({}))
    }
}

/// Holds `text` against a file in `snapshots/`. `UPDATE_SNAPSHOTS=1` writes the file first.
#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots").join(name);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
    }
    let pinned = fs::read_to_string(&file).unwrap_or_default();
    assert!(pinned == text, "snapshots/{name} holds:\n{pinned}\nbut now it is:\n{text}");
}

pub fn fresh_id() -> String {
    static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    format!("id{:06}", NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
}

/// The object `base` with these fields too.
pub fn merged(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Runs a command that must read all of `input`.
pub fn feed(command: &mut Command, input: &[u8]) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{}\n{stdout}{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    stdout
}

/// Looks until `good` accepts what `look` sees, and returns that; fails showing the last of it.
#[track_caller]
pub fn eventually<T: std::fmt::Display>(
    mut look: impl FnMut() -> T,
    good: impl Fn(&T) -> bool,
) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let seen = look();
        if good(&seen) {
            return seen;
        }
        assert!(Instant::now() < deadline, "gave up waiting; last seen:\n{seen}");
        std::thread::sleep(Duration::from_millis(15));
    }
}
