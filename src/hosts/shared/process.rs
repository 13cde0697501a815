//! How a host was started, read from its command line where its payloads do not say.

use crate::action::{Action, Process};
use crate::process::command_line;

/// The words of a host's command line that tell how it runs.
pub struct Modes {
    pub unattended: &'static [&'static str],
    pub shared: &'static [&'static str],
    /// Options that take a value. In `--agent web`, `web` is not the subcommand.
    pub options_with_value: &'static [&'static str],
}

/// Counts as shared, so that the session is not tied to a terminal pane that may be the wrong one.
const UNKNOWN: Process = Process { pid: None, attended: true, background: false, shared: true };

impl Modes {
    /// The host that started this hook. The look-up takes time, so it is done only for a step
    /// that tells where the session runs.
    pub fn process(&self, actions: &[Action]) -> Process {
        if !actions.iter().any(Action::tells_where) {
            return UNKNOWN;
        }
        let pid = std::os::unix::process::parent_id();
        command_line(pid).map_or(UNKNOWN, |words| self.of(pid, &words))
    }

    pub fn of(&self, pid: u32, words: &[String]) -> Process {
        let has = |wanted: &[&str]| {
            let mut pairs = words.windows(2).take_while(|pair| pair[1] != "--");
            pairs.any(|pair| {
                wanted.contains(&&*pair[1]) && !self.options_with_value.contains(&&*pair[0])
            })
        };
        Process {
            pid: Some(pid),
            attended: !has(self.unattended),
            background: false,
            shared: has(self.shared),
        }
    }
}
