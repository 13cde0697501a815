//! `install git`, and what `doctor` says of git's hooks.

use std::fs;

use crate::shell::sh;
use crate::support::{BIN, Sandbox};

const PRE_PUSH: &str = ".git/hooks/pre-push";

/// The names of the repository's hooks, without git's samples.
fn hooks(sandbox: &Sandbox) -> Vec<String> {
    let files = fs::read_dir(sandbox.project.join(".git/hooks")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| !name.ends_with(".sample")).collect();
    names.sort();
    names
}

#[test]
fn install_adds_hooks_for_all_worktrees_and_uninstall_removes_them() {
    let sandbox = Sandbox::new();
    sh(&sandbox, "git commit -qm first --allow-empty && git worktree add -q ../tree");
    sh(&sandbox, &format!("rm -r .git/hooks && cd ../tree && {BIN} install git"));
    assert_eq!(hooks(&sandbox), ["pre-push"]);
    sandbox.ok(&["install", "git", "--trailer"]);
    assert_eq!(sandbox.ok(&["install", "git"]).matches("git: installed").count(), 3);
    sandbox.ok(&["uninstall", "git", "--trailer"]);
    assert_eq!(hooks(&sandbox), ["pre-push"]);
    sandbox.ok(&["uninstall", "git"]);
    assert_eq!(sandbox.ok(&["uninstall", "git"]), "git: was not installed\n");

    assert!(sandbox.fails(1, &["install", "--trailer"]).contains("for git only"));
    fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    assert!(sandbox.fails(1, &["install", "git"]).contains("not a git repository"));
}

#[test]
fn a_hook_that_the_user_wrote_or_changed_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "git"]);
    for theirs in [sandbox.read(PRE_PUSH) + "make test\n", "skill-audit check --branch".into()] {
        sandbox.write(PRE_PUSH, &theirs);
        let said = sandbox.ok(&["install", "git"]);
        assert!(said.ends_with("\n  skill-audit check --pre-push \"$1\" || exit 1\n"), "{said}");
        assert!(sandbox.ok(&["uninstall", "git"]).contains("by hand"));
        assert_eq!(sandbox.read(PRE_PUSH), theirs);
    }
}

#[test]
fn where_another_tool_manages_the_hooks_the_lines_to_add_are_printed() {
    for (setup, expected) in [
        ("mkdir .husky", ".husky/commit-msg:\n  skill-audit trailer commit-msg \"$1\" || true\n"),
        ("touch lefthook.yml", ".lefthook/pre-push/skill-audit:\n  skill-audit check --pre-push"),
        ("touch .pre-commit-config.yaml", "\n      - id: skill-audit-commit-msg\n"),
        (
            "git config core.hooksPath ci",
            "ci/pre-push:\n  skill-audit check --pre-push \"$1\" || exit 1",
        ),
    ] {
        let sandbox = Sandbox::new();
        sh(&sandbox, setup);
        let said = sandbox.ok(&["install", "git", "--trailer"]);
        assert!(said.starts_with("git: not installed") && said.contains(expected), "{said}");
        assert!(hooks(&sandbox).is_empty() && !sandbox.project.join("ci").exists());
    }
}

#[test]
fn doctor_points_out_the_old_hook_and_a_binary_that_is_gone() {
    let sandbox = Sandbox::new();
    let doctor = || sandbox.fails(1, &["doctor"]);
    sandbox.ok(&["install", "git"]);
    assert!(!doctor().contains("pre-push calls"));
    sandbox.write(PRE_PUSH, sandbox.read(PRE_PUSH).replace(BIN, "/old/skill-audit"));
    assert!(doctor().contains("pre-push calls /old/skill-audit, which is gone"));
    for file in [PRE_PUSH, ".husky/pre-push"] {
        sandbox.write(file, "#!/bin/sh\nexec skill-audit check --branch\n");
        assert!(doctor().contains(&format!("{file} calls `check --branch`")));
    }
}
