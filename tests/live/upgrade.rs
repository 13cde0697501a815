//! From version 0.2.0 to this one, on the real hosts. `scripts/check-upgrade` builds the old binary.

use std::fs;

use serde_json::Value;

use crate::rig::*;
use crate::support::{BIN, succeeded, text};

#[test]
#[ignore = "needs OLD_BINARY"]
fn recording_goes_on_and_nothing_stored_is_lost() {
    for host in [Host::Claude, Host::Codex, Host::Opencode] {
        upgrade(host, &std::env::var("OLD_BINARY").unwrap());
    }
}

fn upgrade(host: Host, old: &str) {
    let mut rig = Rig::new();
    let binary = rig.home.join("bin/skill-audit");
    let path = std::env::var("PATH").unwrap();
    rig.set("PATH", &format!("{}:{path}", text(binary.parent().unwrap())));
    let put = |version: &str| rig.write_program(&binary, fs::read(version).unwrap());
    let run = |script: &str| rig.program("sh").args(["-ec", script]).output().unwrap();
    let json = |script: &str| -> Value { serde_json::from_str(&succeeded(run(script))).unwrap() };
    let install = format!("skill-audit install {}", host.name());
    let refuses_the_push = || {
        let pushed = run("git push origin work");
        let said = String::from_utf8([pushed.stdout, pushed.stderr].concat()).unwrap();
        assert!(!pushed.status.success() && said.contains("bad.rs"), "{host:?}: {said}");
    };

    put(old);
    rig.add_skill("tdd");
    rig.write(".skill-audit.toml", "[[rule]]\npaths = ['src/**']\nskills = ['tdd']\n");
    rig.write_program(".git/hooks/pre-push", "#!/bin/sh\nskill-audit check --branch\n");
    succeeded(run(&format!(
        "git init -q --bare ../remote; git remote add origin ../remote
         git add .; git commit -qm rules; git push -qu origin main; git checkout -qb work
         {install}; skill-audit guard grant --scopes code.edit"
    )));
    rig.script("BEFORE", [write("src/bad.rs", "a\n"), skill("tdd"), write("src/good.rs", "b\n")]);
    rig.run(host, "BEFORE");
    succeeded(run("git add src; git commit -qm work"));
    refuses_the_push();
    let first = json("skill-audit list --json")[0]["session"].as_str().unwrap().to_owned();
    let counts = || json(&format!("skill-audit report {first} --json"))["counts"].take();
    let (log, old_counts) = (rig.read(rig.log(&first)), counts());
    let is_whole = || {
        assert!(rig.read(rig.log(&first)).starts_with(&log));
        let now = counts();
        assert!(old_counts.as_object().unwrap().iter().all(|(key, old)| now[key] == *old), "{now}");
    };
    let records = |marker: &str, file: &str| {
        rig.script(marker, [skill("tdd"), write(file, "c\n"), shell("git commit -qam more")]);
        rig.run(host, marker);
        let report = json("skill-audit report --json");
        assert!(report["runs"].to_string().contains(file), "{host:?}: {report:#}");
        assert_eq!(report["counts"]["denied"], 1, "{host:?}: the grant allows no commit");
    };

    put(BIN);
    is_whole();
    refuses_the_push();
    records("BETWEEN", "src/between.rs");

    // The changelog's steps.
    let doctor = || String::from_utf8(run("skill-audit doctor").stdout).unwrap();
    assert!(doctor().contains(&install) && doctor().contains("--pre-push"), "{}", doctor());
    succeeded(run(&format!(
        "{install}; skill-audit scan; rm .git/hooks/pre-push; skill-audit install git"
    )));
    is_whole();
    refuses_the_push();
    records("AFTER", "src/after.rs");
}
