//! Claude Code.

mod cc_skill_trace;
mod install;
pub mod payload;
mod skills;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::include_dir;

use super::adapter::Adapter;
use super::shared::install::MARKETPLACE;
use super::shared::profile::Profile;
use super::shared::protocol::{self, PayloadKeys};
use super::shared::skills::InstalledSkill;
use crate::action::{Reply, Step};
use crate::host::Host;
use crate::project::resolve;
use crate::settings::Settings;

pub const HOST: Host = Host::new("claude");
const START_DIR_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

static PROFILE: Profile = Profile {
    host: HOST,
    title: "Claude Code",
    full_title: "Claude Code",
    payload_keys: PayloadKeys { start_dir_variable: Some(START_DIR_VARIABLE), ..protocol::KEYS },
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    reports_every_end: true,
    inline_command_mark: Some(":preamble-"),
    has_unique_call_ids: true,
    takes_typed_grants: true,
    search_tools: &["Grep"],
    how_to_invoke: "Invoke {skill} with the Skill tool",
    transcripts: &[&cc_skill_trace::FORMAT, &transcript::FORMAT],
    busy_in_home: &[".claude/projects", ".claude.json"],
    worktree_folders: &[".claude/worktrees/"],
    program_folders: &[".claude/local"],
    packages: &["@anthropic-ai/claude-code"],
    plugin: include_dir!("$CARGO_MANIFEST_DIR/integrations/claude-code"),
    marketplace_file: Some(".claude-plugin/marketplace.json"),
    project_settings: Some(LOCAL_SETTINGS),
    ..Profile::DEFAULT
};

pub struct Claude;

impl Adapter for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn parse(&self, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
        payload::parse(payload, settings)
    }

    fn reply(&self, reply: &Reply, payload: &[u8]) -> String {
        protocol::reply(reply, payload)
    }

    /// Plans and memory in its configuration folder, and the scratchpad in its temporary folder.
    fn is_scratch(&self, file: &Path, settings: &Settings) -> bool {
        let text = file.to_string_lossy();
        if text.contains("/plans/") || text.contains("memory/") {
            let inside = file.strip_prefix(resolve(&home(settings))).unwrap_or(Path::new(""));
            let parts: Vec<_> = inside.iter().filter_map(|part| part.to_str()).collect();
            if matches!(
                parts[..],
                ["plans" | "agent-memory", _, ..] | ["projects", _, "memory", _, ..]
            ) {
                return true;
            }
        }
        // <temp>/claude-<uid>/<project>/<session>/scratchpad/…
        let is_own = |dir: &Path| {
            let uid = dir.file_name().and_then(|name| name.to_str()?.strip_prefix("claude-"));
            uid.is_some_and(|uid| uid.parse::<u32>().is_ok())
        };
        let is_pad =
            |dir: &Path| dir.ends_with("scratchpad") && dir.ancestors().nth(3).is_some_and(is_own);
        text.contains("/scratchpad/") && file.ancestors().skip(1).any(is_pad)
    }

    fn skills(&self, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
        skills::installed(dir, settings)
    }

    fn registration_files(&self, root: &Path, settings: &Settings) -> Vec<PathBuf> {
        let plugins = home(settings).join("plugins");
        let mut files = settings_files(root, settings).to_vec();
        files
            .extend(["installed_plugins.json", "known_marketplaces.json"].map(|f| plugins.join(f)));
        files.push(plugins.join("cache").join(MARKETPLACE));
        files
    }

    #[cfg(test)]
    fn samples(&self) -> super::shared::samples::Samples {
        tests::SAMPLES
    }
}

/// Its configuration folder.
fn home(settings: &Settings) -> PathBuf {
    settings.path_var("CLAUDE_CONFIG_DIR").unwrap_or_else(|| settings.home.join(".claude"))
}

/// The user's settings, then those of the project at `root` that override them.
fn settings_files(root: &Path, settings: &Settings) -> [PathBuf; 3] {
    let user = home(settings).join("settings.json");
    [user, root.join(".claude/settings.json"), root.join(LOCAL_SETTINGS)]
}
