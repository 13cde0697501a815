//! Prompts, subagents, commands, steps and diffs in the pane, the report and the status line.

use std::path::Path;

use serde_json::{Value, json};

use super::{Embedder, in_pane};
use crate::support::{Sandbox, merged, snapshot, succeeded, text};

const DEMO: &str = "f3a91c2e-demo";

/// Writes a log of these events, a minute apart unless they have a time.
fn record(sandbox: &Sandbox, session: &str, events: impl IntoIterator<Item = Value>) {
    let line = |(minute, event): (usize, Value)| {
        let shared = json!({
            "ts": format!("2026-07-10T14:{minute:02}:00Z"), "turn_id": "1", "host": "claude",
            "cwd": sandbox.project, "branch": "feat/tax",
        });
        let mut line = merged(shared, event.clone());
        if let Some(path) = event["path"].as_str() {
            line["path"] = json!(sandbox.project.join(path));
        }
        format!("{line}\n")
    };
    sandbox
        .write(sandbox.log(session), events.into_iter().enumerate().map(line).collect::<String>());
}

fn edit(path: &str) -> Value {
    json!({"kind": "file", "tool": "Edit", "path": path, "id": path})
}

fn tests(result: &str) -> Value {
    json!({"kind": "command", "command": "test", "label": "pytest", "result": result})
}

fn with(mut event: Value, key: &str, value: impl Into<Value>) -> Value {
    event[key] = value.into();
    event
}

fn frame(sandbox: &Sandbox) -> String {
    sandbox.ok(&["frame", "--width", "40"])
}

/// The session that `demo` plays, with its files and transcripts.
fn demo() -> Sandbox {
    let (mut sandbox, demo) =
        (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src/pane/demo"));
    succeeded(
        sandbox.program("cp").arg("-R").arg(demo.join("home/shop/.")).arg(".").output().unwrap(),
    );
    sandbox.set("CC_PROJECTS_DIR", text(&demo.join("home/transcripts")));
    sandbox.write(".skill-audit.toml", sandbox.read(demo.join("rules.toml")));
    let log = sandbox.read(demo.join("log.ndjson"));
    record(&sandbox, DEMO, log.lines().map(|line| serde_json::from_str(line).unwrap()));
    sandbox
}

/// What the pager gets after these keys.
fn paged(sandbox: &Sandbox, keys: &str) -> String {
    let mut pane = Embedder::new(sandbox, 40, 30);
    pane.keys(keys);
    let argv: Vec<String> =
        serde_json::from_value(pane.frame["effects"][0]["argv"].take()).unwrap();
    let mut open = sandbox.program(&argv[0]);
    succeeded(open.args(&argv[1..]).env("GIT_PAGER", "cat").env("NO_COLOR", "1").output().unwrap())
}

#[test]
fn the_demo_is_pinned_in_every_view() {
    let mut sandbox = demo();
    let pin = |name: &str, shown: String| {
        snapshot(&format!("{name}.txt"), &shown.replace(text(&sandbox.home), "/home/dev"));
    };
    pin("report/demo", sandbox.ok(&["report"]));
    pin("status/demo", sandbox.ok(&["status"]));
    let views = [
        ("flagged", "f"),
        ("filter", "/ t o t a l s"),
        ("files", "v"),
        ("project steps", "p"),
        ("skill", "g i"),
        ("prompt", "g j j j j i"),
        ("subagent", "n h i"),
        ("flag", "n i"),
        ("command", "/ p y t e s t enter g j j j i"),
        ("edit", "/ s r c / t o enter i"),
        ("folded prompt", "g j j j j enter"),
    ];
    let shown = views.map(|(name, keys)| {
        let rows = Embedder::new(&sandbox, 40, 26).keys(keys);
        format!(
            "# {name}\n{}",
            rows.lines().filter(|row| !row.is_empty()).collect::<Vec<_>>().join("\n")
        )
    });
    pin("pane/demo-views", shown.join("\n\n") + "\n");
    assert_eq!(sandbox.ok(&["segment"]), "✗4 · 2 files untested · ⚡4 ✎5 tdd\n");
    for icons in ["default", "ascii"] {
        sandbox.set("SKILL_AUDIT_ICONS", icons);
        let shown = ["28", "40", "80"].map(|width| sandbox.ok(&["frame", "--width", width]));
        snapshot(&format!("pane/demo-{icons}.txt"), &shown.join("\n"));
    }
}

#[test]
fn the_header_and_the_segment_say_where_the_tests_stand() {
    let sandbox = Sandbox::new();
    let mut events = vec![json!({"kind": "prompt"})];
    for (event, standing) in [
        (edit("a.py"), "1 file untested"),
        (edit("b.py"), "2 files untested"),
        (tests("unknown"), "test result unknown"),
        (with(tests("pass"), "partial", true), "partial test run passed"),
        (tests("fail"), "tests fail"),
        (json!({"kind": "stop", "why": "done"}), "tests fail"),
        (edit("test_a.py"), "1 file untested"),
        (tests("pass"), "tests pass"),
    ] {
        events.push(event);
        record(&sandbox, "s", events.clone());
        let (frame, segment) = (frame(&sandbox), sandbox.ok(&["segment"]));
        assert!(frame.lines().nth(2).unwrap().starts_with(&format!("  {standing}")), "{frame}");
        assert!(segment.contains(&format!("{standing} · ⚡0")), "{segment}");
        let is_flagged = (7..=8).contains(&events.len());
        assert_eq!(frame.contains("✗ ended with failing tests"), is_flagged, "{frame}");
        assert_eq!(segment.starts_with("✗1"), is_flagged, "{segment}");
    }
    // With no prompt text, a turn shows its time.
    snapshot("pane/test-runs.txt", &frame(&sandbox));
}

#[test]
fn refusals_are_flags_and_an_edit_is_one_flag() {
    let sandbox = Sandbox::new();
    let denied = |n| json!({"kind": "denied", "tool": "Edit", "path": format!("{n}.rs"), "reason": "needs tdd"});
    record(&sandbox, "s", (0..5).map(denied));
    assert!(frame(&sandbox).starts_with("▼ Skill audit  ·0 ✎0 ✗5\n"));
    assert_eq!(sandbox.ok(&["segment"]), "✗5 · ⚡0 ✎0\n");

    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['a.md']\nskills = ['tdd']");
    record(&sandbox, "s", [edit("a.md"), edit("b.md")]);
    assert_eq!(sandbox.ok(&["segment"]), "✗1 · ⚡0 ✎2\n");
    let shown = sandbox.ok(&["frame", "--json", "--width", "40"]);
    assert!(shown.contains("! no skill") && !shown.contains("\"warn\""), "{shown}");
}

#[test]
fn edits_of_one_file_share_a_row_only_within_a_turn() {
    let sandbox = Sandbox::new();
    let again = |id, turn| with(with(edit("a.rs"), "id", id), "turn_id", turn);
    for start in [vec![], vec![json!({"kind": "prompt"})]] {
        record(
            &sandbox,
            "s",
            start.into_iter().chain([again("x", "1"), again("y", "1"), again("z", "2")]),
        );
        let frame = frame(&sandbox);
        assert!(frame.contains("✎ a.rs ×2\n") && frame.ends_with("✎ a.rs\n"), "{frame}");
    }
}

#[test]
fn a_typed_command_that_only_calls_a_skill_is_one_row_with_it() {
    let sandbox = Sandbox::new();
    let skill = |name, source| json!({"kind": "skill", "name": name, "source": source});
    let events = [skill("brainstorm", "prompt"), skill("brainstorming", "tool"), edit("a.md")];
    record(&sandbox, "s", events.clone());
    assert_eq!(frame(&sandbox).lines().nth(2), Some("▼ brainstorming              /brainstorm"));
    // Scripts depend on the report of a log with no turns.
    assert!(sandbox.ok(&["report"]).contains("  ⚡ brainstorm\n  ⚡ brainstorming\n"));
    record(&sandbox, "s", [0, 2, 1].map(|index| events[index].clone()));
    assert!(frame(&sandbox).contains("▼ brainstorm  "));
}

#[test]
fn d_shows_the_edits_of_its_row_and_says_which_were_discarded() {
    let sandbox = demo();
    let files = |keys| -> Vec<String> {
        let diff = paged(&sandbox, keys);
        assert!(!diff.contains("Discarded") && !diff.contains("git's"), "{diff}");
        diff.lines().filter_map(|line| Some(line.strip_prefix("+++ b/")?.to_owned())).collect()
    };
    assert_eq!(files("g d"), ["docs/specs/tax.md"]);
    assert_eq!(files("g j j j j d"), ["tests/test_total.py", "src/total.py", "src/tax.py"]);
    assert_eq!(files("g j j j j j d"), ["tests/test_total.py", "src/total.py"]);

    sandbox.write("src/total.py", "def total(prices):\n    return sum(prices)\n");
    let diff = paged(&sandbox, "/ s r c / t o enter d");
    assert!(diff.starts_with("Discarded") && diff.contains("\n+def total(lines):\n"), "{diff}");

    let rewind =
        json!({"ts": "2026-07-10T15:00:00Z", "kind": "rewind", "turns": ["1"], "restored": true});
    sandbox.write(sandbox.log(DEMO), format!("{}{rewind}\n", sandbox.read(sandbox.log(DEMO))));
    assert!(paged(&sandbox, "g d").starts_with("Discarded: a rewind undid this edit.\n--- a/docs"));
}

#[test]
fn without_a_transcript_d_shows_gits_diff_as_text_and_no_earlier_commit() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rs", "old\n");
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "by somebody else"]);
    sandbox.write("a.rs", "\x1b]0;title\x07\tnew\r\n");
    sandbox.claude("s").edit("a.rs");
    let diff = paged(&sandbox, "d");
    assert!(diff.starts_with("The agent's transcript has no diff"), "{diff}");
    assert!(diff.ends_with("-old\n+\\x1b]0;title\\x07    new\n"), "{diff}");
    assert!(paged(&sandbox, "D").starts_with("diff --git a/a.rs"));
    assert!(Embedder::new(&sandbox, 60, 30).keys("i").contains("\n+\\x1b]0;title"));

    sandbox.git(&["checkout", "-q", "."]);
    for key in ["d", "D"] {
        assert_eq!(
            paged(&sandbox, key),
            "a.rs\nDiscarded: the file is as it was before the edit.\n"
        );
    }
}

#[test]
fn after_clear_a_row_leads_to_the_earlier_session_and_esc_comes_back() {
    let mut sandbox = Sandbox::new();
    in_pane(&mut sandbox, "%1", std::process::id());
    let mut old = sandbox.claude("old");
    old.prompt("add tax");
    old.edit("tax.rs");
    old.send("SessionEnd", json!({"reason": "clear"}));
    sandbox.claude("new").send("SessionStart", json!({"source": "clear"}));
    let mut pane = Embedder::new(&sandbox, 40, 10);
    pane.focus(json!({"pane": {"tmux": ["/socket,1", "%1"]}}));
    assert!(pane.keys("").contains("\n← earlier: add tax\n"));
    assert!(pane.keys("enter").contains("tax.rs"));
    assert!(pane.keys("esc").contains("← earlier"));
}

#[test]
fn just_after_install_the_pane_asks_for_an_agent() {
    let sandbox = Sandbox::new();
    assert!(frame(&sandbox).contains("No hook has fired yet"));
    sandbox.ok(&["install", "opencode"]);
    assert!(frame(&sandbox).contains("Start an agent here"));
}

#[test]
fn a_file_of_the_first_commit_is_not_called_discarded() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rs", "new\n");
    sandbox.claude("s").edit("a.rs");
    sandbox.git(&["add", "."]);
    assert!(paged(&sandbox, "D").ends_with("+new\n"));
}

#[test]
fn accepting_a_file_leaves_its_namesake_in_another_worktree_flagged() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['*.sql']\nskills = ['safe']");
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "rules"]);
    sandbox.git(&["worktree", "add", "-q", "../linked"]);
    let claude = sandbox.claude("s");
    claude.edit("1.sql");
    claude.edit("../linked/1.sql");
    Embedder::new(&sandbox, 60, 30).keys("v g a o k enter");
    assert_eq!(sandbox.events("s").iter().filter(|it| it["kind"] == "accept").count(), 1);
}
