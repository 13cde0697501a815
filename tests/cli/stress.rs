//! A hostile machine: the agent is never held up, and viewers name the cause.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::support::{BIN, Sandbox, feed, succeeded, text};

fn failures(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.logs.join("state/failures.log"))
}

#[test]
fn a_fifo_or_a_folder_named_like_a_log_hangs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.claude("good").skill("x");
    succeeded(
        sandbox
            .program("mkfifo")
            .arg(sandbox.log("fifo"))
            .arg(".skill-audit.toml")
            .output()
            .unwrap(),
    );
    fs::create_dir(sandbox.log("folder")).unwrap();
    for name in ["fifo", "folder"] {
        sandbox.claude(name).edit("a.rs");
        assert!(
            failures(&sandbox)
                .contains(&format!("cannot append to {}", sandbox.log(name).display()))
        );
        assert!(sandbox.fails(1, &["report", name]).contains("not a regular file"));
        assert!(sandbox.ok(&["frame", name, "--width", "200"]).contains("not a regular file"));
    }
    let listed = sandbox.fails(1, &["list"]);
    assert!(listed.contains(" good ") && listed.contains("not a regular file"), "{listed}");
}

#[test]
fn a_lock_that_is_never_let_go_delays_no_event_for_long() {
    let sandbox = Sandbox::new();
    sandbox.claude("s").skill("x");
    let held = [sandbox.log("s"), sandbox.logs.join("state/sessions/s.json")]
        .map(|path| File::open(path).unwrap());
    held.iter().for_each(|file| file.lock().unwrap());
    sandbox.claude("s").edit("a.rs");
    assert_eq!(sandbox.story("s"), ["x(tool): a.rs"]);
}

#[test]
fn a_folder_that_cannot_be_made_is_silent_in_the_hook_and_named_by_viewers() {
    let mut sandbox = Sandbox::new();
    let file = sandbox.write("../file", "");
    sandbox.set("SKILL_AUDIT_DIR", text(&file.join("logs")));
    assert_eq!(sandbox.claude("s").edit("a.rs"), "");
    assert!(sandbox.fails(1, &["list"]).contains("Not a directory"));
}

#[test]
fn a_write_that_runs_out_of_room_costs_only_its_own_event() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s");
    claude.skill("before");
    let call =
        json!({"tool_name": "Skill", "tool_input": {"skill": "big", "args": "x ".repeat(3000)}});
    let mut limited = sandbox.program("sh");
    limited.args(["-c", "ulimit -f 2; exec \"$0\" hook claude", BIN]);
    assert_eq!(
        succeeded(feed(&mut limited, claude.payload("PostToolUse", call).to_string().as_bytes())),
        ""
    );
    claude.skill("after");
    assert_eq!(sandbox.story("s"), ["before(tool):", "after(tool):"]);
    assert!(failures(&sandbox).contains("File too large"));
}

#[test]
fn a_host_that_hangs_up_or_gives_no_streams_gets_exit_0_and_no_reply_in_a_log() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["guard", "grant", "--scopes", "readonly"]);
    let call = json!({"tool_name": "Edit", "tool_input": {"file_path": "a.rs"}});
    let payload =
        sandbox.write("../payload", sandbox.claude("s").payload("PreToolUse", call).to_string());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut hook = sandbox.command(&["hook", "claude"]);
    succeeded(hook.stdin(File::open(payload).unwrap()).stdout(writer).output().unwrap());
    assert!(failures(&sandbox).contains("Broken pipe"));
    capped(&sandbox, "\"$0\" hook claude <../payload >&- 2>&- && \"$0\" hook claude <&- >&- 2>&-");
    let kinds: Vec<_> = sandbox.events("s").iter().map(|event| event["kind"].clone()).collect();
    assert_eq!(kinds, ["denied"; 2]);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "its file system takes only UTF-8 names")]
fn folders_whose_names_are_not_utf8_work() {
    let sandbox = Sandbox::new();
    let odd = sandbox.home.join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&odd).unwrap();
    let call = json!({"tool_name": "Edit", "tool_input": {"file_path": "a.rs"}, "cwd": "."});
    let run = |args: &[&str], input: &str| {
        succeeded(feed(
            sandbox.command(args).env("SKILL_AUDIT_DIR", odd.join("logs")).current_dir(&odd),
            input.as_bytes(),
        ))
    };
    run(&["hook", "claude"], &sandbox.claude("s").payload("PostToolUse", call).to_string());
    assert!(odd.join("logs/s.ndjson").exists());
    assert!(run(&["frame", "--width", "40"], "").contains("✎ a.rs"));
}

/// What a script prints, in which `$0` is the binary, with 1 GB of memory and 20 s of processor time.
fn capped(sandbox: &Sandbox, script: &str) -> String {
    let memory = if cfg!(target_os = "linux") { "ulimit -v 1000000; " } else { "" };
    let script = format!("ulimit -t 20; {memory}{script}");
    succeeded(sandbox.program("sh").args(["-c", &script, BIN]).output().unwrap())
}

#[test]
fn logs_payloads_and_rules_past_the_limits_are_refused_under_a_cap() {
    let sandbox = Sandbox::new();
    let capped = |script: &str| capped(&sandbox, script);
    assert_eq!(capped("head -c 300000000 /dev/zero | \"$0\" hook claude"), "");
    assert!(failures(&sandbox).contains("over 256 MB"));

    sandbox.write(
        sandbox.log("s"),
        format!("{{\"a\":\"{}\"}}\n{{\"b\":{}\n", "x".repeat(17 << 20), "[".repeat(1 << 20)),
    );
    sandbox.claude("s").skill("x");
    assert!(
        capped("\"$0\" report s")
            .ends_with("1 skill runs (1 distinct) · 0 files touched · ⚠ 2 damaged lines skipped\n")
    );

    sandbox.write(".skill-audit.toml", "#".repeat(2 << 20));
    assert!(capped("\"$0\" report s").contains("larger than the limit of 1 MB"));
    sandbox.write(".skill-audit.toml", format!("a = {}", "[".repeat(500_000)));
    assert!(capped("\"$0\" report s").contains(".skill-audit.toml: line 1"));
}

#[test]
fn commands_tokens_prompts_and_transcripts_past_the_limits_are_refused_under_a_cap() {
    let sandbox = Sandbox::new();
    let refused = |script: &str, cause: &str| {
        let said = capped(&sandbox, &format!("{script} 2>&1 || [ $? = 1 ]"));
        assert!(said.contains(cause), "{script}: {said:.300}");
    };
    sandbox.ok(&["guard", "grant", "--scopes", "dev"]);
    for (command, cause) in [
        ("ls; ".repeat(1 << 18), "limit of 512 KB"),
        ("$(".repeat(100_000), "too deeply nested"),
        ("a".to_owned() + &"{".repeat(60) + ",", "too deeply nested"),
    ] {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        sandbox.write("payload", sandbox.claude("s").payload("PreToolUse", call).to_string());
        refused("\"$0\" hook claude <payload", cause);
    }
    sandbox.write("../.kanoniv/session-token", "e".repeat(300 << 10));
    refused("\"$0\" guard grant --token", "limit of 256 KB");
    refused("head -c 17000000 /dev/zero | \"$0\" handoff run -", "limit of 16 MB");
    sandbox.write(
        "../.local/share/delegate-runs.jsonl",
        format!("{{\"a\":\"{}\"}}\n{{}}\n", "x".repeat(17 << 20)),
    );
    refused("\"$0\" handoff report", "1 damaged line");

    let export = sandbox.write("export.json", "{\"info\":");
    File::options().write(true).open(export).unwrap().set_len(300 << 20).unwrap();
    refused("\"$0\" scan export.json", "256 MB");
    let endless = std::io::Read::take(std::io::repeat(b'x'), 1200 << 20);
    sandbox.write("rollout-a.jsonl.zst", zstd::encode_all(endless, 1).unwrap());
    refused("\"$0\" scan rollout-a.jsonl.zst", "1 damaged row");
}
