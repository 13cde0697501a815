//! Each real host, set up only by `install`.

mod claude;
mod claude_commands;
mod claude_record;
mod claude_skills;
mod claude_steps;
mod codex;
mod copilot;
mod doctor;
mod obstacles;
mod opencode;
mod pi;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::rig::*;
use crate::support::{BIN, succeeded};
use crate::tmux::Tmux;

/// Plays one story on a host, and checks that `install` adds nothing to what the model is sent
/// and that `uninstall` leaves nothing behind.
fn story(host: Host) {
    let rig = Rig::on(host);
    ["outline", "tdd", "review"].into_iter().for_each(|name| rig.add_skill(name));
    rig.write("old.txt", "old\n");
    rig.ok(&["install", host.name()]);

    let work = [
        write("a.txt", "one\ntwo\n"),
        skill("tdd"),
        edit("a.txt", "two", "three"),
        edit("a.txt", "absent", "x"),
        shell("echo made > made.txt"),
        shell("rm old.txt"),
        subagent("HELP"),
    ];
    rig.script("GO", work);
    rig.script("HELP", [skill("review"), write("sub.txt", "x\n")]);
    rig.run(host, &typed(host, "outline", "GO"));

    let session = rig.session();
    let called = if host == Host::Codex { "read" } else { "tool" };
    let tdd = format!("tdd({called}): a.txt made.txt$ old.txt$");
    let review = format!("review({called}): sub.txt");
    assert_eq!(rig.story(&session), ["outline(prompt): a.txt", &tdd, &review]);
    let events = rig.events(&session);
    let files: Vec<_> = events.iter().filter(|event| event["kind"] == "file").collect();
    let changes: Vec<_> = files.iter().map(|file| file["change"].as_str().unwrap()).collect();
    assert_eq!(changes, ["create", "modify", "create", "delete", "create"]);
    assert_eq!([&files[1]["added"], &files[1]["removed"], &files[1]["line"]], [1, 1, 2]);
    assert!(files[4]["agent"].is_string() && files[3]["agent"].is_null());
    assert_eq!(events.iter().filter(|it| it["kind"] != "command").count(), 8, "{events:#?}");
    assert_eq!(events[0]["trigger"], typed(host, "outline", "GO"));
    // The hosts themselves are kept in a folder of that name.
    let sent = Value::from(rig.requests()).to_string().replace("skill-audit-tools", "");
    assert!(!sent.contains("skill-audit") && !sent.contains("which files changed"));
    rig.assert_scan_agrees();
    let events = rig.events(&session);

    rig.ok(&["uninstall"]);
    assert_eq!(traces(&rig), "");
    rig.script("LATER", [write("later.txt", "x\n")]);
    rig.run(host, "LATER");
    assert_eq!(rig.read("later.txt"), "x\n");
    assert_eq!(rig.json(&["list", "--json"]).as_array().unwrap().len(), 1);
    assert_eq!(rig.events(&session), events);
}

/// The files in the hosts' configuration that are named for us or mention us.
pub fn traces(rig: &Rig) -> String {
    let script = r#"
        for dir in .claude/plugins .claude/settings.json .codex/plugins .codex/config.toml \
                   .copilot/hooks .copilot/skills .copilot/settings.json \
                   .config .pi/agent/extensions .local/share/skill-audit proj/.claude; do
            [ -e "$dir" ] && { find "$dir" -path '*skill-audit*'; grep -rl skill-audit "$dir"; }
        done"#;
    let found = rig.program("sh").current_dir(&rig.home).args(["-c", script]).output().unwrap();
    String::from_utf8(found.stdout).unwrap()
}

/// A copy of the binary in a folder with an awkward name, installed into `host`.
fn install_copy(rig: &Rig, host: Host) -> std::path::PathBuf {
    let copy = rig.home.join("it's $a \"bin\"/skill-audit");
    rig.write_program(&copy, std::fs::read(BIN).unwrap());
    succeeded(rig.program(&copy).args(["install", host.name()]).output().unwrap());
    copy
}

/// The hooks run a binary at any path, and once it is gone the host neither fails nor complains.
fn outlives_the_binary(host: Host) {
    let rig = Rig::on(host);
    let copy = install_copy(&rig, host);
    rig.script("GO", [write("a.txt", "x\n")]);
    rig.run(host, "GO");
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);
    assert!(rig.fails(1, &["doctor"]).contains("not this binary"));

    std::fs::remove_file(copy).unwrap();
    rig.script("AGAIN", [write("b.txt", "x\n")]);
    let output = rig.headless(host, "AGAIN").output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr).to_lowercase();
    assert!(!complaints.contains("skill-audit") && !complaints.contains("fail"), "{complaints}");
    assert_eq!(succeeded(output).trim(), "Done.");
    assert_eq!(rig.read("b.txt"), "x\n");
    let doctor = rig.fails(1, &["doctor"]);
    assert!(doctor.contains("which is gone"), "{doctor}");
    assert!(doctor.contains(&format!("skill-audit install {}", host.name())));

    rig.ok(&["install", host.name()]);
    let doctor = String::from_utf8(rig.command(&["doctor"]).output().unwrap().stdout).unwrap();
    assert!(doctor.contains("runs this binary"), "{doctor}");
}

/// The latest session is attended, and known to run in the process of pane `%0`.
fn assert_runs_in_first_pane(rig: &Rig, tmux: &Tmux<'_>) {
    let state = rig.read(rig.logs.join(format!("state/sessions/{}.json", rig.session())));
    let state: Value = serde_json::from_str(&state).unwrap();
    assert_eq!(state["presence"]["pid"].to_string(), tmux.show("%0", "#{pane_pid}"));
    assert_eq!(state["presence"]["pane"]["tmux"][1], "%0");
    assert_eq!(state["unattended"], false);
    // Asking for a title is no session.
    assert_eq!(rig.logs.join("state/sessions").read_dir().unwrap().count(), 1);
}

#[test]
fn a_bare_install_and_uninstall_do_every_host() {
    let rig = Rig::new();
    let said = rig.ok(&["install", "--with", "trace,guard,handoff"]);
    for host in Host::EVERY {
        assert!(said.contains(&format!("{}: installed", host.name())), "{said}");
    }
    let hosts = BTreeSet::from_iter(Host::EVERY.iter().map(|host| host.name())).len();
    assert_eq!(rig.ok(&["uninstall"]).matches(": uninstalled").count(), hosts);
    assert_eq!(traces(&rig), "");
    assert_eq!(rig.ok(&["uninstall"]).matches(": was not installed").count(), hosts);
}

#[test]
fn claude_code_tells_the_story() {
    story(Host::Claude);
}

#[test]
fn codex_tells_the_story() {
    story(Host::Codex);
}

#[test]
fn opencode_tells_the_story() {
    story(Host::Opencode);
}
