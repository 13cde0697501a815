//! Pi.

mod conversation;
mod install;
mod obstacles;
mod payload;
mod rows;
mod skills;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::include_dir;

use super::adapter::Adapter;
use super::shared::obstacles::Obstacle;
use super::shared::profile::Profile;
use super::shared::protocol;
use super::shared::skills::InstalledSkill;
use crate::action::{Reply, Step};
use crate::event::{Event, SessionId};
use crate::host::Host;
use crate::settings::{Settings, expand_tilde};

const HOST: Host = Host::new("pi");
const HOME_VARIABLE: &str = "PI_CODING_AGENT_DIR";
const SESSIONS_VARIABLE: &str = "PI_CODING_AGENT_SESSION_DIR";

static PROFILE: Profile = Profile {
    host: HOST,
    title: "Pi",
    full_title: "Pi",
    tried_versions: &["1.11.0"],
    payload_keys: protocol::PLUGIN_KEYS,
    session_variable: Some("PI_SESSION_ID"),
    reports_every_end: true,
    search_tools: &["grep"],
    // Any tool of an extension may write files, as an MCP tool may.
    mcp_tool_name: |tool| Some((Profile::DEFAULT.mcp_tool_name)(tool).unwrap_or(tool)),
    transcripts: &[&transcript::FORMAT],
    busy_in_home: &[".pi/agent/sessions"],
    packages: &["@earendil-works/pi-coding-agent"],
    config_variables: &["PI_"],
    transcript_variables: &[SESSIONS_VARIABLE, HOME_VARIABLE],
    plugin: include_dir!("$CARGO_MANIFEST_DIR/integrations/pi"),
    ..Profile::DEFAULT
};

pub struct Pi;

impl Adapter for Pi {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn parse(&self, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
        payload::parse(payload, settings)
    }

    /// The step with no actions comes just before a request to the model.
    fn takes_context(&self, step: &Step) -> bool {
        step.actions.is_empty()
    }

    fn reply(&self, reply: &Reply, _payload: &[u8]) -> String {
        protocol::plugin_reply(reply)
    }

    fn diffs(
        &self,
        session: &SessionId,
        edits: &[Event<'_>],
        settings: &Settings,
    ) -> Vec<Option<String>> {
        transcript::diffs(session, edits, settings)
    }

    fn is_scratch(&self, _: &Path, _: &Settings) -> bool {
        false
    }

    fn skills(&self, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
        skills::installed(dir, settings)
    }

    fn obstacles(&self, dir: &Path, settings: &Settings) -> Vec<Obstacle> {
        obstacles::all(dir, settings)
    }

    /// Its settings can turn an extension off.
    fn registration_files(&self, _: &Path, settings: &Settings) -> Vec<PathBuf> {
        vec![install::loader_file(settings), home(settings).join("settings.json")]
    }

    #[cfg(test)]
    fn samples(&self) -> super::shared::samples::Samples {
        tests::SAMPLES
    }
}

/// Its configuration folder.
fn home(settings: &Settings) -> PathBuf {
    let moved = settings.path_var(HOME_VARIABLE).map(|dir| expand_tilde(&dir, &settings.home));
    moved.unwrap_or_else(|| settings.home.join(".pi/agent"))
}
