//! History against the real hosts, a browser and a database engine.

mod browser;
mod dashboard;

use serde_json::json;

use crate::rig::*;
use crate::support::planted::{STEP, plant};
use crate::support::{BIN, Sandbox, succeeded};
use crate::tmux::Tmux;

#[test]
fn a_scan_adds_nothing_to_a_hand_off_that_the_hooks_recorded_under_its_caller() {
    let rig = Rig::new();
    rig.ok(&["install", "claude", "opencode"]);
    rig.script("PLAN", [shell(&format!("{BIN} handoff run --model mock/coder CODE"))]);
    rig.script("CODE", [write("a.md", "a\n"), read("a.md"), shell("touch b")]);
    rig.run(Host::Claude, "PLAN");
    let recorded = rig.ok(&["export", "--format", "ndjson"]);
    let scanned = rig.json(&["scan", "--json"]);
    assert_eq!(
        [&scanned["sessions"], &scanned["known"]],
        [0, 1],
        "from the hooks:\n{recorded}after the scan:\n{}hand-offs:\n{}",
        rig.ok(&["export", "--format", "ndjson"]),
        rig.ok(&["handoff", "report"])
    );
}

#[test]
fn a_skill_that_forks_claims_its_edits_whether_typed_or_called() {
    for (prompt, source) in [("/deep", "prompt"), ("CALL", "tool")] {
        let rig = Rig::new();
        rig.write(
            ".claude/skills/deep/SKILL.md",
            "---\ndescription: x\ncontext: fork\n---\nFORKED\n",
        );
        rig.ok(&["install", "claude"]);
        rig.script("CALL", [skill("deep")]);
        rig.script("FORKED", [write("a.txt", "a\n")]);
        rig.run(Host::Claude, prompt);
        assert_eq!(rig.json(&["scan", "--json"])["sessions"], 0);
        std::fs::remove_dir_all(&rig.logs).unwrap();
        rig.ok(&["scan"]);
        assert_eq!(rig.story(&rig.session()), [format!("deep({source}): a.txt")]);
    }
}

#[test]
fn a_real_fork_adds_only_its_own_work() {
    for host in Host::MAIN {
        let rig = Rig::new();
        rig.add_skill("plan");
        rig.script("GO", [write("a.txt", "a\n")]);
        rig.script("MORE", [write("b.txt", "b\n")]);
        rig.run(host, &typed(host, "plan", "GO"));
        rig.ok(&["scan"]);
        let parent = rig.session();
        let mut fork = rig.program(host.name());
        match host {
            Host::Claude => fork.args([
                "-p",
                "MORE",
                "--permission-mode=acceptEdits",
                "--fork-session",
                "-r",
                &parent,
            ]),
            Host::Codex => fork.args(["exec", "fork", &parent, "MORE"]),
            _ => fork.args(["run", "--auto", "--fork", "--session", &parent, "MORE"]),
        };
        succeeded(fork.output().unwrap());
        for _ in ["on top of the first scan", "from nothing"] {
            rig.ok(&["scan"]);
            assert_eq!(rig.story(&parent), ["plan(prompt): a.txt"], "{host:?}");
            let story = rig.story(&rig.session()).concat();
            assert_eq!(story.trim_end_matches('+'), "plan(carried): b.txt", "{host:?}");
            std::fs::remove_dir_all(&rig.logs).unwrap();
        }
    }
}

#[test]
fn skill_trace_may_run_its_commands_and_is_no_run_itself() {
    let rig = Rig::new();
    rig.add_skill("forgotten");
    rig.ok(&["install", "claude", "--with", "trace"]);
    let page = rig.read("../.local/share/skill-audit/claude/plugin/skills/skill-trace/SKILL.md");
    let command = page.split('`').find(|code| code.ends_with("skills --scan")).unwrap();
    rig.script("WHY", [shell(command)]);
    succeeded(
        rig.program("claude")
            .args(["-p", "/skill-trace WHY", "--permission-mode=default"])
            .output()
            .unwrap(),
    );
    assert!(rig.model_saw("Never fires") && rig.model_saw("0  never"));
    assert_eq!(rig.json(&["show", "--scan", "--json"]), json!([]));
}

#[test]
fn show_follows_within_the_terminal() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::start(&sandbox, 50, 12, &[BIN, "show", "--follow"]);
    tmux.sees("%0", "0 invocations");
    let mut claude = sandbox.claude("s");
    claude.prompt(&"a long prompt ".repeat(20));
    (0..20).for_each(|n| drop(claude.skill(&format!("skill-{n}"))));
    tmux.sees("%0", "20 invocations of 20 skills");
    tmux.sees("%0", "skill-19  auto");
}

#[test]
fn the_documented_queries_run_in_duckdb() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s");
    claude.edit("a.rs");
    claude.skill("tdd");
    claude.edit("b.rs");
    std::fs::create_dir(sandbox.project.join("pool")).unwrap();
    for user in ["ada", "bob"] {
        sandbox.ok(&[
            "export",
            "--format",
            "ndjson",
            "--user",
            user,
            "-o",
            &format!("pool/{user}.ndjson"),
        ]);
    }
    let queries = crate::docs::blocks("docs/dashboard.md".as_ref(), "sql");
    let table = |query: &str| {
        succeeded(sandbox.program("duckdb").args(["-csv", "-c", query]).output().unwrap())
    };
    assert_eq!(
        table(&queries[0]),
        "repository,skill,people,invocations,edits\nproj,(no skill),2,0,2\nproj,tdd,2,2,2\n"
    );

    // The same sessions are in both files, and in the second a skill is invoked again within its use.
    std::fs::remove_file(sandbox.log("s")).unwrap();
    plant(&sandbox);
    let export = |user: &str| {
        sandbox.ok(&["export", "--format", "ndjson", "-o", &format!("pool/{user}.ndjson")])
    };
    export("ada");
    let log = sandbox.read(sandbox.log("mig-00"));
    let again =
        log.lines().nth(1).unwrap().replace("\"prompt\"", "\"tool\"").replace("turn of", "next of");
    sandbox.write(sandbox.log("mig-00"), format!("{log}{again}\n"));
    export("bob");
    assert_eq!(
        table(&queries[1]),
        format!("skill,step,kept,judged,percent\nmigrate,{STEP},15,24,63\n")
    );
    let pooled = sandbox.json(&[
        "skills",
        "migrate",
        "--json",
        "--from",
        "pool/ada.ndjson",
        "pool/bob.ndjson",
    ]);
    assert_eq!(pooled["total"]["steps"][0]["kept"], json!({"count": 15, "of": 24, "percent": 63}));
}
