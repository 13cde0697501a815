//! What git moves is no edit; what is edited beside that is.

use super::*;

/// On `other`, `b.rs` differs, `h.rs` is gone and `o.rs` is new.
fn branched() -> Sandbox {
    with_other_branch(committed())
}

pub fn with_other_branch(sandbox: Sandbox) -> Sandbox {
    sh(&sandbox, "git checkout -qb other; echo more >> b.rs; rm h.rs; echo o > o.rs");
    sh(&sandbox, "git add -A; git commit -qm other; git checkout -q main");
    sandbox
}

#[test]
fn files_that_only_moved_with_git_do_not_count() {
    for command in [
        "git checkout other",
        "git switch other && make",
        "git pull . other; make",
        "git merge --no-ff --no-commit other; make",
        "git checkout other -- o.rs; make",
        "git cherry-pick other; make",
        "git reset --hard other; make",
        "sh ../switch.sh",
    ] {
        let sandbox = branched();
        sandbox.write("../switch.sh", "git checkout other");
        assert_eq!(after(&sandbox, command), NOTHING, "{command}");
        assert_eq!(sandbox.read("o.rs"), "o\n", "{command}");
    }
}

#[test]
fn stashing_and_unstashing_do_not_count() {
    let sandbox = committed();
    sh(&sandbox, "echo dirty >> a.rs; rm b.rs; echo new > new.rs");
    assert_eq!(after(&sandbox, "git stash -u; make; git stash pop"), NOTHING);
    assert_eq!(after(&sandbox, "git stash -u; make"), NOTHING);
    assert_eq!(after(&sandbox, "git stash pop; echo x >> h.rs"), ["modify h.rs"]);
    assert_eq!(after(&sandbox, "git stash; make"), NOTHING);
    assert_eq!(after(&sandbox, "git stash pop; echo x >> h.rs"), ["modify h.rs"]);
}

#[test]
fn an_edit_beside_a_checkout_counts() {
    let sandbox = branched();
    sandbox.write("loose.rs", "");
    let found = after(&sandbox, "git checkout other; echo x >> b.rs; rm loose.rs a.rs; touch n.rs");
    assert_eq!(found, ["delete a.rs", "modify b.rs", "delete loose.rs", "create n.rs"]);
}

#[test]
fn an_edit_committed_in_the_same_command_counts_and_an_earlier_one_does_not() {
    let sandbox = branched();
    sh(&sandbox, "echo earlier >> src/c.rs");
    assert_eq!(after(&sandbox, "sed -i s/one/two/ a.rs && git commit -qam x"), ["modify a.rs"]);
    let command = "git checkout -qb new; echo x >> a.rs; git mv b.rs m.rs; git commit -qam y";
    assert_eq!(after(&sandbox, command), ["modify a.rs", "delete b.rs", "create m.rs"]);
    sh(&sandbox, "echo earlier >> src/c.rs");
    assert_eq!(after(&sandbox, "git commit -qam z && git checkout main"), NOTHING);
}

#[test]
fn an_ignored_worktree_that_the_agent_moves_into_is_recorded_with_its_branch() {
    let sandbox = committed();
    let (mut session, worktree) = (sandbox.claude("s"), sandbox.project.join(".worktrees/auth"));
    start(&sandbox, &session, "git worktree add .worktrees/auth -b auth").run().end();
    session.base["cwd"] = json!(worktree);
    start(&sandbox, &session, "sed -i s/one/two/ a.rs").run().end();
    assert_eq!(logged(&sandbox, "s"), ["modify .worktrees/auth/a.rs"]);
    let event = &sandbox.events("s")[0];
    assert_eq!((&event["worktree"], &event["branch"]), (&json!(worktree), &json!("auth")));

    assert_eq!(
        after(&sandbox, "rm .worktrees/*/none; rm .worktrees/auth/b*"),
        ["delete .worktrees/auth/b.rs"]
    );
    assert_eq!(after(&sandbox, "rm -rf .worktrees/auth"), NOTHING);
}

#[test]
fn a_worktree_made_and_edited_in_one_command_gives_only_the_edits() {
    let sandbox = committed();
    let command = "git worktree add .worktrees/w && cd .worktrees/w && sed -i s/one/two/ a.rs \
                   && git commit -qam x && touch n.rs";
    assert_eq!(after(&sandbox, command), ["modify .worktrees/w/a.rs", "create .worktrees/w/n.rs"]);
}

#[test]
fn a_repository_inside_the_project_follows_its_own_rules() {
    let sandbox = committed();
    let command = "git clone -q . inner && git init -q fresh && touch fresh/f.rs";
    assert_eq!(after(&sandbox, command), ["create fresh/f.rs"]);
    sandbox.write("../edit.sh", "cd inner; echo x >> a.rs; touch x.log ../fresh/x.log");
    assert_eq!(after(&sandbox, "sh ../edit.sh"), ["create fresh/x.log", "modify inner/a.rs"]);
}

#[test]
fn a_repository_that_is_moved_is_deleted_and_created() {
    let sandbox = committed();
    sh(&sandbox, "git init -q old; cd old; touch f.rs; git add .; git commit -qm first");
    age(&sandbox, "old/f.rs", 1100);
    assert_eq!(after(&sandbox, "mv old new"), ["create new/f.rs", "delete old/f.rs"]);
}

#[test]
fn a_submodule_that_comes_and_goes_changes_only_the_list_of_them() {
    let sandbox = committed();
    sh(&sandbox, "git clone -q . ../lib; git config --global protocol.file.allow always");
    assert_eq!(after(&sandbox, "git submodule add ../lib lib"), ["create .gitmodules"]);
    sh(&sandbox, "git commit -qm lib");
    assert_eq!(after(&sandbox, "git submodule deinit lib; make"), NOTHING);
    assert!(!sandbox.project.join("lib/a.rs").exists());
    assert_eq!(after(&sandbox, "git submodule update --init; make"), NOTHING);
    assert!(sandbox.project.join("lib/a.rs").exists());
}

#[test]
fn a_file_that_has_long_been_dirty_is_not_listed_for_going_through_the_stash() {
    let sandbox = branched();
    sh(&sandbox, "echo dirty >> a.rs");
    age(&sandbox, "a.rs", 20);
    (0..200).for_each(|n| drop(sandbox.write(format!("later/{n}"), "")));
    assert_eq!(after(&sandbox, "git stash; git pull . other; git stash pop; make"), NOTHING);
}

/// `operation` has stopped at a conflict in `b.rs`.
fn conflicted(operation: &str) -> Sandbox {
    let mut sandbox = branched();
    sandbox.set("GIT_EDITOR", "true");
    sh(&sandbox, &format!("echo mine >> b.rs; git commit -qam mine; ! git {operation} other"));
    sandbox
}

#[test]
fn a_conflict_resolved_in_the_command_that_goes_on_counts() {
    for (operation, then) in [
        ("merge", "git commit -qam merged"),
        ("merge", "git add b.rs; git merge --continue"),
        ("merge", "git checkout HEAD -- h.rs"),
        ("rebase", "git add b.rs; git rebase --continue"),
        ("cherry-pick", "git add b.rs; git cherry-pick --continue"),
    ] {
        let found = after(&conflicted(operation), &format!("sed -i '/^[<=>]/d' b.rs; {then}"));
        assert_eq!(found, ["modify b.rs"], "{then}");
    }
    assert_eq!(after(&conflicted("merge"), "git merge --abort; make"), NOTHING);
}

#[test]
fn committing_what_git_moved_is_no_edit_and_a_mailed_patch_is_one() {
    for moves in ["merge --squash other", "cherry-pick -n other", "checkout other -- o.rs"] {
        let sandbox = branched();
        assert_eq!(after(&sandbox, &format!("git {moves} && git commit -qm x")), NOTHING);
        assert_eq!(sandbox.read("o.rs"), "o\n", "{moves}");
    }
    let found = after(&branched(), "git format-patch -1 other --stdout | git am");
    assert_eq!(found, ["modify b.rs", "delete h.rs", "create o.rs"]);
}

#[test]
fn the_files_of_a_new_repositorys_first_commit_are_new() {
    let command = "git init -q new; cd new; touch f.rs; git add .; git commit -qm first";
    assert_eq!(after(&committed(), command), ["create new/f.rs"]);
}

#[test]
fn a_loop_over_other_repositories_is_followed_into_each() {
    let sandbox = committed();
    sh(&sandbox, "git clone -q . ../one; git worktree add -q ../two");
    let found = after(&sandbox, "for d in ../one ../two; do (cd $d && rm a.rs); done");
    let deleted = |name| format!("delete {}/{name}/a.rs", sandbox.home.display());
    assert_eq!(found, ["one", "two"].map(deleted));
}

#[test]
fn an_edit_that_is_stashed_at_once_counts_and_its_pop_does_not() {
    let sandbox = committed();
    sh(&sandbox, "echo earlier | tee -a h.rs src/c.rs loose.rs ignored.log");
    let command = "sed -i s/one/two/ a.rs h.rs && rm b.rs && touch n.rs && git stash -a";
    let edits = ["modify a.rs", "delete b.rs", "modify h.rs", "create n.rs"];
    assert_eq!(after(&sandbox, command), edits);
    assert_eq!(after(&sandbox, "git stash pop"), NOTHING);
    assert_eq!(sandbox.read("a.rs"), "two a.rs\n");

    sh(&sandbox, "git stash -u; echo more >> a.rs; git stash");
    assert_eq!(after(&sandbox, "git stash pop; make"), NOTHING);
}

#[test]
fn an_edit_that_is_committed_on_a_branch_which_the_command_leaves_counts() {
    let command = "git checkout other; echo x | tee -a a.rs o.rs n.rs; git add -A; git commit -qm x; \
                   git checkout main";
    assert_eq!(after(&branched(), command), ["modify a.rs", "create n.rs", "modify o.rs"]);
}

#[test]
fn where_edits_cannot_be_told_from_what_git_moved_only_named_files_are_certain() {
    let command = "git merge --squash other; echo x >> a.rs; git commit -qam x";
    assert_eq!(
        after(&branched(), command),
        ["modify a.rs", "modify b.rs?", "delete h.rs?", "create o.rs?"]
    );
}
