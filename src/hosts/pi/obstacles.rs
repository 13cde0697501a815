//! What keeps Pi's model from choosing a skill.

use std::path::{Path, PathBuf};

use super::{home, skills};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::dialect::{Dialect, unindented_quote};
use crate::hosts::shared::front_matter::text_in;
use crate::hosts::shared::obstacles::{Cause, Obstacle};
use crate::hosts::shared::skills::{FILE_NAME, InstalledSkill, declared_name, read};
use crate::project::resolve;
use crate::settings::Settings;

const STRICT: Dialect =
    Dialect { quotes: |_| false, takes_tabs: false, takes_repeated_keys: false };

/// Why Pi does not load a skill with this text.
pub fn rejection(text: &str) -> Option<(Cause, String)> {
    let (cause, why) = match STRICT.problem(text).or_else(|| unindented_quote(text)) {
        Some(problem) => (Cause::Rejected, problem),
        None if text_in(text, "description").is_some() => return None,
        None => (Cause::NoDescription, "it has no description".into()),
    };
    Some((cause, format!("{why}, so it is not loaded")))
}

pub fn all(dir: &Path, settings: &Settings) -> Vec<Obstacle> {
    let trusted = skills::files(is_trusted(dir, settings).then_some(dir), settings);
    let obstacle = |file: PathBuf| {
        let text = read(&file)?;
        let (cause, why) = match rejection(&text) {
            // Another Markdown file, such as a README, was not meant as a skill.
            Some(rejection) => file.ends_with(FILE_NAME).then_some(rejection)?,
            None if !trusted.contains(&file) => {
                (Cause::Off, "Pi loads a project's skills only once you trust the project".into())
            }
            None if text_in(&text, "disable-model-invocation")?.eq_ignore_ascii_case("true") => {
                (Cause::UserOnly, "it has disable-model-invocation, so it can only be typed".into())
            }
            None => return None,
        };
        Some(Obstacle::new(InstalledSkill { name: declared_name(&file), file }, cause, why))
    };
    skills::files(Some(dir), settings).into_iter().filter_map(obstacle).collect()
}

/// The decision that was saved for the nearest folder counts.
fn is_trusted(dir: &Path, settings: &Settings) -> bool {
    let file = |name| read_json(&home(settings).join(name)).unwrap_or_default();
    let saved = file("trust.json");
    let nearest = resolve(dir).ancestors().find_map(|dir| saved[dir.to_str()?].as_bool());
    nearest.unwrap_or_else(|| file("settings.json")["defaultProjectTrust"] == "always")
}
