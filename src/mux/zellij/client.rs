//! Runs zellij's command-line client, whose actions apply to the pane that has the focus.

use std::fmt;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::dumped_layout::DumpedLayout;
use super::retry::{TIMEOUT, changed, within};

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
    const TRIES: usize = 10;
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
    run(&mut own_client(args)).map(drop)
}

/// The command for an action in the session that this process runs in.
fn own_client(action: &[&str]) -> Command {
    zellij(&[&["action"], action].concat())
}

/// The focus of each attached client. `client` makes the command for an action.
pub fn ask_focus(client: impl Fn(&[&str]) -> Command) -> Result<Vec<Focused>> {
    Ok(clients(&ask(client, "list-clients", "CLIENT_ID ")?))
}

pub fn ask_layout(client: impl Fn(&[&str]) -> Command) -> Result<DumpedLayout> {
    ask(client, "dump-layout", "layout {").map(DumpedLayout)
}

/// Repeats a question until what it prints starts as an answer to it does.
///
/// zellij 0.43 gives a new client the id of one that has just left, and with it any answer that was
/// on its way there. So even an answer of the right kind may be from before our last action. But
/// answers come in order: once one shows a change, none after it is older.
fn ask(client: impl Fn(&[&str]) -> Command, question: &str, start: &str) -> Result<String> {
    let is_for_another = |text: &String| !text.lines().any(|line| line.starts_with(start));
    let answer =
        || Some(run(&mut client(&[question]))).filter(|it| !it.as_ref().is_ok_and(is_for_another));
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
    let all = ask_focus(own_client)?;
    let found = all.iter().find(|focused| focused.pane == pane).or(all.first());
    found.copied().context("no terminal is attached to this zellij session")
}

pub fn focus_of(client: u32) -> Result<PaneId> {
    let all = ask_focus(own_client)?;
    let found = all.iter().find(|focused| focused.client == client);
    found.map(|focused| focused.pane).context("the terminal has left this zellij session")
}

/// If a client is in this terminal, the directories of all focused panes, which include its own.
pub fn directories_if_focused(session: &str, terminal: u32) -> Option<Vec<PathBuf>> {
    let client = |action: &[&str]| {
        let mut client = own_client(action);
        client.env(SESSION_VARIABLE, session);
        client
    };
    let is_focused = || {
        let all = ask_focus(client).ok()?;
        all.iter().any(|focused| focused.pane == PaneId::Terminal(terminal)).then_some(())
    };
    is_focused()?;
    let layout = ask_layout(client).ok()?;
    is_focused().map(|()| layout.focused_directories())
}

/// While floating panes show, they have the focus, and zellij cannot split a pane.
pub fn show_floating_panes(showing: bool) -> Result<()> {
    let are_shown = || ask_layout(own_client).map(|layout| layout.shows_floating_panes());
    if are_shown()? != showing {
        action(&["toggle-floating-panes"])?;
        changed(&!showing, are_shown)?;
    }
    Ok(())
}

/// Reads the table of `list-clients`.
fn clients(table: &str) -> Vec<Focused> {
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

    proptest! {
        #![proptest_config(crate::timeline::tests::seeded())]
        #[test]
        fn damaged_answers_never_panic(at in 0..TABLE.len(), damage in "(\\PC|[\n_\"]|tab name=)*") {
            let text = format!("{}{damage}{}", &TABLE[..at], &TABLE[at..]);
            prop_assert!(clients(&text).len() <= text.lines().count());
            prop_assert!(!DumpedLayout(text).shows_floating_panes());
        }
    }
}
