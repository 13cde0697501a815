//! Where the user is: a terminal pane, a directory, and the agent that runs there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::host::Host;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Focus {
    pub pane: Option<TerminalPane>,
    pub dir: Option<String>,
    /// The host that the pane is running.
    pub host: Option<Host>,
}

/// A pane, as the server and the pane's id under the multiplexer's name: `{"tmux": [SERVER, "%3"]}`.
/// Where one multiplexer runs inside another, a process has a pane in each. `null` means no pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TerminalPane(BTreeMap<String, Option<(String, String)>>);

impl TerminalPane {
    pub fn new(multiplexer: &str, server: &str, id: &str) -> Self {
        TerminalPane([(multiplexer.into(), Some((server.into(), id.into())))].into())
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The multiplexer, the server and the pane's id, for each multiplexer.
    pub fn ids(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.0.iter().filter_map(|(name, pane)| pane.as_ref().map(|it| (&**name, &*it.0, &*it.1)))
    }

    /// Whether the two are the same pane in any multiplexer.
    pub fn is(&self, other: &TerminalPane) -> bool {
        self.ids().any(|own| other.ids().any(|id| id == own))
    }
}
