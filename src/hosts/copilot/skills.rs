//! The skills that Copilot finds.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{home, user_settings};
use crate::hosts::shared::config::read_jsonc;
use crate::hosts::shared::front_matter::{split_front_matter, text_in};
use crate::hosts::shared::json::strings;
use crate::hosts::shared::obstacles::{Cause, Obstacle};
use crate::hosts::shared::skills::{
    FILE_NAME, InstalledSkill, declared_name, files_under, nested, project_folders, read,
};
use crate::settings::Settings;

const LONGEST_DESCRIPTION: usize = 1024;

pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let mut skills = found(dir, settings);
    skills.retain(|(_, obstacle)| matches!(obstacle, None | Some((Cause::UserOnly, _))));
    skills.into_iter().map(|(skill, _)| skill).collect()
}

pub fn obstacles(dir: &Path, settings: &Settings) -> Vec<Obstacle> {
    let skills = found(dir, settings).into_iter();
    skills
        .filter_map(|(skill, it)| it.map(|(cause, why)| Obstacle::new(skill, cause, why)))
        .collect()
}

type Reason = (Cause, &'static str);

/// Each skill, with what keeps the model from choosing it. Of two with one name, Copilot takes the
/// first in this order.
fn found(dir: &Path, settings: &Settings) -> Vec<(InstalledSkill, Option<Reason>)> {
    let config = read_jsonc(&user_settings(settings)).unwrap_or_default();
    let listed = |key: &str| strings(&config[key]);
    let mut folders = project_folders(dir, &[".github/skills", ".agents/skills", ".claude/skills"]);
    folders.extend([home(settings).join("skills"), settings.home.join(".agents/skills")]);
    folders.extend(plugins(&config, settings).map(|plugin| plugin.join("skills")));
    folders.extend(listed("skillDirectories").map(PathBuf::from));
    let files = folders.iter().flat_map(|folder| nested(folder));
    let skills = files.map(|file| InstalledSkill { name: declared_name(&file), file });

    let commands = project_folders(dir, &[".claude/commands"]);
    let commands = commands.iter().flat_map(|folder| files_under(folder, 1)).filter_map(|file| {
        let name = file.file_name()?.to_str()?.strip_suffix(".md")?.to_owned();
        Some(InstalledSkill { name, file })
    });
    let judged = |skill: InstalledSkill| {
        let is_off = listed("disabledSkills").any(|off| off == skill.name);
        let off = is_off.then_some((Cause::Off, "disabledSkills in the settings lists it"));
        let reason = off.or_else(|| in_front_matter(&skill.file));
        (skill, reason)
    };
    skills.chain(commands).filter(|skill| skill.name != "skill-audit").map(judged).collect()
}

fn in_front_matter(file: &Path) -> Option<Reason> {
    let text = read(file)?;
    let is_long = |description: String| description.chars().count() > LONGEST_DESCRIPTION;
    if file.ends_with(FILE_NAME) && split_front_matter(&text).is_none() {
        Some((Cause::Rejected, "it has no front matter, so it is not loaded"))
    } else if text_in(&text, "description").is_some_and(is_long) {
        Some((Cause::Rejected, "its description has over 1,024 characters, so it is not loaded"))
    } else if text_in(&text, "disable-model-invocation").is_some_and(|value| value == "true") {
        Some((Cause::UserOnly, "it has disable-model-invocation, so the model is not told of it"))
    } else {
        None
    }
}

/// The folders of the enabled plugins. One from a marketplace on this machine is used in place.
fn plugins(config: &Value, settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let enabled = config["enabledPlugins"].as_object().into_iter().flatten();
    let enabled = enabled.filter(|(_, on)| **on == true).filter_map(|(id, _)| id.split_once('@'));
    enabled.map(|(name, market)| {
        let local = config["extraKnownMarketplaces"][market]["source"]["path"].as_str();
        let in_place = local.map(Path::new).and_then(|market| {
            let mut lists = [".github/plugin", ".claude-plugin"].into_iter();
            let list = |dir| read_jsonc(&market.join(dir).join("marketplace.json")).ok();
            let plugins = lists.find_map(|dir| list(dir)?["plugins"].as_array().cloned())?;
            Some(market.join(plugins.iter().find(|it| it["name"] == name)?["source"].as_str()?))
        });
        in_place.unwrap_or_else(|| home(settings).join("installed-plugins").join(market).join(name))
    })
}
