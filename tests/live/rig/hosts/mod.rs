//! How to configure, start and script each real host.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::script::{Reply, Step};
use crate::support::Sandbox;

const KEY: &str = "dummy-key";

macro_rules! hosts {
    ($($host:ident => $module:ident,)*) => {
        $(mod $module;)*

        /// The real hosts that these tests can run.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Host { $($host),* }

        impl Host {
            pub const EVERY: &[Host] = &[$(Host::$host),*];

            pub(super) fn driver(self) -> Driver {
                match self { $(Host::$host => $module::DRIVER),* }
            }
        }
    };
}

hosts! {
    Claude => claude,
    Codex => codex,
    Copilot => copilot,
    Opencode => opencode,
    Opencode2 => opencode2,
    Pi => pi,
}

impl Host {
    /// The hosts that every rig configures, and that the tests of single features run on.
    pub const MAIN: [Host; 3] = [Host::Claude, Host::Codex, Host::Opencode];

    pub fn name(self) -> &'static str {
        self.driver().name
    }
}

pub struct Driver {
    /// The program, and what `install` calls it.
    pub name: &'static str,
    /// Points the host at the model with this URL, with no first-run questions and nothing fetched.
    pub configure: fn(&mut Sandbox, &str),
    /// Adds the arguments for one prompt and no terminal.
    pub headless: fn(&mut Command, &str),
    /// The command line of its own interface.
    pub tui: &'static [&'static str],
    /// What that interface shows once it takes a prompt.
    pub ready: &'static str,
    /// What a user types before a skill's name.
    pub skill_prefix: &'static str,
    /// A step as the host's tool calls, one for each request.
    pub calls: fn(&Asker<'_>, Step) -> Vec<Call>,
}

/// A tool's name and its input.
type Call = (&'static str, Value);

/// The host that is asking.
pub struct Asker<'a> {
    pub host: Host,
    /// Codex's code mode, in which tools are called from JavaScript.
    pub code_mode: bool,
    pub project: &'a Path,
}

impl Asker<'_> {
    pub fn replies(&self, step: Step) -> Vec<Reply> {
        if let Step::Reply(reply) = step {
            return vec![reply];
        }
        let calls = (self.host.driver().calls)(self, step);
        calls.into_iter().map(|(name, input)| Reply::Call(name.into(), input)).collect()
    }
}
