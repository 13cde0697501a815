//! opencode.

pub mod install;
pub mod payload;
pub mod run;
pub mod tools;
pub mod tui_config;

use std::path::{Path, PathBuf};

use serde_json::json;

use super::skills::{InstalledSkill, declared_name, nested, project_folders};
use crate::action::Reply;
use crate::project::resolve;
use crate::settings::Settings;

/// Its configuration folder.
pub fn home(settings: &Settings) -> PathBuf {
    settings.config_home().join("opencode")
}

/// Where our server plugin goes.
pub fn plugin_file(settings: &Settings) -> PathBuf {
    home(settings).join("plugins/skill-audit.ts")
}

/// Whether our server plugin is in place.
pub fn is_installed(settings: &Settings) -> bool {
    install::is_registered(settings)
}

/// The reply as our plugin reads it.
pub fn reply(reply: &Reply) -> String {
    let Reply { deny, notice, context, answer } = reply;
    json!({"deny": deny, "notice": notice, "context": context, "answer": answer}).to_string()
}

/// The plans of its plan agent.
pub fn is_scratch(file: &Path, settings: &Settings) -> bool {
    file.parent().filter(|dir| dir.ends_with("plans")).is_some_and(|dir| {
        (dir.ends_with(".opencode/plans")
            || dir == resolve(&settings.data_home().join("opencode/plans")))
            && file.extension().is_some_and(|extension| extension == "md")
    })
}

pub fn installed_skills(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let shared = [".claude/skills", ".agents/skills"];
    let mut roots = project_folders(dir, &[".opencode/skills", ".opencode/skill"]);
    roots.extend(project_folders(dir, &shared));
    roots.extend(["skills", "skill"].map(|folder| home(settings).join(folder)));
    roots.extend(shared.map(|folder| settings.home.join(folder)));
    let files = roots.iter().flat_map(|root| nested(root));
    files.map(|file| InstalledSkill { name: declared_name(&file), file }).collect()
}
