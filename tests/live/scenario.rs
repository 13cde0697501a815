//! One session that every host must record alike, from `install` to `uninstall`.

use serde_json::{Value, json};

use crate::evidence::{RIGHT, RUN_TESTS, SUITE, WRONG};
use crate::hosts::traces;
use crate::rig::*;

/// A test for each host. `chosen by` is the source of a skill that the model chooses there.
macro_rules! scenario {
    ($($test:ident: $host:ident, chosen by $source:literal;)*) => {
        $(#[test] fn $test() { play(Host::$host, $source) })*
    };
}

scenario! {
    claude: Claude, chosen by "tool";
    codex: Codex, chosen by "read";
    copilot: Copilot, chosen by "tool";
    opencode: Opencode, chosen by "tool";
    opencode_version_2: Opencode2, chosen by "tool";
    pi: Pi, chosen by "read";
}

const RULES: &str = "[[rule]]
paths = ['*.py']
skills = ['careful']
enforce = true

[[step]]
name = 'tests pass'
need = 'test pass'
since = 'edit source'
enforce = true
";

/// The pane's rows without their spacing. The session's title and id differ by host, and are left out.
const PANE: &str = "▼ Skill audit ·2 ✎3 ✗1
tests pass · project steps [✓] HOST
▼ outline typed
▼ PROMPT
✎ plan.md +2
✗ denied: early.py needs careful
▼ careful
✎ cart.py +1
$ made.txt new
› unittest 1 failed
✎ cart.py +1 -1
› unittest 1 passed
";

fn play(host: Host, source: &str) {
    let rig = Rig::on(host);
    rig.add_skill("outline");
    rig.add_skill("careful");
    rig.write(".skill-audit.toml", RULES);
    rig.write("test_cart.py", SUITE);
    rig.ok(&["install", host.name()]);

    let until_sent_back = [
        write("plan.md", "one\ntwo\n"),
        write("early.py", "x = 1\n"),
        skill("careful"),
        write("cart.py", &format!("{WRONG}\n")),
        shell("echo made > made.txt"),
        shell(RUN_TESTS),
        say("Finished."),
    ];
    rig.script("GO", until_sent_back);
    rig.script("GO", [edit("cart.py", WRONG, RIGHT), shell(RUN_TESTS)]);
    rig.run(host, &typed(host, "outline", "GO"));

    assert!(rig.model_saw("editing early.py needs the skill careful"));
    assert!(!rig.project.join("early.py").exists());
    assert!(rig.model_saw("you are not done"));
    let session = rig.session();
    let chosen = format!("careful({source}): cart.py made.txt$ cart.py");
    assert_eq!(rig.story(&session), ["outline(prompt): plan.md", &chosen]);
    let is_recorded = |rig: &Rig| {
        let told = |kind: &str, field: &str| -> Value {
            let lines = rig.lines(&session).into_iter().filter(|line| line["kind"] == kind);
            lines.map(|mut line| line[field].take()).collect()
        };
        assert_eq!(told("prompt", "kind"), json!(["prompt"]));
        assert_eq!(told("file", "change"), json!(["create", "create", "create", "modify"]));
        // The first command is the one that made a file.
        assert_eq!(told("command", "result"), json!(["pass", "fail", "pass"]));
        assert_eq!(told("stop", "why"), json!(["done", "done"]));
        let expected = PANE.replace("PROMPT", &typed(host, "outline", "GO"));
        assert_eq!(pane(rig, &session), expected.replace("HOST", host.name()));
    };
    is_recorded(&rig);
    rig.assert_scan_agrees();
    is_recorded(&rig);

    let doctor = String::from_utf8(rig.command(&["doctor"]).output().unwrap().stdout).unwrap();
    assert!(doctor.contains("runs this binary; last recorded"), "{doctor}");
    assert!(!rig.logs.join("state/failures.log").exists());
    rig.ok(&["uninstall"]);
    assert_eq!(traces(&rig), "");
}

fn pane(rig: &Rig, session: &str) -> String {
    let frame = rig.ok(&["frame", session, "--width", "59", "--bare"]);
    let words = |row: &str| {
        let is_time = |word: &&str| word.len() == 5 && word.find(':') == Some(2);
        row.split_whitespace().filter(|word| !is_time(word)).collect::<Vec<_>>().join(" ") + "\n"
    };
    let mut rows: Vec<String> = frame.lines().map(words).collect();
    rows.remove(1);
    if let Some((before_id, _)) = rows[1].trim_end_matches(" · proj\n").rsplit_once(' ') {
        rows[1] = format!("{before_id}\n");
    }
    rows.concat()
}
