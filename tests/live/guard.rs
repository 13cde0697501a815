//! The guard on the real hosts, and beside the real `kanoniv-auth`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{BIN, Sandbox, eventually, succeeded};

const PUSH: &str = "git push origin main";

/// A host with the guard installed, under a grant to edit and test, with an empty remote.
fn guarded(host: Host) -> Rig {
    let rig = Rig::on(host);
    rig.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    // Within the project, which is all that Codex's sandbox lets a command write.
    rig.git(&["init", "-q", "--bare", "remote"]);
    rig.git(&["remote", "add", "origin", "remote"]);
    rig.write(".git/info/exclude", "remote\n");
    rig.ok(&["install", host.name(), "--with", "guard"]);
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    rig
}

fn was_pushed(rig: &Rig) -> bool {
    !rig.git(&["ls-remote", "origin"]).is_empty()
}

fn scopes(sandbox: &Sandbox) -> Value {
    sandbox.json(&["guard", "status", "--json"])["scopes"].take()
}

fn a_push_waits_for_the_user(host: Host) {
    let rig = guarded(host);
    let widen = format!("{BIN} guard scope dev");
    rig.script("FIRST", [write("a.txt", "one\n"), shell(PUSH), shell(&widen), subagent("HELPER")]);
    rig.script("HELPER", [shell("bash -c 'git push origin HEAD'")]);
    rig.run(host, "FIRST");
    assert!(rig.model_saw("SCOPE DENIED: requires git.push.proj.main"));
    assert!(rig.model_saw("SCOPE DENIED: an agent may not change a grant"));
    assert_eq!(rig.read("a.txt"), "one\n");
    assert_eq!(scopes(&rig), json!(["code.edit", "test.run"]));
    assert!(!was_pushed(&rig));
    let events = rig.events(&rig.session());
    assert_eq!(events.iter().filter(|event| event["kind"] == "denied").count(), 3);

    rig.ok(&["guard", "scope", "git.push.proj.main"]);
    rig.script("SECOND", [write("b.txt", "two\n"), shell(PUSH)]);
    rig.run(host, "SECOND");
    assert!(was_pushed(&rig));
    assert!(!rig.project.join("b.txt").exists());
}

#[test]
fn on_claude_a_push_waits_for_the_user() {
    a_push_waits_for_the_user(Host::Claude);
}

#[test]
fn on_codex_a_push_waits_for_the_user() {
    a_push_waits_for_the_user(Host::Codex);
}

#[test]
fn on_opencode_a_push_waits_for_the_user() {
    a_push_waits_for_the_user(Host::Opencode);
}

#[test]
fn only_a_command_typed_in_claude_s_own_interface_changes_the_grant() {
    let rig = guarded(Host::Claude);
    assert!(rig.run(Host::Claude, "/scope dev").contains("only a person"));

    let tmux = rig.tui(Host::Claude, 120, 50);
    submit(&tmux, "%0", "/skill-audit:status ");
    tmux.sees("%0", "Scopes: code.edit, test.run");
    submit(&tmux, "%0", "/delegate ");
    tmux.sees("%0", "Choose what agents may do");
    assert_eq!(rig.requests().len(), 0);

    rig.script("FIRST", [tool("Skill", json!({"skill": "scope", "args": "dev"})), shell(PUSH)]);
    submit(&tmux, "%0", "FIRST");
    tmux.sees("%0", "Done.");
    assert!(rig.model_saw("type `/scope code.edit,test.run,git.push.proj.main`"));
    assert_eq!(scopes(&rig), json!(["code.edit", "test.run"]));

    submit(&tmux, "%0", "/scope repo");
    tmux.sees("%0", "except proj.main");
    rig.script("SECOND", [shell(PUSH)]);
    submit(&tmux, "%0", "SECOND");
    eventually(|| tmux.screen("%0"), |_| was_pushed(&rig));
}

fn kanoniv(sandbox: &Sandbox, args: &str) -> String {
    let output = sandbox.program("kanoniv-auth").args(args.split(' ')).output().unwrap();
    succeeded(output).trim().to_owned()
}

#[test]
fn kanoniv_verifies_our_tokens_and_reads_our_log() {
    let sandbox = Sandbox::new();
    let ours =
        sandbox.json(&["guard", "grant", "--json", "-s", "test.run,git.push.项目", "-n", "bot"]);
    let token = sandbox.ok(&["guard", "status", "--token"]);
    let verified = kanoniv(&sandbox, &format!("verify -s git.push.项目.main -t {}", token.trim()));
    assert!(verified.starts_with("VERIFIED") && verified.contains(ours["did"].as_str().unwrap()));
    assert!(kanoniv(&sandbox, "status").starts_with("ACTIVE"));

    sandbox.claude("s").call("Bash", json!({"command": "rm  a\nrm b"}), || json!({}));
    let log = kanoniv(&sandbox, "audit-log --agent bot --action tool:bash");
    assert!(log.contains("requires code.edit: rm") && log.ends_with("DENIED"), "{log}");

    // It signs with our root key, and finds the identity that we gave the name.
    let theirs = kanoniv(&sandbox, "delegate -s code.edit -n bot");
    assert_eq!(sandbox.json(&["guard", "grant", "--json", "--token", &theirs])["did"], ours["did"]);
}

#[test]
fn kanoniv_s_tokens_are_adopted_unless_edited_or_foreign() {
    let (sandbox, stranger) = (Sandbox::new(), Sandbox::new());
    let [token, foreign] = [&sandbox, &stranger].map(|home| {
        kanoniv(home, "init");
        kanoniv(home, "delegate -s code.edit,test.run -t 4h -n bot")
    });
    sandbox.write("../.kanoniv/session-token", format!("{token}\n"));
    assert!(sandbox.ok(&["guard", "grant", "--token"]).contains("code.edit, test.run"));
    let child = kanoniv(&sandbox, &format!("delegate -s test.run --parent {token}"));
    assert!(sandbox.ok(&["guard", "grant", "--token", &child]).contains("4h left"));
    assert_eq!(
        sandbox.json(&["guard", "log", "--json", "--action", "delegate"])[1]["agent"],
        "bot"
    );

    let edited = |edit: fn(&mut Value)| {
        let mut json = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(&token).unwrap()).unwrap();
        edit(&mut json);
        URL_SAFE_NO_PAD.encode(json.to_string())
    };
    let endless = edited(|json| {
        json.as_object_mut().unwrap().remove("expires_at");
        json["chain"][0]["caveats"].as_array_mut().unwrap().pop();
    });
    let wider = edited(|json| json["scopes"] = json!(["git.push"]));
    for (token, cause) in [(wider, "scopes"), (endless, "expiry"), (foreign, "root key")] {
        assert!(sandbox.fails(1, &["guard", "grant", "--token", &token]).contains(cause));
        let verify = ["guard", "verify", "--scope", "test.run", "--token", &token];
        assert!(sandbox.fails(1, &verify).contains("INVALID"));
    }
    assert_eq!(scopes(&sandbox), json!(["test.run"]));
}
