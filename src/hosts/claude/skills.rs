//! Where Claude Code finds skills, and the commands that it treats as skills.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::plugins::Plugin;
use super::{home, setting, settings_layers};
use crate::event::{bare_name, same_skill};
use crate::hosts::shared::front_matter::{name_in, names_in, text_in};
use crate::hosts::shared::skills::{
    FILE_NAME, InstalledSkill, files_under, folder_name, project_folders, read,
};
use crate::project::Project;
use crate::settings::Settings;
use crate::store::files::paths_in;

/// The skills that are part of the program. A live test compares this with the host's own list.
const BUNDLED: &str = "batch claude-api code-review dataviz debug deep-research doctor \
    fewer-permission-prompts init keybindings-help loop plugin-authoring review run \
    run-skill-generator schedule security-review simplify update-config verify workflow-authoring";

/// The user's and the project's folders that hold skills, commands and agents. The user's skill
/// wins over the project's of the same name.
fn own_roots(dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    [home(settings)].into_iter().chain(project_folders(dir, &[".claude"])).collect()
}

pub fn plugins(dir: &Path, settings: &Settings) -> Vec<Plugin> {
    let mut plugins = Plugin::all(&Project::of(dir).root, true, settings);
    let folders =
        own_roots(dir, settings).into_iter().flat_map(|root| paths_in(root.join("skills")));
    plugins.extend(folders.filter_map(Plugin::in_folder));
    plugins
}

/// The user's and the project's skills and commands, also those that are turned off.
pub fn own(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let in_root =
        |root: PathBuf| in_folder(&root.join("skills")).chain(commands(&root.join("commands")));
    own_roots(dir, settings).into_iter().flat_map(in_root).collect()
}

pub fn of_plugins(plugins: Vec<Plugin>) -> impl Iterator<Item = InstalledSkill> {
    plugins.into_iter().flat_map(|plugin| {
        plugin.skills().into_iter().map(move |skill| InstalledSkill {
            name: format!("{}:{}", plugin.name, skill.name),
            ..skill
        })
    })
}

pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let mut found = own(dir, settings);
    let bundled = BUNDLED.split_whitespace();
    found.extend(bundled.map(|name| InstalledSkill { name: name.into(), file: PathBuf::new() }));
    // This setting has no effect on a plugin's skills.
    let layers = settings_layers(&Project::of(dir).root, settings);
    found.retain(|skill| setting(&layers, |it| &it["skillOverrides"][&skill.name]) != "off");
    found.extend(of_plugins(plugins(dir, settings)));
    found
}

/// The skills in a folder of skills. Each is named for its own folder, whatever its front matter
/// says.
pub fn in_folder(folder: &Path) -> impl Iterator<Item = InstalledSkill> + use<> {
    let files = paths_in(folder.to_owned())
        .map(|skill| skill.join(FILE_NAME))
        .filter(|file| file.is_file());
    files.map(|file| InstalledSkill { name: folder_name(&file), file })
}

/// The command in a file, or those in a folder: `git/push.md` is `git:push`.
pub fn commands(path: &Path) -> Vec<InstalledSkill> {
    let root = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let files = path.exists().then(|| files_under(path, 4)).into_iter().flatten();
    let command = |file: PathBuf| {
        let below = file.strip_prefix(root).ok()?.to_str()?;
        let name = below.strip_suffix("/SKILL.md").or(below.strip_suffix(".md"))?.replace('/', ":");
        // Other files in a skill's folder are that skill's notes.
        let is_note = !file.ends_with(FILE_NAME) && file.with_file_name(FILE_NAME).exists();
        (!is_note).then_some(InstalledSkill { name, file })
    };
    files.filter_map(command).collect()
}

/// The skill that answers to `name`. The host also accepts the name in a skill's front matter.
pub fn named(name: &str, dir: &Path, settings: &Settings) -> Option<InstalledSkill> {
    let own = own_roots(dir, settings).into_iter();
    let mut own = own.map(|root| root.join("skills").join(name).join(FILE_NAME));
    match own.find(|file| file.is_file()) {
        Some(file) => Some(InstalledSkill { name: name.into(), file }),
        None => among(&installed(dir, settings), name).cloned(),
    }
}

fn among<'s>(skills: &'s [InstalledSkill], name: &str) -> Option<&'s InstalledSkill> {
    let fits = |known: &str| known == name || bare_name(known) == name;
    (skills.iter().find(|skill| skill.name == name))
        .or_else(|| skills.iter().find(|skill| fits(&skill.name)))
        .or_else(|| skills.iter().find(|skill| alias(skill).is_some_and(|alias| fits(&alias))))
}

/// The name in a skill's front matter, with its plugin's prefix, if that is not its own name.
pub fn alias(skill: &InstalledSkill) -> Option<String> {
    let declared = name_in(&read(&skill.file).filter(|_| skill.file.ends_with(FILE_NAME))?)?;
    let alias = match skill.name.rsplit_once(':') {
        Some((plugin, _)) if !declared.contains(':') => format!("{plugin}:{declared}"),
        _ => declared,
    };
    (!same_skill(&alias, &skill.name)).then_some(alias)
}

/// Whether the skill runs in a subagent of its own.
pub fn forks(name: &str, dir: &Path, settings: &Settings) -> bool {
    let text = named(name, dir, settings).and_then(|skill| read(&skill.file));
    text.is_some_and(|text| text_in(&text, "context").as_deref() == Some("fork"))
}

/// The skills that an agent's definition lists, which the host loads when that agent starts. The
/// agent's transcript has the last word on this, but the host can be told to keep none.
pub fn preloaded(agent_type: &str, dir: &Path, settings: &Settings) -> Vec<String> {
    let places = match agent_type.split_once(':') {
        Some((name, _)) => {
            let plugin = plugins(dir, settings).into_iter().find(|plugin| plugin.name == name);
            plugin.map(|plugin| plugin.agents()).unwrap_or_default()
        }
        // Here the project's wins over the user's.
        None => {
            let mut roots = own_roots(dir, settings);
            roots.rotate_left(1);
            roots.iter().map(|root| root.join("agents")).collect()
        }
    };
    let files = places.iter().filter(|it| it.exists()).flat_map(|place| files_under(place, 4));
    let mut definitions = files.filter_map(|file| read(&file));
    let definition =
        definitions.find(|text| name_in(text).as_deref() == Some(bare_name(agent_type)));
    let installed = LazyCell::new(|| installed(dir, settings));
    let layers = LazyCell::new(|| settings_layers(&Project::of(dir).root, settings));
    let is_withheld = |skill: &InstalledSkill| {
        is_user_only(&read(&skill.file).unwrap_or_default())
            || setting(&layers, |it| &it["skillOverrides"][&skill.name]) == "user-invocable-only"
    };
    let listed = definition.iter().flat_map(|text| names_in(text, "skills"));
    let skills = listed.filter_map(|name| among(&installed, name));
    skills.filter(|skill| !is_withheld(skill)).map(|skill| skill.name.clone()).collect()
}

/// Whether a skill's front matter keeps the model from invoking it.
pub fn is_user_only(text: &str) -> bool {
    let value = text_in(text, "disable-model-invocation").unwrap_or_default();
    matches!(&*value.to_lowercase(), "true" | "yes")
}
