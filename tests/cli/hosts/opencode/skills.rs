//! Which skills opencode has.

use serde_json::{Value, json};

use super::super::add_skill;
use crate::support::{Sandbox, text};

fn listed(sandbox: &Sandbox) -> String {
    let skills = sandbox.json(&["skills", "--host", "opencode", "--json"]);
    let name = |skill: &Value| skill["name"].as_str().unwrap().to_owned();
    let mut names: Vec<String> = skills.as_array().unwrap().iter().map(name).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn the_last_list_of_paths_counts_and_switches_turn_folders_off() {
    let mut sandbox = Sandbox::new();
    for name in ["user", "project"] {
        add_skill(&sandbox, &format!("../{name}-skills"), name);
    }
    add_skill(&sandbox, ".claude/skills", "shared");
    let paths = |path: &str| json!({"skills": {"paths": [path]}}).to_string();
    sandbox.write("../.config/opencode/opencode.json", paths("~/user-skills"));
    assert_eq!(listed(&sandbox), "shared user");
    sandbox.write("opencode.jsonc", paths("{env:HOME}/project-skills") + " // mine");
    sandbox.set("OPENCODE_DISABLE_CLAUDE_CODE", "1");
    assert_eq!(listed(&sandbox), "project");
}

#[test]
fn a_folder_that_another_plugin_adds_counts_until_a_session_starts_without_it() {
    let sandbox = Sandbox::new();
    add_skill(&sandbox, "../powers", "tdd");
    sandbox.write("../.config/opencode/opencode.json", "{}");
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['*']\nskills = ['TDD']\nenforce = true");
    let start = |session: &str, paths: &[&str]| {
        let directory = &sandbox.project;
        let payload = json!({"event": "start", "session": session, "directory": directory, "skill_paths": paths});
        sandbox.hook("opencode", payload)
    };
    assert_eq!(start("s1", &[text(&sandbox.home.join("powers"))]), "");
    assert_eq!(listed(&sandbox), "tdd");
    assert!(start("s2", &[]).contains("not installed"));
}
