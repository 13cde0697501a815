//! Each way in which a command can end on the real Claude Code, from the hooks and from a scan.

use serde_json::{Value, json};

use crate::evidence::{RIGHT, RUN_TESTS, SUITE, WRONG};
use crate::rig::*;
use crate::support::eventually;

const PLAIN: &str = "python3 -B -m unittest";

fn with_suite(source: &str) -> Rig {
    let rig = Rig::new();
    rig.ok(&["install", "claude"]);
    rig.write("shop/test_cart.py", SUITE);
    rig.write("shop/cart.py", format!("{source}\n"));
    rig
}

/// The session's test runs, reads, answers, titles and stops, sorted. A scan must find the same.
fn facts(rig: &mut Rig) -> Vec<String> {
    let session = rig.session();
    let fact = |line: &Value| {
        let by = if line["agent"].is_string() { "subagent " } else { "" };
        let words = ["kind", "result", "why", "title"].map(|key| line[key].as_str());
        let is_wanted = match words[0]? {
            "command" => line["label"].as_str()?.contains("unittest"),
            kind => ["read", "answer", "title", "stop"].contains(&kind),
        };
        is_wanted.then(|| format!("{by}{}", Vec::from_iter(words.into_iter().flatten()).join(" ")))
    };
    let read = |lines: Vec<Value>| {
        let mut facts = Vec::from_iter(lines.iter().filter_map(fact));
        facts.sort();
        facts.dedup_by(|a, b| a == b && a.starts_with("title"));
        facts
    };
    let hooked = read(rig.lines(&session));
    rig.assert_scan_agrees();
    assert_eq!(read(rig.lines(&session)), hooked, "a scan added some");
    std::fs::remove_dir_all(&rig.logs).unwrap();
    rig.ok(&["scan"]);
    assert_eq!(read(rig.lines(&session)), hooked, "a scan into an empty folder");
    hooked
}

#[test]
fn long_slow_and_background_runs_have_their_true_result() {
    let mut rig = with_suite(WRONG);
    rig.write("NOTES.md", "Notes.\n");
    let bash = |command: String, key: &str, value: Value| {
        tool("Bash", json!({"command": command, key: value}))
    };
    let shop = format!("cd {}/shop", rig.project.display());
    let runs = |mark: &str| {
        [
            // Only the file with the whole output has the summary.
            shell(&format!("{shop} && seq 20000; {RUN_TESTS}")),
            bash(format!("{shop}; {RUN_TESTS}; touch {mark}-1"), "run_in_background", json!(true)),
            bash(
                format!("{shop}; echo; sleep 3; {PLAIN} || touch {mark}-2"),
                "timeout",
                json!(200),
            ),
            until(&format!("shop/{mark}-1")),
            until(&format!("shop/{mark}-2")),
            shell("sleep 1"),
        ]
    };
    rig.script(
        "START",
        [write("a.txt", ""), read("NOTES.md"), read("shop/cart.py"), subagent("HELPER")],
    );
    rig.script("HELPER", runs("helper"));
    rig.script("START", runs("main"));
    rig.script("START", [edit("shop/cart.py", WRONG, RIGHT), shell(PLAIN), say("Shall I go on?")]);
    rig.run(Host::Claude, "START");
    let expected = [
        &["command fail"; 3][..],
        &["command pass", "read", "stop question"],
        &["subagent command fail"; 3],
        &["subagent stop done"],
    ];
    assert_eq!(facts(&mut rig), expected.concat());
}

#[test]
fn in_the_interface_an_interrupt_a_wait_an_answer_and_a_title_are_recorded() {
    let mut rig = with_suite(RIGHT);
    let slow = |gate: &str| {
        format!("cd shop; touch started; until [ -e {gate} ]; do sleep 0.1; done; {PLAIN}")
    };
    {
        let tmux = rig.tui(Host::Claude, 110, 50);
        let stops =
            || rig.lines(&rig.session()).iter().filter(|line| line["kind"] == "stop").count();
        rig.script("FIRST", [write("a.txt", ""), shell(&slow("never"))]);
        submit(&tmux, "%0", "FIRST");
        eventually(|| rig.project.join("shop/started").exists(), |exists| *exists);
        tmux.keys("%0", &["Escape"]);
        tmux.sees("%0", "Interrupted");
        submit(&tmux, "%0", "/rename the cart");
        tmux.sees("%0", "renamed");

        let options = ["One", "Two"].map(|label| json!({"label": label, "description": label}));
        let question = json!({"question": "Which one?", "header": "Pick", "options": options, "multiSelect": false});
        let later = tool("Bash", json!({"command": slow("go"), "run_in_background": true}));
        rig.script("SECOND", [tool("AskUserQuestion", json!({"questions": [question]})), later]);
        submit(&tmux, "%0", "SECOND");
        tmux.sees("%0", "enter to select");
        // The question ignores keys for a moment after it appears.
        let answer = || {
            tmux.keys("%0", &["Enter"]);
            tmux.screen("%0")
        };
        eventually(answer, |screen| !screen.contains("enter to select"));
        tmux.sees("%0", "Done.");
        eventually(stops, |&stops| stops == 2);
        rig.write("shop/go", "");
        eventually(stops, |&stops| stops == 3);
        submit(&tmux, "%0", "/exit");
        eventually(|| rig.ok(&["list", "--json"]), |list| !list.contains(r#""live":true"#));
    }
    let expected = "answer, command pass, command unknown, stop done, stop interrupted, stop waiting, title the cart";
    assert_eq!(facts(&mut rig).join(", "), expected);
}
