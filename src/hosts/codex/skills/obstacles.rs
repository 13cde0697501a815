//! What keeps Codex's model from choosing a skill, and the hooks that load one without it.

use std::path::Path;

use ignore::WalkBuilder;

use super::{files, is_off, name_of, plugins, unloadable};
use crate::hosts::codex::{config, home};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::dialect::Dialect;
use crate::hosts::shared::listing::Listing;
use crate::hosts::shared::obstacles::{Cause, Obstacle};
use crate::hosts::shared::skills::{InstalledSkill, read};
use crate::hosts::shared::{lines, start_hooks};
use crate::project::{Project, resolve};
use crate::settings::Settings;

const DIALECT: Dialect = Dialect {
    quotes: |value| value.contains(": ") || value.starts_with(['[', '{', '@', '`']),
    takes_tabs: false,
    takes_repeated_keys: false,
};
/// How many of the latest rollouts are searched for one of this directory.
const MOST_ROLLOUTS: usize = 100;

pub fn obstacles(dir: &Path, settings: &Settings) -> Vec<Obstacle> {
    let (config, listing) = (config(settings).unwrap_or_default(), listing(dir, settings));
    let why = |skill: &InstalledSkill| {
        let invalid = || Some((Cause::Rejected, DIALECT.problem(&read(&skill.file)?)?));
        if is_off(skill, &config) {
            Some((Cause::Off, "[[skills.config]] in config.toml turns it off".into()))
        } else if let Some(why) = invalid().or_else(|| unloadable(&skill.file)) {
            Some((why.0, format!("{}, so it is not loaded", why.1)))
        } else if is_user_only(&skill.file) {
            let why = "agents/openai.yaml has allow_implicit_invocation: false";
            Some((Cause::UserOnly, format!("{why}, so it can only be typed")))
        } else {
            let shortened = listing.as_ref()?.shortened(skill, &["(file: "])?;
            let limits =
                "features.omit_skill_descriptions and skills.max_context_tokens decide that";
            Some((Cause::DescriptionCut, format!("{shortened}; {limits}")))
        }
    };
    let named = |file: std::path::PathBuf| InstalledSkill { name: name_of(&file), file };
    let on = files(dir, &config, settings).into_iter().map(named).filter_map(|skill| {
        let (cause, text) = why(&skill)?;
        Some(Obstacle::new(skill, cause, text))
    });
    let off = plugins::roots(&config, false, settings).flat_map(|root| plugins::skill_files(&root));
    let off = off.map(|file| Obstacle::new(named(file), Cause::Off, "its plugin is not enabled"));
    on.chain(off).collect()
}

fn is_user_only(file: &Path) -> bool {
    let policy = read(&file.with_file_name("agents").join("openai.yaml")).unwrap_or_default();
    let forbids =
        |line: &str| line.split_whitespace().take(2).eq(["allow_implicit_invocation:", "false"]);
    policy.lines().any(forbids)
}

/// The list of skills in the latest session that started in `dir`.
fn listing(dir: &Path, settings: &Settings) -> Option<Listing> {
    // Folders and files are named for their dates.
    let mut walk = WalkBuilder::new(home(settings).join("sessions"));
    walk.standard_filters(false).sort_by_file_name(|a, b| b.cmp(a));
    let cwd = format!("\"cwd\":{}", serde_json::json!(resolve(dir).to_string_lossy()));
    let files = walk.build().flatten().map(ignore::DirEntry::into_path).take(MOST_ROLLOUTS);
    let here = files.filter(|file| lines::head(file).is_ok_and(|head| head.contains(&cwd)));
    Listing::first_in(here, "<skills_instructions>", |row| {
        let mut parts = row["payload"]["content"].as_array()?.iter();
        parts.find_map(|part| part["text"].as_str()?.strip_prefix("<skills_instructions>"))
    })
}

pub fn start_hooks(dir: &Path, settings: &Settings) -> Vec<String> {
    let (root, config) = (Project::of(dir).root, config(settings).unwrap_or_default());
    let own = [home(settings), root.join(".codex")].map(|it| (it.join("hooks.json"), root.clone()));
    let plugins = plugins::roots(&config, true, settings);
    let files = own.into_iter().chain(plugins.map(|it| (it.join("hooks/hooks.json"), it)));
    let hooks = files.filter_map(|(file, folder)| Some((read_json(&file).ok()?, folder)));
    let hooks = hooks.chain([(config.clone(), root.clone())]);
    hooks.flat_map(|(hooks, folder)| start_hooks::texts(&hooks, &folder, settings)).collect()
}
