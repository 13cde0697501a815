//! What a host makes of the skills on this disk: which it offers to its model, and why not others.

use std::path::Path;

use super::shared::obstacles::{Cause, Obstacle};
use super::shared::skills::{InstalledSkill, SkillText};
use super::{adapter, profile};
use crate::host::Host;
use crate::project::resolve;
use crate::settings::Settings;

#[derive(Default)]
pub struct Offered {
    /// The skills that a session can use, without those that are built into the host.
    pub skills: Vec<InstalledSkill>,
    /// These are also about skills that the host finds and does not load.
    pub obstacles: Vec<Obstacle>,
    /// The commands and scripts of its SessionStart hooks.
    pub start_hooks: Vec<String>,
}

impl Offered {
    /// For a session in `dir`.
    pub fn by(host: Host, dir: &Path, settings: &Settings) -> Offered {
        let Some(adapter) = adapter(host) else { return Offered::default() };
        let mut obstacles = adapter.obstacles(dir, settings);
        let mut skills: Vec<InstalledSkill> = Vec::new();
        for skill in adapter.skills(dir, settings) {
            let has_name = |it: &&InstalledSkill| it.name == skill.name;
            match skills.iter().find(has_name).filter(|_| !profile(host).offers_namesakes) {
                _ if skill.file.as_os_str().is_empty() => {}
                None => skills.push(skill),
                // People link or copy a skill into the folder of each host. That hides nothing.
                Some(first) if is_same_text(&first.file, &skill.file) => {}
                Some(first) => {
                    let other = first.file.display();
                    let text = if profile(host).picks_any_namesake {
                        format!("{other} has the same name, and either may be the one that is used")
                    } else {
                        format!("it is hidden by {other}, which has the same name")
                    };
                    obstacles.retain(|it| it.skill != skill);
                    obstacles.push(Obstacle::new(skill, Cause::Hidden, text));
                }
            }
        }
        Offered { skills, obstacles, start_hooks: adapter.start_hooks(dir, settings) }
    }
}

fn is_same_text(a: &Path, b: &Path) -> bool {
    let version = |file| SkillText::of(file).map(|text| text.version);
    resolve(a) == resolve(b) || version(a) == version(b)
}

/// What the log keeps of the skill that a call loads.
#[derive(Clone, Default)]
pub struct Loaded {
    /// If it has two names: the host's own, and then the other.
    pub names: Option<[String; 2]>,
    pub text: Option<SkillText>,
}

impl Loaded {
    /// `name` may be either name. Unless the call `is_live`, the text is left out: it may have
    /// changed since.
    pub fn by(host: Host, name: &str, dir: &Path, is_live: bool, settings: &Settings) -> Loaded {
        let Some(adapter) = adapter(host) else { return Loaded::default() };
        let only_one = || {
            let mut named = adapter.skills(dir, settings).into_iter().filter(|it| it.name == name);
            let first = named.next()?;
            let is_in_doubt = (profile(host).offers_namesakes || profile(host).picks_any_namesake)
                && named.any(|other| !is_same_text(&first.file, &other.file));
            (!is_in_doubt).then_some(first)
        };
        let skill = adapter.skill_named(name, dir, settings).or_else(|| is_live.then(only_one)?);
        let Some(skill) = skill else { return Loaded::default() };
        let text = is_live.then(|| SkillText::of(&skill.file)).flatten();
        Loaded { names: adapter.skill_alias(&skill).map(|alias| [skill.name, alias]), text }
    }
}
