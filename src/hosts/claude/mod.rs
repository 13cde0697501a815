//! Claude Code.

mod cc_skill_trace;
mod commands;
mod edits;
mod install;
mod obstacles;
pub mod payload;
mod plugins;
mod scratch;
mod skills;
mod status;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod unreported;
mod user_settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::include_dir;
use serde_json::Value;

use super::adapter::Adapter;
use super::shared::config::read_json;
use super::shared::install::MARKETPLACE;
use super::shared::obstacles::Obstacle;
use super::shared::profile::Profile;
use super::shared::protocol::{self, PayloadKeys};
use super::shared::skills::InstalledSkill;
use crate::action::{Action, Reply, Step};
use crate::event::{Event, SessionId};
use crate::host::Host;
use crate::settings::Settings;
use crate::store::live::Live;

pub const HOST: Host = Host::new("claude");
const START_DIR_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

static PROFILE: Profile = Profile {
    host: HOST,
    title: "Claude Code",
    full_title: "Claude Code",
    tried_versions: &["2.1.358"],
    payload_keys: PayloadKeys { start_dir_variable: Some(START_DIR_VARIABLE), ..protocol::KEYS },
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    reports_every_end: true,
    inline_command_mark: Some(tools::INLINE_COMMAND_MARK),
    has_unique_call_ids: true,
    takes_typed_grants: true,
    search_tools: &["Grep"],
    how_to_invoke: "Invoke {skill} with the Skill tool",
    waits_for_paths: true,
    transcripts: &[&cc_skill_trace::FORMAT, &transcript::FORMAT],
    busy_in_home: &[".claude/projects", ".claude.json"],
    worktree_folders: &[".claude/worktrees/"],
    program_folders: &[".claude/local"],
    packages: &["@anthropic-ai/claude-code"],
    transcript_variables: &["CC_PROJECTS_DIR", "CLAUDE_CONFIG_DIR"],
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

    fn is_behind(&self, step: &Step, notes: &Value, settings: &Settings) -> bool {
        unreported::is_behind(step, notes, settings)
    }

    fn unreported(&self, step: &mut Step, notes: &mut Value, settings: &Settings) -> Vec<Step> {
        unreported::steps(step, notes, settings)
    }

    fn status(&self, live: &mut Live, settings: &Settings) {
        status::correct(live, settings);
    }

    /// A compaction in mid-turn is only known at the next tool call, so those carry context too.
    fn takes_context(&self, step: &Step) -> bool {
        step.actions.iter().any(|action| match action {
            Action::SessionStart | Action::Prompt { .. } | Action::After(..) => true,
            Action::Before(call) => !tools::is_inline_command(call),
            _ => false,
        })
    }

    fn diffs(
        &self,
        session: &SessionId,
        edits: &[Event<'_>],
        settings: &Settings,
    ) -> Vec<Option<String>> {
        transcript::diffs(session, edits, settings)
    }

    fn is_scratch(&self, file: &Path, settings: &Settings) -> bool {
        scratch::holds(file, settings)
    }

    fn skill_alias(&self, skill: &InstalledSkill) -> Option<String> {
        skills::alias(skill)
    }

    fn skill_named(&self, name: &str, dir: &Path, settings: &Settings) -> Option<InstalledSkill> {
        skills::named(name, dir, settings)
    }

    fn skills(&self, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
        skills::installed(dir, settings)
    }

    fn obstacles(&self, dir: &Path, settings: &Settings) -> Vec<Obstacle> {
        obstacles::all(dir, settings)
    }

    fn start_hooks(&self, dir: &Path, settings: &Settings) -> Vec<String> {
        obstacles::start_hooks(dir, settings)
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

/// What those files hold. One that is missing or does not parse holds nothing.
fn settings_layers(root: &Path, settings: &Settings) -> [Value; 3] {
    settings_files(root, settings).map(|file| read_json(&file).unwrap_or_default())
}

/// A setting from the last layer that has it.
fn setting<'l>(layers: &'l [Value; 3], get: impl Fn(&'l Value) -> &'l Value) -> &'l Value {
    layers.iter().map(get).rfind(|value| !value.is_null()).unwrap_or(&Value::Null)
}
