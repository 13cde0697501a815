//! The zellij plugin: from a key, an event or a change of focus to the paint in zellij's terminal.

#[path = "../../tests/live/zellij/session.rs"]
mod session;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{limit_row, memory_row, ms, peak_mb, percentile, ratio_row, side_by_side};
use crate::support::{Sandbox, succeeded, text};
use session::Zellij;

const RUNS: usize = 20;
const TARGET_MS: Option<f64> = Some(50.0);

/// What zellij writes to its terminal, as it is written.
struct Paint {
    output: File,
    screen: vt100::Parser,
}

impl Paint {
    fn of(zellij: &Zellij<'_>, sandbox: &Sandbox) -> Self {
        let pipe = sandbox.home.join("paint");
        succeeded(sandbox.program("mkfifo").arg(&pipe).output().unwrap());
        zellij.tmux.run(&["pipe-pane", &format!("cat >{}", text(&pipe))]);
        Paint {
            output: File::open(pipe).unwrap(),
            screen: vt100::Parser::new(30.try_into().unwrap(), 120.try_into().unwrap(), 0),
        }
    }

    /// How long it is from the start of `cause` until `shown` is painted.
    fn after(&mut self, cause: impl FnOnce(), shown: &str) -> Duration {
        // zellij holds a paint back when it follows another closely.
        std::thread::sleep(Duration::from_millis(60));
        let (start, mut bytes) = (Instant::now(), [0; 1 << 16]);
        cause();
        loop {
            let read = self.output.read(&mut bytes).unwrap();
            let took = start.elapsed();
            assert!(read > 0, "zellij has ended");
            self.screen.process(&bytes[..read]);
            if self.screen.screen().contents().contains(shown) {
                return took;
            }
        }
    }
}

pub fn run() {
    if which::which("zellij").is_err() {
        return println!("| zellij plugin | skipped: zellij is not on PATH | | | | |");
    }
    rows(1000, "1,000", TARGET_MS);
    rows(100_000, "100,000", None);
}

fn median(runs: impl Iterator<Item = Duration>) -> f64 {
    ms(percentile(runs.collect(), 50))
}

fn rows(events: i64, size: &str, target: Option<f64>) {
    let sandbox = session::sandbox_with_plugin();
    session::write_log(&sandbox, "long", events);
    session::write_log(&sandbox, "short", 20);
    let other = sandbox.home.join("other");
    fs::create_dir(&other).unwrap();
    let ended = sandbox.read(sandbox.log("short")).replace(text(&sandbox.project), text(&other));
    sandbox.write(sandbox.log("ended"), ended);
    let terminals = format!("pane focus=true\npane\npane cwd={other:?}");
    let layout = session::layout(&sandbox, &terminals, "");
    let zellij = Zellij::start(&sandbox, &layout);
    zellij.start_agent("long", &sandbox.project);
    zellij.sees("claude long");
    let mut paint = Paint::of(&zellij, &sandbox);

    let mut log = File::options().append(true).open(sandbox.log("long")).unwrap();
    let appends = (0..RUNS).map(|n| {
        let (ts, name) = (jiff::Timestamp::now(), format!("appended-{n}."));
        let line = json!({"ts": ts, "kind": "skill", "name": name, "cwd": sandbox.project});
        paint.after(|| log.write_all(format!("{line}\n").as_bytes()).unwrap(), &name)
    });
    let work = format!("zellij plugin: append to paint, {size} events");
    limit_row(&work, median(appends), "ms", target);

    // The floor is a letter typed into a shell in the same zellij, by the same way.
    let (paint, mut typed) = (std::cell::RefCell::new(paint), String::new());
    let last = format!("appended-{}.", RUNS - 1);
    let mut ends = [("g", "skill-0"), ("G", last.as_str())].into_iter().cycle();
    let key = || {
        let (key, shown) = ends.next().unwrap();
        zellij.action(&["move-focus", "right"]);
        paint.borrow_mut().after(|| zellij.press(key), shown)
    };
    let echo = || {
        zellij.action(&["move-focus", "left"]);
        typed.push('x');
        paint.borrow_mut().after(|| zellij.press("x"), &format!("0> {typed}"))
    };
    let times = side_by_side(RUNS, key, echo);
    let work = format!("zellij plugin: key to paint, {size} events");
    if target.is_some() {
        limit_row(&work, ms(times.0), "ms", target);
    }
    ratio_row(&work, "a shell's echo in zellij", times, None);
    if target.is_some() {
        idle_rows(&zellij, &sandbox);
        focus_rows(&zellij, &sandbox, &mut paint.borrow_mut());
    }
}

fn focus_rows(zellij: &Zellij<'_>, sandbox: &Sandbox, paint: &mut Paint) {
    zellij.action(&["move-focus", "down"]);
    zellij.start_agent("short", &sandbox.project);
    zellij.sees("claude short");
    for (logs, size) in [(2, "2"), (10_000, "10,000")] {
        for n in 2..logs {
            fs::copy(sandbox.log("short"), sandbox.log(&format!("old-{n}"))).unwrap();
        }
        let mut there_and_back = |there: &str, shown: &str, back: &str| {
            let mut once = || {
                let took = paint.after(|| zellij.press(there), shown);
                paint.after(|| zellij.press(back), "claude short");
                took
            };
            median((0..RUNS).map(|_| once()))
        };
        let by_pane = there_and_back("M-Up", "claude long", "M-Down");
        let by_project = there_and_back("M-Down", "ended", "M-Up");
        for (what, took) in [("an agent's terminal", by_pane), ("a shell", by_project)] {
            let work = format!("zellij plugin: focus on {what} to paint, {size} logs");
            limit_row(&work, took, "ms", TARGET_MS);
        }
    }
}

fn idle_rows(zellij: &Zellij<'_>, sandbox: &Sandbox) {
    zellij.runs(1, "--zellij-ticket");
    // Time for it to have read the folder and gone to sleep.
    std::thread::sleep(Duration::from_secs(1));
    let [wait] = zellij.running("--zellij-ticket")[..] else { panic!("not one wait") };
    let sum = |status: &str, field: &str| -> f64 {
        let values = status.lines().filter(|line| line.contains(field));
        values.map(|line| line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap()).sum()
    };
    let switches = || -> f64 {
        let threads = fs::read_dir(format!("/proc/{wait}/task")).unwrap().flatten();
        let statuses = threads.map(|it| fs::read_to_string(it.path().join("status")).unwrap());
        statuses.map(|status| sum(&status, "ctxt_switches")).sum()
    };
    let before = switches();
    std::thread::sleep(Duration::from_secs(3));
    limit_row("zellij plugin: its wait, idle for 3 s", switches() - before, "wake-ups", Some(0.0));
    let resident = sum(&fs::read_to_string(format!("/proc/{wait}/status")).unwrap(), "VmRSS");
    memory_row("zellij plugin: its wait, resident", resident / 1024.0);
    let frame = sandbox.command(&["frame", "long", "--json", "--width", "40", "--height", "30"]);
    memory_row("zellij plugin: a frame's peak, 1,000 events", peak_mb(sandbox, &frame));
}
