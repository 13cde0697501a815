//! `status`, `report`, `list` and `segment`, and reading logs as they are really saved.

use std::fs::{self, File};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Sandbox, feed, snapshot, succeeded, text};

pub fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/fixtures/logs/{name}.ndjson", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// A sandbox with these fixtures as its logs, each as old as its last event.
fn with_logs(names: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    for name in names {
        let file = File::open(sandbox.write(sandbox.log(name), fixture(name))).unwrap();
        if let Some(last) = sandbox.events(name).pop() {
            let at: jiff::Timestamp = last["ts"].as_str().unwrap().parse().unwrap();
            file.set_modified(at.try_into().unwrap()).unwrap();
        }
    }
    sandbox.set("SKILL_AUDIT_DIR", text(&sandbox.logs.clone()));
    sandbox.set("HOME", "/home/dev");
    sandbox
}

#[test]
fn the_text_is_pinned() {
    let names = [
        "cjk-spaces",
        "edits-first",
        "empty",
        "idle-gap",
        "long",
        "midnight",
        "outside-cwd",
        "readme",
        "f3a91c2e",
    ];
    let sandbox = with_logs(&names);
    for name in names {
        for command in ["report", "status"] {
            snapshot(&format!("{command}/{name}.txt"), &sandbox.ok(&[command, name]));
        }
    }
    snapshot(
        "report/f3a91c2e.json",
        &format!("{:#}\n", sandbox.json(&["report", "f3a", "--json"])),
    );
    snapshot("list.txt", &with_logs(&["long", "midnight", "readme"]).ok(&["list"]));
}

#[test]
fn list_as_json_has_whole_ids_and_counts() {
    let listed = with_logs(&["edits-first", "midnight"]).json(&["list", "--json"]);
    assert_eq!(listed[1]["session"], "edits-first");
    assert_eq!(listed[1]["cwd"], "/home/dev/proj");
    assert_eq!(listed[1]["counts"], json!({"runs": 2, "distinct": 1, "files": 2, "outside": 3}));
}

#[test]
fn an_id_may_be_any_unique_prefix() {
    let sandbox = with_logs(&["empty", "edits-first"]);
    assert_eq!(sandbox.json(&["status", "ed", "--json"])["session"], "edits-first");
    assert!(
        sandbox.fails(1, &["report", "e"]).starts_with("error: 2 sessions match \"e\"\nhint: ")
    );
    assert_eq!(
        sandbox.fails(1, &["report", "f3a"]),
        "error: no session matches \"f3a\"\nhint: run skill-audit list\n"
    );
    sandbox.fails(2, &["report", "--nonsense"]);
}

#[test]
fn with_no_logs_it_says_so() {
    let sandbox = Sandbox::new();
    for command in [&[][..], &["report"], &["list"]] {
        let expected =
            format!("skill-audit: no session logs in {}\nhint: ", sandbox.logs.display());
        assert!(sandbox.ok(command).starts_with(&expected));
    }
    assert_eq!(sandbox.json(&["list", "--json"]), json!([]));
    assert_eq!(sandbox.ok(&["segment"]), "");
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let sandbox = with_logs(&["readme"]);
    let (clean, expected) = (fixture("readme"), sandbox.ok(&["report", "readme"]));
    let pretty = |line| format!("{:#}\n", serde_json::from_str::<Value>(line).unwrap());
    for saved in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("\n\n{}", clean.replace('\n', "\n \n")),
        clean.trim_end().to_owned(),
        clean.replace("\"file\"", "\"FILE\""),
        clean.replace("Z\"", ".250Z\""),
        clean
            .replace("T14", "T16")
            .replace("T15:12", "T17:12")
            .replace("T16:40", "T18:40")
            .replace("Z\"", "+02:00\""),
        clean.lines().map(pretty).collect(),
        clean.replace('\n', "\r"),
        format!("[\n  {}\n]\n", clean.trim_end().replace('\n', ",\n  ")),
        clean.lines().map(|line| format!("  {line}\n")).collect(),
        clean.lines().rev().map(|line| format!("{line}\n")).collect(),
        format!(
            "{{\"kind\":\"future\",\"name\":[1]}}\n{}",
            clean.replace("\"cwd\"", "\"new\":{\"a\":1},\"cwd\"")
        ),
    ] {
        sandbox.write(sandbox.log("readme"), &saved);
        assert_eq!(sandbox.ok(&["report", "readme"]), expected, "{saved}");
    }
}

#[test]
fn damaged_lines_are_skipped_and_counted() {
    let sandbox = with_logs(&["readme"]);
    let damage = "\n{\"ts\":\"2026-07-10T14:05:12Z\",\"cwd\":\n{\"ts\":\"2026-07-10T14:06:40Z\"";
    let log = fixture("readme").replace("\n{\"ts\":\"2026-07-10T14:06:40Z\"", damage);
    sandbox.write(sandbox.log("readme"), format!("not json\n{log}{{\"ts\":\"2026"));
    let report = sandbox.ok(&["report", "readme"]);
    assert!(
        report.ends_with(
            "4 files touched · ⚠ 2 edits outside skill context · ⚠ 3 damaged lines skipped\n"
        ),
        "{report}"
    );
}

#[test]
fn an_escape_sequence_in_a_name_never_reaches_the_terminal() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s\x1b[2J");
    claude.skill("a\x1b]0;owned\x07\u{9b}\u{202e}\nb");
    claude.edit("c\x1b[31m\r.rs");
    for command in
        [&["report"][..], &["list"], &["segment"], &["check"], &["frame", "--width", "80"]]
    {
        let shown = sandbox.ok(command);
        assert!(!shown.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
    assert!(sandbox.ok(&["report"]).contains(r"⚡ a\x1b]0;owned\x07\x9b\u202e\nb"));
}

#[test]
fn the_session_is_the_enclosing_one_then_this_projects_then_the_newest() {
    let mut sandbox = Sandbox::new();
    let elsewhere = sandbox.write("../other/.git/HEAD", "").ancestors().nth(2).unwrap().to_owned();
    let mut other = sandbox.claude("other");
    other.base["cwd"] = json!(elsewhere);
    other.skill("x");
    let shown = |sandbox: &Sandbox| sandbox.json(&["status", "--json"])["session"].clone();
    assert_eq!(shown(&sandbox), "other");
    assert_eq!(sandbox.ok(&["segment"]), "");

    sandbox.claude("here").skill("x");
    other.skill("y");
    assert_eq!(shown(&sandbox), "here");
    sandbox.claude("fresh").send("SessionStart", json!({}));
    assert_eq!(shown(&sandbox), "fresh");
    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    sandbox.claude("headless").skill("x");
    assert_eq!(shown(&sandbox), "fresh");
    sandbox.set("CLAUDE_CODE_SESSION_ID", "other");
    assert_eq!(shown(&sandbox), "other");
}

#[test]
fn the_segment_has_counts_and_the_latest_skill() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s");
    claude.edit("a.rs");
    claude.skill("pack:#{tdd}");
    claude.edit("b.rs");
    assert_eq!(sandbox.ok(&["segment"]), "⚠1 · ⚡1 ✎2 #{tdd}\n");
    assert_eq!(sandbox.ok(&["segment", "s", "--tmux"]), "⚠1 · ⚡1 ✎2 ##{tdd}\n");
    let from_stdin = |id| {
        let line = json!({"session_id": id, "workspace": {"current_dir": "/"}}).to_string();
        succeeded(feed(&mut sandbox.command(&["segment", "--stdin"]), line.as_bytes()))
    };
    assert_eq!(from_stdin("s"), "⚠1 · ⚡1 ✎2 #{tdd}\n");
    assert_eq!(from_stdin("unrecorded"), "");
    sandbox.write(".skill-audit.toml", "[[rule]");
    sandbox.write(sandbox.log("s"), sandbox.read(sandbox.log("s")) + "{torn\n");
    assert_eq!(from_stdin("s"), "⚠1 ✗rules ✗log · ⚡1 ✎2 #{tdd}\n");
}

#[test]
fn what_is_remembered_of_large_stores_follows_every_change() {
    let mut sandbox = Sandbox::new();
    let line = |kind, cwd: &std::path::Path| {
        let ts = if kind == "skill" { "2026-07-10T14:00:00Z" } else { "2026-07-10T14:10:00Z" };
        format!(
            "{}\n",
            json!({"ts": ts, "kind": kind, "name": "x", "path": cwd.join("a"), "cwd": cwd})
        )
    };
    let log = line("skill", &sandbox.project) + &line("file", &sandbox.project).repeat(1000);
    sandbox.write(sandbox.log("s"), &log);
    (0..200).for_each(|n| {
        drop(sandbox.write(sandbox.log(&format!("o{n}")), line("skill", &sandbox.home)))
    });
    let segment = |sandbox: &Sandbox| {
        let first = sandbox.ok(&["segment"]);
        assert_eq!(sandbox.ok(&["segment"]), first);
        first
    };
    assert_eq!(segment(&sandbox), "⚡1 ✎1 x\n");
    let checkpoint = sandbox.logs.join("state/checkpoints/s");
    assert!(sandbox.logs.join("state/index/1.sqlite").exists() && checkpoint.exists());
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['a']\nskills = ['y']");
    assert_eq!(segment(&sandbox), "✗1000 · ⚡1 ✎1 x\n");
    sandbox.set("SKILL_AUDIT_IDLE_MINUTES", "1");
    assert_eq!(segment(&sandbox), "✗1000 · ⚡1 ✎1 x\n");
    sandbox.write(sandbox.log("s"), log.replace("\"x\"", "\"y\""));
    assert_eq!(segment(&sandbox), "⚡1 ✎1 y\n");
    sandbox.write(sandbox.log("s"), line("skill", &sandbox.home));
    assert_eq!(segment(&sandbox), "");
}

#[test]
fn a_checkpoint_changes_no_answer() {
    let sandbox = Sandbox::new();
    let checkpoint = sandbox.logs.join("state/checkpoints/s");
    let line = |n: usize| {
        let (ts, kind) =
            (format!("2026-07-10T14:{:02}:00Z", n / 50), ["skill", "file", "file"][n % 3]);
        let (name, id) = (format!("name{}", n % 7), format!("id{n}"));
        format!(
            "{}\n",
            json!({"ts": ts, "kind": kind, "name": name, "path": name, "id": id, "cwd": "/"})
        )
    };
    let report = || sandbox.ok(&["status", "s", "--json"]);
    let first: String = (500..2000).map(line).collect();
    let saved = |log: String| {
        sandbox.write(sandbox.log("s"), &first);
        report();
        assert!(checkpoint.exists());
        sandbox.write(sandbox.log("s"), log);
    };
    let afresh = || {
        let _ = fs::remove_file(&checkpoint);
        report()
    };
    for log in [
        first.clone() + &line(2000),
        // A backfill, a repeat and a torn line.
        first.clone() + &line(1) + &line(600) + "{\"ts\":",
        first.replacen("name3", "other", 1),
        first[..first.len() / 2].to_owned(),
    ] {
        saved(log);
        assert_eq!(report(), afresh());
    }
    saved(first.clone());
    let kept = fs::read(&checkpoint).unwrap();
    let at = kept.windows(5).position(|bytes| bytes == b"name3").unwrap();
    sandbox.write(&checkpoint, [&kept[..at], b"wrong", &kept[at + 5..]].concat());
    assert_eq!(report(), afresh());

    let long_ago = std::time::SystemTime::UNIX_EPOCH;
    File::open(&checkpoint).unwrap().set_modified(long_ago).unwrap();
    sandbox.claude("other").send("SessionStart", json!({}));
    assert!(!checkpoint.exists());
    report();
    sandbox.ok(&["clear", "--yes"]);
    assert!(!checkpoint.exists());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = with_logs(&["long"]);
    for args in [&["report"][..], &["report", "--json"], &["list"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
fn watch_and_pane_say_what_they_need() {
    let sandbox = Sandbox::new();
    assert!(sandbox.fails(1, &["watch"]).starts_with("error: stdout is not a terminal"));
    assert!(sandbox.fails(1, &["pane"]).contains("hint: run skill-audit watch"));
}
