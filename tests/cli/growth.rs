//! A store after long use: the index of its logs, and what is swept from `state/`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Sandbox, eventually, text};

const DAY: Duration = Duration::from_hours(24);

fn edit(cwd: &Path, repo: &Path) -> String {
    let (ts, path) = ("2026-01-01T00:00:00Z", repo.join("a.rs"));
    let event = json!({"ts": ts, "kind": "file", "tool": "Edit", "path": path, "cwd": cwd, "worktree": repo, "repo": repo, "branch": "main"});
    format!("{event}\n")
}

fn set_age(file: &Path, age: Duration) {
    File::open(file).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

/// A store with enough logs of another project to get an index. `other0` is the newest.
fn crowded() -> Sandbox {
    let sandbox = Sandbox::new();
    for edited in ["a.rs", "b.rs", "c.rs"] {
        sandbox.write(edited, "");
    }
    let other = sandbox.home.join("proj-other");
    for n in 0..100 {
        set_age(
            &sandbox.write(sandbox.log(&format!("other{n}")), edit(&other, &other)),
            DAY * (n + 1),
        );
    }
    sandbox
}

fn chosen(sandbox: &Sandbox) -> Value {
    sandbox.json(&["segment", "--json"])["session"].clone()
}

fn on_branch(sandbox: &Sandbox) -> String {
    let report = sandbox.json(&["report", "--branch", "--json"]);
    let mut ids: Vec<_> = report["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["session"].as_str().unwrap())
        .collect();
    ids.sort_unstable();
    ids.join(" ")
}

/// Uses the index until it has no reason left to check every log.
fn settle(sandbox: &Sandbox) {
    let index = sandbox.logs.join("state/index/1.sqlite");
    let unchanged = || {
        let before = fs::read(&index).ok();
        on_branch(sandbox);
        before.is_some() && before == fs::read(&index).ok()
    };
    eventually(unchanged, |&unchanged| unchanged);
}

fn files(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn is_stored(sandbox: &Sandbox, words: &str) -> bool {
    let has = |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(words);
    files(&sandbox.logs).iter().any(has)
}

#[test]
fn the_index_follows_logs_whoever_writes_them() {
    let sandbox = crowded();
    let (here, other) = (&sandbox.project, &sandbox.home.join("proj-other"));
    settle(&sandbox);
    assert_eq!((chosen(&sandbox), on_branch(&sandbox)), (Value::Null, String::new()));

    // Copied in with its old time, and started in a folder of the project.
    set_age(&sandbox.write(sandbox.log("copied"), edit(&here.join("src"), here)), DAY * 400);
    assert_eq!((chosen(&sandbox), on_branch(&sandbox)), (json!("copied"), "copied".into()));

    // An old session of another project is resumed, edits this one, and ends.
    settle(&sandbox);
    let mut resumed = sandbox.claude("other90");
    resumed.base["cwd"] = text(other).into();
    resumed.edit("b.rs");
    resumed.send("SessionEnd", json!({}));
    assert_eq!((chosen(&sandbox), on_branch(&sandbox)), (json!("copied"), "copied other90".into()));

    // Version 0.2 marks a session as live, but not its log as changed.
    sandbox.write(sandbox.logs.join("state/live/other80"), "");
    sandbox.write(sandbox.log("other80"), edit(other, other) + &edit(other, here));
    assert_eq!(on_branch(&sandbox), "copied other80 other90");

    fs::remove_file(sandbox.log("copied")).unwrap();
    assert_eq!((chosen(&sandbox), on_branch(&sandbox)), (Value::Null, "other80 other90".into()));
}

#[test]
fn questions_about_one_project_read_no_log_of_another() {
    let sandbox = crowded();
    sandbox.claude("mine").edit("a.rs");
    sandbox.claude("mine").send("SessionEnd", json!({}));
    settle(&sandbox);
    // A session with no event must not cost the index.
    sandbox.claude("empty").send("SessionStart", json!({}));
    sandbox.claude("empty").send("SessionEnd", json!({}));
    // Whoever reads this log, or only looks at its time, takes it for this project's newest.
    sandbox.write(sandbox.log("other70"), edit(&sandbox.project, &sandbox.project));
    assert_eq!((chosen(&sandbox), on_branch(&sandbox)), (json!("mine"), "mine".into()));
    let board = sandbox.ok(&["frame", "--width", "60", "--input", r#"{"key":"s"}"#]);
    assert!(board.contains("other28") && !board.contains("other70"), "{board}");

    // Nor must a new session.
    sandbox.claude("next").edit("b.rs");
    assert_eq!((chosen(&sandbox), on_branch(&sandbox)), (json!("next"), "mine next".into()));

    // A log from anywhere else has all the others checked, also if a hook comes in between.
    sandbox.write(sandbox.log("new"), "");
    sandbox.claude("last").edit("c.rs");
    assert_eq!(on_branch(&sandbox), "last mine next other70");
}

#[test]
fn an_index_that_is_missing_damaged_or_impossible_changes_no_answer() {
    let sandbox = crowded();
    let nested = sandbox.project.join("vendor");
    sandbox.git(&["init", "-q", text(&nested)]);
    set_age(
        &sandbox.write(sandbox.log("mine"), edit(&sandbox.project, &sandbox.project)),
        DAY * 400,
    );
    sandbox.write(sandbox.log("nested"), edit(&nested, &nested));
    let (folder, index) =
        (sandbox.logs.join("state/index"), sandbox.logs.join("state/index/1.sqlite"));
    let troubles: [&dyn Fn(); 3] = [
        &|| fs::remove_dir_all(sandbox.logs.join("state")).unwrap(),
        &|| fs::write(&index, "no database".repeat(100)).unwrap(),
        &|| fs::remove_dir_all(&folder).and_then(|()| fs::write(&folder, "")).unwrap(),
    ];
    for trouble in troubles {
        settle(&sandbox);
        assert_eq!(index.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        trouble();
        assert_eq!((chosen(&sandbox), on_branch(&sandbox)), (json!("mine"), "mine".into()));
    }
}

/// Prompts a session whose host is then killed, before any event.
fn prompt_and_kill(sandbox: &mut Sandbox, prompt: &str) {
    let mut host = sandbox.program("cat").stdin(Stdio::piped()).spawn().unwrap();
    sandbox.set("CLAUDE_PID", &host.id().to_string());
    sandbox.claude("killed").prompt(prompt);
    sandbox.claude("next").send("SessionStart", json!({}));
    assert!(is_stored(sandbox, prompt));
    host.kill().and(host.wait()).unwrap();
}

#[test]
fn the_prompt_of_a_killed_session_goes_when_the_next_one_starts() {
    let mut sandbox = Sandbox::new();
    prompt_and_kill(&mut sandbox, "plan the merger");
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    sandbox.claude("next").send("SessionStart", json!({}));
    assert!(!is_stored(&sandbox, "merger"));
}

#[test]
fn clear_leaves_no_prompt_and_no_folder_name_anywhere() {
    let mut sandbox = crowded();
    settle(&sandbox);
    prompt_and_kill(&mut sandbox, "plan the merger");
    for session in ["logged", "deleted-by-hand", "unmarked"] {
        let mut claude = sandbox.claude(session);
        claude.prompt("announce the merger");
        (session != "unmarked").then(|| claude.edit("a.rs"));
    }
    fs::remove_file(sandbox.log("deleted-by-hand")).unwrap();
    sandbox.write(sandbox.logs.join("state/checkpoints/long-gone"), "about the merger");
    // As version 0.2 left a killed session.
    fs::remove_file(sandbox.logs.join("state/live/unmarked")).unwrap();
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    sandbox.claude("running").prompt("still at work");

    assert!(sandbox.ok(&["clear", "--yes"]).ends_with("101 sessions; kept 1 live session.\n"));
    assert!(!is_stored(&sandbox, "merger") && !is_stored(&sandbox, "proj-other"));
    assert!(is_stored(&sandbox, "still at work"));
}

#[test]
fn only_running_and_recent_sessions_keep_their_state() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        ".skill-audit.toml",
        "[[rule]]\npaths = ['db/**']\nskills = ['sql']\nenforce = true",
    );
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    let state = |session: &str| sandbox.logs.join(format!("state/sessions/{session}.json"));
    for (session, days) in [("old", 8), ("recent", 6), ("running", 8)] {
        sandbox.claude(session).skill("sql");
        (session != "running").then(|| sandbox.claude(session).send("SessionEnd", json!({})));
        [state(session), sandbox.log(session)].iter().for_each(|file| set_age(file, DAY * days));
    }
    set_age(&sandbox.write(state("no-log"), "{}"), DAY * 2);
    sandbox.claude("new").send("SessionStart", json!({}));
    let kept = ["old", "recent", "running", "no-log"].map(|session| state(session).exists());
    assert_eq!(kept, [false, true, true, false]);

    // Resumed, it still has its skill.
    assert_eq!(sandbox.claude("old").edit("db/1.sql"), "");
    assert!(sandbox.claude("new").edit("db/1.sql").contains("deny"));
}
