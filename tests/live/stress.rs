//! Many processes on one folder, and a machine that runs out of things.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{BIN, Claude, Sandbox, eventually, succeeded, text};
use crate::tmux::Tmux;

const SESSIONS: [&str; 3] = ["a", "b", "c"];

/// Runs a command, killing it after `micros` if given, and returns whether it ended well by itself.
fn run(command: &mut Command, input: &str, micros: Option<u64>) -> bool {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    if let Some(micros) = micros {
        std::thread::sleep(Duration::from_micros(micros));
        child.kill().unwrap();
    }
    child.wait().unwrap().success()
}

/// A seeded spread of moments to kill at, for one run in three.
fn doom(n: u64) -> Option<u64> {
    let mixed = n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    mixed.is_multiple_of(3).then_some(mixed % 60_000)
}

/// The payload of an edit, a test run, a read, a prompt or a subagent's stop. Its line in the log
/// has `name` as its call, turn or agent.
fn event(claude: &Claude<'_>, name: &str, n: u64) -> Value {
    let after = |tool: &str, input: Value, stdout: &str| {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": name, "tool_response": {"stdout": stdout}});
        claude.payload("PostToolUse", call)
    };
    match n % 6 {
        0 => after("Bash", json!({"command": "pytest | tail"}), "=== 1 failed in 0.02s ==="),
        1 => after("Read", json!({"file_path": "plan.md"}), ""),
        2 => claude.payload("UserPromptSubmit", json!({"prompt": "go on", "prompt_id": name})),
        3 => claude.agent(name).payload("SubagentStop", json!({})),
        _ => after("Edit", json!({"file_path": name}), ""),
    }
}

#[test]
fn writers_a_scan_a_clear_and_three_panes_lose_and_double_nothing() {
    let sandbox = &Sandbox::new();
    for n in 0..200 {
        let base = json!({"sessionId": format!("old{n}"), "cwd": sandbox.project, "timestamp": "2020-01-01T00:00:00Z"});
        let row = |kind: &str, block| {
            let mut row = base.clone();
            (row["type"], row["message"]) =
                (json!(kind), json!({"role": kind, "content": [block]}));
            format!("{row}\n")
        };
        let call = json!({"type": "tool_use", "id": format!("t{n}"), "name": "Skill", "input": {"skill": "x"}});
        let result = json!({"type": "tool_result", "tool_use_id": format!("t{n}")});
        sandbox.write(
            format!("../.claude/projects/p/old{n}.jsonl"),
            row("assistant", call) + &row("user", result),
        );
    }
    let panes = SESSIONS.map(|session| {
        sandbox.claude(session).skill("tdd");
        Tmux::start(sandbox, 50, 30, &[BIN, "watch", session])
    });

    let acknowledged: Vec<String> = std::thread::scope(|scope| {
        for args in [&["scan", "--rescan"][..], &["clear", "--older-than", "30d", "--yes"]] {
            scope.spawn(move || {
                (0..12).for_each(|n| _ = run(&mut sandbox.command(args), "", doom(n)))
            });
        }
        let writer = |writer: u64| {
            let edits = (0..12).filter_map(move |n| {
                let (name, claude) =
                    (format!("w{writer}-{n}"), sandbox.claude(SESSIONS[writer as usize % 3]));
                let payload = event(&claude, &name, writer + n).to_string();
                run(&mut sandbox.command(&["hook", "claude"]), &payload, doom(writer * 12 + n))
                    .then_some(name)
            });
            scope.spawn(move || edits.collect::<Vec<_>>())
        };
        let writers: Vec<_> = (0..64).map(writer).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });

    // A writer that is killed in the middle of its write leaves a torn line.
    let whole = |session: &str| -> Vec<Value> {
        let log = sandbox.read(sandbox.log(session));
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    };
    let events = SESSIONS.iter().flat_map(|session| whole(session).split_off(1));
    let name = |event: Value| {
        let key = match event["kind"].as_str()? {
            "prompt" => "turn_id",
            "stop" => "agent",
            // A command's first hook was not sent, so its changes are untracked.
            "untracked" => return None,
            _ => "id",
        };
        Some(event[key].as_str().unwrap().to_owned())
    };
    let written: Vec<String> = events.filter_map(name).collect();
    let distinct: BTreeSet<&String> = written.iter().collect();
    assert_eq!(distinct.len(), written.len());
    assert!((400..64 * 12).contains(&acknowledged.len()), "{}", acknowledged.len());
    assert!(acknowledged.iter().all(|name| distinct.contains(name)));
    sandbox.ok(&["scan", "--rescan"]);
    assert!((0..200).all(|n| whole(&format!("old{n}")).len() == 1));
    for (pane, session) in panes.iter().zip(SESSIONS) {
        let frame = sandbox.ok(&["frame", session, "--width", "50", "--height", "30"]);
        eventually(
            || pane.screen("%0"),
            |screen| screen.lines().eq(frame.lines().map(str::trim_end)),
        );
    }
}

/// `script` as root of a user and mount namespace of its own, with the binary as `$0`.
fn confined(script: &str) -> [&str; 7] {
    ["unshare", "--map-root-user", "--mount", "sh", "-c", script, BIN]
}

#[test]
fn a_full_disk_and_a_read_only_folder_do_not_disturb_the_agent_and_viewers_name_them() {
    let mut sandbox = Sandbox::new();
    let disk = sandbox.write("../disk/mount-point", "").with_file_name("");
    sandbox.set("SKILL_AUDIT_DIR", text(&disk));
    let call =
        json!({"tool_name": "Skill", "tool_input": {"skill": "x", "args": "y ".repeat(3000)}});
    sandbox.write("payload", sandbox.claude("s").payload("PostToolUse", call).to_string());
    for (trouble, cause) in [
        ("cat /dev/zero >$D/fill 2>/dev/null", "is full"),
        ("mount -o remount,ro $D", "Read-only file system"),
    ] {
        let script = format!(
            "D=$SKILL_AUDIT_DIR; mount -t tmpfs -o size=64k none $D; $0 hook claude <payload; {trouble}
             $0 hook claude <payload 2>&1; echo exit $?; $0 frame --width 200; $0 status 2>&1; $0 doctor; true"
        );
        let [program, args @ ..] = confined(&script);
        let said = succeeded(sandbox.program(program).args(args).output().unwrap());
        assert!(said.starts_with("exit 0\n") && said.matches(cause).count() >= 2, "{said}");
    }
}

#[test]
fn with_no_inotify_watches_left_the_pane_says_so_and_goes_on() {
    let sandbox = Sandbox::new();
    let starved = confined("echo 0 >/proc/sys/user/max_inotify_watches; exec $0 watch");
    let tmux = Tmux::start(&sandbox, 120, 12, &starved);
    tmux.sees("%0", "cannot watch for changes: OS file watch limit reached");
    sandbox.claude("s").edit("a.rs");
    tmux.sees("%0", "a.rs");
}
