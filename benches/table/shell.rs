//! The two hooks of a shell command, beside `git status` on the same tree.

use std::time::Duration;

use serde_json::json;

use crate::measure::{bare_process, ratio_row, side_by_side, time, time_fed};
use crate::support::{Sandbox, fresh_id};

const IGNORED: &str = "target/\nnode_modules/\n/dist\n.env\n.env.*\n*.log\n*.py[cod]\n*~\n.DS_Store\n\
    __pycache__/\n*.egg-info/\ndocs/_build/\n**/coverage\n!keep.log\n";

/// A committed project of this many files, twenty to a folder, with the usual ignore rules.
pub fn tree(files: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for n in 0..files {
        sandbox.write(format!("src/part{}/module{}/file{n}.rs", n / 400, n / 20), "fn f() {}\n");
    }
    sandbox.write(".gitignore", IGNORED);
    sandbox.write("target/built", "");
    // Git reads every file that is as new as its index, which would flatter us.
    std::thread::sleep(Duration::from_millis(1100));
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["-c", "gc.auto=0", "commit", "-qm", "all"]);
    sandbox
}

/// The time of both hooks around `work`.
fn hooks(sandbox: &Sandbox, command: &str, work: impl FnOnce()) -> Duration {
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": fresh_id()});
    let hook = |event| {
        let payload = sandbox.claude("s").payload(event, call.clone());
        time_fed(&mut sandbox.command(&["hook", "claude"]), payload)
    };
    let before = hook("PreToolUse");
    work();
    before + hook("PostToolUse")
}

pub fn run() {
    for (files, name, runs, target) in [
        (100, "100", 41, None),
        (10_000, "10,000", 31, Some(2.0)),
        (100_000, "100,000", 9, Some(2.0)),
    ] {
        let (sandbox, file) = (tree(files), "src/part0/module0/file0.rs");
        let writing = || {
            hooks(&sandbox, &format!("sed -i s/a/b/ {file}"), || {
                {
                    // As `sed -i` does it.
                    let new = sandbox
                        .write(format!("{file}.new"), "\n".repeat(sandbox.read(file).len() + 1));
                    std::fs::rename(new, sandbox.project.join(file)).unwrap();
                }
            })
        };
        let status = || time(sandbox.program("git").args(["status", "--porcelain"]));
        let times = side_by_side(runs, writing, status);
        assert_eq!(sandbox.events("s").len(), runs);
        ratio_row(
            &format!("both hooks of a writing command, {name} files"),
            "git status",
            times,
            target,
        );
        if files == 100_000 {
            let reading = || hooks(&sandbox, "grep -rn f src | head", || ());
            let times =
                side_by_side(101, reading, || bare_process(&sandbox) + bare_process(&sandbox));
            ratio_row(
                &format!("both hooks of a reading command, {name} files"),
                "2 processes",
                times,
                None,
            );
        }
    }
}
