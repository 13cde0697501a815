//! What keeps Claude Code's model from choosing a skill, and the hooks that load one without it.

use std::cmp::Reverse;
use std::path::Path;

use super::plugins::Plugin;
use super::{home, setting, settings_layers, skills};
use crate::hosts::shared::dialect::{Dialect, unindented_quote};
use crate::hosts::shared::front_matter::text_in;
use crate::hosts::shared::listing::Listing;
use crate::hosts::shared::obstacles::{Cause, Obstacle};
use crate::hosts::shared::skills::{InstalledSkill, read};
use crate::hosts::shared::start_hooks;
use crate::project::{Project, resolve};
use crate::settings::Settings;
use crate::store::files::paths_in;

const DIALECT: Dialect = Dialect {
    quotes: |value| value.contains(": ") || value.contains(|c| "{}[]*&#!|>%@`".contains(c)),
    takes_tabs: true,
    takes_repeated_keys: true,
};

pub fn all(dir: &Path, settings: &Settings) -> Vec<Obstacle> {
    let root = Project::of(dir).root;
    let (layers, listing) = (settings_layers(&root, settings), listing(dir, settings));
    let overridden = |skill: &InstalledSkill| {
        let value = setting(&layers, |it| &it["skillOverrides"][&skill.name]).as_str()?;
        let cause = match value {
            "off" => Cause::Off,
            "user-invocable-only" => Cause::UserOnly,
            "name-only" => Cause::DescriptionCut,
            _ => return None,
        };
        Some((cause, format!("skillOverrides in the settings has it as {value:?}")))
    };
    let in_file = |skill: &InstalledSkill| {
        in_front_matter(&read(&skill.file)?).or_else(|| {
            let shortened = listing.as_ref()?.shortened(skill, &["…"])?;
            let limits = "skillListingBudgetFraction and skillListingMaxDescChars set the limits";
            Some((Cause::DescriptionCut, format!("{shortened}; {limits}")))
        })
    };
    let own = skills::own(dir, settings).into_iter();
    let own = own.map(|skill| (overridden(&skill).or_else(|| in_file(&skill)), skill));
    let of_plugins = skills::of_plugins(skills::plugins(dir, settings));
    let of_plugins = of_plugins.map(|skill| (in_file(&skill), skill));
    let off = skills::of_plugins(Plugin::all(&root, false, settings));
    let off = off.map(|skill| (Some((Cause::Off, "its plugin is not enabled".into())), skill));
    let found = own.chain(of_plugins).chain(off);
    found.filter_map(|(why, skill)| why.map(|why| Obstacle::new(skill, why.0, why.1))).collect()
}

fn in_front_matter(text: &str) -> Option<(Cause, String)> {
    let instead = "so the model is given the first line of its text instead";
    if let Some(problem) = DIALECT.problem(text).or_else(|| unindented_quote(text)) {
        Some((Cause::Rejected, format!("{problem}, {instead}")))
    } else if skills::is_user_only(text) {
        Some((Cause::UserOnly, "it has disable-model-invocation, so it can only be typed".into()))
    } else {
        let is_described =
            ["description", "when_to_use"].iter().any(|it| text_in(text, it).is_some());
        (!is_described).then(|| (Cause::NoDescription, format!("it has no description, {instead}")))
    }
}

/// The list of skills in the latest session that started in `dir`.
fn listing(dir: &Path, settings: &Settings) -> Option<Listing> {
    let folder = resolve(dir).to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let mut files = Vec::from_iter(paths_in(home(settings).join("projects").join(folder)));
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|it| it.modified()).ok()));
    Listing::first_in(files.into_iter().take(20), "\"skill_listing\"", |row| {
        row["attachment"]["content"].as_str()
    })
}

pub fn start_hooks(dir: &Path, settings: &Settings) -> Vec<String> {
    let root = Project::of(dir).root;
    let layers = settings_layers(&root, settings);
    if setting(&layers, |it| &it["disableAllHooks"]) == true {
        return Vec::new();
    }
    let own = layers.iter().flat_map(|layer| start_hooks::texts(layer, &root, settings));
    let plugins = skills::plugins(dir, settings).into_iter();
    own.chain(plugins.flat_map(|plugin| plugin.start_hooks(settings))).collect()
}
