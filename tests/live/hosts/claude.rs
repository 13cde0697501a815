//! Installing into the real Claude Code.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use super::{outlives_the_binary, traces};
use crate::rig::*;
use crate::support::{BIN, succeeded, text};
use crate::tmux::Tmux;

fn claude(rig: &Rig, args: &[&str]) -> String {
    succeeded(rig.program("claude").args(args).output().unwrap())
}

#[test]
fn the_users_settings_stay_as_they_were_and_stay_a_link() {
    let rig = Rig::new();
    let group = |n| json!({"matcher": "Bash", "hooks": [{"type": "command", "command": format!("true {n}")}]});
    let groups: Vec<Value> = (0..20).map(group).collect();
    // The host's own commands drop the second rule of each list.
    let rules = json!({"allow": ["Bash(ls:*)", "mcp__plugin_notes_*"], "deny": ["Read(./a)", "bash(rm:*)"]});
    let hooks = json!({"PreToolUse": groups, "PostToolUse": groups});
    let before = json!({"model": "opus", "permissions": rules, "hooks": hooks});
    let real = rig.write("../dotfiles/settings.json", format!("{before:#}\n"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    let link = rig.home.join(".claude/settings.json");
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(&real, &link).unwrap();

    rig.ok(&["install", "claude"]);
    let once = fs::read_to_string(&real).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&once).unwrap()["permissions"], rules);
    rig.ok(&["install", "claude"]);
    assert_eq!(fs::read_to_string(&real).unwrap(), once);
    assert!(rig.ok(&["doctor"]).contains("No problem found."));
    let plugin = rig.home.join(".local/share/skill-audit/claude/plugin");
    claude(&rig, &["plugin", "validate", "--strict", text(&plugin)]);
    rig.ok(&["uninstall", "claude"]);

    assert_eq!(fs::read_to_string(&real).unwrap(), format!("{before:#}\n"));
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_project_install_records_only_that_project_and_answers_the_command() {
    let rig = Rig::new();
    rig.ok(&["install", "claude", "--project"]);
    assert!(rig.ok(&["doctor"]).contains("installed for this project"));
    assert!(!rig.project.join(".claude/settings.json").exists());

    let elsewhere = rig.home.join("other");
    fs::create_dir(&elsewhere).unwrap();
    succeeded(rig.headless(Host::Claude, "hello").current_dir(elsewhere).output().unwrap());
    assert!(!rig.logs.join("state/sessions").exists());

    rig.script("GO", [write("a.txt", "x\n")]);
    rig.run(Host::Claude, "GO");
    let asked = rig.requests().len();
    let mut resumed = rig.headless(Host::Claude, "/skill-audit");
    let report = succeeded(resumed.args(["--resume", &rig.session()]).output().unwrap());
    assert!(report.contains("a.txt"), "{report}");
    assert_eq!(rig.requests().len(), asked);
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);

    let said = rig.ok(&["uninstall", "claude"]);
    assert!(said.contains(&format!("still installed for {}", text(&rig.project))), "{said}");
    rig.ok(&["uninstall", "claude", "--project"]);
    assert_eq!(traces(&rig), "");
}

#[test]
fn the_repository_is_a_marketplace_and_a_second_plugin_of_our_name_is_noticed() {
    let mut rig = Rig::new();
    let bin = text(Path::new(BIN).parent().unwrap());
    rig.set("PATH", &format!("{bin}:{}", std::env::var("PATH").unwrap()));
    claude(&rig, &["plugin", "marketplace", "add", env!("CARGO_MANIFEST_DIR")]);
    claude(&rig, &["plugin", "install", "skill-audit@skill-audit"]);
    rig.script("GO", [write("a.txt", "x\n")]);
    rig.run(Host::Claude, "GO");
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);
    assert!(rig.ok(&["doctor"]).contains("installed from the repository's marketplace"));

    let fix = "claude plugin uninstall skill-audit@skill-audit\n";
    assert!(rig.ok(&["install", "claude"]).contains(fix));
    assert!(rig.fails(1, &["doctor"]).contains(fix));
    claude(&rig, &["plugin", "uninstall", "skill-audit@skill-audit"]);
    rig.ok(&["doctor"]);
}

#[test]
fn what_the_user_changes_before_refusing_a_command_is_not_listed() {
    let rig = Rig::new();
    rig.ok(&["install", "claude"]);
    let tmux = Tmux::start(&rig, 100, 40, &["claude", "--permission-mode", "acceptEdits"]);
    await_ready(&tmux, "%0", Host::Claude);
    rig.script("FIRST", [shell("python3 generate.py")]);
    submit(&tmux, "%0", "FIRST");
    tmux.sees("%0", "Do you want to proceed?");
    rig.write("mine.txt", "x");
    tmux.keys("%0", &["Escape"]);
    tmux.sees("%0", "Interrupted");
    rig.script("SECOND", [write("a.txt", "x\n"), say("all done")]);
    submit(&tmux, "%0", "SECOND");
    tmux.sees("%0", "all done");
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);
}

#[test]
fn a_subagent_runs_under_the_skills_that_its_definition_preloads_and_a_scan_agrees() {
    let mut rig = Rig::new();
    rig.ok(&["install", "claude"]);
    ["style", "tdd"].into_iter().for_each(|name| rig.add_skill(name));
    let skill = |name: &str, key: &str| {
        let text = format!("---\ndescription: Helps.\n{key}\n---\nFORK\n");
        rig.write(format!(".claude/skills/{name}/SKILL.md"), text);
    };
    skill("manual", "disable-model-invocation: true");
    skill("forked", "context: fork\nagent: coder");
    let definition = "---\nname: coder\ndescription: Codes.\nskills:\n  - style # first\n  - \"manual\"\n  \
                      - missing\n  - tdd\nmodel: inherit\n---\nCode.\n";
    rig.write(".claude/agents/team/any.md", definition);
    rig.write(
        ".skill-audit.toml",
        "[[rule]]\npaths = ['a.txt']\nskills = ['style']\nenforce = true",
    );
    let input = json!({"description": "Part", "prompt": "SUB", "subagent_type": "coder", "run_in_background": false});
    rig.script("GO", [tool("Agent", input), write("b.txt", "x\n"), crate::rig::skill("forked")]);
    rig.script("SUB", [write("a.txt", "x\n")]);
    rig.script("FORK", [write("c.txt", "x\n")]);
    rig.run(Host::Claude, "GO");

    let (session, recorded) = (rig.session(), rig.story(&rig.session()));
    assert_eq!(recorded[..3], ["style(read):", "tdd(read): a.txt", "-: b.txt"]);
    assert_eq!(recorded[3..], ["forked(tool):", "style(read):", "tdd(read): c.txt"]);
    assert!(rig.ok(&["scan"]).contains("Nothing new"));
    rig.set("SKILL_AUDIT_DIR", "~/empty");
    rig.ok(&["scan"]);
    assert_eq!(rig.story(&session), recorded);
}

#[test]
fn it_outlives_the_binary() {
    outlives_the_binary(Host::Claude);
}
