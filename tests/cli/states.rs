//! Each session's state, from payloads and from the hosts' own files.

use std::process::Child;

use serde_json::{Value, json};

use crate::support::{Claude, Sandbox};

fn state(sandbox: &Sandbox) -> String {
    sandbox.json(&["list", "--json"])[0]["state"].as_str().unwrap().into()
}

fn asks(claude: &Claude<'_>, tool: &str) {
    assert_eq!(claude.send("PermissionRequest", json!({"tool_name": tool})), "");
}

/// A process that stands in for a host, or for one of its commands.
struct Running(Child);

impl Running {
    fn start(sandbox: &Sandbox, call: &str) -> Self {
        Running(
            sandbox.program("sleep").arg("600").env("CODEX_TOOL_CALL_ID", call).spawn().unwrap(),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_session_goes_through_every_state() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("Fix it");
    asks(&claude, "Edit");
    assert!(!sandbox.log("s").exists());
    assert!(sandbox.ok(&["list"]).ends_with("~/proj  waiting\n"));
    assert_eq!(sandbox.json(&["list", "--json"])[0]["title"], "Fix it");
    assert_eq!(sandbox.ok(&["segment", "--state"]), "◆\n");
    assert!(sandbox.fails(1, &["next"]).contains("session s waits, but there is no pane"));

    claude.edit("a.rs");
    assert_eq!(state(&sandbox), "working");
    assert_eq!(sandbox.ok(&["next"]), "No agent is waiting.\n");
    for (event, fields, expected) in [
        ("Stop", json!({}), "done"),
        ("StopFailure", json!({}), "error"),
        ("Interrupt", json!({"reason": "permission_denied"}), "done"),
        ("SessionEnd", json!({}), "ended"),
    ] {
        claude.prompt("Again");
        let logged = sandbox.read(sandbox.log("s"));
        asks(&claude, "AskUserQuestion");
        assert_eq!((&*state(&sandbox), sandbox.read(sandbox.log("s"))), ("waiting", logged));
        claude.send(event, fields);
        assert_eq!(state(&sandbox), expected, "{event}");
    }
    assert!(sandbox.ok(&["list"]).ends_with("~/proj\n"));
}

#[test]
fn a_call_of_a_working_agent_does_not_write_the_state() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("Go");
    claude.edit("a.rs");
    let written = || sandbox.logs.join("state/sessions/s.json").metadata().unwrap().modified();
    let before = written().unwrap();
    claude.edit("b.rs");
    assert_eq!(written().unwrap(), before);
}

#[test]
fn a_session_waits_and_works_as_long_as_one_of_its_subagents_does() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("Go");
    let (one, two) = (claude.agent("one"), claude.agent("two"));
    [&one, &two].into_iter().for_each(|agent| _ = agent.send("SubagentStart", json!({})));
    asks(&one, "Bash");
    two.edit("a.rs");
    claude.send("Stop", json!({}));
    assert_eq!(state(&sandbox), "waiting");
    one.edit("b.rs");
    one.send("SubagentStop", json!({}));
    assert_eq!(state(&sandbox), "working");
    two.send("SubagentStop", json!({}));
    assert_eq!(state(&sandbox), "done");
    claude.send("UserPromptSubmit", json!({"prompt": "<task-notification></task-notification>"}));
    assert_eq!(state(&sandbox), "working");
}

#[test]
fn a_prompt_that_the_hook_answers_itself_starts_no_work() {
    let sandbox = Sandbox::new();
    assert!(sandbox.claude("s").types("skill-audit:skill-audit", "").contains("stopReason"));
    assert_eq!(state(&sandbox), "done");
}

#[test]
fn claude_codes_own_file_ends_a_wait_and_a_killed_host_has_ended() {
    let mut sandbox = Sandbox::new();
    let host = Running::start(&sandbox, "");
    sandbox.set("CLAUDE_PID", &host.0.id().to_string());
    let mut claude = sandbox.claude("s");
    claude.base["transcript_path"] = json!(sandbox.home.join("other/projects/p/s.jsonl"));
    claude.prompt("Go");
    claude.edit("a.rs");
    asks(&claude, "Bash");
    let file = format!("../other/sessions/{}.json", host.0.id());
    for (session, expected) in [("earlier", "waiting"), ("s", "working")] {
        let own = json!({"sessionId": session, "status": "busy", "statusUpdatedAt": 1});
        sandbox.write(&file, own.to_string());
        assert_eq!(state(&sandbox), expected);
    }
    drop(host);
    assert_eq!(state(&sandbox), "ended");
}

/// A Codex session whose host is this process.
struct Codex<'s>(&'s Sandbox);

impl Codex<'_> {
    fn send(&self, event: &str, mut fields: Value) {
        let rollout = self.0.home.join("rollout.jsonl");
        (fields["hook_event_name"], fields["session_id"]) = (json!(event), json!("s"));
        (fields["cwd"], fields["transcript_path"]) = (json!(self.0.project), json!(rollout));
        assert_eq!(self.0.hook("codex", fields), "");
    }

    fn command(&self, event: &str, id: &str) {
        let id_unless_asking = (event != "PermissionRequest").then_some(id);
        let input = json!({"command": format!("echo {id}")});
        self.send(
            event,
            json!({"tool_name": "Bash", "tool_input": input, "tool_use_id": id_unless_asking}),
        );
    }

    fn row(&self, kind: &str, payload: Value) {
        let at = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(1);
        let row = json!({"timestamp": at, "ordinal": 1, "type": kind, "payload": payload});
        let rows = std::fs::read_to_string(self.0.home.join("rollout.jsonl")).unwrap_or_default();
        self.0.write("../rollout.jsonl", format!("{rows}{row}\n"));
    }
}

#[test]
fn a_wait_of_codex_ends_only_when_its_own_command_starts() {
    let sandbox = Sandbox::new();
    let codex = Codex(&sandbox);
    codex.send("UserPromptSubmit", json!({"prompt": "Go"}));
    ["asking", "beside"].into_iter().for_each(|id| codex.command("PreToolUse", id));
    codex.command("PermissionRequest", "asking");
    let _beside = Running::start(&sandbox, "beside");
    codex.command("PostToolUse", "beside");
    assert_eq!(state(&sandbox), "waiting");
    let command = Running::start(&sandbox, "asking");
    assert_eq!(state(&sandbox), "working");
    let item = json!({"type": "CommandExecution", "id": "asking"});
    codex.row("event_msg", json!({"type": "item_completed", "turn_id": "t", "item": item}));
    drop(command);
    assert_eq!(state(&sandbox), "working");
}

#[test]
fn the_rollout_of_codex_tells_of_an_answer_a_reviewer_and_an_error() {
    let sandbox = Sandbox::new();
    let codex = Codex(&sandbox);
    codex.send("UserPromptSubmit", json!({"prompt": "Go"}));
    codex.send("PreToolUse", json!({"tool_name": "request_user_input", "tool_use_id": "q"}));
    assert_eq!(state(&sandbox), "waiting");
    codex.row("event_msg", json!({"type": "token_count"}));
    assert_eq!(state(&sandbox), "working");
    codex.row("turn_context", json!({"approvals_reviewer": "auto_review"}));
    codex.command("PermissionRequest", "reviewed");
    assert_eq!(state(&sandbox), "working");
    codex.row("event_msg", json!({"type": "task_complete", "error": {"message": "bad"}}));
    assert_eq!(state(&sandbox), "error");
    codex.send("UserPromptSubmit", json!({"prompt": "Again"}));
    assert_eq!(state(&sandbox), "working");
}

#[test]
fn opencode_waits_until_each_request_has_its_reply() {
    let sandbox = Sandbox::new();
    for (mut payload, expected) in [
        (json!({"event": "prompt", "id": "m", "text": "Go"}), "working"),
        (json!({"event": "permission", "id": "a"}), "waiting"),
        (json!({"event": "question", "id": "b"}), "waiting"),
        (json!({"event": "replied", "id": "a"}), "waiting"),
        (json!({"event": "replied", "id": "b"}), "working"),
        (json!({"event": "idle", "failed": true}), "error"),
    ] {
        (payload["session"], payload["directory"]) = (json!("s"), json!(sandbox.project));
        sandbox.hook("opencode", &payload);
        assert_eq!(state(&sandbox), expected, "{payload}");
    }
}

#[test]
fn escape_at_a_permission_of_copilot_ends_the_turn_in_either_order_of_its_rows() {
    for (last_rows, state) in [
        (&[][..], "waiting"),
        (&["permission.completed"], "working"),
        (&["permission.completed", "abort"], "done"),
        (&["abort", "permission.completed"], "done"),
    ] {
        let sandbox = Sandbox::new();
        let edit = json!({"path": sandbox.project.join("a.rs"), "file_text": "x"});
        for mut payload in [
            json!({"hook_event_name": "UserPromptSubmit", "prompt": "go"}),
            json!({"hook_event_name": "PostToolUse", "tool_name": "Write", "tool_input": edit}),
            json!({"hook_event_name": "Notification", "notification_type": "permission_prompt"}),
        ] {
            (payload["session_id"], payload["cwd"]) = (json!("s"), json!(sandbox.project));
            sandbox.hook("copilot", payload);
        }
        let kinds = ["assistant.turn_start", "permission.requested"].iter().chain(last_rows);
        let row = |kind| json!({"type": kind, "data": {}, "timestamp": jiff::Timestamp::now()});
        let rows: String = kinds.map(|kind| format!("{}\n", row(kind))).collect();
        sandbox.write("../.copilot/session-state/s/events.jsonl", rows);
        assert_eq!(sandbox.json(&["list", "--json"])[0]["state"], state, "{last_rows:?}");
    }
}
