//! GitHub Copilot CLI.

use serde_json::{Value, json};

use crate::evidence::{RUN_TESTS, SUITE, WRONG};
use crate::rig::*;
use crate::support::{eventually, succeeded};

const HOST: Host = Host::Copilot;

fn installed() -> Rig {
    let rig = Rig::on(HOST);
    rig.ok(&["install", "copilot"]);
    rig
}

fn told(rig: &Rig, session: &str, kind: &str, field: &str) -> Value {
    let lines = rig.lines(session).into_iter().filter(|line| line["kind"] == kind);
    lines.map(|mut line| line[field].take()).collect()
}

#[test]
fn it_tells_the_story() {
    super::story(HOST);
}

#[test]
fn it_outlives_the_binary() {
    super::outlives_the_binary(HOST);
}

#[test]
fn our_claude_code_plugin_records_it_once_and_as_copilot() {
    let rig = Rig::on(HOST);
    rig.add_skill("tdd");
    let servers = json!({"mcpServers": {"files": {"type": "http", "url": mcp::start()}}});
    rig.write("../.copilot/mcp-config.json", servers.to_string());
    for (install, file) in [(&["claude", "--project"][..], "a.txt"), (&["copilot"], "b.txt")] {
        rig.ok(&[&["install"], install].concat());
        let made = shell(&format!("echo \"[$COPILOT_PROJECT_DIR]\" > made-{file}"));
        rig.script("GO", [skill("tdd"), write(file, "x\n"), subagent("HELP")]);
        let put = json!({"file": rig.project.join(format!("put-{file}"))});
        rig.script("HELP", [made, tool("files-put", put)]);
        rig.run(HOST, "GO");
        let session = rig.session();
        assert_eq!(rig.story(&session), [format!("tdd(tool): {file} made-{file}$ put-{file}$")]);
        assert!(rig.lines(&session).iter().all(|line| line["host"] == "copilot"));
        // Otherwise a Claude Code that the agent starts could be taken for Copilot.
        assert_eq!(rig.read(format!("made-{file}")), "[]\n");
    }
    assert_eq!(rig.json(&["list", "--json"]).as_array().unwrap().len(), 2);
    assert!(!rig.logs.join("state/failures.log").exists());
}

#[test]
fn patches_nested_subagents_and_background_commands_are_recorded() {
    let rig = installed();
    rig.require_skill("tdd");
    rig.write("test_cart.py", SUITE);
    rig.write("cart.py", format!("{WRONG}\n"));
    rig.write(
        "../.copilot/agents/keen.agent.md",
        "---\ndescription: Keen\nskills: [tdd]\n---\nGo.\n",
    );
    let add = |path: &str| patch(&format!("*** Add File: {path}\n+x\n"));
    let keen = json!({"name": "k", "description": "K", "prompt": "OUTER", "agent_type": "keen"});
    let in_background =
        json!({"command": RUN_TESTS, "description": "Test", "mode": "async", "shellId": "t"});
    let long = shell(&format!("seq 20000; {RUN_TESTS}"));
    rig.script("GO", [add("src/a.rs"), tool("task", keen), long, tool("bash", in_background)]);
    rig.script("GO", [tool("read_bash", json!({"shellId": "t", "delay": 20})), say("Go on?")]);
    rig.script("OUTER", [add("src/b.rs"), subagent("INNER")]);
    rig.script("INNER", [add("src/c.rs")]);
    succeeded(rig.headless(HOST, "GO").args(["--model", "gpt-5.4"]).output().unwrap());

    let session = rig.session();
    let verdicts = rig.true_verdicts(&session, "tdd");
    assert_eq!(verdicts, ["src/a.rs broken", "src/b.rs kept", "src/c.rs broken"]);
    assert_eq!(told(&rig, &session, "subagent", "description"), json!(["Keen", "Part"]));
    assert_eq!(told(&rig, &session, "command", "result"), json!(["fail", "fail"]));
    assert_eq!(told(&rig, &session, "command", "failed")[0], 1);
    assert_eq!(told(&rig, &session, "stop", "why"), json!(["done", "done", "question"]));
    let before = rig.lines(&session);
    rig.assert_scan_agrees();
    assert_eq!(rig.lines(&session), before);
}

#[test]
fn its_own_interface_shows_the_state_and_changes_which_skills_are_held() {
    let rig = installed();
    rig.require_skill("tdd");
    rig.add_skill("plan");
    rig.write("src/lib.rs", "");
    let tmux = crate::tmux::Tmux::start(&rig, 120, 100, &["copilot", "--allow-tool=write"]);
    await_ready(&tmux, "%0", HOST);
    let is = |state: &str| {
        eventually(|| rig.json(&["list", "--json"]), |list| list[0]["state"] == state);
    };
    let play = |marker: &str, steps: Vec<Step>| {
        rig.script(marker, steps.into_iter().chain([say(&format!("Over {marker}."))]));
        submit(&tmux, "%0", marker);
        tmux.sees("%0", &format!("Over {marker}."));
        is("done");
    };
    play("ONE", vec![skill("tdd"), skill("plan"), write("src/a.rs", "x\n")]);
    tmux.sees("%0", rig.ok(&["segment"]).trim());
    let first = rig.session();

    submit(&tmux, "%0", "/compact");
    tmux.sees("%0", "Compaction completed");
    play("TWO", vec![write("src/b.rs", "x\n")]);
    play("THREE", vec![skill("tdd"), write("src/c.rs", "x\n")]);
    submit(&tmux, "%0", "/rewind");
    for shown in ["Rewind to a previous point", "Conversation only"] {
        tmux.sees("%0", shown);
        tmux.keys("%0", &["Enter"]);
    }
    tmux.sees("%0", "Rewound");
    tmux.keys("%0", &["C-u"]);
    play("FOUR", vec![write("src/d.rs", "x\n"), skill("tdd")]);
    let verdicts = ["src/a.rs kept", "src/b.rs broken", "src/c.rs kept", "src/d.rs broken"];
    assert_eq!(rig.true_verdicts(&first, "tdd"), verdicts);

    rig.script("FIVE", [shell("touch refused.txt")]);
    submit(&tmux, "%0", "FIVE");
    is("waiting");
    tmux.sees("%0", "Do you want");
    tmux.keys("%0", &["Escape"]);
    is("done");
    rig.write("mine.txt", "x\n");
    submit(&tmux, "%0", "/skill-audit ");
    tmux.sees("%0", "src/d.rs");
    eventually(|| told(&rig, &first, "stop", "why"), |why| why[4] == "interrupted");
    assert!(!rig.story(&first).concat().contains("mine.txt"));

    submit(&tmux, "%0", "/fork");
    tmux.sees("%0", "Forked");
    play("SIX", vec![write("src/e.rs", "x\n")]);
    assert_eq!(rig.true_verdicts(&rig.session(), "tdd"), ["src/e.rs kept"]);
    rig.script("SEVEN", [http_error(400, "no")]);
    submit(&tmux, "%0", "SEVEN");
    is("error");

    // Only here does it offer ask_user.
    assert_offered_tools_are_classified(&rig);
    assert!(!rig.logs.join("state/failures.log").exists());
}

/// Under a grant, a tool that we do not know is refused, which can leave the agent stuck.
fn assert_offered_tools_are_classified(rig: &Rig) {
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    let tools = rig.offered_tools();
    assert!(tools.len() >= 15, "{tools:?}");
    for tool in tools {
        let input = match &*tool {
            "apply_patch" => json!("*** Delete File: a.txt"),
            _ => json!({"path": "a.txt", "command": "ls"}),
        };
        let call = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": rig.project, "tool_name": tool, "tool_input": input});
        assert_eq!(rig.hook("copilot", call), "", "{tool} is not classified");
    }
}

#[test]
fn under_a_grant_it_can_use_its_tools_but_not_push() {
    let rig = installed();
    rig.add_skill("tdd");
    rig.write("a.txt", "x\n");
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    // Hooks get these under other names than the model does.
    let search = ["rg", "glob"].map(|name| tool(name, json!({"pattern": "x"})));
    rig.script("GO", search.into_iter().chain([read("a.txt"), skill("tdd"), subagent("HELP")]));
    let hooks = "*** Delete File: ../.copilot/hooks/skill-audit.json\n";
    rig.script("HELP", [patch("*** Delete File: a.txt\n"), patch(hooks), shell("git push")]);
    succeeded(rig.headless(HOST, "GO").args(["--model", "gpt-5.4"]).output().unwrap());
    assert!(rig.model_saw("SCOPE DENIED: requires git.push"));
    assert!(!rig.project.join("a.txt").exists());
    assert_eq!(told(&rig, &rig.session(), "denied", "tool"), json!(["apply_patch", "bash"]));
    assert_offered_tools_are_classified(&rig);
}

#[test]
fn the_model_is_offered_just_the_skills_that_we_find_no_obstacle_for() {
    let rig = installed();
    let long = format!("description: {}", "x".repeat(1025));
    let cases = [
        ("fine", "name: fine", None),
        ("off", "description: x", Some("off")),
        ("typed", "description: x\ndisable-model-invocation: true", Some("userOnly")),
        ("long", &long, Some("rejected")),
    ];
    for (name, front_matter, _) in cases {
        rig.write(
            format!(".github/skills/{name}/SKILL.md"),
            format!("---\n{front_matter}\n---\nGo.\n"),
        );
    }
    rig.write("../.copilot/settings.json", r#"{"disabledSkills": ["off"]}"#);
    rig.run(HOST, "GO");
    for (name, _, cause) in cases {
        assert_eq!(rig.model_saw(&format!("<name>{name}</name>")), cause.is_none(), "{name}");
        let report = rig.json(&["skills", name, "--host", "copilot", "--json"]);
        assert_eq!(report["causes"][0]["kind"].as_str(), cause, "{report}");
    }
}
