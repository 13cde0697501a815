//! Random git histories: a push fails exactly when it holds a line that broke a rule.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::RULES;
use super::pushes::project;
use crate::support::{Sandbox, feed};

/// What a person does with git. A command that cannot be done, as in a conflict, is called off.
const COMMANDS: [&str; 14] = [
    "git add -A && git commit -m N",
    "git add -A && git commit -m N",
    "git add -A && git commit --amend -m N",
    "git rebase other || git rebase --abort",
    "git reset --soft $(git merge-base @ origin/main) && git commit --allow-empty -m N",
    "git cherry-pick other || git cherry-pick --abort",
    "git stash -u",
    "git stash pop || (git reset --hard && git clean -fd)",
    "git revert --no-edit @ || git revert --abort",
    "mv $(ls -t src/* | head -1) src/renamedN.rs",
    "git reset --hard && git clean -fd",
    "git branch -m swap && git checkout other && git branch -m feat; git branch -m swap other || git branch -m feat",
    "git merge --no-edit other || git merge --abort",
    "git push -f --no-verify origin @:refs/heads/shared",
];

#[derive(Clone, Debug)]
enum Move {
    /// Who writes a new line, in which file, and whether that replaces the file's last line.
    Write(&'static str, usize, bool),
    Run(&'static str),
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let authors = prop::sample::select(&["unskilled", "skilled", "person"][..]);
    let write = (authors, 0..4_usize, prop::bool::weighted(0.3));
    let one = prop_oneof![
        2 => write.prop_map(|(author, file, replaces)| Move::Write(author, file, replaces)),
        3 => prop::sample::select(&COMMANDS[..]).prop_map(Move::Run),
    ];
    prop::collection::vec(one, 6..24)
}

fn play(sandbox: &Sandbox, nth: usize, step: &Move) {
    match *step {
        Move::Run(command) => {
            let command = command.replace('N', &nth.to_string());
            sandbox.program("bash").args(["-c", &command]).output().unwrap();
        }
        Move::Write(author, file, replaces) => {
            let files = fs::read_dir(sandbox.project.join("src")).into_iter().flatten();
            let names: BTreeSet<_> =
                files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
            let path =
                format!("src/{}", names.into_iter().nth(file).unwrap_or(format!("new{nth}.rs")));
            let before = fs::read_to_string(sandbox.project.join(&path)).unwrap_or_default();
            let mut lines: Vec<&str> = before.lines().collect();
            lines.truncate(lines.len().saturating_sub(usize::from(replaces)));
            let line = format!("line {nth} by {author}\n");
            let content = [&lines[..], &[&line]].concat().join("\n");
            match author {
                "person" => drop(sandbox.write(path, content)),
                session => drop(sandbox.claude(session).write(&path, &content)),
            }
        }
    }
}

/// The lines by the agent without the skill that a commit has, in any file.
fn bad_lines(sandbox: &Sandbox, commit: &str) -> BTreeSet<String> {
    let found = sandbox.program("git").args(["grep", "-h", "unskilled", commit]).output().unwrap();
    String::from_utf8(found.stdout).unwrap().lines().map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        // Each case starts git and the binary some fifty times.
        cases: ProptestConfig::default().cases / 8,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 60,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_push_fails_exactly_when_a_commit_brings_a_line_that_broke_a_rule(moves in moves()) {
        let sandbox = project(RULES);
        // The first commit has the rules, so no move must amend or revert it.
        crate::shell::sh(&sandbox, "git commit -qm start --allow-empty && git branch other");
        sandbox.claude("skilled").skill("tdd");
        for (nth, step) in moves.iter().chain([&Move::Run(COMMANDS[0])]).enumerate() {
            play(&sandbox, nth, step);
        }
        let mut bad = BTreeSet::new();
        for line in sandbox.git(&["rev-list", "--parents", "@", "--not", "--remotes"]).lines() {
            let mut trees = line.split(' ').map(|commit| bad_lines(&sandbox, commit));
            let own = trees.next().unwrap();
            if !trees.fold(own, |new, parent| &new - &parent).is_empty() {
                bad.insert(line[..40].to_owned());
            }
        }
        let input = format!("HEAD {} refs/heads/new {:040}\n", sandbox.git(&["rev-parse", "@"]).trim(), 0);
        let output = feed(&mut sandbox.command(&["check", "--json", "--pre-push"]), input.as_bytes());
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
        let flagged = answer["commits"].as_array().unwrap().iter().filter(|it| it["findings"][0].is_object());
        let flagged: BTreeSet<_> = flagged.map(|it| it["commit"].as_str().unwrap().to_owned()).collect();
        prop_assert_eq!(output.status.success(), bad.is_empty());
        prop_assert_eq!(flagged, bad);
    }
}
