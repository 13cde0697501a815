//! Calls that fail, overlap, wait for permission or never report back.

use super::*;

fn left_behind(sandbox: &Sandbox) -> usize {
    let files = std::fs::read_dir(sandbox.logs.join("state/calls")).unwrap().flatten();
    files.filter(|file| file.path().extension().is_none_or(|kind| kind != "tracked")).count()
}

#[test]
fn a_failed_or_interrupted_command_still_counts_and_nothing_is_left_behind() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    start(&sandbox, &session, "rm a.rs; false").run().send("PostToolUseFailure");
    start(&sandbox, &session, "rm b.rs").run();
    session.send("Interrupt", json!({}));
    assert_eq!(left_behind(&sandbox), 0);
    start(&sandbox, &session.agent("sub"), "rm h.rs").run();
    session.send("Interrupt", json!({}));
    assert_eq!(logged(&sandbox, "s"), ["delete a.rs", "delete b.rs", "delete h.rs"]);
    assert_eq!(sandbox.events("s")[2]["agent"], "sub");
    session.send("SessionEnd", json!({}));
    assert_eq!((logged(&sandbox, "s").len(), left_behind(&sandbox)), (3, 0));
}

#[test]
fn what_the_user_changes_while_a_permission_prompt_is_open_is_not_listed() {
    let sandbox = committed();
    let mut call = start(&sandbox, &sandbox.claude("s"), "mv src lib");
    sh(&sandbox, "echo mine >> h.rs");
    age(&sandbox, "h.rs", 1000);
    let began = std::time::Instant::now();
    call.run();
    call.call["duration_ms"] = json!(began.elapsed().as_millis() as u64);
    call.end();
    assert_eq!(logged(&sandbox, "s"), ["create lib/c.rs", "delete src/c.rs"]);
}

#[test]
fn a_prompt_sent_while_a_command_runs_costs_nothing() {
    let sandbox = committed();
    let mut session = sandbox.claude("s");
    let call = start(&sandbox, &session, "rm a.rs");
    session.prompt("and then this");
    call.run().end();
    assert_eq!(logged(&sandbox, "s"), ["delete a.rs"]);
}

#[test]
fn a_refused_command_claims_nothing() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    start(&sandbox, &session, "rm a.rs");
    sh(&sandbox, "echo mine >> h.rs");
    start(&sandbox, &session, "rm b.rs").run().end();
    session.send("Stop", json!({}));
    for (event, end) in [("Interrupt", json!({"reason": "permission_denied"})), ("Stop", json!({}))]
    {
        start(&sandbox, &session, "rm a.rs");
        sh(&sandbox, "echo mine >> h.rs");
        session.send(event, end);
    }
    assert_eq!(logged(&sandbox, "s"), ["delete b.rs"]);
    assert_eq!(left_behind(&sandbox), 0);
}

#[test]
fn a_command_refused_in_opencode_claims_nothing_and_an_aborted_one_does() {
    let sandbox = committed();
    for (id, error) in [("h.rs", "The user rejected permission to use it."), ("a.rs", "Aborted")] {
        let mut call = json!({
            "event": "before", "session": "s", "directory": sandbox.project, "id": id,
            "tool": "bash", "args": {"command": "make"},
        });
        sandbox.hook("opencode", call.to_string());
        sandbox.write(id, "changed");
        (call["event"], call["text"]) = (json!("error"), json!(error));
        sandbox.hook("opencode", call.to_string());
    }
    assert_eq!(logged(&sandbox, "s"), ["modify a.rs"]);
}

#[test]
fn direct_edits_of_other_sessions_and_subagents_stay_theirs() {
    let sandbox = committed();
    let (session, other) = (sandbox.claude("s"), sandbox.claude("other"));
    let input = |file| json!({"file_path": sandbox.project.join(file)});
    let under_way = json!({"tool_name": "Edit", "tool_input": input("h.rs"), "tool_use_id": "e"});
    sandbox.claude("third").send("PreToolUse", under_way.clone());
    let call = start(&sandbox, &session, "echo x >> a.rs; echo x >> src/c.rs");
    for (editor, file) in [(&other, "b.rs"), (&session.agent("sub"), "n.rs"), (&other, "src/c.rs")]
    {
        editor.call("Write", input(file), || json!(sandbox.write(file, "theirs")));
    }
    sandbox.write("h.rs", "theirs");
    call.run().end();
    sandbox.claude("third").send("PostToolUse", under_way);
    assert_eq!(logged(&sandbox, "s"), ["edit n.rs", "modify a.rs", "modify src/c.rs"]);
}

#[test]
fn overlapping_commands_and_doubled_hooks_list_a_change_once() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    let elsewhere = start(&sandbox, &sandbox.claude("other"), "make");
    let long = start(&sandbox, &session.agent("sub"), "touch long.rs");
    let short = start(&sandbox, &session, "rm a.rs");
    short.send("PreToolUse");
    short.run().end();
    short.end();
    elsewhere.end();
    long.run().end();
    assert_eq!(logged(&sandbox, "s"), ["delete a.rs", "create long.rs"]);
    assert_eq!(logged(&sandbox, "other"), NOTHING);
}

#[test]
fn a_background_command_is_marked_untracked() {
    let sandbox = committed();
    let note = "untracked: the command goes on in the background";
    assert_eq!(after(&sandbox, "rm a.rs; make >/dev/null 2>&1 &"), ["delete a.rs", note]);
    assert_eq!(after(&sandbox, "rm b.rs & wait"), ["delete b.rs"]);
    let mut call = start(&sandbox, &sandbox.claude("s"), "npm run dev");
    call.call["tool_response"] = json!({"backgroundTaskId": "b1"});
    call.end();
    assert_eq!(logged(&sandbox, "s"), [note]);
}

#[test]
fn a_lost_start_end_or_snapshot_is_marked_untracked() {
    let sandbox = committed();
    let (mut session, calls) = (sandbox.claude("s"), sandbox.logs.join("state/calls"));
    let call = start(&sandbox, &session, "rm a.rs");
    std::fs::remove_dir_all(&calls).unwrap();
    call.run().end();
    let call = start(&sandbox, &session, "rm b.rs");
    sh(&sandbox, &format!("truncate -s 50 {}/*.tree", calls.display()));
    call.run().end();
    start(&sandbox, &session, "rm h.rs").run();
    session.prompt("go on");
    session.edit("x.rs");
    session.send("Stop", json!({}));
    let reasons = [
        "untracked: the command's start was not seen",
        "untracked: the list of files from before the command is lost",
        "edit x.rs",
        "untracked: the command's end was not seen",
    ];
    assert_eq!(logged(&sandbox, "s"), reasons);
}

#[test]
fn an_mcp_tool_is_watched_like_a_command_whatever_its_name() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    for tool in
        ["fs__write_file", "ide__getDiagnostics", "rails__generate_view", "x__find-and-replace"]
    {
        let work = || json!(sandbox.write(tool.split('_').next().unwrap(), ""));
        session.call(&format!("mcp__{tool}"), json!({}), work);
    }
    session.call("CronCreate", json!({}), || json!(sandbox.write("users", "")));
    session.send("Stop", json!({}));
    assert_eq!(logged(&sandbox, "s"), ["create fs", "create ide?", "create rails", "create x"]);
    assert_eq!(sandbox.events("s")[0]["tool"], "mcp__fs__write_file");
    assert_eq!(left_behind(&sandbox), 0);
}

#[test]
fn a_command_that_another_hook_rewrites_is_still_the_same_call() {
    let sandbox = committed();
    let unseen = "untracked: the command's start was not seen";
    for (asked, ran, expected) in [
        ("git status", "wrapper git status", &[][..]),
        ("cat a.rs", "wrapper read a.rs", &[]),
        ("rm a.rs", "wrapper rm a.rs", &["delete a.rs"]),
        ("rm b.rs", "ls", &["delete b.rs"]),
        ("ls", "ls > h.rs", &[unseen]),
    ] {
        let session = sandbox.claude(asked.replace([' ', '.'], "-").as_str());
        let mut call = start(&sandbox, &session, asked);
        call.run();
        call.call["tool_input"]["command"] = json!(ran);
        call.end();
        session.send("Stop", json!({}));
        assert_eq!(
            logged(&sandbox, session.base["session_id"].as_str().unwrap()),
            expected,
            "{ran}"
        );
    }
    assert_eq!(left_behind(&sandbox), 0);
}
