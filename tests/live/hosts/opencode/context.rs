//! Subagents, forks, compactions and `/undo`: each verdict must match what the model was sent.

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{eventually, succeeded, text};

/// How the message starts with which opencode goes on after a compaction in mid-turn.
const RESUMED: &str = "Continue if you have next steps";
const REMINDER: &str = "the compaction dropped tdd from your context";

fn installed() -> Rig {
    let mut rig = Rig::new();
    rig.require_skill("tdd");
    rig.add_skill("plan");
    rig.ok(&["install", "opencode"]);
    let config = json!({"model": "mock/counting", "compaction": {"tail_turns": 1}});
    rig.set("OPENCODE_CONFIG_CONTENT", &config.to_string());
    rig
}

pub fn change(name: &str) -> Step {
    write(&format!("src/{name}.rs"), "x\n")
}

pub fn of_kind(rig: &Rig, session: &str, kind: &str) -> Vec<Value> {
    rig.lines(session).into_iter().filter(|event| event["kind"] == kind).collect()
}

/// Scripts three subagents that run at once, of which one has no skill. Returns the step that
/// starts them.
fn three_subagents(rig: &Rig, round: usize) -> Step {
    let [calls, lacks, reads] = ["calls", "lacks", "reads"].map(|role| format!("{role}{round}_"));
    let file = rig.home.join(".agents/skills/tdd/SKILL.md");
    rig.script(&calls, [skill("tdd"), change(&calls)]);
    rig.script(&lacks, [skill("plan"), change(&lacks)]);
    rig.script(&reads, [read(text(&file)), change(&reads)]);
    tasks(&[&calls, &lacks, &reads])
}

/// `ROUNDS=30` repeats the subagents, to look for a race.
#[test]
fn subagents_a_fork_and_a_compaction_give_true_verdicts_live_and_in_a_scan() {
    let rig = installed();
    let rounds = std::env::var("ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let notes = |text| write("notes.txt", text);
    rig.script("FIRST", [change("typed"), notes("1"), notes("2")]);
    rig.script("FIRST", Vec::from_iter((0..rounds).map(|round| three_subagents(&rig, round))));
    rig.run(Host::Opencode, "/tdd FIRST");
    let session = rig.session();
    let resume = |prompt: &str, flags: &[&str]| {
        let mut run = rig.headless(Host::Opencode, prompt);
        succeeded(run.args(["--session", &session]).args(flags).output().unwrap());
    };

    rig.script("FORKED", [change("forked")]);
    resume("FORKED", &["--fork"]);
    assert_eq!(rig.true_verdicts(&rig.session(), "tdd"), ["src/forked.rs kept"]);

    rig.script("SECOND", [skill("plan"), notes("3"), fill_context()]);
    rig.script(RESUMED, [change("compacted"), skill("tdd"), change("reloaded")]);
    resume("SECOND", &[]);
    let mut expected =
        ["compacted.rs broken", "reloaded.rs kept", "typed.rs kept"].map(String::from).to_vec();
    for (role, verdict) in [("calls", "kept"), ("lacks", "broken"), ("reads", "kept")] {
        expected.extend((0..rounds).map(|round| format!("{role}{round}_.rs {verdict}")));
    }
    expected.sort();
    let verdicts = rig.true_verdicts(&session, "tdd");
    assert_eq!(Vec::from_iter(verdicts.iter().map(|it| &it["src/".len()..])), expected);

    let [compaction] = &of_kind(&rig, &session, "compaction")[..] else { panic!("not one") };
    assert_eq!(json!([compaction["lost"], compaction["kept"]]), json!([["tdd"], ["plan"]]));
    let after = rig.requests().into_iter().map(|request| request.to_string());
    let reminders = after.filter(|it| it.contains(RESUMED)).map(|it| it.matches(REMINDER).count());
    assert_eq!(Vec::from_iter(reminders), [1; 4]);
    let report = rig.json(&["report", &session, "--json"]);
    assert_eq!(report.to_string().matches("/notes.txt\"").count(), 3, "{report:#}");
    assert!(report["subagents"].to_string().contains(r#""description":"lacks0_""#));

    let turns = || ["prompt", "stop"].map(|kind| of_kind(&rig, &session, kind).len());
    assert_eq!(turns(), [2, 2 + 3 * rounds]);
    rig.assert_scan_agrees();
    assert_eq!(turns(), [2, 2 + 3 * rounds]);
}

#[test]
fn undo_drops_a_skill_unless_it_is_redone_and_brings_back_what_a_compaction_dropped() {
    let rig = installed();
    let tmux = rig.tui(Host::Opencode, 100, 60);
    let turn = |marker: &str, steps: Vec<Step>| {
        let stops = || {
            std::fs::read_dir(&rig.logs).map_or(0, |mut logs| {
                let has_log = logs.any(|it| it.unwrap().path().extension().is_some());
                if has_log { of_kind(&rig, &rig.session(), "stop").len() } else { 0 }
            })
        };
        let before = stops();
        rig.script(marker, steps);
        // `/undo` puts the undone prompt back into the input.
        tmux.keys("%0", &["C-e", "C-u"]);
        submit(&tmux, "%0", marker);
        eventually(|| tmux.screen("%0"), |_| stops() > before);
        tmux.loses("%0", "esc interrupt");
    };
    let press = |key: &str| tmux.keys("%0", &["C-x", key]);
    let undo = || {
        press("u");
        tmux.sees("%0", "message reverted");
    };
    let compact = |count: usize| {
        press("c");
        let compactions = || of_kind(&rig, &rig.session(), "compaction").len();
        eventually(|| tmux.screen("%0"), |_| compactions() == count);
        tmux.loses("%0", "esc interrupt");
    };

    turn("ONE", vec![change("first")]);
    turn("TWO", vec![skill("tdd"), change("undone")]);
    undo();
    turn("THREE", vec![change("rewound"), skill("tdd")]);
    assert!(!rig.project.join("src/undone.rs").exists());
    undo();
    press("r");
    tmux.loses("%0", "message reverted");
    turn("FOUR", vec![change("redone")]);
    compact(1);
    undo();
    turn("FIVE", vec![change("uncompacted")]);
    assert!(!rig.model_saw(REMINDER));
    compact(2);
    turn("SIX", vec![change("compacted")]);
    assert!(rig.model_saw(REMINDER));

    let session = rig.session();
    let verdicts = [
        "src/compacted.rs broken",
        "src/first.rs broken",
        "src/redone.rs kept",
        "src/rewound.rs broken",
        "src/uncompacted.rs kept",
    ];
    assert_eq!(rig.true_verdicts(&session, "tdd"), verdicts);
    let rewinds = of_kind(&rig, &session, "rewind").into_iter();
    let rewinds =
        rewinds.map(|it| json!([it["turns"].as_array().unwrap().len(), it["lost"], it["kept"]]));
    assert_eq!(Value::from_iter(rewinds), json!([[1, ["tdd"], null], [1, null, ["tdd"]]]));
    let events = rig.lines(&session);
    rig.ok(&["scan"]);
    assert_eq!(rig.lines(&session), events);

    // Only its own interface offers some of the tools.
    assert!(rig.offered_tools().contains("question"));
    super::setup::assert_offered_tools_are_classified(&rig);
}
