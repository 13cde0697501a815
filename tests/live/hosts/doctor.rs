//! `doctor` in a terminal.

use std::io::{Read, Write};

use crate::support::{BIN, Sandbox};
use crate::tmux::Tmux;

#[test]
fn in_tmux_it_measures_the_icons_and_finds_the_multiplexer() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::start(&sandbox, 140, 50, &["sh", "-c", "\"$0\" doctor; cat", BIN]);
    let screen = tmux.sees("%0", "problems found.");
    assert!(screen.starts_with("claude "), "{screen}");
    assert!(screen.contains("fits here: default, emoji, ascii"), "{screen}");
    assert!(screen.contains("skill-audit pane opens the side pane"), "{screen}");
}

/// Runs `doctor` in a terminal that gives each glyph the width that `cells` says, if any.
fn in_terminal(cells: impl Fn(&str) -> Option<usize>) -> String {
    let sandbox = Sandbox::new();
    let mut script = sandbox.program("script");
    script.args(["-qc", &format!("'{BIN}' doctor"), "/dev/null"]);
    let piped = std::process::Stdio::piped;
    let mut child = script.stdin(piped()).stdout(piped()).spawn().unwrap();
    let (mut keyboard, mut shown) = (child.stdin.take().unwrap(), Vec::new());
    for byte in std::io::BufReader::new(child.stdout.take().unwrap()).bytes() {
        shown.push(byte.unwrap());
        let Some(probe) = shown.strip_suffix(b"\x1b[6n") else { continue };
        if let Some(cells) = cells(String::from_utf8_lossy(probe).rsplit('\r').next().unwrap()) {
            write!(keyboard, "\x1b[1;{}R", cells + 1).unwrap();
        }
    }
    child.wait().unwrap();
    String::from_utf8(shown).unwrap()
}

#[test]
fn a_terminal_that_draws_glyphs_wide_is_given_ascii() {
    let shown = in_terminal(|glyph| Some(if glyph.is_ascii() { glyph.len() } else { 2 }));
    assert!(
        shown.contains("fits here: ascii") && shown.contains("SKILL_AUDIT_ICONS=ascii"),
        "{shown}"
    );
}

#[test]
fn a_terminal_that_does_not_answer_is_not_waited_for() {
    let shown = in_terminal(|_| None);
    assert!(shown.contains("not measured: the terminal did not answer"), "{shown}");
}
