//! Making, changing and inspecting grants.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{asks_shell, assert_has, granted};
use crate::support::{Sandbox, succeeded};

#[test]
fn a_grant_says_what_it_refuses() {
    let said = Sandbox::new().ok(&["guard", "grant", "--scopes", "repo"]);
    assert_has(&said, "Scopes: code.edit, git.commit.proj, git.push.proj.main, test.run");
    assert_has(&said, "4h left");
    assert_has(&said, "- pushes (git.push), except proj.main");
    assert_has(&said, "other tools' pushes (publish)");
    assert_has(&said, "- MCP tools");
    assert!(!said.contains("test runs"));
}

#[test]
fn scope_and_ttl_change_one_thing_each_and_keep_the_identity() {
    let sandbox = Sandbox::new();
    let guard =
        |args: &str| sandbox.json(&format!("guard --json {args}").split(' ').collect::<Vec<_>>());
    let first = guard("grant --scopes readonly --ttl 2h --name bot");
    let wider = guard("scope code.edit test.run");
    assert_eq!(wider["scopes"], json!(["code.edit", "test.run"]));
    assert_eq!(wider["log"][0]["detail"], "scopes=[code.edit,test.run] ttl=2h");
    assert_ne!(wider["ends"], first["ends"]);
    assert_eq!(guard("ttl 10m")["log"][0]["detail"], "scopes=[code.edit,test.run] ttl=10m");
    assert_eq!([&guard("revoke")["revoked"], &guard("revoke")["revoked"]], [true, false]);
    assert_eq!(guard("status")["status"], "NO TOKEN");
    assert!(!sandbox.home.join(".kanoniv/tokens/latest.token").exists());
    assert_eq!(guard("grant --scopes dev --name bot")["did"], first["did"]);
    assert_ne!(guard("grant --scopes dev")["did"], first["did"]);
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let sandbox = Sandbox::new();
    let fails = |args: &str| sandbox.fails(1, &args.split(' ').collect::<Vec<_>>());
    assert_has(fails("guard grant --scopes code.edits"), "\"code.edits\" is not a scope");
    assert_has(fails("guard grant --scopes dev --ttl soon"), "\"soon\" is not a time");
    assert_has(fails("guard grant --scopes dev --name a\nb"), "cannot be an agent's name");
    assert_has(fails("guard grant --token ???"), "not base64url");
    assert_has(fails("guard ttl 1h"), "there is no grant");
    assert!(!sandbox.home.join(".kanoniv").exists());
    sandbox.write("../.kanoniv/agents.json", "{ torn");
    assert_has(fails("guard grant --scopes dev"), "agents.json is damaged");
    assert_eq!(sandbox.read("../.kanoniv/agents.json"), "{ torn");
}

#[test]
fn verify_checks_the_grant_or_a_token() {
    let sandbox = granted("git.push.proj.v1");
    let token = sandbox.ok(&["guard", "status", "--token"]);
    assert_has(sandbox.ok(&["guard", "verify", "--scope", "git.push.proj.v1"]), "VERIFIED");
    sandbox.ok(&["guard", "scope", "dev"]);
    let verify = ["guard", "verify", "--scope", "git.push.proj.v1.2", "--token", &token];
    assert_has(sandbox.ok(&verify[..4]), "VERIFIED");
    assert_has(sandbox.fails(1, &verify), "DENIED");
}

#[test]
fn the_log_is_filtered_and_status_shows_its_last_five_rows() {
    let sandbox = granted("readonly");
    for program in ["cat", "head", "tail", "wc", "ls", "pwd"] {
        asks_shell(&sandbox.claude("s"), program);
    }
    let details = |args: &str| -> Vec<Value> {
        let rows = sandbox.json(&format!("guard log --json {args}").split(' ').collect::<Vec<_>>());
        rows.as_array().unwrap().iter().map(|row| row["detail"].clone()).collect()
    };
    assert_eq!(details("--limit 2"), ["pwd", "ls"]);
    assert_eq!(details("--action delegate"), ["scopes=[code.read,test.run] ttl=4h"]);
    assert_eq!(details("--agent claude-code --since 1h").len(), 7);
    assert_eq!(details("--agent bot").len() + details("--since 2999-01-01").len(), 0);
    assert_eq!(sandbox.ok(&["guard", "status"]).matches("tool:bash").count(), 5);
}

#[test]
fn parallel_grants_keep_every_identity_in_private_files() {
    let sandbox = Sandbox::new();
    let start = |n| {
        let mut grant = sandbox.command(&["guard", "grant", "-s", "dev", "-n", &format!("bot{n}")]);
        grant.stdout(Stdio::piped()).spawn().unwrap()
    };
    let grants: Vec<_> = (0..20).map(start).collect();
    grants.into_iter().for_each(|grant| drop(succeeded(grant.wait_with_output().unwrap())));
    let agents: Value = serde_json::from_str(&sandbox.read("../.kanoniv/agents.json")).unwrap();
    assert_eq!(agents.as_object().unwrap().len(), 20);
    assert_eq!(sandbox.read("../.kanoniv/audit.log").lines().count(), 20);
    assert_has(sandbox.ok(&["guard", "status"]), "ACTIVE");
    let mut walk = ignore::WalkBuilder::new(sandbox.home.join(".kanoniv"));
    for entry in walk.hidden(false).follow_links(true).build() {
        let entry = entry.unwrap();
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
}

#[test]
fn a_grant_follows_its_repository_when_that_is_moved() {
    let mut sandbox = granted("code.edit");
    let moved = sandbox.home.join("renamed");
    std::fs::rename(&sandbox.project, &moved).unwrap();
    sandbox.project = moved;
    assert_has(asks_shell(&sandbox.claude("s"), "git commit -m x"), "git.commit.renamed");
    sandbox.ok(&["guard", "scope", "dev"]);
    assert_eq!(asks_shell(&sandbox.claude("s"), "git commit -m x"), "");
    assert_eq!(sandbox.json(&["guard", "revoke", "--json"])["revoked"], true);
    assert_eq!(std::fs::read_dir(sandbox.home.join(".kanoniv/grants")).unwrap().count(), 0);
}
