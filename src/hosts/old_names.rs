//! Names that callers still use until they ask the registry. Use none of them in new code.
#![allow(non_upper_case_globals, missing_docs)]

use super::shared::install::Site;
use super::shared::transcript::Format;
use super::{Host, Settings, claude, codex, opencode};

impl Host {
    pub const Claude: Host = claude::HOST;
    pub const Codex: Host = codex::HOST;
    pub const Opencode: Host = opencode::HOST;
    pub const ALL: [Host; 3] = [claude::HOST, codex::HOST, opencode::HOST];
}

impl<'s> Site<'s> {
    pub fn user(host: Host, settings: &'s Settings) -> Self {
        let installer = super::adapter(host).unwrap_or(&claude::Claude);
        Site { profile: installer.profile(), installer, project: None, settings }
    }
}

impl Format {
    pub const Tracker: &Format = &Format { is_third_party: true, ..Format::DEFAULT };
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.is_third_party == other.is_third_party
    }
}
