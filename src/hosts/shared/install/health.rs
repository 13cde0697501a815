//! Whether a host is set up to call this binary, and what to do if it is not.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::bundle::{Bundle, LAUNCH, PLUGIN, quoted};
use super::{Setup, binary, program};
use crate::error::Hinted;
use crate::hosts::shared::config::{hook_commands, read_json};
use crate::project::resolve;

/// Something that is wrong, and the command or step that fixes it.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Problem { cause: cause.into(), fix: fix.into() }
    }

    /// An error with its hint, or else with `fix`.
    pub fn of(error: &anyhow::Error, fix: &str) -> Self {
        let hint = error.downcast_ref().map_or(fix, |Hinted { hint, .. }| hint);
        Problem::new(format!("{error:#}"), hint)
    }

    pub fn duplicate_logger(logger: &str, fix: String) -> Self {
        Problem::new(format!("{logger} writes the same logs, which doubles every event"), fix)
    }

    /// For a plugin file that is a logger too.
    pub fn duplicate_file(file: &Path) -> Self {
        let file = file.to_string_lossy();
        Problem::duplicate_logger(&file, format!("rm {}", quoted(&file)))
    }

    /// The hooks in a settings or hooks file that run a logger of our name.
    pub fn duplicate_hook(file: &Path) -> Option<Self> {
        let events = read_json(file).ok()?["hooks"].take();
        let command = events.as_object()?.values().flat_map(hook_commands).find(|command| {
            // A hook that only opens our pane logs nothing.
            command.contains("skill-audit")
                && (command.contains("log") || command.contains(" hook"))
        })?;
        let fix = format!("remove that hook from {}", file.display());
        Some(Problem::duplicate_logger(&format!("the hook `{command}`"), fix))
    }
}

impl Setup<'_> {
    /// The command that installs here.
    pub fn install_command(&self) -> String {
        let project = if self.project.is_some() { " --project" } else { "" };
        format!("skill-audit install {}{project}", self.name())
    }

    pub fn needs_install(&self, cause: impl Into<String>) -> Problem {
        Problem::new(cause, self.install_command())
    }

    /// Whether the host has our plugin, from `install`, turned on.
    pub fn is_registered(&self) -> Result<bool> {
        self.installer.is_registered(self)
    }

    /// Whether the host has our plugin from the repository's marketplace, which runs the
    /// `skill-audit` on `PATH`.
    pub fn has_repository_plugin(&self) -> bool {
        let folders = self.installer.same_name_folders(self);
        let hooks = |dir: &PathBuf| std::fs::read_to_string(dir.join("hooks/hooks.json"));
        folders.iter().flat_map(hooks).any(|hooks| hooks.contains(LAUNCH))
    }

    /// What is wrong with the binary that a registered plugin runs, or with the plugin's files.
    pub fn binary_problem(&self) -> Result<Option<Problem>> {
        let (for_hooks, running) = (binary(self.settings)?, binary::running()?);
        let is_ours = |path: &Path| resolve(path) == running || path == Path::new(&for_hooks);
        let fixed_by_install = |cause: String| {
            // The `skill-audit` on PATH may be the very binary that the hooks wrongly run.
            let on_path = program::find("skill-audit", self.settings).is_some_and(|p| is_ours(&p));
            let name =
                if on_path { "skill-audit".into() } else { quoted(&running.to_string_lossy()) };
            Ok(Some(Problem::new(cause, self.install_command().replacen("skill-audit", &name, 1))))
        };
        if !self.is_registered()? {
            return match program::find("skill-audit", self.settings) {
                Some(found) if is_ours(&found) => Ok(None),
                _ => fixed_by_install("its plugin looks on PATH, where this binary is not".into()),
            };
        }
        let Some(receipt) = self.receipt() else {
            return fixed_by_install(format!("its plugin is gone from {}", self.dir().display()));
        };
        let theirs = receipt.binary.clone();
        if !Path::new(&theirs).is_file() {
            return fixed_by_install(format!("its hooks run {theirs}, which is gone"));
        }
        if !is_ours(Path::new(&theirs)) {
            return fixed_by_install(format!("its hooks run {theirs}, not this binary"));
        }
        if theirs == for_hooks && binary::is_copy_due(self.settings)? {
            return fixed_by_install(format!("its hooks run {theirs}, a copy of another binary"));
        }
        let bundle = Bundle::new(self, receipt);
        let copied = self.installer.running_copies(self).iter().any(|copy| bundle.matches(copy));
        if !copied || !bundle.matches(&self.dir().join(PLUGIN)) {
            return fixed_by_install("its plugin is not the one of this version".into());
        }
        Ok(None)
    }
}

/// Whether a plugin has our name but does not come from `install`.
pub fn has_our_name(id: &str) -> bool {
    id.strip_prefix("skill-audit@").is_some_and(|market| !market.starts_with(super::MARKETPLACE))
}
