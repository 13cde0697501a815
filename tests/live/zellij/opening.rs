//! Installing the plugin, and opening and closing the side pane among other panes.

use super::session::{self, ONE_TERMINAL, Zellij};
use crate::support::{RELEASE_BINARY, Sandbox, eventually, text};

#[test]
fn the_printed_lines_give_every_tab_the_pane_and_a_key() {
    let mut sandbox = session::sandbox_with_plugin();
    let printed = session::install(&sandbox);
    let (_, keys) = printed.split_once("\nkeybinds {").unwrap();
    let (keys, layout) = keys.split_once("To start every tab").unwrap();
    let layout = layout.split('"').nth(1).unwrap();
    let config = sandbox.read("../.config/zellij/config.kdl");
    let config = config.split("keybinds").next().unwrap();
    let keys = session::with_new_tab_key(&format!("keybinds {{{keys}"));
    sandbox.write("../.config/zellij/config.kdl", format!("{config}{keys}"));
    // The lines hold the program's whole path.
    sandbox.set("PATH", &std::env::var("PATH").unwrap());

    let zellij = Zellij::start(&sandbox, &sandbox.read(layout));
    zellij.sees("Skill audit");
    zellij.new_tab(1);
    zellij.sees("Skill audit");
    zellij.runs(2, "--zellij-ticket");
    assert!(zellij.is_open(1));
    zellij.press("M-a");
    zellij.closes(1);
    zellij.loses("Skill audit");
    zellij.runs(1, "--zellij-ticket");
    assert!(zellij.is_open(0));
}

#[test]
fn install_says_where_to_get_the_plugin_and_uninstall_leaves_nothing() {
    let mut sandbox = Sandbox::new();
    if RELEASE_BINARY.is_some() {
        // A release binary holds the plugin, so it needs no file.
        sandbox.ok(&["install", "zellij"]);
    } else {
        assert!(sandbox.fails(1, &["install", "zellij"]).contains("integrations/zellij/build.sh"));
    }
    session::install(&sandbox);
    sandbox.ok(&["install", "zellij"]);
    let page = sandbox.write("../page.wasm", "<html>Not Found</html>");
    sandbox.set("SKILL_AUDIT_ZELLIJ_WASM", text(&page));
    assert!(sandbox.fails(1, &["install", "zellij"]).contains("is not a wasm file"));
    sandbox.ok(&["uninstall", "zellij"]);
    assert!(!sandbox.home.join(".local/share/skill-audit").exists());
}

#[test]
fn the_plugin_has_the_programs_version() {
    let manifest: toml::Table =
        include_str!("../../../integrations/zellij/Cargo.toml").parse().unwrap();
    assert_eq!(manifest["package"]["version"].as_str(), Some(env!("CARGO_PKG_VERSION")));
}

#[test]
fn the_first_opening_asks_for_two_permissions() {
    let sandbox = session::sandbox();
    session::install(&sandbox);
    let zellij = Zellij::start(&sandbox, ONE_TERMINAL);
    zellij.press("M-a");
    zellij.sees("(y/n)");
    zellij.press("n");
    zellij.sees("Permission refused");
    zellij.press("q");
    zellij.loses("Permission refused");
    zellij.runs(1, "--side-pane");
    zellij.pane(0, &["close"]);
    zellij.loses("Skill audit");

    zellij.press("M-a");
    zellij.sees("(y/n)");
    zellij.press("y");
    zellij.runs(1, "--zellij-ticket");
    zellij.runs(0, "--side-pane");
    zellij.focuses("terminal_0");
    let granted = sandbox.read("../.cache/zellij/permissions.kdl");
    let mut granted: Vec<_> = granted.lines().skip(1).map(str::trim).collect();
    granted.sort_unstable();
    assert_eq!(granted, ["ReadApplicationState", "RunCommands", "}"]);
}

#[test]
fn it_opens_at_the_left_once_a_tab_and_closes_alone() {
    let sandbox = session::sandbox_with_plugin();
    let zellij = Zellij::start(&sandbox, "layout { pane focus=true; pane; }");
    let places = || (zellij.find("0> "), zellij.find("1> "));
    let before = places();
    zellij.pane(0, &["open", "--side", "left", "--width", "25%"]);
    zellij.focuses("terminal_0");
    eventually(|| zellij.find("Skill audit").0, |column| *column == 3);
    eventually(|| zellij.find("0> ").0, |column| (29..=33).contains(column));

    zellij.action(&["move-focus", "down"]);
    zellij.pane(1, &["open"]);
    assert_eq!(zellij.screen().matches("Skill audit").count(), 1);
    zellij.pane(1, &["toggle"]);
    zellij.loses("Skill audit");
    zellij.focuses("terminal_1");
    assert_eq!(places(), before);
}

#[test]
fn opening_from_a_tab_in_the_background_moves_no_focus() {
    let sandbox = session::sandbox_with_plugin();
    let zellij = Zellij::start(&sandbox, ONE_TERMINAL);
    zellij.new_tab(1);
    for _ in 0..2 {
        zellij.pane(0, &["open"]);
        zellij.focuses("terminal_1");
        zellij.runs(1, "--zellij-ticket");
    }
}

#[test]
fn doctor_checks_the_inner_one_of_two_multiplexers() {
    let sandbox = session::sandbox();
    // This zellij runs inside a tmux.
    let zellij = Zellij::start(&sandbox, ONE_TERMINAL);
    let doctor = |name: &str| format!("skill-audit doctor >~/{name}.new; mv ~/{name}.new ~/{name}");
    let said = |name: &str| {
        let read = || std::fs::read_to_string(sandbox.home.join(name)).unwrap_or_default();
        eventually(read, |said| !said.is_empty())
    };
    zellij.enter(&doctor("outer"));
    assert!(said("outer").contains("zellij 0."));
    zellij.enter(&format!("TMUX= tmux -S ~/socket new '{}'", doctor("inner")));
    assert!(said("inner").contains("tmux 3."));
}
