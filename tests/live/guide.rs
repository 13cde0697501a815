//! Follows `docs/guide.md` word for word, with the real Claude Code.

use crate::docs::blocks;
use crate::evidence::{RIGHT, SUITE};
use crate::rig::*;
use crate::support::{BIN, succeeded};

#[test]
fn the_guide_leads_to_an_enforced_step_and_a_checked_push() {
    let page = |language| blocks("docs/guide.md".as_ref(), language);
    let [install, adopt, push, accept] = &page("sh")[..] else { panic!("the guide has changed") };
    let rig = Rig::new();
    let run = |block: &str| {
        let script = format!("PATH=${{0%/*}}:$PATH; {block}");
        rig.program("sh").args(["-ec", &script, BIN]).output().unwrap()
    };
    rig.add_skill("tdd");
    rig.write("src/test_cart.py", SUITE);
    succeeded(run("git init -q --bare ../remote; git remote add origin ../remote
                   git add .; git commit -qm start; git push -qu origin main"));

    succeeded(run(install));
    rig.write(".skill-audit.toml", &page("toml")[0]);
    assert!(succeeded(run(adopt)).contains("tests pass before a commit"));
    let commit = || shell("git add src && git commit -m total");
    let tests = shell("python3 -B -m unittest discover src");
    rig.script("GO", [write("src/cart.py", &format!("{RIGHT}\n")), commit(), tests, commit()]);
    rig.run(Host::Claude, "GO");
    assert!(rig.model_saw("tests pass before a commit"));
    assert_eq!(rig.json(&["report", "--json"])["counts"]["denied"], 1);

    let refused = run(push);
    let said = String::from_utf8([refused.stdout, refused.stderr].concat()).unwrap();
    assert!(!refused.status.success() && said.contains(&page("text")[0]), "{said}");
    assert!(run(accept).status.success());
    assert_eq!(rig.git(&["log", "-1", "--format=%s", "origin/main"]), "total\n");
}
