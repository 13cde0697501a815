//! `clear`.

use serde_json::{Value, json};

use super::transcript::{Transcript, column, scan, three_sessions};
use crate::support::{Sandbox, feed, succeeded};

fn sessions(sandbox: &Sandbox) -> Value {
    column(&sandbox.json(&["list", "--json"]), "session")
}

#[test]
fn it_says_what_will_go_and_deletes_only_on_a_yes() {
    let sandbox = three_sessions();
    let args = ["clear", "--before", "2026-04-30"];
    let answering = |answer: &str| succeeded(feed(&mut sandbox.command(&args), answer.as_bytes()));
    assert!(sandbox.fails(1, &args).contains("add --yes"));
    // As from a variable that is not set.
    sandbox.fails(2, &["clear", "--yes", "--skill", ""]);
    assert_eq!(
        answering("\n"),
        "This deletes 2 sessions with 16 events:\n  2026-04-10 14:00  april     ~/proj\n  \
         2026-01-10 10:00  calls-th  /home/dev/proj\nDelete? [y/N] Deleted 0 sessions.\n"
    );
    assert_eq!(sessions(&sandbox).as_array().unwrap().len(), 3);
    assert!(answering("Y\n").ends_with("Deleted 2 sessions.\n"));
    assert_eq!(sessions(&sandbox), json!(["may"]));
}

#[test]
fn a_live_session_stays_and_so_does_one_with_any_recent_event() {
    let mut sandbox = three_sessions();
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    sandbox.claude("april").send("SessionStart", json!({}));
    sandbox.claude("may").edit("late.rs");
    sandbox.claude("may").send("SessionEnd", json!({}));
    let cleared = sandbox.json(&["clear", "--older-than", "30d", "--yes", "--json"]);
    assert_eq!(column(&cleared["deleted"], "session"), json!(["calls-thread"]));
    assert_eq!(cleared["live"], json!(["april"]));
    assert!(sandbox.ok(&["clear", "--yes"]).ends_with("Deleted 1 session; kept 1 live session.\n"));
    assert_eq!(sessions(&sandbox), json!(["april"]));
}

#[test]
fn what_was_cleared_comes_back_only_with_rescan() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.types("plan", "").edit("a.rs").save();
    scan(&sandbox, &[]);
    sandbox.ok(&["clear", "--yes"]);
    transcript.prompt("touched").save();
    let mut fork = transcript.clone();
    fork.session = "zfork".into();
    fork.save();
    assert_eq!(scan(&sandbox, &[]), [0, 0]);

    let mut resumed = Transcript::new(&sandbox, "s", &jiff::Timestamp::now().to_string());
    transcript.rows.append(&mut resumed.edit("b.rs").rows);
    transcript.save();
    assert_eq!(scan(&sandbox, &[]), [0, 1]);
    assert_eq!(scan(&sandbox, &["--rescan"]), [1, 1]);
    assert_eq!(sandbox.story("s"), ["plan(prompt): a.rs b.rs+"]);
}

#[test]
fn clearing_one_session_leaves_out_another_that_has_no_log() {
    let mut sandbox = three_sessions();
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    sandbox.claude("talker").prompt("hello");
    assert!(
        sandbox.ok(&["clear", "--session", "april", "--yes"]).ends_with("Deleted 1 session.\n")
    );
    let named = sandbox.json(&["clear", "--session", "talker", "--yes", "--json"]);
    assert_eq!(named["live"], json!(["talker"]));
}
