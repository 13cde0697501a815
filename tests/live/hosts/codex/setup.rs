//! What we assume of Codex's skills, tools and settings, checked against the real one.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::server::Server;
use crate::rig::*;
use crate::support::{succeeded, text};

fn codex(rig: &Rig, args: &[&str]) {
    succeeded(rig.program("codex").args(args).output().unwrap());
}

#[test]
fn we_list_the_skills_that_codex_lists() {
    let rig = Rig::new();
    let skill = |name: &str| format!("---\nname: {name}\ndescription: x\n---\n");
    for (folder, text) in [
        ("bump", skill("cut-version")),
        ("folded", skill(">-\n  on-next-line")),
        ("unnamed", "---\r\ndescription: a: b\r\n---\r\n".into()),
        ("undescribed", "---\nname: undescribed\n---\n".into()),
        ("bom", format!("\u{feff}{}", skill("bom"))),
        ("unclosed", "---\ndescription: x\n".into()),
        ("long", skill(&"x".repeat(65))),
        ("../../elsewhere", skill("elsewhere")),
    ] {
        rig.write(format!(".agents/skills/{folder}/SKILL.md"), text);
    }
    let linked = rig.write(".agents/skills/linked/notes", "").with_file_name("SKILL.md");
    symlink(rig.project.join("elsewhere/SKILL.md"), linked).unwrap();

    let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
    let plugins = [
        ("plain", ".codex-plugin", json!({})),
        ("moved", ".codex-plugin", json!({"skills": "./other"})),
        ("listed", ".claude-plugin", json!({"skills": ["./other/c", "./skills/group/"]})),
        ("misspelled", ".cursor-plugin", json!({"skills": "other"})),
        ("portable", ".", json!({"$schema": schema})),
        ("entry", "", Value::Null),
    ];
    let mut entries = Vec::new();
    for (name, folder, mut manifest) in plugins.clone() {
        if !folder.is_empty() {
            manifest["name"] = json!(name);
            rig.write(format!("../m/{name}/{folder}/plugin.json"), manifest.to_string());
        }
        for path in ["skills/a", "skills/group/b", "other/c", "other/d"] {
            rig.write(format!("../m/{name}/{path}/SKILL.md"), skill(&path[path.len() - 1..]));
        }
        entries.push(json!({"name": name, "source": format!("./{name}"), "skills": ["./other/d"]}));
    }
    rig.write("../m/plain/commands/hello.md", "---\ndescription: x\n---\nHello.\n");
    let market = json!({"name": "m", "plugins": entries});
    rig.write("../m/.claude-plugin/marketplace.json", market.to_string());
    codex(&rig, &["plugin", "marketplace", "add", text(&rig.home.join("m"))]);
    plugins.iter().for_each(|(name, ..)| codex(&rig, &["plugin", "add", &format!("{name}@m")]));
    rig.write("../.codex/plugins/cache/m/portable/0.9.0/skills/old/SKILL.md", skill("old"));

    let listed = Server::start(&rig).ask("skills/list", json!({"cwds": [rig.project]}));
    let names = |skills: &Value| -> BTreeSet<String> {
        skills.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
    };
    let theirs = names(&listed["data"][0]["skills"]);
    assert!(["entry:d", "listed:b", "cut-version"].iter().all(|name| theirs.contains(*name)));
    assert_eq!(names(&rig.json(&["skills", "--host", "codex", "--json"])), theirs);
}

#[test]
fn every_tool_that_codex_offers_is_classified() {
    let rig = Rig::new();
    rig.ok(&["install", "codex"]);
    rig.ok(&["guard", "grant", "--scopes", "code.edit"]);
    // Some tools are only named when a script asks for them.
    let list = "text('TOOLS=' + ALL_TOOLS.map(tool => tool.name).join(',') + '=END')";
    let goal = "text('GOAL=' + typeof await tools.goals__get_goal({}))";
    rig.script("GO", [tool("exec", json!(list)), tool("exec", json!(goal))]);
    rig.run(Host::Codex, "GO");
    assert!(rig.model_saw("GOAL=object"));
    let last = rig.requests().pop().unwrap().to_string();
    let deferred = last.rsplit_once("TOOLS=").unwrap().1.split_once("=END").unwrap().0;
    succeeded(rig.headless(Host::Codex, "DIRECT").args(["-m", "gpt-5.5"]).output().unwrap());

    let mut tools = rig.offered_tools();
    tools.extend(deferred.split(',').map(|name| name.replacen("__", ".", 1)));
    assert!(tools.contains("goals.update_goal") && tools.contains("collaboration.spawn_agent"));
    // Hooks see a command as `Bash`, and are not called for a script or for input to a command.
    tools.retain(|name| !["exec", "exec_command", "write_stdin"].contains(&name.as_str()));
    tools.insert("made_up".into());
    tools.retain(|name| {
        let fields = json!({"tool_name": name.replace('.', ""), "tool_input": {}});
        rig.hook("codex", rig.claude("s").payload("PreToolUse", fields)).contains("requires tool.")
    });
    assert_eq!(Vec::from_iter(tools), ["made_up"]);
}

#[test]
fn install_and_uninstall_leave_the_users_settings_as_they_were() {
    let rig = Rig::new();
    let more = r#"
# A server that I need.
[mcp_servers.docs]   # trailing
command   = 'docs-server'
args = [
  "--quiet", # why
]
enabled = false
env = { KEY = "value" }

[plugins."mine@other"]
enabled = false # for now

[[hooks.Stop]]
hooks = [{ type = "command", command = "true" }]

[hooks.state."/home/me/hooks.json:stop:0:0"]
trusted_hash = "sha256:0"

[[skills.config]]
name = "noisy"
enabled = false

[from_a_later_version]
when = 2027-01-01T00:00:00Z
# The end.
"#;
    let before =
        format!("# Mine.\nunknown_key = 0x10\n{}{more}", rig.read("../.codex/config.toml"));
    let real = rig.write("../dotfiles/codex.toml", &before);
    let link = rig.home.join(".codex/config.toml");
    std::fs::remove_file(&link).and_then(|()| symlink(&real, &link)).unwrap();

    rig.ok(&["install", "codex"]);
    let installed = rig.read(&real);
    let mut lines = installed.lines();
    assert!(before.lines().all(|old| lines.any(|new| new == old)), "{installed}");
    let ours = "\n[hooks.state.\"skill-audit@skill-audit-local:hooks/hooks.json:stop:0:0\"]\ntrusted_hash = \"sha256:1\"\n";
    rig.write(&real, installed.replacen("\n# A server", &format!("{ours}\n# A server"), 1));
    rig.ok(&["uninstall", "codex"]);
    assert_eq!(rig.read(&real), before);
    assert!(link.is_symlink());
}
