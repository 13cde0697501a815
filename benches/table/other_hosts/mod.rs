//! The rows for each hook of Copilot and Pi and for their `scan`, on a short, a usual and a long
//! session.

mod copilot;
mod pi;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde_json::Value;

use crate::measure::{bare_process, percentile, ratio_row, side_by_side, time, time_fed};
use crate::support::Sandbox;

const TIME: &str = "2026-01-02T10:00:00.000Z";
const PATCH: &str = "--- a/a.rs\n+++ b/a.rs\n@@ -1,1 +1,1 @@\n-old\n+new\n";
const TEST_OUTPUT: &str = "test result: ok. 3 passed; 0 failed; 0 ignored";
const ROUNDS: usize = 40;

struct Host {
    name: &'static str,
    /// The transcript of session `s`, relative to the project.
    path: &'static str,
    /// The rows of a transcript with this many edits.
    transcript: fn(&Sandbox, usize) -> Vec<Value>,
    /// Each kind of hook once, from resuming the session with these rows to leaving it.
    round: fn(&Sandbox, &[Value]) -> Vec<Hook>,
}

struct Hook {
    when: &'static str,
    payload: Value,
    /// What the host has added to the transcript by then.
    rows: Vec<Value>,
}

pub fn run() {
    for host in [copilot::HOST, pi::HOST] {
        for edits in [10, 1000, 10_000] {
            let sandbox = Sandbox::new();
            let rows = (host.transcript)(&sandbox, edits);
            let file = sandbox.write(host.path, as_lines(&rows));
            let size = format!("{}, {edits} edits", host.name);

            time_scan(&sandbox, &file, &size);
            assert_eq!(sandbox.events("s").len(), edits);

            time_hooks(&sandbox, &host, rows, &size);
            assert_rounds_are_recorded(&sandbox, edits);
        }
    }
}

fn time_scan(sandbox: &Sandbox, file: &Path, size: &str) {
    let scan = || {
        drop(fs::remove_dir_all(&sandbox.logs));
        time(&mut sandbox.command(&["scan"]))
    };
    let jq = || time(sandbox.program("jq").args(["-c", "."]).arg(file));
    ratio_row(&format!("the first `scan`: {size}"), "`jq -c .`", side_by_side(7, scan, jq), None);
}

fn time_hooks(sandbox: &Sandbox, host: &Host, mut rows: Vec<Value>, size: &str) {
    let mut file = File::options().append(true).open(sandbox.project.join(host.path)).unwrap();
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        for hook in (host.round)(sandbox, &rows) {
            file.write_all(as_lines(&hook.rows).as_bytes()).unwrap();
            rows.extend(hook.rows);
            let took = time_fed(&mut sandbox.command(&["hook", host.name]), hook.payload);
            times.push((hook.when, (took, bare_process(sandbox))));
        }
    }
    for (when, _) in &times[..times.len() / ROUNDS] {
        let (hooks, floors) = times.iter().filter(|it| it.0 == *when).map(|it| it.1).unzip();
        let medians = (percentile(hooks, 50), percentile(floors, 50));
        ratio_row(&format!("the hook {when}: {size}"), "`true`", medians, None);
    }
}

/// A hook that fails still exits with 0, and would look quick.
fn assert_rounds_are_recorded(sandbox: &Sandbox, earlier_edits: usize) {
    let failures = fs::read_to_string(sandbox.logs.join("state/failures.log"));
    assert_eq!(failures.unwrap_or_default(), "");
    let mut lines = sandbox.lines("s");
    lines.retain(|line| line["agent"].is_null());
    let count = |kind: &str| lines.iter().filter(|line| line["kind"] == kind).count();
    assert_eq!(count("file"), earlier_edits + ROUNDS);
    assert_eq!(count("prompt"), 2 * ROUNDS);
    for kind in ["command", "compaction", "stop"] {
        assert_eq!(count(kind), ROUNDS, "{kind}");
    }
}

fn as_lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}
