//! GitHub Copilot CLI.

mod follow;
mod install;
mod payload;
mod prompt;
mod running;
mod shell;
mod skills;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::include_dir;
use serde_json::{Value, json};

use super::adapter::Adapter;
use super::shared::obstacles::Obstacle;
use super::shared::profile::Profile;
use super::shared::skills::InstalledSkill;
use crate::action::{Action, Reply, Step};
use crate::event::{Event, SessionId};
use crate::host::Host;
use crate::project::resolve;
use crate::settings::Settings;
use crate::store::live::Live;

const HOST: Host = Host::new("copilot");
const HOME_VARIABLE: &str = "COPILOT_HOME";

static PROFILE: Profile = Profile {
    host: HOST,
    title: "Copilot CLI",
    full_title: "GitHub Copilot CLI",
    tried_versions: &["1.0.102"],
    session_variable: Some("COPILOT_AGENT_SESSION_ID"),
    reports_every_end: true,
    search_tools: &["grep", "rg"],
    patch_tools: &["apply_patch"],
    // The name is `SERVER-TOOL`. No tool that is built in has a hyphen.
    mcp_tool_name: |tool| {
        tool.strip_prefix("github-mcp-server-").or_else(|| Some(tool.split_once('-')?.1))
    },
    how_to_invoke: "Load {skill} with the skill tool",
    transcripts: &[&transcript::FORMAT],
    busy_in_home: &[".copilot"],
    packages: &["@github/copilot"],
    config_variables: &[HOME_VARIABLE],
    transcript_variables: &[HOME_VARIABLE],
    plugin: include_dir!("$CARGO_MANIFEST_DIR/integrations/copilot"),
    ..Profile::DEFAULT
};

pub struct Copilot;

impl Adapter for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn parse(&self, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
        payload::parse(payload, settings)
    }

    fn has_sent(&self, payload: &[u8], settings: &Settings) -> bool {
        payload::is_ours(payload, settings)
    }

    fn reply(&self, reply: &Reply, _payload: &[u8]) -> String {
        let mut answer = json!({});
        if let Some(reason) = &reply.deny {
            answer = json!({"permissionDecision": "deny", "permissionDecisionReason": reason});
        } else if let Some(reason) = &reply.send_back {
            answer = json!({"decision": "block", "reason": reason});
        } else if let Some(text) = &reply.answer {
            // It is shown as Markdown.
            answer = json!({"handled": true, "responseContent": format!("````\n{text}\n````")});
        } else if let Some(context) = &reply.context {
            answer["additionalContext"] = json!(context);
        }
        answer.to_string()
    }

    fn unreported(&self, step: &mut Step, notes: &mut Value, settings: &Settings) -> Vec<Step> {
        follow::unreported(step, notes, settings)
    }

    fn status(&self, live: &mut Live, settings: &Settings) {
        transcript::recent::correct_status(live, settings);
    }

    fn takes_context(&self, step: &Step) -> bool {
        step.actions.iter().any(|action| match action {
            Action::Prompt { .. } | Action::Before(_) => true,
            Action::After(_, outcome) => outcome.is_ok(),
            _ => false,
        })
    }

    fn diffs(
        &self,
        session: &SessionId,
        edits: &[Event<'_>],
        settings: &Settings,
    ) -> Vec<Option<String>> {
        transcript::diffs::find(&transcript::file(session, settings), edits)
    }

    /// Each session has a folder for its plan and other files.
    fn is_scratch(&self, file: &Path, settings: &Settings) -> bool {
        file.iter().any(|part| part == transcript::FOLDER)
            && file.starts_with(resolve(&home(settings)).join(transcript::FOLDER))
    }

    fn skills(&self, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
        skills::installed(dir, settings)
    }

    fn obstacles(&self, dir: &Path, settings: &Settings) -> Vec<Obstacle> {
        skills::obstacles(dir, settings)
    }

    fn registration_files(&self, root: &Path, settings: &Settings) -> Vec<PathBuf> {
        let own = [install::HOOKS, "config.json"].map(|file| home(settings).join(file));
        own.into_iter().chain(settings_files(root, settings)).collect()
    }

    #[cfg(test)]
    fn samples(&self) -> super::shared::samples::Samples {
        tests::SAMPLES
    }
}

/// Its configuration folder.
fn home(settings: &Settings) -> PathBuf {
    settings.path_var(HOME_VARIABLE).unwrap_or_else(|| settings.home.join(".copilot"))
}

fn user_settings(settings: &Settings) -> PathBuf {
    home(settings).join("settings.json")
}

/// The user's settings, then those of the project at `root` that override them.
fn settings_files(root: &Path, settings: &Settings) -> [PathBuf; 3] {
    let project = root.join(".github/copilot");
    [user_settings(settings), project.join("settings.json"), project.join("settings.local.json")]
}
