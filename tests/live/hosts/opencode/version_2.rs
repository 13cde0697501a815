//! What only opencode 2 has: its tools, its background service, and the upgrade to it.

use std::process::Stdio;

use serde_json::{Value, json};

use super::context::{change, of_kind};
use crate::evidence::{RUN_TESTS, SUITE, WRONG};
use crate::hosts::{outlives_the_binary, traces};
use crate::rig::*;
use crate::support::{BIN, eventually, succeeded};

const HOST: Host = Host::Opencode2;

fn installed() -> Rig {
    let rig = Rig::on(HOST);
    rig.require_skill("tdd");
    rig.ok(&["install", "opencode"]);
    rig
}

fn resume(rig: &Rig, session: &str, prompt: &str, flags: &[&str]) {
    succeeded(
        rig.headless(HOST, prompt).args(["--session", session]).args(flags).output().unwrap(),
    );
}

/// Stops the background service that the interface has started, also if the test fails.
struct Service<'r>(&'r Rig);

impl Drop for Service<'_> {
    fn drop(&mut self) {
        let _ = self.0.program("opencode").args(["service", "stop"]).output();
    }
}

#[test]
fn it_outlives_the_binary() {
    outlives_the_binary(HOST);
}

#[test]
fn a_subagent_a_fork_and_a_compaction_give_true_verdicts_live_and_in_a_scan() {
    let rig = installed();
    rig.write("old.txt", "old\n");
    rig.write("test_cart.py", SUITE);
    rig.write("cart.py", WRONG);
    rig.write(".agents/skills/bump/SKILL.md", "---\nname: cut-version\n---\nBump.\n");
    let in_background = tool("shell", json!({"command": RUN_TESTS, "background": true}));
    let moves = patch("*** Update File: old.txt\n*** Move to: new.txt\n@@\n-old\n+new\n");
    rig.script("FIRST", [skill("bump"), in_background, subagent("HELP"), moves, skill("tdd")]);
    rig.script("HELP", [shell(&format!("{BIN} report")), shell("touch src.txt")]);
    succeeded(rig.headless(HOST, "FIRST").args(["--model", "mock/gpt-5"]).output().unwrap());
    let session = rig.session();
    assert_eq!(rig.story(&session), ["cut-version(tool): src.txt$ old.txt new.txt", "tdd(tool):"]);
    assert!(rig.model_saw(&format!("Skill audit — {}", &session[session.len() - 8..])));
    let tests = of_kind(&rig, &session, "command").into_iter().find(|it| it["failed"] == 1);
    assert_eq!(tests.unwrap()["result"], "fail");

    rig.script("FORKED", [change("forked")]);
    resume(&rig, &session, "FORKED", &["--fork", "--model", "mock/coder"]);
    assert_eq!(rig.true_verdicts(&rig.session(), "tdd"), ["src/forked.rs kept"]);
    assert_eq!(of_kind(&rig, &rig.session(), "fork")[0]["from"], session);

    rig.script("SECOND", [change("before"), fill_context(), change("compacted")]);
    rig.script("SECOND", [skill("tdd"), change("reloaded")]);
    // The request for a summary has only the first turn.
    rig.script("FIRST", [say("## Objective\nGo on.")]);
    resume(&rig, &session, "SECOND", &["--model", "mock/coder"]);
    let verdicts = ["src/before.rs kept", "src/compacted.rs broken", "src/reloaded.rs kept"];
    assert_eq!(rig.true_verdicts(&session, "tdd"), verdicts);
    assert!(rig.model_saw("the compaction dropped tdd from your context"));
    rig.write(".agents/skills/nameless/SKILL.md", "---\ndisable-model-invocation: true\n---\n");
    let skills = rig.ok(&["skills", "nameless", "--host", "opencode", "--json"]);
    assert!(skills.contains("userOnly") && !skills.contains("rejected"), "{skills}");
    let counts = || ["prompt", "stop", "command"].map(|kind| of_kind(&rig, &session, kind).len());
    let hooked = counts();
    rig.assert_scan_agrees();
    assert_eq!(counts(), hooked);
}

#[test]
fn the_guard_refuses_and_knows_every_tool() {
    let rig = installed();
    let lister = r#"export default { id: "lister", setup: (it) => void it.session.hook("prompt", async () =>
        void await Bun.write(process.env.HOME + "/tools", (await it.tool.list()).map(({ id }) => id).join(" "))) }"#;
    rig.write("../.config/opencode/plugins/lister.ts", lister);
    let config = json!({"mcp": {"files": {"type": "remote", "url": mcp::start()}}});
    rig.write("opencode.json", config.to_string());
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    let script =
        tool("execute", json!({"code": "await tools.opencode.worktree_create({name: 'x'})"}));
    let turns_off = write("opencode.json", r#"{"plugins": ["-skill-audit"]}"#);
    rig.script(
        "GO",
        [shell("git commit --allow-empty -m x"), script, turns_off, write("a.txt", "")],
    );
    rig.run(HOST, "GO");
    assert!(rig.model_saw("requires git.commit") && rig.model_saw("tool.opencode_worktree_create"));
    assert_eq!(rig.read("opencode.json"), config.to_string());
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);

    // These act outside the project's files, so each needs a scope of its own, as an MCP tool does.
    let scoped = ["files_", "browser_", "opencode_worktree_create", "opencode_worktree_remove"];
    let mut tools = rig.offered_tools();
    tools.extend(rig.read("../tools").split(' ').map(String::from));
    tools.retain(|tool| !scoped.iter().any(|start| tool.starts_with(start)));
    super::setup::assert_classified(&rig, tools);
}

#[test]
fn an_upgrade_keeps_recording_a_session_and_a_scan_reads_each_message_once() {
    let mut rig = Rig::new();
    rig.require_skill("tdd");
    rig.ok(&["install", "opencode"]);
    rig.script("OLD", [change("old")]);
    rig.run(Host::Opencode, "/tdd OLD");
    let session = rig.session();

    rig.configure(HOST);
    rig.script("NEW", [change("new")]);
    resume(&rig, &session, "NEW", &[]);
    assert_eq!(rig.true_verdicts(&session, "tdd"), ["src/new.rs kept", "src/old.rs kept"]);
    rig.assert_scan_agrees();
    assert_eq!(["prompt", "stop"].map(|kind| of_kind(&rig, &session, kind).len()), [2, 2]);
    assert!(rig.ok(&["doctor"]).contains("No problem found"));
    rig.ok(&["uninstall"]);
    assert_eq!(traces(&rig), "");
}

#[test]
fn the_interface_has_the_sidebar_and_tells_the_services_session_its_pane() {
    let rig = installed();
    let _service = Service(&rig);
    rig.write("opencode.json", json!({"permission": {"bash": "ask"}}).to_string());
    let inline = "Made: !`git commit --allow-empty -m x`. Said: !`echo hel''lo`";
    rig.write(".opencode/commands/ship.md", inline);
    let tmux = rig.tui(HOST, 150, 50);
    let is = |state: &str| {
        let list = || rig.json(&["list", "--json"])[0].take();
        eventually(list, |session| session["state"] == state);
    };

    rig.script("ONE", [write("first.txt", ""), shell("touch asked.txt")]);
    submit(&tmux, "%0", "ONE");
    tmux.sees("%0", "▼ Skill audit  ·0 ✎1");
    is("waiting");
    tmux.sees("%0", "Allow once");
    tmux.keys("%0", &["Enter"]);
    tmux.sees("%0", "$ asked.txt");
    is("done");
    crate::hosts::assert_runs_in_first_pane(&rig, &tmux);

    rig.script("TWO", [change("undone")]);
    tmux.types("%0", "@tdd");
    tmux.sees("%0", "Use for tdd");
    tmux.keys("%0", &["Tab"]);
    submit(&tmux, "%0", "TWO");
    tmux.sees("%0", "▼ Skill audit  ·1 ✎3");
    is("done");
    tmux.loses("%0", "esc interrupt");
    tmux.keys("%0", &["C-x", "u"]);
    tmux.sees("%0", "reverted");
    tmux.keys("%0", &["C-e", "C-u"]);
    rig.script("THREE", [change("rewound")]);
    submit(&tmux, "%0", "THREE");
    tmux.sees("%0", "✎ src/rewound.rs");
    is("done");
    let session = rig.session();
    assert_eq!(rig.true_verdicts(&session, "tdd"), ["src/rewound.rs broken"]);

    let asked = rig.requests().len();
    submit(&tmux, "%0", "/skill-audit ");
    tmux.sees("%0", "1 skill runs");
    assert_eq!(rig.requests().len(), asked);

    rig.ok(&["guard", "grant", "--scopes", "code.edit"]);
    submit(&tmux, "%0", "/ship ");
    tmux.sees("%0", "✗ denied");
    is("done");
    assert!(rig.model_saw("Made: SCOPE DENIED") && rig.model_saw("Said: hello"));

    rig.write(".skill-audit.toml", "[[rule]]\nenforce = true\nnonsense");
    rig.script("FOUR", [write("last.txt", ""), http_error(400, "no")]);
    submit(&tmux, "%0", "FOUR");
    tmux.sees("%0", "skill-audit:");
    is("error");
    rig.ok(&["uninstall"]);
    assert_eq!(traces(&rig), "");
}

#[test]
fn a_hand_off_reports_its_work_and_killing_it_stops_the_work() {
    let rig = installed();
    rig.write("a.txt", "one\n");
    rig.write("opencode.json", json!({"permission": {"edit": {"asks.txt": "ask"}}}).to_string());
    let asks = write("asks.txt", "x");
    rig.script("TASK", [edit("a.txt", "one", "two"), shell("exit 3"), subagent("PART"), asks]);
    rig.script("PART", [write("part.txt", "x\n")]);
    let said = rig.fails(1, &["handoff", "run", "TASK"]);
    let lines = [
        "[edit]     a.txt (+1 -1)\n[shell]    exit 3 (exit 3)\n[tool]     subagent Part\n",
        "[created]  part.txt +1 -0",
        "[used]     8750 tokens",
        "[failed]   opencode was refused permission for write",
    ];
    assert!(lines.iter().all(|line| said.contains(line)), "{said}");

    rig.script("SLOW", [shell("echo $$ $PPID > ../ids; sleep 600"), write("late.txt", "")]);
    let mut run = rig.command(&["handoff", "run", "SLOW"]).stdout(Stdio::null()).spawn().unwrap();
    let read = |file: &str| std::fs::read_to_string(rig.home.join(file)).unwrap_or_default();
    let ids = eventually(|| read("ids"), |ids| ids.ends_with('\n'));
    let asked = rig.requests().len();
    run.kill().and_then(|()| run.wait()).unwrap();
    let runs =
        eventually(|| read(".local/share/delegate-runs.jsonl"), |it| it.lines().count() == 2);
    let logged: Value = serde_json::from_str(runs.lines().last().unwrap()).unwrap();
    assert_eq!(logged["exit_code"], 137);
    // The command, and the server that ran it.
    assert!(ids.split_whitespace().all(|id| read(&format!("/proc/{id}/cmdline")).is_empty()));
    assert!(rig.requests().len() == asked && !rig.project.join("late.txt").exists());
}
