//! Codex CLI.

mod daemon;
mod follow;
mod install;
mod payload;
mod skills;
mod status;
#[cfg(test)]
mod tests;
mod title;
mod transcript;
mod trust;

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::include_dir;
use serde_json::Value;

use super::adapter::Adapter;
use super::shared::config::unusable;
use super::shared::install::MARKETPLACE;
use super::shared::obstacles::Obstacle;
use super::shared::profile::Profile;
use super::shared::protocol;
use super::shared::skills::InstalledSkill;
use crate::action::{Action, Reply, Step};
use crate::event::{Event, SessionId};
use crate::handwritten::{read_typed, toml_problem};
use crate::host::Host;
use crate::project::resolve;
use crate::settings::Settings;
use crate::status::Signal;
use crate::store::live::Live;

pub const HOST: Host = Host::new("codex");

static PROFILE: Profile = Profile {
    host: HOST,
    title: "Codex",
    full_title: "Codex CLI",
    tried_versions: &["0.177.4"],
    session_variable: Some("CODEX_SESSION_ID"),
    patch_tools: &["apply_patch"],
    patch_commands: &["apply_patch"],
    offers_namesakes: true,
    transcripts: &[&transcript::FORMAT],
    busy_in_home: &[".codex"],
    transcript_variables: &["CODEX_HOME"],
    plugin: include_dir!("$CARGO_MANIFEST_DIR/integrations/codex"),
    marketplace_file: Some(".agents/plugins/marketplace.json"),
    needs_trust: true,
    subagents_inherit: true,
    ..Profile::DEFAULT
};

pub struct Codex;

impl Adapter for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn parse(&self, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
        payload::parse(payload, settings)
    }

    fn reply(&self, reply: &Reply, payload: &[u8]) -> String {
        protocol::reply(reply, payload)
    }

    fn unreported(&self, step: &mut Step, notes: &mut Value, settings: &Settings) -> Vec<Step> {
        follow::unreported(step, notes, settings)
    }

    fn client(&self, step: &Step, known: Option<u32>, settings: &Settings) -> Option<u32> {
        daemon::client(step, known, settings)
    }

    fn status(&self, live: &mut Live, settings: &Settings) {
        status::correct(live, settings);
    }

    /// Every hook does, but for a request for permission and the end of a turn or a session.
    fn takes_context(&self, step: &Step) -> bool {
        let ends = |it: &Action| {
            matches!(it, Action::TurnEnd(_) | Action::AgentStop(_) | Action::SessionEnd)
        };
        let asks = matches!(step.actions[..], [Action::Signal(Signal::Waiting(..))]);
        !asks && !step.actions.iter().any(ends)
    }

    fn diffs(
        &self,
        session: &SessionId,
        edits: &[Event<'_>],
        settings: &Settings,
    ) -> Vec<Option<String>> {
        transcript::diffs::find(session, edits, settings)
    }

    /// The notes that it keeps for itself.
    fn is_scratch(&self, file: &Path, settings: &Settings) -> bool {
        file.iter().any(|part| part == "memories")
            && file.starts_with(resolve(&home(settings)).join("memories"))
    }

    fn skills(&self, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
        skills::installed(dir, settings)
    }

    fn obstacles(&self, dir: &Path, settings: &Settings) -> Vec<Obstacle> {
        skills::obstacles(dir, settings)
    }

    fn start_hooks(&self, dir: &Path, settings: &Settings) -> Vec<String> {
        skills::start_hooks(dir, settings)
    }

    fn registration_files(&self, root: &Path, settings: &Settings) -> Vec<PathBuf> {
        let home = home(settings);
        let cache = home.join("plugins/cache").join(MARKETPLACE);
        vec![home.join("config.toml"), cache, root.join(".codex/config.toml")]
    }

    #[cfg(test)]
    fn samples(&self) -> super::shared::samples::Samples {
        tests::SAMPLES
    }
}

/// Its configuration folder.
fn home(settings: &Settings) -> PathBuf {
    settings.path_var("CODEX_HOME").unwrap_or_else(|| settings.home.join(".codex"))
}

/// The user's `config.toml`, in the form of JSON; empty if there is none.
fn config(settings: &Settings) -> Result<Value> {
    let file = home(settings).join("config.toml");
    let text = read_typed(&file).map_err(|error| unusable(&file, error))?.unwrap_or_default();
    let table = text.parse::<toml::Table>();
    Ok(serde_json::to_value(table.map_err(|error| unusable(&file, toml_problem(&text, &error)))?)?)
}
