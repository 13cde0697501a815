//! The hook refuses exactly the calls that the views would then flag.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::*;
use crate::event::SessionId;
use crate::project::resolve;
use crate::timeline::tests::seeded;

const FILES: [&str; 10] = [
    "app/src/a.rs",
    "app/docs/a.md",
    "app/AGENTS.md",
    "app/CLAUDE.md",
    "app/linked-src/b.rs",
    "app/to-other.rs",
    "app/vendor/src/a.rs",
    "other/src/a.rs",
    "loose/src/a.rs",
    "app/docs/../src/new/c.rs",
];
const ROOTS: [&str; 4] = ["app", "app/vendor", "other", "loose"];

/// Three repositories, one inside another, a folder outside git, and links within and across them.
fn lay_out(home: &Path) {
    for dir in
        ["app/.git", "app/src", "app/docs", "app/vendor/.git", "other/.git", "other/src", "loose"]
    {
        fs::create_dir_all(home.join(dir)).unwrap();
    }
    for (link, target) in
        [("CLAUDE.md", "AGENTS.md"), ("linked-src", "src"), ("to-other.rs", "../other/src/a.rs")]
    {
        symlink(target, home.join("app").join(link)).unwrap();
    }
    ["app/AGENTS.md", "other/src/a.rs"]
        .iter()
        .for_each(|file| fs::write(home.join(file), "").unwrap());
}

fn rules() -> impl Strategy<Value = String> {
    let paths = select(&["'src/**'", "'*.md'", "'AGENTS.md'", "'*', '!docs/**'"][..]);
    let rule = (paths, "[ab]", select(&["session", "turn"][..])).prop_map(|(paths, skill, within)| {
        format!("[[rule]]\npaths = [{paths}]\nskills = ['{skill}']\nwithin = '{within}'\nenforce = true\n")
    });
    prop::collection::vec(rule, 0..3).prop_map(|rules| rules.concat())
}

#[derive(Clone, Debug)]
enum Move {
    Prompt,
    Skill(String),
    Edit(&'static str),
}

fn moves() -> impl Strategy<Value = Vec<(Option<String>, Move)>> {
    let each = prop_oneof![
        1 => Just(Move::Prompt),
        1 => "(p:)?[ab]".prop_map(Move::Skill),
        4 => select(&FILES[..]).prop_map(Move::Edit),
    ];
    prop::collection::vec((prop::option::weighted(0.3, "[st]"), each), 1..16)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_gate_and_check_agree(
        rules in prop::array::uniform4(rules()),
        start in select(&["app", "app/src", "loose"][..]),
        moves in moves(),
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let home = resolve(scratch.path());
        lay_out(&home);
        for (root, rules) in ROOTS.iter().zip(&rules) {
            fs::write(home.join(root).join(crate::rules::FILE_NAME), rules).unwrap();
        }
        let settings = Settings::from_environment(vec![("HOME".into(), home.clone().into())]);
        let (mut refused, mut turn) = (Vec::new(), 0);
        for (call, (agent, step)) in moves.into_iter().enumerate() {
            turn += usize::from(matches!(step, Move::Prompt) && agent.is_none());
            let send = |event: &str, mut payload: Value| {
                let base = json!({
                    "hook_event_name": event, "session_id": "s", "cwd": home.join(start), "agent_id": agent,
                    "prompt_id": format!("turn{turn}"), "tool_use_id": format!("call{call}"),
                });
                payload.as_object_mut().unwrap().extend(base.as_object().unwrap().clone());
                let host = Host::named("claude").unwrap();
                answer(host, payload.to_string().as_bytes(), &settings, &mut Vec::new()).unwrap()
            };
            match step {
                Move::Prompt => drop(send("UserPromptSubmit", json!({"prompt": "go on"}))),
                Move::Skill(name) => {
                    send("PostToolUse", json!({"tool_name": "Skill", "tool_input": {"skill": name}}));
                }
                Move::Edit(file) => {
                    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": home.join(file)}});
                    refused.push(send("PreToolUse", edit.clone()).is_some());
                    // Made all the same, to see what `check` says of it.
                    send("PostToolUse", edit);
                }
            }
        }
        let review = Review::load(&Store::new(&settings.dir), SessionId::new("s"), &settings).unwrap();
        let edits = (0..).zip(review.timeline.entries()).filter(|(_, entry)| entry.edit().is_some());
        let broken: Vec<bool> = edits.map(|(index, _)| review.verdicts.breaks(index)).collect();
        prop_assert_eq!(refused, broken);
    }
}

const STEPS: [&str; 7] = [
    "need = 'test pass'\nsince = 'edit source'\nbefore = ['commit', 'push']",
    "need = 'test fail'\nbefore = 'edit source'",
    "need = 'lint'\nwhen = 'edit test'\nunless = 'test pass'\nbefore = 'commit'",
    "never = 'push'\nuntil = 'commit'",
    "skill = 'a'\nnever = 'edit source'\nuntil = ['prompt', 'skill b']",
    "skill = 'a'\nneed = 'edit docs'\nbefore = 'skill b'",
    "skill = 'b'\nneed = 'test pass'\nsince = 'edit'\nbefore = 'push'",
];

/// A tool, its input and its output; a prompt or a stop has no tool.
fn calls() -> impl Strategy<Value = (&'static str, &'static str, &'static str)> {
    select(
        &[
            ("", "UserPromptSubmit", ""),
            ("", "Stop", ""),
            ("Skill", "a", ""),
            ("Skill", "b", ""),
            ("Edit", "src/a.py", ""),
            ("Edit", "tests/test_a.py", ""),
            ("Edit", "docs/a.md", ""),
            ("Bash", "pytest | tail", "=== 2 passed in 0.1s ===\n"),
            ("Bash", "pytest | tail", "=== 1 failed in 0.1s ===\n"),
            ("Bash", "ruff check", ""),
            ("Bash", "git commit -m x", ""),
            ("Bash", "git push", ""),
            ("Bash", "pytest && git commit -m x && git push", "=== 2 passed in 0.1s ===\n"),
        ][..],
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_gate_and_the_views_agree_on_steps(
        steps in prop::sample::subsequence(&STEPS[..], 1..4),
        calls in prop::collection::vec((prop::option::weighted(0.2, "[st]"), calls()), 1..40),
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let (home, app) = (resolve(scratch.path()), resolve(scratch.path()).join("app"));
        fs::create_dir_all(app.join(".git")).unwrap();
        let step = |(n, step)| format!("[[step]]\nname = 'step {n}'\nenforce = true\n{step}\n");
        fs::write(app.join(crate::rules::FILE_NAME), steps.iter().enumerate().map(step).collect::<String>()).unwrap();
        let settings = Settings::from_environment(vec![("HOME".into(), home.into())]);
        let (store, mut turn) = (Store::new(&settings.dir), 0);
        let review = || Review::load(&store, SessionId::new("s"), &settings).unwrap();
        let first = (None, ("", "UserPromptSubmit", ""));
        for (call, (agent, (tool, input, output))) in [first].into_iter().chain(calls).enumerate() {
            turn += usize::from(input == "UserPromptSubmit");
            let send = |event: &str| {
                let payload = json!({
                    "hook_event_name": event, "session_id": "s", "cwd": app, "prompt": "go on",
                    "agent_id": agent.as_ref().filter(|_| !tool.is_empty()),
                    "prompt_id": format!("turn{turn}"), "tool_use_id": format!("call{call}"), "tool_name": tool,
                    "tool_input": {"skill": input, "file_path": app.join(input), "command": input},
                    "tool_response": {"stdout": output},
                });
                answer(Host::named("claude").unwrap(), payload.to_string().as_bytes(), &settings, &mut Vec::new()).unwrap()
            };
            if tool.is_empty() {
                send(input);
                continue;
            }
            let refusal = send("PreToolUse");
            let known = review().timeline.entries().len() as u32;
            // Made all the same, to see what the views say of it.
            send("PostToolUse");
            let review = review();
            let flags: Vec<_> = (known..review.timeline.entries().len() as u32).flat_map(|index| review.audit().flags_at(index)).collect();
            prop_assert_eq!(refusal.is_some(), !flags.is_empty(), "call {}: {:?} {:?}", call, refusal, flags);
        }
    }
}
