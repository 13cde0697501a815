//! However the hook calls of several agents interleave, each skill and edit is its own agent's.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    Skill,
    Write,
    /// Long commands that name their file: by its path, by a pattern, and in a loop.
    Redirect,
    Pattern,
    Loop,
    /// Commands that write nothing, and so must get nothing.
    QuickLint,
    SlowLint,
}

const WORK: [Work; 7] = [
    Work::Skill,
    Work::Write,
    Work::Redirect,
    Work::Pattern,
    Work::Loop,
    Work::QuickLint,
    Work::SlowLint,
];

/// One thing that happens at one moment.
enum Moment {
    Hook(&'static str, Value),
    Run(String),
}

/// The three moments of a tool call. `name` is its own, for its skill or its folder.
fn moments(work: Work, name: &str, sandbox: &Sandbox) -> [Moment; 3] {
    let file = sandbox.write(format!("{name}/f.rs"), "one\n");
    let effect = match work {
        Work::Write | Work::Redirect => format!("echo two >> {name}/f.rs"),
        Work::Pattern => format!("sed -i s/one/two/ {name}/*.rs"),
        Work::Loop => format!("for f in {name}/*; do rm $f; done"),
        Work::Skill | Work::QuickLint | Work::SlowLint => "true".into(),
    };
    let (tool, input) = match work {
        Work::Skill => ("Skill", json!({"skill": name})),
        Work::Write => ("Write", json!({"file_path": file})),
        _ => ("Bash", json!({"command": format!("{effect} && npm run lint")})),
    };
    let before = json!({"tool_name": tool, "tool_input": input, "tool_use_id": fresh_id()});
    let mut after = before.clone();
    after["duration_ms"] = json!(if work == Work::QuickLint { 1500 } else { 60_000 });
    after["tool_response"] = json!({"success": true});
    [Moment::Hook("PreToolUse", before), Moment::Run(effect), Moment::Hook("PostToolUse", after)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        // Each case starts the binary some thirty times.
        cases: ProptestConfig::default().cases / 16,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 50,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_skill_and_each_certain_edit_ends_up_with_its_own_agent_once(
        plans in prop::collection::vec(prop::collection::vec(select(&WORK[..]), 1..5), 4),
        order in prop::collection::vec(any::<Index>(), 4 * (4 * 3 + 2)),
    ) {
        let sandbox = Sandbox::new();
        let (mut agents, mut expected) = (Vec::new(), Vec::new());
        let names = [("s", ""), ("s", "one"), ("s", "two"), ("t", "")];
        for ((session, agent), plan) in names.into_iter().zip(plans) {
            let mut script = Vec::new();
            for (index, work) in plan.into_iter().enumerate() {
                let name = format!("{session}{agent}{index}");
                script.extend(moments(work, &name, &sandbox));
                if !matches!(work, Work::QuickLint | Work::SlowLint) {
                    let file = if work == Work::Skill { "" } else { "/f.rs" };
                    expected.push(format!("{session} {agent}: {name}{file}"));
                }
            }
            let mut sender = sandbox.claude(session);
            if !agent.is_empty() {
                sender = sender.agent(agent);
                script.insert(0, Moment::Hook("SubagentStart", json!({})));
            }
            script.push(Moment::Hook(if agent.is_empty() { "Stop" } else { "SubagentStop" }, json!({})));
            agents.push((sender, script.into_iter()));
        }
        for next in order {
            agents.retain(|(_, script)| script.len() > 0);
            if agents.is_empty() {
                break;
            }
            let (sender, script) = next.get_mut(&mut agents);
            match script.next().unwrap() {
                Moment::Hook(event, fields) => drop(sender.send(event, fields)),
                Moment::Run(command) => sh(&sandbox, &command),
            }
        }

        let mut found = Vec::new();
        for session in ["s", "t"] {
            for event in sandbox.events(session) {
                let text = |key: &str| event[key].as_str().unwrap_or_default();
                let what = match text("kind") {
                    "skill" => text("name"),
                    "file" => text("path").rsplit("/proj/").next().unwrap(),
                    "untracked" => text("reason"),
                    _ => continue,
                };
                let doubt = if event["possible"] == true { "?" } else { "" };
                found.push(format!("{session} {}: {what}{doubt}", text("agent")));
            }
        }
        found.sort();
        expected.sort();
        prop_assert_eq!(found, expected);
    }
}
