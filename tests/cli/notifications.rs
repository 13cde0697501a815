//! What the user's `notify` command is told, and when.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::notify::{set_command, told};
use crate::support::{Claude, Sandbox, eventually, fresh_id, merged};

fn notifying(sandbox: &Sandbox) -> Claude<'_> {
    set_command(sandbox);
    sandbox.claude(&format!("{}-{}", std::process::id(), fresh_id()))
}

fn asks(claude: &Claude<'_>) {
    claude.send("PermissionRequest", json!({"tool_name": "Bash"}));
}

#[test]
fn the_users_command_gets_each_change_once_as_arguments() {
    let sandbox = Sandbox::new();
    let mut claude = notifying(&sandbox);
    claude.prompt("$(touch x) \"a\"\n\u{1b}]0;b");
    asks(&claude);
    let [first] = &told(&sandbox)[..] else { panic!("{}", sandbox.read("../told")) };
    let start = "waiting|Claude Code waits for a permission|~/proj: $(touch x) \"a\" ";
    assert!(first.starts_with(start) && !first.contains('\u{1b}'), "{first:?}");
    claude.prompt("Next");
    claude.send("Stop", json!({}));
    assert_eq!(told(&sandbox), [first, "done|Claude Code is done|~/proj: Next"]);
}

#[test]
fn a_session_that_goes_on_waiting_for_another_agent_is_no_news() {
    let sandbox = Sandbox::new();
    let mut claude = notifying(&sandbox);
    claude.prompt("Go");
    let one = claude.agent("one");
    asks(&claude);
    asks(&one);
    assert_eq!(told(&sandbox).len(), 1);
    claude.prompt("Next");
    assert_eq!(told(&sandbox).len(), 1);
    one.edit("a.rs");
    asks(&one);
    assert_eq!(told(&sandbox).len(), 2);
}

#[test]
fn a_state_must_last_a_second_also_if_it_follows_another() {
    let sandbox = Sandbox::new();
    let mut claude = notifying(&sandbox);
    claude.prompt("Go");
    asks(&claude);
    // The turn ends shortly before the user would be told of the wait.
    std::thread::sleep(Duration::from_millis(600));
    let stopped = Instant::now();
    claude.send("Stop", json!({}));
    eventually(|| sandbox.read("../told"), |told| told.contains("is done"));
    assert!(stopped.elapsed() >= Duration::from_secs(1));
    assert_eq!(told(&sandbox).iter().filter(|it| it.contains("is done")).count(), 1);
}

#[test]
fn notifications_go_on_after_the_clock_steps_back() {
    let sandbox = Sandbox::new();
    let mut claude = notifying(&sandbox);
    claude.prompt("Go");
    let session = claude.base["session_id"].as_str().unwrap();
    let file = sandbox.logs.join(format!("state/sessions/{session}.json"));
    let in_an_hour = jiff::Timestamp::now().as_millisecond() + 3_600_000;
    let state = serde_json::from_str(&sandbox.read(&file)).unwrap();
    sandbox.write(&file, merged(state, json!({"notified": in_an_hour})).to_string());
    claude.send("Stop", json!({}));
    assert_eq!(told(&sandbox), ["done|Claude Code is done|~/proj: Go"]);
}

#[test]
fn a_mistake_in_the_notify_setting_is_named() {
    let sandbox = Sandbox::new();
    let set =
        |value| sandbox.write("../.config/skill-audit/config.toml", format!("notify = {value}"));
    for value in ["'notify-send hi'", "[]", "[1]", "true"] {
        set(value);
        assert!(sandbox.fails(1, &["list"]).contains("is not off, bell, or a command as a list"));
    }
    set("['no-such-program']");
    let mut claude = sandbox.claude("s");
    claude.prompt("Go");
    claude.send("Stop", json!({}));
    let failures = || std::fs::read_to_string(sandbox.logs.join("state/failures.log"));
    eventually(|| failures().unwrap_or_default(), |it| it.contains("cannot run no-such-program"));
}
