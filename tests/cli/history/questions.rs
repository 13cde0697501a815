//! `show`, `skills`, `stats` and `blame`, and the filters that they share.

use std::fs::{self, File};

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::transcript::{Transcript, column, scan, three_sessions};
use crate::support::{Sandbox, eventually, snapshot, text};

#[test]
fn the_views_as_text() {
    let mut sandbox = three_sessions();
    sandbox.write(".claude/skills/unused/SKILL.md", "---\ndescription: x\n---\n");
    sandbox.write(".claude/skills/commit/SKILL.md", "---\ndescription: x\n---\n");
    let mut pages = String::new();
    for width in ["80", "48"] {
        sandbox.set("COLUMNS", width);
        for command in ["show", "show --compact -n 3", "skills", "stats", "blame ."] {
            let args: Vec<&str> = command.split(' ').collect();
            pages += &format!("$ COLUMNS={width} skill-audit {command}\n{}\n", sandbox.ok(&args));
        }
    }
    snapshot("history.txt", &pages);
}

#[test]
fn logged_text_fits_every_width_and_stays_text() {
    let mut sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt(&"\x1b[2J漢字🤖\u{202e} ".repeat(20));
    claude.skill(&"\x1b]0;x\x07漢".repeat(9));
    claude.edit("文档/\x1b[1m.md");
    for width in [1, 7, 20, 39, 61, 100] {
        sandbox.set("COLUMNS", &width.to_string());
        for args in [&["show"][..], &["show", "--compact"], &["ls"], &["stats"], &["blame", "."]] {
            for line in sandbox.ok(args).lines() {
                assert!(
                    line.width() <= width && !line.contains(char::is_control),
                    "{width}: {line}"
                );
            }
        }
    }
}

#[test]
fn every_filter_narrows_invocations_and_edits_alike() {
    let mut sandbox = three_sessions();
    let totals = |sandbox: &Sandbox, filters: &str| {
        let ask = |command: &str| {
            sandbox
                .json(&format!("{command} --json {filters}").split_whitespace().collect::<Vec<_>>())
        };
        let totals = ask("stats")["totals"].clone();
        assert_eq!(totals["invocations"], ask("show").as_array().unwrap().len(), "{filters}");
        ["invocations", "edits", "outside"].map(|key| totals[key].as_u64().unwrap())
    };
    for (filters, expected) in [
        ("", [5, 8, 1]),
        ("--skill pack:tdd --host claude", [2, 4, 0]),
        ("--skill commit", [1, 0, 0]),
        ("--session apr", [1, 4, 1]),
        ("--project .", [3, 5, 1]),
        ("--project /home/dev/proj", [2, 3, 0]),
        ("--project proj", [5, 8, 1]),
        ("--project nosuch", [0, 0, 0]),
        ("--host codex", [2, 3, 0]),
        ("--since 2026-04-10 --before 2026-04-10", [1, 4, 1]),
        ("--since 2026-05-03", [0, 0, 0]),
        ("--since 7d", [0, 0, 0]),
    ] {
        assert_eq!(totals(&sandbox, filters), expected, "{filters}");
    }
    sandbox.set("TZ", "CET-1");
    assert_eq!(totals(&sandbox, "--since 2026-05-03"), [2, 1, 0]);
    assert_eq!(sandbox.json(&["stats", "--json"])["days"][2]["date"], "2026-05-03");
    assert!(sandbox.fails(1, &["show", "--since", "soon"]).contains("is not a date"));
    assert!(sandbox.fails(1, &["show", "--session", "x"]).contains("no session matches"));
    assert!(sandbox.fails(1, &["ls", "--since", "1d", "--before", "7d"]).contains("later than"));
}

#[test]
fn skills_has_the_trackers_fields_and_lists_what_never_fired() {
    let sandbox = three_sessions();
    sandbox.write("../.claude/skills/unused/SKILL.md", "---\ndescription: x\n---\n");
    assert_eq!(
        sandbox.json(&["list-skills", "--json", "--host", "claude"]),
        json!([
            {"name": "pack:tdd", "total": 2, "auto": 2, "byUser": 0, "lastUsed": "2026-05-02T23:30:05Z", "edits": 4, "files": 2},
            {"name": "commit", "total": 1, "auto": 0, "byUser": 1, "lastUsed": "2026-05-02T23:30:01Z", "edits": 0, "files": 0},
            {"name": "unused", "total": 0, "auto": 0, "byUser": 0, "lastUsed": null, "edits": 0, "files": 0},
        ])
    );
}

#[test]
fn blame_covers_every_worktree_also_those_that_are_gone() {
    let sandbox = Sandbox::new();
    sandbox.git(&["commit", "--allow-empty", "-m", "first"]);
    for (session, dir) in [("kept", "../kept"), ("removed", "../removed")] {
        sandbox.git(&["worktree", "add", dir]);
        let mut claude = sandbox.claude(session);
        claude.base["cwd"] = json!(sandbox.project.join(dir));
        claude.prompt(session);
        claude.skill("tdd");
        claude.edit(format!("{dir}/src/a.rs"));
        claude.edit(format!("{dir}/src/a.rs.bak"));
        claude.edit("../elsewhere/src/a.rs");
    }
    sandbox.git(&["worktree", "remove", "../removed"]);
    let mut backfilled = Transcript::new(&sandbox, "backfilled", "2026-04-10T14:00:00Z");
    backfilled.cwd = sandbox.project.join(".claude/worktrees/old");
    backfilled.edit("src/a.rs").save();
    scan(&sandbox, &[]);
    for path in ["src/a.rs", "../kept/src/a.rs"] {
        let runs = sandbox.json(&["blame", path, "--json"]);
        assert_eq!(column(&runs, "session"), json!(["removed", "kept", "backfilled"]));
        assert_eq!(column(&runs, "trigger"), json!(["removed", "kept", null]));
        assert_eq!(column(&runs[0]["edits"], "file"), json!(["src/a.rs"]));
    }
    assert_eq!(sandbox.json(&["blame", "src/", "--json"])[0]["edits"].as_array().unwrap().len(), 2);
    assert_eq!(
        sandbox.json(&["stats", "--json", "--project", text(&sandbox.project)])["sessions"],
        3
    );
    assert!(sandbox.ok(&["blame", "sr"]).starts_with("No changes of sr are recorded."));
}

#[test]
fn blame_names_the_prompt_of_each_turn_which_the_log_holds_once() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("no skill for this");
    claude.edit("first.rs");
    claude.edit("a.rs");
    claude.types("tdd", "it");
    claude.edit("a.rs");
    claude.prompt("a follow-up");
    claude.edit("a.rs");
    let runs = sandbox.json(&["blame", "a.rs", "--json"]);
    assert_eq!(column(&runs, "skill"), json!(["tdd", "tdd", null]));
    assert_eq!(column(&runs, "trigger"), json!(["a follow-up", "/tdd it", "no skill for this"]));
    assert_eq!(sandbox.read(sandbox.log("s")).matches("trigger").count(), 3);
}

#[test]
fn follow_prints_each_new_invocation_once() {
    let sandbox = Sandbox::new();
    let out = sandbox.home.join("out");
    let mut command = sandbox.command(&["show", "--follow", "--json"]);
    let mut follower = command.stdout(File::create(&out).unwrap()).spawn().unwrap();
    let mut claude = sandbox.claude("s");
    claude.types("first", "");
    eventually(|| sandbox.read(&out), |seen| seen.contains("first"));
    claude.skill("first");
    claude.edit("a.rs");
    sandbox.claude("other").skill("second");
    let seen =
        eventually(|| sandbox.read(&out), |seen| seen.contains("second") && seen.ends_with('\n'));
    follower.kill().unwrap();
    follower.wait().unwrap();
    let lines: Value =
        seen.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(column(&lines, "skillName"), json!(["first", "second"]));
}

#[test]
fn a_log_that_cannot_be_read_is_an_error_after_the_answer() {
    let sandbox = three_sessions();
    fs::create_dir(sandbox.log("broken")).unwrap();
    let said = sandbox.fails(1, &["show"]);
    assert!(said.starts_with("5 invocations") && said.contains("broken.ndjson"), "{said}");
}
