//! What one project's viewers cost as the sessions of other projects pile up.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::logs::log;
use crate::measure::{limit_row, ms, ratio_row, side_by_side};
use crate::support::Sandbox;

const TARGET: Option<f64> = Some(2.0);

/// One session of this project, which is the oldest, and `others` spread over fifty projects.
fn store(others: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.log("own"), log(100, &sandbox.project));
    let logs: Vec<_> = (0..50).map(|n| log(20, &sandbox.home.join(format!("other{n}")))).collect();
    (0..others).for_each(|n| drop(sandbox.write(sandbox.log(&format!("s{n}")), &logs[n % 50])));
    sandbox
}

fn time(sandbox: &Sandbox, command: &str) -> Duration {
    let (args, start) = (Vec::from_iter(command.split(' ')), Instant::now());
    let status = sandbox.command(&args).stdout(Stdio::null()).status().unwrap();
    assert!(status.success(), "{command}");
    start.elapsed()
}

pub fn run() {
    let (many, few) = (store(30_000), store(100));
    for command in ["segment", "check --branch"] {
        let work = format!("`{command}`, 30,000 other sessions, building the index");
        limit_row(&work, ms(time(&many, command)), "ms", None);
        time(&few, command);
    }
    let row = |work: &str, runs, target, timed: &dyn Fn(&Sandbox) -> Duration| {
        let times = side_by_side(runs, || timed(&many), || timed(&few));
        ratio_row(&format!("{work}, 30,000 other sessions"), "with 100", times, target);
    };
    for (work, command) in [
        ("`segment`", "segment"),
        ("a frame", "frame --width 40 --height 50"),
        ("the board", r#"frame --width 40 --height 50 --input {"key":"s"}"#),
        ("`check --branch`", "check --branch"),
    ] {
        row(work, 101, TARGET, &|sandbox| time(sandbox, command));
    }
    row("`segment` after a session with no event", 51, TARGET, &|sandbox| {
        sandbox.claude("empty").send("SessionStart", json!({}));
        sandbox.claude("empty").send("SessionEnd", json!({}));
        time(sandbox, "segment")
    });
    row("`segment` after a new session of another project", 21, TARGET, &|sandbox| {
        let mut claude = sandbox.claude(&crate::support::fresh_id());
        claude.base["cwd"] = json!(sandbox.home);
        claude.skill("tdd");
        time(sandbox, "segment")
    });
    row("`segment`, the first time after a log is copied in", 11, None, &|sandbox| {
        sandbox.write(sandbox.log(&crate::support::fresh_id()), log(1, &sandbox.home));
        time(sandbox, "segment")
    });
}
