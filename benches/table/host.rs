//! What users of the real Claude Code wait for: each tool call, and setting up.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::logs::work_log;
use crate::measure::{bare_process, limit_row, ms, percentile, ratio_row, side_by_side};
use crate::measure::{time, time_fed};
use crate::rig::{Host, Rig, Step, read, shell, write};
use crate::support::{Sandbox, fresh_id};

const CALLS: usize = 200;
const ROUNDS: usize = 5;
const ISOLATED: &str = "BENCH_HAS_NO_NETWORK";

pub fn run() {
    if std::env::var_os(ISOLATED).is_none() {
        let mut again = Command::new("unshare");
        again
            .arg("--net")
            .args((!rustix::process::getuid().is_root()).then_some("--map-root-user"));
        again.args(["sh", "-c", "ip link set lo up && \"$0\" host | tail -n +3"]);
        again.arg(std::env::current_exe().unwrap()).env(ISOLATED, "1");
        return assert!(again.status().unwrap().success());
    }
    added("an edit", |n| write(&format!("src/new{n}.rs"), "fn added() {}\n"), Some(2.0));
    added("a read", |n| read(&format!("src/old{n}.rs")), Some(2.0));
    added("a writing command, 1,000 files", |n| shell(&format!("echo {n} >> src/old{n}.rs")), None);
    for sessions in [1, 100, 1000] {
        setting_up(sessions);
    }
}

/// The median time from the model's answer to the host's next request: with our plugin, and with
/// hooks that run `true` before and after each call.
fn added(call: &str, step: fn(usize) -> Step, target: Option<f64>) {
    let session = |is_ours: bool| {
        let rig = Rig::new();
        (0..1000).for_each(|n| drop(rig.write(format!("src/old{n}.rs"), "fn old() {}\n")));
        if is_ours {
            rig.ok(&["install", "claude"]);
        } else {
            let hook = json!([{"hooks": [{"type": "command", "command": "/usr/bin/true"}]}]);
            let hooks = json!({"hooks": {"PreToolUse": hook, "PostToolUse": hook}});
            rig.write(".claude/settings.json", hooks.to_string());
        }
        rig.script("GO", (0..CALLS).map(step).chain([write("last.rs", "")]));
        rig.run(Host::Claude, "GO");
        assert!(rig.project.join("last.rs").exists());
        assert!(!is_ours || rig.story(&rig.session())[0].ends_with("last.rs"));
        percentile(rig.pauses(), 50)
    };
    let (ours, bare) = side_by_side(ROUNDS, || session(true), || session(false));
    let work = format!("added to {call} on Claude Code, which takes {:.1} ms", ms(bare));
    limit_row(&work, ms(ours) - ms(bare), "ms", target);
}

fn setting_up(sessions: usize) {
    let rig = Rig::new();
    (0..sessions / 10 + 1).for_each(|n| rig.add_skill(&format!("skill-{n}")));
    rig.write(".claude/agents/dev.md", "---\nname: dev\nskills: skill-0\n---\n");
    let log = work_log(200, &rig.project);
    let fill = || (0..sessions).for_each(|n| drop(rig.write(rig.log(&format!("s{n}")), &log)));
    let median = |before: &dyn Fn(), args: &[&str]| -> Duration {
        let once = |_| {
            before();
            time(&mut rig.command(args))
        };
        percentile((0..3).map(once).collect(), 50)
    };
    fill();
    // Otherwise `doctor` would find a problem.
    std::fs::set_permissions(&rig.logs, Permissions::from_mode(0o700)).unwrap();
    let uninstall = || drop(rig.command(&["uninstall", "claude"]).output());
    for (before, args) in [
        (&uninstall as &dyn Fn(), &["install", "claude"][..]),
        (&|| (), &["doctor"]),
        (&fill, &["clear", "--yes"]),
    ] {
        let work = format!("`{}`, {sessions} sessions", args.join(" "));
        limit_row(&work, ms(median(before, args)), "ms", None);
    }
    let start = |sandbox: &Sandbox| {
        let agent = sandbox.claude("s").agent(&fresh_id());
        let payload = agent.payload("SubagentStart", json!({"agent_type": "dev"}));
        time_fed(&mut sandbox.command(&["hook", "claude"]), payload)
    };
    let times = side_by_side(50, || start(&rig), || bare_process(&rig));
    let work = format!("`hook` at a subagent's start, {} skills", sessions / 10 + 1);
    ratio_row(&work, "`true`", times, None);
}
