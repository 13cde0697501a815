//! The rows for the dashboard's page in Chromium, at 200,000 events.

use std::fmt::Write;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::browser::Browser;
use crate::measure::{limit_row, ms, percentile};
use crate::support::{Sandbox, eventually, text};

const PAINTED: &str = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))";

pub fn run() {
    let sandbox = history();
    sandbox.ok(&["dashboard", "--no-open", "-o", "../page.html"]);
    let (file, mut page) = (sandbox.home.join("page.html"), Browser::chromium());
    let open = |_| {
        let mut took = Duration::ZERO;
        let tasks = traced(&mut page, |page| {
            let start = Instant::now();
            page.open(&file, "");
            page.eval(PAINTED);
            took = start.elapsed();
        });
        (took, tasks.iter().map(|(_, cpu)| *cpu).sum::<Duration>())
    };
    let (opens, cpu): (Vec<_>, Vec<_>) = (0..5).map(open).unzip();
    assert_eq!(page.texts(".tile b")[..2], ["1,000", "20,000"]);
    let work = "the dashboard, 200000 events";
    limit_row(&format!("{work}: opens"), ms(percentile(opens, 50)), "ms", Some(1000.0));
    limit_row(&format!("{work}: opens, CPU time"), ms(percentile(cpu, 50)), "ms", None);

    // Each key waits for its answer, so that every answer is drawn, from most events down to few.
    let tasks = traced(&mut page, |page| {
        for words in ["token 1234", "src/m7/f", "e"] {
            page.eval("document.getElementById('q').select()");
            for key in words.chars() {
                page.send("Input.insertText", json!({"text": key}));
                page.settle();
                page.eval(PAINTED);
            }
            assert!(!page.texts("#files tbody tr").is_empty());
        }
    });
    assert_eq!(page.eval("location.hash"), "#q=e");
    let (blocks, cpu): (Vec<_>, Vec<_>) = tasks.into_iter().unzip();
    let work = format!("{work}: longest task while typing");
    limit_row(&work, ms(percentile(blocks, 100)), "ms", Some(50.0));
    limit_row(&format!("{work}, CPU time"), ms(percentile(cpu, 100)), "ms", None);
}

/// The wall and CPU time of each task that a page's main thread ran meanwhile.
fn traced(page: &mut Browser, work: impl FnOnce(&mut Browser)) -> Vec<(Duration, Duration)> {
    page.send("Tracing.start", json!({"categories": "-*,disabled-by-default-devtools.timeline"}));
    work(page);
    page.send("Tracing.end", json!({}));
    // Events are read while a reply is awaited.
    let ended = || page.eval("1") == 1 && !page.heard("Tracing.tracingComplete").is_empty();
    eventually(ended, |has_ended| *has_ended);
    let parts = page.heard("Tracing.dataCollected");
    let events = || parts.iter().flat_map(|part| part["value"].as_array().unwrap());
    let thread = |event: &Value| (event["pid"].as_u64(), event["tid"].as_u64());
    let mains =
        Vec::from_iter(events().filter(|it| it["args"]["name"] == "CrRendererMain").map(thread));
    let micros = |value: &Value| Duration::from_micros(value.as_u64().unwrap_or(0));
    let tasks = events().filter(|it| it["name"] == "RunTask" && mains.contains(&thread(it)));
    tasks.map(|task| (micros(&task["dur"]), micros(&task["tdur"]))).collect()
}

/// 1,000 sessions of 20 turns, each turn with its own prompt, a skill, six edits, a test run or a
/// commit, and a stop. They break steps and a rule, and touch 12,500 files.
fn history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['src/m3/**']\nskills = ['tdd']\n");
    let cwd = text(&sandbox.project);
    for session in 0..1000 {
        let mut log = String::new();
        for n in session * 200..(session + 1) * 200_i64 {
            let turn = n / 10;
            let mut event = match n % 10 {
                0 => json!({"kind": "prompt"}),
                1 => json!({
                    "kind": "skill", "name": if turn % 7 == 0 { "tdd".into() } else { format!("s{}", turn % 37) },
                    "trigger": format!("Add a refresh of token {turn}, with tests for the case that it has expired"),
                }),
                8 if turn % 5 == 0 => {
                    json!({"kind": "command", "command": "commit", "result": "pass", "commit": format!("{n:07x}")})
                }
                8 => {
                    json!({"kind": "command", "command": "test", "label": "cargo test", "result": "pass", "passed": n % 90})
                }
                9 => json!({"kind": "stop"}),
                _ => json!({
                    "kind": "file", "tool": "Edit", "added": n % 17, "removed": n % 5,
                    "path": format!("{cwd}/src/m{}/f{}.rs", n % 25, n % 499),
                }),
            };
            event["ts"] = json!(Timestamp::from_second(1_770_000_000 + 60 * n).unwrap());
            (event["cwd"], event["turn_id"]) = (json!(cwd), json!(turn.to_string()));
            writeln!(log, "{event}").unwrap();
        }
        sandbox.write(sandbox.log(&format!("{session:08}")), log);
    }
    sandbox
}
