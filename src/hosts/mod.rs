//! All that differs by host. Nothing outside this folder knows a host's field names.

pub mod claude;
pub mod codex;
pub mod install;
pub mod opencode;
pub mod patch;
mod process;
mod skills;
#[cfg(test)]
mod tests;
pub mod transcripts;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use heck::ToSnakeCase;
use serde_json::Value;
use serde_json::value::RawValue;
pub use skills::installed_skills;

use crate::action::{Reply, Step};
use crate::error::hinted;
use crate::event::SessionId;
use crate::host::Host;
use crate::settings::{Settings, read_typed};
use crate::shell::options::listed;
use crate::store::Store;
use crate::text::Text;

/// The name, on every host, of the typed skill that the hook answers with the report.
pub const REPORT_SKILL: &str = "skill-audit:skill-audit";

/// Reads one hook payload; `None` for an event that we ignore.
pub fn parse(host: Host, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    match host {
        Host::Claude => claude::payload::parse(payload, settings),
        Host::Codex => codex::payload::parse(payload, settings),
        Host::Opencode => opencode::payload::parse(payload),
    }
}

/// What can still be read of a payload that [`parse`] rejects: its session and directory. `None`
/// if it is plainly not about a call that is yet to run.
pub fn salvage(
    host: Host,
    payload: &[u8],
    settings: &Settings,
) -> Option<(Option<SessionId>, Option<PathBuf>)> {
    let (event, before, session, dir) = match host {
        Host::Claude | Host::Codex => ("hook_event_name", "PreToolUse", "session_id", "cwd"),
        Host::Opencode => ("event", "before", "session", "directory"),
    };
    let fields: HashMap<String, &RawValue> = serde_json::from_slice(payload).unwrap_or_default();
    let field = |key: &str| serde_json::from_str::<Text>(fields.get(key)?.get()).ok()?.present();
    let start_dir = settings.path_var("CLAUDE_PROJECT_DIR").filter(|_| host == Host::Claude);
    let dir = start_dir.or(field(dir).map(PathBuf::from));
    let session = field(session).map(|id| SessionId::new(&id));
    field(event).is_none_or(|event| event == before).then_some((session, dir))
}

/// A reply in the form that the host obeys; `None` for silence.
pub fn reply(host: Host, reply: &Reply) -> Option<String> {
    (*reply != Reply::default()).then(|| match host {
        // Codex speaks the same protocol, but runs the call if it meets a key that it does not know.
        Host::Claude | Host::Codex => claude::reply(reply),
        Host::Opencode => opencode::reply(reply),
    })
}

/// Whether a file is one of the host's own plan, memory or scratch files.
pub fn is_scratch(host: Host, file: &Path, settings: &Settings) -> bool {
    match host {
        Host::Claude => claude::is_scratch(file, settings),
        Host::Codex => codex::is_scratch(file, settings),
        Host::Opencode => opencode::is_scratch(file, settings),
    }
}

/// Whether a tool that we do not know is an MCP or a plugin's tool, and not plainly one that reads.
pub fn may_write(host: Host, tool: &str) -> bool {
    const READING: &str = "get list read search find fetch query view describe lookup";
    const WRITING: &str = "and replace write edit save create update delete apply set add remove";
    // The server's name comes first.
    let own_name = match host {
        Host::Claude | Host::Codex => tool.strip_prefix("mcp__").and_then(|t| t.split_once("__")),
        Host::Opencode => tool.split_once('_').or(Some(("", tool))),
    };
    own_name.is_some_and(|(_, name)| {
        let words = name.to_snake_case();
        let has = |verbs| words.split('_').any(|word| listed(verbs, word));
        !has(READING) || has(WRITING)
    })
}

/// Tells the model how it invokes a skill on this host.
pub fn how_to_invoke(host: Host, skill: &str) -> String {
    match host {
        Host::Claude => format!("Invoke {skill} with the Skill tool"),
        Host::Codex => format!("Read the SKILL.md of {skill}"),
        Host::Opencode => format!("Load {skill} with the skill tool"),
    }
}

/// The session that this command was started from, if it runs inside one. A host that another
/// started inherits that one's variable, and is the one that was prompted later.
pub fn enclosing_session(settings: &Settings) -> Option<SessionId> {
    // The last is set by our plugin.
    let names = ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "OPENCODE_SESSION_ID"];
    let sessions = names.iter().filter_map(|name| settings.var(name)).map(SessionId::new);
    let store = Store::new(&settings.dir);
    let seen = |id: &SessionId| Some(store.state(id)?.presence?.seen);
    sessions.max_by(|a, b| seen(a).cmp(&seen(b)))
}

/// The files and folders that decide whether any host calls our hook in the project at `root`.
pub fn registration_files(settings: &Settings, root: &Path) -> Vec<PathBuf> {
    let (claude, codex) = (claude::home(settings).join("plugins"), codex::home(settings));
    let mut files = claude::settings_files(root, settings).to_vec();
    files.extend([
        settings.plugin_dir(),
        claude.join("installed_plugins.json"),
        claude.join("known_marketplaces.json"),
        claude.join("cache").join(install::MARKETPLACE),
        codex.join("config.toml"),
        codex.join("plugins/cache").join(install::MARKETPLACE),
        root.join(".codex/config.toml"),
        opencode::plugin_file(settings),
    ]);
    files
}

/// One of a host's JSON files; `null` if there is none.
fn read_json(file: &Path) -> Result<Value> {
    match read_typed(file).map_err(|error| unusable(file, error))? {
        Some(text) if !text.trim().is_empty() => {
            serde_json::from_str(&text).map_err(|error| unusable(file, error))
        }
        _ => Ok(Value::Null),
    }
}

/// The refusal to go on with a host's file that cannot be read or does not parse.
fn unusable(file: &Path, cause: impl Display) -> anyhow::Error {
    hinted(format!("{}: {cause}", file.display()), "fix that file, which was left as it is")
}
