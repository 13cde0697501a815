//! How a run ends: failures say why, and a limit or a signal ends all that it started.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::*;
use crate::support::eventually;

#[test]
fn a_run_without_a_final_stop_is_a_failure_that_says_why() {
    let (refused, error) =
        (format!("cat {FIXTURES}/refused.jsonl"), format!("cat {FIXTURES}/error.jsonl; stop"));
    for (script, reason) in [
        ("", "opencode ended with no final stop"),
        (r#"stop; echo '{"type":"step_start"}'"#, "opencode ended with no final stop"),
        ("stop | sed s/stop/length/", r#"opencode ended on "length", with no final stop"#),
        (&refused, "opencode was refused permission for write /home/dev/outside.txt"),
        (&error, "opencode reported an error: Invalid API key"),
        (
            r"printf '\e[91mError:\e[0m bad config' >&2; exit 3",
            "opencode ended with exit status: 3: Error: bad config",
        ),
    ] {
        let sandbox = project(script);
        let run = result(&sandbox, 1, &[]);
        assert_eq!((&run["outcome"], &run["reason"]), (&json!("failed"), &json!(reason)));
        assert_eq!(last_logged(&sandbox)["exit_code"], 1);
    }
}

#[test]
fn lines_that_are_no_events_are_shown_and_do_no_harm() {
    let sandbox = project(
        r#"echo 42; echo '[1]'; echo plugin says hi; echo '{"type":"new"}'; stop | tr -d '\n'"#,
    );
    let said = sandbox.ok(&["handoff", "run", "--model", "o'brien/m", "task"]);
    assert_eq!(
        lines(&said)[1..4],
        ["[output]   42", "[output]   [1]", "[output]   plugin says hi"]
    );
    assert_eq!(last_logged(&sandbox)["model"], "o'brien/m");
}

/// Never answers and ignores TERM, as do a child and an orphan in a session of its own.
const STUBBORN: &str = r#"trap '' TERM; touch made.rs
    sleep 100 & echo $! >> ~/pids
    (perl -MPOSIX -e 'setsid; exec "sleep", 100' & echo $! >> ~/pids)
    echo $$ >> ~/pids; touch ~/ready; wait"#;

fn assert_all_ended(sandbox: &Sandbox) {
    let pids = sandbox.read("../pids").split_whitespace().collect::<Vec<_>>().join(",");
    assert_eq!(pids.split(',').count(), 3);
    let states = sandbox.program("ps").args(["-o", "stat=", "-p", &pids]).output().unwrap().stdout;
    let states = String::from_utf8(states).unwrap();
    assert!(states.split_whitespace().all(|state| state.starts_with('Z')), "{states}");
}

#[test]
fn the_time_out_ends_everything_and_the_run_is_logged() {
    let sandbox = project(STUBBORN);
    assert_eq!(result(&sandbox, 124, &["--timeout", "2"])["outcome"], "timeout");
    assert_all_ended(&sandbox);
    let logged = last_logged(&sandbox);
    assert_eq!((&logged["timed_out"], &logged["files_changed"]), (&json!(true), &json!(1)));
}

#[test]
fn a_signal_ends_everything_and_the_run_is_logged() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let sandbox = project(STUBBORN);
        let mut run =
            sandbox.command(&["handoff", "run", "task"]).stdout(Stdio::null()).spawn().unwrap();
        eventually(|| sandbox.home.join("ready").exists(), |ready| *ready);
        sh(&sandbox, &format!("kill {signal} {}", run.id()));
        assert_eq!(run.wait().unwrap().code(), Some(code));
        assert_all_ended(&sandbox);
        assert_eq!(last_logged(&sandbox)["exit_code"], code);
    }
}

#[test]
fn sigkill_of_the_callers_process_group_ends_everything_and_the_run_is_logged() {
    let sandbox = project(STUBBORN);
    let mut command = sandbox.command(&["handoff", "run", "task"]);
    let run = command.stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    eventually(|| sandbox.home.join("ready").exists(), |ready| *ready);
    sh(&sandbox, &format!("kill -KILL -- -{}", run.id()));
    let said = String::from_utf8(run.wait_with_output().unwrap().stdout).unwrap();
    assert!(said.ends_with("[failed]   interrupted\n"), "{said}");
    assert_all_ended(&sandbox);
    let logged = last_logged(&sandbox);
    assert_eq!((&logged["exit_code"], &logged["files_changed"]), (&json!(137), &json!(1)));
}

#[test]
fn an_open_stdin_a_closed_stdout_and_a_child_left_behind_hold_nothing_up() {
    let sandbox = project("(while [ -e ~/args ]; do sleep 0.1; done) & stop");
    let mut command = sandbox.command(&["handoff", "run", "--timeout", "60", "task"]);
    let mut run = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open = run.stdin.take();
    drop(run.stdout.take());
    assert!(run.wait().unwrap().success());
    assert_eq!(last_logged(&sandbox)["exit_code"], 0);
}
