//! Enforced steps on the real opencode, and commands that do not end by themselves.

use serde_json::{Value, json};

use crate::evidence::{RIGHT, RUN_TESTS, SUITE};
use crate::rig::*;
use crate::support::eventually;

const SENT_BACK: &str = "you are not done";
const NEEDS_TESTS: &str = "[[step]]
name = 'tests pass'
need = 'test pass'
since = 'edit source'
enforce = true
";

fn installed(rules: &str) -> Rig {
    let rig = Rig::new();
    rig.write(".skill-audit.toml", rules);
    rig.ok(&["install", "opencode"]);
    rig
}

/// One field of each line of that kind.
fn told(rig: &Rig, kind: &str, field: &str) -> Value {
    let lines = rig.lines(&rig.session()).into_iter().filter(|line| line["kind"] == kind);
    lines.map(|mut line| line[field].take()).collect()
}

#[test]
fn an_agent_and_a_subagent_that_stop_too_early_are_sent_back_once() {
    let rig = installed("[skills.test-driven-development]\nsteps = 'enforce'\n");
    rig.add_skill("test-driven-development");
    let tdd = || skill("test-driven-development");
    let red = [tdd(), write("test_cart.py", SUITE), write("cart.py", "def total(): pass\n")];
    rig.script("GO", red);
    rig.script(
        "GO",
        [shell(RUN_TESTS), write("cart.py", RIGHT), say("Finished."), shell(RUN_TESTS)],
    );
    rig.run(Host::Opencode, "GO");
    assert!(rig.model_saw(SENT_BACK));
    assert_eq!(told(&rig, "prompt", "kind"), json!(["prompt"]));
    let report = rig.json(&["report", "--json"]);
    let steps = report["runs"][0]["steps"].as_array().unwrap();
    assert!(steps.len() == 3 && steps.iter().all(|step| step["verdict"] == "kept"), "{report:#}");
    assert!(rig.ok(&["frame", "--width", "60"]).contains("✓✓✓"));

    rig.script("PARENT", [subagent("CHILD")]);
    let lazy = [tdd(), write("tax.py", "RATE = 1\n"), say("Too early."), say("I will not.")];
    rig.script("CHILD", lazy);
    rig.run(Host::Opencode, "PARENT");
    assert!(rig.model_saw("<task_result>\nI will not."), "{:#}", rig.json(&["report", "--json"]));
    assert_eq!(told(&rig, "stop", "kind").as_array().unwrap().len(), 3);
    rig.assert_scan_agrees();
    assert_eq!(told(&rig, "stop", "kind").as_array().unwrap().len(), 3);
}

#[test]
fn outside_git_an_agent_is_sent_back_too_but_not_after_a_question_or_an_interrupt() {
    let rig = installed(NEEDS_TESTS);
    std::fs::remove_dir_all(rig.project.join(".git")).unwrap();
    rig.write("test_slow.py", "import time\nopen('../began', 'w').close()\ntime.sleep(600)\n");
    let tmux = rig.tui(Host::Opencode, 100, 60);

    let slow = json!({"command": "python3 -B -m unittest", "timeout": 1});
    rig.script("ASK", [write("a.py", ""), tool("bash", slow), say("Shall I go on?")]);
    submit(&tmux, "%0", "ASK");
    tmux.sees("%0", "Shall I go on?");
    tmux.loses("%0", "esc interrupt");

    let _ = std::fs::remove_file(rig.home.join("began"));
    rig.script("WAIT", [shell("python3 -B -m unittest")]);
    submit(&tmux, "%0", "WAIT");
    eventually(|| rig.home.join("began").exists(), |began| *began);
    tmux.keys("%0", &["Escape"]);
    tmux.sees("%0", "again to interrupt");
    tmux.keys("%0", &["Escape"]);
    eventually(|| told(&rig, "command", "result"), |it| it.get(1).is_some());
    tmux.loses("%0", "interrupt ");
    assert!(!rig.model_saw(SENT_BACK));

    rig.script("END", [write("b.py", ""), say("Finished."), say("I cannot.")]);
    submit(&tmux, "%0", "END");
    assert!(!tmux.sees("%0", "I cannot.").contains(SENT_BACK));
    assert!(rig.model_saw(SENT_BACK));
    let stops = json!(["question", "interrupted", "done", "done"]);
    eventually(|| told(&rig, "stop", "why"), |told| *told == stops);
    rig.assert_scan_agrees();
    assert_eq!(told(&rig, "stop", "why"), stops);
    assert_eq!(told(&rig, "command", "result"), json!(["unknown", "unknown"]));
    assert_eq!(rig.json(&["list", "--json"])[0]["title"], "A title");
}
