//! Repositories without git's usual files: reftable, no reflog, and jj.

use super::git::with_other_branch;
use super::*;

#[test]
fn a_checkout_is_no_edit_in_a_reftable_repository_or_without_a_reflog() {
    let no_reflog = "git init -q; git config core.logAllRefUpdates false";
    for init in ["git init -q --ref-format=reftable", no_reflog] {
        let sandbox = committed();
        sh(&sandbox, "rm -rf .git");
        if !sandbox.program("sh").args(["-c", init]).status().unwrap().success() {
            eprintln!("skipped: reftable needs git 2.45");
            continue;
        }
        sh(&sandbox, "git add -A; git commit -qm first");
        let sandbox = with_other_branch(sandbox);
        assert_eq!(after(&sandbox, "git checkout other && make -v"), NOTHING, "{init}");
        assert_eq!(after(&sandbox, "git checkout main; rm a.rs"), ["delete a.rs"], "{init}");
        assert_eq!(after(&sandbox, "echo x >> b.rs; git commit -qam x"), ["modify b.rs"], "{init}");
    }
}

/// Does to git what jj 0.40 does in a colocated repository: it moves a detached HEAD and the index,
/// always with the same message in the reflog.
const JJ: &str = r#"#!/bin/sh
case $1 in
commit) git add -A; to=$(git commit-tree -p HEAD -m x "$(git write-tree)") ;;
new) to=$(git rev-parse "$2"); git read-tree -u --reset "$to" ;;
esac
git update-ref --no-deref -m 'export from jj' HEAD "$to"
"#;

#[test]
fn in_a_colocated_jj_repository_a_commit_keeps_its_edits_and_a_move_has_none() {
    let mut sandbox = committed();
    sandbox.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    let mut sandbox = with_other_branch(sandbox);
    sandbox.env.retain(|(name, _)| name != "GIT_COMMITTER_DATE");
    sandbox.write_program("../bin/jj", JJ);
    sandbox.write(".jj/.gitignore", "/*\n");
    assert_eq!(after(&sandbox, "~/bin/jj new other && make -v"), NOTHING);
    assert_eq!(after(&sandbox, "echo x > f && ~/bin/jj commit"), ["create f"]);
    assert_eq!(after(&sandbox, "echo x > g && ~/bin/jj commit && ~/bin/jj new main"), ["create g"]);
}

#[test]
fn a_jj_repository_without_git_is_one_project_from_any_folder_in_it() {
    let sandbox = committed();
    sh(&sandbox, "rm -rf .git; mkdir -p .jj/repo");
    sandbox.write(
        ".skill-audit.toml",
        "[[rule]]\npaths = [\"*.rs\"]\nskills = [\"tdd\"]\nenforce = true\n",
    );
    let mut session = sandbox.claude("s");
    session.base["cwd"] = json!(sandbox.project.join("src"));
    let call = start(&sandbox, &session, "make");
    sh(&sandbox, "rm a.rs; touch .jj/repo/op x.log");
    call.end();
    assert_eq!(logged(&sandbox, "s"), ["delete a.rs"]);
    assert_eq!(sandbox.json(&["report", "s", "--json"])["counts"]["broken"], 1);
    assert!(session.edit("src/c.rs").contains("\"deny\""));

    let gap = format!("untracked: no earlier list of files in {}/new", sandbox.project.display());
    assert_eq!(after(&sandbox, "mkdir -p new/.jj; touch new/f"), [gap]);
}
