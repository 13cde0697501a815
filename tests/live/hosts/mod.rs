//! Each real host, set up only by `install`.

use crate::rig::*;

/// Plays one story on a host, and checks that `install` adds nothing to what the model is sent
/// and that `uninstall` leaves nothing behind.
fn story(host: Host) {
    let rig = Rig::new();
    rig.add_skill("plan");
    rig.add_skill("tdd");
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
    rig.script("HELP", [write("sub.txt", "x\n")]);
    rig.run(host, &typed(host, "plan", "GO"));

    let session = rig.session();
    let called = if host == Host::Codex { "read" } else { "tool" };
    let tdd = format!("tdd({called}): a.txt made.txt$ old.txt$ sub.txt");
    assert_eq!(rig.story(&session), ["plan(prompt): a.txt", &tdd]);
    let events = rig.events(&session);
    let files: Vec<_> = events.iter().filter(|event| event["kind"] == "file").collect();
    let changes: Vec<_> = files.iter().map(|file| file["change"].as_str().unwrap()).collect();
    assert_eq!(changes, ["create", "modify", "create", "delete", "create"]);
    assert_eq!([&files[1]["added"], &files[1]["removed"], &files[1]["line"]], [1, 1, 2]);
    assert!(files[4]["agent"].is_string() && files[3]["agent"].is_null());
    assert_eq!(events.len(), 7, "{events:#?}");
    assert_eq!(events[0]["trigger"], typed(host, "plan", "GO"));
    assert!(!rig.model_saw("skill-audit:") && !rig.model_saw("which files changed"));
    assert!(!rig.requests().iter().any(|request| request.to_string().contains("skill-audit/")));
    assert!(!rig.logs.join("state/failures.log").exists());

    rig.ok(&["uninstall"]);
    assert_eq!(traces(&rig), "");
    rig.script("LATER", [write("later.txt", "x\n")]);
    rig.run(host, "LATER");
    assert_eq!(rig.read("later.txt"), "x\n");
    assert_eq!(rig.json(&["list", "--json"]).as_array().unwrap().len(), 1);
    assert_eq!(rig.events(&session), events);
}

/// The files in the hosts' configuration that are named for us or mention us.
fn traces(rig: &Rig) -> String {
    let script = r#"
        for dir in .claude/plugins .claude/settings.json .codex/plugins .codex/config.toml \
                   .config .local/share/skill-audit proj/.claude; do
            [ -e "$dir" ] && { find "$dir" -path '*skill-audit*'; grep -rl skill-audit "$dir"; }
        done"#;
    let found = rig.program("sh").current_dir(&rig.home).args(["-c", script]).output().unwrap();
    String::from_utf8(found.stdout).unwrap()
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
