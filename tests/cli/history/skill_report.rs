//! `skills NAME`.

use serde_json::{Value, json};

use crate::support::planted::{NEVER_FIRE, STEP, plant};
use crate::support::{Sandbox, snapshot};

fn planted() -> Sandbox {
    let sandbox = Sandbox::new();
    plant(&sandbox);
    sandbox
}

fn share(count: u32, of: u32, percent: Option<u32>) -> Value {
    json!({"count": count, "of": of, "percent": percent})
}

/// One field of each item of a list.
fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn a_skipped_step_and_the_rewrite_that_helped_are_found() {
    let sandbox = planted();
    let report = sandbox.json(&["skills", "migrate", "--json"]);
    let (total, [old, new]) = (&report["total"], [0, 1].map(|n| &report["versions"][n]));
    assert_eq!(each(&report["versions"], "current"), json!([false, true]));
    assert_eq!([&total["runs"], &total["sessions"]], [25, 24]);
    assert_eq!(total["typed"], share(6, 25, Some(24)));
    assert_eq!(each(&total["steps"], "name"), json!([STEP]));
    assert_eq!(total["steps"][0]["kept"], share(15, 24, Some(63)));
    assert_eq!(old["steps"][0]["kept"], share(4, 12, Some(33)));
    assert_eq!(new["steps"][0]["kept"], share(11, 12, Some(92)));
    assert_eq!([old, new].map(|it| &it["steps"][0]["change"]), [&Value::Null, &json!("better")]);
    assert_eq!(each(&new["steps"][0]["brokenIn"], "session"), json!(["mig-17"]));
    assert_eq!([&total["lost"], &total["cut"]], [&share(1, 2, None); 2]);
    assert_eq!(total["missingInSubagents"], share(2, 3, None));
    assert_eq!(report["unread"], json!(["rollback.md"]));
    assert_eq!([&report["causes"], &old["reads"]], [&json!([]); 2]);

    let api = &sandbox.json(&["skills", "api-style", "--json"])["total"];
    assert_eq!(api["editsWithout"], share(2, 5, None));
    assert_eq!(api["editedWithoutIn"], json!(["stray"]));

    let names = ["migrate", "api-style", "quiet", "house-rules"].into_iter();
    let names = names.chain(NEVER_FIRE.map(|(name, _)| name));
    let texts = names.map(|name| format!("$ skills {name}\n{}", sandbox.ok(&["skills", name])));
    let home = sandbox.home.to_str().unwrap();
    snapshot("skill-reports.txt", &texts.collect::<Vec<_>>().join("\n").replace(home, "~"));
}

#[test]
fn each_cause_of_never_firing_is_found_and_no_other() {
    let sandbox = planted();
    let found = |name: &str| {
        let report = sandbox.json(&["skills", name, "--json"]);
        json!([report["status"], each(&report["causes"], "kind")])
    };
    for (name, cause) in NEVER_FIRE {
        assert_eq!(found(name), json!(["unused", [cause]]), "{name}");
    }
    assert_eq!(found("quiet"), json!(["unused", []]));
    assert_eq!(found("house-rules"), json!(["injected", []]));
    let list = sandbox.ok(&["skills"]);
    let row = |name| list.lines().find(|row| row.starts_with(name)).unwrap();
    assert!(row("house-rules").ends_with("at each start") && row("quiet").ends_with("never"));

    sandbox.write("tools/skills/lint/SKILL.md", "---\ndescription: Lints.\n---\n");
    assert_eq!(found("lint"), json!(["unused", ["folderNotRead"]]));
    assert!(sandbox.fails(1, &["skills", "nosuch"]).contains("no skill named \"nosuch\""));
    // The host's last list says nothing about a description that was written since.
    let wordy = sandbox.write(".claude/skills/wordy/SKILL.md", "---\ndescription: Short.\n---\n");
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(5);
    std::fs::File::options().write(true).open(wordy).unwrap().set_modified(later).unwrap();
    assert_eq!(found("wordy"), json!(["unused", []]));
}

#[test]
fn filters_and_exports_give_the_same_figures() {
    let sandbox = planted();
    let report = sandbox.json(&["skills", "migrate", "--json"]);
    let since = sandbox.json(&["skills", "/Migrate", "--json", "--since", "2026-03-14"]);
    assert_eq!(since["total"]["steps"][0]["kept"], report["versions"][1]["steps"][0]["kept"]);

    sandbox.ok(&["export", "--format", "ndjson", "-o", "team.ndjson"]);
    let team = sandbox.json(&["skills", "migrate", "--json", "--from", "team.ndjson"]);
    for key in ["runs", "typed", "steps", "lost", "missingInSubagents"] {
        assert_eq!(team["total"][key], report["total"][key], "{key}");
    }
    assert_eq!(each(&team["versions"], "version"), each(&report["versions"], "version"));
    assert_eq!(each(&team["total"]["reads"], "path"), json!(["reference.md"]));
    assert_eq!([&team["total"]["prompts"], &team["unread"]], [&json!([]), &Value::Null]);
}

#[test]
fn the_hook_records_a_new_version_for_new_words_but_not_for_new_line_endings() {
    let sandbox = Sandbox::new();
    let first = "---\ndescription: Tests.\n---\nTest first.\n";
    let same = format!("\u{feff}{}", first.replace('\n', "\r\n"));
    let mut claude = sandbox.claude("s");
    claude.skill("tdd");
    for text in [first, &same, &first.replace("first", "first, and watch it fail")] {
        sandbox.write(".claude/skills/tdd/SKILL.md", text);
        claude.prompt("go on");
        claude.skill("tdd");
    }
    let versions = &sandbox.json(&["skills", "tdd", "--json"])["versions"];
    assert_eq!(versions[0]["version"], Value::Null);
    assert_eq!(each(versions, "runs"), json!([1, 2, 1]));
    assert_eq!(each(versions, "tokens"), json!([null, 3, 8]));
    assert_eq!(each(versions, "current"), json!([false, false, true]));
}

#[test]
fn a_bare_name_stands_for_one_plugins_skill_but_not_for_two() {
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("s");
    for name in ["one:plan", "plan", "one:fix", "two:fix"] {
        claude.prompt("go on");
        claude.skill(name);
    }
    for name in ["plan", "one:plan"] {
        let report = sandbox.json(&["skills", name, "--json"]);
        assert_eq!(json!([report["name"], report["total"]["runs"]]), json!(["one:plan", 2]));
    }
    assert_eq!(sandbox.json(&["skills", "two:fix", "--json"])["total"]["runs"], 1);
    assert!(sandbox.fails(1, &["skills", "fix"]).contains("name one of one:fix, two:fix"));
}
