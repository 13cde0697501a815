//! Which sessions and tools a grant covers, failing closed, and the typed commands.

use std::fs;

use serde_json::{Value, json};

use super::{asks, asks_shell, assert_has, granted, reason};
use crate::support::{Sandbox, eventually, text};

#[test]
fn with_no_grant_nothing_is_refused_or_written() {
    let sandbox = Sandbox::new();
    assert_eq!(asks_shell(&sandbox.claude("s"), "git push; $X"), "");
    assert_eq!(sandbox.hook("claude", "{ not json"), "");
    assert!(!sandbox.home.join(".kanoniv").exists());
}

#[test]
fn a_refusal_names_the_remedy_and_reaches_both_logs() {
    let sandbox = granted("code.edit,test.run");
    let session = sandbox.claude("s");
    assert_eq!(asks_shell(&session, "API_TOKEN=hunter2 cargo  test\nls"), "");
    assert_eq!(
        asks_shell(&session, "git push origin main"),
        "SCOPE DENIED: requires git.push.proj.main. The grant holds code.edit, test.run. The user \
         can run `skill-audit guard scope 'code.edit,test.run,git.push.proj.main'` in a terminal. \
         Do not work around the grant."
    );
    let log = sandbox.read("../.kanoniv/audit.log");
    let rows: Vec<&str> = log.lines().map(|row| &row[65..]).collect();
    assert_eq!(
        rows[1..],
        [
            "tool:bash     cargo test; ls                            ok",
            "tool:bash     requires git.push.proj.main: git push     DENIED"
        ]
    );
    let denied = sandbox.events("s").pop().unwrap();
    assert_eq!([&denied["kind"], &denied["reason"]], ["denied", "requires git.push.proj.main"]);
}

#[test]
fn no_argument_or_here_document_of_a_command_is_stored() {
    let sandbox = granted("code.edit");
    let session = sandbox.claude("s");
    for (text, detail) in [
        ("cat > notes.txt <<'EOF'\nswordfish\nEOF", "cat"),
        ("mysql -pswordfish -e 'select swordfish'", "mysql"),
        ("echo swordfish | docker login -u swordfish --password-stdin", "echo; docker login"),
        ("A=swordfish npm run swordfish > swordfish", "npm run"),
        ("npm swordfish; ./tool status", "npm; tool"),
        ("npx --otp swordfish create-app", "?"),
        ("'user:swordfish@host' status", "?"),
        ("git commit -m swordfish", "requires git.commit.proj: git commit"),
        ("gh pr merge --body swordfish", "requires publish.merge: gh pr merge"),
        ("git swordfish", "git"),
        ("cat ~/.kanoniv/swordfish", "an agent may not read private keys: cat"),
        ("echo 'swordfish", "the command does not parse"),
    ] {
        asks_shell(&session, text);
        assert_eq!(sandbox.json(&["guard", "log", "--json"])[0]["detail"], detail, "{text}");
    }
    assert_has(asks_shell(&session, "cat ~/.kanoniv/swordfish"), "(~/.kanoniv/swordfish)");
    for file in [sandbox.home.join(".kanoniv/audit.log"), sandbox.log("s")] {
        assert!(!sandbox.read(&file).contains("swordfish"), "{}", sandbox.read(&file));
    }
}

#[test]
fn each_kind_of_tool_needs_its_scope() {
    let sandbox = granted("readonly,tool.mcp__db__query");
    let (session, home) = (sandbox.claude("s"), &sandbox.home);
    let file = |path: &str| json!({"file_path": home.join(path)});
    for (tool, input, refusal) in [
        ("Read", file("proj/a.rs"), None),
        ("Glob", json!({"path": home}), None),
        ("Skill", json!({"skill": "tdd"}), None),
        ("Agent", json!({}), None),
        ("AskUserQuestion", json!({}), None),
        ("Write", file(".claude/plans/p.md"), None),
        ("mcp__db__query", json!({}), None),
        ("mcp__db__drop", json!({}), Some("requires tool.mcp__db__drop")),
        ("Edit", file("proj/a.rs"), Some("requires code.edit")),
        ("NotebookEdit", json!({"notebook_path": "n.ipynb"}), Some("requires code.edit")),
        ("Read", file(".kanoniv/root.key"), Some("private keys")),
        ("Grep", json!({"path": home}), Some("private keys")),
        ("Write", file(".claude/plans/../settings.json"), Some("hook registration")),
        ("Write", file("proj/.skill-audit.toml"), Some("the rules")),
    ] {
        match (asks(&session.agent("sub"), tool, input), refusal) {
            (said, Some(refusal)) => assert_has(said, refusal),
            (said, None) => assert_eq!(said, "", "{tool}"),
        }
    }
}

#[test]
fn a_grant_follows_sessions_by_where_they_started() {
    let sandbox = granted("readonly");
    sandbox.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    sandbox.git(&["worktree", "add", "-q", "../wt"]);
    let from = |id: &str, dir: &str| {
        let mut session = sandbox.claude(id);
        session.base["cwd"] = json!(sandbox.home.join(dir));
        asks_shell(&session, "touch x")
    };
    assert_has(from("inside", "wt"), "requires code.edit");
    assert_eq!(from("outside", ""), "");
    fs::remove_file(sandbox.home.join("wt/.git")).unwrap();
    assert_has(from("inside", ""), "requires code.edit");
    assert_eq!(from("outside", "proj"), "");
    sandbox.ok(&["guard", "revoke"]);
    assert_eq!(from("inside", "proj"), "");
}

#[test]
fn an_expired_damaged_or_foreign_grant_allows_only_reading() {
    let sandbox = Sandbox::new();
    let only_reads = |status: &str, cause: &str| {
        eventually(|| sandbox.ok(&["guard", "status"]), |said| said.starts_with(status));
        assert_eq!(asks_shell(&sandbox.claude("s"), "git log"), "");
        assert_has(asks_shell(&sandbox.claude("s"), "cargo test"), cause);
    };
    sandbox.ok(&["guard", "grant", "--scopes", "dev", "--ttl", "0.01"]);
    only_reads("EXPIRED", "skill-audit guard ttl 4h");
    let file = fs::read_dir(sandbox.home.join(".kanoniv/grants")).unwrap().next().unwrap().unwrap();
    let foreign = granted("dev").ok(&["guard", "status", "--token"]);
    for (content, cause) in [("", "empty"), ("e30", "no chain"), (&*foreign, "your root key")] {
        fs::write(file.path(), content).unwrap();
        only_reads("INVALID", cause);
    }
}

#[test]
fn under_a_grant_what_cannot_be_judged_or_logged_is_denied() {
    let sandbox = granted("dev");
    let session = sandbox.claude("s");
    for host in ["claude", "codex", "opencode"] {
        assert_has(sandbox.hook(host, "{ not json"), "could not be judged");
    }
    assert_has(reason(&sandbox.hook("claude", "")), "could not be judged");
    assert_has(asks(&session, "Edit", json!({})), "names no file");
    for input in [json!({}), json!({"command": ["git", "push"]})] {
        assert_has(asks(&session, "Bash", input), "SCOPE DENIED");
    }
    assert_eq!(session.send("PostToolUse", json!({"tool_name": "Edit"})), "");

    let log = sandbox.home.join(".kanoniv/audit.log");
    fs::remove_file(&log).and_then(|()| fs::create_dir(&log)).unwrap();
    assert_has(asks_shell(&session, "touch x"), "cannot write");
    assert_eq!(asks_shell(&session, "ls"), "");
}

fn types(sandbox: &Sandbox, command: &str, args: &str) -> String {
    let reply = sandbox.claude("s").types(&format!("skill-audit:{command}"), args);
    let reply: Value = serde_json::from_str(&reply).unwrap();
    assert_eq!(reply["continue"], false);
    reply["stopReason"].as_str().unwrap().to_owned()
}

#[test]
fn typed_commands_are_answered_without_the_model() {
    let sandbox = Sandbox::new();
    assert_has(types(&sandbox, "delegate", ""), "/delegate readonly");
    assert_has(types(&sandbox, "status", ""), "NO TOKEN");
    assert_has(types(&sandbox, "scope", "dev"), "there is no grant");
    assert_has(types(&sandbox, "delegate", "code.edit test.run"), "join scopes with commas");
    let said = types(&sandbox, "delegate", "code.edit, test.run bot 2h");
    ["Agent:  bot", "code.edit, test.run", "2h left"]
        .iter()
        .for_each(|part| assert_has(&said, part));
    assert_has(types(&sandbox, "scope", "repo"), "git.push.proj.main");
    assert_has(types(&sandbox, "ttl", "30m"), "30m left");
    assert_eq!(types(&sandbox, "audit", "--agent bot 2").lines().count(), 2);
    assert_eq!(sandbox.events("s"), [Value::Null; 0]);
}

#[test]
fn only_a_person_can_type_a_change() {
    let mut sandbox = granted("readonly");
    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    assert_has(types(&sandbox, "scope", "dev"), "only a person");
    assert_eq!(sandbox.claude("s").skill("skill-audit:scope"), "");

    // A host that runs below the host of another session was started by that agent.
    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "1");
    sandbox.set("CLAUDE_PID", &std::os::unix::process::parent_id().to_string());
    sandbox.claude("outer").send("SessionStart", json!({}));
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    assert_has(types(&sandbox, "delegate", "dev"), "only a person");

    let status = sandbox.json(&["guard", "status", "--json"]);
    assert_eq!(status["scopes"], json!(["code.read", "test.run"]));
    assert_eq!(status["repo"], text(&sandbox.project));
}
