//! opencode.

mod config;
mod install;
mod obstacles;
mod payload;
mod plugin_skills;
mod program;
mod results;
pub mod run;
mod skills;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
pub(super) mod tui_config;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::include_dir;
pub use install::is_installed;
pub use program::Program;
use serde_json::Value;
pub use usage::Usage;

use super::adapter::Adapter;
use super::shared::obstacles::Obstacle;
use super::shared::profile::Profile;
use super::shared::protocol::{self, PayloadKeys};
use super::shared::skills::InstalledSkill;
use crate::action::{Action, Call, Reply, Step};
use crate::event::{Event, SessionId};
use crate::host::Host;
use crate::project::resolve;
use crate::settings::Settings;
use crate::status::Signal;

pub const HOST: Host = Host::new("opencode");
pub const SHELL_TOOL: &str = "bash";

static PROFILE: Profile = Profile {
    host: HOST,
    title: "opencode",
    full_title: "opencode",
    tried_versions: &["1.19.5", "2.2.5"],
    payload_keys: PayloadKeys { dir: "directory", ..protocol::PLUGIN_KEYS },
    // Our plugin sets it.
    session_variable: Some("OPENCODE_SESSION_ID"),
    reports_every_end: true,
    takes_handoffs: true,
    picks_any_namesake: true,
    search_tools: &["grep"],
    patch_tools: &["patch", "apply_patch"],
    // An MCP tool is `<server>_<tool>`, and a plugin's tool has no prefix.
    mcp_tool_name: |tool| Some(tool.split_once('_').map_or(tool, |(_, name)| name)),
    how_to_invoke: "Load {skill} with the skill tool",
    transcripts: &[&transcript::DATABASE, &transcript::EXPORT],
    program_folders: &[".opencode/bin"],
    packages: &["opencode-ai", "opencode2", "@opencode/cli"],
    config_variables: &["OPENCODE_"],
    transcript_variables: &["OPENCODE_DB"],
    plugin: include_dir!("$CARGO_MANIFEST_DIR/integrations/opencode"),
    ..Profile::DEFAULT
};

pub struct Opencode;

impl Adapter for Opencode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn parse(&self, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
        payload::parse(payload, settings)
    }

    fn call_without_session(&self, payload: &[u8]) -> Option<(Call, PathBuf)> {
        payload::inline_command(payload)
    }

    /// `Resumed` comes before the first request after a compaction.
    fn takes_context(&self, step: &Step) -> bool {
        step.actions.iter().any(|action| {
            matches!(action, Action::Prompt { .. } | Action::Signal(Signal::Resumed(None)))
        })
    }

    fn reply(&self, reply: &Reply, _payload: &[u8]) -> String {
        protocol::plugin_reply(reply)
    }

    fn unreported(&self, step: &mut Step, notes: &mut Value, _: &Settings) -> Vec<Step> {
        payload::recall_added_tests(step, notes);
        Vec::new()
    }

    fn diffs(
        &self,
        session: &SessionId,
        edits: &[Event<'_>],
        settings: &Settings,
    ) -> Vec<Option<String>> {
        transcript::diffs(session, edits, settings)
    }

    /// The plans of its plan agent.
    fn is_scratch(&self, file: &Path, settings: &Settings) -> bool {
        let is_for_plans = |dir: &&Path| dir.ends_with("plans") || dir.ends_with("plan");
        file.parent().filter(is_for_plans).is_some_and(|dir| {
            (dir.ends_with(".opencode/plans")
                || dir == resolve(&settings.home.join(".opencode/plan"))
                || dir == resolve(&settings.data_home().join("opencode/plans")))
                && file.extension().is_some_and(|extension| extension == "md")
        })
    }

    fn skills(&self, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
        skills::installed(dir, settings)
    }

    fn obstacles(&self, dir: &Path, settings: &Settings) -> Vec<Obstacle> {
        obstacles::all(dir, settings)
    }

    /// In opencode 2, `"plugins": ["-skill-audit"]` turns our plugin off at once.
    fn registration_files(&self, root: &Path, settings: &Settings) -> Vec<PathBuf> {
        config::files(root, settings).into_iter().chain([plugin_file(settings)]).collect()
    }

    #[cfg(test)]
    fn samples(&self) -> super::shared::samples::Samples {
        tests::SAMPLES
    }
}

/// Its configuration folder.
fn home(settings: &Settings) -> PathBuf {
    settings.config_home().join("opencode")
}

/// Where our server plugin goes.
fn plugin_file(settings: &Settings) -> PathBuf {
    home(settings).join("plugins/skill-audit.ts")
}
