//! What only the plugin does: following the focus, theme colours, and saying what is wrong.

use super::session::{self, SCREEN, Zellij};
use crate::support::{eventually, text};

const ONE: &str = "pane focus=true";

#[test]
fn follows_the_focus_among_three_agents() {
    let sandbox = session::sandbox_with_plugin();
    let other = sandbox.home.join("other");
    sandbox.git(&["init", "-q", text(&other)]);
    let terminals = format!("{ONE}\npane\npane cwd={other:?}");
    let zellij = Zellij::start(&sandbox, &session::layout(&sandbox, &terminals, ""));
    for (id, dir) in [("one", &sandbox.project), ("two", &sandbox.project), ("three", &other)] {
        zellij.start_agent(id, dir);
        let mut agent = sandbox.claude(id);
        agent.base["cwd"] = text(dir).into();
        agent.skill(&format!("did-{id}"));
        agent.edit(dir.join(format!("{id}.rs")));
        zellij.sees(&format!("▼ did-{id}"));
        zellij.action(&["move-focus", "down"]);
    }
    let go = |way: &str, shown: &str| {
        zellij.action(&["move-focus", way]);
        assert_eq!(zellij.sees(shown).matches(" did-").count(), 1);
    };
    go("up", "▼ did-two");

    // The session stays while the focus is in the plugin, and keeps its folds.
    go("right", "▼ did-two");
    let (column, row) = zellij.find("▼ did-two");
    zellij.tmux.click(SCREEN, column, row);
    zellij.sees("▶ did-two");
    go("left", "▶ did-two");
    go("up", "▼ did-one");
    go("down", "▶ did-two");

    // Its terminals keep the old name in their environment.
    zellij.action(&["rename-session", "renamed"]);
    zellij.press("M-Up");
    zellij.sees("▼ did-one");
    zellij.runs(1, "--zellij-ticket");
}

#[test]
fn a_terminal_shows_its_latest_session_else_its_projects() {
    let sandbox = session::sandbox_with_plugin();
    sandbox.write("deep/er", "");
    let terminals = format!("{ONE}\npane cwd=\"deep\"\npane cwd={:?}", sandbox.home);
    let zellij = Zellij::start(&sandbox, &session::layout(&sandbox, &terminals, ""));
    zellij.start_agent("old", &sandbox.project);
    sandbox.claude("old").skill("tdd");
    zellij.sees("tdd");
    zellij.start_agent("cleared", &sandbox.project);
    assert!(!zellij.sees("claude cleared").contains("tdd"));

    zellij.action(&["move-focus", "down"]);
    zellij.action(&["move-focus", "down"]);
    zellij.loses("· proj");
    zellij.action(&["move-focus", "up"]);
    zellij.sees("· proj");
}

#[test]
fn scrolls_in_the_themes_colours_and_keeps_one_wait() {
    let sandbox = session::sandbox_with_plugin();
    session::configure(&sandbox, "theme \"dracula\"\n");
    let agent = sandbox.claude("one");
    agent.skill("tdd");
    (0..40).for_each(|n| drop(agent.edit(format!("file-{n:02}"))));
    let zellij = Zellij::start(&sandbox, &session::layout(&sandbox, ONE, ""));
    let (column, row) = zellij.find("file-39");
    zellij.tmux.types(SCREEN, &format!("\x1b[<64;{column};{row}M").repeat(8));
    assert!(!zellij.sees("file-00").contains("file-39"));
    zellij.tmux.types(SCREEN, &format!("\x1b[<65;{column};{row}M"));
    zellij.loses("file-00");

    zellij.action(&["move-focus", "right"]);
    zellij.press("g");
    zellij.sees("file-00");
    zellij.press("Down");
    let skill_colour = |screen: &String| {
        screen.lines().any(|line| line.contains("tdd") && line.contains("38;2;139;233;253"))
    };
    eventually(|| zellij.tmux.run(&["capture-pane", "-ep"]), skill_colour);

    // Each of these changes the cursor, and so supersedes a wait.
    for _ in 0..5 {
        zellij.press("?");
        zellij.loses("file-05");
        zellij.press("?");
        zellij.sees("file-05");
    }
    zellij.runs(1, "--zellij-ticket");
    zellij.action(&["close-pane"]);
    zellij.runs(0, "--zellij-ticket");
    zellij.closes(0);
}

#[test]
fn no_wait_outlives_a_killed_server() {
    let sandbox = session::sandbox_with_plugin();
    let zellij = Zellij::start(&sandbox, &session::layout(&sandbox, ONE, ""));
    zellij.runs(1, "--zellij-ticket");
    let server = rustix::process::Pid::from_raw(zellij.running("--server")[0].cast_signed());
    rustix::process::kill_process(server.unwrap(), rustix::process::Signal::KILL).unwrap();
    zellij.runs(0, "--zellij-ticket");
}

#[test]
fn names_what_is_wrong_and_recovers() {
    let sandbox = session::sandbox_with_plugin();
    let binary = sandbox.home.join("later");
    let settings = format!("binary {binary:?}\nSKILL_AUDIT_ICONS \"ascii\"");
    let config = sandbox.write("../.config/skill-audit/config.toml", "colour = 1\n");
    let zellij = Zellij::start(&sandbox, &session::layout(&sandbox, ONE, &settings));
    assert!(zellij.sees("\"binary\"").contains("Cannot run"));
    std::os::unix::fs::symlink(crate::support::BIN, &binary).unwrap();
    zellij.sees("unknown");
    std::fs::remove_file(config).unwrap();
    sandbox.claude("one").skill("tdd");
    zellij.sees("*1 e0");
}

#[test]
fn shows_a_log_of_100_000_events() {
    let sandbox = session::sandbox_with_plugin();
    session::write_log(&sandbox, "big", 100_000);
    let zellij = Zellij::start(&sandbox, &session::layout(&sandbox, ONE, ""));
    zellij.sees("/99999.rs");
    sandbox.claude("big").edit("appended.rs");
    zellij.sees("appended.rs");
    zellij.action(&["move-focus", "right"]);
    zellij.press("g");
    zellij.sees("▼ skill-0");
}
