//! What keeps opencode's model from choosing a skill.

use std::path::Path;

use serde_json::Value;

use super::{config, skills, transcript};
use crate::globs::Globs;
use crate::hosts::shared::dialect::Dialect;
use crate::hosts::shared::front_matter::{name_in, text_in};
use crate::hosts::shared::obstacles::{Cause, Obstacle};
use crate::hosts::shared::skills::{InstalledSkill, declared_name, read};
use crate::settings::Settings;

const DIALECT: Dialect =
    Dialect { quotes: |value| value.contains(':'), takes_tabs: true, takes_repeated_keys: false };

const USER_ONLY: &str = "disable-model-invocation";

pub fn all(dir: &Path, settings: &Settings) -> Vec<Obstacle> {
    let configs = config::parsed(dir, settings);
    let is_version_2 = transcript::was_used_by_version_2(settings);
    let obstacle = |file: std::path::PathBuf| {
        let (text, name) = (read(&file)?, declared_name(&file));
        let (cause, why) = if let Some(problem) = DIALECT.problem(&text) {
            (Cause::Rejected, format!("{problem}, so it is not loaded"))
        } else if !is_version_2 && name_in(&text).is_none() {
            (Cause::Rejected, "its front matter has no name, so it is not loaded".into())
        } else if is_denied(&name, &configs) {
            (Cause::Off, "permission.skill in the configuration denies it".into())
        } else if is_version_2 && text_in(&text, USER_ONLY).is_some_and(|it| it == "true") {
            (Cause::UserOnly, format!("it has {USER_ONLY}, so only you can invoke it"))
        } else if text_in(&text, "description").is_none() {
            (Cause::NoDescription, "it has no description, so the model is not told of it".into())
        } else {
            return None;
        };
        Some(Obstacle::new(InstalledSkill { name, file }, cause, why))
    };
    skills::files(dir, settings).into_iter().filter_map(obstacle).collect()
}

/// The permission is one word for all skills, or a word for each pattern. The last that fits counts.
fn is_denied(name: &str, configs: &[Value]) -> bool {
    let fits = |pattern: &str| Globs::new([pattern]).is_ok_and(|globs| globs.cover(name));
    let latest = configs.iter().rev().find_map(|config| match &config["permission"]["skill"] {
        Value::Object(words) => words.iter().rfind(|(it, _)| fits(it))?.1.as_str(),
        word => word.as_str(),
    });
    latest == Some("deny")
}
