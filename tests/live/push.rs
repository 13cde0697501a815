//! A push from start to end: the real Claude Code, git's hooks, the pane, and a clone with no logs.

use crate::rig::*;
use crate::support::{BIN, Sandbox, text};
use crate::tmux::Tmux;

#[test]
fn a_bad_push_is_refused_accepted_in_the_pane_and_read_in_a_clone() {
    let rig = Rig::new();
    rig.add_skill("tdd");
    rig.write(".skill-audit.toml", "[[rule]]\npaths = ['src/**']\nskills = ['tdd']\n");
    rig.ok(&["install", "claude", "git", "--trailer"]);
    rig.git(&["init", "-q", "--bare", "../remote"]);
    rig.git(&["remote", "add", "origin", "../remote"]);
    rig.git(&["add", "."]);
    rig.git(&["commit", "-qm", "rules"]);
    rig.git(&["push", "-qu", "origin", "main"]);

    let commit = |subject| shell(&format!("git add src && git commit -qm {subject}"));
    let bad = [write("src/bad.rs", "fn without_a_skill() {}\n"), commit("bad")];
    let good = [skill("tdd"), write("src/good.rs", "fn with_the_skill() {}\n"), commit("good")];
    rig.script("GO", bad.into_iter().chain(good).chain([shell("git push")]));
    rig.run(Host::Claude, "GO");
    assert!(rig.model_saw("needs tdd") && rig.model_saw("failed to push"));
    assert_eq!(rig.git(&["rev-list", "--count", "origin/main"]), "1\n");

    let tmux = Tmux::start(&rig, 100, 24, &[BIN, "watch"]);
    tmux.sees("%0", "good.rs");
    tmux.keys("%0", &["n", "a"]);
    tmux.types("%0", "only a stub");
    tmux.keys("%0", &["Enter"]);
    tmux.sees("%0", "skill-audit trailer accept");
    rig.ok(&["trailer", "accept"]);
    rig.git(&["push", "-q"]);

    let ci = Sandbox::new();
    ci.git(&["pull", "-q", text(&rig.home.join("remote")), "main"]);
    let check = ["check", "--range", "HEAD~3..HEAD", "--format", "markdown"];
    let verdicts = ci.ok(&check);
    assert!(verdicts.contains("needs tdd: only a stub") && !ci.logs.exists(), "{verdicts}");
    assert_eq!(verdicts, rig.ok(&check));
}
