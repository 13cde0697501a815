//! The one set of filters that every question takes.

use crate::event::Millis;
use crate::host::Host;

/// Which events a question is about. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// This skill's invocations, and the edits that they claim. A bare name matches its prefixed form.
    pub skill: Option<String>,
    /// A session's id, or any unique start of it.
    pub session: Option<String>,
    /// A folder, which stands for every worktree of its repository; or a project's name.
    pub project: Option<String>,
    /// Lines that name no host are taken for Claude Code's.
    pub host: Option<Host>,
    /// The earliest time, inclusive.
    pub since: Option<Millis>,
    /// The latest time, inclusive.
    pub before: Option<Millis>,
}

impl Filter {
    pub(crate) fn covers(&self, at: Millis) -> bool {
        self.since.is_none_or(|since| at >= since) && self.before.is_none_or(|before| at <= before)
    }
}
