//! A skill's steps on the real Claude Code.

use serde_json::Value;

use crate::evidence::{RIGHT, RUN_TESTS, SUITE, WRONG};
use crate::rig::*;

const TDD: &str = "test-driven-development";

fn installed() -> Rig {
    let rig = Rig::new();
    rig.add_skill(TDD);
    rig.ok(&["install", "claude"]);
    rig
}

/// The verdicts on the steps of the latest session's first run.
fn verdicts(rig: &Rig) -> Vec<Value> {
    let report = rig.json(&["report", &rig.session(), "--json"]);
    let steps = report["runs"][0]["steps"].as_array().unwrap();
    steps.iter().map(|step| step["verdict"].clone()).collect()
}

fn red_then_green() -> [Step; 5] {
    let (suite, wrong) = (write("test_cart.py", SUITE), write("cart.py", WRONG));
    [suite, wrong, shell(RUN_TESTS), edit("cart.py", WRONG, RIGHT), shell(RUN_TESTS)]
}

#[test]
fn with_no_rules_an_agent_that_saw_a_test_fail_is_told_from_one_that_did_not() {
    let rig = installed();
    rig.script("FOLLOW", [skill(TDD)].into_iter().chain(red_then_green()));
    rig.run(Host::Claude, "FOLLOW");
    assert_eq!(verdicts(&rig), ["kept"; 3]);

    let both = [write("tax.py", "RATE = 1\n"), write("test_tax.py", SUITE), shell(RUN_TESTS)];
    rig.script("SKIP", [skill(TDD)].into_iter().chain(both));
    rig.run(Host::Claude, "SKIP");
    assert_eq!(verdicts(&rig), ["kept", "broken", "kept"]);
    assert!(!rig.model_saw("skill-audit: "));
    rig.assert_scan_agrees();
}

#[test]
fn an_enforced_step_sends_an_agent_and_a_subagent_back_once() {
    let rig = installed();
    rig.write(".skill-audit.toml", format!("[skills.{TDD}]\nsteps = 'enforce'\n"));
    rig.script("START", [skill(TDD), write("tax.py", "RATE = 1\n"), say("Finished.")]);
    rig.script("START", red_then_green());
    rig.run(Host::Claude, "START");
    assert!(rig.model_saw("skill-audit: you are not done"));
    assert_eq!(verdicts(&rig), ["kept"; 3]);

    rig.script("PARENT", [subagent("CHILD")]);
    rig.script("CHILD", [skill(TDD), write("b.py", ""), say("Too early."), say("I will not.")]);
    rig.run(Host::Claude, "PARENT");
    assert!(rig.model_saw("I will not."));
    let count = |kind| rig.lines(&rig.session()).iter().filter(|it| it["kind"] == kind).count();
    assert_eq!([count("prompt"), count("stop")], [1, 3]);
    rig.assert_scan_agrees();
    assert_eq!([count("prompt"), count("stop")], [1, 3]);
}
