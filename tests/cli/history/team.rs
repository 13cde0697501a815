//! Several people's exports, read with `--from`.

use serde_json::{Value, json};

use super::transcript::three_sessions;
use crate::support::Sandbox;

fn export(sandbox: &Sandbox, more: &[&str]) -> String {
    sandbox.ok(&[&["export", "--format", "ndjson"], more].concat())
}

/// What the dashboard holds of the sessions, but for who exported them and where.
fn page(sandbox: &Sandbox, more: &[&str]) -> Value {
    let mut data = sandbox.json(&[&["dashboard", "--json"], more].concat());
    for session in data["sessions"].as_array_mut().unwrap() {
        session
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["user", "project", "projects"].contains(&&**key));
    }
    json!([data["texts"], data["sessions"]])
}

/// A session that breaks a rule, commits untested code, and skips the test that `tdd` asks for.
fn careless() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['db/**']\nskills = ['migrate']\n");
    let mut agent = sandbox.claude("careless");
    agent.prompt("add the quokka tax");
    agent.call("Skill", json!({"skill": "tdd", "args": "quokka"}), || json!({}));
    agent.edit("db/tax.py");
    let made = json!({"stdout": "[main 1a2b3c4] Tax each quokka\n 1 file changed", "stderr": ""});
    agent.call("Bash", json!({"command": "git commit -m 'Tax each quokka'"}), || made);
    agent.send("Stop", json!({}));
    let ts = jiff::Timestamp::now();
    let title = json!({"ts": ts, "kind": "title", "title": "Quokka and quokka"});
    let subagent =
        json!({"ts": ts, "kind": "subagent", "agent": "a", "description": "ask a quokka"});
    let log = sandbox.log("careless");
    sandbox.write(&log, format!("{}{title}\n{subagent}\n", sandbox.read(&log)));
    sandbox
}

#[test]
fn a_commit_is_judged_by_the_tests_of_its_own_worktree() {
    let sandbox = Sandbox::new();
    let command = |kind, result, worktree| json!({"kind": "command", "command": kind, "result": result, "worktree": worktree});
    let events = [
        json!({"kind": "file", "path": "/app/a.py"}),
        command("commit", "fail", ""),
        command("commit", "pass", "/other"),
        command("commit", "pass", ""),
        command("test", "fail", ""),
        command("commit", "pass", "/other"),
        command("commit", "pass", ""),
        command("test", "pass", ""),
        command("commit", "pass", ""),
    ];
    let lines = (0..).zip(events).map(|(second, mut event)| {
        (event["ts"], event["cwd"]) =
            (json!(format!("2026-04-10T09:00:0{second}Z")), json!("/app"));
        format!("{event}\n")
    });
    sandbox.write(sandbox.log("s"), lines.collect::<String>());
    let exported = export(&sandbox, &[]);
    let rows = exported.lines().map(|row| row.parse::<Value>().unwrap());
    let tests = rows.filter(|row| row["command"] == "commit").map(|row| row["tests"].clone());
    assert_eq!(tests.collect::<Value>(), json!([null, "none", "stale", "unknown", "fail", "pass"]));
}

#[test]
fn an_export_has_commands_and_verdicts_and_they_hold_where_the_rules_are_not() {
    let sandbox = careless();
    let exported = export(&sandbox, &[]);
    assert!(!exported.contains("quokka"), "{exported}");
    let rows: Vec<Value> = exported.lines().map(|row| row.parse().unwrap()).collect();
    assert_eq!(rows[1]["broken_rules"], json!([{"skills": ["migrate"], "needs": "migrate"}]));
    let commit = ["command", "result", "commit", "tests"].map(|key| &rows[2][key]);
    assert_eq!(commit, ["commit", "pass", "1a2b3c4", "stale"]);
    assert_eq!(rows[3]["broken_steps"][0]["skill"], "tdd");

    let (here, elsewhere) = (page(&sandbox, &[]), Sandbox::new());
    elsewhere.write("all", export(&sandbox, &["--prompts"]));
    elsewhere.write("plain", exported);
    drop(sandbox);
    assert_eq!(page(&elsewhere, &["--from", "all"])[0], here[0]);
    assert!(here.to_string().contains("ask a quokka"));
    assert!(!page(&elsewhere, &["--from", "plain"]).to_string().contains("quokka"));
}

#[test]
fn a_session_in_two_files_counts_once_with_its_latest_verdicts() {
    let sandbox = Sandbox::new();
    let mut agent = sandbox.claude("s");
    agent.prompt("add the tax");
    agent.skill("tdd");
    agent.edit("src/tax.py");
    sandbox.write("early", export(&sandbox, &["--prompts"]));
    agent.send("Stop", json!({}));
    sandbox.write("late", export(&sandbox, &[]));
    let whole = page(&sandbox, &[]);
    assert_eq!(page(&sandbox, &["--from", "early", "late", "late"]), whole);
    assert_eq!(page(&sandbox, &["--from", "late", "early"]), whole);
    assert_ne!(page(&sandbox, &["--from", "early"]), whole);
}

#[test]
fn an_export_gives_what_the_logs_give_under_each_filter_even_if_it_starts_within_a_run() {
    let sandbox = three_sessions();
    sandbox.write("all", export(&sandbox, &["--prompts"]));
    for filter in [
        ["--skill", "tdd"],
        ["--session", "apr"],
        ["--project", "proj"],
        ["--host", "codex"],
        ["--since", "2026-04-10T14:00:09"],
        ["--before", "2026-04-10T14:00:09"],
    ] {
        let own = page(&sandbox, &filter);
        assert_ne!(own[1], json!([]));
        assert_eq!(page(&sandbox, &[&["--from", "all"], &filter[..]].concat()), own, "{filter:?}");
        sandbox.write("part", export(&sandbox, &[&["--prompts"], &filter[..]].concat()));
        let work = |page: &Value| {
            let events = page[1].as_array().unwrap().iter().flat_map(|it| it["rows"].as_array());
            let text = |index: &Value| &page[0][index.as_u64().unwrap() as usize];
            // Each row's role, skill and details, such as `follow-up`.
            let rows = events.flatten().filter(|row| row[2] != 0);
            Vec::from_iter(rows.map(|row| json!([row[1], text(&row[2]), text(&row[9])])))
        };
        assert_eq!(work(&page(&sandbox, &["--from", "part"])), work(&own), "{filter:?}");
    }
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one_and_a_bad_one_is_named_with_its_line() {
    let sandbox = careless();
    let clean = export(&sandbox, &[]);
    sandbox.write("clean", &clean);
    sandbox.write("windows", format!("\u{feff}{}", clean.replace('\n', "\r\n \r\n")));
    sandbox.write("empty", "");
    assert_eq!(
        page(&sandbox, &["--from", "windows", "empty"]),
        page(&sandbox, &["--from", "clean"])
    );
    let utf16 = format!("\u{feff}{clean}");
    sandbox.write("utf16", Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(page(&sandbox, &["--from", "utf16"]), page(&sandbox, &["--from", "clean"]));
    sandbox.write("latin1", b"{\"user\":\"ren\xe9\"}");
    assert!(sandbox.fails(1, &["skills", "--from", "latin1"]).contains("latin1 is not UTF-8"));
    let not_one = "line 1 is not a row of an NDJSON export";
    for (content, fault) in [
        (clean[..clean.len() - 9].to_owned(), "line 4 is damaged"),
        (clean.replace("\"seq\":2", "\"seq\":\"2\""), "line 2 is damaged"),
        (clean.replace("\"log\":\"[", "\"log\":\""), "is damaged"),
        (clean.replace("\"log\"", "\"other\""), "line 1 is from an older version"),
        (sandbox.ok(&["export"]), not_one),
        (sandbox.ok(&["export", "--format", "csv"]), not_one),
        (sandbox.read(sandbox.log("careless")), not_one),
    ] {
        sandbox.write("bad", content);
        let said = sandbox.fails(1, &["dashboard", "--no-open", "--from", "clean", "bad"]);
        assert!(said.contains("bad: line ") && said.contains(fault), "{said}");
    }
    assert!(sandbox.fails(1, &["dashboard", "--from", "gone"]).contains("cannot read gone"));
}

#[test]
fn the_report_on_a_skill_is_the_same_from_exports() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    crate::support::planted::plant(&sandbox);
    // The weeks overlap, as those of a weekly export do.
    elsewhere.write("early", export(&sandbox, &["--prompts", "--before", "2026-03-15T09:00:25"]));
    elsewhere.write("late", export(&sandbox, &["--prompts", "--since", "2026-03-10T09:00:25"]));
    let own = sandbox.json(&["skills", "migrate", "--json"]);
    let pooled = elsewhere.json(&["skills", "migrate", "--json", "--from", "late", "early"]);
    for figure in ["runs", "typed", "prompts", "steps", "lost", "cut", "missingInSubagents"] {
        assert_eq!(pooled["total"][figure], own["total"][figure], "{figure}");
    }
    assert_eq!(pooled["versions"][1]["steps"], own["versions"][1]["steps"]);
}
