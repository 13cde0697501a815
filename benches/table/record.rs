//! The rows for the hook and the one-shot viewers.

use std::fs::File;
use std::io::Write;

use serde_json::json;

use crate::logs::{log, plain_log, rules, work_log};
use crate::measure::{
    bare_process, first_look, forget_checkpoints, limit_row, peak_mb, ratio_row, side_by_side,
    time, time_fed,
};
use crate::support::{RELEASE_BINARY, Sandbox, fresh_id};

/// The static release binary has a stricter target than the one from `cargo install`, which loads
/// the C library at each start.
const HOOK_TARGET: f64 = if RELEASE_BINARY.is_some() { 1.7 } else { 2.4 };

pub fn hook() {
    for events in [1000, 100_000] {
        let sandbox = Sandbox::new();
        sandbox.write(sandbox.log("s"), log(events, &sandbox.project));
        let mut claude = sandbox.claude("s");
        claude.prompt("go");
        let file = sandbox.write("src/part1/file20.rs", "");
        let patch = json!([{"newStart": 1, "lines": [" a", "-b", "+c"]}]);
        // Both hooks of each edit run, as they do in a host, and one is timed.
        let row = |work: &str, timed: &str, target| {
            let edit = || {
                let mut call = json!({"tool_name": "Edit", "tool_use_id": fresh_id(), "tool_input": {"file_path": file}});
                let hook = |event, call| {
                    let payload = claude.payload(event, call);
                    time_fed(&mut sandbox.command(&["hook", "claude"]), payload)
                };
                let before = hook("PreToolUse", call.clone());
                call["tool_response"] =
                    json!({"originalFile": "line of code\n".repeat(200), "structuredPatch": patch});
                let after = hook("PostToolUse", call);
                if timed == "PreToolUse" { before } else { after }
            };
            let times = side_by_side(400, edit, || bare_process(&sandbox));
            ratio_row(&format!("{work}, {events} events"), "`true`", times, Some(target));
        };
        row("`hook` after an edit", "PostToolUse", HOOK_TARGET);
        row("`hook` before an edit", "PreToolUse", HOOK_TARGET);
        sandbox.write(".skill-audit.toml", rules(50));
        row("`hook` enforcing 50 rules", "PreToolUse", 3.0);
        assert_eq!(sandbox.events("s").len(), events + 3 * 400);
    }
}

pub fn many_rules() {
    let sandboxes = [1000, 3].map(|count| {
        let sandbox = Sandbox::new();
        sandbox.write(".skill-audit.toml", rules(count));
        sandbox.write(sandbox.log("s"), log(1000, &sandbox.project));
        sandbox.claude("s").prompt("go");
        sandbox
    });
    let gate = |sandbox: &Sandbox| {
        let input = json!({"file_path": sandbox.project.join("src/a.rs")});
        let call = json!({"tool_name": "Edit", "tool_use_id": fresh_id(), "tool_input": input});
        let claude = sandbox.claude("s");
        let took = time_fed(
            &mut sandbox.command(&["hook", "claude"]),
            claude.payload("PreToolUse", call.clone()),
        );
        claude.send("PostToolUse", call);
        took
    };
    let times = side_by_side(300, || gate(&sandboxes[0]), || gate(&sandboxes[1]));
    ratio_row("`hook` enforcing 1,000 rules", "3 rules", times, Some(2.0));
}

pub fn viewers() {
    let jq = |sandbox: &Sandbox, logs: &[std::path::PathBuf]| {
        time(sandbox.program("jq").args(["-c", "."]).args(logs))
    };
    for (shape, make) in [("", work_log as fn(_, &_) -> _), (" of the shell logger", plain_log)] {
        let sandbox = Sandbox::new();
        let logs = [sandbox.write(sandbox.log("s"), make(100_000, &sandbox.project))];
        let times =
            side_by_side(7, || first_look(&sandbox, &["report", "s"]), || jq(&sandbox, &logs));
        ratio_row(&format!("`report`, 100,000 events{shape}"), "`jq -c .`", times, Some(0.15));
        forget_checkpoints(&sandbox);
        limit_row(
            "its peak memory",
            peak_mb(&sandbox, &sandbox.command(&["report", "s"])),
            "MB",
            Some(60.0),
        );

        let sandbox = Sandbox::new();
        let small = make(50, &sandbox.project);
        let logs: Vec<_> =
            (0..1000).map(|n| sandbox.write(sandbox.log(&format!("s{n}")), &small)).collect();
        let times =
            side_by_side(7, || time(&mut sandbox.command(&["list"])), || jq(&sandbox, &logs));
        ratio_row(
            &format!("`list`, 1,000 sessions of 50 events{shape}"),
            "`jq -c .`",
            times,
            Some(0.12),
        );
    }

    let frame = ["frame", "--json", "--width", "40", "--height", "50"];
    for (args, events, target) in [
        (&["segment"][..], 1000, Some(3.0)),
        (&["status"], 1000, None),
        (&frame, 1000, None),
        (&["segment"], 100_000, None),
        (&frame, 100_000, None),
    ] {
        let (sandbox, runs) = (Sandbox::new(), if events > 1000 { 20 } else { 300 });
        // On average, the log has that many events.
        let whole = work_log(events + runs / 2, &sandbox.project);
        let mut lines = whole.split_inclusive('\n');
        let start: String = lines.by_ref().take(events - runs / 2).collect();
        let mut file =
            File::options().append(true).open(sandbox.write(sandbox.log("s"), start)).unwrap();
        let after_an_event = || {
            file.write_all(lines.next().unwrap().as_bytes()).unwrap();
            time(&mut sandbox.command(args))
        };
        let work = format!("`{}`, {events} events", args[0]);
        let times = side_by_side(runs, after_an_event, || bare_process(&sandbox));
        ratio_row(&format!("{work}, after each new one"), "`true`", times, target);
        let times = side_by_side(runs, || first_look(&sandbox, args), || bare_process(&sandbox));
        ratio_row(&format!("{work}, first look at the log"), "`true`", times, None);
    }
}
