//! How a host was started, read from its command line where its payloads do not say.

use crate::action::{Action, Process};
use crate::process::command_line;

/// The words of a host's command line that tell how it runs.
pub struct Modes {
    pub unattended: &'static [&'static str],
    pub shared: &'static [&'static str],
    /// Options whose value could be taken for one of those.
    pub valued: &'static [&'static str],
}

/// With nothing known, no terminal pane is claimed.
const UNKNOWN: Process = Process { pid: None, attended: true, shared: true };

impl Modes {
    /// The host that started this hook. Only a start or a prompt needs it, and pays for looking.
    pub fn process(&self, actions: &[Action]) -> Process {
        if !actions.iter().any(|a| matches!(a, Action::SessionStart | Action::Prompt { .. })) {
            return UNKNOWN;
        }
        let pid = std::os::unix::process::parent_id();
        command_line(pid).map_or(UNKNOWN, |words| self.of(pid, &words))
    }

    pub fn of(&self, pid: u32, words: &[String]) -> Process {
        let has = |wanted: &[&str]| {
            let mut pairs = words.windows(2).take_while(|pair| pair[1] != "--");
            pairs.any(|pair| wanted.contains(&&*pair[1]) && !self.valued.contains(&&*pair[0]))
        };
        Process { pid: Some(pid), attended: !has(self.unattended), shared: has(self.shared) }
    }
}
