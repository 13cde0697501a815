//! The side pane in a real zellij: what holds for the plugin and the command pane alike.

mod late_answers;
mod macos;
mod opening;
mod plugin;
pub mod session;

use unicode_width::UnicodeWidthChar;

use crate::support::{Sandbox, eventually, text};
use session::{ONE_TERMINAL, SCREEN, Zellij};

/// Runs a test with the plugin and with the command pane; each is named by its process's option.
macro_rules! with_both {
    ($($test:ident),*) => {$(
        mod $test {
            use super::session;
            #[test]
            fn plugin() {
                super::$test(session::sandbox_with_plugin(), "--zellij-ticket");
            }
            #[test]
            fn command_pane() {
                super::$test(session::sandbox(), "--side-pane");
            }
        }
    )*};
}

with_both!(
    toggles_updates_folds_and_resizes,
    diff_and_editor_float,
    columns_line_up,
    leaves_with_the_last_terminal
);

fn toggles_updates_folds_and_resizes(sandbox: Sandbox, process: &str) {
    let zellij = Zellij::start(&sandbox, ONE_TERMINAL);
    zellij.start_agent("one", &sandbox.project);
    assert!(!zellij.is_open(0));
    zellij.press("M-a");
    zellij.runs(1, process);
    zellij.runs(0, "pane");
    zellij.focuses("terminal_0");
    assert!(zellij.is_open(0));
    eventually(|| zellij.find("▼ Skill audit").0, |column| (77..=82).contains(column));

    let agent = sandbox.claude("one");
    agent.skill("tdd");
    agent.edit("src/a-name-of-some-length.rs");
    zellij.sees("a-name-of-some-length.rs");

    zellij.action(&["move-focus", "right"]);
    let (column, row) = zellij.find("▼ tdd");
    zellij.tmux.click(SCREEN, column, row);
    zellij.sees("▶ tdd (1)");
    zellij.press("Enter");
    zellij.sees("a-name-of-some-length.rs");

    zellij.tmux.run(&["resize-window", "-x", "72", "-y", "20"]);
    let screen = zellij.sees("…");
    assert!(screen.contains("▼ tdd") && !screen.contains("a-name-of-some-length.rs"), "{screen}");

    // With the focus in the side pane, and then in the terminal.
    for _ in 0..2 {
        zellij.press("M-a");
        zellij.loses("Skill audit");
        zellij.runs(0, process);
        zellij.runs(0, "pane");
        zellij.closes(0);
        zellij.pane(0, &["open"]);
        zellij.sees("▼ tdd");
    }
    zellij.action(&["move-focus", "right"]);
    zellij.press("q");
    zellij.loses("Skill audit");
    zellij.runs(0, process);
}

fn diff_and_editor_float(mut sandbox: Sandbox, _process: &str) {
    let name = "-a $(b) c.rs";
    sandbox.write(name, "fn freshly_written() {}\n");
    let editor =
        sandbox.write_program("../edit", "#!/bin/sh\necho \"editing $1 <${2##*/}>\"; read _\n");
    sandbox.set("EDITOR", text(&editor));
    sandbox.set("GIT_PAGER", "sh -c 'cat; read _ </dev/tty'");
    let zellij = Zellij::start(&sandbox, ONE_TERMINAL);
    zellij.start_agent("one", &sandbox.project);
    sandbox.claude("one").edit(name);
    zellij.pane(0, &["open"]);
    zellij.sees(name);
    zellij.action(&["move-focus", "right"]);

    for (key, shown) in [("d", "+fn freshly_written() {}"), ("e", "editing +1 <-a $(b) c.rs>")] {
        zellij.press(key);
        zellij.sees(shown);
        eventually(|| zellij.action(&["dump-layout"]), |it| it.contains("floating_panes {"));
        // Past a pause for a key, if the program was quick.
        let screen = || {
            let screen = zellij.screen();
            screen.contains(shown).then(|| zellij.action(&["write", "13"]));
            screen
        };
        eventually(screen, |screen| !screen.contains(shown));
        zellij.runs(0, "open");
        zellij.sees("Skill audit");
    }
}

fn columns_line_up(sandbox: Sandbox, process: &str) {
    let names = ["·✎!⚠●▼▶…→e\u{301}", "⚡🤖👤漢", "🇯🇵", "⚠\u{fe0f}1\u{fe0f}\u{20e3}", "⚡\u{fe0e}"];
    let names =
        [&names[..], &["👨\u{200d}👩\u{200d}👧", "👍\u{1f3fd}", "a\u{202f}b", "plain"]].concat();
    let zellij = Zellij::start(&sandbox, ONE_TERMINAL);
    zellij.start_agent("one", &sandbox.project);
    let agent = sandbox.claude("one");
    for name in &names {
        let file = serde_json::json!({"file_path": sandbox.project.join(name), "content": "x\n"});
        agent.call("Write", file, || serde_json::json!({"type": "create", "content": "x\n"}));
    }
    for (icons, title) in [("default", "·0 ✎9"), ("emoji", "⚡0 ✎9"), ("ascii", "*0 e9")] {
        let mut open = zellij.command_in(0, &["pane", "open"]);
        assert!(open.env("SKILL_AUDIT_ICONS", icons).status().unwrap().success());
        zellij.runs(1, process);
        // Each file's line count is set against the frame, and the frame is in the last column.
        let lined_up = |line: &&str| {
            let cells: usize = line.chars().filter_map(UnicodeWidthChar::width).sum();
            line.ends_with("+1│") && cells == 120
        };
        let whole = |screen: &String| {
            screen.contains(title) && screen.lines().filter(lined_up).count() == names.len()
        };
        eventually(|| zellij.screen(), whole);
        zellij.pane(0, &["close"]);
        zellij.runs(0, process);
    }
}

fn leaves_with_the_last_terminal(mut sandbox: Sandbox, process: &str) {
    sandbox.set("SHELL", "/usr/bin/fish");
    let prompt = "function fish_prompt; echo -n \"$ZELLIJ_PANE_ID> \"; end\n";
    sandbox.write("../.config/fish/config.fish", prompt);
    // Else fish starts to read every manual page, and goes on after the test.
    sandbox.write("../.local/share/fish/generated_completions/.keep", "");
    let zellij = Zellij::start(&sandbox, ONE_TERMINAL);
    zellij.pane(0, &["open"]);
    zellij.runs(1, process);
    zellij.enter("exit");
    zellij.runs(0, "--server");
    zellij.runs(0, process);
}
