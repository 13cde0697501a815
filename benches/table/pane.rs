//! The rows for the live pane. They read `/proc`, so they need Linux.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::process::Child;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use serde_json::json;

use crate::logs::{log, rules, work_log};
use crate::measure::{
    limit_row, memory_mb, memory_row, ms, percentile, ratio_row, side_by_side, status_field, time,
    time_fed,
};
use crate::support::{BIN, Sandbox, feed, succeeded, text};
use crate::tmux::Tmux;

/// `watch` on a terminal of our own, so that a paint is seen the moment that it is written.
struct Watched {
    child: Child,
    terminal: File,
    screen: vt100::Parser,
}

impl Watched {
    fn start(sandbox: &Sandbox) -> Self {
        let terminal =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&terminal).and(unlockpt(&terminal)).unwrap();
        tcsetwinsize(&terminal, Winsize { ws_row: 50, ws_col: 40, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let name = ptsname(&terminal, []).unwrap().into_string().unwrap();
        let mut command = sandbox.program("setsid");
        let child = command
            .args(["sh", "-c", "exec \"$0\" watch <>\"$1\" >&0", BIN, &name])
            .spawn()
            .unwrap();
        let mut watched = Watched {
            child,
            terminal: terminal.into(),
            screen: vt100::Parser::new(50.try_into().unwrap(), 40.try_into().unwrap(), 0),
        };
        watched.until(|screen| screen.contents().contains("? help"));
        watched
    }

    fn until(&mut self, shown: impl Fn(&vt100::Screen) -> bool) {
        let mut bytes = [0; 8192];
        while !shown(self.screen.screen()) {
            let mut waiting = [PollFd::new(&self.terminal, PollFlags::IN)];
            let ready = poll(&mut waiting, Some(&Timespec { tv_sec: 30, tv_nsec: 0 })).unwrap();
            assert!(ready > 0, "the pane stays as it is:\n{}", self.screen.screen().contents());
            let read = self.terminal.read(&mut bytes).unwrap();
            self.screen.process(&bytes[..read]);
        }
    }

    /// How long it takes from `key` until the screen is another.
    fn press(&mut self, key: &str) -> Duration {
        self.settle();
        let (before, start) = (self.screen.screen().contents_formatted(), Instant::now());
        self.terminal.write_all(key.as_bytes()).unwrap();
        self.until(|screen| screen.contents_formatted() != before);
        start.elapsed()
    }

    /// Takes in whatever is painted until the pane has nothing more to do.
    fn settle(&mut self) {
        let pid = self.child.id();
        loop {
            let before = (wake_ups(pid), cpu_ticks(pid));
            std::thread::sleep(Duration::from_millis(25));
            let mut bytes = vec![0; rustix::io::ioctl_fionread(&self.terminal).unwrap() as usize];
            self.terminal.read_exact(&mut bytes).unwrap();
            self.screen.process(&bytes);
            if bytes.is_empty() && before == (wake_ups(pid), cpu_ticks(pid)) {
                return;
            }
        }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.child.kill().and(self.child.wait()).unwrap();
    }
}

fn wake_ups(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let statuses =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok());
    statuses.map(|status| status_field(&status, "voluntary_ctxt_switches")).sum()
}

fn cpu_ticks(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/schedstat")).unwrap()
}

fn resident_mb(pid: u32) -> f64 {
    memory_mb(pid, "VmRSS")
}

fn descriptors(pid: u32) -> f64 {
    fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as f64
}

fn idle_row(what: &str, pid: u32) {
    std::thread::sleep(Duration::from_millis(500));
    let before = wake_ups(pid);
    std::thread::sleep(Duration::from_secs(5));
    limit_row(&format!("{what}, idle for 5 s"), wake_ups(pid) - before, "wake-ups", Some(0.0));
}

pub fn watch() {
    for events in [1000, 100_000] {
        let sandbox = Sandbox::new();
        sandbox.write(".skill-audit.toml", rules(50).replace("skill-3", "never"));
        let path = sandbox.write(sandbox.log("s"), work_log(events, &sandbox.project));
        let (mut pane, mut file) =
            (Watched::start(&sandbox), File::options().append(true).open(path).unwrap());
        if events == 1000 {
            memory_row("`watch`, 1,000 events, resident", resident_mb(pane.child.id()));
            let own = memory_mb(pane.child.id(), "RssAnon");
            limit_row("the part of that which no other process shares", own, "MB", None);
            idle_row("`watch`", pane.child.id());
        }
        let paint = |n| {
            let name = format!("new-{n}.rs");
            let event = json!({"ts": "2027-01-01T00:00:00Z", "kind": "file", "path": sandbox.project.join(&name)});
            std::thread::sleep(Duration::from_millis(3));
            let start = Instant::now();
            file.write_all(format!("{event}\n").as_bytes()).unwrap();
            pane.until(|screen| screen.contents().contains(&name));
            start.elapsed()
        };
        let times = (0..500).map(paint).collect();
        limit_row(
            &format!("append to paint, {events} events, 99th percentile"),
            ms(percentile(times, 99)),
            "ms",
            Some(10.0),
        );

        let keys = [
            "k", "g", "\r", "n", "i", "q", "f", "N", "f", "/", "f", "i", "7", "\r", "\x1b", "v",
            "j", "b", "v", "s", "q", "?", "q", "G",
        ];
        let rounds: Vec<_> = (0..5).map(|_| keys.map(|key| pane.press(key))).collect();
        let medians = (0..keys.len()).map(|key| {
            (percentile(rounds.iter().map(|round| round[key]).collect(), 50), keys[key])
        });
        let (slowest, key) = medians.max().unwrap();
        limit_row(
            &format!("key to paint, {events} events, slowest key ({key:?})"),
            ms(slowest),
            "ms",
            Some(10.0),
        );
    }
}

/// A change of state is the hook's write of the session's state, so that is what is timed.
pub fn board() {
    let mut sandbox = Sandbox::new();
    let old = log(5, &sandbox.project);
    (0..10_000).for_each(|n| drop(sandbox.write(sandbox.log(&format!("old{n}")), &old)));
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    for n in 0..30 {
        let id = format!("live{n}");
        sandbox.write(sandbox.log(&id), work_log(1000, &sandbox.project));
        sandbox.claude(&id).prompt("go");
    }
    let path = sandbox.logs.join("state/sessions/live0.json");
    let mut state: serde_json::Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    let file = File::options().write(true).open(path).unwrap();
    let mut pane = Watched::start(&sandbox);
    for place in ["last rows", "board"] {
        let change = |n: usize| {
            let (need, words) =
                [("permission", "needs permission"), ("answer", "needs an answer")][n % 2];
            let since = jiff::Timestamp::now().as_millisecond();
            state["reported"]["waits"] = json!([{"need": need, "since": since}]);
            let bytes = format!("{:4096}", state.to_string());
            pane.settle();
            let start = Instant::now();
            file.write_all_at(bytes.as_bytes(), 0).unwrap();
            pane.until(|screen| screen.contents().contains(words));
            start.elapsed()
        };
        let times = (0..100).map(change).collect();
        let what =
            format!("change of state to the {place}, 30 live and 10,000 ended, 99th percentile");
        limit_row(&what, ms(percentile(times, 99)), "ms", Some(20.0));
        if place != "board" {
            limit_row("opening that board for the first time", ms(pane.press("s")), "ms", None);
        }
    }
    pane.settle();
    let before = wake_ups(pane.child.id());
    // The youngest age changes once in this time.
    std::thread::sleep(Duration::from_secs(65));
    let woke = wake_ups(pane.child.id()) - before;
    pane.until(|screen| screen.contents().contains("needs an answer 1m"));
    limit_row("that board, idle for 65 s", woke, "wake-ups", Some(1.0));
}

pub fn million() {
    let sandbox = Sandbox::new();
    let mut file = File::create(sandbox.write(sandbox.log("s"), "")).unwrap();
    let lines = log(1_000_000, &sandbox.project);
    let lines: Vec<&str> = lines.split_inclusive('\n').collect();
    file.write_all(lines[0].as_bytes()).unwrap();
    let mut pane = Watched::start(&sandbox);
    let pid = pane.child.id();
    let before = (resident_mb(pid), descriptors(pid));
    for (batch, lines) in lines.chunks(1000).enumerate() {
        file.write_all(lines[usize::from(batch == 0)..].concat().as_bytes()).unwrap();
        pane.until(|screen| screen.contents().contains(&format!("·{} ", (batch + 1) * 100)));
    }
    pane.settle();
    limit_row(
        "1,000,000 events through one pane, memory per event",
        (resident_mb(pid) - before.0) * 1.048_576,
        "bytes",
        None,
    );
    limit_row("descriptors that it gained", descriptors(pid) - before.1, "", Some(0.0));
}

/// Each agent waits in a tmux window of its own.
pub fn next() {
    for agents in [2, 10, 100] {
        let sandbox = Sandbox::new();
        let tmux = Tmux::start(&sandbox, 160, 50, &["cat"]);
        let _terminal = tmux.attach(160, 50);
        for n in 1..=agents {
            let (pane, session) = (format!("%{n}"), format!("s{n}"));
            tmux.run(&["new-window", "-d", "cat"]);
            sandbox.write(sandbox.log(&session), work_log(1000, &sandbox.project));
            let mut hook = sandbox.command(&["hook", "claude"]);
            hook.envs(tmux.env(&pane)).env("CLAUDE_PID", tmux.show(&pane, "#{pane_pid}"));
            for event in ["SessionStart", "PermissionRequest"] {
                let call = json!({"tool_name": "Edit", "tool_input": {}});
                time_fed(&mut hook, sandbox.claude(&session).payload(event, call));
            }
        }
        let go = || {
            let took = time(sandbox.command(&["next"]).envs(tmux.env("%0")));
            assert_eq!(tmux.show("%0", "#{window_active}"), "0");
            took
        };
        let back = || time(tmux.command().args(["select-window", "-t", "%0"]));
        let work = format!("`next` in tmux, {agents} agents waiting");
        ratio_row(&work, "`tmux select-window`", side_by_side(30, go, back), None);
    }
}

/// Timed through tmux's client, whose own start-up is in the figure twice.
pub fn focus() {
    for logs in [0, 10_000] {
        let sandbox = Sandbox::new();
        let elsewhere = log(5, &sandbox.home.join("elsewhere"));
        (0..logs).for_each(|n| drop(sandbox.write(sandbox.log(&format!("old{n}")), &elsewhere)));
        let tmux = Tmux::start(&sandbox, 160, 50, &["cat"]);
        tmux.run(&["split-window", "-d", "cat"]);
        tmux.run(&["split-window", "-d", "-c", text(&sandbox.home), "cat"]);
        for (pane, session) in [("%0", "first"), ("%1", "second")] {
            sandbox.write(sandbox.log(session), log(1000, &sandbox.project));
            let mut hook = sandbox.command(&["hook", "claude"]);
            hook.envs(tmux.env(pane)).env("CLAUDE_PID", tmux.show(pane, "#{pane_pid}"));
            succeeded(feed(
                &mut hook,
                sandbox.claude(session).payload("SessionStart", json!({})).to_string().as_bytes(),
            ));
        }
        succeeded(sandbox.command(&["pane"]).envs(tmux.env("%0")).output().unwrap());
        tmux.sees("%3", "first");
        // The pane answers a key once it has finished starting.
        tmux.keys("%3", &["k"]);
        tmux.sees("%3", "d diff");
        let switch = |n: usize| {
            let (pane, shown) = [("%1", "second"), ("%2", "Waiting"), ("%0", "first")][n % 3];
            std::thread::sleep(Duration::from_millis(150));
            let start = Instant::now();
            tmux.run(&["select-pane", "-t", pane]);
            while !tmux.screen("%3").contains(shown) {}
            start.elapsed()
        };
        let slowest = (0..30).map(switch).max().unwrap();
        limit_row(
            &format!("tmux focus change to screen, {logs} other logs, slowest of 30"),
            ms(slowest),
            "ms",
            Some(50.0),
        );
        if logs == 0 {
            let pid = tmux.show("%3", "#{pane_pid}").parse().unwrap();
            memory_row("tmux side pane, 1,000 events, resident", resident_mb(pid));
            idle_row("tmux side pane", pid);
        }
    }
}
