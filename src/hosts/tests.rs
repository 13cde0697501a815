//! The contract that every registered host meets, and the limits on who may name a host.

use heck::ToSnakeCase;
use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::shared::install::bundle::{Bundle, Receipt};
use super::shared::samples::{Samples, damage, damaged, write};
use super::shared::skills::files_under;
use super::*;
use crate::action::{Action, Intent};
use crate::guard::judge::{Judge, Need};
use crate::store::state::State;
use crate::timeline::tests::seeded;

fn settings_in(home: &Path) -> Settings {
    Settings::from_environment(vec![("HOME".into(), home.into())])
}

/// Runs `check` on each host, with an empty home folder of its own.
fn for_each_host(check: impl Fn(Host, &Samples, &Settings)) {
    for adapter in REGISTRY {
        let home = tempfile::tempdir().unwrap();
        let settings = settings_in(&home.path().canonicalize().unwrap());
        check(adapter.profile().host, &adapter.samples(), &settings);
    }
}

fn sample_steps(host: Host, samples: &Samples, settings: &Settings) -> Vec<Step> {
    let step = |line: &str| parse(host, line.as_bytes(), settings).unwrap().expect(line);
    samples.payloads.lines().map(step).collect()
}

fn is_edit(action: &Action) -> bool {
    matches!(action, Action::After(call, outcome)
        if outcome.is_ok() && matches!(&call.intent, Intent::Edit(files) if !files.is_empty()))
}

#[test]
fn each_host_has_a_name_of_its_own_and_a_title() {
    assert!(Host::named("testhost").is_some());
    for Profile { host, title, full_title, .. } in profiles() {
        assert_eq!(Host::all().filter(|other| other == host).count(), 1, "{host:?}");
        assert!([host.name(), title, full_title].iter().all(|text| !text.is_empty()), "{host:?}");
    }
}

#[test]
fn the_versions_that_we_call_tried_are_those_that_the_live_tests_fetch() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(".ci/fetch-tools");
    let script = fs::read_to_string(script).unwrap();
    for Profile { host, tried_versions, .. } in profiles().filter(|it| it.title != "Test Host") {
        let pinned = script.lines().filter(|line| line.contains(&format!(" {}", host.name())));
        let pinned = pinned.filter_map(|it| Some(it.split_once("$(pin ")?.1.split_once(')')?.0));
        assert_eq!(Vec::from_iter(pinned), *tried_versions, "{host:?}");
    }
}

#[test]
fn an_event_that_we_did_not_ask_for_is_reported() {
    for_each_host(|host, _, _| {
        let payload = json!({profile(host).payload_keys.event: "ToolWasUsed"}).to_string();
        assert!(unexpected(host, payload.as_bytes()).unwrap().contains("\"ToolWasUsed\""));
        assert!(unexpected(host, b"{}").unwrap().contains("without"), "{host:?}");
    });
    assert_eq!(unexpected(DEFAULT, br#"{"hook_event_name":"SubagentStop"}"#), None);
}

#[test]
fn payloads_become_steps() {
    for_each_host(|host, samples, settings| {
        let steps = sample_steps(host, samples, settings);
        assert!(steps.iter().all(|step| step.host == host && step.session != SessionId::new("")));
        let mut actions = steps.iter().flat_map(|step| &step.actions);
        assert!(actions.clone().any(is_edit), "{host:?}");
        assert!(actions.any(|action| matches!(action, Action::Prompt { .. })), "{host:?}");
        assert!(parse(host, b"{", settings).is_err(), "{host:?}");
    });
}

#[test]
fn a_call_can_be_denied_with_a_reason_even_if_its_payload_does_not_parse() {
    for_each_host(|host, samples, settings| {
        let denial = Reply { deny: Some("not \"now\"".into()), ..Reply::default() };
        let printed: Value = serde_json::from_str(&reply(host, &denial, b"{}").unwrap()).unwrap();
        assert_eq!(printed.pointer(samples.deny_reason).unwrap(), "not \"now\"", "{host:?}");
        assert_eq!(reply(host, &Reply::default(), b"{}"), None);

        let payload = (samples.before_edit)(Path::new("a")).to_string();
        let (session, _) = locate_unparsed(host, payload.as_bytes(), settings).unwrap();
        assert_eq!(session, Some(SessionId::new("s")), "{host:?}");
    });
}

#[test]
fn a_transcript_is_found_and_read() {
    for_each_host(|host, samples, settings| {
        (samples.write_transcript)(&settings.home);
        let found = transcripts::find(settings, &mut Vec::new());
        assert_eq!(found.len(), 1, "{host:?}");
        let reading = transcripts::read(&[&found[0]], settings);
        assert!(!reading.failed, "{host:?}: {:?}", reading.problems);
        assert!(reading.steps.iter().all(|past| past.step.host == host));
        assert!(reading.steps.iter().flat_map(|past| &past.step.actions).any(is_edit), "{host:?}");
    });
}

#[test]
fn a_projects_skills_are_listed() {
    for_each_host(|host, samples, settings| {
        let project = settings.home.join("project");
        let file = project.join(samples.skill_folder).join("tdd/SKILL.md");
        write(&file, "---\nname: tdd\ndescription: x\n---\n");
        let skill = InstalledSkill { name: "tdd".into(), file };
        assert!(installed_skills(host, &project, settings).contains(&skill), "{host:?}");
    });
}

#[test]
fn the_plugin_runs_the_binary_by_its_path() {
    for_each_host(|host, _, settings| {
        let setup = setups(settings).find(|setup| setup.profile.host == host).unwrap();
        let receipt = Receipt { binary: "/opt/ours".into(), features: Vec::new(), project: None };
        Bundle::new(&setup, receipt).unpack().unwrap();
        let mut texts = files_under(&setup.dir().join("plugin"), 9).flat_map(fs::read_to_string);
        assert!(texts.any(|text| text.contains("/opt/ours")), "{host:?}");
        assert!(!setup.is_registered().unwrap(), "{host:?}");
    });
}

#[test]
fn the_guard_refuses_edits_of_every_hosts_registration() {
    for_each_host(|host, samples, settings| {
        let project = settings.home.join("project");
        let is_refused = |file: &Path| {
            let payload = (samples.before_edit)(file).to_string();
            let step = parse(host, payload.as_bytes(), settings).unwrap().unwrap();
            let [Action::Before(call)] = &step.actions[..] else { panic!("{step:?}") };
            let findings = Judge::new(host, &project, &project, settings).call(call);
            findings.iter().flat_map(|f| &f.needs).any(|need| matches!(need, Need::Refused(_)))
        };
        assert!(!is_refused(&project.join("main.rs")), "{host:?}");
        let known = REGISTRY.iter().map(|any| settings.home.join(any.samples().registration_file));
        for file in known.chain(registration_files(settings, &project)) {
            assert!(is_refused(&file), "{host:?} may edit {}", file.display());
        }
    });
}

#[test]
fn a_state_file_keeps_a_host_that_is_not_registered() {
    let state: State = serde_json::from_str(r#"{"cwd":"/p","host":"newer"}"#).unwrap();
    assert_eq!((&*state.cwd, state.host.map(Host::name)), ("/p", Some("newer")));
    assert_eq!(serde_json::to_value(&state).unwrap()["host"], "newer");
    assert_eq!(Host::named("newer"), None);
}

/// Each line of code in `src`, with its file. Comments and tests are left out.
fn code_lines() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut lines = Vec::new();
    for file in files_under(&root, 9) {
        let name = file.strip_prefix(&root).unwrap().to_string_lossy();
        if name.ends_with(".rs") && !name.contains("tests") {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = code.map(str::trim).filter(|line| !line.starts_with("//"));
            lines.extend(code.map(|line| (name.to_string(), line.to_owned())));
        }
    }
    lines
}

/// Whether the line has the host's name as a word, as in `.claude`, `Codex` or `OPENCODE_PURE`.
fn names(line: &str, host: Host) -> bool {
    line.to_snake_case().split('_').any(|word| word == host.name())
}

#[test]
fn no_code_outside_this_folder_names_a_host_or_its_tools() {
    const ALLOWED: &[&str] = &[
        // Fixed paths and values in the formats that we share with other programs.
        ".claude/skill-audit",
        ".claude/audit.jsonl",
        "root.join(\".claude\")",
        "DEFAULT_NAME: &str = \"claude-code\"",
        "{ \"user\" } else { \"claude\" }",
        // How the lines of older loggers are read.
        "alias = \"Skill\"",
        "\"Bash\" | \"bash\" | \"Monitor\"",
        // Our own command and label for a hand-off.
        "command != \"opencode\"",
        "handed to opencode",
        // A list of well-known programs whose `--version` changes nothing.
        "zellij claude codex opencode",
    ];
    let settings = settings_in(Path::new("/nonexistent"));
    let steps =
        REGISTRY.iter().flat_map(|a| sample_steps(a.profile().host, &a.samples(), &settings));
    let called = steps.flat_map(|step| step.actions).filter_map(|action| match action {
        Action::Before(call) | Action::After(call, _) => Some(call.tool),
        _ => None,
    });
    let listed = profiles().flat_map(|host| [host.patch_tools, host.search_tools].concat());
    let tools = called.chain(listed.map(String::from));
    // A tool such as `edit` is also an ordinary word, so it cannot be searched for.
    let tools = tools.filter(|tool| !tool.chars().all(char::is_lowercase));
    let tools: Vec<String> = tools.map(|tool| format!("{tool:?}")).collect();

    let mut found = code_lines();
    found.retain(|(file, line)| {
        // Hand-offs go to one host, and compare their cost with another's.
        let names_host = !file.contains("handoff") && Host::all().any(|host| names(line, host));
        !file.starts_with("hosts/")
            && (names_host || tools.iter().any(|tool| line.contains(tool)))
            && !ALLOWED.iter().any(|text| line.contains(text))
    });
    assert!(found.is_empty(), "ask the host's profile instead: {found:#?}");
}

#[test]
fn only_the_registry_and_handoff_import_a_host() {
    let mut found = code_lines();
    found.retain(|(file, line)| {
        let is_import = line.contains("use ") && line.contains("::");
        let is_foreign = |host: Host| {
            let is_handoff = file.starts_with("handoff/") && profile(host).takes_handoffs;
            names(line, host)
                && !is_handoff
                && !file.starts_with(&format!("hosts/{}/", host.name()))
        };
        file != "hosts/mod.rs" && is_import && Host::all().any(is_foreign)
    });
    assert!(found.is_empty(), "{found:#?}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_payload_panics(damage in damage()) {
        let settings = settings_in(Path::new("/nonexistent"));
        for adapter in REGISTRY {
            for payload in adapter.samples().payloads.lines().map(|line| damaged(line, &damage)) {
                if adapter.parse(&payload, &settings).is_err() {
                    locate_unparsed(adapter.profile().host, &payload, &settings);
                }
            }
        }
    }
}
