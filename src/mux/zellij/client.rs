//! Runs zellij's command-line client, whose actions apply to the pane that has the focus.

use std::fmt;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::retry::{TIMEOUT, within};

pub const NAME: &str = "zellij";
pub const SESSION_VARIABLE: &str = "ZELLIJ_SESSION_NAME";
pub const PANE_VARIABLE: &str = "ZELLIJ_PANE_ID";

/// The name of every pane that we open. The plugin does not follow such panes.
pub const TITLE: &str = "skill-audit";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PaneId {
    Terminal(u32),
    Plugin(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Focused {
    pub client: u32,
    pub pane: PaneId,
}

impl fmt::Display for PaneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PaneId::Terminal(id) => write!(f, "terminal_{id}"),
            PaneId::Plugin(id) => write!(f, "plugin_{id}"),
        }
    }
}

pub fn zellij(args: &[&str]) -> Command {
    let mut zellij = Command::new(NAME);
    zellij.args(args);
    zellij
}

/// Runs a client, and returns what it printed.
///
/// A client that starts right after another can miss a reply from the server. If it then reports
/// that there is no session, it has done nothing, and is run again. Otherwise it has acted, but may
/// print nothing, or hang until it is killed.
pub fn run(client: &mut Command) -> Result<String> {
    const TRIES: usize = 3;
    let found_no_session = |error: &anyhow::Error| {
        ["no active session", "not found"].iter().any(|said| error.to_string().contains(said))
    };
    for _ in 1..TRIES {
        match run_once(client) {
            Err(error) if found_no_session(&error) => {}
            result => return result,
        }
    }
    run_once(client)
}

fn run_once(client: &mut Command) -> Result<String> {
    const TIME_TO_REPLY: Duration = Duration::from_secs(2);
    let mut printed = tempfile::tempfile().context("cannot make a temporary file")?;
    client.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(printed.try_clone()?);
    let mut client = client.spawn().context("cannot run zellij")?;
    let status = within(TIME_TO_REPLY, || client.try_wait().transpose()).transpose()?;
    if status.is_none() {
        client.kill().and_then(|()| client.wait())?;
    }
    let mut bytes = Vec::new();
    printed.rewind().and_then(|()| printed.read_to_end(&mut bytes))?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    ensure!(status.is_none_or(|status| status.success()), "zellij: {}", text.trim());
    Ok(text)
}

pub fn action(args: &[&str]) -> Result<()> {
    run(zellij(&["action"]).args(args)).map(drop)
}

fn ask(question: &str) -> Result<String> {
    ask_by(&mut zellij(&["action", question]), question)
}

/// Runs an action that changes nothing, and so can be repeated until it prints an answer.
pub fn ask_by(client: &mut Command, question: &str) -> Result<String> {
    let answer = || {
        let answer = run(client);
        Some(answer).filter(|answer| !answer.as_ref().is_ok_and(|text| text.trim().is_empty()))
    };
    within(TIMEOUT, answer).with_context(|| format!("zellij does not answer {question}"))?
}

pub fn popup(argv: &[String]) -> Command {
    let size = ["--x", "5%", "--y", "5%", "--width", "90%", "--height", "90%"];
    let mut popup = zellij(&["run", "--floating", "--close-on-exit", "--name", TITLE]);
    popup.args(size).arg("--").args(argv);
    popup
}

/// The focus of a client that is in `pane`, else of the first.
pub fn focus(pane: PaneId) -> Result<Focused> {
    let all = clients(&ask("list-clients")?);
    let found = all.iter().find(|focused| focused.pane == pane).or(all.first());
    found.copied().context("no terminal is attached to this zellij session")
}

pub fn focus_of(client: u32) -> Result<PaneId> {
    let all = clients(&ask("list-clients")?);
    let found = all.iter().find(|focused| focused.client == client);
    found.map(|focused| focused.pane).context("the terminal has left this zellij session")
}

/// If a client is in this terminal, the directories of all focused panes, which include its own.
pub fn directories_if_focused(session: &str, terminal: u32) -> Option<Vec<PathBuf>> {
    let ask = |question| run(zellij(&["action", question]).env(SESSION_VARIABLE, session)).ok();
    let is_focused = || {
        let all = clients(&ask("list-clients")?);
        all.iter().any(|focused| focused.pane == PaneId::Terminal(terminal)).then_some(())
    };
    is_focused()?;
    let layout = ask("dump-layout")?;
    is_focused().map(|()| focused_directories(&layout))
}

/// Reads `dump-layout`. A pane's `cwd` is relative to the one at the top, and is left out if equal.
fn focused_directories(layout: &str) -> Vec<PathBuf> {
    let (mut base, mut dirs) = (PathBuf::new(), Vec::new());
    for words in layout.lines().filter_map(shlex::split) {
        match &words[..] {
            [node, dir] if node == "cwd" => base = dir.into(),
            [node, flags @ ..] if node == "pane" && flags.iter().any(|it| it == "focus=true") => {
                dirs.push(
                    base.join(flags.iter().find_map(|it| it.strip_prefix("cwd=")).unwrap_or("")),
                );
            }
            _ => {}
        }
    }
    dirs
}

/// While floating panes show, they have the focus, and zellij cannot split a pane.
pub fn show_floating_panes(showing: bool) -> Result<()> {
    if shows_floating_panes(&ask("dump-layout")?) != showing {
        action(&["toggle-floating-panes"])?;
    }
    Ok(())
}

/// Reads the table of `list-clients`.
pub fn clients(table: &str) -> Vec<Focused> {
    let client = |line: &str| {
        let mut words = line.split_whitespace();
        let client = words.next()?.parse().ok()?;
        let pane = match words.next()?.split_once('_')? {
            ("terminal", id) => PaneId::Terminal(id.parse().ok()?),
            (_, id) => PaneId::Plugin(id.parse().ok()?),
        };
        Some(Focused { client, pane })
    };
    table.lines().filter_map(client).collect()
}

/// Reads the focused tab's line in `dump-layout`, from after its quoted name.
pub fn shows_floating_panes(layout: &str) -> bool {
    let tabs = layout.lines().filter(|line| line.trim_start().starts_with("tab name="));
    tabs.filter_map(|line| line.rsplit('"').next())
        .any(|flags| flags.contains("focus=true") && !flags.contains("hide_floating_panes=true"))
}

/// Whether the focused tab in `dump-layout` has floating panes, hidden or not.
pub fn has_floating_panes(layout: &str) -> bool {
    let is_focused = |tab: &&str| {
        tab.lines()
            .next()
            .and_then(|it| it.rsplit('"').next())
            .is_some_and(|it| it.contains("focus=true"))
    };
    let tab = layout.split("\n    tab name=").skip(1).find(is_focused).unwrap_or_default();
    tab.split("\n    }").next().is_some_and(|tab| tab.contains("\n        floating_panes {"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TABLE: &str = "CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND\n\
        1         terminal_3     vim a_b\n2         plugin_0       zellij:strider\n";

    #[test]
    fn reads_each_clients_pane() {
        let panes: Vec<_> = clients(TABLE).iter().map(|it| (it.client, it.pane)).collect();
        assert_eq!(panes, [(1, PaneId::Terminal(3)), (2, PaneId::Plugin(0))]);
    }

    #[test]
    fn a_tabs_name_cannot_pass_for_its_flags() {
        let layout = |second: &str| {
            format!("layout {{\n  tab name=\"focus=true\" {{\n  }}\n  tab name=\"b\" {second} {{")
        };
        assert!(shows_floating_panes(&layout("focus=true")));
        assert!(!shows_floating_panes(&layout("focus=true hide_floating_panes=true")));
    }

    proptest! {
        #![proptest_config(crate::timeline::tests::seeded())]
        #[test]
        fn damaged_answers_never_panic(at in 0..TABLE.len(), damage in "(\\PC|[\n_\"]|tab name=)*") {
            let text = format!("{}{damage}{}", &TABLE[..at], &TABLE[at..]);
            prop_assert!(clients(&text).len() <= text.lines().count());
            prop_assert!(!shows_floating_panes(&text));
        }
    }
}
