//! What a terminal multiplexer must provide for the side pane to open in it.

use std::any::Any;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::placement::Placement;
use crate::settings::Settings;
use crate::store::focus::{Focus, TerminalPane};

/// The hidden option of `watch` that makes it a side pane. Its value is `NAME:ARGUMENT`, and the
/// multiplexer of that name gets the argument in [`Multiplexer::side_pane`].
pub const SIDE_PANE_OPTION: &str = "--side-pane";

pub trait Multiplexer: Sync {
    fn program(&self) -> Program;

    /// The server or session that this process runs in, going by its environment.
    fn server<'s>(&self, settings: &'s Settings) -> Option<&'s str>;

    /// Opens or closes the side pane of the current window or tab.
    fn switch(&self, switch: Switch, placement: Placement, settings: &Settings) -> Result<()>;

    fn is_open(&self, settings: &Settings) -> bool;

    /// Called in the `watch` process that [`Self::switch`] started.
    fn side_pane(&self, argument: &str, settings: &Settings) -> Option<Box<dyn SidePane>>;

    /// The command that runs `argv` in a popup or floating pane, if one can be shown.
    fn popup(&self, argv: &[String], settings: &Settings) -> Option<Command>;

    /// The directory and the agent of the pane with this id; `None` if there is no such pane.
    fn describe_pane(&self, server: &str, id: &str, settings: &Settings) -> Result<Option<Focus>>;

    /// Moves the user to the pane with this id, in whichever window or tab it is. Returns `false` if
    /// there is no such pane, or no terminal that could show it.
    fn go_to(&self, server: &str, id: &str, settings: &Settings) -> Result<bool>;

    /// Where the server's panes are. A pane that is left out is not in view.
    fn locate(&self, server: &str, settings: &Settings) -> Result<Vec<Location>>;

    /// Called by the hook when an agent starts in one of this multiplexer's panes. It must not wait.
    fn session_started(&self, _settings: &Settings) -> Result<()> {
        Ok(())
    }

    /// Whether its status line shows what agents are doing. The hook asks, so it must be quick.
    fn shows_status(&self, _settings: &Settings) -> bool {
        false
    }

    fn redraw_status(&self, _settings: &Settings) -> Result<()> {
        Ok(())
    }

    /// The terminal devices to ring, so that the user hears one bell for this pane wherever they are.
    fn bell_terminals(&self, server: &str, id: &str, settings: &Settings) -> Result<Vec<PathBuf>>;

    /// What `skill-audit install NAME` puts in place, if there is anything to install.
    fn plugin(&self) -> Option<Plugin> {
        None
    }
}

pub struct Program {
    /// The name of its executable. Stored state and `frame`'s inputs name its panes by this too.
    pub name: &'static str,
    /// The variables that it sets in a pane, to name the server and the pane.
    pub server_variable: &'static str,
    pub pane_variable: &'static str,
    /// The arguments that make it print its version, as the last word.
    pub version_args: &'static [&'static str],
    pub oldest_version: (u32, u32),
}

/// Where a pane is, and whether the user sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub pane: TerminalPane,
    /// The number and name of its window or tab, such as `2:api`. Empty if that is not known.
    pub window: String,
    pub sight: Sight,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sight {
    Hidden,
    /// On the screen of an attached terminal, beside the pane that has the focus.
    Visible,
    Focused,
}

/// `install` and `uninstall` return the text to print.
pub struct Plugin {
    /// One line for `install --help`.
    pub about: &'static str,
    pub is_installed: fn(&Settings) -> bool,
    pub install: fn(&Settings) -> Result<String>,
    pub uninstall: fn(&Settings) -> Result<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    Open,
    Close,
    Toggle,
}

/// A running side pane's link to its multiplexer.
pub trait SidePane: Send {
    /// Asks which pane to follow now. `None` if the multiplexer does not answer.
    fn neighbour(&mut self) -> Option<Neighbour>;

    /// A value that, when it is dropped, undoes what the side pane changed in its multiplexer.
    fn cleanup_guard(&self) -> Box<dyn Any> {
        Box::new(())
    }
}

/// The pane whose session a side pane shows.
#[derive(Debug)]
pub enum Neighbour {
    Pane(Focus),
    /// No such pane is left, so the side pane should close.
    Gone,
}
