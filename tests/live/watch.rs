//! `watch` and `demo` in a real terminal.

use std::fs;

use serde_json::json;

use crate::rig::*;
use crate::support::{BIN, Sandbox, eventually, succeeded, text};
use crate::tmux::Tmux;

/// The timeline's rows, with `T` for a time.
fn timeline(screen: &str) -> Vec<String> {
    let is_time = |word: &str| word.len() == 5 && word.as_bytes()[2] == b':';
    let rows = screen.lines().skip(3).take_while(|row| !row.is_empty());
    let row = |row: &str| {
        row.split_whitespace()
            .map(|w| if is_time(w) { "T" } else { w })
            .collect::<Vec<_>>()
            .join(" ")
    };
    rows.map(row).collect()
}

#[test]
fn a_real_claude_session_shows_live() {
    let rig = Rig::new();
    ["plan", "tdd"].iter().for_each(|name| rig.add_skill(name));
    rig.write("notes.txt", "alpha\n");
    rig.ok(&["install", "claude"]);
    let tmux = Tmux::start(&rig, 140, 40, &tui_command(Host::Claude));
    let pane = &tmux.run(&["split-window", "-hdP", "-l", "44", "-F", "#{pane_id}", BIN, "watch"]);
    await_ready(&tmux, "%0", Host::Claude);
    tmux.sees(pane, "no skills or edits yet");

    rig.script("FIRST", [write("early.txt", "one\n"), say("first done")]);
    submit(&tmux, "%0", "FIRST");
    tmux.sees(pane, "early.txt");
    tmux.sees("%0", "first done");
    let failed = edit("notes.txt", "no such text", "x");
    let steps = [
        write("plan.md", "1\n2\n"),
        skill("tdd"),
        read("notes.txt"),
        failed,
        edit("notes.txt", "alpha", "beta"),
    ];
    rig.script("SECOND", steps.into_iter().chain([subagent("CHILD")]));
    rig.script("CHILD", [write("src/child.rs", "fn a() {}\n")]);
    submit(&tmux, "%0", &typed(Host::Claude, "plan", "SECOND"));

    let screen = tmux.sees(pane, "child.rs");
    assert!(screen.starts_with("▼ Skill audit  ·2 ✎4\n"), "{screen}");
    let mut rows = timeline(&screen);
    let subagent = rows.remove(8);
    assert!(subagent.starts_with("▼ ") && !subagent.starts_with("▼ subagent"), "{screen}");
    let expected = [
        "▼ ! no skill 1 edit",
        "▼ T FIRST",
        "✎ early.txt +1",
        "▼ plan typed",
        "▼ T /plan SECOND",
        "✎ plan.md +2",
        "▼ tdd ···",
        "✎ notes.txt +1 -1",
        "│ ✎ src/child.rs +1",
    ];
    // The steps are judged when the agent stops, which may have happened by now.
    assert_eq!(rows.iter().map(|row| row.replace('✗', "·")).take(9).collect::<Vec<_>>(), expected);

    // The edit's own diff comes from the real host's transcript.
    tmux.keys(pane, &["/", "notes", "Enter", "i"]);
    assert!(!tmux.sees(pane, "\n-alpha\n+beta").contains("git's"));
}

#[test]
fn each_host_is_refused_an_edit_until_it_has_invoked_the_skill() {
    for host in Host::MAIN {
        let rig = Rig::new();
        rig.add_skill("tdd");
        rig.write(
            ".skill-audit.toml",
            "[[rule]]\npaths = ['src/']\nskills = ['tdd']\nenforce = true",
        );
        rig.write(".gitignore", "between");
        rig.write("src/a.rs", "old\n");
        rig.ok(&["install", host.name()]);
        let change = || edit("src/a.rs", "old", "new");
        rig.script(
            "GO",
            [read("src/a.rs"), change(), shell("cp src/a.rs between"), skill("tdd"), change()],
        );
        rig.run(host, "GO");
        assert!(rig.model_saw("needs the skill tdd"), "{host:?}");
        assert_eq!([rig.read("between"), rig.read("src/a.rs")], ["old\n", "new\n"], "{host:?}");
        let counts = &rig.json(&["report", &rig.session(), "--json"])["counts"];
        assert_eq!(
            *counts,
            json!({"runs": 1, "distinct": 1, "files": 1, "outside": 0, "denied": 1}),
            "{host:?}"
        );
    }
}

#[test]
fn it_survives_what_happens_to_its_log_and_any_size() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::start(&sandbox, 40, 14, &[BIN, "watch"]);
    tmux.sees("%0", "No hook has fired yet");
    let claude = sandbox.claude("s");
    claude.edit("first.rs");
    tmux.sees("%0", "first.rs");
    let line = sandbox.read(sandbox.log("s"));

    fs::write(sandbox.log("s"), line.replace("first", "rewritten-in-place")).unwrap();
    assert!(!tmux.sees("%0", "rewritten").contains("first.rs"));
    fs::rename(sandbox.write("../new", line.replace("first", "replaced")), sandbox.log("s"))
        .unwrap();
    tmux.sees("%0", "replaced.rs");
    fs::write(sandbox.log("s"), "").unwrap();
    tmux.sees("%0", "no skills or edits yet");
    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    tmux.sees("%0", "Waiting for a session in ~/proj");
    sandbox.claude("newer").edit("second.rs");
    tmux.sees("%0", "second.rs");
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['*.rs']\nskills = ['tdd']");
    tmux.sees("%0", "needs tdd");

    for (width, height) in [("1", "1"), ("2", "30"), ("200", "2"), ("40", "14")] {
        tmux.run(&["resize-window", "-x", width, "-y", height]);
        tmux.keys("%0", &["j", "?", "?", "G"]);
    }
    tmux.sees("%0", "second.rs");
    tmux.click("%0", 5, 3);
    tmux.sees("%0", "▶ ! no skill (1)");
}

#[test]
fn the_branch_view_follows_every_session_and_the_rules() {
    let sandbox = Sandbox::new();
    ["a.rs", "b.rs", "c.rs"].iter().for_each(|path| drop(sandbox.write(path, "")));
    sandbox.claude("first").edit("a.rs");
    sandbox.claude("second").edit("b.rs");
    let tmux = Tmux::start(&sandbox, 40, 14, &[BIN, "watch", "second"]);
    tmux.sees("%0", "b.rs");
    tmux.keys("%0", &["b"]);
    tmux.sees("%0", "a.rs");
    sandbox.claude("third").edit("c.rs");
    assert!(tmux.sees("%0", "c.rs").contains("main · 3 sessions"));
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['a.rs']\nskills = ['tdd']");
    tmux.sees("%0", "needs tdd");
    fs::remove_file(sandbox.log("first")).unwrap();
    assert!(tmux.loses("%0", "a.rs").contains("✎2 "));
}

#[test]
fn the_terminal_is_restored_on_quit_term_and_suspend() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::start(&sandbox, 60, 12, &["bash", "--norc"]);
    let modes = |wanted: &str| {
        eventually(
            || tmux.show("%0", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"),
            |m| m == wanted,
        )
    };
    let start = || {
        tmux.keys("%0", &[&format!("sh -c 'echo $$ >../pid; exec {BIN} watch'"), "Enter"]);
        modes("110");
        sandbox.read("../pid").trim().to_owned()
    };
    start();
    tmux.keys("%0", &["C-z"]);
    modes("001");
    tmux.sees("%0", "Stopped");
    tmux.keys("%0", &["fg", "Enter"]);
    tmux.sees("%0", "Waiting for a session");
    tmux.keys("%0", &["q"]);
    modes("001");
    sandbox.program("kill").arg(start()).status().unwrap();
    modes("001");
    tmux.keys("%0", &["echo ech''oes", "Enter"]);
    assert!(tmux.sees("%0", "\nechoes").contains("ech''oes"));

    let pid = start();
    drop(tmux);
    let state = || {
        String::from_utf8(
            sandbox.program("ps").args(["-o", "stat=", "-p", &pid]).output().unwrap().stdout,
        )
        .unwrap()
    };
    eventually(state, |state| state.is_empty() || state.starts_with('Z'));
}

#[test]
fn the_demo_plays_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let tmux =
        Tmux::start(&sandbox, 40, 24, &["sh", "-c", &format!("{BIN} demo; echo ended $?; cat")]);
    tmux.sees("%0", "specs/tax.md");
    tmux.keys("%0", &["g", "j", "j", "i"]);
    tmux.sees("%0", "+# Tax");
    tmux.keys("%0", &["i"]);
    tmux.sees("%0", "2:api needs permission 4m");
    tmux.keys("%0", &["s"]);
    tmux.sees("%0", "done 12m new");
    tmux.keys("%0", &["Enter"]);
    tmux.sees("%0", "src/limit.go");
    tmux.keys("%0", &["q"]);
    tmux.sees("%0", "ended 0");
    assert_eq!(fs::read_dir(sandbox.home.join("../tmp")).unwrap().count(), 0);
    assert!(!sandbox.logs.exists());
}

const NASTY: &str = "-a $(b) c.rs";

/// A session that edited [`NASTY`] at line 2, and an editor that writes down its arguments.
fn reviewable() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.write(NASTY, "one\ntwo\n");
    sandbox.write("gone.rs", "doomed\n");
    sandbox.git(&["add", "."]);
    sandbox.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    sandbox.git(&["commit", "-qm", "first"]);
    sandbox.env.pop();
    let editor = sandbox.write_program(
        "../my editor",
        "#!/bin/sh\nprintf '[%s]' \"$@\" >~/opened\necho editing\nread -r _\nclear\n",
    );
    sandbox.set("VISUAL", &format!("'{}' --flag", text(&editor)));
    sandbox.write(NASTY, "one\nTWO\n");
    let patch = json!({"structuredPatch": [{"newStart": 2, "lines": ["-two", "+TWO"]}]});
    sandbox.claude("s").call("Edit", json!({"file_path": NASTY}), || patch);
    sandbox
}

/// `screen` is where the user looks and types, with the pane showing the newest edit.
fn diff_and_edit(sandbox: &Sandbox, screen: &Tmux<'_>) {
    let diff_shows = |file: &str, line: &str| {
        screen.sees("%0", file);
        screen.keys("%0", &["d"]);
        screen.sees("%0", line);
        screen.keys("%0", &["q"]);
        screen.loses("%0", line);
        screen.sees("%0", "? help");
    };
    diff_shows(NASTY, "+TWO");
    screen.keys("%0", &["e"]);
    screen.sees("%0", "editing");
    assert_eq!(
        sandbox.read("../opened"),
        format!("[--flag][+2][{}/{NASTY}]", sandbox.project.display())
    );
    screen.keys("%0", &["Enter"]);
    screen.loses("%0", "editing");
    eventually(|| screen.screen("%0"), |shown| shown.contains("? help") && !shown.contains('┌'));

    // Git keeps whole seconds, and this must come after the edit.
    let mut commit = sandbox.program("git");
    commit.args(["commit", "-qam", "second"]).env("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z");
    succeeded(commit.output().unwrap());
    diff_shows(NASTY, "+TWO");
    fs::remove_file(sandbox.project.join("gone.rs")).unwrap();
    sandbox.claude("s").edit("gone.rs");
    diff_shows("gone.rs", "-doomed");
    sandbox.claude("s").edit(sandbox.write("new.rs", "fresh\n"));
    diff_shows("new.rs", "+fresh");
}

#[test]
fn diff_and_editor_open_in_a_popup() {
    let sandbox = reviewable();
    let inner = Tmux::start(&sandbox, 100, 30, &[BIN, "watch"]);
    let outer = inner.attach(100, 30);
    diff_and_edit(&sandbox, &outer);
    outer.keys("%0", &["d"]);
    assert!(outer.sees("%0", "+fresh").contains('┌'));
}

#[test]
fn diff_and_editor_suspend_the_pane_outside_a_multiplexer() {
    let sandbox = reviewable();
    diff_and_edit(&sandbox, &Tmux::start(&sandbox, 100, 30, &["env", "-u", "TMUX", BIN, "watch"]));
}

#[test]
fn columns_line_up_in_every_icon_set() {
    let mut sandbox = Sandbox::new();
    let awkward = [
        "plain",
        "e\u{301}",
        "漢字🤖",
        "🇯🇵",
        "⚠\u{fe0f}",
        "1\u{fe0f}\u{20e3}",
        "⚡\u{fe0e}",
        "👨\u{200d}👩\u{200d}👧",
        "👍🏽",
        "a\u{202f}b",
    ];
    for name in awkward {
        sandbox.claude("s").call(
            "Write",
            json!({"file_path": name}),
            || json!({"type": "create", "content": "x"}),
        );
    }
    for icons in ["default", "emoji", "ascii"] {
        sandbox.set("SKILL_AUDIT_ICONS", icons);
        let tmux = Tmux::start(&sandbox, 40, 20, &[BIN, "watch"]);
        eventually(|| tmux.screen("%0").matches(" +1").count(), |rows| *rows == awkward.len());
        // tmux's own grid says where each row ends. A row drawn too wide would have wrapped.
        tmux.run(&["set", "-g", "mode-keys", "vi"]);
        tmux.run(&["copy-mode", "-t", "%0"]);
        let copy =
            |command: &[&str]| tmux.run(&[&["send-keys", "-t", "%0", "-X"], command].concat());
        copy(&["history-top"]);
        for _ in awkward {
            copy(&["search-forward-text", "+1"]);
            assert_eq!(tmux.show("%0", "#{copy_cursor_x}"), "38", "{}", tmux.screen("%0"));
        }
    }
}
