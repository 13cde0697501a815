//! The causes of never firing that `skills NAME` gives, against what each host sends to its model.

use std::collections::BTreeSet;

use serde_json::json;

use crate::rig::*;
use crate::support::{succeeded, text};

/// Each skill's name, and its file. `@N` stands for the line with its name, and `@D` for a
/// description that no other skill has.
const SKILLS: [(&str, &str); 27] = [
    ("plain", "---\n@N\ndescription: @D\n---"),
    ("crlf", "---\r\n@N\r\ndescription: @D\r\n---"),
    ("block", "---\n@N\ndescription: |\n  @D\n  - more: lines\nmetadata:\n  a: b\n---"),
    ("folded", "---\n@N\ndescription: >-\n  @D\n  and more\n---"),
    ("escaped", "---\n@N\ndescription: \"@D \\\"quoted\\\" too\"\n---"),
    ("colon", "---\n@N\ndescription: @D when: asked\n---"),
    ("brackets", "---\n@N\ndescription: @D\nargument-hint: [a] [b]\n---"),
    ("backtick", "---\n@N\ndescription: `a` @D\n---"),
    ("tab", "---\n@N\ndescription: @D\nmetadata:\n\ta: b\n---"),
    ("twice", "---\n@N\ndescription: Old.\ndescription: @D\n---"),
    ("unclosed", "---\n@N\ndescription: \"@D\n---"),
    ("unindented", "---\n@N\ndescription: \"@D\nand more\"\n---"),
    ("stray", "---\n@N\ndescription: @D\nand more\n---"),
    ("late", "\n---\n@N\ndescription: @D\n---"),
    ("bom", "\u{feff}---\n@N\ndescription: @D\n---"),
    ("nameless", "---\ndescription: @D\n---"),
    ("undescribed", "---\n@N\n---"),
    ("manual", "---\n@N\ndescription: @D\ndisable-model-invocation: true\n---"),
    ("manual-yes", "---\n@N\ndescription: @D\ndisable-model-invocation: yes\n---"),
    ("explicit", "---\n@N\ndescription: @D\n---"),
    ("off", "---\n@N\ndescription: @D\n---"),
    ("typed-only", "---\n@N\ndescription: @D\n---"),
    ("name-only", "---\n@N\ndescription: @D\n---"),
    ("waiting", "---\n@N\ndescription: @D\npaths: db/**\n---"),
    ("anywhere", "---\n@N\ndescription: @D\npaths: \"**\"\n---"),
    ("long", "---\n@N\ndescription: @L @D\n---"),
    ("twin", "---\n@N\ndescription: @D\n---"),
];

fn description(name: &str) -> String {
    format!("About {name}.")
}

fn add(rig: &Rig, folder: &str, name: &str, text: &str) {
    let text = text.replace("@N", &format!("name: {name}")).replace("@D", &description(name));
    let text = text.replace("@L", &"Very long. ".repeat(200));
    rig.write(format!("{folder}/skills/{name}/SKILL.md"), format!("{text}\nThe body.\n"));
}

fn causes(rig: &Rig, host: Host, name: &str) -> Vec<String> {
    let report = rig.json(&["skills", name, "--json", "--host", host.name()]);
    let causes = report["causes"].as_array().unwrap().iter();
    causes.map(|cause| cause["kind"].as_str().unwrap().to_owned()).collect()
}

/// Installs the skills in the host's `folder`, and one more in a folder of an`other` host. We must
/// name a cause for just those whose description the model is not given. Returns each `name cause`.
fn compare(rig: &Rig, host: Host, folder: &str, other: &str) -> BTreeSet<String> {
    SKILLS.iter().for_each(|(name, text)| add(rig, folder, name, text));
    add(rig, other, "elsewhere", SKILLS[0].1);
    add(rig, &format!("../{folder}"), "twin", "---\n@N\ndescription: The other one.\n---");
    let policy = "policy:\n  allow_implicit_invocation: false\n";
    rig.write(format!("{folder}/skills/explicit/agents/openai.yaml"), policy);
    rig.run(host, "hello");
    let (mut found, mut wrong) = (BTreeSet::new(), Vec::new());
    for name in SKILLS.map(|(name, _)| name).into_iter().chain(["elsewhere"]) {
        let causes = causes(rig, host, name);
        // opencode offers only one of the twins, and which one varies from run to run.
        let is_offered = rig.model_saw(&description(name))
            && (name != "twin" || rig.model_saw("The other one."));
        if causes.is_empty() != is_offered {
            wrong.push((name, causes.clone()));
        }
        found.extend(causes.iter().map(|cause| format!("{name} {cause}")));
    }
    assert!(wrong.is_empty(), "the host disagrees: {wrong:?}");
    found
}

#[track_caller]
fn assert_has(found: &BTreeSet<String>, wanted: &str) {
    assert!(wanted.split(", ").all(|it| found.contains(it)), "{found:?}");
}

#[test]
fn claude_withholds_just_the_skills_that_have_a_cause() {
    let rig = Rig::on(Host::Claude);
    let overrides =
        json!({"off": "off", "typed-only": "user-invocable-only", "name-only": "name-only"});
    rig.write(".claude/settings.json", json!({"skillOverrides": overrides}).to_string());
    assert_has(
        &compare(&rig, Host::Claude, ".claude", ".agents"),
        "manual userOnly, off off, undescribed noDescription, unclosed rejected, twin hidden, \
         elsewhere folderNotRead, waiting pathsNeverMatched, long descriptionCut",
    );
}

#[test]
fn claude_drops_descriptions_beyond_its_budget_and_offers_a_skill_once_its_paths_match() {
    let mut rig = Rig::on(Host::Claude);
    rig.set("SLASH_COMMAND_TOOL_CHAR_BUDGET", "10000");
    let names = ["a", "b", "c", "d", "e", "f"];
    let text = format!("---\ndescription: {}@D\n---", "Long. ".repeat(200));
    names.iter().for_each(|name| add(&rig, ".claude", name, &text));
    rig.run(Host::Claude, "hello");
    let cut = names.map(|name| causes(&rig, Host::Claude, name) == ["descriptionCut"]);
    assert_eq!(cut, names.map(|name| !rig.model_saw(&description(name))));
    assert!(cut.contains(&true) && cut.contains(&false), "{cut:?}");

    let rig = Rig::on(Host::Claude);
    add(&rig, ".claude", "waiting", "---\ndescription: @D\npaths: db/**\n---");
    rig.ok(&["install", "claude"]);
    rig.script("GO", [write("db/1.sql", "one\n")]);
    rig.run(Host::Claude, "GO");
    assert!(rig.model_saw(&description("waiting")));
    assert!(causes(&rig, Host::Claude, "waiting").is_empty());
}

#[test]
fn claude_injects_a_plugins_skill_at_the_start_until_the_plugin_is_turned_off() {
    let rig = Rig::on(Host::Claude);
    let market = json!({"name": "m", "owner": {"name": "x"}, "plugins": [{"name": "kit", "source": "./kit"}]});
    rig.write("../market/.claude-plugin/marketplace.json", market.to_string());
    add(&rig, "../market/kit", "intro", SKILLS[0].1);
    let hook =
        json!({"type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/hooks/run\" start"});
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}});
    rig.write("../market/kit/hooks/hooks.json", hooks.to_string());
    rig.write("../market/kit/hooks/run", "sh \"$(dirname \"$0\")/$1\"\n");
    rig.write("../market/kit/hooks/start", "cat \"$CLAUDE_PLUGIN_ROOT/skills/intro/SKILL.md\"\n");
    let plugin =
        |args: &[&str]| succeeded(rig.program("claude").arg("plugin").args(args).output().unwrap());
    plugin(&["marketplace", "add", text(&rig.home.join("market"))]);
    plugin(&["install", "kit@m"]);
    plugin(&["disable", "kit@m"]);
    rig.run(Host::Claude, "hello");
    assert!(!rig.model_saw(&description("intro")));
    assert_eq!(causes(&rig, Host::Claude, "intro"), ["off"]);

    plugin(&["enable", "kit@m"]);
    rig.run(Host::Claude, "hello");
    assert!(rig.model_saw("The body."));
    assert_eq!(rig.json(&["skills", "intro", "--json"])["status"], "injected");
}

#[test]
fn codex_withholds_just_the_skills_that_have_a_cause() {
    let rig = Rig::on(Host::Codex);
    add(&rig, ".agents", "plain", SKILLS[0].1);
    rig.run(Host::Codex, "hello");
    assert!(rig.model_saw("- plain:") && !rig.model_saw(&description("plain")));
    assert_eq!(causes(&rig, Host::Codex, "plain"), ["descriptionCut"]);

    let file = "../.codex/config.toml";
    let config =
        rig.read(file).replace("[features]", "[features]\nomit_skill_descriptions = false");
    rig.write(file, config + "[[skills.config]]\nname = 'off'\nenabled = false\n");
    assert_has(
        &compare(&rig, Host::Codex, ".agents", ".claude"),
        "explicit userOnly, off off, undescribed noDescription, unclosed rejected, \
         elsewhere folderNotRead, long descriptionCut",
    );
}

#[test]
fn opencode_withholds_just_the_skills_that_have_a_cause() {
    let rig = Rig::on(Host::Opencode);
    let permission = json!({"skill": {"*": "allow", "of*": "deny"}});
    rig.write("opencode.json", json!({"permission": permission}).to_string());
    assert_has(
        &compare(&rig, Host::Opencode, ".opencode", ".codex"),
        "off off, undescribed noDescription, unclosed rejected, nameless rejected, twin hidden, \
         elsewhere folderNotRead",
    );
}

#[test]
fn pi_withholds_just_the_skills_that_have_a_cause() {
    let rig = Rig::on(Host::Pi);
    add(&rig, ".pi", "plain", SKILLS[0].1);
    rig.run(Host::Pi, "hello");
    assert!(!rig.model_saw(&description("plain")));
    assert_eq!(causes(&rig, Host::Pi, "plain"), ["off"]);

    rig.write("../.pi/agent/trust.json", json!({text(&rig.home): true}).to_string());
    assert_has(
        &compare(&rig, Host::Pi, ".agents", ".claude"),
        "manual userOnly, undescribed noDescription, colon rejected, twin hidden, \
         elsewhere folderNotRead",
    );
}

#[test]
fn each_host_logs_the_version_of_the_skill_that_it_loads() {
    for host in Host::MAIN {
        let rig = Rig::on(host);
        rig.add_skill("tdd");
        rig.ok(&["install", host.name()]);
        rig.script("GO", [skill("tdd")]);
        rig.run(host, "GO");
        let versions = &rig.json(&["skills", "tdd", "--json"])["versions"];
        assert_eq!(
            json!([versions[0]["current"], versions[0]["runs"]]),
            json!([true, 1]),
            "{host:?}"
        );
    }
}
