//! `rules init`.

use serde_json::json;

use crate::support::planted::plant;
use crate::support::{Sandbox, feed, snapshot, succeeded};

const FILE: &str = ".skill-audit.toml";

#[test]
fn the_draft_has_the_planted_folder_and_flags_what_check_then_fails() {
    let sandbox = Sandbox::new();
    plant(&sandbox);
    let answer =
        |word: &str| succeeded(feed(&mut sandbox.command(&["rules", "init"]), word.as_bytes()));
    assert!(sandbox.fails(1, &["rules", "init"]).contains("add --yes"));
    assert!(answer("n\n").ends_with("Nothing was written.\n"));
    assert!(!sandbox.project.join(FILE).exists());

    let said = answer("y\n");
    let written = sandbox.read(FILE);
    assert!(said.starts_with(&written));
    snapshot("rules-init.txt", &said.replace(sandbox.home.to_str().unwrap(), "~"));
    let rules = json!(written.parse::<toml::Table>().unwrap());
    let rule = |paths, skill| json!({"paths": [paths], "skills": [skill]});
    let wanted =
        [("src/api/**", "api-style"), ("**/*.tf", "terraform"), ("db/migrations/**", "migrate")];
    assert_eq!(rules["rule"], json!(wanted.map(|(paths, skill)| rule(paths, skill))));
    assert_eq!(rules["commands"], json!({"test": ["cargo test"]}));

    let check = sandbox.fails(1, &["check", "stray"]);
    assert!(
        ["hotfix.sql", "route0.rs", "route1.rs", "before a commit"]
            .iter()
            .all(|it| check.contains(it)),
        "{check}"
    );
    sandbox.ok(&["check", "mig-12"]);
    assert_eq!(sandbox.claude("new").edit("db/migrations/new.sql"), "", "nothing is enforced");

    sandbox.write(FILE, "# mine\n");
    assert!(sandbox.fails(1, &["rules", "init", "--yes"]).contains("exists already"));
    assert_eq!(sandbox.read(FILE), "# mine\n");
}

#[test]
fn only_this_projects_sessions_and_skills_count() {
    let sandbox = Sandbox::new();
    plant(&sandbox);
    let skill = "---\ndescription: Helps.\npaths: '*.go'\n---\n";
    sandbox.write("../.claude/skills/go-style/SKILL.md", skill);
    sandbox.git(&["init", "-q", "../other"]);
    let below = sandbox.write("../other/src/a.go", "").with_file_name("");
    let init =
        || sandbox.command(&["rules", "init", "--yes"]).current_dir(&below).output().unwrap();
    assert!(String::from_utf8(init().stderr).unwrap().contains("nothing to suggest"));

    sandbox.write("../other/.claude/skills/own/SKILL.md", skill);
    assert!(succeeded(init()).contains("0 flags, in 0 of 0 past sessions"));
    let rules = json!(sandbox.read("../other/.skill-audit.toml").parse::<toml::Table>().unwrap());
    assert_eq!(rules, json!({"rule": [{"paths": ["*.go"], "skills": ["own"]}]}));
}
