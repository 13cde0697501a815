//! Who holds a skill on the real Claude Code, judged by what the model was sent.

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{eventually, succeeded};

fn ruled() -> Rig {
    let rig = Rig::new();
    rig.ok(&["install", "claude"]);
    rig.require_skill("tdd");
    rig
}

fn source(name: &str) -> Step {
    write(&format!("src/{name}"), "x\n")
}

fn in_background(marker: &str) -> Step {
    let description = marker.to_lowercase();
    tool("Agent", json!({"description": description, "prompt": marker, "run_in_background": true}))
}

/// The host compacts in mid-turn, and the model goes on with the script of `marker`.
fn compaction(marker: &str) -> [Step; 2] {
    [shell(&format!("true {FILLS_CONTEXT}")), say(&format!("<summary>{marker}</summary>"))]
}

/// A skill that runs in a subagent, which follows the script of `marker`.
fn add_forked_skill(rig: &Rig, name: &str, marker: &str) {
    let text =
        format!("---\ndescription: Forks.\ncontext: fork\n---\n{} {marker}\n", skill_text(name));
    rig.write(format!("../.claude/skills/{name}/SKILL.md"), text);
}

fn context(rig: &Rig, session: &str) -> Vec<Value> {
    rig.json(&["report", session, "--json"])["context"].as_array().unwrap().clone()
}

#[test]
fn subagents_a_fork_and_compactions_give_the_verdicts_that_the_requests_show() {
    let rig = ruled();
    rig.script(
        "START",
        [source("early"), skill("tdd"), in_background("WITH"), in_background("BARE")],
    );
    rig.script("WITH", [skill("tdd"), source("with")]);
    rig.script("BARE", [source("bare"), write("bare-done", "")]);
    rig.script("START", [until("src/with"), until("bare-done")]);
    rig.run(Host::Claude, "START");
    let first = rig.session();
    let verdicts = ["src/bare broken", "src/early broken", "src/with kept"];
    assert_eq!(rig.true_verdicts(&first, "tdd"), verdicts);
    assert!(!rig.model_saw("skill-audit: "));

    // A new process puts back no skill of the one before it.
    rig.script("FORKED", [source("copied"), write("other", "")]);
    rig.script("FORKED", compaction("DROPPED"));
    rig.script("DROPPED", [source("lost"), skill("tdd"), source("again")]);
    rig.script("DROPPED", compaction("KEPT"));
    rig.script("KEPT", [source("put-back")]);
    rig.script("LAST", [source("last")]);
    let fork = |from: &str, prompt: &str| {
        let mut host = rig.headless(Host::Claude, prompt);
        succeeded(host.args(["--resume", from, "--fork-session"]).output().unwrap());
        rig.session()
    };
    let second = fork(&first, "FORKED");
    let verdicts = ["src/again kept", "src/copied kept", "src/lost broken", "src/put-back kept"];
    assert_eq!(rig.true_verdicts(&second, "tdd"), verdicts);
    assert!(rig.model_saw("the compaction dropped tdd from your context"));
    let changes = context(&rig, &second);
    assert_eq!([&changes[0]["from"], &changes[1]["lost"]], [&json!(first), &json!(["tdd"])]);

    assert_eq!(rig.true_verdicts(&fork(&second, "LAST"), "tdd"), ["src/last kept"]);
    rig.assert_scan_agrees();
}

/// Set `ROUNDS` to run it more often.
#[test]
fn of_two_subagents_that_start_together_only_the_one_with_the_skill_may_edit() {
    let rig = ruled();
    rig.write(".skill-audit.toml", rig.read(".skill-audit.toml") + "enforce = true\n");
    let rounds: usize = std::env::var("ROUNDS").map_or(3, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let [with, bare] = ["WITH", "BARE"].map(|name| format!("{name}-{round:02}"));
        let done = format!("done-{round}");
        rig.script(&with, [skill("tdd"), source(&with)]);
        rig.script(&bare, [source(&bare), write(&done, "")]);
        let wait = [until(&format!("src/{with}")), until(&done)];
        rig.script("START", [in_background(&with), in_background(&bare)].into_iter().chain(wait));
    }
    rig.run(Host::Claude, "START");
    let kept = Vec::from_iter((0..rounds).map(|round| format!("src/WITH-{round:02} kept")));
    assert_eq!(rig.true_verdicts(&rig.session(), "tdd"), kept);
    assert_eq!(rig.project.join("src").read_dir().unwrap().count(), rounds);
    rig.assert_scan_agrees();
}

#[test]
fn a_forked_skill_is_held_by_its_subagent_alone_also_when_a_subagent_calls_it() {
    let rig = ruled();
    add_forked_skill(&rig, "tdd", "INSIDE");
    rig.script("START", [skill("tdd"), source("caller"), subagent("HELPER")]);
    rig.script("HELPER", [skill("tdd"), source("helper")]);
    rig.script("INSIDE", [source("fork"), say("one"), source("nested")]);
    rig.run(Host::Claude, "START");
    let verdicts = ["src/caller broken", "src/fork kept", "src/helper broken", "src/nested kept"];
    assert_eq!(rig.true_verdicts(&rig.session(), "tdd"), verdicts);

    rig.script("INSIDE", [source("typed")]);
    rig.run(Host::Claude, "/tdd now");
    assert_eq!(rig.story(&rig.session()), ["tdd(prompt): src/typed"]);
    rig.assert_scan_agrees();
}

#[test]
fn a_resumed_subagent_keeps_its_skill_and_its_message_starts_no_turn() {
    let rig = ruled();
    rig.write(".skill-audit.toml", rig.read(".skill-audit.toml") + "within = 'turn'\n");
    rig.script("START", [skill("tdd"), subagent("HELPER")]);
    rig.script("HELPER", [skill("tdd")]);
    rig.script("START", [until("resume")]);
    let message = |to: &str, text: &str| {
        tool("SendMessage", json!({"to": to, "message": text, "summary": "A note"}))
    };
    let mut host = rig.headless(Host::Claude, "START");
    let host = host.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let log = || {
        rig.logs
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|it| std::fs::read_to_string(it.path()).ok())
            .collect::<String>()
    };
    eventually(log, |log| log.contains(r#""kind":"stop""#));
    let lines = rig.lines(&rig.session());
    let agent = lines.iter().find_map(|line| line["agent"].as_str()).unwrap();
    rig.script("START", [message(agent, "AGAIN")]);
    rig.script("AGAIN", [source("resumed"), message("main", "REPORTED")]);
    rig.script("REPORTED", [source("main")]);
    rig.write("resume", "");
    succeeded(host.wait_with_output().unwrap());
    assert_eq!(rig.true_verdicts(&rig.session(), "tdd"), ["src/main kept", "src/resumed kept"]);
    rig.assert_scan_agrees();
}

#[test]
fn in_the_interface_a_rewind_drops_a_skill_and_a_branch_keeps_one() {
    let rig = ruled();
    add_forked_skill(&rig, "review", "INSIDE");
    rig.write("src/old", "one\n");
    let tmux = rig.tui(Host::Claude, 110, 50);
    let turn = |prompt: &str, marker: &str, steps: Vec<Step>| {
        let end = format!("finished {}", marker.to_lowercase());
        rig.script(marker, steps.into_iter().chain([say(&end)]));
        submit(&tmux, "%0", prompt);
        tmux.sees("%0", &end);
        tmux.loses("%0", "esc to interrupt");
    };
    turn("FIRST", "FIRST", vec![write("notes", "x\n")]);
    turn(
        "SECOND",
        "SECOND",
        vec![skill("tdd"), edit("src/old", "one", "two"), shell("touch made.md")],
    );
    submit(&tmux, "%0", "/rewind");
    tmux.sees("%0", "(current)");
    tmux.keys("%0", &["Up", "Enter"]);
    tmux.sees("%0", "Restore code and conversation");
    tmux.keys("%0", &["Enter"]);
    tmux.loses("%0", "finished second");
    tmux.sees("%0", "❯\u{a0}SECOND");
    tmux.keys("%0", &["C-u"]);
    turn("THIRD", "THIRD", vec![source("rewound"), skill("tdd"), source("loaded")]);
    rig.script("INSIDE", [write("reviewed", "x\n"), say("NOTIFIED")]);
    turn("/review now", "NOTIFIED", vec![]);
    let first = rig.session();
    assert_eq!(rig.true_verdicts(&first, "tdd"), ["src/loaded kept", "src/rewound broken"]);
    let story = [
        "-: notes",
        "tdd(tool): src/old made.md$",
        "-: src/rewound",
        "tdd(tool): src/loaded",
        "review(prompt): reviewed",
    ];
    assert_eq!(rig.story(&first), story);
    // The host puts back only what its own tools changed.
    let undone = rig.json(&["report", &first, "--json"])["runs"][1]["edits"].take();
    assert_eq!([&undone[0]["undone"], &undone[1]["undone"]], [&json!(true), &Value::Null]);

    submit(&tmux, "%0", "/branch");
    tmux.sees("%0", "Branched");
    turn("FOURTH", "FOURTH", vec![source("branched")]);
    rig.script("FOURTH", [say("<summary>Short.</summary>")]);
    submit(&tmux, "%0", "/compact");
    tmux.sees("%0", "Compacted");
    turn("FIFTH", "FIFTH", vec![source("compacted")]);
    let second = rig.session();
    assert_eq!(rig.true_verdicts(&second, "tdd"), ["src/branched kept", "src/compacted kept"]);
    assert_eq!(context(&rig, &second).len(), 2);
    submit(&tmux, "%0", "/exit");
    eventually(|| rig.ok(&["list", "--json"]), |list| !list.contains(r#""live":true"#));
    rig.assert_scan_agrees();
}
