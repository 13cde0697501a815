//! Hand-offs to the real opencode, from a terminal and from the real Claude Code.

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::BIN;

#[test]
fn opencode_does_a_task_and_its_syntax_error_fails_the_run() {
    let rig = Rig::new();
    rig.write("a.txt", "one\ntwo\n");
    let steps = [
        read("a.txt"),
        edit("a.txt", "two", "TWO"),
        write("bad.py", "def (\n"),
        shell("echo {} > ok.json"),
    ];
    rig.script("TASK", steps.into_iter().chain([subagent("PART"), say("All done.")]));
    rig.script("PART", [write("part.txt", "x\n")]);
    let prompt = "TASK: it's \"quoted\",  $HOME `and`\ntwo lines";
    let said = rig.fails(1, &["handoff", "run", prompt]);
    let expected = "\
[handoff]  opencode's default model in ~/proj, 300 s at most
[read]     a.txt
[edit]     a.txt (+1 -1)
[write]    bad.py
[shell]    echo {} > ok.json
[tool]     task Part
[opencode] All done.
[syntax]   bad.py: line 1: invalid syntax
[syntax]   1 file ok
[modified] a.txt +1 -1
[created]  bad.py +1 -0
[created]  ok.json +1 -0
[created]  part.txt +1 -0
[diff]     4 files changed +4 -1
[used]     10000 tokens (8000 in, 320 out, 80 reasoning, 1600 cached), $0.03, 5 tool calls, ";
    assert!(said.starts_with(expected) && said.ends_with("[failed]   1 syntax error\n"), "{said}");
    assert!(rig.model_saw(prompt));
    assert_eq!(rig.requests().len(), 8);

    let line: Value =
        serde_json::from_str(&rig.read("../.local/share/delegate-runs.jsonl")).unwrap();
    let keys = ["exit_code", "files_changed", "syntax_errors", "tokens_total", "cost_usd"];
    assert_eq!(json!(keys.map(|key| &line[key])), json!([1, 4, 1, 10_000, 0.03048]));
}

#[test]
fn opencodes_own_permissions_apply_unless_all_are_approved() {
    let rig = Rig::new();
    let outside = rig.home.join("outside.txt");
    for marker in ["FIRST", "SECOND"] {
        rig.script(marker, [write(outside.to_str().unwrap(), "x")]);
    }
    let said = rig.fails(1, &["handoff", "run", "FIRST"]);
    assert!(said.contains("[failed]   opencode was refused permission for write"), "{said}");
    assert!(!outside.exists());
    rig.ok(&["handoff", "run", "--approve-all", "--model", "mock/coder", "SECOND"]);
    assert!(outside.exists());
}

#[test]
fn claude_code_hands_off_through_its_command_and_the_pane_shows_the_block() {
    let rig = Rig::new();
    rig.ok(&["install", "claude", "opencode", "--with", "handoff"]);
    let rule = "[[rule]]\npaths = [\"locked/**\"]\nskills = [\"tdd\"]\nenforce = true\n";
    rig.write(".skill-audit.toml", rule);
    rig.script("PLAN", [shell(&format!("{BIN} handoff run --model mock/coder - <<'P'\nCODE\nP"))]);
    let steps = [
        write("one.txt", "1\n"),
        write("locked/no.txt", "0\n"),
        until("../go"),
        shell("touch two.txt"),
    ];
    rig.script("CODE", steps);

    let tmux = rig.tui(Host::Claude, 130, 40);
    let mut open = rig.command(&["pane", "open"]);
    crate::support::succeeded(open.envs(tmux.env("%0")).output().unwrap());
    submit(&tmux, "%0", "/opencodestatus");
    tmux.sees("%0", "auto hand-off: off");
    assert!(rig.requests().is_empty());

    submit(&tmux, "%0", "/opencode PLAN");
    let screen = tmux.sees("%1", "one.txt");
    assert!(screen.contains("opencode") && screen.contains("running"), "{screen}");
    rig.write("../go", "");
    tmux.sees("%0", "Done.");
    let screen = tmux.loses("%1", "running");

    for shown in ["claude", "ok", "$0.02", "coder", "two.txt"] {
        assert!(screen.contains(shown), "{shown}: {screen}");
    }
    assert!(
        rig.model_saw("The user wants opencode to do this task")
            && rig.model_saw("needs the skill tdd")
    );
    assert_eq!(rig.json(&["list", "--json"]).as_array().unwrap().len(), 1);
    assert_eq!(rig.story(&rig.session()), ["skill-audit:opencode(prompt): one.txt two.txt$"]);
}
