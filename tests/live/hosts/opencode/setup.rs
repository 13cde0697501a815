//! The skills and tools that the real opencode has, and the commands that it runs by itself.

use std::collections::BTreeSet;
use std::fs::File;

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::succeeded;

#[test]
fn skills_lists_the_hosts_own_names() {
    let rig = Rig::new();
    for (folder, name) in [
        (".opencode/skills/bump", "cut-version"),
        (".opencode/skill/group/deep", "nested"),
        (".claude/skills/.hidden", "hidden"),
        ("../.agents/skills/folded", ">-\n  folded"),
        ("../.opencode/skills/home", "home"),
        ("../.config/opencode/skills/user", "user"),
        ("../.codex/skills/foreign", "foreign"),
        ("team/listed", "listed"),
        ("../powers/added", "added"),
    ] {
        rig.write(
            format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: x\n---\n"),
        );
    }
    rig.write(".opencode/skills/nameless/SKILL.md", "---\ndescription: x\n---\n");
    rig.write("opencode.json", json!({"skills": {"paths": ["team"]}}).to_string());
    let plugin = "export const Powers = async () =>
        ({ config: async (config) => void config.skills.paths.push('~/powers') })";
    rig.write("../.config/opencode/plugins/powers.js", plugin);
    // Through a pipe, opencode cuts long output short.
    let own = File::create(rig.home.join("own.json")).unwrap();
    succeeded(rig.program("opencode").args(["debug", "skill"]).stdout(own).output().unwrap());
    rig.ok(&["install", "opencode"]);
    rig.run(Host::Opencode, "/customize-opencode ");

    let names = |skills: Value| {
        let skills = skills.as_array().unwrap().iter();
        BTreeSet::from_iter(skills.map(|skill| skill["name"].as_str().unwrap().to_owned()))
    };
    let own = names(serde_json::from_str(&rig.read("../own.json")).unwrap());
    assert_eq!(own.len(), 9, "{own:?}");
    assert_eq!(names(rig.json(&["skills", "--host", "opencode", "--json"])), own);
    rig.assert_scan_agrees();
}

#[test]
fn the_guard_judges_inline_commands_and_knows_every_tool_that_is_offered() {
    let mut rig = Rig::new();
    rig.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    rig.git(&["init", "-q", "--bare", "../remote"]);
    rig.git(&["remote", "add", "origin", "../remote"]);
    let body = "Pushed: !`git push origin HEAD:main`. Said: !`echo hel''lo`. !`touch made.txt`";
    rig.write(".opencode/skills/ship/SKILL.md", format!("---\nname: ship\n---\n{body}\n"));
    let server = json!({"mcp": {"files": {"type": "remote", "url": mcp::start()}}});
    rig.write("opencode.json", server.to_string());
    for switch in ["EXPERIMENTAL", "ENABLE_QUESTION_TOOL", "ENABLE_EXA"] {
        rig.set(&format!("OPENCODE_{switch}"), "1");
    }
    rig.ok(&["install", "opencode"]);
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    rig.run(Host::Opencode, "/ship now");

    assert_eq!(rig.git(&["ls-remote", "origin"]), "");
    assert!(
        rig.model_saw("Pushed: SCOPE DENIED: requires git.push") && rig.model_saw("Said: hello")
    );
    let events = rig.lines(&rig.session());
    let kinds = Vec::from_iter(events.iter().map(|event| event["kind"].as_str().unwrap()));
    assert_eq!(kinds, ["prompt", "skill", "denied", "untracked", "title", "stop"]);
    assert_eq!(rig.ok(&["guard", "log"]).matches("DENIED").count(), 1);

    assert_offered_tools_are_classified(&rig);
}

/// Under a grant, a tool that we do not know is refused, which can leave the agent stuck.
pub fn assert_offered_tools_are_classified(rig: &Rig) {
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    let mut tools = rig.offered_tools();
    tools.remove("files_put");
    assert_classified(rig, tools);
}

pub fn assert_classified(rig: &Rig, tools: BTreeSet<String>) {
    assert!(tools.len() >= 10, "{tools:?}");
    for tool in tools {
        let args = json!({"filePath": "a.txt", "command": "ls", "patchText": "*** Add File: a"});
        let call = json!({"event": "before", "session": "s", "directory": rig.project, "tool": tool, "args": args});
        assert_eq!(rig.hook("opencode", call), "", "{tool} is not classified");
    }
}
