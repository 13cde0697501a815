//! The skills and tools that we know of, against those that the real Claude Code has.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{succeeded, text};

/// What the host says of itself when a session starts.
fn start_message(rig: &Rig, prompt: &str) -> Value {
    let mut host = rig.headless(Host::Claude, prompt);
    let rows =
        succeeded(host.args(["--output-format", "stream-json", "--verbose"]).output().unwrap());
    let mut rows = rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap());
    rows.find(|row| row["subtype"] == "init").unwrap()
}

fn names(list: &Value) -> BTreeSet<String> {
    let name = |it: &Value| it.as_str().or(it["name"].as_str()).unwrap().to_owned();
    list.as_array().unwrap().iter().map(name).collect()
}

/// Installs a plugin in each layout that the host knows.
fn install_plugins(rig: &Rig) {
    let folders = "usual/skills/a usual/skills/b usual/skills/too/deep usual/commands/k \
        listed/skills/top listed/skills/group/one listed/skills/group/unlisted listed/more/m \
        renamed/skills/r skills/s1 skills/s2 both/skills/d both/x/x1 both/y/e single \
        ../.claude/skills/kit/skills/inner";
    for folder in folders.split_whitespace() {
        let name = folder.rsplit('/').next().unwrap();
        let front = format!("---\nname: {name}-declared\ndescription: Helps.\n---\nBody.\n");
        rig.write(format!("../market/{folder}/SKILL.md"), front);
    }
    for file in ["usual/commands/x/y", "listed/cmd/z", "listed/commands/unlisted", "renamed/about"]
    {
        rig.write(format!("../market/{file}.md"), "A command.\n");
    }
    let lists = ["./skills/group/one", "./more"];
    for (folder, manifest) in [
        ("usual", json!({"name": "usual"})),
        ("listed", json!({"name": "listed", "skills": lists, "commands": "./cmd/z.md"})),
        ("renamed", json!({"name": "other", "commands": {"info": {"source": "./about.md"}}})),
        ("both", json!({"name": "both", "skills": "./x"})),
        ("single", json!({"name": "single"})),
        ("../.claude/skills/kit", json!({"name": "toolkit"})),
    ] {
        rig.write(format!("../market/{folder}/.claude-plugin/plugin.json"), manifest.to_string());
    }
    let plain = ["usual", "listed", "renamed", "single"];
    let mut plugins =
        plain.map(|name| json!({"name": name, "source": format!("./{name}")})).to_vec();
    plugins.push(json!({"name": "both", "source": "./both", "skills": ["./y/e"]}));
    plugins.push(
        json!({"name": "shared", "source": "./", "strict": false, "skills": ["./skills/s1"]}),
    );
    let market = json!({"name": "m", "owner": {"name": "x"}, "plugins": plugins});
    rig.write("../market/.claude-plugin/marketplace.json", market.to_string());
    let plugin =
        |args: &[&str]| succeeded(rig.program("claude").arg("plugin").args(args).output().unwrap());
    plugin(&["marketplace", "add", text(&rig.home.join("market"))]);
    for name in names(&market["plugins"]) {
        plugin(&["install", &format!("{name}@m")]);
    }
}

#[test]
fn skills_lists_the_hosts_own_names_for_each_plugin_layout() {
    let rig = Rig::new();
    install_plugins(&rig);
    let host = start_message(&rig, "hello");
    let mut theirs = names(&host["slash_commands"]);
    theirs.retain(|name| name.contains(':'));
    assert_eq!(theirs.len(), 16, "{theirs:?}");
    assert_eq!(names(&rig.json(&["skills", "--json", "--host", "claude"])), theirs);

    // A rule may name any of the host's skills, also one that is part of the program.
    let rule = |name: &String| format!("[[rule]]\npaths = ['*']\nskills = ['{name}']\n");
    assert!(names(&host["skills"]).contains("simplify"));
    rig.write(".skill-audit.toml", names(&host["skills"]).iter().map(rule).collect::<String>());
    let doctor = String::from_utf8(rig.command(&["doctor"]).output().unwrap().stdout).unwrap();
    assert!(doctor.contains(" in ") && !doctor.contains("no host has"), "{doctor}");
}

#[test]
fn the_guard_stops_a_skills_inline_push_and_knows_every_tool_that_the_host_offers() {
    let rig = Rig::new();
    rig.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    rig.git(&["init", "-q", "--bare", "../remote"]);
    rig.git(&["remote", "add", "origin", "../remote"]);
    let body = "Pushed: !`git push origin HEAD:main` and made: !`touch made.txt`";
    rig.write(".claude/skills/ship/SKILL.md", format!("---\ndescription: Ships.\n---\n{body}\n"));
    let server = json!({"mcpServers": {"files": {"type": "http", "url": mcp::start()}}});
    rig.write(".mcp.json", server.to_string());
    rig.ok(&["install", "claude"]);
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    rig.script("START", [skill("ship"), subagent("HELPER")]);
    let host = start_message(&rig, "START");

    assert_eq!(rig.git(&["ls-remote", "origin"]), "");
    assert!(rig.model_saw("SCOPE DENIED: requires git.push"));
    assert!(rig.story(&rig.session()).contains(&"ship(tool): made.txt$".to_owned()));

    let mut tools = &names(&host["tools"]) | &rig.offered_tools();
    assert!(tools.remove("mcp__files__put") && tools.len() > 20, "{tools:?}");
    let input = json!({"file_path": "a.txt", "command": "ls"});
    let claude = rig.claude("s");
    tools.retain(|tool| {
        !claude.send("PreToolUse", json!({"tool_name": tool, "tool_input": input})).is_empty()
    });
    assert!(tools.is_empty(), "not classified: {tools:?}");
}
