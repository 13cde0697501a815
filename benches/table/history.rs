//! The rows for history.

use std::fmt::Write;
use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::logs::work_log;
use crate::measure::{limit_row, peak_mb, percentile, ratio_row, side_by_side, time};
use crate::support::{Sandbox, text};

const PASSED: &str = "\ntest result: ok. 20 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n";
const START: i64 = 1_770_000_000;

pub fn run() {
    for (megabytes, runs) in [(200, 7), (2000, 3)] {
        scans(&format!("{megabytes} MB"), megabytes, runs, 20);
    }
    scans("200 MB of small rows", 200, 7, 0);
    for (events, runs) in [(100_000, 7), (1_000_000, 3)] {
        questions(events, runs);
        skill_reports(events, runs);
    }
}

fn scans(size: &str, megabytes: usize, runs: usize, lines: usize) {
    let sandbox = Sandbox::new();
    let sample = transcript(&sandbox, lines);
    let files = (megabytes * 1_000_000).div_ceil(sample.len());
    for file in 0..files {
        let id = format!("{file:08}");
        let path = format!("../.claude/projects/p{}/{id}.jsonl", file % 20);
        sandbox.write(path, sample.replace("@SESSION", &id));
    }
    let scan = || time(&mut sandbox.command(&["scan"]));
    let empty = || drop(fs::remove_dir_all(&sandbox.logs));
    let first = || {
        empty();
        scan()
    };
    let ccusage =
        || time(sandbox.program("ccusage").args(["claude", "daily", "--offline", "--json"]));
    let work = format!("first `scan`, {size}");
    ratio_row(&work, "ccusage", side_by_side(runs, first, ccusage), Some(0.5));
    let totals = &sandbox.json(&["stats", "--json"])["totals"];
    assert_eq!([&totals["invocations"], &totals["edits"]], [files * 10, files * 50]);
    let (first, again) = side_by_side(runs, first, scan);
    ratio_row(&format!("`scan` with nothing new, {size}"), "first", (again, first), Some(0.05));
    empty();
    let peak = peak_mb(&sandbox, &sandbox.command(&["scan"]));
    limit_row(&format!("{work}: peak memory"), peak, "MB", Some(100.0));
}

/// 10 turns, each with a skill, 5 edits, 12 reads, 3 searches and 3 test runs. With 20 `lines` in
/// each result, that is about 1 MB.
fn transcript(sandbox: &Sandbox, lines: usize) -> String {
    let line = "    let token = refresh(&session, \"scope\")?; // Keep the user signed in.";
    let code = |lines: usize| format!("{line}\n").repeat(lines);
    let (mut rows, mut second) = (String::new(), START);
    let mut row = |kind: &str, turn: usize, content: Value, result: Value| {
        second += 2;
        let mut message = json!({"role": kind, "content": content});
        if kind == "assistant" {
            message["id"] = json!(format!("msg_@SESSION{second}"));
            message["model"] = json!("claude-sonnet-4-5-20250929");
            message["usage"] =
                json!({"input_tokens": 9, "cache_read_input_tokens": 13_697, "output_tokens": 120});
        }
        let mut row = json!({
            "parentUuid": "356d0f3c-d187-4ebe-8721-e8445c173dd3", "isSidechain": false,
            "promptId": format!("@SESSION-40ab-4a92-9fa4-{turn:012}"), "type": kind, "message": message,
            "requestId": format!("req_@SESSION{second}"), "uuid": format!("@SESSION-530a-43f6-97e9-{second:012}"),
            "timestamp": format!("{:.3}", Timestamp::from_second(second).unwrap()),
            "cwd": sandbox.project, "sessionId": "@SESSION", "version": "2.1.358", "gitBranch": "main",
        });
        if !result.is_null() {
            row["toolUseResult"] = result;
        }
        writeln!(rows, "{row}").unwrap();
    };
    for turn in 0..10 {
        row("user", turn, json!("Add a refresh of the token, with tests. ".repeat(4)), Value::Null);
        for call in 0..24 {
            let file = sandbox.project.join(format!("src/m{call}/f{turn}.rs"));
            let (tool, input, said, result) = match call {
                0 => (
                    "Skill",
                    json!({"skill": format!("pack:s{turn}")}),
                    "Launching".into(),
                    json!({"success": true}),
                ),
                _ if call % 4 == 0 => {
                    let hunk = json!({"newStart": 9, "lines": [line, format!("-{line}"), format!("+{line}"), line]});
                    let input =
                        json!({"file_path": file, "old_string": code(3), "new_string": code(5)});
                    (
                        "Edit",
                        input,
                        "Updated".into(),
                        json!({"originalFile": code(2 * lines), "structuredPatch": [hunk]}),
                    )
                }
                _ if call % 4 == 1 => {
                    let (command, said) = match call % 8 {
                        1 => (
                            format!("rg -n 'fn refresh{turn}' src/m{call} | head -40"),
                            code(lines),
                        ),
                        _ => (
                            "cargo test 2>&1 | tail -20".into(),
                            "test auth::renews ... ok\n".repeat(lines) + PASSED,
                        ),
                    };
                    (
                        "Bash",
                        json!({"command": command}),
                        said.clone(),
                        json!({"stdout": said, "stderr": ""}),
                    )
                }
                _ => (
                    "Read",
                    json!({"file_path": file}),
                    code(lines),
                    json!({"file": {"content": code(lines)}}),
                ),
            };
            let id = format!("toolu_01@SESSION{turn:07}{call:07}");
            row(
                "assistant",
                turn,
                json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]),
                Value::Null,
            );
            row(
                "user",
                turn,
                json!([{"tool_use_id": id, "type": "tool_result", "content": said}]),
                result,
            );
        }
    }
    rows
}

/// Sessions of 200 events as the hooks write them: a skill to nine edits, over 500 paths.
fn questions(events: usize, runs: usize) {
    let sandbox = Sandbox::new();
    let (cwd, mut logs) = (text(&sandbox.project), Vec::new());
    for session in 0..events / 200 {
        let mut log = String::new();
        for n in session * 200..(session + 1) * 200 {
            let ts = Timestamp::from_second(START + 20 * n as i64).unwrap();
            let (kind, details) = match n % 10 {
                0 => (
                    format!(r#""skill","name":"pack:s{}","args":"""#, n / 10 % 37),
                    format!(
                        r#""source":"tool","trigger":"Add a refresh of token {n}, with tests""#
                    ),
                ),
                _ => (
                    format!(
                        r#""file","tool":"Edit","path":"{cwd}/src/m{}/f{}.rs""#,
                        n % 25,
                        n % 499
                    ),
                    r#""change":"modify","added":12,"removed":3,"line":40"#.into(),
                ),
            };
            let ids = format!(
                r#""turn_id":"d7a5d2b0-40ab-4a92-9fa4-{:012}","ms":7,"id":"toolu_01{n:022}""#,
                n / 10
            );
            let place = format!(r#""cwd":"{cwd}",{ids},"host":"claude","branch":"main""#);
            writeln!(log, r#"{{"ts":"{ts}","kind":{kind},{place},{details}}}"#).unwrap();
        }
        logs.push(sandbox.write(sandbox.log(&format!("{session:08}")), log));
    }
    let jq = || time(sandbox.program("jq").args(["-c", "."]).args(&logs));
    let commands: [(&[&str], _); 6] = [
        (&["stats"], Some(0.12)),
        (&["show"], Some(0.12)),
        (&["skills"], Some(0.12)),
        (&["blame", "src/m7/f7.rs"], Some(0.12)),
        (&["export", "--format", "ndjson"], None),
        (&["dashboard", "--no-open"], None),
    ];
    // One run of jq takes as long as all of ours, so in each round they share it.
    let round = |_| (jq(), commands.map(|(args, _)| time(&mut sandbox.command(args))));
    let (floors, rounds): (Vec<_>, Vec<_>) = (0..runs).map(round).unzip();
    let floor = percentile(floors, 50);
    for (index, (args, target)) in commands.into_iter().enumerate() {
        let took = percentile(rounds.iter().map(|round| round[index]).collect(), 50);
        ratio_row(&format!("`{}`, {events} events", args[0]), "`jq -c .`", (took, floor), target);
    }
}

/// Sessions of 200 events with prompts, commands and stops. It is the worst case for `tdd`, which has
/// steps to judge in every session, and for `skill-3`, whose `paths` match every edit.
fn skill_reports(events: usize, runs: usize) {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/skill-3/SKILL.md", "---\npaths: src/**\n---\n");
    let log = work_log(200, &sandbox.project);
    let logs: Vec<_> =
        (0..events / 200).map(|n| sandbox.write(sandbox.log(&format!("{n:08}")), &log)).collect();
    let total = |name| sandbox.json(&["skills", name, "--json"])["total"].take();
    assert_eq!(total("tdd")["sessions"], logs.len());
    assert!(total("tdd")["steps"][0]["kept"]["of"].as_u64() > Some(0));
    assert!(total("skill-3")["editsWithout"]["of"].as_u64() > Some(events as u64 / 2));
    for (name, with) in [("tdd", "steps"), ("skill-3", "paths")] {
        let ours = || time(&mut sandbox.command(&["skills", name]));
        let jq = || time(sandbox.program("jq").args(["-c", "."]).args(&logs));
        let work = format!("`skills NAME` with {with}, {events} events");
        ratio_row(&work, "`jq -c .`", side_by_side(runs, ours, jq), Some(0.12));
    }
}
