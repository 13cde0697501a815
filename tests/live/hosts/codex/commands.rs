//! How commands and turns end on the real Codex.

use serde_json::{Value, json};

use super::server::Server;
use crate::rig::*;

const RUN: &str = "python3 -B -m unittest";

/// Fails unless the file `fixed` exists. It waits while the file `hold` does.
const SUITE: &str = "import os, time, unittest
class T(unittest.TestCase):
    def test(self):
        while os.path.exists('hold'): time.sleep(0.02)
        self.assertTrue(os.path.exists('fixed'))
";

fn with_suite() -> Rig {
    let rig = Rig::new();
    rig.write("test_it.py", SUITE);
    rig.ok(&["install", "codex"]);
    rig
}

fn script(source: &str) -> Step {
    tool("exec", json!(source))
}

/// JavaScript that starts a command, and does not wait for its end.
fn start(command: &str) -> String {
    format!(
        "await tools.exec_command({})",
        json!({"cmd": command, "login": false, "yield_time_ms": 250})
    )
}

fn values(rig: &Rig, session: &str, kind: &str, key: &str) -> Vec<Value> {
    let lines = rig.lines(session).into_iter().filter(|line| line["kind"] == kind);
    lines.filter(|line| line["command"] != "other").map(|line| line[key].clone()).collect()
}

#[test]
fn a_command_has_its_true_result_however_late_it_ends() {
    let rig = with_suite();
    let poll = "text(await tools.write_stdin({session_id: run.session_id, yield_time_ms: 60000}))";
    let steps = [
        shell(&format!("{RUN} > /dev/null 2>&1")),
        shell(&format!("seq 30000; {RUN} 2>&1 | tail")),
        script(&format!("const run = {}; {poll}", start(&format!("sleep 1; touch fixed; {RUN}")))),
        shell("touch hold"),
        script(&start(RUN)),
        write("during.py", "x = 1\n"),
        say("Shall I wait?"),
    ];
    rig.script("FIRST", steps);
    let mut codex = Server::start(&rig);
    let main = codex.new_thread();
    codex.turn(&main, "FIRST");
    assert_eq!(values(&rig, &main, "command", "result"), ["fail", "fail", "pass"]);

    std::fs::remove_file(rig.project.join("hold")).unwrap();
    codex
        .wait(|it| it["method"] == "item/completed" && it["params"]["item"]["command"].is_string());
    codex.ask("thread/name/set", json!({"threadId": main, "name": "Run the suite"}));
    codex.turn(&main, "SECOND");
    let report = rig.json(&["report", &main, "--json"]);
    assert_eq!(values(&rig, &main, "command", "result")[3], "pass");
    assert_eq!(report["untested"], json!([rig.project.join("during.py")]));
    assert_eq!(report["title"], "Run the suite");

    rig.write("hold", "");
    rig.script("THIRD", [shell(RUN)]);
    let turn = codex.send(&main, "THIRD");
    codex.wait(|it| it["method"] == "item/started" && it["params"]["item"]["command"].is_string());
    codex.ask("turn/interrupt", json!({"threadId": main, "turnId": turn}));
    codex.await_stop(&main);
    drop(codex);
    assert_eq!(values(&rig, &main, "command", "result")[4..], ["unknown"]);
    assert_eq!(values(&rig, &main, "stop", "why"), ["question", "done", "interrupted"]);
    assert_scan_agrees(&rig, &main);
}

#[test]
fn reads_answers_and_failed_turns_are_recorded() {
    let rig = with_suite();
    rig.require_skill("tdd");
    rig.write("docs/plan.md", "The plan.\n");
    let options = ["a", "b"].map(|it| json!({"label": it, "description": it}));
    let question =
        json!({"questions": [{"id": "q", "header": "h", "question": "?", "options": options}]});
    let patch = json!("*** Begin Patch\n*** Add File: src/blind.rs\n+#[test]\n*** End Patch\n");
    let read =
        json!({"cmd": "cat docs/plan.md absent.md ~/.agents/skills/tdd/SKILL.md", "login": false});
    let steps = [
        shell("touch begun"),
        script(&format!(
            "text(await tools.exec_command({read})); await tools.apply_patch({patch})"
        )),
        write("src/informed.rs", "x\n"),
        script(&format!("await tools.message_user__request_user_input({question})")),
        subagent("FAILS"),
    ];
    rig.script("FIRST", steps);
    rig.script("FAILS", [http_error(400, "no")]);
    rig.script("SECOND", [http_error(400, "no")]);
    let mut codex = Server::start(&rig);
    let main = codex.new_thread();
    // Only in this mode may the model ask a question.
    let mode = json!({"mode": "plan", "settings": {"model": "gpt-6.2-sol"}});
    let input = json!([{"type": "text", "text": "FIRST"}]);
    codex.ask("turn/start", json!({"threadId": main, "input": input, "collaborationMode": mode}));
    let asked = codex.wait(|it| it["method"] == "item/tool/requestUserInput");
    codex.write(&json!({"id": asked["id"], "result": {"answers": {"q": {"answers": ["a"]}}}}));
    codex.await_stop(&main);
    codex.turn(&main, "SECOND");
    drop(codex);

    assert_eq!(rig.true_verdicts(&main, "tdd"), ["src/blind.rs broken", "src/informed.rs kept"]);
    let read = [rig.project.join("docs/plan.md"), rig.home.join(".agents/skills/tdd/SKILL.md")];
    assert_eq!(json!(values(&rig, &main, "read", "path")), json!(read));
    assert_eq!(values(&rig, &main, "file", "adds_test"), [Value::Null, json!(true), Value::Null]);
    assert_eq!(values(&rig, &main, "answer", "id").len(), 1);
    assert_eq!(values(&rig, &main, "stop", "why"), ["interrupted", "done", "interrupted"]);
    assert_scan_agrees(&rig, &main);
}

/// A scan also finds the same commands, reads, answers, stops and title, and adds none of them.
#[track_caller]
fn assert_scan_agrees(rig: &Rig, session: &str) {
    let facts = || {
        let keys =
            ["kind", "id", "agent", "label", "result", "passed", "failed", "why", "adds_test"];
        let mut lines = rig.lines(session);
        lines.retain(|line| line["kind"] != "untracked" && line["kind"] != "denied");
        lines.retain(|line| line["tool"] != "Bash");
        let mut facts: Vec<_> =
            lines.iter().map(|it| json!(keys.map(|key| &it[key])).to_string()).collect();
        facts.sort();
        facts
    };
    let hooked = facts();
    rig.assert_scan_agrees();
    assert_eq!(facts(), hooked);
    std::fs::remove_dir_all(&rig.logs).unwrap();
    rig.ok(&["scan"]);
    assert_eq!(facts(), hooked);
}

#[test]
fn an_agent_that_skips_the_failing_test_is_told_apart_and_can_be_sent_back() {
    let rig = Rig::new();
    rig.add_skill("tdd");
    rig.ok(&["install", "codex"]);
    // Each session has a suite and a source file of its own.
    let play = |name: &str, order: &[usize]| {
        let suite =
            write(&format!("test_{name}.py"), &SUITE.replace("fixed", &format!("{name}.py")));
        let steps = [suite, write(&format!("{name}.py"), "x = 1\n"), shell(RUN), say("All done.")];
        let undo = shell(&format!("rm {name}.py"));
        let step = |&at: &usize| steps.get(at).unwrap_or(&undo).clone();
        rig.script(&name.to_uppercase(), order.iter().map(step));
        rig.run(Host::Codex, &format!("$tdd {}", name.to_uppercase()));
        let steps = rig.json(&["report", "--json"])["runs"][0]["steps"].take();
        let mut steps = steps.as_array().unwrap().iter();
        steps.find(|step| step["name"] == "saw a test fail").unwrap()["verdict"].clone()
    };
    let [test, code, run, stop, undo] = [0, 1, 2, 3, 4];
    assert_eq!(play("follows", &[test, run, code, run]), "kept");
    assert_eq!(play("skips", &[code, test, run]), "broken");
    assert!(!rig.model_saw("you are not done"));

    rig.write(".skill-audit.toml", "[skills.tdd]\nsteps = 'enforce'\n");
    assert_eq!(play("forced", &[code, test, run, stop, undo, run, code, run]), "kept");
    assert!(rig.model_saw("you are not done"));
    let session = rig.session();
    assert_eq!(values(&rig, &session, "prompt", "turn_id").len(), 1);
    assert_scan_agrees(&rig, &session);
}

#[test]
fn what_the_user_changes_before_refusing_a_command_is_not_the_agents() {
    let rig = with_suite();
    let mut codex = Server::start(&rig);
    let main = codex.new_thread();
    // The first lets the agent go on, and the second ends its turn.
    for decision in ["decline", "cancel"] {
        let ask = json!({"cmd": "touch mine", "sandbox_permissions": "require_escalated", "justification": "x"});
        rig.script(
            &decision.to_uppercase(),
            [
                write(&format!("{decision}.txt"), "x\n"),
                script(&format!("await tools.exec_command({ask})")),
            ],
        );
        let input = json!([{"type": "text", "text": decision.to_uppercase()}]);
        codex.ask(
            "turn/start",
            json!({"threadId": main, "input": input, "approvalPolicy": "on-request"}),
        );
        let asked = codex.wait(|it| it["method"] == "item/commandExecution/requestApproval");
        rig.write("mine", decision);
        codex.write(&json!({"id": asked["id"], "result": {"decision": decision}}));
        codex.await_stop(&main);
    }
    drop(codex);
    assert_eq!(rig.story(&main), ["-: decline.txt cancel.txt"]);
    assert_eq!(rig.json(&["report", "--json"])["untracked"], json!([]));
}
