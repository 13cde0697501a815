//! What the pre-push check and the trailer cost in a repository with many sessions.

use crate::logs::log;
use crate::measure::{limit_row, ms, side_by_side, time, time_fed};
use crate::support::{Sandbox, fresh_id};

pub fn run() {
    for (commits, sessions) in [(20, 1000), (200, 10_000)] {
        let sandbox = Sandbox::new();
        let commit = || {
            sandbox.git(&["add", "."]);
            sandbox.git(&["commit", "-qm", "work"]);
            sandbox.git(&["rev-parse", "HEAD"]).trim().to_owned()
        };
        // The earlier sessions edited these files too, and that work is on the remote.
        let path = |n: usize| format!("src/part{}/file{}.rs", n % 500 / 20, n % 500);
        (0..500).for_each(|n| drop(sandbox.write(path(n), "fn first() {}\n")));
        sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['src/**']\nskills = ['tdd']");
        // Half of them are logs of version 0.2, which have no fingerprints.
        let earlier = [log(100, &sandbox.project), with_fingerprints(&sandbox, path)];
        for n in 0..sessions {
            let log = sandbox.write(sandbox.log(&format!("s{n}")), &earlier[n % 2]);
            let last_event = std::time::Duration::from_secs(1_780_000_200);
            let file = std::fs::File::open(log).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + last_event).unwrap();
        }
        let (base, claude) = (commit(), sandbox.claude("now"));
        claude.skill("tdd");
        let work = |n: usize| {
            for file in [2 * n, 2 * n + 1].map(path) {
                let new: String = (0..25).map(|line| format!("let line_{line} = {n};\n")).collect();
                claude.write(&file, &(sandbox.read(&file) + &new));
            }
            commit()
        };
        let tip = (0..commits).map(work).collect::<Vec<_>>().pop().unwrap();
        let input = format!("HEAD {tip} refs/heads/main {base}\n");
        let (took, floor) = side_by_side(
            11,
            || time_fed(&mut sandbox.command(&["check", "--pre-push"]), &input),
            || time(sandbox.program("git").args(["log", "-p", &format!("{base}..")])),
        );
        let work = format!(
            "`check --pre-push`, {commits} commits, {sessions} sessions; `git log -p` takes {:.1} ms",
            ms(floor)
        );
        limit_row(&work, ms(took), "ms", Some((3.0 * ms(floor) + 50.0).round()));
        trailer(&sandbox, sessions);
    }
}

/// The log of a session that adds ten lines to each of 90 files.
fn with_fingerprints(sandbox: &Sandbox, path: impl Fn(usize) -> String) -> String {
    let claude = sandbox.claude("earlier");
    claude.skill("tdd");
    for n in 0..90 {
        let file = path(n * 7);
        let new: String = (0..10).map(|line| format!("let earlier_{line} = {n};\n")).collect();
        claude.write(&file, &(sandbox.read(&file) + &new));
    }
    sandbox.read(sandbox.log("earlier"))
}

/// What the trailer's hooks add to a commit of one new file.
fn trailer(sandbox: &Sandbox, sessions: usize) {
    sandbox.ok(&["install", "git", "--trailer"]);
    let commit = |hooks: &str| {
        let path = format!("src/{}.rs", fresh_id());
        sandbox.claude("now").write(&path, &path);
        sandbox.git(&["add", "."]);
        time(sandbox.program("git").args(["-c", hooks, "commit", "-qm", "work"]))
    };
    let (with, without) =
        side_by_side(21, || commit("core.hooksPath=.git/hooks"), || commit("core.hooksPath=none"));
    assert!(sandbox.git(&["log", "-1", "HEAD~"]).contains("Skill-Audit: skills=tdd"));
    let work = format!("the trailer, added to a commit, {sessions} sessions");
    limit_row(&work, ms(with) - ms(without), "ms", (sessions == 1000).then_some(30.0));
}
