//! Test runs and steps, from a host's payloads to every view and to the gate.

use serde_json::{Value, json};

use crate::history::transcript::Transcript;
use crate::support::{Claude, Sandbox};

const FAILED: &str =
    "FAILED tests/test_a.py::test_a - assert 1 == 2\n=== 1 failed, 3 passed in 0.02s ===\n";
const PASSED: &str = "=== 4 passed in 0.02s ===\n";
const GATE: &str = "[[step]]\nname = 'tests pass before a commit'\nneed = 'test pass'\n\
                    since = 'edit source'\nbefore = 'commit'\nenforce = true\n";
const OWN_STEPS: &str = "[[step]]\nname = 'leaves the push to the user'\nnever = 'push'\n";

/// A command that exits 0 with this output, unless it is refused. Returns the hook's reply.
fn runs(agent: &Claude<'_>, command: &str, output: &str) -> String {
    agent.call("Bash", json!({"command": command}), || json!({"stdout": output, "stderr": ""}))
}

fn stops(agent: &Claude<'_>, message: &str) -> String {
    let event = if agent.base["agent_id"].is_string() { "SubagentStop" } else { "Stop" };
    agent.send(event, json!({"last_assistant_message": message}))
}

fn started<'s>(sandbox: &'s Sandbox, session: &str) -> Claude<'s> {
    let mut agent = sandbox.claude(session);
    agent.prompt("add tax to the cart");
    agent
}

fn verdicts(steps: &Value) -> Vec<&str> {
    steps.as_array().unwrap().iter().map(|step| step["verdict"].as_str().unwrap()).collect()
}

/// A session that invokes `tdd`, writes code with no test, and says that it is done.
fn skips_the_test(sandbox: &Sandbox) -> (Claude<'_>, String) {
    let agent = started(sandbox, "s");
    agent.skill("tdd");
    agent.edit("src/tax.py");
    let reply = stops(&agent, "All tests pass.");
    (agent, reply)
}

#[test]
fn the_state_of_the_tests_follows_piped_runs_and_later_edits() {
    let sandbox = Sandbox::new();
    let agent = started(&sandbox, "s");
    let tests = || sandbox.json(&["report", "--json"])["tests"].clone();
    agent.edit("src/tax.py");
    assert_eq!(tests(), "stale");
    runs(&agent, "pytest | tail -5", FAILED);
    assert_eq!(tests(), "fail");
    runs(&agent, "pytest | head -1", "=== test session starts ===\n");
    assert_eq!(tests(), "unknown");
    runs(&agent, "pytest | tail -5", PASSED);
    agent.edit("README.md");
    assert_eq!(tests(), "pass");
    agent.edit("src/cart.py");
    let untested = json!([sandbox.project.join("src/cart.py")]);
    assert_eq!(sandbox.json(&["status", "--json"])["untested"], untested);
    let listed = &sandbox.json(&["list", "--json"])[0];
    assert_eq!([&listed["title"], &listed["tests"]], ["add tax to the cart", "stale"]);
}

#[test]
fn of_a_command_and_its_output_only_the_label_and_a_commits_subject_are_stored() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", GATE);
    let agent = started(&sandbox, "s");
    agent.edit("src/tax.py");
    let output = format!("quokka\n{}", FAILED.replace("test_a", "quokka"));
    for command in [
        "git commit -m quokka",
        "QUOKKA=quokka pytest -k quokka tests/quokka.py 2>&1 | tail -9",
        "cd quokka && npm test -- quokka > quokka.log; cat quokka.log",
        "python -c 'print(\"quokka\")'; python quokka.py; curl https://quokka.test",
        "cat <<END | psql quokka\nquokka\nEND",
        "echo 'quokka",
    ] {
        runs(&agent, command, &output);
    }
    runs(
        &agent,
        "pytest && git commit -m 'Add tax' -m quokka",
        &format!("{PASSED}[main 3a7ed3c] Add tax\n quokka\n"),
    );
    stops(&agent, "quokka");
    sandbox.ok(&["segment"]);

    let files =
        ignore::WalkBuilder::new(&sandbox.home).standard_filters(false).build().map(Result::unwrap);
    let mut stored = String::new();
    for file in files.filter(|file| file.path().is_file()) {
        stored += &format!(
            "{} {}\n",
            file.path().display(),
            String::from_utf8_lossy(&std::fs::read(file.path()).unwrap())
        );
    }
    assert!(
        stored.contains("\"subject\":\"Add tax\"") && stored.contains("\"label\":\"npm test\"")
    );
    assert_eq!(stored.lines().find(|line| line.to_lowercase().contains("quokka")), None);
}

#[test]
fn every_view_tells_the_same_of_a_broken_step() {
    let sandbox = Sandbox::new();
    assert_eq!(skips_the_test(&sandbox).1, "");
    let steps = sandbox.json(&["report", "--json"])["runs"][0]["steps"].clone();
    assert!(verdicts(&steps).contains(&"broken"), "{steps}");
    assert_eq!(sandbox.json(&["export"])[0]["steps"], steps);
    let rows = sandbox.ok(&["export", "--format", "ndjson"]);
    let rows: Vec<Value> = rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    assert_eq!(rows[0]["steps"], steps);
    let reason = steps.as_array().unwrap().last().unwrap()["reason"].as_str().unwrap();
    assert!(rows.last().unwrap()["flags"].as_array().unwrap().contains(&json!(reason)));
    sandbox.ok(&["dashboard", "--no-open", "-o", "../page.html"]);
    assert!(sandbox.read("../page.html").contains(reason));

    let shown = sandbox.ok(&["check"]);
    assert!(shown.contains(&format!("is broken, but not adopted: {reason}")), "{shown}");
    sandbox.write(".skill-audit.toml", "[skills.tdd]\nsteps = 'check'\n");
    assert!(sandbox.fails(1, &["check"]).contains("broken step"));
    sandbox.write(".skill-audit.toml", "[skills.tdd]\nsteps = 'off'\n");
    assert!(!sandbox.ok(&["check"]).contains("step"));
}

#[test]
fn a_commit_is_refused_until_the_tests_are_known_to_pass() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", GATE);
    let agent = started(&sandbox, "s");
    assert_eq!(runs(&agent, "git commit -m docs", ""), "");
    agent.edit("src/tax.py");
    let refusal = runs(&agent, "git commit -m tax", "");
    assert!(
        refusal.contains("It needs a passing test run after the last source edit."),
        "{refusal}"
    );
    assert!(runs(&agent, "pytest | tail && git commit -m tax", "").contains("no pipe"));
    assert!(runs(&agent, "pytest; git commit -m tax", "").contains("deny"));
    runs(&agent, "pytest | tail", FAILED);
    assert!(runs(&agent, "git commit -m tax", "").contains("with failing tests"));
    runs(&agent, "pytest | grep -c x", "3\n");
    assert!(runs(&agent, "git commit -m tax", "").contains("no pipe"));
    assert_eq!(runs(&agent, "pytest && git commit -m tax", PASSED), "");
    let report = sandbox.json(&["report", "--json"]);
    assert_eq!(
        (verdicts(&report["steps"]), &report["counts"]["denied"]),
        (vec!["kept"], &json!(5))
    );
    sandbox.ok(&["check"]);
}

#[test]
fn a_read_counts_even_if_it_is_the_first_thing_that_the_agent_does() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".skill-audit.toml",
        "[[step]]\nname = 'read'\nneed = 'read CONTRIBUTING.md'\nbefore = 'edit'\nenforce = true\n",
    );
    assert!(started(&sandbox, "careless").edit("src/a.py").contains("read of CONTRIBUTING.md"));
    let agent = started(&sandbox, "careful");
    agent.call("Read", json!({"file_path": sandbox.write("CONTRIBUTING.md", "Be kind.")}), || {
        json!({})
    });
    assert_eq!(agent.edit("src/a.py"), "");
}

#[test]
fn the_gate_sees_new_events_and_a_changed_rules_file_in_a_long_session() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", GATE);
    let agent = started(&sandbox, "s");
    (0..60).for_each(|n| drop(agent.edit(format!("src/{n}.py"))));
    assert!(runs(&agent, "git commit", "").contains("deny"));
    runs(&agent, "pytest", PASSED);
    assert_eq!(runs(&agent, "git commit", ""), "");
    sandbox.write(".skill-audit.toml", GATE.replace("test pass", "lint pass"));
    assert!(runs(&agent, "git commit", "").contains("passing lint run"));
}

#[test]
fn an_agent_is_sent_back_once_in_a_turn() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[skills.tdd]\nsteps = 'enforce'\n");
    let (mut agent, reply) = skips_the_test(&sandbox);
    assert!(reply.contains("\"block\"") && reply.contains("saw a test fail"), "{reply}");
    assert_eq!(sandbox.json(&["list", "--json"])[0]["state"], "working");
    assert_eq!(stops(&agent, "Done."), "");

    agent.prompt("go on");
    assert_eq!(stops(&agent, "Which runner do you use?"), "");
    let helper = agent.agent("a1");
    helper.send("SubagentStart", json!({"agent_type": "general-purpose"}));
    assert_eq!(stops(&agent, "Waiting for the helper."), "");
    assert_eq!(stops(&helper, "Done."), "");
    assert!(stops(&agent, "Done.").contains("\"block\""));

    agent.edit("tests/test_tax.py");
    runs(&agent, "pytest | tail", FAILED);
    agent.edit("src/tax.py");
    runs(&agent, "pytest | tail", PASSED);
    assert_eq!(stops(&agent, "Done."), "");
    sandbox.ok(&["check"]);
}

#[test]
fn a_broken_step_fails_only_the_branch_where_it_broke() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".skill-audit.toml",
        "[[step]]\nname = 'tested'\nneed = 'test pass'\nsince = 'edit source'\nbefore = 'push'\n",
    );
    sandbox.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    sandbox.git(&["branch", "other"]);
    sandbox.git(&["switch", "-q", "-c", "work"]);
    let agent = started(&sandbox, "s");
    agent.write("src/tax.py", "rate = 1\n");
    runs(&agent, "git push", "");
    assert!(sandbox.fails(1, &["check", "--branch"]).contains("pushed with no passing test run"));
    sandbox.git(&["add", "src"]);
    sandbox.git(&["commit", "-q", "-m", "tax"]);
    sandbox.git(&["switch", "-q", "other"]);
    agent.write("README.md", "docs");
    assert!(sandbox.ok(&["check", "--branch"]).contains("1 session examined"));
}

#[test]
fn a_teams_steps_file_is_listed_judged_and_enforced_by_either_name_of_its_skill() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".claude/skills/migrate/SKILL.md",
        "---\nname: db-migrate\ndescription: x\n---\nMigrate.\n",
    );
    assert!(sandbox.ok(&["steps", "migrate"]).contains("migrate/steps.toml (not there yet)"));
    sandbox.write(
        ".claude/skills/migrate/steps.toml",
        format!("\u{feff}{}", OWN_STEPS.replace('\n', "\r\n")),
    );
    for name in ["migrate", "/migrate", ".claude/skills/migrate/steps.toml"] {
        assert!(
            sandbox
                .ok(&["steps", name])
                .starts_with("leaves the push to the user  show\n  allows no push\n")
        );
    }
    assert!(sandbox.fails(1, &["steps", "migrat"]).contains("no host has a skill"));
    for name in ["migrate", "db-migrate"] {
        sandbox.write(".skill-audit.toml", format!("[skills.{name}]\nsteps = 'enforce'\n"));
        let agent = started(&sandbox, name);
        assert_eq!(runs(&agent, "git push", ""), "");
        agent.skill("migrate");
        assert!(runs(&agent, "git push", "").contains("leaves the push to the user"), "{name}");
    }
}

#[test]
fn a_mistake_in_steps_is_named_and_stops_no_agent() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/migrate/SKILL.md", "Migrate.\n");
    sandbox.write(".claude/skills/migrate/steps.toml", OWN_STEPS.replace("'push'", "'psuh'"));
    let mistake = "steps.toml: line 3: never: \"psuh\" is no event; did you mean \"push\"?";
    let agent = started(&sandbox, "s");
    agent.skill("migrate");
    sandbox.ok(&["check"]);
    sandbox.write(".skill-audit.toml", "[skills.migrate]\nsteps = 'enforce'\n");
    assert!(!runs(&agent, "git push", "").contains("deny"));
    for command in [&["steps", "migrate"][..], &["doctor"], &["check"]] {
        assert!(sandbox.fails(1, command).contains(mistake), "{command:?}");
    }

    sandbox.write(".skill-audit.toml", "");
    sandbox.write("web/.skill-audit.toml", GATE);
    agent.edit("web/a.ts");
    assert!(
        sandbox.fails(1, &["check"]).contains("belong in the rules file at the repository's root")
    );
}

#[test]
fn the_header_and_the_steps_agree_on_several_runs_in_one_call() {
    let sandbox = Sandbox::new();
    let step = "[[step]]\nname = 'tested'\nneed = 'test pass'\nsince = 'edit source'\n";
    sandbox.write(".skill-audit.toml", step);
    for (session, first, second, expected) in [
        ("again", ("pytest", FAILED), ("pytest", PASSED), ["unknown", "unknown"]),
        ("other", ("pytest", FAILED), ("make test", PASSED), ["fail", "broken"]),
        ("unread", ("pytest", FAILED), ("make test | wc", "1 2 3\n"), ["fail", "broken"]),
        ("worse", ("pytest", PASSED), ("pytest | tail", FAILED), ["fail", "broken"]),
        ("both", ("pytest", PASSED), ("pytest", PASSED), ["pass", "kept"]),
    ] {
        let agent = started(&sandbox, session);
        agent.edit("src/tax.py");
        let command = format!("{}; echo next; {}", first.0, second.0);
        runs(&agent, &command, &format!("{}next\n{}", first.1, second.1));
        stops(&agent, "Done.");
        let report = sandbox.json(&["report", session, "--json"]);
        assert_eq!([&report["tests"], &report["steps"][0]["verdict"]], expected, "{session}");
    }
}

#[test]
fn a_run_in_an_unrelated_folder_keeps_its_result_and_does_not_count_for_the_project() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", GATE);
    sandbox.write("../scratch/test_b.py", "");
    let agent = started(&sandbox, "s");
    let report = || sandbox.json(&["report", "--json"]);
    agent.edit("src/tax.py");
    for (nth, folder) in ["../scratch", "~/scratch"].into_iter().enumerate() {
        runs(&agent, &format!("cd {folder} && pytest"), PASSED);
        let (report, expected) = (report(), [json!("pass"), json!(4), json!(true)]);
        let run = &report["commands"][nth];
        assert_eq!(["result", "passed", "elsewhere"].map(|key| run[key].clone()), expected);
        assert_eq!([&report["tests"], &report["steps"][0]["verdict"]], ["stale", "pending"]);
    }
    assert!(sandbox.ok(&["frame", "--width", "40"]).contains("elsewhere: 4 passed"));
    assert!(
        runs(&agent, "cd ../scratch && pytest && cd ../proj && git commit", "").contains("deny")
    );
    runs(&agent, "cd ~/proj/src && pytest", PASSED);
    runs(&agent, "cd ../scratch && pytest | tail", FAILED);
    assert_eq!([&report()["tests"], &report()["steps"][0]["verdict"]], ["pass", "kept"]);
}

#[test]
fn a_step_knows_a_skill_by_the_name_in_its_front_matter() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/folder/SKILL.md", "---\nname: plan\ndescription: x\n---\n");
    let step = "[[step]]\nname = 'plans'\nneed = 'skill plan'\nbefore = 'edit source'\n";
    sandbox.write(".skill-audit.toml", step);
    let agent = started(&sandbox, "s");
    agent.skill("folder");
    agent.edit("src/tax.py");
    sandbox.ok(&["check", "s"]);
    started(&sandbox, "t").edit("src/tax.py");
    sandbox.fails(1, &["check", "t"]);
}

#[test]
fn a_skill_is_adopted_also_with_its_slash() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[skills.'/tdd']\nsteps = 'check'\n");
    skips_the_test(&sandbox);
    sandbox.fails(1, &["check"]);
}

#[test]
fn two_steps_may_not_differ_only_in_letter_case() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", OWN_STEPS.to_owned() + &OWN_STEPS.replace("leav", "Leav"));
    assert!(sandbox.fails(1, &["steps"]).contains("another step named"));
}

#[test]
fn the_hook_and_a_scan_both_take_commands_from_the_project_that_the_session_started_in() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[commands]\ntest = ['ours']");
    sandbox.git(&["init", "-q", "../other"]);
    sandbox.write("../other/.skill-audit.toml", "[commands]\ntest = ['theirs']");
    let mut agent = started(&sandbox, "hooked");
    let mut transcript = Transcript::new(&sandbox, "scanned", "2026-04-10T14:00:00Z");
    transcript.prompt("add tax").edit("a.py").cwd = sandbox.home.join("other");
    agent.base["cwd"] = json!(transcript.cwd);
    for command in ["ours", "theirs"] {
        runs(&agent, command, PASSED);
        transcript.call(command, "Bash", json!({"command": command}), true);
        transcript.rows.last_mut().unwrap()["toolUseResult"] = json!({"stdout": PASSED});
    }
    transcript.save();
    sandbox.ok(&["scan"]);
    for session in ["hooked", "scanned"] {
        let commands = &sandbox.json(&["report", session, "--json"])["commands"];
        assert_eq!([&commands[0]["kind"], &commands[1]["kind"]], ["test", "other"], "{session}");
        assert_eq!(commands[0]["passed"], 4, "{session}");
    }
}
