//! The `Skill-Audit:` trailer: writing it through git's hooks, and checking a clone that has no logs.

use crate::shell::sh;
use crate::support::{Sandbox, succeeded, text};

const RULES: &str = "[[rule]]\npaths = ['src/**']\nskills = ['tdd']\n";
const BROKEN: &str = "Skill-Audit: broken src/bad.rs 'needs tdd'\n";

/// On the branch `work`, with the rules committed on `main`.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", RULES);
    sandbox.ok(&["install", "git", "--trailer"]);
    sh(&sandbox, "git add . && git commit -qm rules && git checkout -qb work");
    sandbox
}

/// An agent writes a file, which is then staged. The session `good` holds the skill.
fn stage(sandbox: &Sandbox, session: &str, path: &str) {
    let (mut claude, content) = (sandbox.claude(session), format!("the content of {path}\n"));
    claude.prompt("a private prompt");
    if session == "good" {
        claude.skill("tdd");
    }
    claude.write(path, &content);
    sandbox.git(&["add", "."]);
}

/// Runs a script, and returns the message of the last commit.
fn message_after(sandbox: &Sandbox, script: &str) -> String {
    sh(sandbox, script);
    sandbox.git(&["log", "-1", "--format=format:%B"])
}

/// A clone on another machine.
fn clone(of: &Sandbox) -> Sandbox {
    let ci = Sandbox::new();
    ci.git(&["remote", "add", "origin", text(&of.project)]);
    sh(&ci, "git fetch -q && git checkout -q work && git branch -q main origin/main");
    ci
}

const RANGE: [&str; 3] = ["check", "--range", "main..work"];

#[test]
fn the_trailer_speaks_only_of_what_is_staged() {
    let sandbox = project();
    stage(&sandbox, "good", "src/good.rs");
    stage(&sandbox, "bad", "src/bad.rs");
    // Git stages a commit of named paths in an index of its own.
    let named = message_after(&sandbox, "git commit -qm named src/good.rs");
    assert!(named.contains("skills=tdd") && !named.contains("broken"), "{named}");
    assert!(message_after(&sandbox, "git commit -qm rest").ends_with(BROKEN));

    sandbox.claude("good").write("src/good.rs", "a line that is staged\n");
    sandbox.git(&["add", "."]);
    sandbox.claude("bad").write("src/good.rs", "a line that is staged\nand one that is not\n");
    let part = message_after(&sandbox, "git commit -qm part");
    assert!(part.contains("skills=tdd") && !part.contains("broken"), "{part}");
    assert!(message_after(&sandbox, "git commit -qam all").contains("broken src/good.rs"));
}

#[test]
fn the_trailer_is_right_after_every_kind_of_amend() {
    let sandbox = project();
    stage(&sandbox, "good", "src/good.rs");
    let first = message_after(&sandbox, "git commit -qnm '#12 fix' -m --amend");
    assert!(
        first.starts_with("#12 fix\n\n--amend\n\nSkill-Audit: skills=tdd tests=stale "),
        "{first}"
    );
    for amend in [
        "git commit -q --amend -m new",
        "git -c alias.fix='commit -q --amend --no-edit' fix",
        "GIT_EDITOR=true git commit -qv --amend",
        "git commit -q --fixup HEAD && git rebase -q --autosquash main",
        "git commit -qm next && git reset -q --soft HEAD~ && git commit -qa --amend -C ORIG_HEAD",
    ] {
        stage(&sandbox, "bad", "src/bad.rs");
        let message = message_after(&sandbox, amend);
        assert!(message.ends_with(BROKEN), "{amend}: {message}");
        assert_eq!(message.matches("skills=tdd").count(), 1, "{amend}: {message}");
        let message =
            message_after(&sandbox, "git rm -q src/bad.rs; git commit -q --amend --no-edit");
        assert_eq!(message.lines().last(), first.lines().last(), "{amend}");
    }
    let by_hand = "git rm -rq src; echo mine > notes; git add .; git commit -q --amend --no-edit";
    assert!(!message_after(&sandbox, by_hand).contains("Skill-Audit"));
}

#[test]
fn the_trailer_neither_blocks_a_commit_nor_keeps_an_empty_message_from_ending_one() {
    let sandbox = project();
    stage(&sandbox, "bad", "src/bad.rs");
    let called_off = "! GIT_EDITOR=true git commit -qvs && ! git commit -qm ''";
    assert_eq!(message_after(&sandbox, called_off), "rules\n");
    sandbox.write(".skill-audit.toml", "not toml");
    sandbox.git(&["commit", "-qam", "broken rules"]);
    sandbox.write(
        ".git/hooks/prepare-commit-msg",
        sandbox.read(".git/hooks/prepare-commit-msg").replace("/skill-audit ", "/gone "),
    );
    assert_eq!(message_after(&sandbox, "git commit -q --allow-empty -m on"), "on\n");
}

#[test]
fn a_clone_reads_verdicts_and_acceptances_also_after_a_squash() {
    let sandbox = project();
    stage(&sandbox, "bad", "src/bad.rs");
    sandbox.git(&["commit", "-qm", "bad"]);
    let ci = clone(&sandbox);
    ci.ok(&["install", "git", "--trailer"]);
    assert!(message_after(&ci, "git commit -q --amend --no-edit").ends_with(BROKEN));
    assert!(ci.fails(1, &RANGE).contains("src/bad.rs  needs tdd"));

    assert!(sandbox.fails(1, &["trailer", "accept"]).contains("no commit needs"));
    assert!(
        sandbox
            .ok(&["accept", "src/bad.rs", "-m", "a typo"])
            .contains("skill-audit trailer accept")
    );
    stage(&sandbox, "bad", "src/later.rs");
    sandbox.ok(&["trailer", "accept"]);
    sandbox.fails(1, &["trailer", "accept"]);
    assert_eq!(sandbox.git(&["status", "-s"]), "A  src/later.rs\n");
    let squash = "git checkout -q main -b all && git merge -q --squash work && git commit -q --no-edit && git branch -M work";
    for script in ["true", squash] {
        let ci = clone(&sandbox);
        sh(&ci, script);
        assert!(ci.ok(&RANGE).contains("needs tdd: a typo"));
    }
    sandbox.git(&["commit", "-qm", "later"]);
    assert!(clone(&sandbox).fails(1, &RANGE).contains("src/later.rs  needs tdd"));
}

#[test]
fn other_rules_make_a_verdict_unknown_and_a_damaged_trailer_is_an_error() {
    let sandbox = project();
    sandbox.write(".skill-audit.toml", RULES.replace("src", "lib"));
    sandbox.git(&["commit", "-qam", "narrow"]);
    stage(&sandbox, "bad", "src/bad.rs");
    sandbox.git(&["commit", "-qm", "bad"]);
    let ci = clone(&sandbox);
    assert!(ci.ok(&RANGE).contains("checked against other rules"));
    ci.ok(&["check", "--range", "work~..work", "--require-record"]);
    ci.git(&["commit", "-q", "--amend", "-m", "cut\n\nSkill-Audit: skills=tdd"]);
    assert!(ci.fails(1, &RANGE).contains("damaged trailer"));
}

#[test]
fn the_action_writes_a_summary_and_annotations_in_which_names_stay_text() {
    let sandbox = project();
    stage(&sandbox, "bad", "src/a,b:%`|<b>.rs");
    sandbox.git(&["commit", "-qm", "`@all` [x](y) | ::error::"]);
    let ci = clone(&sandbox);
    let script = include_str!("../../../action.yml").rsplit("run: |").next().unwrap();
    let mut step = ci.program("bash");
    step.args(["-ec", &script.replace("(skill-audit ", &format!("({} ", crate::support::BIN))]);
    step.envs([("BASE", "000000"), ("TIP", "work"), ("DEFAULT_BRANCH", "main")]);
    let output = step.env("GITHUB_STEP_SUMMARY", "../summary").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let both = ci.read("../summary") + &String::from_utf8_lossy(&output.stdout);
    let hash = ci.git(&["rev-parse", "work"]);
    crate::support::snapshot("check-formats.txt", &both.replace(&hash[..8], "HASH"));
    succeeded(step.env("RANGE", "work..work").output().unwrap());
}

#[test]
fn the_commit_that_first_adds_rules_passes_in_a_clone_too() {
    let sandbox = project();
    sh(&sandbox, "git rm -q .skill-audit.toml && git commit -qm none && git branch -f main");
    sandbox.write(".skill-audit.toml", RULES);
    stage(&sandbox, "bad", "src/bad.rs");
    sandbox.git(&["commit", "-qm", "adopt"]);
    let said = clone(&sandbox).ok(&RANGE);
    assert!(
        said.ends_with("1 trailer read, 0 broken\n") && !said.contains("other rules"),
        "{said}"
    );
}
