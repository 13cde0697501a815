//! Which coding agent a session belongs to.

use serde::{Deserialize, Serialize};

/// A coding agent that we record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    /// Claude Code
    Claude,
    /// Codex CLI
    Codex,
    /// opencode
    Opencode,
}

impl Host {
    /// Every host.
    pub const ALL: [Host; 3] = [Host::Claude, Host::Codex, Host::Opencode];

    /// Its name in logs and on the command line, which is also its program's.
    pub fn name(self) -> &'static str {
        match self {
            Host::Claude => "claude",
            Host::Codex => "codex",
            Host::Opencode => "opencode",
        }
    }

    /// The host of that name.
    pub fn named(name: &str) -> Option<Host> {
        Host::ALL.into_iter().find(|host| host.name() == name)
    }
}
