//! The trait that each host implements.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::shared::install::Installer;
use super::shared::obstacles::Obstacle;
use super::shared::profile::Profile;
use super::shared::skills::InstalledSkill;
use crate::action::{Action, Call, Reply, Step};
use crate::event::{Event, SessionId};
use crate::settings::Settings;
use crate::store::live::Live;

/// Translates between one host and the rest of the program.
pub trait Adapter: Installer {
    fn profile(&self) -> &'static Profile;

    /// Reads one hook payload. Returns `None` for an event that we ignore.
    fn parse(&self, payload: &[u8], settings: &Settings) -> Result<Option<Step>>;

    /// Whether this host sent a payload that came to another host's hook.
    fn has_sent(&self, _payload: &[u8], _settings: &Settings) -> bool {
        false
    }

    /// For a payload that [`parse`](Self::parse) ignores: a call that is about to run before the
    /// host says in which session, and its directory. Only the guard judges it.
    fn call_without_session(&self, _payload: &[u8]) -> Option<(Call, PathBuf)> {
        None
    }

    /// The text that the hook prints to make the host obey `reply` to this payload.
    fn reply(&self, reply: &Reply, payload: &[u8]) -> String;

    /// The steps that came before `step` with no hook to tell of them, read from the host's own
    /// files. It may also correct `step`. `notes` is kept for it from one hook to the next.
    ///
    /// This runs in every hook, under the session's lock, so it must be quick when there is no news.
    fn unreported(&self, _step: &mut Step, _notes: &mut Value, _settings: &Settings) -> Vec<Step> {
        Vec::new()
    }

    /// Whether the host has yet to write what [`unreported`](Self::unreported) needs for this step.
    /// The hook waits while this holds, so it must turn false within a second or two.
    fn is_behind(&self, _step: &Step, _notes: &Value, _settings: &Settings) -> bool {
        false
    }

    /// For a step that a daemon ran: the process in whose terminal the user sees the session, if
    /// that is certain. `known` is the last answer.
    fn client(&self, _step: &Step, _known: Option<u32>, _settings: &Settings) -> Option<u32> {
        None
    }

    /// Corrects `live.status` where the host's own files tell what no hook has, and lists those
    /// files in `live.host_files`.
    fn status(&self, _live: &mut Live, _settings: &Settings) {}

    /// Whether the host passes the `context` of a reply to this step on to the model.
    fn takes_context(&self, step: &Step) -> bool {
        step.actions
            .iter()
            .any(|action| matches!(action, Action::SessionStart | Action::Prompt { .. }))
    }

    /// The unified diff of each edit, from its first `@@` line on, as the host's own record of the
    /// session has it. `None` for one that cannot be found there.
    fn diffs(
        &self,
        _session: &SessionId,
        edits: &[Event<'_>],
        _settings: &Settings,
    ) -> Vec<Option<String>> {
        vec![None; edits.len()]
    }

    /// Whether a file is one of the host's own plan, memory or scratch files.
    fn is_scratch(&self, file: &Path, settings: &Settings) -> bool;

    /// The skills that a session in `dir` can use. If two share a name, the first one counts.
    fn skills(&self, dir: &Path, settings: &Settings) -> Vec<InstalledSkill>;

    /// Each skill in the host's folders that its model is not offered, or not with its whole
    /// description. That includes those that [`skills`](Self::skills) leaves out.
    fn obstacles(&self, _dir: &Path, _: &Settings) -> Vec<Obstacle> {
        Vec::new()
    }

    /// The commands and scripts that hooks run at the start of a session in `dir`. A skill whose
    /// file they name is in the context without being invoked.
    fn start_hooks(&self, _dir: &Path, _: &Settings) -> Vec<String> {
        Vec::new()
    }

    /// The installed skill that a call of `name` loads, on a host where a skill can have two names.
    fn skill_named(&self, _name: &str, _dir: &Path, _: &Settings) -> Option<InstalledSkill> {
        None
    }

    /// The second name of a skill, if it has one.
    fn skill_alias(&self, _skill: &InstalledSkill) -> Option<String> {
        None
    }

    /// The files and folders that decide whether the host calls our hook in the project at
    /// `root`. The guard refuses to let an agent change them.
    fn registration_files(&self, root: &Path, settings: &Settings) -> Vec<PathBuf>;

    /// Inputs for the contract tests.
    #[cfg(test)]
    fn samples(&self) -> super::shared::samples::Samples;
}
