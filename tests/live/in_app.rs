//! The panes inside Claude Code and opencode, read off a real tmux screen.

use std::fs;

use crate::rig::{Host, Rig, await_ready, shell, skill, submit, tui_command, until, write};
use crate::support::{BIN, eventually, succeeded};
use crate::tmux::Tmux;

const PANE: &str = "%0";
const TITLE: &str = "Skill audit";

/// `host` with our plugin, and a turn `GO` that pauses until the file `../resume` exists.
fn installed(host: Host) -> Rig {
    let rig = Rig::new();
    rig.add_skill("tdd");
    rig.ok(&["install", host.name()]);
    let first = [skill("tdd"), write("a_*b*.txt", "one\n"), until("../resume")];
    rig.script("GO", first.into_iter().chain([shell("echo two > late.txt")]));
    rig
}

/// The column and row at which `text` starts. All that these tests show is one cell wide.
#[track_caller]
fn place(tmux: &Tmux<'_>, text: &str) -> (usize, usize) {
    let screen = tmux.sees(PANE, text);
    let found = |(row, line): (usize, &str)| Some((line[..line.find(text)?].chars().count(), row));
    screen.lines().enumerate().find_map(found).unwrap()
}

/// On the last cell of `text`: Claude Code takes two quick clicks on one cell for a selection.
#[track_caller]
fn click(tmux: &Tmux<'_>, text: &str) {
    let (column, row) = place(tmux, text);
    tmux.click(PANE, column + text.chars().count() - 1, row);
}

/// The `wait` processes of the host in the pane, once there are `count` of them.
#[track_caller]
fn waits(rig: &Rig, tmux: &Tmux<'_>, count: usize) -> String {
    let host = tmux.show(PANE, "#{pane_pid}");
    let list = || rig.program("pgrep").args(["-P", &host, "-f", " wait --since"]).output().unwrap();
    eventually(|| String::from_utf8(list().stdout).unwrap(), |ids| ids.lines().count() == count)
}

/// Follows `GO` as it happens, then folds and scrolls by mouse.
fn updates_and_folds(rig: &Rig, tmux: &Tmux<'_>) {
    submit(tmux, PANE, "GO");
    tmux.sees(PANE, "▼ Skill audit  ·1 ✎1");
    tmux.sees(PANE, "✎ a_*b*.txt");
    rig.write("../resume", "");
    tmux.sees(PANE, "▼ Skill audit  ·1 ✎2");
    tmux.sees(PANE, "$ late.txt");

    click(tmux, "▼ tdd");
    tmux.sees(PANE, "▶ tdd (2)");
    tmux.loses(PANE, "$ late.txt");
    click(tmux, "▼ Skill audit");
    tmux.loses(PANE, "▶ tdd (2)");
    click(tmux, "▶ Skill audit  ·1 ✎2");
    click(tmux, "▶ tdd (2)");
    tmux.sees(PANE, "$ late.txt");

    rig.script("MANY", [shell("for n in $(seq 100 199); do echo > f$n.txt; done")]);
    submit(tmux, PANE, "MANY");
    let (column, row) = place(tmux, "$ f199");
    tmux.types(PANE, &format!("\x1b[<64;{};{}M", column + 1, row + 1));
    tmux.loses(PANE, "$ f199");
    tmux.sees(PANE, "▼ Skill audit  ·1 ✎102");
}

/// Ends the host with no chance to tidy up, and sees its `wait` go too.
fn leaves_nothing_when_killed(rig: &Rig, tmux: &Tmux<'_>) {
    let wait = waits(rig, tmux, 1);
    let host = tmux.show(PANE, "#{pane_pid}");
    succeeded(rig.program("kill").args(["-KILL", &host]).output().unwrap());
    let command = || fs::read_to_string(format!("/proc/{}/cmdline", wait.trim()));
    eventually(|| command().unwrap_or_default(), String::is_empty);
}

/// Types the command, and waits for it to give `answer`.
#[track_caller]
fn toggle(tmux: &Tmux<'_>, answer: &str) {
    let before = tmux.screen(PANE).matches(answer).count();
    submit(tmux, PANE, "/skill-audit-pane ");
    eventually(|| tmux.screen(PANE), |screen| screen.matches(answer).count() > before);
}

#[test]
fn claude_pane_opens_by_itself_updates_and_folds() {
    let rig = installed(Host::Claude);
    let tmux = rig.tui(Host::Claude, 170, 40);
    assert_eq!(place(&tmux, "▼ Skill audit  ·0 ✎0").0, 170 - 40);
    updates_and_folds(&rig, &tmux);

    submit(&tmux, PANE, "/clear");
    tmux.sees(PANE, "▼ Skill audit  ·0 ✎0");
    rig.script("AGAIN", [write("fresh.txt", "")]);
    submit(&tmux, PANE, "AGAIN");
    tmux.sees(PANE, "▼ Skill audit  ·0 ✎1");
    leaves_nothing_when_killed(&rig, &tmux);
}

#[test]
fn claude_pane_stays_in_front_of_a_diff_that_nobody_asked_for() {
    let rig = installed(Host::Claude);
    let tmux = rig.tui(Host::Claude, 230, 40);
    tmux.sees(PANE, TITLE);
    submit(&tmux, PANE, "GO");
    tmux.sees(PANE, " Diff ");
    rig.write("../resume", "");
    tmux.sees(PANE, "Done.");
    tmux.sees(PANE, "$ late.txt");
}

#[test]
fn claude_remembers_the_toggle_but_not_escape() {
    let rig = installed(Host::Claude);
    let start = || rig.tui(Host::Claude, 170, 40);
    let tmux = start();
    tmux.sees(PANE, TITLE);
    tmux.keys(PANE, &["Escape"]);
    tmux.loses(PANE, TITLE);
    waits(&rig, &tmux, 0);
    toggle(&tmux, "Pane on");
    waits(&rig, &tmux, 1);
    tmux.keys(PANE, &["Escape"]);
    tmux.loses(PANE, TITLE);
    drop(tmux);

    let tmux = start();
    tmux.sees(PANE, TITLE);
    toggle(&tmux, "Pane off");
    tmux.loses(PANE, TITLE);
    waits(&rig, &tmux, 0);
    drop(tmux);

    let tmux = start();
    submit(&tmux, PANE, "Hello");
    assert!(!tmux.sees(PANE, "Done.").contains(TITLE));
    toggle(&tmux, "Pane on");
    drop(tmux);

    start().sees(PANE, TITLE);
    let stores = || succeeded(rig.program("ls").arg("../.claude/plugins/store").output().unwrap());
    assert!(stores().contains("skill-audit"));
    rig.ok(&["uninstall", "claude"]);
    assert!(!stores().contains("skill-audit"));
}

#[test]
fn narrow_claude_has_the_compact_form_and_a_report_that_the_model_never_sees() {
    let rig = installed(Host::Claude);
    let tmux = rig.tui(Host::Claude, 90, 50);
    toggle(&tmux, "Pane on");
    rig.write("../resume", "");
    submit(&tmux, PANE, "GO");
    tmux.sees(PANE, "Done.");
    let newest = place(&tmux, "$ late.txt").1;
    assert_eq!(place(&tmux, "▼ Skill audit  ·1 ✎2").1, newest - 2);
    assert_eq!(place(&tmux, "▼ tdd").1, newest - 1);
    click(&tmux, "▼ Skill audit");
    tmux.loses(PANE, "$ late.txt");

    submit(&tmux, PANE, "/skill-audit ");
    let screen = tmux.sees(PANE, "1 skill runs (1 distinct) · 2 files touched");
    assert!(screen.contains("✎ a_*b*.txt  Write") && !screen.contains("stopped"), "{screen}");
    submit(&tmux, PANE, "Goodbye");
    eventually(|| rig.model_saw("Goodbye"), |saw| *saw);
    assert!(!rig.model_saw("files touched") && !rig.model_saw("Pane on"));
}

#[test]
fn claude_pane_gives_way_to_a_side_pane_that_opens_by_itself() {
    let rig = installed(Host::Claude);
    let tmux = Tmux::start(&rig, 220, 40, &["bash", "--norc"]);
    tmux.run(&["set-option", "-g", "@skill-audit-auto-open", "on"]);
    rig.write("../.local/share/skill-audit/tmux-auto-open", "");
    tmux.run(&[&["respawn-pane", "-k", "-t", PANE], &tui_command(Host::Claude)[..]].concat());
    await_ready(&tmux, PANE, Host::Claude);
    rig.write("../resume", "");
    submit(&tmux, PANE, "GO");
    tmux.sees(PANE, "Done.");
    tmux.sees("%1", "✎ a_*b*.txt");
    assert!(!tmux.screen(PANE).contains(TITLE));
    toggle(&tmux, "Pane on");
    tmux.sees(PANE, "▼ Skill audit  ·1 ✎2");
}

#[test]
fn opencode_sidebar_updates_and_folds() {
    let rig = installed(Host::Opencode);
    let tmux = rig.tui(Host::Opencode, 150, 40);
    updates_and_folds(&rig, &tmux);

    tmux.keys(PANE, &["C-x", "b"]);
    tmux.loses(PANE, TITLE);
    waits(&rig, &tmux, 0);
    tmux.keys(PANE, &["C-x", "b"]);
    tmux.sees(PANE, "▼ Skill audit  ·1 ✎102");

    // Wide enough for the sidebar to stay when the side pane takes its share.
    tmux.run(&["resize-window", "-x", "220"]);
    succeeded(rig.command(&["pane", "open"]).envs(tmux.env(PANE)).output().unwrap());
    tmux.sees("%1", "✎102");
    tmux.loses(PANE, TITLE);
    tmux.sees(PANE, "Context");
    succeeded(rig.command(&["pane", "close"]).envs(tmux.env(PANE)).output().unwrap());
    tmux.sees(PANE, "▼ Skill audit  ·1 ✎102");

    tmux.keys(PANE, &["C-x", "n"]);
    await_ready(&tmux, PANE, Host::Opencode);
    rig.script("AGAIN", [write("fresh.txt", "")]);
    submit(&tmux, PANE, "AGAIN");
    tmux.sees(PANE, "▼ Skill audit  ·0 ✎1");
    tmux.sees(PANE, "Done.");
    tmux.loses(PANE, "esc interrupt");

    // Rows that have stopped following must not pass for live ones.
    succeeded(rig.program("kill").arg(waits(&rig, &tmux, 1).trim()).output().unwrap());
    tmux.sees(PANE, "not updating");
    submit(&tmux, PANE, "Hello");
    tmux.loses(PANE, "not updating");
    leaves_nothing_when_killed(&rig, &tmux);
}

#[test]
fn a_missing_binary_disturbs_neither_host() {
    for host in [Host::Claude, Host::Opencode] {
        let rig = Rig::new();
        let copy = rig.write_program(rig.home.join("skill-audit"), fs::read(BIN).unwrap());
        succeeded(rig.program(&copy).args(["install", host.name()]).output().unwrap());
        fs::remove_file(&copy).unwrap();
        rig.script("GO", [write("a.txt", "one\n")]);

        let tmux = rig.tui(host, 170, 40);
        submit(&tmux, PANE, "GO");
        let screen = tmux.sees(PANE, "Done.").to_lowercase();
        assert!(!["audit", "error", "enoent"].iter().any(|word| screen.contains(word)), "{screen}");
        assert_eq!(rig.read("a.txt"), "one\n");
        if host == Host::Claude {
            submit(&tmux, PANE, "/skill-audit ");
            tmux.sees(PANE, "Cannot run");
        }
    }
}
