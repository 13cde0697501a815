//! All that differs by host. Nothing outside this folder knows a host's field names.

pub mod claude;
pub mod install;
pub mod opencode;
pub mod transcripts;

use std::path::Path;

use anyhow::{Result, bail};

use crate::action::{Reply, Step};
use crate::event::{Host, SessionId};
use crate::settings::Settings;

/// Reads one hook payload; `None` for an event that we ignore.
pub fn parse(host: Host, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    match host {
        Host::Claude => claude::payload::parse(payload, settings),
        Host::Codex | Host::Opencode => bail!("{} is not recorded yet", host.name()),
    }
}

/// A reply in the form that the host obeys; `None` for silence.
pub fn reply(_host: Host, reply: &Reply) -> Option<String> {
    claude::reply(reply)
}

/// Whether a file is one of the host's own plan, memory or scratch files.
pub fn is_scratch(host: Host, file: &Path, settings: &Settings) -> bool {
    host == Host::Claude && claude::is_scratch(file, settings)
}

/// Tells the model how it invokes a skill on this host.
pub fn how_to_invoke(host: Host, skill: &str) -> String {
    match host {
        Host::Claude => format!("Invoke {skill} with the Skill tool"),
        Host::Codex => format!("Read the SKILL.md of {skill}"),
        Host::Opencode => format!("Load {skill} with the skill tool"),
    }
}

/// The session that this command was started from, if it runs inside one.
pub fn enclosing_session(settings: &Settings) -> Option<SessionId> {
    settings.var("CLAUDE_CODE_SESSION_ID").map(SessionId::new)
}
