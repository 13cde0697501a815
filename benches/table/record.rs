//! The rows for the hook and the one-shot viewers.

use serde_json::json;

use crate::logs::{fifty_rules, log, plain_log};
use crate::measure::{bare_process, limit_row, peak_mb, ratio_row, side_by_side, time, time_fed};
use crate::support::{RELEASE_BINARY, Sandbox, fresh_id};

/// The static release binary is held to more than one that `cargo install` links.
const HOOK_TARGET: f64 = if RELEASE_BINARY.is_some() { 1.3 } else { 2.0 };

pub fn hook() {
    for events in [1000, 100_000] {
        let sandbox = Sandbox::new();
        sandbox.write(sandbox.log("s"), log(events, &sandbox.project));
        let mut claude = sandbox.claude("s");
        claude.prompt("go");
        let file = sandbox.write("src/part1/file20.rs", "");
        let patch = json!([{"newStart": 1, "lines": [" a", "-b", "+c"]}]);
        let row = |work: &str, event: &str, target| {
            let call = || {
                let response =
                    json!({"originalFile": "line of code\n".repeat(200), "structuredPatch": patch});
                let call = json!({"tool_name": "Edit", "tool_use_id": fresh_id(), "tool_input": {"file_path": file}, "tool_response": response});
                time_fed(
                    &sandbox,
                    &mut sandbox.command(&["hook", "claude"]),
                    claude.payload(event, call),
                )
            };
            let times = side_by_side(400, call, || bare_process(&sandbox));
            ratio_row(&format!("{work}, {events} events"), "`true`", times, Some(target));
        };
        row("`hook` after an edit", "PostToolUse", HOOK_TARGET);
        row("`hook` before an edit", "PreToolUse", HOOK_TARGET);
        sandbox.write(".skill-audit.toml", fifty_rules());
        row("`hook` enforcing 50 rules", "PreToolUse", 3.0);
        assert_eq!(sandbox.events("s").len(), events + 400);
    }
}

pub fn viewers() {
    let jq = |sandbox: &Sandbox, logs: &[std::path::PathBuf]| {
        time(sandbox.program("jq").args(["-c", "."]).args(logs))
    };
    for (shape, make) in [("", log as fn(_, &_) -> _), (" of the shell logger", plain_log)] {
        let sandbox = Sandbox::new();
        let logs = [sandbox.write(sandbox.log("s"), make(100_000, &sandbox.project))];
        let times = side_by_side(
            7,
            || time(&mut sandbox.command(&["report", "s"])),
            || jq(&sandbox, &logs),
        );
        ratio_row(&format!("`report`, 100,000 events{shape}"), "`jq -c .`", times, Some(0.15));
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

    let sandbox = Sandbox::new();
    let file = sandbox.write(sandbox.log("s"), log(1000, &sandbox.project));
    let after_news = || {
        std::fs::File::open(&file).unwrap().set_modified(std::time::SystemTime::now()).unwrap();
        time(&mut sandbox.command(&["segment"]))
    };
    let times = side_by_side(200, after_news, || bare_process(&sandbox));
    ratio_row("`segment`, 1,000 events, first call after a change", "`true`", times, Some(3.0));
    for (args, target) in [
        (&["segment"][..], Some(3.0)),
        (&["status"], None),
        (&["frame", "--json", "--width", "40", "--height", "50"], None),
    ] {
        let times =
            side_by_side(200, || time(&mut sandbox.command(args)), || bare_process(&sandbox));
        ratio_row(&format!("`{}`, 1,000 events", args[0]), "`true`", times, target);
    }
}
