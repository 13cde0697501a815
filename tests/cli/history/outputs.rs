//! `export` and `dashboard`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::transcript::{column, three_sessions};
use crate::support::{Sandbox, eventually, text};

#[test]
fn csv_has_the_trackers_columns_and_no_formula() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    claude.prompt("=HYPERLINK(\"x\"),\nmore");
    claude.call("Skill", json!({"skill": "@SUM(1)", "args": "+2"}), || json!({}));
    sandbox.ok(&["export", "--format", "csv", "-o", "out.csv"]);
    let csv = sandbox.read("out.csv");
    assert!(csv.starts_with("\u{feff}\"id\",\"timestamp\",\"sessionId\",\"skillName\","));
    let row = csv::Reader::from_reader(csv.as_bytes()).records().next().unwrap().unwrap();
    let cells: Vec<&str> = row.iter().skip(2).collect();
    let trigger = "'=HYPERLINK(\"x\"),\nmore";
    assert_eq!(
        cells,
        ["s", "'@SUM(1)", "'+2", "claude", trigger, "", text(&sandbox.project), "main"]
    );
    assert_eq!(
        sandbox.project.join("out.csv").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert!(
        sandbox.fails(1, &["export", "-o", text(&sandbox.log("s"))]).contains("a session's log")
    );
}

#[test]
fn ndjson_is_every_event_with_its_skill_and_no_prompt_unless_asked() {
    let mut sandbox = three_sessions();
    sandbox.set("USER", "ada");
    let export = |more: &[&str]| sandbox.ok(&[&["export", "--format", "ndjson"], more].concat());
    let rows =
        |lines: &str| -> Value { lines.lines().map(|l| l.parse::<Value>().unwrap()).collect() };
    let april = rows(&export(&["--session", "april"]));
    assert_eq!(
        column(&april, "skill"),
        json!([null, "pack:tdd", "pack:tdd", "pack:tdd", "pack:tdd"])
    );
    assert_eq!(column(&april, "outside"), json!([true, false, false, false, false]));
    let last = ["user", "repository", "session", "file", "follow_up"].map(|key| &april[4][key]);
    assert_eq!(json!(last), json!(["ada", "proj", "april", "src/auth.rs", true]));
    assert_eq!(export(&[]).lines().count(), 14);
    for prompt in ["token refresh", "提交", "fix the typo", "rename it"] {
        assert!(!export(&[]).contains(prompt) && export(&["--prompts"]).contains(prompt));
    }
}

#[test]
fn the_dashboard_is_opened_unless_told_not_to_and_goes_with_what_is_cleared() {
    let mut sandbox = three_sessions();
    sandbox.set("BROWSER", "sh -c 'cp \"$0\" opened'");
    sandbox.ok(&["dashboard", "--no-open", "-o", "page.html", "--host", "codex"]);
    assert!(!sandbox.read("page.html").contains("token refresh"));
    let page = sandbox.ok(&["dashboard"]);
    let opened = || std::fs::read_to_string(sandbox.project.join("opened")).unwrap_or_default();
    eventually(opened, |opened| opened.contains("token refresh"));
    sandbox.ok(&["clear", "--yes", "--session", "april"]);
    assert!(!std::path::Path::new(page.trim()).exists());
}
