//! `check --pre-push` behind a real `git push`, and `check --range`.

use std::fs;

use serde_json::{Value, json};

use super::RULES;
use crate::shell::sh;
use crate::support::{BIN, Sandbox, feed};

const BASE: &str = "fn already_there() {}\n";
const BAD: &str = "fn written_without_the_skill(a: u8, b: u8) {}\n";

/// On the branch `feat` of a project whose `main` is on the remote, with a pre-push hook.
pub fn project(rules: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    // With this many logs, `check` uses the index to choose which ones to read.
    let elsewhere =
        json!({"ts": "2026-01-01T00:00:00Z", "kind": "skill", "name": "a", "cwd": "/else"});
    (0..65)
        .for_each(|n| drop(sandbox.write(sandbox.log(&format!("o{n}")), format!("{elsewhere}\n"))));
    sandbox.write("src/a.rs", BASE);
    sandbox.write(".gitignore", "*.tmp\n");
    if !rules.is_empty() {
        sandbox.write(".skill-audit.toml", rules);
    }
    sh(
        &sandbox,
        "git init -q --bare ../remote && git remote add origin ../remote && git add . \
        && git commit -qm base && git push -qu origin main && git checkout -qb feat",
    );
    sandbox.write_program(
        ".git/hooks/pre-push",
        format!("#!/bin/sh\nexec {BIN} check --pre-push \"$1\"\n"),
    );
    sandbox
}

/// Plays a story whose last step pushes, and returns whether the check refused that.
///
/// `bad TEXT` and `good TEXT` append to `src/a.rs` without the skill and with it, and `shell` has
/// the agent run a command. Any other step is a person's command.
fn is_refused(sandbox: &Sandbox, story: &str) -> bool {
    let (steps, push) = story.rsplit_once("; ").unwrap();
    let (bad, good) = (sandbox.claude("bad"), sandbox.claude("good"));
    good.skill("tdd");
    for step in steps.split("; ") {
        let (word, rest) = step.split_once(' ').unwrap_or((step, BAD.trim()));
        let more = || format!("{}{rest}\n", sandbox.read("src/a.rs"));
        match word {
            "bad" => drop(bad.write("src/a.rs", &more())),
            "good" => drop(good.write("src/a.rs", &more())),
            "bad-write" => drop(bad.write("src/a.rs", rest)),
            "good-write" => drop(good.write("src/a.rs", rest)),
            "bad-in" => drop(bad.write(rest, BAD)),
            "commit" => sh(sandbox, "git add -A && git commit -qm work"),
            "shell" => drop(bad.call("Bash", json!({"command": rest}), || {
                sh(sandbox, rest);
                json!({"stdout": ""})
            })),
            _ => sh(sandbox, step),
        }
    }
    let output = sandbox.program("bash").args(["-c", push]).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(said.contains(" examined, "), "{story}\n{said}");
    assert_eq!(output.status.success(), !said.contains("to clear: "), "{story}\n{said}");
    !output.status.success()
}

fn wrong<'s>(refused: bool, rules: &str, stories: &[&'s str]) -> Vec<&'s str> {
    stories.iter().copied().filter(|story| is_refused(&project(rules), story) != refused).collect()
}

#[test]
fn a_bad_commit_is_refused_however_it_leaves() {
    let stories = [
        "bad; commit; git checkout -q main; git push origin feat",
        "bad; commit; git checkout -q main && git merge -q --no-ff feat -m merge; git push",
        "bad; commit; git checkout -q main && git merge -q --squash feat; commit; git branch -qD feat; git push",
        "bad; commit; git checkout -qb other main && git cherry-pick -x feat; git push origin other",
        "bad; commit; git branch second; git push origin second",
        "git checkout -q main; bad; commit; git branch moved && git reset -q --hard @^; git push origin moved",
        "git checkout -q --detach; bad; commit; git checkout -qb moved; git push origin moved",
        "bad; commit; git tag -am tag v1 && git checkout -q main; git push origin v1",
        "bad; commit; cd .. && mv proj renamed && cd renamed && git push origin feat",
        "shell sed -i s/src/none/ .skill-audit.toml; bad; commit; git push origin feat",
        "bad; commit; shell git rm -q .skill-audit.toml; commit; git push origin feat",
        "bad; commit; git push -q --no-verify origin feat; git init -q --bare ../two && git remote add two ../two; git push two feat",
    ];
    assert_eq!(wrong(true, RULES, &stories), [""; 0]);
}

#[test]
fn a_bad_edit_is_found_whatever_it_changed() {
    let stories = [
        "bad; cp src/a.rs src/b.rs && git checkout -q src/a.rs; commit; git push origin feat",
        "bad x = 1; commit; git push origin feat",
        "bad }; commit; git push origin feat",
        "bad-write fn already_there() {};\n; commit; git push origin feat",
        "good; commit; git push -q origin feat; bad-write fn already_there() {}\n; commit; git push origin feat",
        r"bad; sed -i 's/, /,\n    /' src/a.rs; commit; git push origin feat",
        r"bad; sed -i 's/$/\r/' src/a.rs; commit; git push origin feat",
        "bad-in src/new.rs; mv src/new.rs 'src/\"é\" b.rs'; commit; git push origin feat",
        "bad; echo '*.rs binary' > .gitattributes; commit; git push origin feat",
        "bad; rm ../.claude/skill-audit/fingerprint.key; commit; git push origin feat",
        "git checkout -qb side && git commit -qm side --allow-empty && git checkout -q feat && git merge -q --no-ff --no-commit side; bad; commit; git push origin feat",
        "shell echo by the shell >> src/a.rs; good; commit; git push origin feat",
        "shell rm src/a.rs; commit; git push origin feat",
        "shell mv src/a.rs a.txt; commit; git push origin feat",
        "bad; git stash -q; good fn more_work() {}; commit; git push -q origin feat && git mv src/a.rs src/b.rs; git show stash:src/a.rs >> src/b.rs; commit; git push origin feat",
        "shell echo by the shell >> src/a.rs; commit; git checkout -q main && sed -i '1i // a person wrote this' src/a.rs; commit; git push -q && git cherry-pick feat; git push",
        "shell echo by the shell >> src/a.rs && git commit -qam work; git push origin feat",
        "shell echo by the shell >> src/a.rs; commit; git checkout -q main && git merge -q --squash feat; commit; git push",
    ];
    assert_eq!(wrong(true, RULES, &stories), [""; 0]);
}

#[test]
fn a_clean_push_passes() {
    let stories = [
        "bad; git checkout -q . && echo docs > README.md; commit; git push origin feat",
        "bad; tail -1 src/a.rs > src/b.rs && git checkout -q src/a.rs; commit; git push origin feat",
        "bad; git checkout -q .; good; commit; git push origin feat",
        "bad; git checkout -q . && echo by a person >> src/a.rs; commit; git push origin feat",
        "bad x = 1; git checkout -q .; good x = 1\nlet a_long_line = 2; commit; git push origin feat",
        "bad; good-write fn wholly_rewritten() {}\n; commit; git push origin feat",
        "shell echo by the shell >> src/a.rs; git checkout -q .; good; commit; git push origin feat",
        "bad; commit; git push -q --no-verify origin feat; good fn more_work() {}; commit; git push origin feat",
        "bad; commit; git push -q --no-verify origin feat; git branch second; git push origin second",
        "bad; commit; git push -q --no-verify origin feat; git revert --no-edit @; git push origin feat",
        "bad; commit; git push -q --no-verify origin feat; sed -i 's/^/  /' src/a.rs; commit; git push origin feat",
        "bad; commit; git push -q --no-verify origin feat; tail -1 src/a.rs >> src/a.rs; commit; git push origin feat",
        "bad; commit; git push -q --no-verify origin feat; git mv src/a.rs src/b.rs; commit; git push origin feat",
        "bad-in src/n.rs; mv src/n.rs src/b.rs; commit; git push -q --no-verify origin feat; mv src/b.rs src/c.rs && seq 100 140 >> src/c.rs; commit; git push origin feat",
        "shell rm src/a.rs; git checkout -q . && echo by a person >> src/a.rs; commit; git push origin feat",
        "bad }; git checkout -q . && : > src/a.rs; commit; git push origin feat",
        "bad; commit; git checkout -q --detach main && git tag v1; git push origin v1",
        "git push -q origin feat; bad; commit; git push origin :feat",
        "bad-in src/a.tmp; rm src/a.tmp; good; commit; git push origin feat",
        "shell echo by the shell >> src/a.rs; commit; git checkout -qb other main && echo by a person >> src/a.rs; commit; git push origin other",
    ];
    assert_eq!(wrong(false, RULES, &stories), [""; 0]);
}

#[test]
fn a_shell_edit_that_may_have_been_discarded_is_unknown() {
    const STEP: &str = "[[step]]\nname = 'asks first'\nnever = 'edit source'";
    let (edit, person) = ("shell echo by the shell >> src/a.rs", "echo by a person >> src/a.rs");
    for (rules, between) in [
        (RULES, format!("git checkout -- src/a.rs; {person}")),
        (RULES, format!("shell git restore .; {person}")),
        (RULES, format!("git stash -q; good; {person}")),
        (RULES, "git reset -q --hard && echo x=1 >> src/a.rs".into()),
        (STEP, format!("git checkout -- src/a.rs; {person}")),
    ] {
        let sandbox = project(rules);
        sandbox.claude("bad").prompt("go");
        let story = format!("{edit}; {between}; commit; git push origin feat");
        assert!(!is_refused(&sandbox, &story), "{story}");
        let answer = sandbox.json(&["check", "--json", "--range", "main..@"]);
        assert_eq!(answer["commits"][0]["findings"][0]["state"], "unknown", "{story}");
        let strict = ["check", "--require-record", "--range", "main..@"];
        assert!(rules == STEP || sandbox.fails(1, &strict).contains("was discarded"), "{story}");
    }
}

#[test]
fn a_shell_edit_that_is_not_committed_yet_is_broken_while_its_file_is_as_it_left_it() {
    let sandbox = project(RULES);
    let command = "echo by the shell >> src/a.rs";
    sandbox.claude("s").call("Bash", json!({"command": command}), || {
        sh(&sandbox, command);
        json!({"stdout": ""})
    });
    sandbox.fails(1, &["check", "--branch"]);
    sh(&sandbox, "git checkout -q . && echo by a person >> src/a.rs");
    assert!(sandbox.ok(&["check", "--branch"]).contains("unless that shell edit was discarded"));
}

#[test]
fn rules_count_from_the_commit_after_the_one_that_adopts_them() {
    let adopt = r#"printf "[[rule]]\npaths = ['*']\nskills = ['tdd']" > .skill-audit.toml"#;
    let passes = [
        "bad; commit; git push origin feat",
        &format!("bad; commit; {adopt}; commit; git push origin feat"),
        &format!("bad; shell {adopt}; commit; git push origin feat"),
    ];
    assert_eq!(wrong(false, "", &passes), [""; 0]);
    let refused = [
        &*format!("{adopt}; commit; bad; commit; git checkout -q main; git push origin feat"),
        &format!("{adopt}; commit; bad; shell rm .skill-audit.toml; commit; git push origin feat"),
        &format!("bad; commit; {adopt}; git push origin feat"),
        &format!("cd src && {adopt}; commit; bad; commit; git push origin feat"),
    ];
    assert_eq!(wrong(true, "", &refused), [""; 0]);
}

#[test]
fn a_finding_names_its_commit_file_session_and_prompt_until_it_is_accepted() {
    let sandbox = project(RULES);
    let mut claude = sandbox.claude("s");
    claude.prompt("add a function");
    claude.write("src/a.rs", BAD);
    sh(&sandbox, "echo docs > README.md && git add . && git commit -qm 'Add it'");
    let (hash, check) =
        (&sandbox.git(&["rev-parse", "HEAD"])[..10], ["check", "--range", "main.."]);
    let expected = format!(
        "{hash}  Add it\n  src/a.rs  needs tdd\n    session s, prompt \"add a function\"\n  \
         not recorded: README.md\n  to clear: redo the work, or run skill-audit accept {hash} -m REASON\n\
         1 commit and 1 session examined, 1 edit: 1 against a rule\n"
    );
    assert_eq!(sandbox.fails(1, &check), expected);
    assert!(!sandbox.read(sandbox.log("s")).contains("without"));
    sandbox.ok(&["accept", "src/a.rs", "-m", "a typo"]);
    assert!(sandbox.ok(&check).contains("needs tdd; accepted by dev"));
    sandbox.fails(1, &[&check[..], &["--require-record"]].concat());
}

#[test]
fn a_broken_step_belongs_to_the_commit_with_the_work_before_it() {
    let sandbox = project(
        "[[step]]\nname = 'tested'\nneed = 'test pass'\nsince = 'edit source'\nbefore = 'stop'",
    );
    let mut claude = sandbox.claude("s");
    for (file, is_tested) in [("src/a.rs", true), ("src/b.rs", false)] {
        claude.prompt("go");
        claude.write(file, BAD);
        if is_tested {
            let output = json!({"stdout": "running 1 test\ntest result: ok. 1 passed; 0 failed; 0 ignored", "stderr": "", "interrupted": false});
            claude.call("Bash", json!({"command": "cargo test"}), || output);
        }
        claude.send("Stop", json!({}));
        sh(&sandbox, "git add . && git commit -qm work");
    }
    assert_eq!(
        sandbox.json(&["check", "--json", "--range", "main..@^"])["commits"][0]["tests"],
        "pass"
    );
    let answer: Value =
        serde_json::from_str(&sandbox.fails(1, &["check", "--json", "--range", "main..@"]))
            .unwrap();
    let last = &answer["commits"][1];
    assert_eq!([&last["tests"], &last["findings"][0]["file"]], ["stale", "src/b.rs"]);
    assert_eq!(answer["steps"][0]["name"], "tested");
}

#[test]
fn a_copy_or_rename_of_committed_lines_is_not_named_too() {
    let grown = "seq 100 110 >> src/c.rs";
    for story in [
        "bad; bad fn a_second_line() {}; commit; cp src/a.rs src/b.rs".into(),
        format!("bad-in src/n.rs; mv src/n.rs src/b.rs; commit; mv src/b.rs src/c.rs && {grown}"),
    ] {
        let sandbox = project(RULES);
        assert!(is_refused(&sandbox, &format!("{story}; commit; git push origin feat")));
        let said = sandbox.fails(1, &["check", "--range", "main.."]);
        assert_eq!(said.matches("to clear: ").count(), 1, "{story}\n{said}");
    }
}

#[test]
fn logs_whose_edits_were_pushed_before_are_not_read() {
    let sandbox = project(RULES);
    let story = "shell echo by the shell >> src/a.rs; bad; commit; git push -q --no-verify origin feat; \
        good fn more_work() {}; commit; git push -n origin feat";
    assert!(!is_refused(&sandbox, story));
    // Whoever reads this log finds it damaged. Its size and time are as the index knows them.
    let log = sandbox.log("bad");
    let modified = log.metadata().unwrap().modified().unwrap();
    sandbox.write(&log, sandbox.read(&log).replacen('{', "?", 1));
    fs::File::open(&log).unwrap().set_modified(modified).unwrap();
    assert!(sandbox.ok(&["check", "--range", "@^.."]).contains("1 session examined"));
    assert!(sandbox.fails(1, &["check", "--range", "main.."]).contains("damaged"));
}

#[test]
fn what_cannot_be_checked_is_an_error_that_names_the_cause() {
    let mut sandbox = project(RULES);
    sandbox.claude("s").write("README.md", "docs");
    sh(&sandbox, "git add . && git commit -qm docs");
    for (range, cause) in [
        ("main", "is not a range"),
        ("main...feat", "is not a range"),
        ("mian..feat", "no commit \"mian\""),
    ] {
        assert!(sandbox.fails(1, &["check", "--range", range]).contains(cause), "{range}");
    }
    for input in ["nonsense".into(), format!("a {} b {:040}", "1".repeat(40), 0)] {
        let output = feed(&mut sandbox.command(&["check", "--pre-push"]), input.as_bytes());
        assert!(!output.status.success() && output.stdout.is_empty(), "{input}");
    }
    sandbox.write(sandbox.log("s"), sandbox.read(sandbox.log("s")) + "{\"ts\":\n");
    assert!(
        sandbox.fails(1, &["check", "--range", "main..feat"]).contains("s.ndjson: 1 damaged line")
    );

    sh(&sandbox, "git clone -q --depth 1 --no-single-branch \"file://$PWD\" ../shallow");
    sandbox.project = sandbox.home.join("shallow");
    for range in ["origin/main..HEAD", "HEAD^..HEAD"] {
        assert!(
            sandbox.fails(1, &["check", "--range", range]).contains("shallow clone"),
            "{range}"
        );
    }
}
