//! The steps that are built in, for skills of the superpowers plugin.

use std::sync::Arc;

use include_dir::{Dir, include_dir};

use super::{Step, file};

/// A file for each skill, under the skill's name.
static PROFILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/steps/profiles");

pub const PLUGIN: &str = "superpowers";

/// Names under which any skill would ask for the same as the plugin's does.
const COMMON_NAMES: [(&str, &str); 3] = [
    ("tdd", "test-driven-development"),
    ("test-driven-development", "test-driven-development"),
    ("verification-before-completion", "verification-before-completion"),
];

/// The built-in steps of a skill. Hosts often leave out a plugin's prefix, so `is_plugins` is asked
/// whether a skill with a bare name comes from the plugin.
pub fn of(skill: &str, is_plugins: impl FnOnce() -> bool) -> Vec<Arc<Step>> {
    let lower = skill.to_lowercase();
    let text = |name: &str| PROFILES.get_file(format!("{name}.toml"))?.contents_utf8();
    let text = match (lower.split_once(':'), COMMON_NAMES.iter().find(|(name, _)| *name == lower)) {
        (Some((plugin, name)), _) => text(name).filter(|_| plugin == PLUGIN),
        (None, Some((_, profile))) => text(profile),
        (None, None) => text(&lower).filter(|_| is_plugins()),
    };
    // A test parses each profile.
    text.and_then(|text| file::parse(text, skill).ok()).unwrap_or_default()
}

#[cfg(test)]
pub fn names() -> impl Iterator<Item = &'static str> {
    PROFILES.files().filter_map(|file| file.path().file_stem()?.to_str())
}
