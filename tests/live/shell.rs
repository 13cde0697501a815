//! Shell changes that only the real hosts can show: calls that fail, are cut short or never end.

use crate::rig::*;
use crate::support::eventually;

fn installed(host: Host) -> Rig {
    let rig = Rig::new();
    rig.ok(&["install", host.name()]);
    rig
}

#[test]
fn a_command_that_fails_after_writing_counts_on_every_host() {
    for host in Host::ALL {
        let rig = installed(host);
        rig.write("old.txt", "one\n");
        rig.script("GO", [shell("mv old.txt new.txt; exit 3"), shell("ls")]);
        rig.run(host, "GO");
        assert_eq!(rig.story(&rig.session()), ["-: new.txt$ old.txt$"], "{host:?}");
    }
}

#[test]
fn codex_reports_no_end_of_a_failed_patch_a_here_document_or_a_slow_command() {
    let rig = installed(Host::Codex);
    rig.write("file", "");
    let failing = patch("*** Add File: first.txt\n+one\n*** Add File: file/second.txt\n+two\n");
    let here =
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: here.txt\n+x\n*** End Patch\nEOF";
    let slow =
        r#"await tools.exec_command({cmd: "touch slow.txt; sleep 60", yield_time_ms: 250});"#;
    rig.script("GO", [failing, shell(here), tool("exec", slow.into()), until("slow.txt")]);
    rig.run(Host::Codex, "GO");
    let session = rig.session();
    assert_eq!(rig.story(&session), ["-: first.txt here.txt slow.txt$"]);
    assert_eq!(rig.json(&["report", &session, "--json"])["counts"]["untracked"], 1);
}

#[test]
fn a_command_that_the_user_interrupts_in_claude_code_counts() {
    let rig = installed(Host::Claude);
    rig.script("GO", [shell("touch begun.txt; tail -f begun.txt")]);
    let tmux = rig.tui(Host::Claude, 100, 30);
    submit(&tmux, "%0", "GO");
    eventually(|| rig.project.join("begun.txt").exists(), |begun| *begun);
    tmux.keys("%0", &["Escape"]);
    let list = || rig.json(&["list", "--json"]);
    eventually(list, |list| list[0]["counts"]["files"] == 1);
    assert_eq!(rig.story(&rig.session()), ["-: begun.txt$"]);
}
