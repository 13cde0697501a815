//! Who holds a skill on the real Codex, checked against what the model was sent.

use serde_json::{Value, json};

use super::server::Server;
use crate::rig::*;
use crate::support::{eventually, succeeded};

const REMINDER: &str = "the compaction dropped tdd";

fn ruled() -> Rig {
    let rig = Rig::new();
    rig.require_skill("tdd");
    rig.ok(&["install", "codex"]);
    rig
}

fn create(name: &str) -> Step {
    write(&format!("src/{name}.rs"), "x\n")
}

/// Starts a subagent whose prompt is its name in capitals, and does not wait for it.
fn spawn(name: &str, fork_turns: &str) -> Step {
    let input =
        json!({"task_name": name, "message": name.to_uppercase(), "fork_turns": fork_turns});
    tool("collaboration.spawn_agent", input)
}

fn await_subagents(rig: &Rig, session: &str, count: usize) {
    let is_stop = |line: &&Value| line["kind"] == "stop" && line["agent"].is_string();
    eventually(|| rig.lines(session).iter().filter(is_stop).count(), |&stops| stops == count);
}

/// The names of the files whose edits keep the rule, then `|`, then those that break it.
#[track_caller]
fn verdicts(rig: &Rig, session: &str) -> String {
    let all = rig.true_verdicts(session, "tdd");
    let named = |end| all.iter().filter_map(move |it| it.strip_prefix("src/")?.strip_suffix(end));
    named(".rs kept").chain(["|"]).chain(named(".rs broken")).collect::<Vec<_>>().join(" ")
}

/// One of the lists of the report, as these keys of each item.
fn listed<const N: usize>(rig: &Rig, session: &str, list: &str, keys: [&str; N]) -> Value {
    let report = rig.json(&["report", session, "--json"]);
    let items = report[list].as_array().unwrap().iter();
    items.map(|item| json!(keys.map(|key| &item[key])[..])).collect()
}

#[test]
fn parallel_subagents_a_fork_and_a_compaction_give_true_verdicts() {
    let rig = ruled();
    let start = [spawn("early", "all"), skill("tdd"), spawn("heir", "all"), spawn("blank", "none")];
    rig.script("START", start.into_iter().chain([create("main")]));
    // No subagent edits before all have started.
    rig.script("EARLY", [until("src/main.rs"), create("early")]);
    rig.script("HEIR", [until("src/main.rs"), create("heir")]);
    rig.script("BLANK", [until("src/main.rs"), create("blank"), skill("tdd"), create("read")]);
    rig.script("FORKED", [create("fork")]);
    rig.script("LATER", [create("lost"), skill("tdd"), create("again")]);
    let mut codex = Server::start(&rig);
    let main = codex.new_thread();
    codex.turn(&main, "START");
    await_subagents(&rig, &main, 3);
    let fork = codex.fork(&main);
    codex.turn(&fork, "FORKED");
    codex.compact(&main);
    assert!(!rig.model_saw(REMINDER));
    codex.turn(&main, "LATER");
    drop(codex);

    assert_eq!(verdicts(&rig, &main), "again heir main read | blank early lost");
    assert_eq!(verdicts(&rig, &fork), "fork |");
    assert!(rig.model_saw(REMINDER));
    let subagents = listed(&rig, &main, "subagents", ["description", "inherits"]);
    assert_eq!(subagents, json!([["early", true], ["heir", true], ["blank", false]]));
    assert_eq!(listed(&rig, &main, "context", ["kind", "lost"]), json!([["compaction", ["tdd"]]]));
    assert_eq!(listed(&rig, &fork, "context", ["from", "skills"]), json!([[main, ["tdd"]]]));
    rig.assert_scan_agrees();
}

#[test]
fn a_rewind_takes_back_skills_and_compactions_also_in_a_fork() {
    let rig = ruled();
    for name in ["none", "typed", "back", "copy", "cut", "gone", "first"] {
        rig.script(&format!("DO_{name}"), [create(name)]);
    }
    let mut codex = Server::start(&rig);
    let main = codex.new_thread();
    let first = codex.turn(&main, "DO_none");
    let typed = codex.turn(&main, "$tdd DO_typed");
    let talk = codex.turn(&main, "Only talk.");
    codex.compact(&main);
    codex.rewind(&main, &talk);
    codex.turn(&main, "DO_back");
    let fork = codex.fork(&main);
    codex.turn(&fork, "DO_copy");
    codex.rewind(&fork, &typed);
    codex.turn(&fork, "DO_cut");
    codex.rewind(&main, &typed);
    codex.turn(&main, "DO_gone");
    codex.rewind(&main, &first);
    codex.turn(&main, "DO_first");
    drop(codex);

    assert_eq!(verdicts(&rig, &main), "back typed | first gone none");
    assert_eq!(verdicts(&rig, &fork), "copy | cut");
    let changes =
        json!([["compaction", ["tdd"]], ["rewind", []], ["rewind", ["tdd"]], ["rewind", []]]);
    assert_eq!(listed(&rig, &main, "context", ["kind", "lost"]), changes);
    assert!(!rig.model_saw(REMINDER));
    rig.assert_scan_agrees();
}

#[test]
fn a_compaction_within_a_turn_costs_only_that_agent_its_skill() {
    let rig = ruled();
    let fill = || shell(&format!("echo {FILLS_CONTEXT}"));
    rig.script("START", [spawn("outer", "all"), until("src/inner.rs"), create("main")]);
    rig.script("START", [fill(), say("Go on with START."), create("late")]);
    rig.script("OUTER", [create("held"), fill(), say("Go on with OUTER."), create("lost")]);
    rig.script("OUTER", [spawn("inner", "all")]);
    rig.script("INNER", [create("inner")]);
    let mut codex = Server::start(&rig);
    let main = codex.new_thread();
    codex.turn(&main, "$tdd START");
    await_subagents(&rig, &main, 2);
    drop(codex);

    assert_eq!(verdicts(&rig, &main), "held main | inner late lost");
    let subagents = listed(&rig, &main, "subagents", ["agent", "parent"]);
    assert_eq!([&subagents[0][1], &subagents[1][1]], [&json!(""), &subagents[0][0]]);
    for marker in ["Go on with START.", "Go on with OUTER."] {
        let mut requests = rig.requests().into_iter().map(|request| request.to_string());
        assert!(requests.any(|it| it.contains(marker) && it.contains(REMINDER)), "{marker}");
    }
    rig.assert_scan_agrees();
}

#[test]
fn a_skill_counts_only_if_codex_put_its_text_into_the_context() {
    let rig = ruled();
    rig.script("LOOK", [shell("head -3 ~/.agents/skills/*/SKILL.md"), create("looked")]);
    rig.script("TWICE", [create("twice")]);
    rig.script("NO_ROLLOUT", [create("ephemeral")]);
    let mut codex = Server::start(&rig);
    let main = codex.new_thread();
    codex.turn(&main, "LOOK");
    drop(codex);
    assert_eq!(verdicts(&rig, &main), "| looked");

    let copy = rig.write(".agents/skills/tdd/SKILL.md", rig.read("../.agents/skills/tdd/SKILL.md"));
    rig.run(Host::Codex, "$tdd TWICE");
    assert_eq!(verdicts(&rig, &rig.session()), "| twice");
    rig.assert_scan_agrees();

    std::fs::remove_file(copy).unwrap();
    succeeded(rig.headless(Host::Codex, "$tdd NO_ROLLOUT").arg("--ephemeral").output().unwrap());
    assert_eq!(verdicts(&rig, &rig.session()), "ephemeral |");
}
