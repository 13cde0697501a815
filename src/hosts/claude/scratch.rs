//! The files that Claude Code keeps for itself: plans, memory and the scratchpad.

use std::path::Path;

use super::{START_DIR_VARIABLE, home, setting, settings_layers};
use crate::project::{Project, resolve};
use crate::settings::{Settings, expand_tilde};

/// The checks of the text come first, because they spare most files a look at the disk.
pub fn holds(file: &Path, settings: &Settings) -> bool {
    let text = file.to_string_lossy();
    ((text.contains("/plans/") || text.contains("memory/")) && is_in_home(file, settings))
        || text.contains("/.claude/agent-memory/")
        || text.contains("/.claude/agent-memory-local/")
        || (text.contains("/scratchpad/") && is_in_scratchpad(file))
        || (text.ends_with(".md") && is_in_chosen_folder(file, settings))
}

fn is_in_home(file: &Path, settings: &Settings) -> bool {
    let inside = file.strip_prefix(resolve(&home(settings))).unwrap_or(Path::new(""));
    let parts: Vec<_> = inside.iter().filter_map(|part| part.to_str()).collect();
    matches!(parts[..], ["plans" | "agent-memory", _, ..] | ["projects", _, "memory", _, ..])
}

/// That is `<temp>/claude-<uid>/<project>/<session>/scratchpad/`.
fn is_in_scratchpad(file: &Path) -> bool {
    let is_own = |dir: &Path| {
        let uid = dir.file_name().and_then(|name| name.to_str()?.strip_prefix("claude-"));
        uid.is_some_and(|uid| uid.parse::<u32>().is_ok())
    };
    let is_pad =
        |dir: &Path| dir.ends_with("scratchpad") && dir.ancestors().nth(3).is_some_and(is_own);
    file.ancestors().skip(1).any(is_pad)
}

/// The settings can move the plans and the memory. If they name the project's own folder, its
/// README is still no plan.
fn is_in_chosen_folder(file: &Path, settings: &Settings) -> bool {
    let Some(folder) = file.parent() else { return false };
    let root = settings.path_var(START_DIR_VARIABLE).unwrap_or_else(|| Project::of(folder).root);
    let layers = settings_layers(&root, settings);
    ["plansDirectory", "autoMemoryDirectory"].into_iter().any(|key| {
        setting(&layers, |layer| &layer[key]).as_str().is_some_and(|chosen| {
            let chosen = root.join(expand_tilde(Path::new(chosen), &settings.home));
            resolve(&chosen) == folder && resolve(&root) != folder
        })
    })
}
